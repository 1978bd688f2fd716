//! Adds the notices to a wheel, which travels without the rest of its release.

use std::fs::{self, File};
use std::io::{self, Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

pub fn add_notices(wheel: &Path, notices: &str) -> Result<()> {
    let mut old = ZipArchive::new(File::open(wheel)?)?;
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    let mut record = None;
    for index in 0..old.len() {
        let member = old.by_index(index)?;
        let name = member.name()?.into_owned();
        match name.strip_suffix(".dist-info/RECORD") {
            Some(stem) => record = Some((format!("{stem}.dist-info"), io::read_to_string(member)?)),
            None => new.raw_copy_file(member)?,
        }
    }
    let (folder, lines) = record.with_context(|| format!("{} has no RECORD", wheel.display()))?;
    let path = format!("{folder}/licenses/NOTICES.txt");
    let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(notices));
    new.start_file(&path, SimpleFileOptions::default())?;
    new.write_all(notices.as_bytes())?;
    new.start_file(format!("{folder}/RECORD"), SimpleFileOptions::default())?;
    write!(new, "{path},sha256={digest},{}\n{lines}", notices.len())?;
    Ok(fs::write(wheel, new.finish()?.into_inner())?)
}
