//! Converts between file times and Unix seconds. A time out of range is clamped.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

pub fn seconds(time: SystemTime) -> u64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
    since_epoch.unwrap_or_default().as_secs()
}

pub fn modified_seconds(metadata: &Metadata) -> u64 {
    metadata.modified().map_or(0, seconds)
}

pub fn timestamp(seconds: u64) -> SystemTime {
    // The value may come from an archive, and a huge one would overflow the sum.
    let seconds = seconds.min(u32::MAX.into());
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}
