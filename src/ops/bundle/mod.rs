//! Copies the toolkit's libraries that some programs need into a folder, with their licences.

mod copy;
mod licences;
mod needed;
mod search_path;

use std::path::{Path, PathBuf};

pub use self::copy::BundledFile;
use self::needed::NeededLibraries;
use super::find;
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::binary::Linkage;
use crate::model::Platform;
use crate::request::{Context, Request, Selection};
use crate::store::Access;

/// One of the user's programs or libraries.
struct Program {
    path: PathBuf,
    linkage: Linkage,
}

pub struct BundleRequest {
    pub files: Vec<PathBuf>,
    pub to: PathBuf,
    /// The libraries that the programs load by name.
    pub extra: Selection,
    /// Whether the request's root was given, and is not merely the default.
    pub names_root: bool,
}

pub struct BundleOutcome {
    pub libraries: Vec<BundledFile>,
    pub licences: Vec<BundledFile>,
    /// In a dry run, the link-only packages that would be fetched. What they need is not known yet.
    pub to_fetch: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn run(
    bundle: &BundleRequest,
    request: &Request,
    vars: &Vars,
    reporter: &dyn Reporter,
) -> Result<BundleOutcome> {
    let installed = find::in_use(request, vars)?;
    let _lease = installed.lease(reporter);
    installed.require_ready()?;
    let toolkit = &installed.toolkit;
    let programs = read_programs(&bundle.files, toolkit.plan.built_for(), reporter)?;

    let mut settings = request.settings.clone();
    if let Some(store) = installed.place.root()
        && !bundle.names_root
    {
        settings.root = store.root().to_owned();
    }
    let context = Context::new(&settings, vars, reporter);
    // `prune` must not take what is fetched before it is copied.
    let _root_lock = context.store.lock_root(Access::Shared, reporter).ok();
    let mut needed = NeededLibraries::new(toolkit, request.dry_run, &context);
    needed.find(&programs, &bundle.extra)?;

    let mut warnings = search_path::check(&programs, &needed, &bundle.to);
    let mut libraries = Vec::new();
    for (name, found) in &needed.found {
        libraries.push(BundledFile::new(&found.file, &bundle.to.join(name))?);
    }
    let licences = licences::of(needed.found.keys(), toolkit, &bundle.to, &mut warnings)?;
    let missing = copy::missing(libraries.iter().chain(&licences))?;
    if !request.dry_run {
        copy::write(&missing, &bundle.to)?;
    }
    Ok(BundleOutcome {
        libraries,
        licences,
        to_fetch: needed.not_fetched(),
        warnings,
    })
}

/// Other files are passed over, since a pattern such as `dist/*` takes them in.
fn read_programs(
    files: &[PathBuf],
    platform: Platform,
    reporter: &dyn Reporter,
) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for path in files {
        let linkage = if path.is_dir() {
            None
        } else {
            Linkage::of(path)?
        };
        let Some(linkage) = linkage.filter(|linkage| !linkage.platforms.is_empty()) else {
            reporter.info(&format!(
                "Passing over {}, which is no program or library",
                path.display()
            ));
            continue;
        };
        check_platform(path, &linkage, platform)?;
        programs.push(Program {
            path: path.clone(),
            linkage,
        });
    }
    if programs.is_empty() {
        let error = Error::request("none of the files is a 64-bit program or library");
        return Err(error.hint("name the files that your build has linked, not their folder"));
    }
    Ok(programs)
}

fn check_platform(path: &Path, linkage: &Linkage, platform: Platform) -> Result<()> {
    if linkage.platforms.contains(&platform) {
        return Ok(());
    }
    let message = format!(
        "{} is not for {platform}, as the toolkit is",
        path.display()
    );
    Err(Error::request(message).hint("name the toolkit that built it, with `--platform`"))
}
