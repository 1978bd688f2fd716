//! Checks that NVIDIA's server has each wheel of headers.yaml, with its digest, and serves ranges.

use std::fs;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

use super::audit::{finish, last_line, size_on_server};
use super::{headers, wheel_contents};
use crate::cmd;
use crate::files::scratch_dir;
use crate::shell::Run;

pub const SERVER: &str = "https://pypi.nvidia.com";
const RANGE_SIZE: usize = 1 << 20;

pub fn run(base: &str) -> Result<()> {
    let base = base.trim_end_matches('/');
    let mut faults = Vec::new();
    for version in headers::read_pins()?.values() {
        for pin in &version.wheels {
            let project = pin.file.split('-').next().unwrap_or_default();
            let url = format!("{base}/{}/{}", project.replace('_', "-"), pin.file);
            if let Err(error) = check(&url, &pin.sha256) {
                faults.push(format!("{url}: {}", last_line(&error)));
            }
        }
    }
    finish(&faults)
}

fn check(url: &str, pinned: &str) -> Result<()> {
    let file = CurlFile {
        url,
        size: size_on_server(url)?.parse().context("it has no size")?,
        position: 0,
    };
    // The zip crate would hide why a read failed.
    file.range(0, 1)?;
    let mut zip = ZipArchive::new(BufReader::with_capacity(RANGE_SIZE, file))?;
    let actual = wheel_contents::read_headers(&mut zip)?.sha256;
    ensure!(actual == pinned, "its headers have the digest {actual}");
    Ok(())
}

/// A file on a server, of which each read is a request.
struct CurlFile<'a> {
    url: &'a str,
    size: u64,
    position: u64,
}

impl CurlFile<'_> {
    fn range(&self, start: u64, end: u64) -> Result<Vec<u8>> {
        let dir = scratch_dir()?;
        let saved = dir.path().join("range");
        let status = cmd!("curl", "--fail", "--silent", "--show-error", "--location")
            .args(["--retry", "5", "--max-time", "120"])
            .args(["--range", &format!("{start}-{}", end - 1)])
            .args(["--write-out", "%{http_code}", "--url", self.url, "--output"])
            .arg(&saved)
            .read_stdout()?;
        ensure!(status == "206", "the server ignores ranges");
        Ok(fs::read(saved)?)
    }
}

impl Read for CurlFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end = self.size.min(self.position + buffer.len() as u64);
        if end <= self.position {
            return Ok(0);
        }
        let bytes = self.range(self.position, end).map_err(io::Error::other)?;
        let length = bytes.as_slice().read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for CurlFile<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(offset) => self.size.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use testkit::archive::{Archive, Format};
    use testkit::{Server, serve_folder};

    use super::*;

    #[test]
    fn other_headers_a_missing_wheel_and_ignored_ranges_are_faults() {
        let dir = tempfile::tempdir().unwrap();
        let wheel = Archive::new()
            .file("nvidia/a/include/a.h", "a")
            .file("nvidia/a/lib/liba.so.1", "kernels")
            .file("a.dist-info/License.txt", "a");
        fs::write(dir.path().join("a.whl"), wheel.pack(Format::Zip)).unwrap();
        let hash = blake3::hash(b"a");
        let lines = format!("{hash}  LICENSE\n{hash}  include/a.h\n");
        let pinned = testkit::sha256(lines.as_bytes());

        let server = Server::folder(dir.path());
        let url = format!("{}/a.whl", server.url());
        check(&url, &pinned).unwrap();
        let fault = |url: &str, pinned: &str| check(url, pinned).unwrap_err().to_string();
        assert!(fault(&url, "another").contains(&pinned));
        assert!(fault(&format!("{url}2"), &pinned).contains("404"));
        let dir = dir.path().to_owned();
        let server = Server::new(move |request| serve_folder(&dir, &request.without_range()));
        assert!(fault(&format!("{}/a.whl", server.url()), &pinned).contains("ignores ranges"));
    }
}
