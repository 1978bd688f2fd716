//! Real nvcc on machines whose default compiler is too new for it.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use anyhow::Result;

use super::builds::{BUILD_AND_RUN_CURAND, prepare_other_tools, with_cargo};
use super::job::{AssertOutput, Job};
use crate::tools;

const TOO_NEW: &str = "unsupported GNU version";
/// The fixture of 11.8 has only the shared runtime.
const BUILD_WITH_11_8: &str = "nvcc kernel/math.cu -cudart shared -cudadevrt none";

/// Returns the `bin` folder of a GCC that is too new for CUDA 12.6.
pub fn install_gcc_14() -> Result<PathBuf> {
    Ok(tools::conda_env("gcc-14", &["gxx_impl_linux-64=14"])?.join("bin"))
}

pub fn prepare() -> Result<PathBuf> {
    prepare_other_tools()?;
    install_gcc_14()
}

/// With an unsupported GCC first on `PATH`, setup-cuda chooses the system's older one.
pub fn choose(job: &Job) -> Result<()> {
    let gcc_14 = install_gcc_14()?;
    for name in ["gcc", "g++"] {
        let compiler = gcc_14.join(format!("x86_64-conda-linux-gnu-{name}"));
        symlink(compiler, job.path("bin").join(name))?;
    }

    let left_to_nvcc = r"
        use 12.6.99 --host-compiler none
        nvcc kernel/small.cu
    ";
    job.script(left_to_nvcc).assert_fails_with(TOO_NEW)?;

    let chosen_by_the_user = r"
        use 12.6.99 --host-compiler g++
        setup-cuda doctor
    ";
    job.script(chosen_by_the_user).assert_fails_with("GCC 14")?;

    let chosen_by_setup_cuda = format!(
        r"
        use 12.6.99 --components curand
        setup-cuda doctor
        {BUILD_AND_RUN_CURAND}
        "
    );
    job.script(&chosen_by_setup_cuda)
        .assert_prints(&["/usr/bin/g++", "\nrandom\n"])?;

    cargo_builds_though_it_names_the_default(job)?;
    the_projects_own_choice_wins(job)?;
    holds_without_our_variables(job)?;
    clang_can_be_the_default(job)?;
    works_where_the_compiler_is_missing(job)
}

/// The `cc` crate passes `-ccbin=c++`.
fn cargo_builds_though_it_names_the_default(job: &Job) -> Result<()> {
    let script = r"
        use 12.6.99
        mkdir for-cargo && ln -s ../bin/g++ for-cargo/c++
        PATH=$PWD/for-cargo:$PATH
        cd rust
        PATH=$PATH:$HOST_PATH HOME=$HOST_HOME cargo run --offline --quiet
    ";
    with_cargo(job.script(script))?.assert_prints(&["CUDA 12060"])
}

fn the_projects_own_choice_wins(job: &Job) -> Result<()> {
    let script = r"
        use 12.6.99 --cuda-architectures 80
        cmake -S architectures -B own -G Ninja -DCMAKE_CUDA_HOST_COMPILER=clang++-16
        cmake --build own
        readelf -p .comment $(find own -name small.cu.o)
    ";
    job.script(script).assert_prints(&["clang version 16"])
}

/// nvcc does not read the user's `CUDAHOSTCXX` either.
fn holds_without_our_variables(job: &Job) -> Result<()> {
    let script = r#"
        toolkit=$(CUDAHOSTCXX=/usr/bin/g++ setup-cuda install 12.6.99)
        ln -s "$toolkit/bin/nvcc" linked-nvcc
        env -i PATH="$PATH" ./linked-nvcc kernel/math.cu
        ./a.out
    "#;
    job.script(script).assert_prints(&["CUDA 12060", "GCC 12"])
}

fn clang_can_be_the_default(job: &Job) -> Result<()> {
    let script = r#"
        toolkit=$(setup-cuda install 12.6.99 --host-compiler clang++-16)
        env -i PATH="$PATH" "$toolkit/bin/nvcc" kernel/small.cu
        ./a.out
        readelf -p .comment a.out
    "#;
    job.script(script)
        .assert_prints(&["CUDA 12060", "clang version 16"])
}

/// As in cibuildwheel's container: the toolkit is at another path, with another compiler.
fn works_where_the_compiler_is_missing(job: &Job) -> Result<()> {
    let script = r#"
        ln -s /usr/bin/g++ only-on-the-host
        toolkit=$(setup-cuda install 12.6.99 --host-compiler ./only-on-the-host)
        rm only-on-the-host
        mv "$toolkit" moved
        PATH=/usr/bin moved/bin/nvcc kernel/math.cu
        ./a.out
    "#;
    job.script(script).assert_prints(&["CUDA 12060"])
}

/// Debian 12's only g++ is too new for CUDA 11.8. Real apt installs another, into overlays that
/// leave the machine as it was.
pub fn install(job: &Job) -> Result<()> {
    let script = format!(
        r#"
        # Docker mounts these, and the overlay would hide them.
        mkdir -p overlay/etc/upper
        cp /etc/resolv.conf /etc/hosts overlay/etc/upper
        for dir in usr var etc; do
            mkdir -p overlay/$dir/upper overlay/$dir/work
            layers=lowerdir=/$dir,upperdir=overlay/$dir/upper,workdir=overlay/$dir/work
            mount -t overlay overlay -o $layers /$dir
        done
        rm -f /usr/bin/clang++*
        if [ -e /usr/bin/g++-11 ]; then dpkg --remove g++-11; fi

        (use 11.8.99; {BUILD_WITH_11_8} 2>&1 || true)

        export RUNNER_ENVIRONMENT=github-hosted
        (use 11.8.99; {BUILD_WITH_11_8}; ./a.out)
        echo "the default is GCC $(g++ -dumpversion)"

        mkdir "with space"
        ln -s /usr/bin/g++-11 "with space/g++"
        use 11.8.99 --host-compiler "with space/g++"
        {BUILD_WITH_11_8}
        echo "a space works"
        "#
    );
    job.script_with_mounts(&script).assert_prints(&[
        TOO_NEW,
        "CUDA 11080, glibc 2.36, GCC 11",
        "the default is GCC 12",
        "a space works",
    ])
}
