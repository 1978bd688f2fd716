//! A request, as read from a connection.

use std::collections::HashMap;
use std::io::{BufRead, Read};

use percent_encoding::percent_decode_str;
use url::form_urlencoded;

/// The last byte of a range with no end, such as `bytes=10-`. Callers can still add 1 to it.
const OPEN_RANGE_END: u64 = u64::MAX - 1;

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
    /// Returns `None` if the connection is closed or the request is malformed.
    pub(crate) fn read(input: &mut impl BufRead) -> Option<Self> {
        let request_line = read_line(input)?;
        let mut words = request_line.split(' ');
        let method = words.next()?;
        let target = words.next()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query = form_urlencoded::parse(query.as_bytes());
        let headers = read_headers(input);
        let body = read_body(input, &headers)?;
        Some(Self {
            method: method.into(),
            path: percent_decode_str(path).decode_utf8_lossy().into_owned(),
            query: query.into_owned().collect(),
            headers,
            body,
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The first and last byte asked for.
    pub fn range(&self) -> Option<(u64, u64)> {
        let range = self.header("range")?.strip_prefix("bytes=")?;
        let (first, last) = range.split_once('-')?;
        Some((first.parse().ok()?, last.parse().unwrap_or(OPEN_RANGE_END)))
    }

    pub fn without_range(&self) -> Self {
        let mut request = self.clone();
        request.headers.remove("range");
        request
    }

    /// The body, or `null` if it is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

fn read_line(input: &mut impl BufRead) -> Option<String> {
    let mut line = String::new();
    if input.read_line(&mut line).ok()? == 0 {
        return None;
    }
    Some(line.trim_end().to_owned())
}

fn read_headers(input: &mut impl BufRead) -> HashMap<String, String> {
    let mut headers = HashMap::new();
    while let Some(line) = read_line(input) {
        // An empty line ends the headers.
        let Some((name, value)) = line.split_once(':') else {
            break;
        };
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    headers
}

fn read_body(input: &mut impl BufRead, headers: &HashMap<String, String>) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    if let Some(length) = headers.get("content-length") {
        body.resize(length.parse().ok()?, 0);
        input.read_exact(&mut body).ok()?;
    }
    if headers.contains_key("transfer-encoding") {
        body.extend(read_chunks(input)?);
    }
    Some(body)
}

fn read_chunks(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let size = u64::from_str_radix(read_line(input)?.trim(), 16).ok()?;
        input.take(size).read_to_end(&mut body).ok()?;
        let mut crlf = [0; 2];
        input.read_exact(&mut crlf).ok()?;
        if size == 0 {
            return Some(body);
        }
    }
}
