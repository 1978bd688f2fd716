//! Debian packages and their index.

use std::collections::BTreeSet;
use std::path::Path;

use crate::archive::{Archive, EntryType, Format, compress};
use crate::{sha256, write};

pub struct DebPackage {
    name: String,
    version: String,
    depends: String,
    data: Vec<u8>,
}

impl DebPackage {
    pub fn new(name: &str, version: &str, files: Archive) -> Self {
        // dpkg wants every folder listed before its files.
        let folders = files.0.iter().flat_map(|file| {
            file.path
                .match_indices('/')
                .map(|(end, _)| &file.path[..=end])
        });
        let folders: BTreeSet<_> = folders.collect();
        let mut all = folders.into_iter().fold(Archive::new(), |all, dir| {
            all.member(dir, EntryType::Directory, 0o755, "")
        });
        all.0.extend(files.0);
        Self {
            name: name.into(),
            version: version.into(),
            depends: String::new(),
            data: all.under(".").pack(Format::Gzip),
        }
    }

    pub fn depends(self, depends: &str) -> Self {
        Self {
            depends: format!("Depends: {depends}\n"),
            ..self
        }
    }

    fn control(&self) -> String {
        let Self {
            name,
            version,
            depends,
            ..
        } = self;
        format!(
            "Package: {name}\nVersion: {version}\nArchitecture: amd64\n{depends}Maintainer: none\nDescription: a stand-in\n"
        )
    }

    pub fn pack(&self) -> Vec<u8> {
        let control = Archive::new()
            .file("./control", self.control())
            .pack(Format::Gzip);
        let mut builder = ar::Builder::new(Vec::new());
        for (name, content) in [
            ("debian-binary", &b"2.0\n"[..]),
            ("control.tar.gz", &control),
            ("data.tar.gz", &self.data),
        ] {
            builder
                .append(&ar::Header::new(name.into(), content.len() as u64), content)
                .unwrap();
        }
        builder.into_inner().unwrap()
    }
}

/// Writes the packages into `dir`, and `Packages.gz` into its subfolder `list_dir`.
pub fn publish(dir: &Path, list_dir: &str, packages: &[DebPackage]) {
    let mut list = String::new();
    for package in packages {
        let (file, bytes) = (
            format!("{}_{}_amd64.deb", package.name, package.version),
            package.pack(),
        );
        list += &format!(
            "{}Filename: ./{file}\nSize: {}\nSHA256: {}\n\n",
            package.control(),
            bytes.len(),
            sha256(&bytes)
        );
        write(dir.join(file), bytes);
    }
    write(dir.join(list_dir).join("Packages"), &list);
    write(
        dir.join(list_dir).join("Packages.gz"),
        compress(list.as_bytes(), Format::Gzip),
    );
}
