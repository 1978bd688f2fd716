//! C toolchains for the static Linux binaries, and qemu to run the arm64 one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{MUSL_ARM64, MUSL_X64, rust_source, rustc_version, target_variable};
use crate::files::{cached_dir, write};
use crate::shell::Run;
use crate::{apt, cmd};

/// Runs Debian's glibc cross-compiler with the specs file that lies beside this script.
const ARM64_GCC_WRAPPER: &str = r#"#!/bin/sh
exec aarch64-linux-gnu-gcc -specs "$0.specs" "$@"
"#;

const UNWINDER_SOURCES: [&str; 5] = [
    "UnwindLevel1.c",
    "UnwindLevel1-gcc-ext.c",
    "UnwindRegistersSave.S",
    "UnwindRegistersRestore.S",
    "libunwind.cpp",
];
const UNWINDER_FLAGS: &[&str] = &[
    "-O2",
    "-w",
    "-fPIC",
    "-funwind-tables",
    "-fvisibility=hidden",
    "-DNDEBUG",
    "-D_LIBUNWIND_IS_NATIVE_ONLY",
    "-D_LIBUNWIND_HIDE_SYMBOLS",
];

pub fn configure_x64(cargo: &mut Command) -> Result<()> {
    apt::install(&["musl-tools", "g++"])?;
    configure(cargo, MUSL_X64, Path::new("x86_64-linux-musl-gcc"), "ar")
}

pub fn configure_arm64(cargo: &mut Command) -> Result<()> {
    apt::install(&[
        "g++-aarch64-linux-gnu",
        "libc6-dev-arm64-cross",
        "qemu-user",
    ])?;
    cargo.env(target_variable(MUSL_ARM64, "runner"), "qemu-aarch64");
    let compiler = arm64_compiler()?;
    configure(cargo, MUSL_ARM64, &compiler, "aarch64-linux-gnu-ar")
}

fn configure(cargo: &mut Command, target: &str, compiler: &Path, archiver: &str) -> Result<()> {
    let unwinder_dir = build_unwinder(target, compiler, archiver)?;
    // A standard library built here brings no C runtime of its own, so the compiler's is used.
    let flags = format!(
        "-Clink-self-contained=no -Crelocation-model=static -L{}",
        unwinder_dir.display()
    );
    let suffix = target.replace('-', "_");
    cargo
        .env(format!("CC_{suffix}"), compiler)
        .env(format!("AR_{suffix}"), archiver)
        .env(target_variable(target, "linker"), compiler)
        .env(target_variable(target, "rustflags"), flags);
    Ok(())
}

/// Debian has no musl cross-compiler: this points its glibc one at arm64's musl packages.
fn arm64_compiler() -> Result<PathBuf> {
    let root = cached_dir("musl-arm64", |root| {
        apt::unpack_foreign("arm64", None, &["musl", "musl-dev"], root)?;
        let specs = fs::read_to_string(root.join("usr/lib/aarch64-linux-musl/musl-gcc.specs"))?;
        let specs = specs.replace("/usr/", &format!("{}/usr/", root.display()));
        write(&root.join("gcc.specs"), specs)?;
        write(&root.join("gcc"), ARM64_GCC_WRAPPER)?;
        cmd!("chmod", "+x", root.join("gcc")).run()
    })?;
    Ok(root.join("gcc"))
}

/// Builds the libunwind.a that Rust links on musl, and returns its folder.
fn build_unwinder(target: &str, compiler: &Path, archiver: &str) -> Result<PathBuf> {
    let project = rust_source()?.join("src/llvm-project/libunwind");
    let name = format!("libunwind-{}-{target}", rustc_version()?);
    cached_dir(&name, |dir| {
        let mut objects = Vec::new();
        for name in UNWINDER_SOURCES {
            let source = project.join("src").join(name);
            let object = dir.join(name).with_extension("o");
            cmd!(compiler, "-c", source, "-o", &object)
                .args(UNWINDER_FLAGS)
                .arg("-I")
                .arg(project.join("include"))
                .args(language_flags(name))
                .run()?;
            objects.push(object);
        }
        cmd!(archiver, "rcs", dir.join("libunwind.a"))
            .args(objects)
            .run()
    })
}

fn language_flags(file_name: &str) -> &'static [&'static str] {
    if file_name.ends_with(".c") {
        &["-std=c99"]
    } else if file_name.ends_with(".cpp") {
        &["-std=c++17", "-nostdinc++", "-fno-exceptions", "-fno-rtti"]
    } else {
        &[]
    }
}
