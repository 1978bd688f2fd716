//! How the core tells a front what is happening. The core itself never prints.

use std::time::Duration;

use super::text;

pub trait Reporter: Send + Sync {
    fn info(&self, message: &str);
    fn warn(&self, message: &str);

    /// Work on a package has begun.
    fn started(&self, _package: &str, _size: Option<u64>) {}

    /// A further `bytes` of a package have arrived.
    fn advanced(&self, _package: &str, _bytes: u64) {}

    fn finished(&self, report: &PackageReport) {
        self.info(&report.describe());
    }
}

/// Where a package came from in this run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObtainedFrom {
    Store,
    Cache,
    Origin,
}

impl ObtainedFrom {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Store => "already installed",
            Self::Cache => "restored from the Actions cache",
            Self::Origin => "downloaded",
        }
    }
}

#[derive(Clone, Debug)]
pub struct PackageReport {
    pub name: String,
    pub version: String,
    pub from: ObtainedFrom,
    pub size: Option<u64>,
    pub time: Duration,
}

impl PackageReport {
    pub fn describe(&self) -> String {
        let mut line = format!("{} {}: {}", self.name, self.version, self.from.describe());
        if let Some(size) = self.size {
            line += &format!(", {}", text::size(size));
        }
        line += &format!(", {:.1} s", self.time.as_secs_f64());
        line
    }
}
