//! The user's own cuDNN archive: the `cudnn-archive` input, as a download.

use lazy_regex::regex;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::fetch::{Location, VerifyingReader};
use crate::model::{Download, Package, Platform, Product, Recipe, VerifiedBy, Version};
use crate::request::Cudnn;

/// The package for `archive`, which is a path or a URL. A local file is read, to hash it.
pub fn own_archive(archive: &str, cudnn: &Cudnn, platform: Platform) -> Result<Package> {
    let mut download = Download {
        name: Product::Cudnn.to_string(),
        url: Some(archive.to_owned()),
        own: true,
        ..Download::default()
    };
    if let Some(sha256) = cudnn.sha256 {
        download.sha256 = Some(sha256);
        download.verified_by = VerifiedBy::Input;
    }
    match Location::parse(archive)? {
        Location::Http(remote) => {
            download.url = Some(remote.to_string());
            download.private_url = Some(archive.to_owned());
        }
        Location::File(path) if path.is_file() => {
            // A file can change under its name, so its content names its store entry.
            let observed = VerifyingReader::check_file(&path, &download)?;
            download.sha256 = Some(observed.sha256);
            download.size = Some(observed.size);
        }
        Location::File(path) => {
            let message = format!("`cudnn-archive` is not a file: {}", path.display());
            return Err(Error::request(message).hint("check the path"));
        }
    }

    download.version = version_in_name(&download, cudnn)?;
    if download.sha256.is_none() && archive.contains('?') {
        // The query is not stored, and may be all that tells two archives apart.
        download.version += &format!("+{}", &text::fingerprint(archive)[..12]);
    }
    Ok(Package::new(
        &Product::Cudnn,
        platform,
        Recipe::Archive,
        download,
    ))
}

/// The version in the archive's file name, or `own` if there is none.
fn version_in_name(download: &Download, cudnn: &Cudnn) -> Result<String> {
    let pattern = regex!(r"[-v](\d+\.\d+\.\d+(?:\.\d+)?)");
    let Some(named) = text::find::<Version>(pattern, download.file_name()) else {
        return Ok("own".to_owned());
    };
    if let Some(asked) = cudnn.version.spec()
        && !asked.matches(&named)
    {
        let message = format!("`cudnn` asks for {asked}, but `cudnn-archive` is {named}");
        return Err(Error::request(message).hint("remove one of them"));
    }
    Ok(named.to_string())
}
