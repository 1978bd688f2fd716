//! Zip, with the entries spread over all cores, the largest first.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Mutex;

use zip::ZipArchive;

use super::{TreeWriter, damaged, refused};
use crate::base::budget::{CORES, CPU, locked, map_parallel};
use crate::base::error::{IoResult, Result};

type Archive = ZipArchive<BufReader<File>>;

pub fn extract(path: &Path, tree: &TreeWriter) -> Result<()> {
    let open = || {
        let file = BufReader::with_capacity(64 * 1024, File::open(path).cannot("read", path)?);
        ZipArchive::new(file).map_err(|cause| damaged(cause.into()))
    };
    let mut archive = open()?;
    TreeWriter::admit(archive.len(), 0)?;
    let size_of = |index| {
        archive
            .by_index_raw(index)
            .map(|entry| (entry.size(), index))
    };
    let sizes: Result<Vec<_>, _> = (0..open()?.len()).map(size_of).collect();
    let mut sizes = sizes.map_err(|cause| damaged(cause.into()))?;
    TreeWriter::admit(
        sizes.len(),
        sizes
            .iter()
            .fold(0, |sum, (size, _)| size.saturating_add(sum)),
    )?;
    sizes.sort_unstable_by(|a, b| b.cmp(a));

    let idle = Mutex::new(vec![archive]);
    let extract_one = |&(_, index): &(u64, usize)| {
        let _core = CPU.acquire(1);
        let spare = locked(&idle).pop();
        let mut archive = spare.map_or_else(open, Ok)?;
        extract_entry(&mut archive, index, tree)?;
        locked(&idle).push(archive);
        Ok(())
    };
    map_parallel(&sizes, *CORES, extract_one).map(drop)
}

fn extract_entry(archive: &mut Archive, index: usize, tree: &TreeWriter) -> Result<()> {
    const KIND: u32 = 0o170_000;
    let mut entry = archive
        .by_index(index)
        .map_err(|cause| damaged(cause.into()))?;
    let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
    let (mode, size) = (entry.unix_mode().unwrap_or(0), entry.size());
    match mode & KIND {
        _ if name.ends_with(['/', '\\']) => tree.count(&name, 0).map(drop),
        0o120_000 => tree.link(
            &name,
            &io::read_to_string(entry.take(4096)).map_err(damaged)?,
        ),
        0 | 0o100_000 => {
            let time = entry
                .last_modified()
                .and_then(|time| chrono::NaiveDateTime::try_from(time).ok());
            let mtime = time.map_or(0, |time| time.and_utc().timestamp().max(0) as u64);
            let written = tree
                .file(&name, size, mtime, mode & 0o111 != 0, &mut entry)?
                .is_some();
            // Reaching the end checks the CRC.
            match written && entry.read(&mut [0]).map_err(damaged)? > 0 {
                true => Err(refused(format!("`{name}` is longer than its header says"))),
                false => Ok(()),
            }
        }
        _ => Err(refused(format!(
            "`{name}` is a device or another special file"
        ))),
    }
}
