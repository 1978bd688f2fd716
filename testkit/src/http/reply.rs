//! A reply, and the ways in which it can go wrong.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::Request;

/// The status of a reply of which nothing is sent.
const NO_STATUS: u16 = 0;

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// `None` sends no Content-Length, and ends the body by closing.
    pub length: Option<u64>,
    pub body: Box<dyn Read + Send>,
    /// Only this many bytes of the body are sent.
    pub(crate) cut_after: Option<u64>,
    /// Whether an incomplete reply leaves the connection open.
    pub(crate) stalls: bool,
    /// How long the server waits before it answers.
    pub(crate) delay: Duration,
}

/// Gives 100 bytes every 50 ms.
struct Crawl(Box<dyn Read + Send>);

impl Read for Crawl {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        thread::sleep(Duration::from_millis(50));
        self.0.by_ref().take(100).read(buffer)
    }
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self {
            status,
            headers: Vec::new(),
            length: Some(body.len() as u64),
            body: Box::new(Cursor::new(body)),
            cut_after: None,
            stalls: false,
            delay: Duration::ZERO,
        }
    }

    pub fn json(status: u16, value: serde_json::Value) -> Self {
        Self::new(status, value.to_string()).header("content-type", "application/json")
    }

    pub fn redirect(to: &str) -> Self {
        Self::new(302, "").header("location", to)
    }

    /// Never answers.
    pub fn silence() -> Self {
        Self {
            stalls: true,
            ..Self::new(NO_STATUS, "")
        }
    }

    /// Sends a file, or the range of it that the request asks for.
    pub fn file(path: &Path, request: &Request) -> Self {
        if let Ok(file) = File::open(path)
            && let Ok(metadata) = file.metadata()
            && metadata.is_file()
        {
            return Self::ranged(file, metadata.len(), request);
        }
        Self::new(404, "not found")
    }

    /// Sends bytes, or the range of them that the request asks for.
    pub fn bytes(bytes: &Arc<[u8]>, request: &Request) -> Self {
        Self::ranged(Cursor::new(bytes.clone()), bytes.len() as u64, request)
    }

    fn ranged(
        mut content: impl Read + Seek + Send + 'static,
        size: u64,
        request: &Request,
    ) -> Self {
        let Some((first, last)) = request.range() else {
            return Self::stream(200, content, size);
        };
        if first >= size {
            return Self::new(416, "");
        }
        let last = last.min(size - 1);
        content.seek(SeekFrom::Start(first)).unwrap();
        let content_range = format!("bytes {first}-{last}/{size}");
        Self::stream(206, content, last + 1 - first).header("content-range", &content_range)
    }

    fn stream(status: u16, content: impl Read + Send + 'static, length: u64) -> Self {
        Self {
            length: Some(length),
            body: Box::new(content.take(length)),
            ..Self::new(status, "")
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Closes the connection after this many bytes of the body.
    pub fn cut_after(self, bytes: u64) -> Self {
        Self {
            cut_after: Some(bytes),
            ..self
        }
    }

    /// Goes silent after this many bytes of the body.
    pub fn stall_after(self, bytes: u64) -> Self {
        Self {
            cut_after: Some(bytes),
            stalls: true,
            ..self
        }
    }

    /// Sends the body very slowly, but is never silent.
    pub fn crawl(self) -> Self {
        Self {
            body: Box::new(Crawl(self.body)),
            ..self
        }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(crate) fn is_silence(&self) -> bool {
        self.status == NO_STATUS
    }

    /// Whether the client is left waiting for more than is sent.
    pub(crate) fn is_incomplete(&self) -> bool {
        if self.is_silence() {
            return true;
        }
        match (self.cut_after, self.length) {
            (Some(sent), Some(announced)) => sent < announced,
            _ => false,
        }
    }

    /// The status line and the headers, as they are sent.
    pub(crate) fn head(&self) -> String {
        let mut head = format!("HTTP/1.1 {} -\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        match self.length {
            Some(length) => head += &format!("content-length: {length}\r\n"),
            None => head += "connection: close\r\n",
        }
        head + "\r\n"
    }
}
