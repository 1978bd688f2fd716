//! Whether this machine can start the toolkit's programs. A shell's own message would not say why.

use std::path::Path;

use super::Toolkit;
use super::finding::Finding;
use crate::machine;

pub fn check(toolkit: &Toolkit, sysroot: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Only a warning, since some musl systems add a glibc. The trial build of `doctor` decides.
    if machine::is_musl(sysroot) {
        findings.push(Finding::warning(
            "musl",
            "this system uses musl, and NVIDIA's programs and libraries need glibc, \
             so a shell will report nvcc as \"not found\"",
            "build in an image with glibc, such as Debian, Ubuntu or manylinux",
        ));
    }
    if machine::is_noexec(toolkit.dir()) {
        let dir = toolkit.dir().display();
        findings.push(Finding::failure(
            "noexec",
            format!("{dir} is on a `noexec` mount, so its programs and libraries cannot run"),
            "choose a `root` or `install-dir` on another mount, or mount this one with `exec`",
        ));
    }
    findings
}
