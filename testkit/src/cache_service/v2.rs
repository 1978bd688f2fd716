//! The current, Twirp protocol, in which uploads go straight to blob storage.

use serde_json::{Value, json};

use super::{State, blob};
use crate::{Reply, Request};

pub const PATH: &str = "/twirp/github.actions.results.api.v1.CacheService/";

pub fn answer(state: &mut State, method: &str, request: &Request) -> Reply {
    let body = request.json();
    let key = body["key"].as_str().unwrap();
    let version = body["version"].as_str().unwrap();
    match method {
        "GetCacheEntryDownloadURL" => look_up(state, key, version, request),
        "CreateCacheEntry" => reserve(state, key, version, request),
        "FinalizeCacheEntryUpload" => finalize(state, key, version, request),
        _ => Reply::new(404, ""),
    }
}

fn look_up(state: &State, key: &str, version: &str, request: &Request) -> Reply {
    let body = request.json();
    let mut keys = vec![key];
    if let Some(restore_keys) = body["restore_keys"].as_array() {
        keys.extend(restore_keys.iter().filter_map(Value::as_str));
    }
    let answer = match state.find(&keys, version) {
        Some(index) => json!({
            "ok": true,
            "signed_download_url": blob_url(state, index, request),
            "matched_key": state.entries[index].key,
        }),
        None => json!({ "ok": false, "signed_download_url": "", "matched_key": "" }),
    };
    Reply::json(200, answer)
}

fn reserve(state: &mut State, key: &str, version: &str, request: &Request) -> Reply {
    let Some(index) = state.reserve(key, version) else {
        let error = json!({ "code": "already_exists", "msg": "the entry exists" });
        return Reply::json(409, error);
    };
    let url = blob_url(state, index, request);
    Reply::json(200, json!({ "ok": true, "signed_upload_url": url }))
}

fn finalize(state: &mut State, key: &str, version: &str, request: &Request) -> Reply {
    let body = request.json();
    // The size of an upload to a real blob store cannot be checked here.
    let is_external = state.blob_store.is_some();
    let entry = state.entry_mut(key, version).unwrap();
    entry.size = body["size_bytes"].as_str().unwrap().parse().unwrap();
    entry.is_final = is_external || entry.size == entry.bytes.len() as u64;
    Reply::json(200, json!({ "ok": entry.is_final, "entry_id": "1" }))
}

fn blob_url(state: &State, index: usize, request: &Request) -> String {
    match &state.blob_store {
        Some(template) => template.replace("{}", &index.to_string()),
        None => blob::signed_url(state, index, request),
    }
}
