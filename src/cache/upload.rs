//! Sends a packed entry in parallel blocks: to Azure for v2, and to the service itself for v1.
//!
//! Only the blocks that are being sent are in memory.

use std::io::{self, Read};
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use reqwest::{Client, Method, RequestBuilder};
use url::Url;

use super::pack::Packed;
use super::service::{COMMIT_TIMEOUT, Service, Slot};
use crate::base::budget::{Permit, Semaphore, affordable, map_parallel};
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

struct Uploader<'a> {
    packed: &'a Packed,
    client: Client,
    service: &'a Service<'a>,
}

struct Block {
    number: u64,
    bytes: Bytes,
    _memory: Permit,
}

pub fn upload(service: &Service, slot: &Slot, packed: &Packed, context: &Context) -> Result<()> {
    let uploader = Uploader {
        packed,
        client: context.fetcher.client()?,
        service,
    };
    match slot {
        Slot::Blob(url) if uploader.block_count() == 1 => uploader.put_whole_blob(url),
        Slot::Blob(url) => {
            uploader.send_blocks(|block| uploader.put_block(url, block))?;
            uploader.put_block_list(url)
        }
        Slot::Numbered(id) => uploader.send_blocks(|block| uploader.patch(*id, block)),
    }
}

impl Uploader<'_> {
    fn block_count(&self) -> u64 {
        self.packed.size.div_ceil(BLOCK_SIZE)
    }

    fn send_blocks(&self, send: impl Fn(Block) -> Result<()> + Sync) -> Result<()> {
        let numbers: Vec<u64> = (0..self.block_count()).collect();
        map_parallel(&numbers, BLOCKS_AT_ONCE, |&number| {
            send(self.read_block(number)?)
        })?;
        Ok(())
    }

    fn read_block(&self, number: u64) -> Result<Block> {
        let memory = BLOCKS.acquire(1);
        let reader = self.packed.reader_at(number * BLOCK_SIZE);
        let mut reader = reader.map_err(unreadable)?.take(BLOCK_SIZE);
        let mut bytes = Vec::with_capacity(BLOCK_SIZE.min(self.packed.size) as usize);
        reader.read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(Block {
            number,
            bytes: bytes.into(),
            _memory: memory,
        })
    }

    /// Azure's Put Blob, for an entry of one block.
    fn put_whole_blob(&self, url: &Url) -> Result<()> {
        let block = self.read_block(0)?;
        self.send("Put Blob", block.bytes, || {
            let request = self.client.put(url.clone());
            request.header("x-ms-blob-type", "BlockBlob")
        })
    }

    /// Azure's Put Block.
    fn put_block(&self, url: &Url, block: Block) -> Result<()> {
        let mut url = url.clone();
        url.query_pairs_mut()
            .append_pair("comp", "block")
            .append_pair("blockid", &block_id(block.number));
        self.send("Put Block", block.bytes, || self.client.put(url.clone()))
    }

    /// Azure's Put Block List, which joins the blocks into the blob.
    fn put_block_list(&self, url: &Url) -> Result<()> {
        let mut list = String::from(r#"<?xml version="1.0" encoding="utf-8"?><BlockList>"#);
        for number in 0..self.block_count() {
            list += &format!("<Latest>{}</Latest>", block_id(number));
        }
        list += "</BlockList>";

        let mut url = url.clone();
        url.query_pairs_mut().append_pair("comp", "blocklist");
        self.send_within(COMMIT_TIMEOUT, "Put Block List", list.into(), || {
            let request = self.client.put(url.clone());
            request.header("content-type", "application/xml")
        })
    }

    /// Protocol v1's upload of one range of bytes.
    fn patch(&self, id: u64, block: Block) -> Result<()> {
        let first = block.number * BLOCK_SIZE;
        let last = (first + block.bytes.len() as u64).saturating_sub(1);
        let resource = format!("caches/{id}");
        self.send(&resource, block.bytes, || {
            self.service
                .request(&self.client, Method::PATCH, &resource)
                .header("content-type", "application/octet-stream")
                .header("content-range", format!("bytes {first}-{last}/*"))
        })
    }

    /// Calls `request` once for each attempt, and sends it with `body`. `call` names it in
    /// the debug log.
    fn send(&self, call: &str, body: Bytes, request: impl Fn() -> RequestBuilder) -> Result<()> {
        let seconds = BASE_SECONDS + body.len() as u64 / SLOWEST_BYTES_PER_SECOND;
        self.send_within(Duration::from_secs(seconds), call, body, request)
    }

    fn send_within(
        &self,
        timeout: Duration,
        call: &str,
        body: Bytes,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<()> {
        let what = "an answer to the upload";
        let with_body = || request().body(body.clone());
        let status = self.service.send(call, what, timeout, with_body)?.status();
        if !status.is_success() {
            let message = format!("the upload was answered with {status}");
            return Err(Error::unreachable(message));
        }
        Ok(())
    }
}

/// Like those of Azure's SDK, a UUID and twelve digits. Some cache servers accept no other kind.
fn block_id(number: u64) -> String {
    BASE64_STANDARD.encode(format!("00000000-0000-4000-8000-000000000000{number:012}"))
}

fn unreadable(cause: io::Error) -> Error {
    Error::machine(format!("cannot read the packed entry: {cause}"))
}
