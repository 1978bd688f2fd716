//! Whether a release compiles for the GPU architectures that were asked for.

use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::catalog::{self, ArchitectureEra, pinned};
use crate::model::{Architecture, Code, Version};
use crate::request::{Architectures, BuildOptions};

/// Drops the optional architectures that the release cannot build, and fails at any other.
pub fn settle(build: &mut BuildOptions, release: &Version, reporter: &dyn Reporter) -> Result<()> {
    let Some(asked) = &mut build.cuda_architectures else {
        return Ok(());
    };
    if let Architectures::PartlyOptional { required, optional } = asked {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            optional.iter().partition(|one| may_build(one, release));
        let names = text::list(&dropped);
        if required.is_empty() && kept.is_empty() {
            let message = format!("CUDA {release} can build for none of the architectures {names}");
            return Err(Error::unavailable(message).hint("add one that it can build for"));
        }
        if !dropped.is_empty() {
            reporter.info(&format!(
                "Leaving out the optional {names}, which CUDA {release} cannot build for"
            ));
        }
        *asked = Architectures::listed(required.iter().chain(kept).copied());
    }
    check(asked, release, reporter)
}

/// A release that is newer than the catalog may build what the catalog has never heard of.
fn may_build(architecture: &Architecture, release: &Version) -> bool {
    let era = catalog::architectures().era_of(release);
    era.is_none_or(|era| era.builds(architecture))
        || (is_newer_than_the_catalog(release) && releases_that_build(architecture).is_none())
}

fn check(asked: &Architectures, release: &Version, reporter: &dyn Reporter) -> Result<()> {
    let Architectures::Listed(list) = asked else {
        return Ok(());
    };
    let Some(era) = catalog::architectures().era_of(release) else {
        return Ok(());
    };
    for architecture in list {
        if era.builds(architecture) {
            continue;
        }
        if !may_build(architecture, release) {
            let other_releases = releases_that_build(architecture);
            return Err(cannot_build(architecture, release, era, other_releases));
        }
        reporter.warn(&format!(
            "CUDA {release} is newer than the built-in catalog, \
             so the architecture {architecture} is passed on unchecked."
        ));
    }
    Ok(())
}

/// The list, with `all` and `all-major` written out as nvcc understands them: machine code for
/// each, and PTX for the highest major one.
pub fn expand(asked: &Architectures, release: &Version) -> Vec<Architecture> {
    match asked {
        Architectures::Listed(list) => return list.clone(),
        Architectures::PartlyOptional { required, optional } => {
            let kept = optional.iter().filter(|one| may_build(one, release));
            return expand(
                &Architectures::listed(required.iter().chain(kept).copied()),
                release,
            );
        }
        Architectures::All | Architectures::AllMajor => {}
    }
    let targets = catalog::architectures().targets_of(release);
    let highest_major = targets.iter().rfind(|number| is_major(**number));
    let mut list = Vec::new();
    for number in targets {
        let is_lowest = list.is_empty();
        if Some(number) == highest_major {
            list.push(Architecture::new(*number, Code::Both));
        } else if *asked == Architectures::All || is_lowest || is_major(*number) {
            list.push(Architecture::new(*number, Code::Real));
        }
    }
    list
}

fn is_major(number: u32) -> bool {
    number.is_multiple_of(10)
}

fn is_newer_than_the_catalog(release: &Version) -> bool {
    let known = pinned::releases();
    known
        .last()
        .is_some_and(|newest| release.major_minor() > newest.major_minor())
}

/// A version spec, or `None` if no known release builds the architecture.
fn releases_that_build(architecture: &Architecture) -> Option<String> {
    let eras = &catalog::architectures().eras;
    let first = eras.iter().find(|era| era.builds(architecture))?;
    let mut later = eras.iter().filter(|era| era.since > first.since);
    match later.find(|era| !era.builds(architecture)) {
        Some(end) => Some(format!(">={} <{}", first.since, end.since)),
        None => Some(format!(">={}", first.since)),
    }
}

fn cannot_build(
    architecture: &Architecture,
    release: &Version,
    era: &ArchitectureEra,
    other_releases: Option<String>,
) -> Error {
    let mut possible = Vec::new();
    for number in &era.targets {
        possible.push(number.to_string());
        if era.a.contains(number) {
            possible.push(format!("{number}a"));
        }
        if era.f.contains(number) {
            possible.push(format!("{number}f"));
        }
    }
    let mut hint = "choose among those in `cuda-architectures`".to_owned();
    if let Some(spec) = other_releases {
        hint += &format!(", or write `cuda-version: \"{spec}\"`");
    }
    let message = format!("CUDA {release} cannot build for the architecture {architecture}");
    Error::unavailable(message)
        .detail(format!("it builds for {}", text::list(possible)))
        .hint(hint)
}
