//! Sends a packed entry in parallel blocks: to Azure for v2, and to the service itself for v1.

use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use reqwest::{Method, RequestBuilder};
use url::Url;

use super::pack::Packed;
use super::service::{Service, Slot};
use crate::base::budget::{locked, map_parallel};
use crate::base::error::{Error, Result};
use crate::fetch::{RetryPolicy, block_on};
use crate::request::Context;

/// Small enough that a time limit on one block tells a stall from a slow line.
const BLOCK: u64 = 8 << 20;
const BLOCKS_AT_ONCE: usize = 6;

pub fn upload(service: &Service, slot: &Slot, packed: &Packed, context: &Context) -> Result<()> {
    let client = context.fetcher.client()?;
    let send = |bytes: Bytes, request: &dyn Fn() -> RequestBuilder| {
        // Four seconds, and one more for every 300 kB.
        let stall =
            Duration::from_secs(4 + bytes.len() as u64 / 300_000).min(context.settings.timeout);
        let retry_policy = RetryPolicy {
            attempts: 2,
            stall,
            longest_pause: Duration::from_secs(2),
        };
        let status = block_on(
            retry_policy.send(|| request().body(bytes.clone()), "an answer to the upload"),
        )?
        .status();
        if status.is_success() {
            Ok(())
        } else {
            Err(Error::unreachable(format!(
                "the upload was answered with {status}"
            )))
        }
    };
    let unreadable = |cause| Error::machine(format!("cannot read the packed entry: {cause}"));
    let source = Mutex::new((0, packed.reader().map_err(unreadable)?));
    let count = packed.size.div_ceil(BLOCK);
    let send_next = |(): &()| {
        let mut block = Vec::with_capacity(BLOCK.min(packed.size) as usize);
        let number = {
            let (next, reader) = &mut *locked(&source);
            reader
                .take(BLOCK)
                .read_to_end(&mut block)
                .map_err(unreadable)?;
            std::mem::replace(next, *next + 1)
        };
        let range = format!(
            "bytes {}-{}/*",
            number * BLOCK,
            (number * BLOCK + block.len() as u64).saturating_sub(1)
        );
        send(block.into(), &|| match slot {
            Slot::Blob(url) if count == 1 => client
                .put(url.clone())
                .header("x-ms-blob-type", "BlockBlob"),
            Slot::Blob(url) => client.put(with_query(
                url,
                &[("comp", "block"), ("blockid", &block_id(number))],
            )),
            Slot::Numbered(id) => {
                let request = service.request(&client, Method::PATCH, &format!("caches/{id}"));
                request
                    .header("content-type", "application/octet-stream")
                    .header("content-range", &range)
            }
        })
    };
    map_parallel(&vec![(); count as usize], BLOCKS_AT_ONCE, send_next)?;
    match slot {
        Slot::Blob(url) if count > 1 => {
            let blocks: String = (0..count)
                .map(|number| format!("<Latest>{}</Latest>", block_id(number)))
                .collect();
            let list =
                format!(r#"<?xml version="1.0" encoding="utf-8"?><BlockList>{blocks}</BlockList>"#);
            send(list.into(), &|| {
                client
                    .put(with_query(url, &[("comp", "blocklist")]))
                    .header("content-type", "application/xml")
            })
        }
        _ => Ok(()),
    }
}

/// Azure wants all of one length.
fn block_id(number: u64) -> String {
    base64::prelude::BASE64_STANDARD.encode(format!("{number:06}"))
}

fn with_query(url: &Url, pairs: &[(&str, &str)]) -> Url {
    let mut url = url.clone();
    url.query_pairs_mut().extend_pairs(pairs);
    url
}
