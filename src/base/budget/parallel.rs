//! Works through a list on a bounded number of threads.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{mem, thread};

use super::sync::locked;
use super::threads::is_frugal;

struct Queue<R, E> {
    /// The index of the next item to start.
    next: usize,
    /// By the item's index.
    results: BTreeMap<usize, R>,
    first_failure: Option<E>,
}

/// Maps `items` on up to `threads` threads. Items are started in order, and the results keep that
/// order. After a failure no further item is started, and the first failure is returned.
pub fn map_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let queue = Mutex::new(Queue {
        next: 0,
        results: BTreeMap::new(),
        first_failure: None,
    });
    thread::scope(|scope| {
        // This thread is one of the workers.
        for _ in 1..threads.min(items.len()) {
            let worker = || run_worker(items, &queue, &work);
            if is_frugal() || thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        run_worker(items, &queue, &work);
    });

    let mut queue = locked(&queue);
    if let Some(failure) = queue.first_failure.take() {
        return Err(failure);
    }
    Ok(mem::take(&mut queue.results).into_values().collect())
}

fn run_worker<T, R, E>(items: &[T], queue: &Mutex<Queue<R, E>>, work: impl Fn(&T) -> Result<R, E>) {
    while let Some(index) = claim_next(queue, items.len()) {
        let outcome = work(&items[index]);
        let mut queue = locked(queue);
        match outcome {
            Ok(result) => {
                queue.results.insert(index, result);
            }
            Err(failure) => {
                queue.first_failure.get_or_insert(failure);
            }
        }
    }
}

fn claim_next<R, E>(queue: &Mutex<Queue<R, E>>, count: usize) -> Option<usize> {
    let mut queue = locked(queue);
    let index = queue.next;
    if index == count || queue.first_failure.is_some() {
        return None;
    }
    queue.next += 1;
    Some(index)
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
