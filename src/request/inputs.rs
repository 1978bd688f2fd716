//! The inputs as text, before any is understood. The action's inputs and the flags are one list.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Inputs {
    /// 12.6.3, 12.6, 12, cu126, ">=12.4 <13", latest or driver [default: the version file, else latest]
    #[arg(long, value_name = "VERSION")]
    pub cuda_version: Option<String>,

    /// A file that names the version; also reads .tool-versions [default: .cuda-version]
    #[arg(long, value_name = "FILE")]
    pub cuda_version_file: Option<String>,

    /// Ask NVIDIA for a newer patch even when X.Y is known
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub check_latest: Option<String>,

    /// What to add to the compiler; -name leaves one out, name? means where available
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true)]
    pub components: Vec<String>,

    /// latest, 9, 9.5.1, or true for the release's customary pairing
    #[arg(long, value_name = "VERSION")]
    pub cudnn: Option<String>,

    /// Your own cuDNN archive, by path or URL
    #[arg(long, value_name = "FILE")]
    pub cudnn_archive: Option<String>,

    /// The SHA-256 that the cuDNN archive must have
    #[arg(long, value_name = "DIGEST")]
    pub cudnn_sha256: Option<String>,

    /// HIP on the NVIDIA platform: true or a ROCm version
    #[arg(long, value_name = "VERSION")]
    pub hip: Option<String>,

    /// auto, redist, wheels, installer, network-installer, packages or system, or several to try in order [env: SETUP_CUDA_SOURCE]
    #[arg(long, value_name = "SOURCES")]
    pub source: Option<String>,

    /// false drops the static math libraries [default: true, unless --link-only]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub static_libraries: Option<String>,

    /// Install the GPU libraries as headers and stubs; =-nvrtc keeps one whole [default: false]
    #[arg(long, value_name = "VALUE", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub link_only: Option<String>,

    /// auto, install, a compiler's path, an MSVC toolset, or none to leave it alone [default: auto]
    #[arg(long, value_name = "PATH")]
    pub host_compiler: Option<String>,

    /// false keeps NVIDIA's headers as they are, even where glibc clashes with them [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub patch_headers: Option<String>,

    /// Let programs load a stub libcuda.so.1 where there is no driver
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub runtime_stubs: Option<String>,

    /// The GPUs to build for: "80;90", "8.0 9.0+PTX", sm_90a, all, all-major or native
    #[arg(long, value_name = "LIST")]
    pub cuda_architectures: Option<String>,

    /// The Actions cache: auto, true, false or restore-only [env: SETUP_CUDA_CACHE]
    #[arg(long, value_name = "MODE")]
    pub cache: Option<String>,

    /// Install exactly the plan in this file, which `setup-cuda lock` writes
    #[arg(long, value_name = "FILE")]
    pub lockfile: Option<String>,

    /// A URL or folder that replaces the origin of every download [env: SETUP_CUDA_MIRROR]
    #[arg(long, value_name = "URL")]
    pub mirror: Option<String>,

    /// linux-x86_64, linux-sbsa, linux-aarch64, windows-x86_64 or windows-arm64 [default: this machine]
    #[arg(long)]
    pub platform: Vec<String>,

    /// Cross-compile for this platform
    #[arg(long, value_name = "PLATFORM")]
    pub target: Option<String>,

    /// The folder for the store and the toolkits [env: SETUP_CUDA_ROOT]
    #[arg(long, value_name = "DIR")]
    pub root: Option<String>,

    /// Make a private, writable copy of the toolkit here
    #[arg(long, value_name = "DIR")]
    pub install_dir: Option<String>,

    /// Also make the toolkit reachable at /usr/local/cuda or under Program Files
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub link_standard_path: Option<String>,

    /// false, or variables to leave alone: -LD_LIBRARY_PATH [default: true]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub update_environment: Option<String>,

    /// Resolve and report, but install nothing
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub dry_run: Option<String>,
}
