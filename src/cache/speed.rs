//! Tells when all restores together are so slow that the origin is likely to be faster.

use std::sync::Mutex;
use std::time::Duration;

use crate::base::budget::locked;
use crate::base::clock::SharedClock;
use crate::base::error::{Error, Result};
use crate::request::Settings;

/// A crawl shows within two windows. With the lookups that are then under way, that is under 30 s.
const WINDOW: Duration = Duration::from_secs(12);
/// In bytes a second. A hosted runner has a fast line to the origin; another may have a slow one.
const USEFUL_RATE: f64 = 1e6;
const USEFUL_RATE_WHEN_HOSTED: f64 = 5e6;

pub struct Speed {
    /// Runs while any package is being looked up or restored.
    pub clock: SharedClock,
    window: Duration,
    useful_rate: f64,
    tally: Mutex<Tally>,
}

/// What has been restored since the window began.
#[derive(Default)]
struct Tally {
    start: Duration,
    bytes: u64,
    is_too_slow: bool,
}

impl Speed {
    pub fn new(settings: &Settings) -> Self {
        Self {
            clock: SharedClock::default(),
            window: WINDOW.min(settings.timeout * 3),
            useful_rate: if settings.is_hosted {
                USEFUL_RATE_WHEN_HOSTED
            } else {
                USEFUL_RATE
            },
            tally: Mutex::default(),
        }
    }

    pub fn for_slow_origin(settings: &Settings) -> Self {
        Self {
            useful_rate: USEFUL_RATE,
            ..Self::new(settings)
        }
    }

    /// Counts restored bytes, and fails from the first window that had too few.
    pub fn check(&self, bytes: u64) -> Result<()> {
        let now = self.clock.elapsed();
        let mut tally = locked(&self.tally);
        tally.bytes += bytes;
        let elapsed = now.saturating_sub(tally.start);
        if elapsed >= self.window {
            tally.is_too_slow |= (tally.bytes as f64) < elapsed.as_secs_f64() * self.useful_rate;
            tally.start = now;
            tally.bytes = 0;
        }
        if tally.is_too_slow {
            return Err(Error::unreachable("the cache is too slow to be of use"));
        }
        Ok(())
    }
}
