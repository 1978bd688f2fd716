//! Tells when a connection that is never silent is still too slow to keep.
//!
//! Only the time spent waiting for the server counts, not that spent waiting for the reader.

use std::time::Duration;

use super::retry::RetryPolicy;
use super::traffic::Traffic;

/// A range is asked for again if its peers are this many times as fast.
const FAR_SLOWER: u64 = 10;
/// It is compared with them this many times in each idle timeout.
const COMPARISONS_PER_TIMEOUT: u32 = 6;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Fine,
    FarSlowerThanPeers,
    /// Neither it nor all connections together reach the useful rate.
    Useless,
}

pub struct Pace<'a> {
    policy: RetryPolicy,
    traffic: &'a Traffic,
    whole: Window,
    for_peers: Window,
    for_use: Window,
    all_bytes_at_use_start: u64,
}

#[derive(Default)]
struct Window {
    bytes: u64,
    time: Duration,
}

impl Window {
    fn rate(&self) -> u64 {
        rate_of(self.bytes, self.time)
    }
}

fn rate_of(bytes: u64, time: Duration) -> u64 {
    (bytes as f64 / time.as_secs_f64().max(1e-3)) as u64
}

impl<'a> Pace<'a> {
    pub fn new(policy: RetryPolicy, traffic: &'a Traffic) -> Self {
        Self {
            policy,
            traffic,
            whole: Window::default(),
            for_peers: Window::default(),
            for_use: Window::default(),
            all_bytes_at_use_start: traffic.bytes(),
        }
    }

    /// In bytes a second, since the response began.
    pub fn rate(&self) -> u64 {
        self.whole.rate()
    }

    /// Counts `bytes` that took `time` to arrive.
    pub fn add(&mut self, bytes: u64, time: Duration) -> Verdict {
        self.traffic.add_bytes(bytes);
        for window in [&mut self.whole, &mut self.for_peers, &mut self.for_use] {
            window.bytes += bytes;
            window.time += time;
        }
        let timeout = self.policy.idle_timeout;
        if self.for_use.time >= timeout {
            let all_bytes = self.traffic.bytes() - self.all_bytes_at_use_start;
            if rate_of(all_bytes, self.for_use.time) < self.policy.useful_rate {
                return Verdict::Useless;
            }
            self.for_use = Window::default();
            self.all_bytes_at_use_start += all_bytes;
        }
        if self.for_peers.time >= timeout / COMPARISONS_PER_TIMEOUT {
            let rate = std::mem::take(&mut self.for_peers).rate();
            if rate < self.traffic.latest_range_rate() / FAR_SLOWER {
                return Verdict::FarSlowerThanPeers;
            }
        }
        Verdict::Fine
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(30);

    #[test]
    fn a_slow_connection_is_useless_only_if_all_together_are() {
        let traffic = Traffic::default();
        let mut pace = Pace::new(RetryPolicy::for_origins(TIMEOUT, TIMEOUT), &traffic);
        traffic.add_bytes(1_000_000);
        assert_eq!(pace.add(1000, TIMEOUT), Verdict::Fine);
        assert_eq!(pace.add(1000, TIMEOUT / 2), Verdict::Fine);
        assert_eq!(pace.add(1000, TIMEOUT / 2), Verdict::Useless);
    }

    #[test]
    fn it_is_compared_with_the_latest_range() {
        let traffic = Traffic::default();
        let mut pace = Pace::new(RetryPolicy::for_origins(TIMEOUT, TIMEOUT), &traffic);
        traffic.note_range_rate(1_000_000);
        assert_eq!(pace.add(600_000, TIMEOUT / 6), Verdict::Fine);
        assert_eq!(pace.add(400_000, TIMEOUT / 6), Verdict::FarSlowerThanPeers);
    }
}
