//! The machine's C library.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lazy_regex::regex;

use crate::base::vars::Vars;
use crate::base::{process, text};
use crate::model::Version;

/// A program names its loader within this many bytes.
const LOADER_NAME_WITHIN: u64 = 4096;

/// The version of glibc's headers, which are what nvcc reads.
pub fn glibc(sysroot: &Path, vars: &Vars) -> Option<Version> {
    if let Ok(features) = std::fs::read_to_string(sysroot.join("usr/include/features.h")) {
        let minor = text::find(regex!(r"#\s*define\s+__GLIBC_MINOR__\s+(\d+)"), &features)?;
        return Some(Version::new(&[2, minor]));
    }
    // A bare container gets its headers in a later step. They will match the library.
    let answer = process::output_of(vars.which("getconf")?, &["GNU_LIBC_VERSION"], vars)?;
    Some(text::find::<Version>(regex!(r"glibc ([\d.]+)"), &answer)?.major_minor())
}

/// Whether the system's own shell is built for musl. That musl's loader is there would prove
/// nothing, since a glibc system can have it too.
pub fn is_musl(sysroot: &Path) -> bool {
    let Ok(shell) = File::open(sysroot.join("bin/sh")) else {
        return false;
    };
    let mut start = Vec::new();
    let is_read = shell
        .take(LOADER_NAME_WITHIN)
        .read_to_end(&mut start)
        .is_ok();
    is_read && String::from_utf8_lossy(&start).contains("/ld-musl-")
}
