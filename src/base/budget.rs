//! The CPU and memory that all packages of an install share, and the buffers that they pass on.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};

pub const MIB: usize = 1 << 20;

pub static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Held while decoding. The spare permit keeps a core busy while another changes hands.
pub static CPU: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES + 1));

/// Bytes of blocks in flight, compressed and decoded. A 24 MiB xz block takes up to 48 MiB, and
/// each core needs one in hand while others arrive and are written.
pub static MEMORY: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new((96 + 48 * (*CORES).min(32)) * MIB));

/// A counting semaphore that serves in order of arrival, so a large request is never starved.
pub struct Semaphore {
    capacity: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    free: usize,
    next_ticket: u64,
    serving: u64,
}

pub struct Permit(&'static Semaphore, usize);

impl Semaphore {
    pub const fn new(capacity: usize) -> Self {
        let state = Mutex::new(State {
            free: capacity,
            next_ticket: 0,
            serving: 0,
        });
        Self {
            capacity,
            state,
            changed: Condvar::new(),
        }
    }

    pub fn acquire(&'static self, amount: usize) -> Permit {
        let amount = amount.min(self.capacity);
        let mut state = locked(&self.state);
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        let waiting = |state: &mut State| state.serving != ticket || state.free < amount;
        let mut state = self
            .changed
            .wait_while(state, waiting)
            .unwrap_or_else(PoisonError::into_inner);
        state.free -= amount;
        state.serving += 1;
        self.changed.notify_all();
        Permit(self, amount)
    }

    pub fn try_acquire(&'static self) -> Option<Permit> {
        let mut state = locked(&self.state);
        state.free = state.free.checked_sub(1)?;
        Some(Permit(self, 1))
    }
}

impl Permit {
    /// Moves up to `amount` into a permit of its own, to be released at another time.
    pub fn split(&mut self, amount: usize) -> Self {
        let amount = amount.min(self.1);
        self.1 -= amount;
        Self(self.0, amount)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        locked(&self.0.state).free += self.1;
        self.0.changed.notify_all();
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A buffer of [`Chunk::CAPACITY`] bytes that is reused, since fresh memory costs a page fault
/// every 4 kB.
pub struct Chunk(Vec<u8>);

static SPARE_CHUNKS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

impl Chunk {
    pub const CAPACITY: usize = 256 * 1024;

    pub fn new() -> Self {
        Self(
            locked(&SPARE_CHUNKS)
                .pop()
                .unwrap_or_else(|| Vec::with_capacity(Self::CAPACITY)),
        )
    }

    pub fn room(&self) -> usize {
        Self::CAPACITY.saturating_sub(self.len())
    }
}

impl Deref for Chunk {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Chunk {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.0.clear();
        locked(&SPARE_CHUNKS).push(std::mem::take(&mut self.0));
    }
}

/// Maps `items` in order on up to `threads` threads. After a failure no further item is started,
/// and the earliest failure is returned.
pub fn map_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let next = AtomicUsize::new(0);
    let (done, failure) = (Mutex::new(Vec::new()), Mutex::new(None));
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            match items.get(index).map(&work) {
                None => return,
                Some(Ok(result)) => locked(&done).push((index, result)),
                Some(Err(error)) => {
                    locked(&failure).get_or_insert(error);
                    next.store(items.len(), Ordering::Relaxed);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        (1..threads.min(items.len())).for_each(|_| drop(scope.spawn(worker)));
        worker();
    });
    let mut done = std::mem::take(&mut *locked(&done));
    done.sort_by_key(|(index, _)| *index);
    let failure = locked(&failure).take();
    failure.map_or_else(
        || Ok(done.into_iter().map(|(_, result)| result).collect()),
        Err,
    )
}
