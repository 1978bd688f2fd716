//! Both protocols of the cache service: v2 (Twirp) on github.com, and v1 on Enterprise Server and act.

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

use super::key;
use crate::base::error::{Error, Result};
use crate::fetch::{Body, Remote, RetryPolicy, block_on};
use crate::request::Context;

const NAME: &str = "an answer from the cache service";
/// Silence for longer than this costs more than the cache can save.
const STALL: Duration = Duration::from_secs(4);

pub struct Service<'a> {
    context: &'a Context<'a>,
    is_v2: bool,
    /// What a method's or resource's name is appended to.
    base: String,
}

pub struct Hit {
    pub key: String,
    url: Url,
}

/// Where a reserved entry's bytes go.
pub enum Slot {
    Blob(Url),
    Numbered(u64),
}

struct Answer {
    status: u16,
    body: Value,
}

impl<'a> Service<'a> {
    /// As the official client chooses.
    pub fn choose(context: &'a Context<'a>) -> Option<Self> {
        let vars = context.vars;
        let server = Url::parse(
            vars.get("GITHUB_SERVER_URL")
                .unwrap_or("https://github.com"),
        )
        .ok()?;
        let host = server.host_str().unwrap_or_default();
        let is_github =
            host == "github.com" || host.ends_with(".ghe.com") || host.ends_with(".localhost");
        let is_v2 = is_github && vars.get("ACTIONS_CACHE_SERVICE_V2").is_some();
        let base = match is_v2 {
            true => Url::parse(vars.get("ACTIONS_RESULTS_URL")?)
                .ok()?
                .join("/twirp/github.actions.results.api.v1.CacheService/")
                .ok()?
                .into(),
            false => format!(
                "{}/_apis/artifactcache/",
                vars.get("ACTIONS_CACHE_URL")?.trim_end_matches('/')
            ),
        };
        Some(Self {
            context,
            is_v2,
            base,
        })
    }

    fn retry_policy(&self) -> RetryPolicy {
        RetryPolicy {
            attempts: 2,
            stall: self.context.settings.timeout.min(STALL),
            longest_pause: Duration::from_secs(2),
        }
    }

    pub fn request(&self, client: &Client, method: Method, resource: &str) -> RequestBuilder {
        let mut request = client.request(method, format!("{}{resource}", self.base));
        if !self.is_v2 {
            request = request.header("accept", "application/json;api-version=6.0-preview.1");
        }
        self.context
            .vars
            .get("ACTIONS_RUNTIME_TOKEN")
            .into_iter()
            .fold(request, RequestBuilder::bearer_auth)
    }

    fn call(&self, resource: &str, body: Option<&Value>) -> Result<Answer> {
        let (client, retry_policy) = (self.context.fetcher.client()?, self.retry_policy());
        let method = if body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let request = || {
            body.into_iter().fold(
                self.request(&client, method.clone(), resource),
                RequestBuilder::json,
            )
        };
        block_on(async {
            let mut response = retry_policy.send(request, NAME).await?;
            let mut bytes = Vec::new();
            while let Ok(Ok(Some(piece))) =
                tokio::time::timeout(retry_policy.stall, response.chunk()).await
                && bytes.len() < 1 << 20
            {
                bytes.extend(piece);
            }
            Ok(Answer {
                status: response.status().as_u16(),
                body: serde_json::from_slice(&bytes).unwrap_or_default(),
            })
        })
    }

    /// The newest generation of a package's entry.
    pub fn find(&self, store_key: &str) -> Result<Option<Hit>> {
        let (prefix, version) = (key::prefix(store_key), key::protocol_version());
        let answer = match self.is_v2 {
            // Some say that the service ignores `key` unless it is also a restore key.
            true => self.call(
                "GetCacheEntryDownloadURL",
                Some(&json!({ "key": prefix, "restore_keys": [prefix], "version": version })),
            ),
            // Some servers match only the later keys by prefix.
            false => self.call(
                &format!("cache?keys={prefix},{prefix}&version={version}"),
                None,
            ),
        }?;
        if answer.status == 204 || answer.text(&["code"]) == Some("not_found") {
            return Ok(None);
        }
        let answer = answer.successful()?;
        if !answer.body.is_object() {
            return Err(Error::unreachable(
                "the cache service did not answer in JSON",
            ));
        }
        let url = answer
            .text(&[
                "signed_download_url",
                "signedDownloadUrl",
                "archiveLocation",
            ])
            .and_then(|url| Url::parse(url).ok());
        let key = answer
            .text(&["matched_key", "matchedKey", "cacheKey"])
            .filter(|key| key::belongs_to(key, store_key));
        Ok(key.zip(url).map(|(key, url)| Hit {
            key: key.to_owned(),
            url,
        }))
    }

    /// The blob's host gets no token.
    pub fn open(&self, hit: &Hit, start: u64) -> Result<Body> {
        let remote = Remote {
            url: hit.url.clone(),
            authorization: None,
            alias: Some("the cached entry"),
        };
        Body::open(
            self.context.fetcher.client()?,
            remote,
            self.retry_policy(),
            start,
            None,
            false,
        )
    }

    /// `None` if another job has the key.
    pub fn reserve(&self, key: &str, size: u64) -> Result<Option<Slot>> {
        let version = key::protocol_version();
        let answer = match self.is_v2 {
            true => self.call(
                "CreateCacheEntry",
                Some(&json!({ "key": key, "version": version })),
            ),
            false => self.call(
                "caches",
                Some(&json!({ "key": key, "version": version, "cacheSize": size })),
            ),
        }?;
        let blob = answer
            .text(&["signed_upload_url", "signedUploadUrl"])
            .and_then(|url| Url::parse(url).ok())
            .map(Slot::Blob);
        match blob.or(answer.body["cacheId"].as_u64().map(Slot::Numbered)) {
            None if answer.status != 409 => Err(answer.refusal()),
            slot => Ok(slot),
        }
    }

    pub fn finish(&self, key: &str, slot: &Slot, size: u64) -> Result<()> {
        if let Slot::Numbered(id) = slot {
            return self
                .call(&format!("caches/{id}"), Some(&json!({ "size": size })))?
                .successful()
                .map(drop);
        }
        let request = json!({ "key": key, "version": key::protocol_version(), "size_bytes": size.to_string() });
        let mut answer = self.call("FinalizeCacheEntryUpload", Some(&request))?;
        // The service can lag behind its own reservation.
        for pause in [500, 1500, 2000] {
            if answer.text(&["code"]) == Some("not_found") {
                std::thread::sleep(Duration::from_millis(pause));
                answer = self.call("FinalizeCacheEntryUpload", Some(&request))?;
            }
        }
        if answer.body["ok"] == true {
            Ok(())
        } else {
            Err(answer.refusal())
        }
    }
}

impl Answer {
    /// Protobuf's JSON has two spellings of a field, and leaves empty ones out.
    fn text(&self, spellings: &[&str]) -> Option<&str> {
        spellings
            .iter()
            .find_map(|name| self.body[name].as_str())
            .filter(|text| !text.is_empty())
    }

    fn successful(self) -> Result<Self> {
        if (200..300).contains(&self.status) {
            Ok(self)
        } else {
            Err(self.refusal())
        }
    }

    fn refusal(&self) -> Error {
        // A message might quote a signed URL.
        let message = self
            .text(&["msg", "message"])
            .unwrap_or("no reason given")
            .split(['?', '\n'])
            .next()
            .unwrap_or_default();
        Error::unreachable(format!(
            "the cache service refused ({}): {}",
            self.status,
            message.chars().take(300).collect::<String>()
        ))
    }
}
