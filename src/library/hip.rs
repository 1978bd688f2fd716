//! HIP on the NVIDIA platform: AMD's headers and hipcc, without the packages that they depend on.

use tracing::debug;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::downloads::HIP;
use crate::catalog::{compatibility, sources};
use crate::index::repository::{IndexEntry, PackageIndex};
use crate::model::{Download, Package, Plan, Platform, Product, Recipe, Spec, VerifiedBy, Version};
use crate::request::Context;
use crate::store::Reuse;

pub fn packages(spec: Option<&Spec>, plan: &Plan, context: &Context) -> Result<Vec<Package>> {
    let platform = plan.platform;
    if platform != Platform::LinuxX64 {
        let message = format!("AMD does not package HIP for NVIDIA on {platform}");
        return Err(Error::unavailable(message).hint("set `hip` only on linux-x86_64"));
    }
    let rocm = choose_rocm(spec, &plan.release)?;
    let facts = &sources().hip;
    let base = format!("{}/{}/", facts.repository, folder_of(&rocm));
    let names = facts.packages.join(" and ");
    for suite in &facts.suites {
        let list = format!("dists/{suite}/main/binary-amd64/Packages.gz");
        let index = match PackageIndex::apt(&base, &list, Reuse::Always, context) {
            Ok(index) => index,
            Err(error) if error.is_not_found() => {
                debug!("passing over {suite}, which has no index for ROCm {rocm}");
                continue;
            }
            Err(error) => return Err(error),
        };
        if let Some(packages) = packages_in(&index, &rocm, platform) {
            debug!("chose HIP of ROCm {rocm} from {suite}, the first suite that has it");
            return Ok(packages);
        }
        debug!("passing over {suite}, which does not have {names} of ROCm {rocm}");
    }
    let message = format!("AMD's repository has no {names} for ROCm {rocm}");
    Err(Error::unavailable(message).hint("try `hip: true`"))
}

/// AMD writes 6.4.0 as 6.4.
fn folder_of(rocm: &Version) -> Version {
    match rocm.numbers() {
        [_, _, 0, ..] => rocm.major_minor(),
        _ => rocm.clone(),
    }
}

/// The newest of each of HIP's packages, or `None` if one is missing.
fn packages_in(index: &PackageIndex, rocm: &Version, platform: Platform) -> Option<Vec<Package>> {
    let mut packages = Vec::new();
    for name in &sources().hip.packages {
        let download = pinned_download(index.named(name).next_back()?);
        let mut package = Package::new(&Product::Hip, platform, Recipe::Deb, download);
        package.version = rocm.to_string();
        packages.push(package);
    }
    Some(packages)
}

/// The catalog's digest, where it has one, replaces the index's.
fn pinned_download(entry: &IndexEntry) -> Download {
    let mut download = entry.download();
    if let Some(row) = HIP.iter().find(|row| row.url == entry.url)
        && row.sha256.is_some()
    {
        download.sha256 = row.sha256;
        download.verified_by = VerifiedBy::Catalog;
    }
    download
}

fn choose_rocm(spec: Option<&Spec>, cuda: &Version) -> Result<Version> {
    let eras = &compatibility().rocm;
    let Some(era) = eras.iter().find(|era| era.cuda.matches(cuda)) else {
        let message = format!("no ROCm works with CUDA {cuda}");
        return Err(Error::unavailable(message).hint("choose CUDA 11 or later"));
    };
    let Some(spec) = spec else {
        debug!("ROCm {} is the default for CUDA {cuda}", era.default);
        return Ok(era.default.clone());
    };
    let mut working: Vec<_> = HIP.iter().map(|row| row.version.clone()).collect();
    working.retain(|rocm| era.rocm.matches(rocm));
    working.dedup();
    if let Some(newest) = spec.newest(&working) {
        debug!("ROCm {newest} is the catalog's newest match that works with CUDA {cuda}");
        return Ok(newest.clone());
    }
    if spec.precision() >= 2
        && let Some(named) = spec.prefix()
        && era.rocm.matches(named)
    {
        debug!("the catalog lacks ROCm {named}, but it should work with CUDA {cuda}");
        return Ok(named.clone());
    }
    let cuda = cuda.major_minor();
    let message = format!("HIP of ROCm {spec} does not work with CUDA {cuda}");
    Err(Error::unavailable(message)
        .detail(format!("versions that work: {}", text::list(working)))
        .hint("choose one of those, or write `hip: true`"))
}
