//! One way to get a library, and the choice among several.

use std::cmp::Reverse;
use std::fmt;

use tracing::debug;

use crate::model::{Package, Version};

pub struct Build {
    /// The CUDA that it was built for, where its label or revision names one.
    pub cuda: Option<Version>,
    pub version: Version,
    pub packages: Vec<Package>,
}

/// The best of `builds`, all of which run with the plan's CUDA. Among equals, the first.
pub fn best(builds: Vec<Build>) -> Option<Build> {
    for build in &builds {
        debug!("{build} is a candidate");
    }
    // A build for a nearer CUDA beats a newer version.
    let rank = |build: &Build| Reverse((build.cuda.clone(), build.version.clone()));
    builds.into_iter().min_by_key(rank)
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(package) = self.packages.first() {
            write!(f, "{} ", package.name)?;
        }
        write!(f, "{}", self.version)?;
        if let Some(cuda) = &self.cuda {
            write!(f, " for CUDA {cuda}")?;
        }
        Ok(())
    }
}
