//! NVIDIA's md5sum.txt, for the installers and digests that the catalog lacks.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::downloads::InstallerKind;
use crate::catalog::{NVIDIA, native};
use crate::index::{FOREIGN_PAGE_HINT, releases};
use crate::model::Md5;
use crate::model::{Download, Op, Platform, Spec, VerifiedBy, Version};
use crate::request::Context;
use crate::store::Reuse;

/// Each file's name and MD5. A release that has no list has none.
fn read(release: &Version, context: &Context) -> Result<Vec<(String, Md5)>> {
    let path = native()
        .md5_lists
        .get(release)
        .cloned()
        .unwrap_or(format!("{release}/docs/sidebar/md5sum.txt"));
    let listed = context.documents.read(
        &context.fetcher,
        &format!("{NVIDIA}/compute/cuda/{path}"),
        Reuse::Always,
        |list, location| {
            let list = String::from_utf8_lossy(list);
            let lines = text::matches(r"(?m)^\s*([0-9a-fA-F]{32})\s+\*?(\S+)", &list);
            if lines.is_empty() {
                return Err(
                    Error::unreachable(format!("{location} lists no MD5s")).hint(FOREIGN_PAGE_HINT)
                );
            }
            Ok(lines
                .into_iter()
                .filter_map(|[md5, name]| Some((name.to_owned(), md5.parse().ok()?)))
                .collect())
        },
    );
    listed.or_else(|error| {
        if error.is_not_found() {
            Ok(Vec::new())
        } else {
            Err(error)
        }
    })
}

/// Finds an installer by its name, since names cannot be derived from a version.
pub fn discover(
    name: &str,
    release: &Version,
    platform: Platform,
    kind: InstallerKind,
    context: &Context,
) -> Result<Download> {
    let is_it = |file: &str| match platform {
        Platform::LinuxX64 => file.ends_with("_linux.run"),
        Platform::LinuxSbsa => file.ends_with("_linux_sbsa.run"),
        Platform::LinuxPower => file.ends_with("_linux_ppc64le.run"),
        Platform::LinuxJetson => false,
        Platform::WindowsX64 | Platform::WindowsArm64 => {
            file.ends_with(".exe")
                && file.contains("arm64") == (platform == Platform::WindowsArm64)
                && file.contains("_network") == (kind == InstallerKind::Network)
        }
    };
    let listed = read(release, context)?;
    if listed.is_empty() && !releases::catalogued().contains(release) {
        return Err(releases::no_such_release(
            &Spec::of(Op::Is, release.clone()),
            &[],
        ));
    }
    let found = listed
        .into_iter()
        .find(|(file, _)| file.starts_with("cuda_") && text::is_plain_name(file) && is_it(file));
    let lacking = || {
        Error::unavailable(format!(
            "NVIDIA lists no {name} of CUDA {release} for {platform}"
        ))
    };
    let (file, md5) = found.ok_or_else(|| lacking().hint("choose another release or source"))?;
    let folder = if kind == InstallerKind::Network {
        "network_installers"
    } else {
        "local_installers"
    };
    Ok(Download {
        name: name.to_owned(),
        version: release.to_string(),
        url: Some(format!("{NVIDIA}/compute/cuda/{release}/{folder}/{file}")),
        md5: Some(md5),
        verified_by: VerifiedBy::Md5,
        ..Download::default()
    })
}

/// The download with a digest to check it by. A patch that has none is left out, with a warning.
pub fn with_digest(
    download: &Download,
    release: &Version,
    is_patch: bool,
    context: &Context,
) -> Result<Option<Download>> {
    if download.has_digest() {
        return Ok(Some(download.clone()));
    }
    let file = download.file_name();
    let unknown = format!(
        "neither the catalog nor NVIDIA's md5sum.txt has a digest of {file}, so it is not run"
    );
    match read(release, context)?
        .into_iter()
        .find(|(name, _)| name == file)
    {
        Some((_, md5)) => Ok(Some(Download {
            md5: Some(md5),
            ..download.clone()
        })),
        None if is_patch => {
            context
                .reporter
                .warn(&format!("CUDA {release} lacks a patch: {unknown}."));
            Ok(None)
        }
        None => Err(Error::unavailable(unknown).hint("choose another release or source")),
    }
}
