//! Just enough HTTP/1.1 to misbehave on purpose, which a real framework will not.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Without the query. A proxy sees a whole URL here.
    pub path: String,
    pub query: HashMap<String, String>,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub(crate) fn read(input: &mut impl BufRead) -> Option<Self> {
        let mut line = || {
            let mut line = String::new();
            input
                .read_line(&mut line)
                .ok()
                .filter(|length| *length > 0)
                .map(|_| line.trim_end().to_owned())
        };
        let first = line()?;
        let (method, target) = first.split_once(' ')?;
        let target = target.split(' ').next()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let fields = std::iter::from_fn(|| {
            line()?
                .split_once(':')
                .map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        });
        let headers: HashMap<String, String> = fields.collect();
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(Some(0), |length| length.parse().ok())?
        ];
        input.read_exact(&mut body).ok()?;
        while headers.contains_key("transfer-encoding") {
            let mut size = String::new();
            input.read_line(&mut size).ok()?;
            let size = u64::from_str_radix(size.trim(), 16).ok()?;
            input
                .take(size)
                .read_to_end(&mut body)
                .and_then(|_| input.read_exact(&mut [0; 2]))
                .ok()?;
            if size == 0 {
                break;
            }
        }
        let query = url::form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect();
        let path = percent_encoding::percent_decode_str(path)
            .decode_utf8_lossy()
            .into_owned();
        Some(Self {
            method: method.into(),
            path,
            query,
            headers,
            body,
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The first and last byte asked for.
    pub fn range(&self) -> Option<(u64, u64)> {
        let (first, last) = self
            .header("range")?
            .strip_prefix("bytes=")?
            .split_once('-')?;
        Some((first.parse().ok()?, last.parse().unwrap_or(u64::MAX - 1)))
    }

    pub fn without_range(&self) -> Self {
        let mut request = self.clone();
        request.headers.remove("range");
        request
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// `None` sends no Content-Length, and ends the body by closing.
    pub length: Option<u64>,
    pub body: Box<dyn Read + Send>,
    /// Sends only this many bytes, and then closes, or with `stalls` goes silent.
    pub(crate) cut: Option<u64>,
    pub(crate) stalls: bool,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self {
            status,
            headers: Vec::new(),
            length: Some(body.len() as u64),
            body: Box::new(Cursor::new(body)),
            cut: None,
            stalls: false,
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
            ..Self::new(0, "")
        }
    }

    pub fn file(path: &Path, request: &Request) -> Self {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        match opened {
            Ok((found, file)) if found.is_file() => {
                Self::ranged(file, found.len(), request).unwrap()
            }
            _ => Self::new(404, "not found"),
        }
    }

    pub fn bytes(bytes: &Arc<[u8]>, request: &Request) -> Self {
        Self::ranged(Cursor::new(bytes.clone()), bytes.len() as u64, request).unwrap()
    }

    fn ranged(
        mut content: impl Read + Seek + Send + 'static,
        size: u64,
        request: &Request,
    ) -> io::Result<Self> {
        let (reply, first, end) = match request.range() {
            Some((first, _)) if first >= size => return Ok(Self::new(416, "")),
            Some((first, last)) => {
                let range = format!("bytes {first}-{}/{size}", last.min(size - 1));
                (
                    Self::new(206, "").header("content-range", &range),
                    first,
                    size.min(last + 1),
                )
            }
            None => (Self::new(200, ""), 0, size),
        };
        content.seek(SeekFrom::Start(first))?;
        Ok(Self {
            length: Some(end - first),
            body: Box::new(content.take(end - first)),
            ..reply
        })
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn cut_after(self, bytes: u64) -> Self {
        Self {
            cut: Some(bytes),
            ..self
        }
    }

    pub fn stall_after(self, bytes: u64) -> Self {
        Self {
            cut: Some(bytes),
            stalls: true,
            ..self
        }
    }
}
