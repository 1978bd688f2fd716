//! What real workflows do around the toolkit: they edit it, cache their builds, and free the disk.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::job::{AssertOutput, Job};
use crate::shell::Run;
use crate::tools;

const SUDO: &str = "runner ALL=(ALL) NOPASSWD: ALL";
const NO_SUDO: &str = "";

/// Debian's sccache is too old to know nvcc.
pub fn install_sccache() -> Result<PathBuf> {
    Ok(tools::conda_env("sccache", &["sccache"])?.join("bin/sccache"))
}

/// Runs `steps` with the functions of tests/projects/runner.sh.
pub fn workflow(job: &Job, steps: &str) -> Command {
    job.script(&format!(". ./runner.sh\n{steps}"))
}

/// Not as root, who may write to any file and so would not notice a read-only one.
pub fn edits(job: &Job) -> Result<()> {
    let steps = r#"
        edit_and_build() {
            cp -L "$CUDA_PATH/lib64/libcudart.so" vendored.so
            patchelf --set-rpath '$ORIGIN' vendored.so
            strip vendored.so
            rm vendored.so

            cd "$CUDA_PATH/include"
            echo '#define APPENDED 1' >>cuda_runtime.h
            sed -i '1i #define INSERTED 2' cuda_runtime.h
            sed '1i #define PATCHED 3' cuda_runtime.h >"$HOME/patched.h"
            { diff -u cuda_runtime.h "$HOME/patched.h" || true; } | patch cuda_runtime.h
            echo '#define DROPPED 4' >cudnn.h
            cd "$HOME"
            printf '#include <cudnn.h>\nedits APPENDED INSERTED PATCHED DROPPED\n' >edits.cu
            nvcc -E edits.cu | tail -1
        }

        start_job
        uses main CUDA-VERSION=12.6.99
        test "$(stat -c %a "$CUDA_PATH"/{include/cuda_runtime.h,bin/nvcc} | xargs)" = "644 755"
        edit_and_build
        end_job

        start_job
        uses main CUDA-VERSION=12.6.99
        echo "left: $(grep -rl 'define APPENDED' "$RUNNER_TOOL_CACHE" | wc -l)"
        test ! -e "$CUDA_PATH/include/cudnn.h"
        end_job

        start_hosted_job
        uses main CUDA-VERSION=12.6.99 CACHE=false
        first=$CUDA_PATH
        edit_and_build
        uses main CUDA-VERSION=12.6.99 CACHE=false COMPONENTS=curand
        test "$CUDA_PATH" = "$first"
        rm -rf "$RUNNER_TOOL_CACHE"
        nvcc kernel/kernel.cu
        nvcc -E edits.cu | tail -1 | sed 's/^/still /'
        test -e "$CUDA_PATH/include/curand.h"
        end_job
    "#;
    hand_to_runner(job)?;
    as_runner(job, NO_SUDO, steps).assert_prints(&[
        "\nedits 1 2 3 4\n",
        "left: 0\n",
        "still edits 1 2 3 4\n",
    ])
}

/// The recipe of docs/recipes.md. The second job has one more component than the first.
pub fn compiler_caches(job: &Job) -> Result<()> {
    ours_beside_ccache(job)?;
    std::os::unix::fs::symlink(install_sccache()?, job.path("bin/sccache"))?;
    let steps = r#"
        build() {
            cmake -S cmake -B build -G Ninja \
                -DCMAKE_CUDA_COMPILER_LAUNCHER=sccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
            cmake --build build
        }
        export CCACHE_DIR=$PWD/ccache SCCACHE_DIR=$PWD/sccache
        trap 'sccache --stop-server >/dev/null 2>&1 || true' EXIT

        (
            start_hosted_job
            uses main CUDA-VERSION=13.0.99 COMPONENTS=curand
            build
            sccache --stop-server
            end_job
        )

        start_hosted_job
        uses main CUDA-VERSION=13.0.99 COMPONENTS=curand,nvtx
        ccache --zero-stats
        # The build folder is the first job's, as if it came from a cache.
        cmake --build build --target clean
        build
        build/main
        ccache --print-stats
        sccache --show-stats | tr -s ' '

        cat >> kernel/small.cu <<'END'
#include <cstdio>
#ifndef __CUDA_ARCH__
static int changed = puts("changed");
#endif
END
        build
        build/main
    "#;
    workflow(job, steps).assert_prints(&[
        "\nrandom\n",
        "cache_miss\t0\n",
        "\nchanged\n",
        "direct_cache_hit\t1\n",
        "Cache misses 0\n",
        "Cache hits (CUDA) 1\n",
    ])
}

/// compat, for a user with real sudo and ldconfig. Overlays leave the machine as it was.
pub fn standard_path(job: &Job) -> Result<()> {
    hand_to_runner(job)?;

    let with_sudo = r#"
        start_hosted_job
        uses compat CUDA=12.6.99 METHOD=network SUB-PACKAGES='["nvcc", "cudart"]'
        test "$CUDA_PATH" = /usr/local/cuda-12.6 -a ! -L "$CUDA_PATH"
        test "$(readlink -f /usr/local/cuda)" = "$CUDA_PATH"
        nvcc kernel/small.cu -cudart shared
        echo "bare: $(env -i ./a.out)"
        echo "sudo: $(sudo ./a.out)"
        end_job
        tar -cf cached.tar -C /usr/local cuda-12.6

        start_hosted_job
        uses compat CUDA=13.0.99 SUB-PACKAGES='["nvcc"]' \
            LINUX-LOCAL-ARGS='["--toolkit", "--installpath=/opt/cuda"]'
        /opt/cuda/bin/nvcc --version
        end_job
    "#;
    as_runner(job, SUDO, with_sudo).assert_prints(&[
        "bare: CUDA 12060",
        "sudo: CUDA 12060",
        "release 13.0",
    ])?;

    let restored_by_the_users_cache = r#"
        start_hosted_job
        sudo tar -xf cached.tar -C /usr/local
        /usr/local/cuda-12.6/bin/nvcc kernel/small.cu
        ./a.out
    "#;
    as_runner(job, SUDO, restored_by_the_users_cache).assert_prints(&["CUDA 12060"])?;

    let after_a_full_disk = r#"
        start_hosted_job
        sudo mount -o remount,size=64k /usr/local
        sudo sh -c 'cat /dev/zero > /usr/local/filler' || true
        uses compat CUDA=13.0.99 SUB-PACKAGES='["nvcc"]'
        test "$CUDA_PATH" != /usr/local/cuda-13.0
        end_job
        sudo mount -o remount,size=2g /usr/local
        start_job
        uses compat CUDA=13.0.99 SUB-PACKAGES='["nvcc"]'
        /usr/local/cuda-13.0/bin/nvcc --version
    "#;
    as_runner(job, SUDO, after_a_full_disk).assert_prints(&["release 13.0"])?;

    let without_sudo = r#"
        start_hosted_job
        uses compat CUDA=12.6.99 METHOD=network SUB-PACKAGES='["nvcc", "cudart"]'
        test ! -e /usr/local/cuda-12.6
        nvcc kernel/small.cu
        ./a.out
        end_job
    "#;
    as_runner(job, NO_SUDO, without_sudo)
        .assert_prints(&["::warning::The toolkit is not at", "CUDA 12060"])
}

/// A step leaves files in its toolkit that the runner's user may not delete.
pub fn files_of_roots(job: &Job) -> Result<()> {
    hand_to_runner(job)?;
    let steps = r#"
        for front in main compat; do
            for spoil in 'sudo cp -r kernel "$CUDA_PATH/include/"' 'sudo chown -R 0 "$CUDA_PATH"' :; do
                start_job
                uses $front CUDA=13.0.99 CUDA-VERSION=13.0.99 SUB-PACKAGES='["nvcc"]'
                echo "$front $CUDA_PATH" >> paths
                test ! -e "$CUDA_PATH/include/kernel" -a -w "$CUDA_PATH/bin/nvcc"
                eval "$spoil"
                end_job
            done
        done
        test "$(uniq paths | wc -l)" = 2

        start_job
        uses main CUDA-VERSION=13.0.99
        sudo cp -r kernel "$CUDA_PATH/include/"
        end_job
        setup-cuda uninstall --all 2>&1
        setup-cuda prune --max-size 0 2>&1
        cd "$RUNNER_TOOL_CACHE/setup-cuda"
        test -z "$(ls toolkits)$(ls -A store)$(find toolkits -type f -user 1234)"
    "#;
    as_runner(job, SUDO, steps).assert_prints(&["has files that this user may not delete"])
}

/// The fixtures are copied, since other users may be unable to reach the dev dir.
fn hand_to_runner(job: &Job) -> Result<()> {
    job.script(r#"cp -rL "$SETUP_CUDA_MIRROR" mirror && chown -R 1234 ."#)
        .run()
}

/// Runs `steps` on what looks like a fresh machine, as a user to whom `sudoers` applies.
fn as_runner(job: &Job, sudoers: &str, steps: &str) -> Command {
    let script = r#"
        layers=$(mktemp -d -p "$HOME")
        mkdir "$layers"/{upper,work}
        mount -t overlay overlay -o "lowerdir=/etc,upperdir=$layers/upper,workdir=$layers/work" /etc
        for dir in /usr/local /opt /var/cache/ldconfig; do
            mount -t tmpfs -o mode=755 none $dir
        done
        echo 'runner:x:1234:1234::/:/bin/bash' >>/etc/passwd
        echo 'runner:*:::::::' >>/etc/shadow
        printf 'Defaults !fqdn\n%s\n' "$SUDOERS" >/etc/sudoers
        SETUP_CUDA_MIRROR=$PWD/mirror setpriv --reuid 1234 --regid 1234 --clear-groups \
            bash -euo pipefail -c "$STEPS"
    "#;
    let mut command = job.script_with_mounts(script);
    command
        .env("SUDOERS", sudoers)
        .env("STEPS", format!(". ./runner.sh\n{steps}"));
    command
}

/// The manual's recipe.
fn ours_beside_ccache(job: &Job) -> Result<()> {
    let steps = r#"
        export CCACHE_DIR=$PWD/ccache-beside-ours
        for components in curand curand,nvtx; do
            (
                start_job
                uses main CUDA-VERSION=13.0.99 COMPONENTS=$components COMPILER-CACHE=true
                cmake -S cmake -B build -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
                cmake --build build && build/main
                end_job
                rm -rf build
            )
        done
        ccache --print-stats
    "#;
    workflow(job, steps).assert_prints(&["Hits: 1. Misses: 0.", "direct_cache_hit\t1\n"])
}
