//! A stand-in for the Actions cache, in both protocols.
//!
//! The end-to-end suite runs the official client against it, to check that it is faithful.

mod blob;
mod v1;
mod v2;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;

use crate::{Reply, Request, Server};

pub const TOKEN: &str = "runtime-token-7f3a";
pub const SIGNATURE: &str = "signature-9c1e";

const MAX_KEY_LENGTH: usize = 512;
const MAX_VERSION_LENGTH: usize = 64;

pub struct CacheService {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

type Fault = Box<dyn FnMut(&Request, &mut State) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    pub entries: Vec<Entry>,
    /// Raising this expires the signed URLs that were handed out before.
    pub url_generation: u32,
    /// For v2, a signed URL of a real blob store, with `{}` for the entry's index.
    pub blob_store: Option<String>,
    fault: Option<Fault>,
}

#[derive(Default)]
pub struct Entry {
    pub key: String,
    version: String,
    /// Whether the upload is complete, so that the entry can be restored.
    pub is_final: bool,
    pub size: u64,
    pub bytes: Arc<[u8]>,
    /// The pieces of an unfinished upload, by offset in v1 and by block ID in v2.
    parts: BTreeMap<String, Vec<u8>>,
}

impl CacheService {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let server_state = state.clone();
        let server = Server::new(move |request| {
            let mut state = server_state.lock().unwrap();
            match state.injected_reply(request) {
                Some(reply) => reply,
                None => state.answer(request),
            }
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

    /// The environment variables with which a runner points a client at the service.
    pub fn variables(&self, v2: bool) -> Vec<(&'static str, String)> {
        let url = self.server.url();
        let mut variables = vec![
            ("ACTIONS_RUNTIME_TOKEN", TOKEN.into()),
            ("ACTIONS_CACHE_URL", format!("{url}/tenant/")),
            ("ACTIONS_RESULTS_URL", format!("{url}/")),
        ];
        if v2 {
            variables.push(("ACTIONS_CACHE_SERVICE_V2", "True".into()));
        }
        variables
    }

    pub fn saved_keys(&self) -> Vec<String> {
        let state = self.state();
        let saved = state.entries.iter().filter(|entry| entry.is_final);
        saved.map(|entry| entry.key.clone()).collect()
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

    /// Answers as the real service would, ignoring any injected fault.
    pub fn answer(&mut self, request: &Request) -> Reply {
        if let Some(index) = request.path.strip_prefix(blob::PATH) {
            return blob::answer(self, index.parse().unwrap(), request);
        }
        if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Reply::json(401, json!({ "code": "unauthenticated" }));
        }
        if let Some(method) = request.path.strip_prefix(v2::PATH) {
            return v2::answer(self, method, request);
        }
        if let Some(resource) = request.path.strip_prefix(v1::PATH) {
            return v1::answer(self, resource, request);
        }
        Reply::new(404, "")
    }

    fn injected_reply(&mut self, request: &Request) -> Option<Reply> {
        // The fault is moved out while it runs, since it borrows the whole state.
        let mut fault = self.fault.take()?;
        let reply = fault(request, self);
        self.fault = Some(fault);
        reply
    }

    /// Tries each prefix in turn, and returns the index of the newest entry that matches.
    fn find(&self, prefixes: &[&str], version: &str) -> Option<usize> {
        for prefix in prefixes {
            let newest = self.entries.iter().rposition(|entry| {
                entry.is_final && entry.version == version && entry.key.starts_with(prefix)
            });
            if newest.is_some() {
                return newest;
            }
        }
        None
    }

    fn entry_mut(&mut self, key: &str, version: &str) -> Option<&mut Entry> {
        self.entries
            .iter_mut()
            .find(|entry| entry.key == key && entry.version == version)
    }

    /// Adds an empty entry and returns its index, or `None` if the entry exists.
    fn reserve(&mut self, key: &str, version: &str) -> Option<usize> {
        assert!(key.len() <= MAX_KEY_LENGTH);
        assert!(!key.contains(','));
        assert!(version.len() <= MAX_VERSION_LENGTH);
        if self.entry_mut(key, version).is_some() {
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
