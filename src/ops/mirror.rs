//! Fills a folder that any static web server can serve as a mirror.
//!
//! A file appears under its name only once it is verified, and an index lists a release only once
//! its files are there.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::base::budget::map_parallel;
use crate::base::error::{Error, ErrorKind, IoResult, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::{files, text};
use crate::catalog::pinned;
use crate::fetch::{Location, Mirror, VerifyingReader};
use crate::index::manifest;
use crate::index::manifest::{index_url, manifest_url};
use crate::model::Product;
use crate::model::{Download, Plan, Source};
use crate::request::Context;
use crate::source::installer;
use crate::store::{self, Access, Lock, record};

pub struct MirrorWriter<'a> {
    dir: &'a Path,
    context: &'a Context<'a>,
}

impl<'a> MirrorWriter<'a> {
    pub fn new(dir: &'a Path, context: &'a Context<'a>) -> Self {
        Self { dir, context }
    }

    pub fn accept(plan: Plan) -> Result<Plan> {
        match plan.source {
            Source::Redist | Source::Installer => Ok(plan),
            other => Err(
                Error::unavailable(format!("the `{other}` source cannot be mirrored"))
                    .hint("use `redist` or `installer`"),
            ),
        }
    }

    pub fn add(&self, plans: &[Plan]) -> Result<()> {
        let waiting = || {
            self.context
                .reporter
                .info("Waiting for another process that fills this mirror")
        };
        let _alone = Lock::wait(
            &self.dir.join(".setup-cuda.lock"),
            Access::Exclusive,
            waiting,
        )?;
        // The rest is NVIDIA's own layout. This says only which release may add to it.
        let marker = self.dir.join("setup-cuda-mirror.json");
        record::read::<String>(&marker)?;
        record::write(&marker, &"a mirror")?;
        let packages = || {
            plans
                .iter()
                .flat_map(|plan| plan.packages.iter().map(move |package| (plan, package)))
        };
        let mut downloads = BTreeMap::new();
        for (plan, package) in packages() {
            for (position, planned) in package
                .downloads
                .iter()
                .enumerate()
                .filter(|(_, download)| !download.own)
            {
                if let Some(download) =
                    installer::with_digest(planned, &plan.release, position > 0, self.context)?
                {
                    downloads.insert(
                        self.path_of(download.url.as_deref().unwrap_or_default())?,
                        download,
                    );
                }
            }
        }
        let downloads: Vec<_> = downloads.into_iter().collect();
        let missing = downloads
            .iter()
            .filter(|(path, _)| !path.exists())
            .filter_map(|(_, download)| download.size);
        store::check_space(self.dir, missing.fold(0, u64::saturating_add))?;
        map_parallel(&downloads, 4, |(path, download)| self.copy(download, path))?;

        let fetched = self.context.documents.fetched();
        for (url, bytes) in fetched
            .iter()
            .filter(|(url, _)| !url.ends_with('/') && !url.ends_with(".json"))
        {
            files::write_atomic(&self.path_of(url)?, bytes)?;
        }
        for (_, package) in packages() {
            let Some(label) = &package.manifest else {
                continue;
            };
            let url = manifest_url(&package.product, label);
            let original = fetched
                .iter()
                .find(|(known, _)| *known == url)
                .map(|(_, bytes)| bytes.clone());
            let from_catalog = || {
                pinned::manifest(&package.product, label)
                    .as_ref()
                    .map(manifest::to_json)
                    .map(|json| format!("{json:#}").into_bytes())
            };
            if let Some(bytes) = original.or_else(from_catalog) {
                files::write_atomic(&self.path_of(&url)?, &bytes)?;
                self.write_index(&package.product)?;
            }
        }
        Ok(())
    }

    fn path_of(&self, url: &str) -> Result<PathBuf> {
        match Mirror::folder(self.dir.to_owned()).locate(url)? {
            Location::File(path) => Ok(path),
            Location::Http(remote) => Err(Error::machine(format!("{remote} is not in the folder"))),
        }
    }

    fn copy(&self, download: &Download, path: &Path) -> Result<()> {
        let (reporter, start, name) = (self.context.reporter, Instant::now(), download.file_name());
        if VerifyingReader::check_file(path, download).is_ok() {
            reporter.info(&format!("{name}: already there"));
            return Ok(());
        }
        reporter.started(name, download.size);
        let partial = path.with_file_name(format!(".{}.part", files::name_of(path)));
        files::create_parent(path)?;
        let attempt = || {
            let file = files::create(&partial)
                .or_else(|_| File::options().append(true).open(&partial))
                .cannot("write", &partial)?;
            let progress = |bytes| {
                reporter.advanced(name, bytes);
                Ok(())
            };
            let result = self
                .context
                .fetcher
                .resume(download, file, &partial, &progress);
            if result
                .as_ref()
                .is_err_and(|error| error.kind == ErrorKind::Integrity)
            {
                files::remove(&partial)?;
            }
            result
        };
        // What an earlier run left may be what is wrong.
        let is_resumed = partial.exists();
        let observed = attempt().or_else(|error| {
            if is_resumed && error.kind == ErrorKind::Integrity {
                attempt()
            } else {
                Err(error)
            }
        })?;
        files::rename(&partial, path)?;
        let (name, version) = (name.to_owned(), download.version.clone());
        reporter.finished(&PackageReport {
            name,
            version,
            from: ObtainedFrom::Origin,
            size: Some(observed.size),
            time: start.elapsed(),
        });
        Ok(())
    }

    fn write_index(&self, product: &Product) -> Result<()> {
        let dir = self.path_of(&index_url(product))?;
        let names = files::children(&dir)
            .into_iter()
            .map(|path| files::name_of(&path));
        let manifests = names.filter(|name| {
            name.starts_with("redistrib_") && name.ends_with(".json") && text::is_plain_name(name)
        });
        let links: String = manifests
            .map(|name| format!("<a href='{name}'>{name}</a><br>\n"))
            .collect();
        files::write_atomic(
            &dir.join("index.html"),
            format!("<!doctype html>\n<title>{product}</title>\n{links}").as_bytes(),
        )
    }
}
