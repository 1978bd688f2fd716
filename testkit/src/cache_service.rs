//! A stand-in for the Actions cache, in both protocols. The end-to-end suite keeps it honest by
//! running the official client against it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::{Reply, Request, Server};

pub const TOKEN: &str = "runtime-token-7f3a";
pub const SIGNATURE: &str = "signature-9c1e";

pub struct CacheService {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

type Fault = Box<dyn FnMut(&Request, &mut State) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    pub entries: Vec<Entry>,
    /// URLs handed out before this generation have expired.
    pub url_generation: u32,
    /// For v2, a signed URL of a real blob store, with `{}` for the entry's number.
    pub blob_store: Option<String>,
    fault: Option<Fault>,
}

#[derive(Default)]
pub struct Entry {
    pub key: String,
    version: String,
    pub is_final: bool,
    pub size: u64,
    pub bytes: Arc<[u8]>,
    parts: BTreeMap<String, Vec<u8>>,
}

impl CacheService {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Server::new(move |request| {
            let mut state = shared.lock().unwrap();
            let mut fault = state.fault.take();
            let reply = fault.as_mut().and_then(|fault| fault(request, &mut state));
            state.fault = fault;
            reply.unwrap_or_else(|| state.answer(request))
        });
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Lets `fault` see each request first, and answer in the service's place.
    pub fn inject(
        &self,
        fault: impl FnMut(&Request, &mut State) -> Option<Reply> + Send + 'static,
    ) {
        self.state().fault = Some(Box::new(fault));
    }

    /// What a runner sets.
    pub fn variables(&self, v2: bool) -> Vec<(&'static str, String)> {
        let url = self.server.url();
        let mut variables = vec![
            ("ACTIONS_RUNTIME_TOKEN", TOKEN.into()),
            ("ACTIONS_CACHE_URL", format!("{url}/tenant/")),
        ];
        variables.push(("ACTIONS_RESULTS_URL", format!("{url}/")));
        variables.extend(v2.then(|| ("ACTIONS_CACHE_SERVICE_V2", "True".into())));
        variables
    }

    pub fn saved_keys(&self) -> Vec<String> {
        self.state()
            .entries
            .iter()
            .filter(|entry| entry.is_final)
            .map(|entry| entry.key.clone())
            .collect()
    }
}

impl State {
    pub fn add(&mut self, key: &str, version: &str, bytes: &[u8]) {
        self.entries.push(Entry {
            key: key.into(),
            version: version.into(),
            is_final: true,
            bytes: bytes.into(),
            ..Entry::default()
        });
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        if let Some(number) = request.path.strip_prefix("/blob/") {
            return self.blob(number.parse().unwrap(), request);
        }
        if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Reply::json(401, json!({ "code": "unauthenticated" }));
        }
        let v2 = request
            .path
            .strip_prefix("/twirp/github.actions.results.api.v1.CacheService/");
        match (
            v2,
            request.path.strip_prefix("/tenant/_apis/artifactcache/"),
        ) {
            (Some(method), _) => self.v2(method, request),
            (_, Some(resource)) => self.v1(resource, request),
            _ => Reply::new(404, ""),
        }
    }

    fn v2(&mut self, method: &str, request: &Request) -> Reply {
        let body = request.json();
        let (key, version) = (
            body["key"].as_str().unwrap(),
            body["version"].as_str().unwrap(),
        );
        let url = |state: &Self, number: usize| {
            state
                .blob_store
                .as_ref()
                .map_or(state.url(number, request), |store| {
                    store.replace("{}", &number.to_string())
                })
        };
        let answer = match method {
            "GetCacheEntryDownloadURL" => {
                let restore_keys = body["restore_keys"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str);
                match self.find([key].into_iter().chain(restore_keys), version) {
                    Some(n) => {
                        json!({ "ok": true, "signed_download_url": url(self, n), "matched_key": self.entries[n].key })
                    }
                    None => json!({ "ok": false, "signed_download_url": "", "matched_key": "" }),
                }
            }
            "CreateCacheEntry" => match self.reserve(key, version) {
                Some(number) => json!({ "ok": true, "signed_upload_url": url(self, number) }),
                None => {
                    return Reply::json(
                        409,
                        json!({ "code": "already_exists", "msg": "the entry exists" }),
                    );
                }
            },
            "FinalizeCacheEntryUpload" => {
                let is_external = self.blob_store.is_some();
                let entry = self
                    .entries
                    .iter_mut()
                    .find(|entry| entry.key == key && entry.version == version)
                    .unwrap();
                entry.size = body["size_bytes"].as_str().unwrap().parse().unwrap();
                entry.is_final = is_external || entry.size == entry.bytes.len() as u64;
                json!({ "ok": entry.is_final, "entry_id": "1" })
            }
            _ => return Reply::new(404, ""),
        };
        Reply::json(200, answer)
    }

    fn v1(&mut self, resource: &str, request: &Request) -> Reply {
        let body = request.json();
        let numbered = resource
            .strip_prefix("caches/")
            .map(|id| &mut self.entries[id.parse::<usize>().unwrap() - 1]);
        match (request.method.as_str(), numbered) {
            ("GET", None) => {
                match self.find(request.query["keys"].split(','), &request.query["version"]) {
                    Some(n) => Reply::json(
                        200,
                        json!({ "cacheKey": self.entries[n].key, "archiveLocation": self.url(n, request) }),
                    ),
                    None => Reply::new(204, ""),
                }
            }
            ("POST", None) => {
                match self.reserve(
                    body["key"].as_str().unwrap(),
                    body["version"].as_str().unwrap(),
                ) {
                    Some(number) => Reply::json(201, json!({ "cacheId": number + 1 })),
                    None => Reply::json(409, json!({ "message": "the entry exists" })),
                }
            }
            ("PATCH", Some(entry)) => {
                let first = request
                    .header("content-range")
                    .unwrap()
                    .trim_start_matches("bytes ")
                    .split('-')
                    .next()
                    .unwrap();
                entry
                    .parts
                    .insert(format!("{first:0>20}"), request.body.clone());
                Reply::new(204, "")
            }
            ("POST", Some(entry)) => {
                entry.bytes = std::mem::take(&mut entry.parts)
                    .into_values()
                    .collect::<Vec<_>>()
                    .concat()
                    .into();
                entry.size = entry.bytes.len() as u64;
                entry.is_final = body["size"] == entry.size;
                Reply::new(if entry.is_final { 204 } else { 400 }, "")
            }
            _ => Reply::new(405, ""),
        }
    }

    fn blob(&mut self, number: usize, request: &Request) -> Reply {
        let is_signed = request
            .query
            .get("sig")
            .is_some_and(|sig| *sig == format!("{SIGNATURE}{}", self.url_generation));
        if !is_signed || request.header("authorization").is_some() {
            return Reply::new(403, "");
        }
        let entry = &mut self.entries[number];
        match (
            request.method.as_str(),
            request.query.get("comp").map(String::as_str),
        ) {
            ("GET" | "HEAD", _) => return Reply::bytes(&entry.bytes, request),
            ("PUT", None) if request.header("x-ms-blob-type") == Some("BlockBlob") => {
                entry.bytes = request.body.clone().into()
            }
            ("PUT", Some("block")) => drop(
                entry
                    .parts
                    .insert(request.query["blockid"].clone(), request.body.clone()),
            ),
            ("PUT", Some("blocklist")) => {
                let list = String::from_utf8_lossy(&request.body);
                let ids = list
                    .split("<Latest>")
                    .skip(1)
                    .map(|rest| rest.split('<').next().unwrap());
                entry.bytes = ids
                    .map(|id| entry.parts.remove(id).unwrap())
                    .collect::<Vec<_>>()
                    .concat()
                    .into();
            }
            _ => return Reply::new(400, ""),
        }
        Reply::new(201, "")
    }

    fn url(&self, number: usize, request: &Request) -> String {
        format!(
            "http://{}/blob/{number}?sig={SIGNATURE}{}",
            request.headers["host"], self.url_generation
        )
    }

    /// For each key in turn, the newest entry that starts with it.
    fn find<'a>(&self, mut keys: impl Iterator<Item = &'a str>, version: &str) -> Option<usize> {
        keys.find_map(|key| {
            self.entries.iter().rposition(|entry| {
                entry.is_final && entry.version == version && entry.key.starts_with(key)
            })
        })
    }

    fn reserve(&mut self, key: &str, version: &str) -> Option<usize> {
        assert!(key.len() <= 512 && !key.contains(',') && version.len() <= 64);
        if self
            .entries
            .iter()
            .any(|entry| entry.key == key && entry.version == version)
        {
            return None;
        }
        self.entries.push(Entry {
            key: key.into(),
            version: version.into(),
            ..Entry::default()
        });
        Some(self.entries.len() - 1)
    }
}
