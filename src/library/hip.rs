//! HIP on the NVIDIA platform: AMD's headers and hipcc, without the packages that they depend on.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::compatibility;
use crate::catalog::downloads::HIP;
use crate::index::repository::PackageIndex;
use crate::model::Product;
use crate::model::{Package, Plan, Platform, Recipe, Spec, VerifiedBy, Version};
use crate::request::Context;
use crate::store::Reuse;

const REPOSITORY: &str = "https://repo.radeon.com/rocm/apt";
/// The older first, as its hipcc asks less of glibc.
const SUITES: [&str; 2] = ["jammy", "noble"];
const NAMES: [&str; 2] = ["hip-dev", "hipcc-nvidia"];

pub fn packages(spec: Option<&Spec>, plan: &Plan, context: &Context) -> Result<Vec<Package>> {
    if plan.platform != Platform::LinuxX64 {
        let error = Error::unavailable(format!(
            "AMD does not package HIP for NVIDIA on {}",
            plan.platform
        ));
        return Err(error.hint("set `hip` only on linux-x86_64"));
    }
    let rocm = choose(spec, &plan.release)?;
    // AMD writes 6.4.0 as 6.4.
    let folder = if rocm.numbers().get(2) == Some(&0) {
        rocm.major_minor()
    } else {
        rocm.clone()
    };
    for suite in SUITES {
        let list = format!("dists/{suite}/main/binary-amd64/Packages.gz");
        let index = match PackageIndex::apt(
            &format!("{REPOSITORY}/{folder}/"),
            &list,
            Reuse::Always,
            context,
        ) {
            Err(error) if error.is_not_found() => continue,
            other => other?,
        };
        let package = |name| {
            let mut download = index
                .0
                .iter()
                .rfind(|listed| listed.name == name)?
                .download();
            if let Some(pin) = HIP
                .iter()
                .find(|row| download.url.as_ref() == Some(&row.url))
                .and_then(|row| row.sha256)
            {
                (download.sha256, download.verified_by) = (Some(pin), VerifiedBy::Catalog);
            }
            Some(Package {
                version: rocm.to_string(),
                ..Package::new(&Product::Hip, plan.platform, Recipe::Deb, download)
            })
        };
        if let Some(packages) = NAMES.into_iter().map(package).collect() {
            return Ok(packages);
        }
    }
    Err(Error::unavailable(format!(
        "AMD's repository has no {} for ROCm {rocm}",
        NAMES.join(" and ")
    ))
    .hint("try `hip: true`"))
}

fn choose(spec: Option<&Spec>, cuda: &Version) -> Result<Version> {
    let era = compatibility()
        .rocm
        .iter()
        .find(|era| era.cuda.matches(cuda));
    let era = era.ok_or_else(|| {
        Error::unavailable(format!("no ROCm works with CUDA {cuda}"))
            .hint("choose CUDA 11 or later")
    })?;
    let Some(spec) = spec else {
        return Ok(era.default.clone());
    };
    let mut working: Vec<_> = HIP
        .iter()
        .map(|row| &row.version)
        .filter(|version| era.rocm.matches(version))
        .collect();
    working.dedup();
    let named = spec
        .prefix()
        .filter(|version| spec.precision() >= 2 && era.rocm.matches(version));
    spec.newest(working.iter().copied())
        .or(named)
        .cloned()
        .ok_or_else(|| {
            Error::unavailable(format!(
                "HIP of ROCm {spec} does not work with CUDA {}",
                cuda.major_minor()
            ))
            .detail(format!("versions that work: {}", text::list(working)))
            .hint("choose one of those, or write `hip: true`")
        })
}
