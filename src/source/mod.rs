//! The sources. Each turns a request into a plan, and a planned package into files.

pub mod installer;
pub mod packages;
mod redist;
pub mod system;
pub mod wheels;

use std::path::Path;

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::{downloads, pinned};
use crate::fetch::Progress;
use crate::index::releases;
use crate::model::{Package, Plan, Recipe, Source};
use crate::request::{Context, Request};
use crate::select::{Available, Chosen, LibraryRequest};
use crate::store::{Contents, Provenance, Staging};
use crate::unpack::{self, TreeWriter};

/// The toolkit's part of a plan, and what is still to be added to it.
pub struct Resolved {
    pub plan: Plan,
    pub chosen: Chosen,
    pub available: Available,
}

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Resolved> {
    let source = match source {
        Source::Auto if predates_redist(request) => Source::Installer,
        other => other,
    };
    if request.target.is_some() && !matches!(source, Source::Auto | Source::Redist | Source::Wheels)
    {
        let error = Error::unavailable(format!("the `{source}` source cannot add a `target`"));
        return Err(error.hint("use `redist` or `wheels`, with CUDA 11.4.2 or later"));
    }
    if request.install_dir.is_some() && matches!(source, Source::System | Source::Packages) {
        let error = Error::unavailable(format!(
            "the `{source}` source cannot fill an `install-dir`"
        ));
        return Err(error.hint("remove `install-dir`, or use `source: auto`"));
    }
    match source {
        Source::Auto | Source::Redist => redist::resolve(request, context),
        Source::Wheels => wheels::resolve(request, context),
        Source::Installer | Source::NetworkInstaller => {
            installer::resolve(request, source, context)
        }
        Source::Packages => packages::resolve(request, context),
        Source::System => system::resolve(request, context),
    }
}

fn predates_redist(request: &Request) -> bool {
    let spec = request.spec();
    spec.newest(&pinned::releases()).is_none()
        && spec
            .newest(&downloads::installer_releases(None))
            .is_some_and(|newest| !newest.at_least(&releases::FIRST_REDIST))
}

/// Whether a toolkit that is not ours brings the library. If so, the plan now says so.
pub fn provides(plan: &mut Plan, library: &LibraryRequest, context: &Context) -> Result<bool> {
    match plan.source {
        Source::System => Ok(system::provides(plan, library, context)),
        Source::Packages => packages::provides(plan, library, context),
        _ => Ok(false),
    }
}

/// Fills a staging folder with a package's files, from its origin.
pub fn fill(
    package: &Package,
    plan: &Plan,
    staging: &Staging,
    progress: &Progress,
    context: &Context,
) -> Result<Contents> {
    let skips = if package.without_static {
        is_static_math
    } else {
        |_: &str| false
    };
    let tree = TreeWriter::new(&staging.files(), package.platform.is_windows(), skips);
    let scratch = staging.scratch();
    let (provenance, downloads) = match &package.recipe {
        Recipe::Archive | Recipe::Deb => (
            Provenance::Origin,
            stream(package, &tree, scratch, progress, context)?,
        ),
        Recipe::Wheel(project) => {
            let (wheel, observed) = wheels::download(package, project, scratch, context)?;
            unpack::extract_zip(&wheel, &tree)?;
            (Provenance::Origin, vec![Some(observed)])
        }
        Recipe::Runfile | Recipe::WindowsInstaller(_) => {
            installer::run(package, &plan.release, &tree, scratch, progress, context)?
        }
    };
    Ok(Contents {
        provenance,
        downloads,
        listing: tree.finish(),
    })
}

type Downloaded = Vec<Option<crate::model::Observed>>;

/// Downloads, hashes, decodes and writes in one pass.
fn stream(
    package: &Package,
    tree: &TreeWriter,
    scratch: &Path,
    progress: &Progress,
    context: &Context,
) -> Result<Downloaded> {
    let one = |download| {
        let mut bytes = context.fetcher.open(download, progress)?;
        match unpack::unpack(&mut bytes, tree, scratch, download.has_digest()) {
            Ok(()) => bytes.finish().map(Some),
            // That the bytes are the wrong ones explains more than what they did to the decoder.
            Err(error) if error.kind == ErrorKind::Integrity => {
                let heading = format!("cannot unpack {}", download.file_name());
                Err(bytes
                    .finish()
                    .err()
                    .unwrap_or_else(|| error.within(heading)))
            }
            Err(error) => Err(error),
        }
    };
    package.downloads.iter().map(one).collect()
}

/// The static libraries that nvcc itself links stay.
fn is_static_math(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_compilers = [
        "libcudart",
        "libcudadevrt",
        "libculibos",
        "libnvptxcompiler",
        "libnvrtc",
        "libnvJitLink",
    ];
    name.ends_with(".a")
        && name.contains("_static")
        && !is_compilers.iter().any(|stem| name.starts_with(stem))
}

/// The chosen components that a cross-compiling toolkit also needs for its target.
fn for_target(chosen: &Chosen) -> impl Iterator<Item = &String> {
    chosen
        .components
        .iter()
        .filter(|id| !crate::catalog::components().get(id).tool)
}
