//! A client for both protocols of the cache service.
//!
//! It gives up quickly, except that a save waits as long as it is asked to. It sends the
//! job's token only to the service itself.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};
use tracing::debug;
use url::Url;

use super::answer::ServiceAnswer;
use super::key;
use crate::base::clock::SharedClock;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::vars::Vars;
use crate::fetch::{
    Body, Progress, ReadOptions, Remote, RetryPolicy, Route, Traffic, Watcher, block_on,
};
use crate::request::Context;

/// Silence for longer than this costs more than the cache can save.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// The service joins an entry's parts before it answers a commit.
pub const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);
/// The service can lag behind its own reservation, so finalizing is retried after these pauses.
const FINALIZE_PAUSES_MS: [u64; 3] = [500, 1500, 2000];

const V1_PATH: &str = "/_apis/artifactcache/";
const V2_PATH: &str = "/twirp/github.actions.results.api.v1.CacheService/";

const DOWNLOAD_URL_FIELD: &[&str] = &[
    "signed_download_url",
    "signedDownloadUrl",
    "archiveLocation",
];
const MATCHED_KEY_FIELD: &[&str] = &["matched_key", "matchedKey", "cacheKey"];
const UPLOAD_URL_FIELD: &[&str] = &["signed_upload_url", "signedUploadUrl"];

pub struct Service<'a> {
    context: &'a Context<'a>,
    protocol: Protocol,
    /// A method's or a resource's name is appended to this.
    base_url: String,
    purpose: Purpose,
    pauses: SharedClock,
    traffic: Arc<Traffic>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Restoring,
    Saving,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Protocol {
    /// REST, on Enterprise Server and act.
    V1,
    /// Twirp, on github.com.
    V2,
}

/// An entry that a lookup found.
#[derive(Clone)]
pub struct Hit {
    pub key: String,
    url: Url,
}

/// Where a reserved entry's bytes go.
pub enum Reservation {
    /// To this signed Azure URL, in v2.
    Blob(Url),
    /// To the service itself under this ID, in v1.
    Numbered(u64),
}

impl Protocol {
    /// The protocol that the official client would choose.
    fn choose(vars: &Vars) -> Option<Self> {
        let server = vars.get("GITHUB_SERVER_URL");
        let server = Url::parse(server.unwrap_or("https://github.com")).ok()?;
        let host = server.host_str().unwrap_or_default();
        let is_github =
            host == "github.com" || host.ends_with(".ghe.com") || host.ends_with(".localhost");
        if is_github && vars.get("ACTIONS_CACHE_SERVICE_V2").is_some() {
            Some(Self::V2)
        } else {
            Some(Self::V1)
        }
    }

    /// The variable in which the runner names the service.
    fn url_variable(self) -> &'static str {
        match self {
            Self::V1 => "ACTIONS_CACHE_URL",
            Self::V2 => "ACTIONS_RESULTS_URL",
        }
    }

    fn base_url(self, vars: &Vars) -> Option<String> {
        let url = vars.get(self.url_variable())?;
        match self {
            Self::V1 => Some(format!("{}{V1_PATH}", url.trim_end_matches('/'))),
            Self::V2 => {
                let joined = Url::parse(url).ok()?.join(V2_PATH).ok()?;
                Some(joined.into())
            }
        }
    }
}

impl<'a> Service<'a> {
    /// `None` if the runner names no service.
    pub fn choose(purpose: Purpose, context: &'a Context<'a>) -> Option<Self> {
        let Some(protocol) = Protocol::choose(context.vars) else {
            debug!("not using the Actions cache: GITHUB_SERVER_URL is not a URL");
            return None;
        };
        // The URL is not logged: in v1, its path can hold a secret.
        let variable = protocol.url_variable();
        let Some(base_url) = protocol.base_url(context.vars) else {
            debug!("not using the Actions cache: {variable} is not set to a URL");
            return None;
        };
        debug!("using the Actions cache in {variable}, with protocol {protocol:?}");
        Some(Self {
            context,
            protocol,
            base_url,
            purpose,
            pauses: SharedClock::default(),
            traffic: Arc::default(),
        })
    }

    fn retry_policy(&self, idle_timeout: Duration) -> RetryPolicy {
        let settings = self.context.settings;
        let patient = RetryPolicy::for_origins(settings.timeout, settings.retry_time);
        let mut policy = RetryPolicy {
            idle_timeout: idle_timeout.min(settings.timeout),
            ..patient.quick()
        };
        if self.purpose == Purpose::Saving {
            policy.asked_wait_limit = patient.asked_wait_limit;
            policy.retry_time = policy.retry_time.max(patient.retry_time / 6);
        }
        policy
    }

    /// The newest generation of a package's entry.
    pub fn find(&self, store_key: &str) -> Result<Option<Hit>> {
        let hit = self.find_newest(&key::prefix(store_key))?;
        let hit = hit.filter(|hit| key::belongs_to(&hit.key, store_key));
        match &hit {
            Some(hit) => debug!("cache hit: {}", hit.key),
            None => debug!("cache miss: {store_key}"),
        }
        Ok(hit)
    }

    /// The entry with just this key.
    pub fn find_exactly(&self, key: &str) -> Result<Option<Hit>> {
        let hit = self.find_newest(key)?;
        Ok(hit.filter(|hit| hit.key == key))
    }

    /// The newest entry whose key starts with `prefix`.
    pub fn find_newest(&self, prefix: &str) -> Result<Option<Hit>> {
        let version = key::protocol_version();
        let answer = match self.protocol {
            // Some servers match only the keys after the first by prefix.
            Protocol::V1 => {
                let resource = format!("cache?keys={prefix},{prefix}&version={version}");
                self.call("cache", IDLE_TIMEOUT, self.request(Method::GET, &resource)?)?
            }
            // The service is reported to ignore `key` unless it is also a restore key.
            Protocol::V2 => {
                let body = json!({ "key": prefix, "restore_keys": [prefix], "version": version });
                self.post("GetCacheEntryDownloadURL", &body, IDLE_TIMEOUT)?
            }
        };
        read_hit(&answer)
    }

    /// Starts to download an entry's bytes from `start` to `end`, or to its own end.
    pub fn open<'p>(
        &self,
        hit: &Hit,
        start: u64,
        end: Option<u64>,
        progress: &'p Progress<'p>,
    ) -> Result<Body<'p>> {
        let route = Route {
            client: self.context.fetcher.client()?,
            remote: Remote {
                url: hit.url.clone(),
                // The URL is signed, and its host must not see the job's token.
                authorization: None,
                alias: Some("the cached entry"),
            },
            policy: self.retry_policy(IDLE_TIMEOUT),
            traffic: Arc::clone(&self.traffic),
        };
        let options = ReadOptions {
            start,
            end,
            ..ReadOptions::default()
        };
        Body::open(route, options, Watcher::new(progress, None))
    }

    /// `None` if another job has the key.
    pub fn reserve(&self, key: &str, size: u64) -> Result<Option<Reservation>> {
        let version = key::protocol_version();
        let answer = match self.protocol {
            Protocol::V1 => {
                let body = json!({ "key": key, "version": version, "cacheSize": size });
                self.post("caches", &body, IDLE_TIMEOUT)?
            }
            Protocol::V2 => {
                let body = json!({ "key": key, "version": version });
                self.post("CreateCacheEntry", &body, IDLE_TIMEOUT)?
            }
        };
        if let Some(url) = answer.url(UPLOAD_URL_FIELD) {
            return Ok(Some(Reservation::Blob(url)));
        }
        if let Some(id) = answer.body["cacheId"].as_u64() {
            return Ok(Some(Reservation::Numbered(id)));
        }
        if answer.status == StatusCode::CONFLICT {
            return Ok(None);
        }
        Err(answer.refusal())
    }

    /// Makes an uploaded entry visible to lookups.
    pub fn finish(&self, key: &str, reservation: &Reservation, size: u64) -> Result<()> {
        match reservation {
            Reservation::Numbered(id) => {
                let body = json!({ "size": size });
                let answer = self.post(&format!("caches/{id}"), &body, COMMIT_TIMEOUT)?;
                answer.check_status()
            }
            Reservation::Blob(_) => self.finalize_blob(key, size),
        }
    }

    fn finalize_blob(&self, key: &str, size: u64) -> Result<()> {
        const METHOD: &str = "FinalizeCacheEntryUpload";
        let version = key::protocol_version();
        let body = json!({ "key": key, "version": version, "size_bytes": size.to_string() });
        let mut answer = self.post(METHOD, &body, COMMIT_TIMEOUT)?;
        for pause in FINALIZE_PAUSES_MS {
            if !answer.is_not_found() {
                break;
            }
            debug!("the cache service does not know {key} yet; asking again in {pause} ms");
            thread::sleep(Duration::from_millis(pause));
            answer = self.post(METHOD, &body, COMMIT_TIMEOUT)?;
        }
        if answer.body["ok"].as_bool() != Some(true) {
            return Err(answer.refusal());
        }
        Ok(())
    }

    /// A request to the service, with the job's token.
    pub fn request(&self, method: Method, resource: &str) -> Result<RequestBuilder> {
        let client = self.context.fetcher.client()?;
        let mut request = client.request(method, format!("{}{resource}", self.base_url));
        if self.protocol == Protocol::V1 {
            request = request.header("accept", "application/json;api-version=6.0-preview.1");
        }
        if let Some(token) = self.context.vars.get("ACTIONS_RUNTIME_TOKEN") {
            request = request.bearer_auth(token);
        }
        Ok(request)
    }

    fn post(&self, resource: &str, body: &Value, timeout: Duration) -> Result<ServiceAnswer> {
        let request = self.request(Method::POST, resource)?.json(body);
        self.call(resource, timeout, request)
    }

    fn call(
        &self,
        name: &str,
        timeout: Duration,
        request: RequestBuilder,
    ) -> Result<ServiceAnswer> {
        let response = self.send(name, "an answer from the cache service", timeout, request)?;
        let timeout = self.retry_policy(IDLE_TIMEOUT).idle_timeout;
        block_on(async { Ok(ServiceAnswer::read(response, timeout).await) })
    }

    /// Sends `request`, with retries. `name` and `what` are as [`RetryPolicy::send`] says.
    pub fn send(
        &self,
        name: &str,
        what: &str,
        timeout: Duration,
        request: RequestBuilder,
    ) -> Result<Response> {
        let policy = self.retry_policy(timeout);
        block_on(policy.send(name, request, what, &self.pauses))
    }
}

/// Whether a download failed because the entry is corrupt, cut short or gone.
pub fn is_spoiled(error: &Error) -> bool {
    let is_too_short = error.status == Some(StatusCode::RANGE_NOT_SATISFIABLE.as_u16());
    error.kind == ErrorKind::Integrity || error.is_not_found() || is_too_short
}

/// The entry in the answer to a lookup, if there is one.
fn read_hit(answer: &ServiceAnswer) -> Result<Option<Hit>> {
    if answer.status == StatusCode::NO_CONTENT || answer.is_not_found() {
        return Ok(None);
    }
    answer.check_status()?;
    if !answer.body.is_object() {
        let message = "the cache service did not answer in JSON";
        return Err(Error::unreachable(message));
    }
    let Some(url) = answer.url(DOWNLOAD_URL_FIELD) else {
        return Ok(None);
    };
    let Some(key) = answer.text(MATCHED_KEY_FIELD) else {
        return Ok(None);
    };
    let key = key.to_owned();
    Ok(Some(Hit { key, url }))
}
