//! A stopwatch that many threads share.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::budget::locked;

/// Measures the time during which at least one [`Running`] exists.
#[derive(Default)]
pub struct SharedClock {
    state: Mutex<ClockState>,
}

#[derive(Default)]
struct ClockState {
    runners: usize,
    running_since: Option<Instant>,
    earlier: Duration,
}

pub struct Running<'a>(&'a SharedClock);

impl SharedClock {
    pub fn run(&self) -> Running<'_> {
        let mut state = locked(&self.state);
        state.runners += 1;
        state.running_since.get_or_insert_with(Instant::now);
        Running(self)
    }

    pub fn elapsed(&self) -> Duration {
        let state = locked(&self.state);
        let current = state.running_since.map(|since| since.elapsed());
        state.earlier + current.unwrap_or_default()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut state = locked(&self.0.state);
        state.runners -= 1;
        if state.runners == 0
            && let Some(since) = state.running_since.take()
        {
            state.earlier += since.elapsed();
        }
    }
}
