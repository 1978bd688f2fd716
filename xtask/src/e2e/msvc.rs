//! The real nvcc.exe, with Visual Studio's folders and stand-ins for its programs.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::visual_studio::{MSVC_14_29, MSVC_14_44, MSVC_14_51, VisualStudio};

use super::job::{AssertOutput, Job};
use crate::cmd;
use crate::files::write;
use crate::shell::Run;

const STUDIO: &str = "Visual Studio";

/// Answers nvcc's question about the compiler's version, with that of the folder it is in. It also
/// records the `INCLUDE` that it gets. It copies cached.cu in place of preprocessing or compiling it.
const CL: &str = r##"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>
int copy_source(FILE *to) {
    FILE *from = fopen("cached.cu", "r");
    for (int c; (c = fgetc(from)) != EOF;) fputc(c, to);
    return 0;
}
int main(int count, char **words) {
    static char options[32768];
    strcpy(options, GetCommandLineA());
    for (int i = 1; i < count; i++) {
        if (words[i][0] == '@') fread(strchr(options, 0), 1, 16000, fopen(words[i] + 1, "r"));
    }
    if (strstr(options, "-Fo")) return copy_source(fopen("cached.out", "w"));
    if (strstr(options, "later-headers")) return 0;
    if (strstr(options, "\"cached.cu\"") || strstr(options, " cached.cu")) {
        puts("#line 1 \"cached.cu\"");
        return copy_source(stdout);
    }
    char path[MAX_PATH];
    GetModuleFileNameA(NULL, path, sizeof path);
    int version = 1900 + atoi(strstr(path, "14.") + 3);
    printf("__NV_MSC_VER %d\n__NV_MSC_FULL_VER %d00000\n", version, version);
    printf("__NV_CPLUSPLUS 199711\n__NV_MSVC_LANG 201402\n");
    fputs(getenv("INCLUDE"), fopen("include.txt", "w"));
}
"##;

/// Like the real one, it takes the default toolset unless `VCToolsVersion` names another.
const VCVARS: &str = r#"@echo off
if "%VCToolsVersion%"=="" set /p VCToolsVersion=<"%~dp0Microsoft.VCToolsVersion.default.txt"
set "PATH=%~dp0..\..\Tools\MSVC\%VCToolsVersion%\bin\Hostx64\x64;%PATH%"
set "INCLUDE=vcvars-%VCToolsVersion%;%INCLUDE%"
"#;

/// `setup_cuda` gives a command for the Windows binary, whose root holds CUDA 13.0.
pub fn check(job: &Job, setup_cuda: impl Fn() -> Result<Command>) -> Result<()> {
    add_visual_studio(job)?;
    let with_vswhere = || -> Result<Command> {
        let mut command = setup_cuda()?;
        command.env("WINEPATH", job.path("bin"));
        Ok(command)
    };
    let install = |compiler: &str| -> Result<()> {
        let arguments = ["install", "13.0.99", "--host-compiler", compiler];
        with_vswhere()?.args(arguments).run_quietly()
    };
    let nvcc = |options: &[&str]| -> Result<Command> {
        let mut command = with_vswhere()?;
        command
            .args(["exec", "--", "nvcc", "-E", "kernel/small.cu"])
            .args(options);
        Ok(command)
    };
    let default = VisualStudio(job.path(STUDIO)).compiler(MSVC_14_51);
    let default = format!("Z:{}", default.display()).replace('/', r"\");
    for (compiler, toolset, msc_ver) in [("auto", MSVC_14_44, 1944), ("14.29", MSVC_14_29, 1929)] {
        install(compiler)?;
        let expected = format!("__NV_MSC_VER {msc_ver}");
        // The second is what MSBuild and cargo pass: the default toolset, which is too new.
        for options in [&[][..], &["-ccbin", &default]] {
            nvcc(options)?.assert_prints(&[&expected])?;
            let include = fs::read_to_string(job.path("include.txt"))?;
            let first = include.split(';').next().unwrap_or_default();
            ensure!(first.ends_with(&format!(r"{toolset}\include")), "{include}");
            ensure!(
                include.contains("ucrt") && !include.contains("vcvars"),
                "{include}"
            );
        }
    }
    caches(job, with_vswhere)?;
    install("none")?;
    nvcc(&[])?.assert_fails_with("Cannot find compiler 'cl.exe' in PATH")
}

/// NVIDIA's tools really compile a kernel that needs no header.
fn caches(job: &Job, setup_cuda: impl Fn() -> Result<Command>) -> Result<()> {
    // A call whose paths are not ASCII, as those in the root are here, is not cached.
    const OWN: &str = "--install-dir=own";
    setup_cuda()?
        .args(["install", "13.0.99", "--compiler-cache", OWN])
        .run_quietly()?;
    for (mode, value) in [
        ("--ptx", 41),
        ("--ptx", 41),
        ("--ptx", 42),
        ("-c", 42),
        ("-c", 42),
    ] {
        let kernel =
            format!("extern \"C\" __declspec(__global__) void set(int *to) {{ *to = {value}; }}\n");
        write(&job.path("cached.cu"), kernel)?;
        setup_cuda()?
            .args([
                "exec",
                OWN,
                "--",
                "nvcc",
                mode,
                "cached.cu",
                "-o",
                "cached.out",
                "-Xcompiler",
                "/EHsc,/Fdx.pdb,/FS",
            ])
            .run_quietly()?;
        let output = fs::read_to_string(job.path("cached.out"))?;
        ensure!(output.contains(&format!(" {value};")), "{output}");
        fs::remove_file(job.path("cached.out"))?;
    }
    setup_cuda()?
        .args(["compiler-cache", OWN])
        .assert_prints(&["Hits: 2. Misses: 3. Not cached: 0."])
}

fn add_visual_studio(job: &Job) -> Result<()> {
    let studio = VisualStudio::of_2026(&job.path(STUDIO));
    write(&job.path("cl.c"), CL)?;
    cmd!("x86_64-w64-mingw32-gcc", "cl.c", "-o", "stand-in.exe")
        .current_dir(job.dir())
        .run()?;
    for version in [MSVC_14_29, MSVC_14_44, MSVC_14_51] {
        fs::copy(job.path("stand-in.exe"), studio.compiler(version))?;
    }
    let scripts = studio.0.join("VC/Auxiliary/Build");
    for name in ["vcvars64.bat", "vcvarsall.bat"] {
        write(&scripts.join(name), VCVARS.replace('\n', "\r\n"))?;
    }
    let vswhere = format!("@echo Z:{}\r\n", studio.0.display()).replace('/', r"\");
    write(&job.path("bin/vswhere.cmd"), vswhere)
}
