//! Which CUDA is asked for: by an input, by the project's files, or by what this machine has.

use std::path::Path;

use tracing::debug;

use super::values::non_empty;
use super::{Inputs, version_file};
use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::catalog;
use crate::machine::{Driver, PyTorch, compute_capabilities};
use crate::model::{Op, Spec};

pub const DEFAULT_LOCKFILE: &str = "cuda.lock";
const TOOL_VERSIONS: &str = ".tool-versions";

/// For a new install whose inputs name no version. A command that opens a toolkit does not follow
/// these files, since the install may have named another version.
pub fn follow_project(inputs: &mut Inputs, reporter: &dyn Reporter) {
    if non_empty(&inputs.lockfile).is_none() && Path::new(DEFAULT_LOCKFILE).is_file() {
        if names_version(inputs) {
            reporter.info(&format!(
                "A version is given, so {DEFAULT_LOCKFILE} is not used. To use it, name it in `lockfile`."
            ));
        } else {
            reporter.info(&format!(
                "No version is given, so this installs what {DEFAULT_LOCKFILE} lists."
            ));
            inputs.lockfile = Some(DEFAULT_LOCKFILE.to_owned());
        }
    }
    follow_tool_versions(inputs, reporter);
}

pub fn follow_tool_versions(inputs: &mut Inputs, reporter: &dyn Reporter) {
    if !names_version(inputs) && version_file::names_cuda(Path::new(TOOL_VERSIONS)) {
        reporter.info(&format!(
            "No version is given, so it comes from {TOOL_VERSIONS}."
        ));
        inputs.cuda_version_file = Some(TOOL_VERSIONS.to_owned());
    }
}

fn names_version(inputs: &Inputs) -> bool {
    let given = [
        &inputs.cuda_version,
        &inputs.cuda_version_file,
        &inputs.lockfile,
    ];
    given.into_iter().any(|input| non_empty(input).is_some())
        || Path::new(version_file::DEFAULT_NAME).is_file()
}

pub fn parse(inputs: &Inputs, vars: &Vars) -> Result<Option<Spec>> {
    let Some(typed) = version_text(inputs)? else {
        return Ok(None);
    };
    if text::unquoted(&typed).eq_ignore_ascii_case("driver") {
        return version_for_driver(vars).map(Some);
    }
    if text::unquoted(&typed).eq_ignore_ascii_case("torch") {
        return version_for_pytorch(vars).map(Some);
    }
    Spec::parse_cuda(&typed).map(Some)
}

fn version_text(inputs: &Inputs) -> Result<Option<String>> {
    if let Some(typed) = non_empty(&inputs.cuda_version) {
        return Ok(Some(typed.to_owned()));
    }
    let file = match non_empty(&inputs.cuda_version_file) {
        Some(file) => file,
        None if Path::new(version_file::DEFAULT_NAME).is_file() => version_file::DEFAULT_NAME,
        None => return Ok(None),
    };
    debug!("the version comes from {file}");
    version_file::read(&user_path("cuda-version-file", file)?).map(Some)
}

fn version_for_driver(vars: &Vars) -> Result<Spec> {
    let Some(driver) = Driver::detect(vars) else {
        let message = "`cuda-version: driver` needs an NVIDIA driver, \
                       and this machine has none that answers";
        let hint = "name a version, such as 12.6; in a container, pass the GPU through";
        return Err(Error::request(message).hint(hint));
    };
    debug!(
        "the driver {} runs CUDA up to {}",
        driver.version, driver.newest_cuda
    );
    if let Some(oldest_gpu) = compute_capabilities(vars).first()
        && let Some(too_new) = catalog::architectures().first_to_drop(*oldest_gpu)
        && *too_new <= driver.newest_cuda
    {
        debug!("CUDA {too_new} no longer compiles for the GPU sm_{oldest_gpu}");
        return Ok(Spec::of(Op::Below, too_new.clone()));
    }
    Ok(Spec::of(Op::AtMost, driver.newest_cuda))
}

fn version_for_pytorch(vars: &Vars) -> Result<Spec> {
    let Some(PyTorch { dir, cuda }) = PyTorch::detect(vars) else {
        let message =
            "`cuda-version: torch` needs PyTorch, and neither `python` nor `python3` has it";
        let hint = "install PyTorch before this step, and put its environment's python on PATH";
        return Err(Error::request(message).hint(hint));
    };
    let Some(cuda) = cuda else {
        let message = format!(
            "`cuda-version: torch` needs a PyTorch for CUDA, and the one in {} is for the CPU or \
             another GPU",
            dir.display()
        );
        let hint = "install a build for CUDA, which on Windows pip does not choose by itself";
        return Err(Error::request(message).hint(hint));
    };
    debug!("the PyTorch in {} is for CUDA {cuda}", dir.display());
    Spec::parse_cuda(&cuda.to_string())
}
