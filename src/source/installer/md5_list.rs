//! NVIDIA's md5sum.txt, for the installers and digests that the catalog lacks.

use lazy_regex::regex;
use tracing::debug;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::downloads::InstallerKind;
use crate::catalog::{NVIDIA, native};
use crate::index::{releases, wrong_document};
use crate::model::{Download, Md5, Op, Package, Platform, Spec, VerifiedBy, Version};
use crate::request::Context;
use crate::store::Reuse;

const HINT: &str = "choose another release or source";

struct Listed {
    file: String,
    md5: Md5,
}

/// A release that has no list gives an empty one.
fn read(release: &Version, context: &Context) -> Result<Vec<Listed>> {
    let url = match native().md5_lists.get(release) {
        Some(path) => format!("{NVIDIA}/compute/cuda/{path}"),
        None => format!("{NVIDIA}/compute/cuda/{release}/docs/sidebar/md5sum.txt"),
    };
    let documents = &context.documents;
    match documents.read(&context.fetcher, &url, Reuse::Always, parse) {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        result => result,
    }
}

fn parse(list: &[u8], location: &str) -> Result<Vec<Listed>> {
    let line = regex!(r"(?m)^\s*([0-9a-fA-F]{32})\s+\*?(\S+)");
    let mut listed = Vec::new();
    for found in line.captures_iter(&String::from_utf8_lossy(list)) {
        let (_, [md5, file]) = found.extract();
        if let Ok(md5) = md5.parse() {
            let file = file.to_owned();
            listed.push(Listed { file, md5 });
        }
    }
    if listed.is_empty() {
        return Err(wrong_document(format!("{location} lists no MD5s")));
    }
    Ok(listed)
}

/// Finds an installer in the list, since its file name cannot be derived from the release.
pub fn discover(
    name: &str,
    release: &Version,
    platform: Platform,
    kind: InstallerKind,
    context: &Context,
) -> Result<Download> {
    debug!("the catalog has no {name} of CUDA {release} for {platform}; reading md5sum.txt");
    let list = read(release, context)?;
    if list.is_empty() && !releases::catalogued().contains(release) {
        let spec = Spec::of(Op::Is, release.clone());
        return Err(releases::no_such_release(&spec, &[]));
    }
    let found = list
        .into_iter()
        .find(|listed| is_installer_for(&listed.file, platform, kind));
    let Some(Listed { file, md5 }) = found else {
        let message = format!("NVIDIA lists no {name} of CUDA {release} for {platform}");
        return Err(Error::unavailable(message).hint(HINT));
    };
    let folder = match kind {
        InstallerKind::Network => "network_installers",
        _ => "local_installers",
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

fn is_installer_for(file: &str, platform: Platform, kind: InstallerKind) -> bool {
    if !file.starts_with("cuda_") || !text::is_plain_name(file) {
        return false;
    }
    let is_network = file.contains("_network");
    let is_exe_of_kind = file.ends_with(".exe") && is_network == (kind == InstallerKind::Network);
    match platform {
        Platform::LinuxX64 => file.ends_with("_linux.run"),
        Platform::LinuxSbsa => file.ends_with("_linux_sbsa.run"),
        Platform::LinuxPower => file.ends_with("_linux_ppc64le.run"),
        Platform::LinuxJetson => false,
        Platform::WindowsX64 => is_exe_of_kind && !file.contains("arm64"),
        Platform::WindowsArm64 => is_exe_of_kind && file.contains("arm64"),
    }
}

/// Each of a package's downloads, with a digest to check it by. The first is the installer, which
/// must have one. A patch that has none gives `None`, with a warning.
pub fn with_digests(
    package: &Package,
    release: &Version,
    context: &Context,
) -> Result<Vec<Option<Download>>> {
    let mut downloads = Vec::new();
    for (position, planned) in package.downloads.iter().enumerate() {
        let file = planned.file_name();
        let mut download = planned.clone();
        if !download.has_digest() {
            let list = read(release, context)?;
            let listed = list.iter().find(|listed| listed.file == file);
            download.md5 = listed.map(|listed| listed.md5);
        }
        if download.has_digest() {
            downloads.push(Some(download));
            continue;
        }
        let why = format!(
            "neither the catalog nor NVIDIA's md5sum.txt has a digest of {file}, so it is not run"
        );
        let is_installer = position == 0;
        if is_installer {
            return Err(Error::unavailable(why).hint(HINT));
        }
        let warning = format!("CUDA {release} lacks a patch: {why}.");
        context.reporter.warn(&warning);
        downloads.push(None);
    }
    Ok(downloads)
}
