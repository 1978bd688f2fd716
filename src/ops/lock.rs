//! Makes a lockfile: one plan for each platform, all of one release, with a digest for every
//! download. It never overwrites a file that is not a lockfile.

use std::path::Path;

use tracing::debug;

use super::resolve;
use crate::base::budget::{FirstFailure, map_parallel};
use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::fetch::{Progress, VerifyingReader};
use crate::model::{Download, Observed, Op, Package, Plan, Spec, Version};
use crate::request::{Context, Inputs, Request, cuda_version, from_pairs, version_file};
use crate::select::lockfile::{self, Lockfile};
use crate::source::{installer, wheels};

const PARALLEL_DOWNLOADS: usize = 4;

pub struct Locked {
    pub lockfile: Lockfile,
    /// Whether the file locks the same already.
    pub is_unchanged: bool,
}

/// Resolves the inputs. If they name no version, they add to those that `file` records.
pub fn resolve(
    inputs: &Inputs,
    file: Option<&Path>,
    vars: &Vars,
    reporter: &dyn Reporter,
) -> Result<Locked> {
    let mut earlier = None;
    if let Some(file) = file
        && holds_lockfile(file)?
    {
        earlier = Some(lockfile::read(file));
    }
    let mut inputs = inputs.clone();
    if inputs.cuda_version.is_none()
        && let Some(earlier) = &earlier
    {
        let mut recorded = earlier.as_ref().map_err(Error::clone)?.inputs();
        if inputs.cuda_version_file.is_some() {
            recorded.remove("cuda-version");
        }
        recorded.extend(inputs.given());
        inputs = from_pairs(recorded)?;
    }
    cuda_version::follow_tool_versions(&mut inputs, reporter);
    let default_file = Path::new(version_file::DEFAULT_NAME);
    // Without this, the request would mean `latest` in another folder.
    if inputs.cuda_version.is_none() && default_file.is_file() {
        inputs
            .cuda_version_file
            .get_or_insert(version_file::DEFAULT_NAME.to_owned());
    }
    let requests = Request::for_each_platform(&inputs, vars)?;
    let Some(first) = requests.first() else {
        return Err(Error::request("there is nothing to lock"));
    };
    let lockfile = Lockfile::new(&inputs, first, resolve_all(&requests, vars, reporter)?);
    if let Ok(spec) = version_file::read(default_file).and_then(|typed| Spec::parse_cuda(&typed))
        && lockfile
            .plans
            .iter()
            .any(|plan| !spec.matches(&plan.release))
    {
        reporter.warn(&format!(
            "{0} asks for {spec}, which is not what is locked. To follow it, run \
             `setup-cuda lock --cuda-version-file {0}`.",
            version_file::DEFAULT_NAME
        ));
    }
    Ok(Locked {
        is_unchanged: matches!(earlier, Some(Ok(earlier)) if earlier.locks_the_same_as(&lockfile)),
        lockfile,
    })
}

/// A link stays, and the file that it leads to is replaced.
pub fn write(lockfile: &Lockfile, file: &Path) -> Result<()> {
    let file = dunce::canonicalize(file).unwrap_or(file.to_owned());
    files::write_atomic(&file, lockfile.to_text()?.as_bytes())
}

fn resolve_all(requests: &[Request], vars: &Vars, reporter: &dyn Reporter) -> Result<Vec<Plan>> {
    let mut plans: Vec<Plan> = Vec::new();
    for request in requests {
        let mut request = request.clone();
        if let Some(first) = plans.first() {
            // All platforms get the same release, even if the index changes meanwhile.
            request.version = Some(Spec::of(Op::Is, first.release.clone()));
        }
        debug!("locking CUDA {} for {}", request.spec(), request.platform);
        let context = Context::new(&request.settings, vars, reporter);
        let plan = resolve::try_sources(&request, &context, plan_with_digests)?;
        plans.push(plan);
    }
    Ok(plans)
}

/// `false` if the file is missing or empty. Anything else that is not a lockfile is an error.
fn holds_lockfile(file: &Path) -> Result<bool> {
    if file.symlink_metadata().is_err() {
        return Ok(false);
    }
    if file.is_file()
        && let Ok(text) = files::read_user_file(file, "lockfile")
        && (text.trim().is_empty() || lockfile::is_ours(&text))
    {
        return Ok(!text.trim().is_empty());
    }
    let message = format!("{} exists, and is not a lockfile", file.display());
    Err(Error::request(message).hint("name another file, or `-` for standard output"))
}

fn plan_with_digests(mut plan: Plan, context: &Context) -> Result<Plan> {
    if plan.external.is_some() {
        let message = format!(
            "the `{}` source cannot be locked, since its files are the machine's",
            plan.source
        );
        return Err(Error::unavailable(message).hint("use `redist`, `wheels` or `installer`"));
    }
    let first_failure = FirstFailure::default();
    let progress = |_| first_failure.check();
    plan.packages = map_parallel(&plan.packages, PARALLEL_DOWNLOADS, |package| {
        let checked = package_with_digests(package.clone(), &plan.release, &progress, context);
        first_failure.note(checked)
    })?;
    Ok(plan)
}

/// Adds the digests that a plan leaves to the install. A file that no index describes is
/// downloaded.
fn package_with_digests(
    mut package: Package,
    release: &Version,
    progress: &Progress,
    context: &Context,
) -> Result<Package> {
    if package.is_installer() {
        let checked = installer::with_digests(&package, release, context)?;
        package.downloads = checked.into_iter().flatten().collect();
    }
    let mut downloads = package.downloads.clone();
    for download in &mut downloads {
        if !download.has_digest() {
            let observed = context
                .twice_if_need_be(|context| observe(download, &package, progress, context))?;
            debug!("{} has the SHA-256 {}", download.name, observed.sha256);
            download.sha256 = Some(observed.sha256);
            download.size = Some(observed.size);
        }
    }
    package.downloads = downloads;
    Ok(package)
}

/// Downloads a file only to learn its digest and size.
fn observe(
    download: &Download,
    package: &Package,
    progress: &Progress,
    context: &Context,
) -> Result<Observed> {
    let message = format!("Downloading {} to learn its digest", package.name);
    context.reporter.info(&message);
    if package.is_wheel() {
        let scratch = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
        let check = |_: &Package, wheel: &Path| VerifyingReader::check_file(wheel, download);
        if let Some(observed) =
            wheels::download_each(&[package], scratch.path(), context, check)?.pop()
        {
            return Ok(observed);
        }
    }
    context.fetcher.open(download, progress)?.finish()
}
