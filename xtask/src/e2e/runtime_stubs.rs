//! With `link-only` and `runtime-stubs`, programs start, and a wheel ships no stub that can harm it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::job::{AssertOutput, Job};
use crate::cmd;
use crate::files::cached_dir;
use crate::shell::Run;

const USE_STUBS: &str = "use 13.0.99 --components curand --link-only --runtime-stubs";

/// A virtual environment with the tools that build and repair a wheel.
pub fn install_wheel_tools() -> Result<PathBuf> {
    cached_dir("python-tools", |dir| {
        cmd!("python3", "-m", "venv", dir).run()?;
        cmd!(dir.join("bin/pip"), "install", "-q", "--upgrade")
            .args([
                "auditwheel==6.8.2",
                "cibuildwheel==4.4.0",
                "maturin==1.17.3",
            ])
            .args(["patchelf", "setuptools", "wheel"])
            .run_quietly()
    })
}

pub fn with_wheel_tools(job: &Job, script: &str) -> Result<Command> {
    let mut command = job.script(&format!("PATH=$WHEEL_TOOLS/bin:$PATH\n{script}"));
    command.env("WHEEL_TOOLS", install_wheel_tools()?);
    Ok(command)
}

pub fn all(job: &Job) -> Result<()> {
    let discover_tests = format!(
        r"
        {USE_STUBS}
        cmake -S gtest -B build -G Ninja
        cmake --build build
        ctest --test-dir build
        "
    );
    job.script(&discover_tests)
        .assert_prints(&["0 tests failed out of 1"])?;

    let build_wheel = format!(
        r#"
        {USE_STUBS}
        pip wheel -q --no-build-isolation --no-index -w dist ./extension
        python -m zipfile -e dist/*.whl built
        (cd built && python -c 'import probe; print("built", probe.driver(), probe.library())')
        auditwheel repair -w refused dist/*.whl 2>&1 || true

        auditwheel repair --exclude 'libcurand.so.*' dist/*.whl
        python -m zipfile -e wheelhouse/*.whl repaired
        ls repaired/probe.libs
        "#
    );
    with_wheel_tools(job, &build_wheel)?.assert_prints(&[
        "built 34 101",
        r#"library "libcurand.so.10" could not be located"#,
        "\nlibcuda-",
    ])?;

    let on_a_users_machine = r#"
        libraries=$(setup-cuda install 13.0.99 --components curand)/lib64
        mkdir real
        echo 'int cuInit(void) { return 0; }' | gcc -shared -xc - -o real/libcuda.so.1
        cd repaired
        report='import probe; print("repaired", probe.driver(), probe.library())'
        LD_LIBRARY_PATH=$libraries python -c "$report"
        LD_LIBRARY_PATH=$libraries:../real python -c "$report"
    "#;
    with_wheel_tools(job, on_a_users_machine)?.assert_prints(&["repaired 34 0\nrepaired 0 0"])
}
