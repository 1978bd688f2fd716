//! C toolchains for the static Linux binaries, and qemu to run the arm64 one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{MUSL_ARM64, MUSL_X64, rust_source, rustc_version, setting};
use crate::shell::{Run, kept, write};
use crate::{apt, cmd};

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
    cargo.env(setting(MUSL_ARM64, "runner"), "qemu-aarch64");
    configure(
        cargo,
        MUSL_ARM64,
        &arm64_compiler()?,
        "aarch64-linux-gnu-ar",
    )
}

fn configure(cargo: &mut Command, target: &str, compiler: &Path, archiver: &str) -> Result<()> {
    let unwinder = unwinder(target, compiler, archiver)?;
    // A standard library built here brings no C runtime of its own, so the compiler's is used.
    let flags = format!(
        "-Clink-self-contained=no -Crelocation-model=static -L{}",
        unwinder.display()
    );
    let suffix = target.replace('-', "_");
    cargo
        .env(format!("CC_{suffix}"), compiler)
        .env(format!("AR_{suffix}"), archiver)
        .env(setting(target, "linker"), compiler)
        .env(setting(target, "rustflags"), flags);
    Ok(())
}

/// Debian has no musl cross-compiler: this points its glibc one at arm64's musl packages.
fn arm64_compiler() -> Result<PathBuf> {
    let root = kept("musl-arm64", |root| {
        apt::unpack_foreign("arm64", None, &["musl", "musl-dev"], root)?;
        let specs = fs::read_to_string(root.join("usr/lib/aarch64-linux-musl/musl-gcc.specs"))?;
        write(
            &root.join("gcc.specs"),
            specs.replace("/usr/", &format!("{}/usr/", root.display())),
        )?;
        let wrapper = "#!/bin/sh\nexec aarch64-linux-gnu-gcc -specs \"$0.specs\" \"$@\"\n";
        write(&root.join("gcc"), wrapper)?;
        cmd!("chmod", "+x", root.join("gcc")).run()
    })?;
    Ok(root.join("gcc"))
}

/// The folder of a libunwind.a, which Rust links on musl. It is LLVM's, from Rust's sources.
fn unwinder(target: &str, compiler: &Path, archiver: &str) -> Result<PathBuf> {
    const C: &[&str] = &["-std=c99"];
    const SOURCES: [(&str, &[&str]); 5] = [
        ("UnwindLevel1.c", C),
        ("UnwindLevel1-gcc-ext.c", C),
        ("UnwindRegistersSave.S", &[]),
        ("UnwindRegistersRestore.S", &[]),
        (
            "libunwind.cpp",
            &["-std=c++17", "-nostdinc++", "-fno-exceptions", "-fno-rtti"],
        ),
    ];
    let project = rust_source()?.join("src/llvm-project/libunwind");
    kept(&format!("libunwind-{}-{target}", rustc_version()?), |dir| {
        let mut archive = cmd!(archiver, "rcs", dir.join("libunwind.a"));
        for (source, language) in SOURCES {
            let object = dir.join(source).with_extension("o");
            cmd!(
                compiler,
                "-c",
                project.join("src").join(source),
                "-o",
                &object
            )
            .args([
                "-O2",
                "-w",
                "-fPIC",
                "-funwind-tables",
                "-fvisibility=hidden",
                "-DNDEBUG",
            ])
            .args([
                "-D_LIBUNWIND_IS_NATIVE_ONLY",
                "-D_LIBUNWIND_HIDE_SYMBOLS",
                "-I",
            ])
            .arg(project.join("include"))
            .args(language)
            .run()?;
            archive.arg(object);
        }
        archive.run()
    })
}
