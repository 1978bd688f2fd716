//! Which of a package's files go into the store.

use crate::catalog::is_static_math;
use crate::model::Package;
use crate::unpack::{Filter, Treatment};

/// `None` if all of them do.
pub fn of(package: &Package) -> Option<Filter> {
    if !package.without_static {
        return None;
    }
    Some(Box::new(treatment))
}

fn treatment(path: &str) -> Treatment {
    if is_static_math(path) {
        return Treatment::LeaveOut;
    }
    Treatment::Keep
}
