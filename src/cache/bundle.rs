//! Many small packages in one cache entry, since the service limits how many entries may be made in
//! a minute. docs/dev/formats.md describes the layout.
//!
//! A lookup gives only the newest bundle that matches. So each also lists the packages of the
//! bundles before it, and where they are.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::key;
use super::pack::Packed;
use super::service::{Service, is_spoiled};
use crate::base::budget::map_parallel;
use crate::base::error::{Error, IoResult, Result};
use crate::base::text;
use crate::base::vars::Vars;
use crate::fetch::Progress;
use crate::model::Plan;
use crate::select::key_of;
use crate::unpack::damaged;

/// The magic, and the version as a little-endian number.
const START: [u8; 12] = *b"SETUPBDL\x01\0\0\0";
/// It has room for some 300 packages, and a release has about 40.
const LARGEST_HEADER: usize = 64 * 1024;

/// What a job's bundles are called. A lookup can ask for each start of the name.
#[derive(Clone, Serialize, Deserialize)]
pub struct BundleName {
    /// The same for all patches of one release.
    series: String,
    /// It stays the same when a job's components change.
    job: String,
    selection: String,
}

/// The packages that are in bundles, by their store keys.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Directory {
    pub members: BTreeMap<String, Member>,
}

/// Where a package's entry lies. As stored, a member of the bundle itself has an empty `bundle`,
/// and a `start` that counts from the end of the header.
#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    /// The cache key.
    pub bundle: String,
    pub start: u64,
    pub size: u64,
}

impl BundleName {
    pub fn of(plan: &Plan, vars: &Vars) -> Self {
        let workflow = vars.get("GITHUB_WORKFLOW").unwrap_or_default();
        let job = vars.get("GITHUB_JOB").unwrap_or_default();
        let job_hash = text::fingerprint(&format!("{} {workflow} {job}", plan.release));
        Self {
            series: format!("bundle-{}-{}", plan.release.major_minor(), plan.platform),
            job: text::truncated(&job_hash, 8).to_owned(),
            selection: text::fingerprint(&text::list(plan.packages.iter().map(key_of))),
        }
    }

    /// It has the place of a package's store key in the cache key.
    pub fn store_key(&self) -> String {
        format!("{}-{}-{}", self.series, self.job, self.selection)
    }
}

impl Directory {
    /// What the newest bundles of this selection, job and series list. Jobs that save at once do
    /// not list each other's packages, so the series' newest alone would not do.
    pub fn fetch(name: &BundleName, service: &Service, progress: &Progress) -> Result<Self> {
        let of_job = format!("{}-{}", name.series, name.job);
        let prefixes = [&name.store_key(), &of_job, &name.series].map(|start| key::prefix(start));
        let directories = map_parallel(&prefixes, prefixes.len(), |prefix| {
            Self::of_newest(prefix, service, progress)
        })?;
        let mut all = Self::default();
        for directory in directories {
            all.members.extend(directory.members);
        }
        Ok(all)
    }

    fn of_newest(prefix: &str, service: &Service, progress: &Progress) -> Result<Self> {
        let Some(hit) = service.find_newest(prefix)? else {
            return Ok(Self::default());
        };
        let body = service.open(&hit, 0, Some(LARGEST_HEADER as u64), progress);
        match body.and_then(|mut body| Self::read(&mut body, &hit.key)) {
            Err(error) if is_spoiled(&error) => {
                debug!("passing over the bundle {}: {error}", hit.key);
                Ok(Self::default())
            }
            outcome => outcome,
        }
    }

    pub fn read(input: &mut impl Read, own_key: &str) -> Result<Self> {
        let mut start = [0; START.len()];
        let mut length = [0; 4];
        input.read_exact(&mut start).map_err(damaged)?;
        input.read_exact(&mut length).map_err(damaged)?;
        if start != START {
            return Err(Error::integrity("it is not in our format"));
        }
        let mut json = Vec::new();
        let length = u64::from(u32::from_le_bytes(length));
        input.take(length).read_to_end(&mut json).map_err(damaged)?;
        let mut directory: Self =
            serde_json::from_slice(&json).map_err(|cause| damaged(cause.into()))?;
        for member in directory.members.values_mut() {
            if member.bundle.is_empty() {
                member.bundle = own_key.to_owned();
                member.start = member.start.saturating_add(header_size(json.len()) as u64);
            }
        }
        // These keys go into requests.
        directory
            .members
            .retain(|_, member| key::is_plain(&member.bundle));
        Ok(directory)
    }

    fn to_header(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).unwrap_or_default();
        [&START[..], &(json.len() as u32).to_le_bytes(), &json].concat()
    }
}

fn header_size(json_size: usize) -> usize {
    START.len() + size_of::<u32>() + json_size
}

pub struct BundleWriter {
    file: File,
    path: PathBuf,
    size: u64,
    own: Directory,
}

impl BundleWriter {
    pub fn new(scratch: &Path) -> Result<Self> {
        let path = scratch.join("bundle");
        Ok(Self {
            file: File::create(&path).cannot("create", &path)?,
            path,
            size: 0,
            own: Directory::default(),
        })
    }

    pub fn add(&mut self, store_key: &str, packed: &Packed) -> Result<()> {
        let entry = packed.reader_at(0);
        let copied = entry.and_then(|mut entry| io::copy(&mut entry, &mut self.file));
        let member = Member {
            bundle: String::new(),
            start: self.size,
            size: copied.cannot("write", &self.path)?,
        };
        self.size += member.size;
        self.own.members.insert(store_key.to_owned(), member);
        Ok(())
    }

    /// `earlier` lists the packages of other bundles.
    pub fn finish(self, mut earlier: Directory) -> Packed {
        earlier.members.extend(self.own.members.clone());
        let mut header = earlier.to_header();
        if header.len() > LARGEST_HEADER {
            header = self.own.to_header();
        }
        Packed::new(header, self.path, self.size)
    }
}
