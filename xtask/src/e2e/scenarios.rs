//! The list of scenarios, and what each needs.

use std::path::PathBuf;

use anyhow::Result;

use super::job::Job;
use super::{
    actions, builds, bundle, cache, compiler_cache, container, first_build, glibc, headers,
    host_compiler, hosted, link_only, matcher, own_wheel, packages, platforms, products, pytorch,
    recipes, runfile, runtime_stubs, self_hosted, wheels, workflows,
};
use crate::{cross, fixtures, official_cache};

const CMAKE: &[&str] = &["g++", "cmake", "ninja-build"];

pub const SCENARIOS: &[Scenario] = &[
    Scenario::new("cached-changes", compiler_cache::random_changes).apt(&["g++"]),
    Scenario::new("cached-builds", compiler_cache::builds)
        .apt(&["g++", "cmake", "ninja-build", "make", "clang-16", "ccache"])
        .prepare(builds::prepare_other_tools),
    Scenario::new("recipes", recipes::all)
        .apt(&[
            "g++",
            "cmake",
            "ninja-build",
            "pkg-config",
            "clang-16",
            "ccache",
        ])
        .prepare(recipes::prepare),
    Scenario::new("redist", builds::from_redist).apt(CMAKE),
    Scenario::new("wheels", wheels::linux)
        .apt(CMAKE)
        .with_network(),
    Scenario::new("windows-wheels", wheels::windows)
        .apt(&["lld", "g++-mingw-w64-x86-64-win32"])
        .prepare(cross::build_windows_test_binary)
        .with_network(),
    Scenario::new("newer-wheels", wheels::newer_layout)
        .apt(&["g++", "cmake", "ninja-build", "g++-aarch64-linux-gnu"])
        .with_network()
        .large(),
    Scenario::new("matcher", matcher::annotates_failures).apt(&["g++", "clang-16"]),
    Scenario::new("index-faults", wheels::index_faults),
    Scenario::new("link-only", link_only::builds)
        .apt(&["g++", "cmake", "ninja-build", "pkg-config", "lld"])
        .prepare(link_only::prepare),
    Scenario::new("headers", headers::all)
        .apt(&["python3", "g++-mingw-w64-x86-64-win32"])
        .prepare(headers::prepare),
    Scenario::new("runtime-stubs", runtime_stubs::all)
        .apt(&["g++", "cmake", "ninja-build", "libgtest-dev"])
        .prepare(runtime_stubs::install_wheel_tools),
    Scenario::new("driver-api", builds::driver_api).apt(CMAKE),
    Scenario::new("other-build-tools", builds::other_tools)
        .apt(&["pkg-config", "ninja-build"])
        .prepare(builds::prepare_other_tools),
    Scenario::new("host-compiler", host_compiler::choose)
        .apt(&["g++", "cmake", "ninja-build", "clang-16"])
        .prepare(host_compiler::prepare),
    Scenario::new("compiler-install", host_compiler::install)
        .with_network()
        .large(),
    Scenario::new("glibc", glibc::run)
        .apt(&["clang-16"])
        .prepare(glibc::prepare),
    Scenario::new("first-build", first_build::all).apt(&[
        "g++",
        "cmake",
        "ninja-build",
        "clang-16",
        "pkg-config",
    ]),
    Scenario::new("edits", workflows::edits).apt(&["patchelf", "patch"]),
    Scenario::new("compiler-caches", workflows::compiler_caches)
        .apt(&["g++", "cmake", "ninja-build", "ccache"])
        .prepare(workflows::install_sccache)
        .large(),
    Scenario::new("standard-path", workflows::standard_path).apt(&["sudo"]),
    Scenario::new("files-of-roots", workflows::files_of_roots).apt(&["sudo"]),
    Scenario::new("act", actions::workflow).apt(&["git"]),
    Scenario::new("github-scripts", hosted::scripts).apt(&["curl", "git", "jq", "xz-utils"]),
    Scenario::new("cache-peers", cache::compatibility)
        .prepare(official_cache::install)
        .large(),
    Scenario::new("nginx", self_hosted::nginx)
        .apt(&["nginx-light"])
        .large(),
    Scenario::new("users", self_hosted::users),
    Scenario::new("disks", self_hosted::disks),
    Scenario::new("terminal", self_hosted::terminal).apt(&["bsdutils"]),
    Scenario::new("makeself", runfile::makeself)
        .apt(&["makeself"])
        .large(),
    Scenario::new("apt", packages::apt).apt(&["gnupg", "apt-utils"]),
    Scenario::new("wine", platforms::wine).prepare(cross::build_windows_test_binary),
    Scenario::new("dnf", packages::dnf)
        .apt(&["gnupg", "dnf", "rpm", "createrepo-c"])
        .large(),
    Scenario::new("arm-target", platforms::arm_target)
        .apt(&[
            "g++-aarch64-linux-gnu",
            "libc6-dev-arm64-cross",
            "qemu-user",
            "cmake",
            "ninja-build",
            "pkg-config",
        ])
        .large(),
    Scenario::new("hip", platforms::hip)
        .prepare(platforms::fetch_hip_headers)
        .large(),
    Scenario::new("libraries", builds::libraries)
        .prepare(builds::prepare_libraries)
        .large(),
    Scenario::new("link-only-libraries", link_only::large_libraries)
        .prepare(builds::prepare_libraries)
        .large(),
    Scenario::new("pytorch-headers", headers::pytorch_libraries)
        .apt(&["g++", "pkg-config", "python3"])
        .prepare(headers::prepare_for_pytorch)
        .large(),
    Scenario::new("bundle", bundle::cublas_and_cudnn)
        .prepare(builds::prepare_libraries)
        .large(),
    Scenario::new("container", container::builds)
        .apt(&["debootstrap"])
        .prepare(container::build_image)
        .with_network()
        .large(),
    Scenario::new("own-wheel", own_wheel::installs)
        .with_network()
        .large(),
    Scenario::new("products", products::all)
        .apt(CMAKE)
        .prepare(fixtures::products::build)
        .large(),
    Scenario::new("pytorch", pytorch::all)
        .apt(&["g++", "ninja-build"])
        .with_network()
        .large(),
    Scenario::new("clang", first_build::clang_with_cuda_13)
        .prepare(first_build::install_newer_clang)
        .large(),
    Scenario::new("hosted", hosted::workflow)
        .apt(&["git"])
        .prepare(builds::prepare_libraries)
        .large(),
    Scenario::new("timing", hosted::timing)
        .with_network()
        .large(),
    Scenario::new("act-with-cargo", actions::workflow_building_the_binary)
        .apt(&["git"])
        .large(),
];

pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Job) -> Result<()>,
    pub apt_packages: &'static [&'static str],
    /// Fetches or builds what `run` needs, while the network can still be reached.
    /// The path that it returns is not used here.
    pub prepare: Option<fn() -> Result<PathBuf>>,
    /// Large and slow scenarios are left to `cargo xtask full`.
    pub is_large: bool,
    /// Whether it runs outside the namespace, to reach a package index.
    pub needs_network: bool,
}

impl Scenario {
    const fn new(name: &'static str, run: fn(&Job) -> Result<()>) -> Self {
        Self {
            name,
            run,
            apt_packages: &[],
            prepare: None,
            is_large: false,
            needs_network: false,
        }
    }

    const fn apt(mut self, packages: &'static [&'static str]) -> Self {
        self.apt_packages = packages;
        self
    }

    const fn prepare(mut self, prepare: fn() -> Result<PathBuf>) -> Self {
        self.prepare = Some(prepare);
        self
    }

    const fn large(mut self) -> Self {
        self.is_large = true;
        self
    }

    const fn with_network(mut self) -> Self {
        self.needs_network = true;
        self
    }
}
