//! A file on a server that is read here and there, by ranges.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Body, Fetcher, Location, Progress, ReadOptions, Remote, Route, Traffic, Watcher};
use crate::base::error::{Error, Result};
use crate::base::text;

/// What a request asks for. One that goes on where the last ended asks for twice as much as that.
const FIRST_LENGTH: u64 = 64 * 1024;
const LARGEST_LENGTH: u64 = 4 << 20;
/// A waiting reader looks at the clock five times a second, so it gives up within two seconds.
const ANSWER_TIME: Duration = Duration::from_millis(1750);

pub struct SeekableDownload<'a> {
    fetcher: &'a Fetcher<'a>,
    remote: Remote,
    /// It is not the fetcher's, since this server's refusals say nothing of the others.
    traffic: Arc<Traffic>,
    progress: &'a Progress<'a>,
    /// `None` until the server has answered.
    size: Option<u64>,
    position: u64,
    ranges: Vec<FetchedRange>,
    /// How many bytes may be fetched in all.
    limit: u64,
}

struct FetchedRange {
    start: u64,
    bytes: Vec<u8>,
}

impl FetchedRange {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl<'a> SeekableDownload<'a> {
    /// Fails within two seconds unless the server has the file and keeps to ranges.
    pub fn open(
        fetcher: &'a Fetcher<'a>,
        remote: Remote,
        limit: u64,
        progress: &'a Progress<'a>,
    ) -> Result<Self> {
        let mut download = Self {
            fetcher,
            remote,
            traffic: Arc::default(),
            progress,
            size: None,
            position: 0,
            ranges: Vec::new(),
            limit,
        };
        download.fetch(0, FIRST_LENGTH)?;
        Ok(download)
    }

    fn fetch(&mut self, start: u64, end: u64) -> Result<()> {
        let fetched: usize = self.ranges.iter().map(|range| range.bytes.len()).sum();
        if fetched as u64 + (end - start) > self.limit {
            let limit = text::size(self.limit);
            return Err(self.unusable(&format!("what we need is not within {limit} of it")));
        }
        let route = Route {
            client: self.fetcher.client()?,
            remote: self.remote.clone(),
            policy: self.fetcher.policy.quick(),
            traffic: Arc::clone(&self.traffic),
        };
        let options = ReadOptions {
            start,
            end: Some(end),
            size: self.size,
            ..ReadOptions::default()
        };
        let (asked, has_answered) = (Instant::now(), AtomicBool::new(self.size.is_some()));
        let watch = |bytes| {
            if !has_answered.load(Relaxed) && asked.elapsed() > ANSWER_TIME {
                return Err(self.unusable("the server does not answer"));
            }
            (self.progress)(bytes)
        };
        let mut body = Body::open(route, options, Watcher::new(&watch, None))?;
        has_answered.store(true, Relaxed);
        let size = body.file_size();
        if size.is_none() || !body.has_ranges() {
            return Err(self.unusable("the server ignores ranges"));
        }
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes)
            .map_err(|cause| Location::Http(self.remote.clone()).read_failure(cause))?;
        drop(body);
        (self.progress)(bytes.len() as u64)?;
        self.size = size;
        self.ranges.push(FetchedRange { start, bytes });
        Ok(())
    }

    fn unusable(&self, why: &str) -> Error {
        Error::unreachable(format!("cannot read parts of {}: {why}", self.remote))
    }

    /// What has been fetched from the position on.
    fn at_hand(&self) -> Option<&[u8]> {
        let holds_position =
            |range: &&FetchedRange| (range.start..range.end()).contains(&self.position);
        let range = self.ranges.iter().rfind(holds_position)?;
        range.bytes.get((self.position - range.start) as usize..)
    }

    fn fetch_from_position(&mut self, size: u64) -> Result<()> {
        let mut length = FIRST_LENGTH;
        if let Some(last) = self
            .ranges
            .iter()
            .rfind(|range| range.end() == self.position)
        {
            length = (2 * last.bytes.len() as u64).clamp(FIRST_LENGTH, LARGEST_LENGTH);
        }
        // The end of a zip is read backwards.
        let start = self.position.min(size.saturating_sub(FIRST_LENGTH));
        self.fetch(start, start.saturating_add(length).min(size))
    }
}

impl Read for SeekableDownload<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.size.unwrap_or(0);
        if self.position < size && self.at_hand().is_none() {
            self.fetch_from_position(size)?;
        }
        let length = self.at_hand().unwrap_or_default().read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for SeekableDownload<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.unwrap_or(0).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
