//! The older, REST protocol, in which the service receives uploads itself.

use serde_json::json;

use super::{Entry, State, blob};
use crate::{Reply, Request};

pub const PATH: &str = "/tenant/_apis/artifactcache/";

pub fn answer(state: &mut State, resource: &str, request: &Request) -> Reply {
    // An entry's ID is its index plus one.
    let entry = resource
        .strip_prefix("caches/")
        .map(|id| &mut state.entries[id.parse::<usize>().unwrap() - 1]);
    match (request.method.as_str(), entry) {
        ("GET", None) => look_up(state, request),
        ("POST", None) => reserve(state, request),
        ("PATCH", Some(entry)) => upload_part(entry, request),
        ("POST", Some(entry)) => commit(entry, request),
        _ => Reply::new(405, ""),
    }
}

fn look_up(state: &State, request: &Request) -> Reply {
    let keys: Vec<_> = request.query["keys"].split(',').collect();
    let Some(index) = state.find(&keys, &request.query["version"]) else {
        return Reply::new(204, "");
    };
    let found = json!({
        "cacheKey": state.entries[index].key,
        "archiveLocation": blob::signed_url(state, index, request),
    });
    Reply::json(200, found)
}

fn reserve(state: &mut State, request: &Request) -> Reply {
    let body = request.json();
    let key = body["key"].as_str().unwrap();
    let version = body["version"].as_str().unwrap();
    match state.reserve(key, version) {
        Some(index) => Reply::json(201, json!({ "cacheId": index + 1 })),
        None => Reply::json(409, json!({ "message": "the entry exists" })),
    }
}

fn upload_part(entry: &mut Entry, request: &Request) -> Reply {
    let range = request.header("content-range").unwrap();
    let range = range.trim_start_matches("bytes ");
    let offset = range.split('-').next().unwrap();
    // Padded with zeros, so that the parts sort by offset.
    let name = format!("{offset:0>20}");
    entry.parts.insert(name, request.body.clone());
    Reply::new(204, "")
}

fn commit(entry: &mut Entry, request: &Request) -> Reply {
    let parts: Vec<_> = std::mem::take(&mut entry.parts).into_values().collect();
    entry.bytes = parts.concat().into();
    entry.size = entry.bytes.len() as u64;
    entry.is_final = request.json()["size"] == entry.size;
    let status = if entry.is_final { 204 } else { 400 };
    Reply::new(status, "")
}
