//! Buffers that are reused, since fresh memory costs a page fault every 4 kB.

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use super::sync::locked;

static POOL: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// A buffer for [`Chunk::CAPACITY`] bytes. It starts empty, and returns to the pool when dropped.
pub struct Chunk {
    bytes: Vec<u8>,
}

impl Chunk {
    pub const CAPACITY: usize = 256 * 1024;

    pub fn new() -> Self {
        let reused = locked(&POOL).pop();
        let bytes = reused.unwrap_or_else(|| Vec::with_capacity(Self::CAPACITY));
        Self { bytes }
    }

    /// How many more bytes fit.
    pub fn room(&self) -> usize {
        Self::CAPACITY.saturating_sub(self.len())
    }
}

impl Deref for Chunk {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl DerefMut for Chunk {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.bytes.clear();
        locked(&POOL).push(mem::take(&mut self.bytes));
    }
}
