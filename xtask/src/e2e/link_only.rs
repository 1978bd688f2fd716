//! Builds against stubs give the programs that the whole libraries give.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::builds::{install_meson, prepare_other_tools, with_cargo};
use super::job::{AssertOutput, Job};
use crate::fixtures::{self, Size};
use crate::shell::Run;

/// Leaves a program that uses cuRAND in `$OUT` for each way to build one.
const BUILD_IN_EVERY_WAY: &str = r#"
    mkdir "$OUT"
    nvcc cmake/main.cpp -lcurand -o "$OUT/nvcc"
    g++ -c -fPIC cmake/main.cpp $(pkg-config --cflags curand)
    for linker in bfd gold lld; do
        g++ -fuse-ld=$linker main.o $(pkg-config --libs curand) -o "$OUT/$linker"
    done

    cmake -S cmake -B "cmake-$OUT" -G Ninja
    cmake --build "cmake-$OUT"
    cp "cmake-$OUT/main" "$OUT/cmake"
    $MESON setup "meson-$OUT" meson
    ninja -C "meson-$OUT" random
    cp "meson-$OUT/random" "$OUT/meson"

    rm -rf rust/target/debug/{examples,build/small-*,.fingerprint/small-*}
    (cd rust && PATH=$PATH:$HOST_PATH HOME=$HOST_HOME cargo build --offline --example curand)
    cp rust/target/debug/examples/curand "$OUT/cargo"

    g++ -shared -fPIC -Dmain=start cmake/main.cpp $(pkg-config --cflags --libs curand) -o libstart.so
    g++ driver/main.cpp -L. -lstart -Wl,-rpath,"$PWD" $LDFLAGS -o "$OUT/indirect"
"#;

/// Prints the libraries and the symbol versions that each program in `$OUT` asks for.
const DESCRIBE: &str = r#"
    for program in "$OUT"/*; do
        basename "$program"
        readelf -d "$program" | grep NEEDED
        nm -D --undefined-only "$program"
    done
"#;

pub fn prepare() -> Result<PathBuf> {
    prepare_other_tools()?;
    fixtures::headers::build_with_curand()
}

pub fn builds(job: &Job) -> Result<()> {
    // This comes first, since a package in the store would serve in place of the wheel.
    let with_wheel = fixtures::headers::build_with_curand()?;
    let from_headers = build_and_describe(job, &with_wheel, "from-headers", "true")?;
    job.script("setup-cuda install 13.0.99 curand --link-only --json && rm -rf root")
        .assert_prints(&[r#""verified-by": "headers""#])?;
    let whole = build_and_describe(job, &job.mirror, "whole", "false")?;
    let stubbed = build_and_describe(job, &job.mirror, "stubbed", "true")?;
    ensure!(from_headers == whole, "from headers:\n{from_headers}");
    ensure!(whole.contains("curandGenerateUniform@libcurand.so.10"));
    ensure!(stubbed == whole, "with stubs:\n{stubbed}\nwhole:\n{whole}");

    let use_stubs = "use 13.0.99 --components curand --link-only";
    job.script(&format!("{use_stubs}\nstubbed/cmake"))
        .assert_fails_with("libcurand.so.10: cannot open shared object file")?;
    job.script(&format!("{use_stubs}\nsetup-cuda doctor"))
        .assert_prints(&["cannot run them here"])?;

    let run_all = r"
        use 13.0.99 --components curand --link-only=false
        for program in nvcc bfd gold lld cmake meson; do stubbed/$program | grep -x random; done
        stubbed/cargo
    ";
    job.script(run_all).assert_prints(&["cuRAND 10400"])
}

fn build_and_describe(job: &Job, mirror: &Path, folder: &str, link_only: &str) -> Result<String> {
    let script = format!(
        r"
        use 13.0.99 --components curand --link-only={link_only}
        {{
            {BUILD_IN_EVERY_WAY}
        }} >&2
        {DESCRIBE}
        "
    );
    with_cargo(job.script(&script))?
        .env("SETUP_CUDA_MIRROR", mirror)
        .env("OUT", folder)
        .env("MESON", install_meson()?)
        .read_stdout()
}

/// The stubs of cuBLAS, cuDNN and NCCL have all of the real libraries' symbols and versions.
pub fn large_libraries(job: &Job) -> Result<()> {
    let script = r#"
        symbols() { nm -D --defined-only --format=just-symbols "$1" | sort; }
        use 13.0.99 --cudnn 9.14.99 --components nccl --link-only
        nvcc libraries/main.cu -lcudnn -lnccl -lcublas
        stubs=$CUDA_PATH/stubs/link
        use 13.0.99 --cudnn 9.14.99 --components nccl --link-only=false
        for stub in "$stubs"/lib{cublas,nvblas,cudnn,nccl}*; do
            diff <(symbols "$stub") <(symbols "$CUDA_PATH/lib64/$(basename "$stub")")
            basename "$stub"
        done
        ./a.out
    "#;
    job.script(script)
        .env("SETUP_CUDA_MIRROR", fixtures::mirror_dir(Size::Large)?)
        .assert_prints(&[
            "libcublasLt.so.13",
            "libcudnn_ops.so.9",
            "libnccl.so.2",
            "cuDNN 91400, NCCL 22803, cuBLAS 13",
        ])
}
