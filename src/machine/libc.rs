//! The machine's C library.

use std::path::Path;

use crate::base::vars::Vars;
use crate::base::{process, text};
use crate::model::Version;

/// The version of glibc's headers, which are what nvcc reads.
pub fn glibc(sysroot: &Path, vars: &Vars) -> Option<Version> {
    if let Ok(features) = std::fs::read_to_string(sysroot.join("usr/include/features.h")) {
        let minor = text::find(r"#\s*define\s+__GLIBC_MINOR__\s+(\d+)", &features)?;
        return Some(Version::new(&[2, minor]));
    }
    // A bare container gets its headers in a later step. They will match the library.
    let answer = process::output_of(vars.which("getconf")?, &["GNU_LIBC_VERSION"], vars)?;
    Some(text::find::<Version>(r"glibc ([\d.]+)", &answer)?.major_minor())
}
