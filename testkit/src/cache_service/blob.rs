//! The part of Azure Blob Storage that cache clients use.

use super::{Entry, SIGNATURE, State};
use crate::{Reply, Request};

pub const PATH: &str = "/blob/";

/// The URL of an entry's bytes, on the host that `request` was sent to.
pub fn signed_url(state: &State, index: usize, request: &Request) -> String {
    let host = &request.headers["host"];
    format!("http://{host}{PATH}{index}?sig={}", signature(state))
}

fn signature(state: &State) -> String {
    format!("{SIGNATURE}{}", state.url_generation)
}

pub fn answer(state: &mut State, index: usize, request: &Request) -> Reply {
    let is_signed = request.query.get("sig") == Some(&signature(state));
    // A client must not send the runner's token to blob storage.
    let has_token = request.header("authorization").is_some();
    if !is_signed || has_token {
        return Reply::new(403, "");
    }
    let entry = &mut state.entries[index];
    match request.method.as_str() {
        "GET" | "HEAD" => Reply::bytes(&entry.bytes, request),
        "PUT" => put(entry, request),
        _ => Reply::new(400, ""),
    }
}

fn put(entry: &mut Entry, request: &Request) -> Reply {
    let operation = request.query.get("comp").map(String::as_str);
    match operation {
        None if request.header("x-ms-blob-type") == Some("BlockBlob") => {
            entry.bytes = request.body.clone().into();
        }
        Some("block") => {
            let id = request.query["blockid"].clone();
            // In Base64, the 48 or 64 bytes that Azure's SDKs send. Some servers take no others.
            if ![64, 88].contains(&id.len()) {
                return Reply::new(400, "");
            }
            entry.parts.insert(id, request.body.clone());
        }
        Some("blocklist") => join_blocks(entry, &String::from_utf8_lossy(&request.body)),
        _ => return Reply::new(400, ""),
    }
    Reply::new(201, "")
}

/// `block_list` is XML with a `<Latest>ID</Latest>` for each block, in order.
fn join_blocks(entry: &mut Entry, block_list: &str) {
    let mut blocks = Vec::new();
    for element in block_list.split("<Latest>").skip(1) {
        let id = element.split('<').next().unwrap();
        blocks.push(entry.parts.remove(id).unwrap());
    }
    entry.bytes = blocks.concat().into();
}
