//! Fills a link-only package with a wheel's headers, fetched by ranges, and the catalog's symbols.
//!
//! The files get the paths that they have in the package's own archive or Debian package.

use std::fs::File;
use std::io::{BufReader, Read, Seek};

use sha2::Digest;

use crate::base::budget::MIB;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::headers::{self, HeaderPin};
use crate::fetch::{Location, Progress, SeekableDownload};
use crate::model::{Listing, Observed, Package, Product, Recipe, Sha256};
use crate::request::Context;
use crate::store::{Contents, Provenance, Staging};
use crate::stubs::{self, SymbolList};
use crate::unpack::{self, TreeWriter};

/// NCCL's device code is the most that a wheel gives, with 16 MB.
const MAX_UNPACKED_BYTES: u64 = 128 * MIB as u64;
/// For the zip's directory, what is read ahead, and a wheel that was packed again less tightly.
const SPARE_BYTES: u64 = 16 * MIB as u64;

const LICENCE: &str = "LICENSE";
const DEBIAN_LICENCE: &str = "share/doc/copyright";
/// The time of the stubs, which is the start of the year 2000.
const STUB_TIME: u64 = 946_684_800;

/// `package` is the plan's. It succeeds only if the files have the pinned digest.
pub fn fill(
    package: &Package,
    pin: &HeaderPin,
    staging: &Staging,
    progress: &Progress,
    context: &Context,
) -> Result<Contents> {
    let tree = TreeWriter::new(&staging.files(), package.platform.name_rules(), None);
    let location = context.fetcher.locate(&pin.url())?;
    match &location {
        Location::File(path) => {
            let file = File::open(path).map_err(|cause| location.read_failure(cause))?;
            extract(BufReader::new(file), &package.recipe, &tree)?;
        }
        Location::Http(remote) => {
            let limit = pin.size + SPARE_BYTES;
            let wheel = SeekableDownload::open(&context.fetcher, remote.clone(), limit, progress)?;
            extract(wheel, &package.recipe, &tree)?;
        }
    }
    let sha256 = digest_of(&tree.listing());
    if sha256 != pin.sha256 {
        let expected = pin.sha256;
        return Err(Error::integrity(format!(
            "the headers in {location} have the digest {sha256}, not {expected}"
        )));
    }
    add_stand_ins(package, pin, &tree)?;
    let size = pin.size;
    Ok(Contents {
        provenance: Provenance::Origin,
        downloads: vec![Some(Observed { sha256, size })],
        listing: tree.finish(),
    })
}

pub fn extract(wheel: impl Read + Seek, recipe: &Recipe, tree: &TreeWriter) -> Result<()> {
    unpack::extract_from_zip(wheel, tree, MAX_UNPACKED_BYTES, |member| {
        Some(in_package(&path_of(member)?, recipe))
    })
}

/// The path in a toolkit of a member that a build may need: all but the libraries and Python's files.
fn path_of(member: &str) -> Option<String> {
    let name = paths::file_name(member);
    let (top, rest) = member.split_once('/')?;
    if top.ends_with(".dist-info") {
        let is_licence = !member.ends_with('/') && name.to_lowercase().starts_with("license");
        return is_licence.then(|| LICENCE.to_owned());
    }
    // The next folder is the project's or the release's: `cublas`, `cu13`.
    let (_, path) = rest.split_once('/')?;
    let is_left_out = name.contains(".so.")
        || ["/", ".py", ".dll", ".a", ".lib"]
            .iter()
            .any(|end| member.ends_with(end));
    if is_left_out || !(path.starts_with("include/") || path.starts_with("lib/")) {
        return None;
    }
    Some(path.to_owned())
}

fn in_package(path: &str, recipe: &Recipe) -> String {
    match recipe {
        Recipe::Deb if path == LICENCE => format!("usr/{DEBIAN_LICENCE}"),
        Recipe::Deb => format!("usr/{path}"),
        _ => format!("archive/{path}"),
    }
}

/// Of one line for each file, in the order of their paths in a toolkit.
fn digest_of(listing: &Listing) -> Sha256 {
    let mut files = Vec::new();
    for (path, info) in &listing.files {
        let (_top, path) = path.split_once('/').unwrap_or_default();
        let path = if path == DEBIAN_LICENCE {
            LICENCE
        } else {
            path
        };
        files.push((path, info.blake3));
    }
    files.sort_by_key(|(path, _)| *path);
    let mut hasher = sha2::Sha256::new();
    for (path, hash) in files {
        hasher.update(format!("{hash}  {path}\n"));
    }
    Sha256(hasher.finalize().into())
}

fn add_stand_ins(package: &Package, pin: &HeaderPin, tree: &TreeWriter) -> Result<()> {
    for (name, file) in &pin.libraries {
        let list = SymbolList {
            library: file,
            lines: headers::symbols(name, &[pin]),
            is_versioned: !pin.unversioned,
        };
        let bytes = list.stand_in(package.platform).map_err(|failure| {
            Error::integrity(format!("cannot make a stub of {file}: {failure:?}"))
        })?;
        for path in stand_in_paths(name, file, package) {
            let path = in_package(&path, &package.recipe);
            tree.file(&path, bytes.len() as u64, STUB_TIME, false, &mut &bytes[..])?;
        }
    }
    Ok(())
}

fn stand_in_paths(name: &str, file: &str, package: &Package) -> Vec<String> {
    let Some(dll) = file.strip_suffix(".dll") else {
        return vec![format!("lib/{file}{}", stubs::SUFFIX)];
    };
    let dir = format!("lib/{}", package.platform.folder());
    let mut paths = vec![format!("{dir}/{name}.lib")];
    // Its archive has both `cudnn.lib` and `cudnn64_9.lib`.
    if package.product == Product::Cudnn {
        paths.push(format!("{dir}/{dll}.lib"));
    }
    paths
}
