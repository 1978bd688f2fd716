//! The static binaries need nothing from the machine: no libraries, tools or certificates.

use std::fs;
use std::path::Path;

use anyhow::Result;
use testkit::Server;

use super::{compile_a_kernel, install, isolated};
use crate::cmd;
use crate::shell::write;

pub fn in_chroot(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let (server, jail) = (Server::folder_tls(mirror), work.join("jail"));
    write(&jail.join("ca.pem"), server.ca_pem())?;
    fs::copy(binary, jail.join("setup-cuda"))?;
    let mut chroot = isolated(cmd!("chroot", &jail, "/setup-cuda"), work);
    let nvcc = install(
        chroot.env("SSL_CERT_FILE", "/ca.pem"),
        &server.url(),
        Path::new("/cuda"),
    )?;
    compile_a_kernel(&jail.join(nvcc.strip_prefix("/")?), work)
}

/// Installs the x86-64 toolkit, which is the one that this machine can try.
pub fn under_qemu(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let (server, authority) = (Server::folder_tls(mirror), work.join("ca.pem"));
    write(&authority, server.ca_pem())?;
    let mut qemu = isolated(cmd!("qemu-aarch64", binary), work);
    let nvcc = install(
        qemu.env("SSL_CERT_FILE", authority),
        &server.url(),
        &work.join("cuda"),
    )?;
    compile_a_kernel(&nvcc, work)
}
