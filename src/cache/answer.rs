//! An answer from the cache service, in either protocol. Reading one is bounded in size and time.

use std::time::Duration;

use reqwest::{Response, StatusCode};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::base::error::{Error, Result};

const LARGEST_BODY: usize = 1 << 20;
/// In characters.
const LONGEST_REASON: usize = 300;

pub struct ServiceAnswer {
    pub status: StatusCode,
    /// `Null` if the body is not JSON.
    pub body: Value,
}

impl ServiceAnswer {
    /// Reads until the body ends, fails, grows too large, or has taken `time_limit`.
    pub async fn read(mut response: Response, time_limit: Duration) -> Self {
        let deadline = Instant::now() + time_limit;
        let mut bytes = Vec::new();
        while bytes.len() < LARGEST_BODY {
            let Ok(Ok(Some(chunk))) = timeout_at(deadline, response.chunk()).await else {
                break;
            };
            bytes.extend(chunk);
        }
        Self {
            status: response.status(),
            body: serde_json::from_slice(&bytes).unwrap_or_default(),
        }
    }

    /// A text field, under any of its names: protobuf's JSON has two spellings, and v1 a third.
    /// An empty field counts as missing, as it does in protobuf.
    pub fn text(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .find_map(|name| self.body[name].as_str())
            .filter(|text| !text.is_empty())
    }

    pub fn url(&self, names: &[&str]) -> Option<Url> {
        Url::parse(self.text(names)?).ok()
    }

    /// Whether this is Twirp's `not_found` error.
    pub fn is_not_found(&self) -> bool {
        self.text(&["code"]) == Some("not_found")
    }

    pub fn check_status(&self) -> Result<()> {
        if !self.status.is_success() {
            return Err(self.refusal());
        }
        Ok(())
    }

    pub fn refusal(&self) -> Error {
        let message = self.text(&["msg", "message"]).unwrap_or("no reason given");
        // The message might quote a signed URL, whose signature follows a `?`.
        let safe_part = message.split(['?', '\n']).next().unwrap_or_default();
        let reason: String = safe_part.chars().take(LONGEST_REASON).collect();
        let status = self.status.as_u16();
        Error::unreachable(format!("the cache service refused ({status}): {reason}"))
    }
}
