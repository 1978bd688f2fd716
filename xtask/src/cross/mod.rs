//! Builds and tests for Windows and musl on x86-64 Debian, with no `rustup target add`.
//!
//! The standard library is compiled from source. That relies on `-Zbuild-std` and on a variable
//! internal to cargo, so check both when the toolchain changes. Releases do not come from here.

mod musl;
mod windows;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::shell::Run;
use crate::workspace::{self, repository};
use crate::{cmd, tools};

pub const WINDOWS: &str = "x86_64-pc-windows-gnu";
pub const MUSL_X64: &str = "x86_64-unknown-linux-musl";
pub const MUSL_ARM64: &str = "aarch64-unknown-linux-musl";

/// `cargo xtask cross <target> <subcommand> <arguments…>`
pub fn run(target: &str, arguments: &[String]) -> Result<()> {
    let (subcommand, rest) = arguments
        .split_first()
        .context("name a cargo command, such as `test`")?;
    cargo(target, subcommand)?.args(rest).run()
}

/// `cargo <subcommand>` for `target`, in the repository. What it runs goes through Wine or qemu.
pub fn cargo(target: &str, subcommand: &str) -> Result<Command> {
    let mut cargo = cmd!("cargo", subcommand, "-Zbuild-std=std,panic_abort");
    cargo.args(["--target", target]);
    match target {
        WINDOWS => windows::configure(&mut cargo)?,
        MUSL_X64 => musl::configure_x64(&mut cargo)?,
        MUSL_ARM64 => musl::configure_arm64(&mut cargo)?,
        _ => bail!("cannot cross-build for {target}: choose {WINDOWS}, {MUSL_X64} or {MUSL_ARM64}"),
    }
    let std_source = rust_source()?.join("library");
    cargo
        .current_dir(repository())
        .env("CARGO_TARGET_DIR", target_dir())
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", std_source);
    Ok(cargo)
}

/// A command that runs a Windows program.
pub fn wine(program: &Path) -> Result<Command> {
    let [launcher, arguments @ ..] = windows::WINE;
    let mut wine = cmd!(launcher);
    wine.args(arguments).arg(program);
    windows::use_prefix(&mut wine, &windows::prefix()?);
    Ok(wine)
}

/// Builds the release binary for `target` and returns its path.
pub fn build_release_binary(target: &str) -> Result<PathBuf> {
    cargo(target, "build")?
        .args(["--quiet", "--release", "--locked"])
        .run()?;
    let name = if target == WINDOWS {
        "setup-cuda.exe"
    } else {
        "setup-cuda"
    };
    Ok(target_dir().join(target).join("release").join(name))
}

/// Builds the wheel of the x64 Linux binary as build.yml does, into the empty folder `dir`.
pub fn build_wheel(maturin: &Path, dir: &Path) -> Result<PathBuf> {
    let cargo = cargo(MUSL_X64, "build")?;
    let variables = cargo
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)));
    cmd!(
        maturin,
        "build",
        "--release",
        "--locked",
        "--target",
        MUSL_X64,
        "--out",
        dir
    )
    .args(["--compatibility", "manylinux_2_17", "musllinux_1_1"])
    .arg("-Zbuild-std=std,panic_abort")
    .envs(variables)
    .current_dir(repository())
    .run_quietly()?;
    Ok(std::fs::read_dir(dir)?
        .next()
        .context("maturin wrote nothing")??
        .path())
}

/// Builds the Windows binary as the tests do, and returns its path.
///
/// `cargo build` would compile every dependency a second time.
pub fn build_windows_test_binary() -> Result<PathBuf> {
    cargo(WINDOWS, "test")?
        .args(["--quiet", "--locked", "--no-run"])
        .run()?;
    Ok(target_dir().join(WINDOWS).join("debug/setup-cuda.exe"))
}

/// By default, cross builds have a folder of their own. `RUSTC_BOOTSTRAP` changes how macros are
/// built, so in a shared folder host and cross builds would keep rebuilding them.
fn target_dir() -> PathBuf {
    if std::env::var_os("CARGO_TARGET_DIR").is_some() {
        return workspace::target_dir();
    }
    workspace::target_dir().join("cross")
}

/// The sources that match the installed rustc.
fn rust_source() -> Result<PathBuf> {
    let version = rustc_version()?;
    let package = format!("rust-src={version}");
    let env = tools::conda_env(&format!("rust-src-{version}"), &["--no-deps", &package])?;
    Ok(env.join("lib/rustlib/src/rust"))
}

fn rustc_version() -> Result<String> {
    let output = cmd!("rustc", "--version").read_stdout()?;
    let version = output
        .split(' ')
        .nth(1)
        .context("`rustc --version` printed no version")?;
    Ok(version.to_owned())
}

/// The name of the environment variable for cargo's `target.<target>.<key>` setting.
fn target_variable(target: &str, key: &str) -> String {
    format!("CARGO_TARGET_{target}_{key}")
        .replace('-', "_")
        .to_uppercase()
}
