//! `link-only` from the headers of real wheels, which a loopback server gives by ranges.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use testkit::Server;
use testkit::cache_service::CacheService;

use super::job::{AssertOutput, Job};
use crate::fixtures::{self, PYTORCH_LIBRARIES};
use crate::shell::Run;
use crate::{cross, tools};

const LINK_ONLY: &str = "13.0.99 --components curand --link-only";
const FROM_HEADERS: &str = r#""verified-by": "headers""#;

/// conda-forge's packages with the files for builds from the same archives, and its own build of NCCL.
const DEVELOPMENT_PACKAGES: [&str; 9] = [
    "--no-deps",
    "libcublas-dev=12.6.4.1",
    "libcufft-dev=11.3.0.4",
    "libcurand-dev=10.3.7.77",
    "libcusolver-dev=11.7.1.2",
    "libcusparse-dev=12.5.4.2",
    "libnvjitlink-dev=12.6.85",
    "cuda-nvrtc-dev=12.6.85",
    "nccl=2.26.2.1",
];
/// conda-forge has only the build for CUDA 13, which cannot share an environment with the others.
const CUDNN_PACKAGE: [&str; 2] = ["--no-deps", "libcudnn-dev=9.20.0.48"];

pub fn prepare() -> Result<PathBuf> {
    cross::build_windows_test_binary()?;
    fixtures::headers::build_with_curand()
}

pub fn all(job: &Job) -> Result<()> {
    let mirror = fixtures::headers::build_with_curand()?;
    let server = Server::folder(&mirror);
    only_the_headers_are_fetched_and_only_once(job, &server)?;
    a_lockfile_gets_its_archive(job, &server)?;
    the_cache_keeps_them(job, &server)?;
    only_the_files_of_a_wheel_count(job, &mirror)?;
    a_windows_program_links_and_starts(job, &server)
}

/// The bytes of cuRAND's wheel and of its archive that were asked for since the last call.
fn requested(server: &Server) -> (u64, u64) {
    let (mut of_wheel, mut of_archive) = (0, 0);
    for request in server.take_requests() {
        let (first, last) = request.range().unwrap_or((0, u32::MAX.into()));
        if request.path.ends_with(".whl") {
            of_wheel += last - first + 1;
        } else if request.path.contains("libcurand") {
            of_archive += last - first + 1;
        }
    }
    (of_wheel, of_archive)
}

fn install(job: &Job, mirror: &str, arguments: &str) -> std::process::Command {
    let mut script = job.script(&format!("setup-cuda install --json {arguments} 2>&1"));
    script.env("SETUP_CUDA_MIRROR", mirror);
    script
}

fn only_the_headers_are_fetched_and_only_once(job: &Job, server: &Server) -> Result<()> {
    install(job, &server.url(), LINK_ONLY).assert_prints(&[FROM_HEADERS, "/nvidia-curand/"])?;
    let (of_wheel, of_archive) = requested(server);
    ensure!(of_wheel < 1_500_000 && of_archive == 0, "{of_wheel} bytes");
    for arguments in [LINK_ONLY, &format!("{LINK_ONLY} --install-dir own")] {
        install(job, &server.url(), arguments)
            .assert_prints(&[FROM_HEADERS, r#""cache-hit": true"#])?;
    }
    ensure!(requested(server) == (0, 0));
    job.script("cat own/licenses/libcurand/LICENSE own/pkgconfig/curand-13.0.pc")
        .assert_prints(&["NVIDIA", "-lcurand"])
}

fn a_lockfile_gets_its_archive(job: &Job, server: &Server) -> Result<()> {
    job.script(&format!("setup-cuda lock {LINK_ONLY} --output locked.yaml"))
        .env("SETUP_CUDA_MIRROR", server.url())
        .run_quietly()?;
    let outputs = install(job, &server.url(), "--lockfile locked.yaml").read_stdout()?;
    ensure!(!outputs.contains(FROM_HEADERS), "{outputs}");
    let (of_wheel, of_archive) = requested(server);
    ensure!(of_wheel == 0 && of_archive > 0);
    Ok(())
}

fn the_cache_keeps_them(job: &Job, server: &Server) -> Result<()> {
    let service = CacheService::start();
    let use_v2 = true;
    for (root, is_hit) in [("first", false), ("second", true)] {
        server.take_requests();
        install(job, &server.url(), &format!("{LINK_ONLY} --root {root}"))
            .envs(service.variables(use_v2))
            .env("SETUP_CUDA_CACHE", "true")
            .assert_prints(&[FROM_HEADERS, &format!(r#""cache-hit": {is_hit}"#)])?;
    }
    ensure!(requested(server) == (0, 0));
    Ok(())
}

/// A wheel that was packed again serves, and one with a changed header does not.
fn only_the_files_of_a_wheel_count(job: &Job, mirror: &Path) -> Result<()> {
    let script = r#"
        wheel=$(cd "$REAL" && echo nvidia-curand/*linux*.whl)
        mkdir -p repacked/nvidia-curand
        ln -s "$REAL/compute" repacked
        python3 -m zipfile -e "$REAL/$wheel" unpacked
        rm unpacked/nvidia/cu13/lib/*
        python3 -m zipfile -c "repacked/$wheel" unpacked/*
        setup-cuda install $ARGUMENTS --mirror repacked --root intact --json

        echo '#error changed' >> unpacked/nvidia/cu13/include/curand.h
        python3 -m zipfile -c "repacked/$wheel" unpacked/*
        setup-cuda install $ARGUMENTS --mirror repacked --root changed --json > outputs 2> log
        cat log
        if grep -r '#error changed' changed || grep '"headers"' outputs; then exit 1; fi
    "#;
    job.script(script)
        .env("REAL", mirror)
        .env("ARGUMENTS", LINK_ONLY)
        .assert_prints(&[
            FROM_HEADERS,
            "warning: Downloading the whole archive of libcurand",
        ])
}

fn a_windows_program_links_and_starts(job: &Job, server: &Server) -> Result<()> {
    let script = r#"
        setup-cuda install $ARGUMENTS --components curand --platform windows-x86_64 --install-dir windows
        echo '#include <stdio.h>
              int cuInit(int), curandGetVersion(int *);
              int main(void) {
                  int version;
                  curandGetVersion(&version);
                  printf("driver %d, cuRAND %d\n", cuInit(0), curandGetVersion(&version));
              }' > statuses.c
        echo 'int cuInit(int flags) { return 1000 + flags; }' > driver.c
        mkdir real repaired
        x86_64-w64-mingw32-gcc -shared driver.c -o real/nvcuda.dll
        x86_64-w64-mingw32-gcc statuses.c windows/lib/x64/curand.lib real/nvcuda.dll -o statuses.exe

        # This is what delvewheel does: it copies a DLL under a new name, and makes the program ask for that.
        cp windows/stubs/runtime/curand64_10.dll repaired
        cp windows/stubs/runtime/nvcuda.dll repaired/copied.dll
        sed 's/nvcuda.dll/copied.dll/' statuses.exe > repaired/statuses.exe
        # Other packagers keep the name.
        mkdir packed
        cp statuses.exe windows/stubs/runtime/{curand64_10,nvcuda}.dll packed
    "#;
    job.script(script)
        .env("SETUP_CUDA_MIRROR", server.url())
        .env("ARGUMENTS", "13.0.99 --link-only")
        .run_quietly()?;

    let output = cross::wine(&cross::build_windows_test_binary()?)?
        .current_dir(job.dir())
        .args(["exec", "--install-dir", "windows", "--runtime-stubs"])
        .args(["--", "./statuses.exe"])
        .output()?;
    let (printed, errors) = (
        String::from_utf8(output.stdout)?,
        String::from_utf8(output.stderr)?,
    );
    ensure!(
        printed.contains("driver 34, cuRAND 101"),
        "{printed}{errors}"
    );
    ensure!(
        errors.matches("curand64_10.dll is a stub").count() == 1,
        "{errors}"
    );

    let repaired = job.path("repaired/statuses.exe");
    cross::wine(&repaired)?.assert_prints(&["driver 34"])?;
    cross::wine(&repaired)?
        .env("WINEPATH", job.path("real"))
        .assert_prints(&["driver 1000"])?;

    let in_cmd = |line: &str| {
        cross::wine(Path::new("cmd"))?
            .current_dir(job.dir())
            .args(["/c", line])
            .run_quietly()
    };
    in_cmd(r"copy real\nvcuda.dll C:\Windows\System32")?;
    let outcome = cross::wine(&job.path("packed/statuses.exe"))?.assert_prints(&["driver 1000"]);
    in_cmd(r"del C:\Windows\System32\nvcuda.dll")?;
    outcome
}

pub fn prepare_for_pytorch() -> Result<PathBuf> {
    development_packages()?;
    cudnn_package()?;
    fixtures::headers::build_for_pytorch()
}

fn development_packages() -> Result<PathBuf> {
    tools::conda_env("development-packages", &DEVELOPMENT_PACKAGES)
}

fn cudnn_package() -> Result<PathBuf> {
    tools::conda_env("cudnn-package", &CUDNN_PACKAGE)
}

/// The toolkit has what conda-forge takes from the archives, and the whole libraries' symbols.
pub fn pytorch_libraries(job: &Job) -> Result<()> {
    let mirror = fixtures::headers::build_for_pytorch()?;
    let script = r#"
        use 12.6.99 --components pytorch,nccl --cudnn 9.20.99 --link-only --runtime-stubs
        symbols() { nm -D --defined-only "$1" | cut -d' ' -f3 | sort; }

        for dir in "$THEIRS"/{,targets/x86_64-linux/}include "$THEIR_CUDNN/include"; do
            for header in $(cd "$dir" && find . ! -type d); do
                cmp "$dir/$header" "$CUDA_PATH/include/$header"
            done
        done
        test -z "$(find "$THEIRS" "$THEIR_CUDNN" -name '*.cmake')"
        for file in "$THEIRS"/lib/pkgconfig/*.pc; do
            # NVIDIA's file for nvJitLink has the library's name in the wrong case.
            diff -i <(pkg-config --libs-only-l "$file") <(pkg-config --libs-only-l "$(basename "$file" .pc)")
            test "$(pkg-config --modversion "$file")" = "$(pkg-config --modversion "$(basename "$file" .pc)")"
        done
        for link in {"$THEIRS","$THEIR_CUDNN"}/lib/*.so; do
            test -e "$CUDA_PATH/lib64/$(basename "$link")"
        done
        for stub in "$THEIRS"/targets/x86_64-linux/lib/stubs/*.so; do
            # The linker has left its own symbols in some of NVIDIA's stubs.
            diff <(symbols "$stub" | grep -Ev '^(__bss_start|_edata|_end)@') \
                <(symbols "$CUDA_PATH/lib64/stubs/$(basename "$stub")")
            echo "as NVIDIA's stub: $(basename "$stub")"
        done

        for wheel in "$SETUP_CUDA_MIRROR"/nvidia-*/*.whl; do
            python3 -m zipfile -e "$wheel" whole
            for library in whole/nvidia/*/lib/*.so.*; do
                stub=$CUDA_PATH/stubs/link/$(basename "$library")
                diff <(symbols "$library") <(symbols "$stub")
                diff <(objdump -p "$library" | grep SONAME) <(objdump -p "$stub" | grep SONAME)
                echo "as the whole: $(basename "$library")"
            done
            rm -r whole
        done

        nvcc libraries/handles.cu -lcublas -lcudnn
        ./a.out 2>&1
    "#;
    let output = job
        .script(script)
        .env("SETUP_CUDA_MIRROR", &mirror)
        .env("THEIRS", development_packages()?)
        .env("THEIR_CUDNN", cudnn_package()?)
        .read_stdout()?;
    for text in [
        "as NVIDIA's stub: libcusolver.so",
        "cuBLAS 1: this library is a stub",
        "cuDNN 1001: this library is a stub",
    ] {
        ensure!(output.contains(text), "`{text}` is not in:\n{output}");
    }
    ensure!(output.matches("as the whole").count() > PYTORCH_LIBRARIES.len());
    ensure!(output.matches("libcublas.so.12 is a stub").count() == 1);
    Ok(())
}
