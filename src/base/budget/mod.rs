//! Bounds the CPU and memory that an install uses, however many packages arrive at once.

mod chunk;
mod parallel;
mod sync;

use std::sync::LazyLock;
use std::thread;

pub use self::chunk::Chunk;
pub use self::parallel::map_parallel;
pub use self::sync::{Permit, Semaphore, locked};

pub const MIB: usize = 1 << 20;

/// A 24 MiB xz block takes up to 48 MiB, compressed and decoded, and each core needs one block.
const MEMORY_PER_CORE: usize = 48 * MIB;
/// For the blocks that are arriving or being written while every core decodes.
const SPARE_MEMORY: usize = 96 * MIB;
/// Cores beyond this number add no memory.
const MAX_COUNTED_CORES: usize = 32;

pub static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// A permit is held while decoding. The extra one keeps the cores busy while a waiting thread
/// wakes up.
pub static CPU: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES + 1));

/// Counts the bytes of blocks in flight, both compressed and decoded.
pub static MEMORY: LazyLock<Semaphore> = LazyLock::new(|| {
    let cores = (*CORES).min(MAX_COUNTED_CORES);
    Semaphore::new(SPARE_MEMORY + cores * MEMORY_PER_CORE)
});
