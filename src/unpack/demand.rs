//! How the reader of a decoded stream tells its splitter which blocks are worth decoding.

use std::io;
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::base::budget::locked;

#[derive(Default)]
pub struct Demand {
    state: Mutex<ReaderState>,
    changed: Condvar,
}

/// The offsets count decoded bytes.
#[derive(Default)]
struct ReaderState {
    /// Nothing before this offset will be read.
    skipped_to: u64,
    /// What lies from this offset on may yet be skipped.
    announced_to: u64,
    is_reader_gone: bool,
}

impl Demand {
    pub fn skip_to(&self, offset: u64) {
        self.update(|state| state.skipped_to = offset);
    }

    pub fn read_to(&self, offset: u64) {
        self.update(|state| state.announced_to = state.announced_to.max(offset));
    }

    pub fn close(&self) {
        self.update(|state| state.is_reader_gone = true);
    }

    fn update(&self, change: impl FnOnce(&mut ReaderState)) {
        change(&mut locked(&self.state));
        self.changed.notify_all();
    }

    /// Fails once the reader has given up.
    pub fn check_reader(&self) -> io::Result<()> {
        if locked(&self.state).is_reader_gone {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        Ok(())
    }

    /// Waits until the reader has either skipped all of `block` or asked for a part of it.
    pub fn needs(&self, block: Range<u64>) -> io::Result<bool> {
        let mut state = locked(&self.state);
        loop {
            if state.is_reader_gone {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            if state.skipped_to >= block.end {
                return Ok(false);
            }
            if state.skipped_to.max(state.announced_to) > block.start {
                return Ok(true);
            }
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }
}
