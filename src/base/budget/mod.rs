//! Bounds the CPU and memory that an install uses, however many packages arrive at once.

mod chunk;
mod first_failure;
mod memory_limit;
mod parallel;
mod sync;
mod threads;

use std::sync::LazyLock;
use std::{env, thread};

pub use self::chunk::Chunk;
pub use self::first_failure::FirstFailure;
pub use self::memory_limit::share_one_heap_if_limited;
pub use self::parallel::map_parallel;
pub use self::sync::{Permit, Semaphore, locked};
pub use self::threads::{become_frugal, is_frugal, spawn};
use super::text;

pub const MIB: usize = 1 << 20;

/// A 24 MiB xz block takes up to 48 MiB, compressed and decoded, and each core needs one block.
const MEMORY_PER_CORE: usize = 48 * MIB;
/// For the blocks that are arriving or being written while every core decodes.
const SPARE_MEMORY: usize = 96 * MIB;
/// Cores beyond this number add no memory, since one thread writes each package's files.
const MAX_COUNTED_CORES: usize = 8;

/// Takes the place of the machine's number of cores. `Settings` refuses a value that is no number.
pub const CORES_VARIABLE: &str = "SETUP_CUDA_CORES";

pub static CORES: LazyLock<usize> = LazyLock::new(|| {
    let typed = env::var(CORES_VARIABLE).unwrap_or_default();
    parse_cores(&typed).unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
});

/// A permit is held while decoding. The extra one keeps the cores busy while a waiting thread
/// wakes up.
pub static CPU: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES + 1));

/// Counts the bytes of blocks in flight, both compressed and decoded.
pub static MEMORY: LazyLock<Semaphore> = LazyLock::new(|| {
    let wanted = SPARE_MEMORY + (*CORES).min(MAX_COUNTED_CORES) * MEMORY_PER_CORE;
    Semaphore::new(wanted.min(*MEMORY_LIMIT / 3))
});

static MEMORY_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let limit = memory_limit::of_this_process().unwrap_or(u64::MAX);
    usize::try_from(limit).unwrap_or(usize::MAX)
});

pub fn parse_cores(typed: &str) -> Option<usize> {
    let cores: u16 = text::unquoted(typed).parse().ok()?;
    (cores > 0).then_some(cores.into())
}

/// How many buffers of `size` bytes to hold at once: as many as `wanted`, unless memory is tight.
pub fn affordable(wanted: usize, size: usize) -> usize {
    (*MEMORY_LIMIT / 8 / size).clamp(1, wanted)
}
