//! From a planned package to its files. It succeeds only once every download is verified.

use std::fs::File;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use super::installer;
use crate::base::error::{Error, ErrorKind, IoResult, Result};
use crate::base::{budget, paths};
use crate::fetch::{Location, Progress, VerifyingReader};
use crate::model::{Download, Observed, Package, Plan, Recipe};
use crate::request::Context;
use crate::select::Trim;
use crate::store::{Contents, Entry, Provenance, Staging};
use crate::unpack::{self, Checksums, TreeWriter};

/// Fills a staging folder with a package's files, from its origin. It is not for wheels.
pub fn fill(
    package: &Package,
    plan: &Plan,
    staging: &Staging,
    progress: &Progress,
    context: &Context,
) -> Result<Contents> {
    let tree = tree_for(package, staging);
    let scratch = staging.scratch();
    match &package.recipe {
        Recipe::Archive | Recipe::Deb => {
            let mut downloads = Vec::new();
            for download in &package.downloads {
                downloads.push(Some(stream(download, &tree, scratch, progress, context)?));
            }
            Ok(Contents {
                provenance: Provenance::Origin,
                downloads,
                listing: tree.finish(),
            })
        }
        Recipe::Wheel(_) => {
            let message = format!("{} is a wheel, which only pip can fetch", package.name);
            Err(Error::request(message))
        }
        Recipe::Runfile | Recipe::WindowsInstaller(_) => {
            installer::run(package, &plan.release, tree, scratch, progress, context)
        }
    }
}

/// Like [`fill`], from a wheel that pip has saved.
pub fn fill_from_wheel(package: &Package, wheel: &Path, staging: &Staging) -> Result<Contents> {
    let tree = tree_for(package, staging);
    let expected = package.downloads.first().cloned().unwrap_or_default();
    // Most of a wheel is one file, which keeps only one core busy.
    let (hashed, observed) = mpsc::channel();
    let unpacked = thread::scope(|scope| {
        budget::spawn(scope, move || {
            let _ = hashed.send(VerifyingReader::check_file(wheel, &expected));
        })?;
        unpack::extract_zip(wheel, &tree)
    });
    // A wrong digest explains more than the decoder's error does.
    let observed = observed.try_recv().ok().transpose();
    let observed = observed.map_err(Error::bad_transfer)?;
    unpacked?;
    Ok(Contents {
        provenance: Provenance::Origin,
        downloads: vec![observed],
        listing: tree.finish(),
    })
}

/// Like [`fill`], from the entry of a package that has the same downloads and leaves less out.
pub fn fill_from_entry(package: &Package, entry: &Entry, staging: &Staging) -> Result<Contents> {
    let tree = tree_for(package, staging);
    let listing = &entry.contents.listing;
    for (name, info) in &listing.files {
        let path = entry.path_of(name);
        let mut file = File::open(&path).cannot("read", &path)?;
        tree.file(name, info.size, info.mtime, info.executable, &mut file)?;
    }
    for (link, target) in &listing.links {
        tree.link(link, &paths::relative(link, target))?;
    }
    Ok(Contents {
        provenance: entry.contents.provenance,
        downloads: entry.contents.downloads.clone(),
        listing: tree.finish(),
    })
}

fn tree_for(package: &Package, staging: &Staging) -> TreeWriter {
    let rules = package.platform.name_rules();
    TreeWriter::new(&staging.files(), rules, Trim::of(package).into_filter())
}

/// Downloads, hashes, decodes and writes in one pass.
fn stream(
    download: &Download,
    tree: &TreeWriter,
    scratch: &Path,
    progress: &Progress,
    context: &Context,
) -> Result<Observed> {
    let mut reader = context.fetcher.open(download, progress)?;
    // A digest covers the same bytes as the archive's own checksums.
    let checksums = if download.has_digest() {
        Checksums::Skip
    } else {
        Checksums::Verify
    };
    match unpack::unpack(&mut reader, tree, scratch, checksums) {
        Ok(()) => reader.finish(),
        Err(error) if error.kind == ErrorKind::Integrity => {
            // A wrong digest explains more than the decoder's error does, so it is checked first.
            reader.finish()?;
            let error = error.within(format!("cannot unpack {}", download.file_name()));
            let location = context.fetcher.locate_download(download)?;
            if matches!(location, Location::Http(_)) && !download.has_digest() {
                return Err(error.bad_transfer());
            }
            Err(error)
        }
        Err(error) => Err(error),
    }
}
