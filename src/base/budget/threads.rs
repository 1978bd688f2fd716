//! Starts threads without a panic where the system has none left.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::sync::locked;
use crate::base::error::{Error, Result};

/// Long enough for a decoder to finish its block, which frees its thread.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

static IS_FRUGAL: AtomicBool = AtomicBool::new(false);

/// From now on, everything is done one at a time. Returns whether that is a change.
pub fn become_frugal() -> bool {
    !IS_FRUGAL.swap(true, Relaxed)
}

pub fn is_frugal() -> bool {
    IS_FRUGAL.load(Relaxed)
}

/// Starts `work` on a new thread, and waits a little for one if need be.
pub fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() + Send + 'scope,
) -> Result<()> {
    // A failed attempt drops its closure, so the work is kept outside it.
    let work = Arc::new(Mutex::new(Some(work)));
    let start = Instant::now();
    loop {
        let work = Arc::clone(&work);
        let attempt = thread::Builder::new().spawn_scoped(scope, move || {
            let work = locked(&work).take();
            if let Some(work) = work {
                work();
            }
        });
        match attempt {
            Ok(_) => return Ok(()),
            Err(_) if start.elapsed() < LONGEST_WAIT => thread::sleep(POLL_INTERVAL),
            Err(cause) => return Err(Error::out_of("threads", cause)),
        }
    }
}
