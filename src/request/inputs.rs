//! The inputs as text, before any is understood. The action's inputs and the flags are one list.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::non_empty;
use crate::base::error::{Error, Result};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Inputs {
    /// The CUDA release: 12.6.3, 12.6, 12, cu126, ">=12.4 <13", latest, torch for that of the
    /// installed PyTorch, or driver for the newest that this machine can run [default: what the
    /// project's files say, else latest]
    #[arg(long, value_name = "VERSION")]
    pub cuda_version: Option<String>,

    /// A file that holds the version, or a .tool-versions file [default: .cuda-version]
    #[arg(long, value_name = "FILE")]
    pub cuda_version_file: Option<String>,

    /// Ask NVIDIA for newer patches and libraries, even if a match is already known
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub check_latest: Option<String>,

    /// The components to install besides the compiler. Write -npp to leave out npp, or cufile? to
    /// install cufile only if the release and platform have it
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true)]
    pub components: Vec<String>,

    /// The cuDNN version: 9, 9.5.1, latest, or true for the usual version for your CUDA
    #[arg(long, value_name = "VERSION")]
    pub cudnn: Option<String>,

    /// Your own cuDNN archive, by path or URL
    #[arg(long, value_name = "FILE")]
    pub cudnn_archive: Option<String>,

    /// The SHA-256 that the cuDNN archive must have
    #[arg(long, value_name = "DIGEST")]
    pub cudnn_sha256: Option<String>,

    /// Install HIP for NVIDIA GPUs: a ROCm version, or true for the default for your CUDA
    #[arg(long, value_name = "VERSION")]
    pub hip: Option<String>,

    /// Where to get CUDA: auto, redist, wheels, installer, network-installer, packages or system.
    /// List several to try them in order [env: SETUP_CUDA_SOURCE]
    #[arg(long, value_name = "SOURCES")]
    pub source: Option<String>,

    /// false leaves out the static math libraries on Linux [default: true, unless --link-only]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub static_libraries: Option<String>,

    /// Install the GPU libraries as headers and stubs, so programs link but cannot run. With
    /// --link-only=-nvrtc, NVRTC is still installed whole [default: false]
    #[arg(long, value_name = "VALUE", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub link_only: Option<String>,

    /// The C++ compiler for nvcc: auto to find one that fits, install to also install one on Linux,
    /// a path or name, an MSVC toolset, or none to change nothing [default: auto]
    #[arg(long, value_name = "PATH")]
    pub host_compiler: Option<String>,

    /// false keeps NVIDIA's headers as they are, even where glibc clashes with them [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub patch_headers: Option<String>,

    /// On a machine with no driver, let programs load stubs of it and of link-only libraries
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub runtime_stubs: Option<String>,

    /// The GPUs to build for: "80;90", "8.0 9.0+PTX", sm_90a, all, all-major or native. Write 70?
    /// to drop 70 if the release cannot build it
    #[arg(long, value_name = "LIST")]
    pub cuda_architectures: Option<String>,

    /// Keep what nvcc compiles, and reuse it when nothing has changed [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub compiler_cache: Option<String>,

    /// Whether to use the Actions cache: auto, true, false or restore-only [env: SETUP_CUDA_CACHE]
    #[arg(long, value_name = "MODE")]
    pub cache: Option<String>,

    /// Install exactly what this lockfile lists. `setup-cuda lock` writes one
    #[arg(long, value_name = "FILE")]
    pub lockfile: Option<String>,

    /// A URL or folder to download from in place of NVIDIA's and AMD's servers
    /// [env: SETUP_CUDA_MIRROR]
    #[arg(long, value_name = "URL")]
    pub mirror: Option<String>,

    /// The platform to install for: linux-x86_64, linux-sbsa, linux-aarch64, linux-ppc64le,
    /// windows-x86_64 or windows-arm64 [default: this machine]
    #[arg(long)]
    pub platform: Vec<String>,

    /// Cross-compile for this platform
    #[arg(long, value_name = "PLATFORM")]
    pub target: Option<String>,

    /// The folder for the unpacked packages and the toolkits [env: SETUP_CUDA_ROOT]
    #[arg(long, value_name = "DIR")]
    pub root: Option<String>,

    /// Put a private, writable copy of the toolkit in this folder
    #[arg(long, value_name = "DIR")]
    pub install_dir: Option<String>,

    /// Link /usr/local/cuda, or the usual folder under Program Files, to the toolkit
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub link_standard_path: Option<String>,

    /// false sets no variables, and a list such as -LD_LIBRARY_PATH sets all but those
    /// [default: true]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub update_environment: Option<String>,

    /// Show what would be installed, but install nothing
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub dry_run: Option<String>,
}

impl Inputs {
    /// The name and text of each input that was given.
    pub fn given(&self) -> Vec<(String, String)> {
        let Ok(Value::Object(values)) = serde_json::to_value(self) else {
            return Vec::new();
        };
        let mut given = Vec::new();
        for (name, value) in values {
            let typed = match value {
                Value::Array(items) => {
                    Some(Vec::from_iter(items.iter().filter_map(Value::as_str)).join(","))
                }
                other => other.as_str().map(str::to_owned),
            };
            given.extend(non_empty(&typed).map(|typed| (name, typed.to_owned())));
        }
        given
    }
}

/// Reads inputs from their names and values, and ignores those that `T` does not have.
pub fn from_pairs<T: DeserializeOwned>(
    pairs: impl IntoIterator<Item = (String, String)>,
) -> Result<T> {
    envy::from_iter(pairs)
        .map_err(|cause| Error::request(format!("cannot read the inputs: {cause}")))
}
