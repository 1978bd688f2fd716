//! The static binaries need nothing from the machine: no libraries, tools or certificates.

use std::fs;
use std::path::Path;

use anyhow::Result;
use testkit::Server;

use super::{compile_a_kernel, install, isolated};
use crate::cmd;
use crate::files::write;

pub fn in_chroot(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let server = Server::folder_tls(mirror);
    let jail = work.join("jail");
    write(&jail.join("ca.pem"), server.ca_pem())?;
    fs::copy(binary, jail.join("setup-cuda"))?;
    let mut chroot = isolated(cmd!("chroot", &jail, "/setup-cuda"), work);
    chroot.env("SSL_CERT_FILE", "/ca.pem");
    let nvcc = install(&mut chroot, &server.url(), Path::new("/cuda"))?;
    compile_a_kernel(&jail.join(nvcc.strip_prefix("/")?), work)
}

/// The arm64 binary installs the x86-64 toolkit, so that this machine can run its nvcc.
pub fn under_qemu(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let server = Server::folder_tls(mirror);
    let ca_file = work.join("ca.pem");
    write(&ca_file, server.ca_pem())?;
    let mut qemu = isolated(cmd!("qemu-aarch64", binary), work);
    qemu.env("SSL_CERT_FILE", ca_file);
    let nvcc = install(&mut qemu, &server.url(), &work.join("cuda"))?;
    compile_a_kernel(&nvcc, work)
}
