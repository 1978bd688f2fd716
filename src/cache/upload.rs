//! Sends a packed entry in parallel blocks: to Azure for v2, and to the service itself for v1.
//!
//! Only the blocks that are being sent are in memory.

use std::io::{self, Read};
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Client, Method, RequestBuilder};
use url::Url;

use super::pack::Packed;
use super::service::{COMMIT_TIMEOUT, Reservation, Service};
use crate::base::budget::{Semaphore, affordable, map_parallel};
use crate::base::error::{Error, Result};
use crate::request::Context;

/// Small enough that a time limit on one block can tell a stall from a slow connection.
const BLOCK_SIZE: u64 = 8 << 20;
const BLOCKS_AT_ONCE: usize = 6;
/// Limits the blocks in memory over all the entries that are being sent.
static BLOCKS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(affordable(8, BLOCK_SIZE as usize)));
/// A request may take this long, plus the time to send its body at the slowest rate.
const BASE_SECONDS: u64 = 4;
const SLOWEST_BYTES_PER_SECOND: u64 = 300_000;

pub fn upload(
    service: &Service,
    reservation: &Reservation,
    packed: &Packed,
    context: &Context,
) -> Result<()> {
    let client = context.fetcher.client()?;
    let numbers: Vec<u64> = (0..packed.size.div_ceil(BLOCK_SIZE)).collect();
    map_parallel(&numbers, BLOCKS_AT_ONCE, |&number| {
        send_block(service, &client, reservation, packed, number)
    })?;

    // Azure joins the blocks into the blob once it gets their list.
    if let Reservation::Blob(url) = reservation
        && packed.size > BLOCK_SIZE
    {
        let request = client
            .put(with_query(url, &[("comp", "blocklist")]))
            .header("content-type", "application/xml")
            .body(block_list(&numbers));
        send(service, "Put Block List", COMMIT_TIMEOUT, request)?;
    }
    Ok(())
}

fn send_block(
    service: &Service,
    client: &Client,
    reservation: &Reservation,
    packed: &Packed,
    number: u64,
) -> Result<()> {
    let _memory = BLOCKS.acquire(1);
    let block = read_block(packed, number)
        .map_err(|cause| Error::machine(format!("cannot read the packed entry: {cause}")))?;
    let size = block.len() as u64;
    let timeout = Duration::from_secs(BASE_SECONDS + size / SLOWEST_BYTES_PER_SECOND);
    match reservation {
        Reservation::Blob(url) if packed.size <= BLOCK_SIZE => {
            let request = client.put(url.clone()).body(block);
            let request = request.header("x-ms-blob-type", "BlockBlob");
            send(service, "Put Blob", timeout, request)
        }
        Reservation::Blob(url) => {
            let url = with_query(url, &[("comp", "block"), ("blockid", &block_id(number))]);
            send(service, "Put Block", timeout, client.put(url).body(block))
        }
        Reservation::Numbered(id) => {
            let first = number * BLOCK_SIZE;
            let last = (first + size).saturating_sub(1);
            let resource = format!("caches/{id}");
            let request = service
                .request(Method::PATCH, &resource)?
                .header("content-type", "application/octet-stream")
                .header("content-range", format!("bytes {first}-{last}/*"));
            send(service, &resource, timeout, request.body(block))
        }
    }
}

fn read_block(packed: &Packed, number: u64) -> io::Result<Vec<u8>> {
    let mut block = Vec::with_capacity(BLOCK_SIZE.min(packed.size) as usize);
    let reader = packed.reader_at(number * BLOCK_SIZE)?;
    reader.take(BLOCK_SIZE).read_to_end(&mut block)?;
    Ok(block)
}

/// `call` names the request in the debug log. For Azure, it is Azure's name for the operation.
fn send(service: &Service, call: &str, timeout: Duration, request: RequestBuilder) -> Result<()> {
    let response = service.send(call, "an answer to the upload", timeout, request)?;
    if !response.status().is_success() {
        let message = format!("the upload was answered with {}", response.status());
        return Err(Error::unreachable(message));
    }
    Ok(())
}

/// Adds to the query that a signed URL already has.
fn with_query(url: &Url, pairs: &[(&str, &str)]) -> Url {
    let mut url = url.clone();
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

fn block_list(numbers: &[u64]) -> String {
    let mut list = String::from(r#"<?xml version="1.0" encoding="utf-8"?><BlockList>"#);
    for &number in numbers {
        list += &format!("<Latest>{}</Latest>", block_id(number));
    }
    list + "</BlockList>"
}

/// Like those of Azure's SDK, a UUID and twelve digits. Some cache servers accept no other kind.
fn block_id(number: u64) -> String {
    BASE64_STANDARD.encode(format!("00000000-0000-4000-8000-000000000000{number:012}"))
}
