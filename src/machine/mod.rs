//! What this machine has that a build depends on: a driver, compilers, a C library.

mod compiler;
mod driver;
mod visual_studio;

use std::path::Path;

pub use self::compiler::{Compiler, Family};
pub use self::driver::Driver;
pub use self::visual_studio::VisualStudio;
use crate::request::Version;
use crate::text;

/// The version of glibc's headers, which are what nvcc trips over.
pub fn glibc(sysroot: &Path) -> Option<Version> {
    let features = std::fs::read_to_string(sysroot.join("usr/include/features.h")).ok()?;
    let minor = features
        .split("#define")
        .find_map(|define| define.trim_start().strip_prefix("__GLIBC_MINOR__"))?;
    Some(Version::new(&[2, text::find(r"(\d+)", minor)?]))
}
