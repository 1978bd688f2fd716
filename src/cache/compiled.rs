//! A job's results of nvcc, as one entry: a tar archive of result files, each named by its key.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use lazy_regex::regex_captures;
use serde::{Deserialize, Serialize};

use super::pack::Packed;
use super::service::{Purpose, Service};
use super::speed::Speed;
use super::{key, upload};
use crate::base::error::{Error, IoResult, Result};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::compiler_cache::{CallOutcome, CallRecord, ResultFolder, Shelf};
use crate::model::Plan;
use crate::request::Context;
use crate::store::Access;

/// How its name starts, with the format's version.
const STEM: &str = "compiled1";
const SIZE_LIMIT: u64 = 1_000_000_000;
/// A member's header, and the most padding that can follow it.
const OVERHEAD: u64 = 1024;
const KEY_LENGTH: usize = 2 * blake3::OUT_LEN;

/// The same for every run of one job, whatever its branch.
#[derive(Clone, Serialize, Deserialize)]
pub struct CompiledEntry(String);

impl CompiledEntry {
    /// `number` tells apart a job's toolkits of one release.
    pub fn of(plan: &Plan, number: u32, vars: &Vars) -> Self {
        let get = |name| vars.get(name).unwrap_or_default();
        // This names the workflow's file, and after the `@` its branch.
        let workflow = vars
            .get("GITHUB_WORKFLOW_REF")
            .unwrap_or(get("GITHUB_WORKFLOW"));
        let workflow = workflow.split("@refs/").next().unwrap_or_default();
        let (job, row) = (get("GITHUB_JOB"), get("INPUT_JOB-MATRIX"));
        let hash = text::fingerprint(&format!(
            "{workflow}\n{job}\n{row}\n{number}\n{}",
            plan.built_for()
        ));
        Self(format!("{STEM}-{}-{}-{hash}", plan.release, plan.platform))
    }

    /// Of a cache key of this kind, the part that all its generations share.
    pub fn name_in(cache_key: &str) -> Option<&str> {
        let (_, name) =
            regex_captures!(r"^setup-cuda-\d+-(compiled\d+-.+)-[0-9a-f]{8}$", cache_key)?;
        Some(name)
    }

    /// Adds to `restored` the key of each result that arrives, even if the rest then fail to.
    pub fn restore(
        &self,
        folder: &ResultFolder,
        restored: &mut Vec<String>,
        context: &Context,
    ) -> Result<()> {
        let Some(service) = Service::choose(Purpose::Restoring, context) else {
            return Ok(());
        };
        let Some(hit) = service.find(&self.0)? else {
            return Ok(());
        };
        // A slow restore is still far quicker than compiling, so only a crawl is given up.
        let speed = Speed::for_slow_origin(context.settings);
        let _restoring = speed.clock.run();
        let progress = |bytes| speed.check(bytes);
        let body = service.open(&hit, 0, None, &progress)?;
        unpack(body, folder, restored)
            .map_err(|cause| Error::unreachable(format!("the entry cannot be read: {cause}")))
    }

    /// Returns its number of results and its size, or `None` if another job is saving the same.
    pub fn save(
        &self,
        keys: &[String],
        folder: &ResultFolder,
        context: &Context,
    ) -> Result<Option<(usize, u64)>> {
        let Some(service) = Service::choose(Purpose::Saving, context) else {
            return Err(Error::unavailable("the runner names no cache service"));
        };
        let _root_lock = context.store.lock_root(Access::Shared, context.reporter)?;
        let scratch = context.store.scratch(&files::unique())?;
        let archive = scratch.path().join("results.tar");
        let count = pack(keys, folder, &archive, SIZE_LIMIT).cannot("write", &archive)?;
        let size = archive.metadata().cannot("read", &archive)?.len();

        let key = key::for_saving(&self.0, None, context.vars);
        let Some(reservation) = service.reserve(&key, size)? else {
            return Ok(None);
        };
        let packed = Packed::new(Vec::new(), archive, size);
        upload::upload(&service, &reservation, &packed, context)?;
        service.finish(&key, &reservation, size)?;
        Ok(Some((count, size)))
    }
}

/// Nothing is checked but names and sizes, since each result is verified whenever it is used.
fn unpack(
    archive: impl io::Read,
    folder: &ResultFolder,
    restored: &mut Vec<String>,
) -> io::Result<()> {
    let mut archive = tar::Archive::new(archive);
    let mut total = 0u64;
    for member in archive.entries()?.raw(true) {
        let mut member = member?;
        let key = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let size = member.size();
        total = total.saturating_add(size.saturating_add(OVERHEAD));
        if !text::is_hex(&key, KEY_LENGTH) || total > SIZE_LIMIT {
            return Err(io::Error::other("it holds something other than results"));
        }
        folder.add(Shelf::Restored, &key, |file| {
            if io::copy(&mut member, file)? < size {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            Ok(())
        })?;
        restored.push(key);
    }
    Ok(())
}

/// Takes the intact results in order, as far as they fit. Returns their number.
fn pack(keys: &[String], folder: &ResultFolder, to: &Path, limit: u64) -> io::Result<usize> {
    let mut archive = tar::Builder::new(BufWriter::new(File::create(to)?));
    let (mut count, mut total) = (0, 0);
    for key in keys {
        let Some((_, path)) = folder.find(&[Shelf::Compiled, Shelf::Restored], key) else {
            continue;
        };
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if total + size + OVERHEAD <= limit {
            let mut header = tar::Header::new_gnu();
            header.set_size(size);
            archive.append_data(&mut header, key, file)?;
            total += size + OVERHEAD;
            count += 1;
        }
    }
    archive.into_inner()?.flush()?;
    Ok(count)
}

/// The results for the job's next run, the most valuable first. `None` if it has nothing new.
pub fn to_save(
    calls: &[CallRecord],
    restored: &[String],
    has_succeeded: bool,
    folder: &ResultFolder,
) -> Option<Vec<String>> {
    let mut used: Vec<_> = calls.iter().filter(|call| call.key().is_some()).collect();
    used.sort_by(|a, b| b.cost.seconds.total_cmp(&a.cost.seconds));
    let mut keys: Vec<_> = used
        .iter()
        .filter_map(|call| Some(call.key()?.to_string()))
        .collect();

    let restored_keys: HashSet<_> = restored.iter().collect();
    // A restored result that missed was damaged, and has been made again.
    let has_missed = calls
        .iter()
        .any(|call| matches!(call.outcome, CallOutcome::Miss { .. }));
    if !has_missed && keys.iter().all(|key| restored_keys.contains(key)) {
        return None;
    }
    if !has_succeeded || !was_whole_build(calls, restored, folder) {
        keys.extend_from_slice(restored);
    }
    let mut seen = HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    Some(keys)
}

/// A build that had kept its build folder compiles only a few files, and tells nothing of the rest.
fn was_whole_build(calls: &[CallRecord], restored: &[String], folder: &ResultFolder) -> bool {
    let name_of = |source: &str| files::name_of(Path::new(source));
    let mut known = BTreeSet::new();
    for key in restored {
        known.extend(
            folder
                .header(Shelf::Restored, key)
                .map(|header| name_of(&header.source)),
        );
    }
    let mut compiled = BTreeSet::new();
    for call in calls
        .iter()
        .filter(|call| known.contains(&name_of(&call.source)))
    {
        // The job succeeds all the same if the step has `continue-on-error`.
        if matches!(call.outcome, CallOutcome::Failed) {
            return false;
        }
        compiled.insert(name_of(&call.source));
    }
    2 * compiled.len() > known.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_holds_only_as_many_results_as_fit() {
        let root = tempfile::tempdir().unwrap();
        let folder = ResultFolder::in_root(root.path());
        folder.create().unwrap();
        let mut keys = Vec::new();
        let sample = include_bytes!("../../tests/stored/compiled-1.bin");
        unpack(&sample[..], &folder, &mut keys).unwrap();
        let size = folder
            .path_of(Shelf::Restored, &keys[0])
            .metadata()
            .unwrap()
            .len();
        let archive = root.path().join("entry");
        assert_eq!(pack(&keys, &folder, &archive, size + OVERHEAD).unwrap(), 1);
        assert_eq!(pack(&keys, &folder, &archive, size).unwrap(), 0);
    }
}
