//! Fills a folder that any static web server can serve as a mirror.
//!
//! A file appears under its name only once it is verified, and an index lists a release only once
//! its files are there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::resolve;
use crate::base::budget::{FirstFailure, map_parallel};
use crate::base::error::{Error, ErrorKind, IoResult, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport, Reporter};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::catalog::{pinned, publisher};
use crate::fetch::{Fetcher, Location, Mirror, VerifyingReader};
use crate::index::manifest::{self, index_url, manifest_url};
use crate::model::{Download, Observed, Plan, Product, Source};
use crate::request::{Context, Request};
use crate::source::installer;
use crate::store::{self, Access, Documents, Lock, record};

const PARALLEL_DOWNLOADS: usize = 4;
const LOCK_FILE: &str = ".setup-cuda.lock";
/// Holds only the format's version, which says which releases of setup-cuda may add to the mirror.
const MARKER_FILE: &str = "setup-cuda-mirror.json";

#[derive(Serialize, Deserialize)]
struct MirrorMarker(String);

impl record::Record for MirrorMarker {
    const FORMAT: u32 = 1;
}

/// `requests` has one request for each release and platform. Returns their plans, which a dry run
/// does not copy.
pub fn run(
    requests: &[Request],
    dir: &Path,
    vars: &Vars,
    reporter: &dyn Reporter,
) -> Result<Vec<Plan>> {
    let Some(first) = requests.first() else {
        return Err(Error::request("there is nothing to mirror"));
    };
    // The mirror gets the documents that this run fetches, so none may come from the root.
    let context = Context {
        documents: Documents::uncached(),
        ..Context::new(&first.settings, vars, reporter)
    };
    // All are resolved first, so that a bad request fails before any download.
    let mut plans = Vec::new();
    for request in requests {
        debug!("mirroring CUDA {} for {}", request.spec(), request.platform);
        plans.push(resolve::try_sources(request, &context, |plan, _| {
            require_mirrorable(plan)
        })?);
    }
    if first.dry_run {
        return Ok(plans);
    }
    let writer = MirrorWriter {
        dir,
        context: &context,
        first_failure: FirstFailure::default(),
    };
    writer.add(&plans)?;
    Ok(plans)
}

fn require_mirrorable(plan: Plan) -> Result<Plan> {
    if matches!(plan.source, Source::Redist | Source::Installer) {
        return Ok(plan);
    }
    let message = format!("the `{}` source cannot be mirrored", plan.source);
    Err(Error::unavailable(message).hint("use `redist` or `installer`"))
}

struct MirrorWriter<'a> {
    dir: &'a Path,
    context: &'a Context<'a>,
    first_failure: FirstFailure,
}

struct MirroredFile {
    download: Download,
    /// Where it goes in the mirror.
    path: PathBuf,
}

impl MirrorWriter<'_> {
    fn add(&self, plans: &[Plan]) -> Result<()> {
        let _lock = Lock::wait(&self.dir.join(LOCK_FILE), Access::Exclusive, &|| {
            let message = "Waiting for another process that fills this mirror";
            self.context.reporter.info(message);
        })?;
        self.write_marker()?;

        let wanted = self.files_of(plans)?;
        self.check_space(&wanted)?;
        map_parallel(&wanted, PARALLEL_DOWNLOADS, |file| {
            self.first_failure.note(self.copy(file))
        })?;

        let fetched: BTreeMap<_, _> = self.context.documents.fetched().into_iter().collect();
        self.write_other_documents(&fetched)?;
        self.write_manifests(plans, &fetched)
    }

    fn write_marker(&self) -> Result<()> {
        let marker = self.dir.join(MARKER_FILE);
        // Reading fails if a newer release wrote the marker.
        record::read::<MirrorMarker>(&marker)?;
        record::write(&marker, &MirrorMarker("a mirror".to_owned()))
    }

    /// The files that the plans download, each once and with a digest.
    fn files_of(&self, plans: &[Plan]) -> Result<Vec<MirroredFile>> {
        let mut by_path = BTreeMap::new();
        for plan in plans {
            for download in self.downloads_of(plan)? {
                let path = self.path_of(download.url.as_deref().unwrap_or_default())?;
                by_path.insert(path.clone(), MirroredFile { download, path });
            }
        }
        Ok(by_path.into_values().collect())
    }

    fn downloads_of(&self, plan: &Plan) -> Result<Vec<Download>> {
        let mut downloads = Vec::new();
        for package in &plan.packages {
            if package.downloads.iter().any(|download| download.own) {
                debug!("not mirroring {}, which is the user's own", package.name);
                continue;
            }
            let checked = installer::with_digests(package, &plan.release, self.context)?;
            downloads.extend(checked.into_iter().flatten());
        }
        Ok(downloads)
    }

    fn check_space(&self, wanted: &[MirroredFile]) -> Result<()> {
        let mut needed = 0u64;
        for file in wanted {
            if !file.path.exists() {
                needed = needed.saturating_add(file.download.size.unwrap_or(0));
            }
        }
        debug!("{} files need {} more", wanted.len(), text::size(needed));
        store::check_space(self.dir, needed)
    }

    /// Where the mirror keeps the file that the origin has at `url`.
    fn path_of(&self, url: &str) -> Result<PathBuf> {
        match Mirror::folder(self.dir.to_owned()).locate(url)? {
            Location::File(path) => Ok(path),
            Location::Http(remote) => Err(Error::machine(format!("{remote} is not in the folder"))),
        }
    }

    fn copy(&self, file: &MirroredFile) -> Result<()> {
        let MirroredFile { download, path } = file;
        let reporter = self.context.reporter;
        let name = download.file_name();
        let start = Instant::now();
        if VerifyingReader::check_file(path, download).is_ok() {
            reporter.info(&format!("{name}: already there"));
            return Ok(());
        }
        reporter.started(name, download.size);
        files::create_parent(path)?;

        let partial = path.with_file_name(format!(".{}.part", files::name_of(path)));
        let is_resumed = partial.exists();
        let observed = self.context.fetcher.twice_if_need_be(|fetcher| {
            match self.download_to(&partial, download, fetcher) {
                // The wrong bytes may be those that an earlier run left.
                Err(error) if is_resumed => Err(error.bad_transfer()),
                result => result,
            }
        })?;
        self.set_aside(path)?;
        files::rename(&partial, path)?;
        reporter.finished(&PackageReport {
            name: name.to_owned(),
            version: download.version.clone(),
            from: ObtainedFrom::Origin,
            size: Some(observed.size),
            time: start.elapsed(),
        });
        Ok(())
    }

    /// Creates or continues the file `partial`, and removes it if its digest turns out wrong.
    fn download_to(
        &self,
        partial: &Path,
        download: &Download,
        fetcher: &Fetcher,
    ) -> Result<Observed> {
        let file = files::create(partial)
            .or_else(|_| File::options().append(true).open(partial))
            .cannot("write", partial)?;
        let result = fetcher.resume(download, file, partial, &|bytes| {
            self.context.reporter.advanced(download.file_name(), bytes);
            self.first_failure.check()
        });
        if let Err(error) = &result
            && error.kind == ErrorKind::Integrity
        {
            files::remove(partial)?;
        }
        result
    }

    /// Writes the documents that are neither manifests nor their indexes, such as `md5sum.txt`.
    fn write_other_documents(&self, fetched: &BTreeMap<String, Vec<u8>>) -> Result<()> {
        for (url, bytes) in fetched {
            let is_index = url.ends_with('/');
            let is_manifest = url.ends_with(".json");
            if !is_index && !is_manifest {
                self.write_document(url, bytes)?;
            }
        }
        Ok(())
    }

    /// Writes each manifest as it was fetched, or else as the catalog pins it.
    fn write_manifests(&self, plans: &[Plan], fetched: &BTreeMap<String, Vec<u8>>) -> Result<()> {
        for package in plans.iter().flat_map(|plan| &plan.packages) {
            let Some(label) = &package.manifest else {
                continue;
            };
            let url = manifest_url(&package.product, label);
            if let Some(bytes) = fetched.get(&url) {
                self.write_document(&url, bytes)?;
            } else if let Some(pinned) = pinned::manifest(&package.product, label) {
                let json = format!("{:#}", manifest::to_json(&pinned));
                self.write_document(&url, json.as_bytes())?;
            } else {
                continue;
            }
            self.write_index(publisher(&package.product))?;
        }
        Ok(())
    }

    fn write_document(&self, url: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path_of(url)?;
        if fs::read(&path).is_ok_and(|existing| existing == bytes) {
            return Ok(());
        }
        self.set_aside(&path)?;
        files::write_atomic(&path, bytes)
    }

    /// Makes way for another file. Nothing shows that the one that is there is ours.
    fn set_aside(&self, path: &Path) -> Result<()> {
        if fs::symlink_metadata(path).is_err() {
            return Ok(());
        }
        let name = files::name_of(path);
        let kept = format!("{name}.{}.old", files::unique());
        files::rename(path, &path.with_file_name(&kept))?;
        let message = format!("The mirror had another {name}, which is kept as {kept}");
        self.context.reporter.info(&message);
        Ok(())
    }

    /// Writes the page that lists all of a product's manifests in the mirror.
    fn write_index(&self, product: &Product) -> Result<()> {
        let dir = self.path_of(&index_url(product))?;
        let heading = format!("<!doctype html>\n<title>{product}</title>\n");
        let index = dir.join("index.html");
        if !fs::read(&index).is_ok_and(|existing| existing.starts_with(heading.as_bytes())) {
            self.set_aside(&index)?;
        }
        let mut page = heading;
        for path in files::children(&dir) {
            let name = files::name_of(&path);
            let is_manifest = name.starts_with("redistrib_") && name.ends_with(".json");
            // Only a plain name is safe in HTML without escaping.
            if is_manifest && text::is_plain_name(&name) {
                page += &format!("<a href='{name}'>{name}</a><br>\n");
            }
        }
        files::write_atomic(&index, page.as_bytes())
    }
}
