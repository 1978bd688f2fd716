//! Unpacks a zip archive, with the entries spread over all cores, the largest first.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Mutex;

use chrono::NaiveDateTime;
use zip::result::ZipError;
use zip::{DateTime, ZipArchive};

use super::error::{damaged, refused, special_file};
use super::tree::{EXECUTE_BITS, TreeWriter};
use crate::base::budget::{CORES, CPU, locked, map_parallel};
use crate::base::error::{Error, IoResult, Result};
use crate::base::stream::Sequential;

const READ_BUFFER_SIZE: usize = 64 * 1024;
/// A link's target is the content of its entry.
const MAX_LINK_SIZE: u64 = 4096;

/// The bits of a Unix mode that give the file's type, and their values.
const FILE_TYPE_BITS: u32 = 0o170_000;
const REGULAR_FILE: u32 = 0o100_000;
const SYMBOLIC_LINK: u32 = 0o120_000;
/// An archive that was made on Windows has no modes.
const NO_MODE: u32 = 0;

type Archive = ZipArchive<BufReader<File>>;

pub fn extract(path: &Path, tree: &TreeWriter) -> Result<()> {
    let mut archive = open(path)?;
    let indexes = list_largest_first(&mut archive)?;

    // Each thread needs an open archive of its own. Opening one parses the index, so they are kept.
    let idle_archives = Mutex::new(vec![archive]);
    map_parallel(&indexes, *CORES, |&index| -> Result<()> {
        let _core = CPU.acquire(1);
        let idle = locked(&idle_archives).pop();
        let mut archive = match idle {
            Some(archive) => archive,
            None => open(path)?,
        };
        extract_entry(&mut archive, index, tree)?;
        locked(&idle_archives).push(archive);
        Ok(())
    })?;
    Ok(())
}

/// Writes only the files to which `rename` gives a path, and reads no others. Together they may
/// unpack to `limit` bytes.
pub fn extract_some(
    input: impl Read + Seek,
    tree: &TreeWriter,
    limit: u64,
    rename: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let mut archive = ZipArchive::new(input).map_err(damaged_zip)?;
    let mut total_size: u64 = 0;
    for index in 0..archive.len() {
        let listed = archive.by_index_data(index).map_err(damaged_zip)?;
        let name = String::from_utf8_lossy(listed.name_raw()).into_owned();
        let Some(path) = rename(&name) else {
            continue;
        };
        let mut entry = archive.by_index(index).map_err(damaged_zip)?;
        let size = entry.size();
        total_size = total_size.saturating_add(size);
        if total_size > limit {
            return Err(refused(format!("`{name}` is larger than expected")));
        }
        let mtime = entry.last_modified().map_or(0, unix_seconds);
        tree.file(&path, size, mtime, false, &mut Sequential(&mut entry))?;
    }
    Ok(())
}

fn open(path: &Path) -> Result<Archive> {
    let file = File::open(path).cannot("read", path)?;
    ZipArchive::new(BufReader::with_capacity(READ_BUFFER_SIZE, file)).map_err(damaged_zip)
}

/// Lists the entries' indexes, and refuses an archive that announces more than the limits.
fn list_largest_first(archive: &mut Archive) -> Result<Vec<usize>> {
    // Each entry's size costs a read, so their number is checked first.
    TreeWriter::check_limits(archive.len(), 0)?;
    let mut sizes = Vec::with_capacity(archive.len());
    let mut total_size: u64 = 0;
    for index in 0..archive.len() {
        let size = archive.by_index_raw(index).map_err(damaged_zip)?.size();
        total_size = total_size.saturating_add(size);
        sizes.push(size);
    }
    TreeWriter::check_limits(sizes.len(), total_size)?;
    let mut indexes: Vec<usize> = (0..sizes.len()).collect();
    indexes.sort_by_key(|&index| sizes[index]);
    indexes.reverse();
    Ok(indexes)
}

fn extract_entry(archive: &mut Archive, index: usize, tree: &TreeWriter) -> Result<()> {
    let mut entry = archive.by_index(index).map_err(damaged_zip)?;
    let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
    let is_folder = name.ends_with(['/', '\\']);
    if is_folder {
        return tree.skip(&name, 0);
    }
    let mode = entry.unix_mode().unwrap_or(NO_MODE);
    match mode & FILE_TYPE_BITS {
        REGULAR_FILE | NO_MODE => {
            let mtime = entry.last_modified().map_or(0, unix_seconds);
            let executable = mode & EXECUTE_BITS != 0;
            let size = entry.size();
            let written = tree.file(&name, size, mtime, executable, &mut Sequential(&mut entry))?;
            if written.is_some() {
                expect_end(&mut entry, &name)?;
            }
            Ok(())
        }
        SYMBOLIC_LINK => {
            let target = io::read_to_string(entry.take(MAX_LINK_SIZE)).map_err(damaged)?;
            tree.link(&name, &target)
        }
        _ => Err(special_file(&name)),
    }
}

/// Reading past an entry's last byte also makes the zip crate verify its CRC.
fn expect_end(entry: &mut impl Read, name: &str) -> Result<()> {
    let extra_bytes = entry.read(&mut [0]).map_err(damaged)?;
    if extra_bytes > 0 {
        return Err(refused(format!("`{name}` is longer than its header says")));
    }
    Ok(())
}

/// A zip's times have no zone, and are taken as UTC. An invalid one gives 0.
fn unix_seconds(time: DateTime) -> u64 {
    let Ok(time) = NaiveDateTime::try_from(time) else {
        return 0;
    };
    u64::try_from(time.and_utc().timestamp()).unwrap_or(0)
}

fn damaged_zip(cause: ZipError) -> Error {
    match cause {
        // It may hold the error of a download.
        ZipError::Io(cause) => damaged(cause),
        other => damaged(other.into()),
    }
}
