//! The `wheels` source, through a stand-in for pip.

use std::fs;
use std::path::Path;

use testkit::archive::EntryType;
use testkit::cache_service::CacheService;

use crate::sandbox::*;

/// An index with CUDA 12.99.3 and 13.99.2, and cuDNN for the latter. The catalog pins none of them.
pub fn with_index() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.stand_in("bin/pip", None);
    sandbox
        .set("STAND_IN_WHEELS", sandbox.path("wheels").display())
        .set("SETUP_CUDA_SOURCE", "wheels");
    add_release(&sandbox, "12.99.3", "-cu12");
    add_release(&sandbox, "13.99.2.0", "");
    for version in ["9.9.0.1", "9.99.0.64"] {
        let files = Archive::of(&["nvidia/cudnn/include/cudnn.h"]);
        add_wheel(&sandbox, &format!("nvidia-cudnn-cu13-{version}"), files);
    }
    sandbox
}

/// `suffix` ends the name of each of the release's projects.
fn add_release(sandbox: &Sandbox, release: &str, suffix: &str) {
    let program = if cfg!(windows) {
        "bin/nvcc.exe"
    } else {
        "bin/nvcc"
    };
    let nvcc = Archive::new().member(program, EntryType::Regular, 0o744, "");
    let nvvm = Archive::of(&[
        "lib/libnvvm.so.4",
        "nvvm/libdevice/libdevice.10.bc",
        "__init__.py",
    ]);
    let cudart = Archive::of(&["lib/libcudart.so.13", "bin/x86_64/cudart64_13.dll"])
        .file("include/cuda.h", "int CUDAAPI cuInit(int);");
    let nvml = "int DECLDIR nvmlInit(void); const DECLDIR char* nvmlErrorString(int);";
    let nvml = Archive::new().file("include/nvml.h", nvml);
    let dll = testkit::dll::exporting(&["curandCreate"], &["curandTable"]);
    let curand = Archive::of(&["include/curand.h"]).file("bin/x86_64/curand64_10.dll", dll);

    let mut metadata = String::new();
    for (project, files) in [
        ("nvidia-cuda-nvcc", nvcc),
        ("nvidia-nvvm", nvvm),
        ("nvidia-cuda-runtime", cudart),
        ("nvidia-curand", curand),
        ("nvidia-nvml-dev", nvml),
        (
            "nvidia-cuda-cuxxfilt",
            Archive::of(&["include/nv_decode.h"]),
        ),
    ] {
        metadata += &format!("Requires-Dist: {project}{suffix}==1.5.*; extra == 'all'\n");
        let files = files
            .under("nvidia/cu13")
            .file("x.dist-info/licenses/License.txt", "terms");
        add_wheel(sandbox, &format!("{project}{suffix}-1.5"), files);
    }
    let toolkit = Archive::new().file("x.dist-info/METADATA", metadata);
    add_wheel(sandbox, &format!("cuda-toolkit-{release}"), toolkit);
}

fn add_wheel(sandbox: &Sandbox, name: &str, files: Archive) {
    let path = sandbox.path(&format!("wheels/{name}.whl"));
    write(path, files.pack(Format::Zip));
}

#[test]
fn wheels_become_a_toolkit() {
    let mut sandbox = with_index();
    sandbox
        .set("ACTIONS_RUNTIME_TOKEN", "x")
        .set("GITHUB_TOKEN", "x");
    assert!(component(&sandbox.plan("13.99"), "cuda_nvcc")["sha256"].is_null());
    let report = sandbox.run("install 13.99 --cudnn 9 --json").json();
    assert_eq!(report["cuda-version"], "13.99.2");
    assert_eq!(report["cudnn-version"], "9.99.0.64");
    let wheel = fs::read(sandbox.path("wheels/nvidia-cuda-nvcc-1.5.whl")).unwrap();
    assert_eq!(
        component(&report, "cuda_nvcc")["sha256"],
        testkit::sha256(&wheel)
    );

    let toolkit = Path::new(report["cuda-path"].as_str().unwrap());
    let mut expected = vec!["licenses/libnvvm/LICENSE", "include/cudnn.h"];
    if cfg!(windows) {
        expected.push("bin/x64/cudart64_13.dll");
    } else {
        expected.extend([
            "lib64/libcudart.so",
            "nvvm/lib64/libnvvm.so",
            "pkgconfig/cudart.pc",
        ]);
    }
    for file in expected {
        assert!(toolkit.join(file).is_file(), "{file}");
    }
    assert!(!sandbox.take_calls().contains("saw"), "a child saw a token");
}

#[test]
fn a_later_run_asks_pip_only_for_what_is_new() {
    let sandbox = with_index();
    let first = sandbox.run("install 13.99 --cudnn 9 --json").json();
    sandbox.take_calls();
    let second = sandbox.run("install 13.99 --cudnn 9 --json").json();
    assert_eq!(second["components"], first["components"]);
    assert_eq!(sandbox.take_calls(), "");

    sandbox.install("13.99 --components curand");
    let calls = sandbox.take_calls();
    assert_eq!(calls.lines().count(), 1, "{calls}");
    assert!(calls.contains("nvidia-curand==1.5"), "{calls}");
}

#[test]
fn a_product_without_a_wheel_is_told_from_an_unknown_name() {
    let sandbox = with_index();
    sandbox
        .run("install 13.99 --components nvcomp")
        .exits(2)
        .says("error: the `wheels` source does not offer nvCOMP")
        .says("use `source: redist`");
    sandbox
        .run("install 13.99 --components curandom")
        .exits(2)
        .says("error: `curandom` is not a component")
        .says("nearest names: curand")
        .says("does not offer curandom");
    let plan = sandbox.plan("13.99 --components nvcomp?,curandom?");
    assert_eq!(names(&plan), "cuda_cudart cuda_nvcc libnvvm");
}

#[test]
fn what_wheels_cannot_supply_is_said_plainly() {
    let sandbox = with_index();
    sandbox.run("install 12.99").exits(2).says("have no nvcc");
    let toolkit = sandbox.install("12.99 --components -compiler,curand");
    assert!(toolkit.join("include/curand.h").exists());
    sandbox
        .run("install 12.100")
        .exits(2)
        .says("nearest releases: 12.99.3, 13.99.2");
    sandbox
        .run("install 13 --cudnn 8")
        .exits(2)
        .says("versions that work: 9.9.0.1, 9.99.0.64");
    let report = sandbox
        .run("install 13.99.2 --source redist,wheels --json")
        .says("Trying the next source")
        .json();
    assert_eq!(report["source"], "wheels");
}

#[test]
fn wheels_without_a_pin_are_cached_only_when_a_lockfile_gives_their_digests() {
    let mut sandbox = with_index();
    let service = CacheService::start();
    for (name, value) in service.variables(true) {
        sandbox.set(name, value);
    }
    sandbox.set("SETUP_CUDA_CACHE", "true").install("13.99");
    assert!(service.server.take_requests().is_empty());
    sandbox.run("lock 13.99").ok();
    sandbox.use_new_root();
    sandbox.install("--lockfile cuda.lock");
    assert_eq!(service.saved_keys().len(), 3);

    sandbox.set("SETUP_CUDA_CACHE", "false").use_new_root();
    add_wheel(&sandbox, "nvidia-nvvm-1.5", Archive::new());
    sandbox
        .run("install --lockfile cuda.lock")
        .exits(1)
        .says("(lockfile)");
}

#[test]
fn a_pinned_release_is_planned_with_sizes_and_no_pip() {
    let mut sandbox = Sandbox::new();
    sandbox.set("SETUP_CUDA_SOURCE", "wheels");
    let plan = sandbox.plan("13.0 --cudnn 9.14 --platform linux-x86_64");
    assert_eq!(plan["cuda-version"], "13.0.3");
    assert_eq!(plan["cudnn-version"], "9.14.0.64");
    for download in plan["components"].as_array().unwrap() {
        assert_eq!(download["verified-by"], "catalog");
        assert!(download["size"].is_u64() && download["sha256"].is_string());
    }
    let plan = sandbox.plan("13.0.2 --components cublas --platform linux-x86_64");
    assert_eq!(component(&plan, "libcublas")["size"], 423_133_236);
}

#[test]
fn a_pin_beats_the_index() {
    let sandbox = with_index();
    add_wheel(&sandbox, "nvidia-nvml-dev-13.0.87", Archive::of(&["a/b"]));
    sandbox
        .run("install 13.0.2 --components -compiler,nvml")
        .exits(1)
        .says("has the wrong SHA-256")
        .says("(catalog)");
}

#[test]
fn an_index_that_lacks_the_pinned_patch_gives_its_own() {
    let sandbox = with_index();
    add_release(&sandbox, "13.0.1.7", "");
    let report = sandbox.run("install 13.0 --json").json();
    assert_eq!(report["cuda-version"], "13.0.1");
    sandbox.take_calls();
    sandbox.install("13.0");
    assert_eq!(sandbox.take_calls(), "");
}

#[cfg(unix)]
#[test]
fn wheels_of_known_size_are_taken_from_one_pip_before_it_ends() {
    let mut sandbox = with_index();
    sandbox.run("lock 13.99").ok();
    sandbox.take_calls();
    sandbox.set("STAND_IN_MODE", "hang");
    sandbox
        .run("install --lockfile cuda.lock --verbose")
        .ok()
        .says("with its work done");
    assert_eq!(sandbox.take_calls().lines().count(), 1);
    assert_eq!(sandbox.path("root/staging").read_dir().unwrap().count(), 0);
}

#[test]
fn an_entry_from_before_the_digest_was_known_serves_only_if_it_has_that_digest() {
    let sandbox = with_index();
    sandbox.install("13.99");
    let changed = Archive::of(&["nvidia/cu13/include/changed.h"]);
    add_wheel(&sandbox, "nvidia-nvvm-1.5", changed);
    sandbox.run("lock 13.99").ok();
    sandbox.take_calls();
    let toolkit = sandbox.install("--lockfile cuda.lock");
    assert!(toolkit.join("nvvm/include/changed.h").exists());
    let calls = sandbox.take_calls();
    assert_eq!(calls.matches("==").count(), 1, "{calls}");
}

#[test]
fn a_wheel_without_its_program_is_named() {
    let sandbox = with_index();
    sandbox
        .run("install 13.99 --components cuxxfilt")
        .ok()
        .says("warning: NVIDIA's wheel of cuxxfilt holds no program");
}

#[test]
fn windows_gets_import_libraries_with_or_without_the_dlls() {
    let sandbox = with_index();
    let arguments = "13.99 --platform windows-x86_64 --components curand,nvml";
    let stubbed = sandbox.install(&format!("{arguments} --link-only"));
    let whole = sandbox.install(arguments);
    let library = |toolkit: &Path, name| {
        let bytes = fs::read(toolkit.join("lib/x64").join(name)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let curand = library(&whole, "curand.lib");
    assert!(curand.contains("curandCreate\0curand64_10.dll"));
    // A variable has only its `__imp_` name in the index, and a function its plain name too.
    assert!(curand.matches("curandTable").count() < curand.matches("curandCreate").count());
    assert_eq!(library(&stubbed, "curand.lib"), curand);
    assert!(library(&whole, "cuda.lib").contains("cuInit\0nvcuda.dll"));
    assert!(library(&whole, "nvml.lib").contains("nvmlErrorString\0nvml.dll"));
    assert_eq!(stubbed.join("bin/x64").read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_broken_pip_is_passed_over() {
    use std::os::unix::fs::PermissionsExt;

    for (script, fault) in [
        ("#!/removed/python\n", "cannot run"),
        (
            "#!/bin/sh\necho \"No module named 'pip'\"; exit 1",
            "does not start pip | No module named 'pip'",
        ),
        (
            "#!/bin/sh\n[ $1 = --version ] && echo pip 20.0.2 from x",
            "pip 20.0 is too old",
        ),
    ] {
        let mut sandbox = with_index();
        let broken = sandbox.path("broken");
        write(broken.join("pip"), script);
        fs::set_permissions(broken.join("pip"), fs::Permissions::from_mode(0o755)).unwrap();
        sandbox.set("PATH", broken.display());
        let alone = sandbox.run("install 13.99").exits(1);
        alone.says("found none that works").says(fault);

        let both = format!("{}:{}", broken.display(), sandbox.path("bin").display());
        let toolkit = sandbox.set("PATH", both).install("13.99");
        assert!(toolkit.join("bin/nvcc").exists());
    }
}

#[test]
fn pips_settings_for_the_jobs_own_packages_do_not_apply() {
    let mut sandbox = with_index();
    sandbox
        .set("PIP_CONSTRAINT", "constraints.txt")
        .set("PIP_REQUIREMENT", "requirements.txt")
        .set("PIP_REQUIRE_HASHES", "1")
        .set("PIP_JSON", "1");
    let report = sandbox.run("install 13.99 --json").json();
    assert_eq!(report["cuda-version"], "13.99.2");
}

/// Replaces CUDA 13.99.2 with a release of only these projects.
fn publish_only(sandbox: &Sandbox, projects: Vec<(&str, Archive)>) {
    let mut metadata = String::new();
    for (project, files) in projects {
        metadata += &format!("Requires-Dist: {project}==1.5.*; extra == 'all'\n");
        add_wheel(
            sandbox,
            &format!("{project}-1.5"),
            files.under("nvidia/cu13"),
        );
    }
    let toolkit = Archive::new().file("x.dist-info/METADATA", metadata);
    add_wheel(sandbox, "cuda-toolkit-13.99.2.0", toolkit);
}

#[test]
fn cupti_and_the_sanitizer_each_keep_their_headers() {
    let sandbox = with_index();
    let header = |text| Archive::new().file("include/generated_cuda_meta.h", text);
    let projects = vec![
        ("nvidia-cuda-cupti", header("cupti")),
        ("nvidia-cuda-sanitizer-api", header("sanitizer")),
    ];
    publish_only(&sandbox, projects);
    let toolkit = sandbox.install("13.99 --components -compiler,tools");
    let text_in = |dir| read(toolkit.join(dir).join("generated_cuda_meta.h"));
    assert_eq!(text_in("include"), "cupti");
    assert_eq!(text_in("compute-sanitizer/include"), "sanitizer");
}

#[test]
fn cccls_cmake_package_is_in_lib_wherever_its_wheel_has_it() {
    for folder in ["", "cuda_cccl/", "cccl/"] {
        let sandbox = with_index();
        let files = Archive::of(&[
            &format!("{folder}lib/cmake/cccl/cccl-config.cmake"),
            &format!("{folder}.metadata/commit.txt"),
        ]);
        publish_only(&sandbox, vec![("nvidia-cuda-cccl", files)]);
        let toolkit = sandbox.install("13.99 --components -compiler,cccl");
        assert!(toolkit.join("lib/cmake/cccl/cccl-config.cmake").is_file());
        let paths = tree_of(&toolkit).into_keys().collect::<String>();
        assert!(!paths.contains(".metadata"), "{paths}");
    }
}

#[cfg(unix)]
#[test]
fn nvcc_looks_in_the_targets_folders_whichever_profile_its_wheel_has() {
    let profile = |top: &str| {
        format!(
            "LD_LIBRARY_PATH += $(TOP)/lib:\n\
             INCLUDES += \"-I{top}/include\" \"-isystem\" \"{top}/include/cccl\"\n\
             LIBRARIES =+ \"-L{top}/lib/stubs\" \"-L{top}/lib\"\n"
        )
    };
    let of_a_toolkit = profile("$(TOP)/$(_TARGET_DIR_)");
    for text in [&profile("$(TOP)"), &of_a_toolkit] {
        let sandbox = with_index();
        let nvcc = Archive::of(&["bin/nvcc"]).file("bin/nvcc.profile", text.as_str());
        publish_only(&sandbox, vec![("nvidia-cuda-nvcc", nvcc)]);
        let toolkit = sandbox.install("13.99");
        assert_eq!(read(toolkit.join("bin/nvcc.profile")), of_a_toolkit);
    }
}
