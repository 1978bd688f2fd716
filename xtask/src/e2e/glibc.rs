//! Real nvcc against the real headers of several versions of glibc.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::job::{AssertOutput, Job};
use crate::apt;
use crate::files::cached_dir;

/// Debian's suites, and the glibc that each has.
const OLD: Suite = Suite {
    name: "bookworm",
    glibc: "2.36",
};
const WITH_SINPI: Suite = Suite {
    name: "trixie",
    glibc: "2.41",
};
/// It has 2.43 or later, and moves on.
pub const WITH_RSQRT: Suite = Suite {
    name: "sid",
    glibc: "2.4",
};

const CLASH: &str = "exception specification is incompatible";

pub struct Suite {
    name: &'static str,
    /// How its version starts.
    glibc: &'static str,
}

impl Suite {
    pub fn fetch_headers(&self) -> Result<PathBuf> {
        let root = cached_dir(&format!("glibc-{}", self.name), |root| {
            apt::unpack_foreign("amd64", Some(self.name), &["libc6-dev"], root)
        })?;
        Ok(root.join("usr/include"))
    }

    /// Runs `script` with the suite's headers over this machine's, in /usr/include.
    pub fn script(&self, job: &Job, script: &str) -> Result<Command> {
        let mount = r#"mount -t overlay overlay -o "lowerdir=$HEADERS:/usr/include" /usr/include"#;
        let mut command = job.script_with_mounts(&format!("{mount}\n{script}"));
        command.env("HEADERS", self.fetch_headers()?);
        Ok(command)
    }
}

pub fn prepare() -> Result<PathBuf> {
    OLD.fetch_headers()?;
    WITH_SINPI.fetch_headers()?;
    WITH_RSQRT.fetch_headers()
}

pub fn run(job: &Job) -> Result<()> {
    for (release, suite) in [("12.6.99", WITH_SINPI), ("13.0.99", WITH_RSQRT)] {
        let unpatched = format!(
            r"
            use {release} --patch-headers false
            nvcc -c kernel/math.cu
            "
        );
        suite.script(job, &unpatched)?.assert_fails_with(CLASH)?;
    }
    for release in ["12.6.99", "13.0.99"] {
        builds_with_every_glibc(job, release)?;
    }
    let with_clang = r"
        use 12.6.99 --host-compiler clang++-16
        nvcc kernel/math.cu
        ./a.out
    ";
    WITH_RSQRT
        .script(job, with_clang)?
        .assert_prints(&["CUDA 12060"])?;
    printed_remedy_works(job)
}

fn builds_with_every_glibc(job: &Job, release: &str) -> Result<()> {
    for suite in [WITH_SINPI, WITH_RSQRT] {
        let script = format!(
            r#"
            use {release}
            nvcc kernel/math.cu
            ./a.out
            ln -sfn "$CUDA_PATH" last-toolkit
            "#
        );
        suite
            .script(job, &script)?
            .assert_prints(&[&format!("glibc {}", suite.glibc)])?;
    }
    // The corrected toolkit, as a container with an older glibc would use it.
    let in_older_system = r"
        grep -q 'Changed by setup-cuda' last-toolkit/include/crt/math_functions.h
        last-toolkit/bin/nvcc kernel/math.cu
        ./a.out
    ";
    OLD.script(job, in_older_system)?
        .assert_prints(&[&format!("glibc {}", OLD.glibc)])
}

/// The machine's own toolkit is not ours to edit, so the warning gives a command that does it.
fn printed_remedy_works(job: &Job) -> Result<()> {
    let script = r#"
        setup-cuda install 12.6.99 --patch-headers false --install-dir theirs
        export CUDA_PATH=$PWD/theirs
        remedy=$(setup-cuda install --source system 2>&1 | sed -n 's/.*run `sudo \(.*\)`$/\1/p')
        eval "$remedy"
        theirs/bin/nvcc kernel/math.cu
        theirs/bin/nvcc -ccbin clang++-16 -c kernel/math.cu
        setup-cuda install --source system 2> log
        grep 'is ready' log
        echo "warnings: $(grep -c warning log)"
    "#;
    WITH_RSQRT
        .script(job, script)?
        .assert_prints(&["\nwarnings: 0\n"])
}
