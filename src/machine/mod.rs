//! What this machine has that a build depends on: a driver, compilers, a C library.

mod compiler;
mod driver;
mod installed;
mod visual_studio;

use std::path::Path;

pub use self::compiler::{Compiler, Family};
pub use self::driver::Driver;
pub use self::installed::{header_folder, header_version, standard_folder, standard_folders};
pub use self::visual_studio::VisualStudio;
use crate::base::text;
use crate::model::Version;

/// The version of glibc's headers, which are what nvcc trips over.
pub fn glibc(sysroot: &Path) -> Option<Version> {
    let features = std::fs::read_to_string(sysroot.join("usr/include/features.h")).ok()?;
    let minor = features
        .split("#define")
        .find_map(|define| define.trim_start().strip_prefix("__GLIBC_MINOR__"))?;
    Some(Version::new(&[2, text::find(r"(\d+)", minor)?]))
}
