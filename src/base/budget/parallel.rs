//! Works through a list on a bounded number of threads.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, thread};

use super::sync::locked;
use super::threads::is_frugal;

/// Maps `items` on up to `threads` threads. Items are started in order, and the results keep that
/// order. After a failure no further item is started, and the first failure is returned.
pub fn map_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let next_index = AtomicUsize::new(0);
    let results_by_index = Mutex::new(BTreeMap::new());
    let first_failure = Mutex::new(None);
    let worker = || {
        while locked(&first_failure).is_none() {
            let index = next_index.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else {
                break;
            };
            match work(item) {
                Ok(result) => {
                    locked(&results_by_index).insert(index, result);
                }
                Err(failure) => {
                    locked(&first_failure).get_or_insert(failure);
                }
            }
        }
    };
    thread::scope(|scope| {
        // This thread is one of the workers.
        for _ in 1..threads.min(items.len()) {
            if is_frugal() || thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        worker();
    });

    if let Some(failure) = locked(&first_failure).take() {
        return Err(failure);
    }
    let results = mem::take(&mut *locked(&results_by_index));
    Ok(results.into_values().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_items() {
        let items: Vec<u32> = (0..100).collect();
        let copies = map_parallel(&items, 4, |item| Ok::<_, ()>(*item));
        assert_eq!(copies, Ok(items));
    }

    #[test]
    fn nothing_starts_after_a_failure() {
        let started = Mutex::new(Vec::new());
        let outcome = map_parallel(&[1, 2, 3], 1, |&item| {
            locked(&started).push(item);
            if item == 2 { Err(item) } else { Ok(()) }
        });
        assert_eq!(outcome, Err(2));
        assert_eq!(*locked(&started), [1, 2]);
    }
}
