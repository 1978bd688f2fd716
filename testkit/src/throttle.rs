//! Simulates a slow network.

use std::time::{Duration, Instant};

/// How far a sender that woke late may catch up, as a router's buffer would allow.
const MAX_CATCH_UP: Duration = Duration::from_millis(20);

/// Bandwidth limits, in bytes a second.
#[derive(Clone, Copy, Default)]
pub struct Throttle {
    /// Shared by all connections.
    pub in_all: Option<u64>,
    pub each_connection: Option<u64>,
}

/// A network link that carries one transfer at a time.
pub(crate) struct Link {
    busy_until: Instant,
}

impl Link {
    pub(crate) fn new() -> Self {
        Self {
            busy_until: Instant::now(),
        }
    }

    /// Queues a transfer, and returns the time at which it will be complete.
    pub(crate) fn reserve(&mut self, bytes: usize, bytes_per_second: u64) -> Instant {
        let start = self.busy_until.max(Instant::now() - MAX_CATCH_UP);
        let duration = Duration::from_secs_f64(bytes as f64 / bytes_per_second as f64);
        self.busy_until = start + duration;
        self.busy_until
    }
}
