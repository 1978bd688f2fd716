//! A semaphore and a way to lock a mutex, neither of which can panic.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Locks `mutex`, even if a thread panicked while holding it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A counting semaphore that serves in order of arrival, so a large request is never starved.
pub struct Semaphore {
    capacity: usize,
    state: Mutex<SemaphoreState>,
    changed: Condvar,
}

struct SemaphoreState {
    free: usize,
    /// The ticket that the next caller gets.
    next_ticket: u64,
    /// The ticket whose turn it is.
    serving: u64,
}

/// A share of a semaphore, which is released when this is dropped.
pub struct Permit {
    semaphore: &'static Semaphore,
    amount: usize,
}

impl Semaphore {
    pub const fn new(capacity: usize) -> Self {
        let state = SemaphoreState {
            free: capacity,
            next_ticket: 0,
            serving: 0,
        };
        Self {
            capacity,
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    /// Waits until `amount` is free. A request for more than the capacity gets the capacity.
    pub fn acquire(&'static self, amount: usize) -> Permit {
        let amount = amount.min(self.capacity);
        let mut state = locked(&self.state);
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        while state.serving != ticket || state.free < amount {
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        state.free -= amount;
        state.serving += 1;
        self.changed.notify_all();
        Permit {
            semaphore: self,
            amount,
        }
    }

    /// Takes one unit if it is free now, without joining the queue.
    pub fn try_acquire(&'static self) -> Option<Permit> {
        let mut state = locked(&self.state);
        if state.free == 0 {
            return None;
        }
        state.free -= 1;
        Some(Permit {
            semaphore: self,
            amount: 1,
        })
    }
}

impl Permit {
    /// Moves up to `amount` into a permit of its own, to be released at another time.
    pub fn split(&mut self, amount: usize) -> Self {
        let amount = amount.min(self.amount);
        self.amount -= amount;
        Self {
            semaphore: self.semaphore,
            amount,
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        locked(&self.semaphore.state).free += self.amount;
        self.semaphore.changed.notify_all();
    }
}
