//! Makes a lockfile: one plan for each platform, all of one release, with a digest for every
//! download. It never overwrites a file that is not a lockfile.

use std::path::{Path, PathBuf};

use tracing::debug;

use super::resolve;
use crate::base::budget::{FirstFailure, map_parallel};
use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::fetch::{Progress, VerifyingReader};
use crate::model::{Download, Observed, Op, Package, Plan, Spec, Version};
use crate::request::{Context, Request};
use crate::select::lockfile;
use crate::source::{installer, wheels};

const PARALLEL_DOWNLOADS: usize = 4;

pub enum Outcome {
    Written {
        file: PathBuf,
        plans: Vec<Plan>,
    },
    /// It was a dry run, or no file was named.
    NotWritten {
        content: String,
    },
}

/// `requests` has one request for each platform.
pub fn run(
    requests: &[Request],
    file: Option<PathBuf>,
    vars: &Vars,
    reporter: &dyn Reporter,
) -> Result<Outcome> {
    let Some(first) = requests.first() else {
        return Err(Error::request("there is nothing to lock"));
    };
    let plans = resolve_all(requests, vars, reporter)?;
    let content = lockfile::to_text(first, plans.clone())?;
    let Some(file) = file else {
        return Ok(Outcome::NotWritten { content });
    };
    if first.dry_run {
        return Ok(Outcome::NotWritten { content });
    }
    if !may_overwrite(&file) {
        let message = format!("{} exists, and is not a lockfile", file.display());
        return Err(Error::request(message).hint("name another file"));
    }
    files::write_atomic(&file, content.as_bytes())?;
    Ok(Outcome::Written { file, plans })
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

fn may_overwrite(file: &Path) -> bool {
    if !file.exists() {
        return true;
    }
    let Ok(old) = files::read_user_file(file, "lockfile") else {
        return false;
    };
    old.trim().is_empty() || old.contains("lockfile-version")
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
