//! What the connections to one server share: how many may be open, and how fast they are.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::timeout;
use tracing::debug;

use crate::base::budget::locked;

/// One more connection is tried after a number of responses that doubles with each refusal, so a
/// stray one is soon forgotten.
const MAX_DOUBLINGS: u32 = 5;

#[derive(Default)]
pub struct Traffic {
    state: Mutex<TrafficCounts>,
    slot_freed: Notify,
}

#[derive(Default)]
struct TrafficCounts {
    /// `None` until the server refuses a connection while it serves others.
    limit: Option<usize>,
    open: usize,
    /// Those of the open connections that got a body.
    served: usize,
    refusals: u32,
    responses_since_change: u32,
    bytes: u64,
    /// In bytes a second.
    latest_range_rate: u64,
}

/// The right to one connection, until this is dropped.
pub struct Slot {
    traffic: Arc<Traffic>,
    is_served: bool,
}

impl Traffic {
    /// Waits for a free slot. After `longest_wait` it goes ahead, since the holders of the slots
    /// may be waiting for memory that this download's reader holds.
    pub async fn slot(self: &Arc<Self>, longest_wait: Duration) -> Slot {
        loop {
            let freed = self.slot_freed.notified();
            if self.try_open() {
                break;
            }
            if timeout(longest_wait, freed).await.is_err() {
                locked(&self.state).open += 1;
                break;
            }
        }
        Slot {
            traffic: Arc::clone(self),
            is_served: false,
        }
    }

    fn try_open(&self) -> bool {
        let mut state = locked(&self.state);
        let is_free = state.limit.is_none_or(|limit| state.open < limit);
        if is_free {
            state.open += 1;
        }
        is_free
    }

    /// Notes a 429 or a 503. Returns whether it seems to be for having too many connections.
    pub fn note_refusal(&self) -> bool {
        let mut state = locked(&self.state);
        if state.served == 0 {
            return false;
        }
        debug!(
            "keeping to the {} connections that are served",
            state.served
        );
        state.limit = Some(state.served);
        state.refusals += 1;
        state.responses_since_change = 0;
        true
    }

    pub fn add_bytes(&self, bytes: u64) {
        locked(&self.state).bytes += bytes;
    }

    /// All that has arrived so far.
    pub fn bytes(&self) -> u64 {
        locked(&self.state).bytes
    }

    pub fn note_range_rate(&self, rate: u64) {
        locked(&self.state).latest_range_rate = rate;
    }

    /// The rate at which the latest whole range arrived; zero if none has.
    pub fn latest_range_rate(&self) -> u64 {
        locked(&self.state).latest_range_rate
    }
}

impl Slot {
    pub fn note_served(&mut self) {
        self.is_served = true;
        let mut state = locked(&self.traffic.state);
        state.served += 1;
        state.responses_since_change += 1;
        if state.responses_since_change >= 2_u32.pow(state.refusals.min(MAX_DOUBLINGS)) / 2 {
            state.limit = state.limit.map(|limit| limit + 1);
            state.responses_since_change = 0;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = locked(&self.traffic.state);
        state.open -= 1;
        state.served -= usize::from(self.is_served);
        self.traffic.slot_freed.notify_waiters();
    }
}
