//! Debian packages and their index.

use std::collections::BTreeSet;
use std::path::Path;

use crate::archive::{Archive, EntryType, Format, compress};
use crate::{sha256, write};

pub struct DebPackage {
    name: String,
    version: String,
    depends: Option<String>,
    data_tar_gz: Vec<u8>,
}

impl DebPackage {
    pub fn new(name: &str, version: &str, files: Archive) -> Self {
        // dpkg requires every folder to be listed before its files.
        let mut data = parent_folders(&files);
        data.0.extend(files.0);
        Self {
            name: name.into(),
            version: version.into(),
            depends: None,
            data_tar_gz: data.under(".").pack(Format::Gzip),
        }
    }

    pub fn depends(self, depends: &str) -> Self {
        Self {
            depends: Some(depends.into()),
            ..self
        }
    }

    fn control(&self) -> String {
        let mut control = format!("Package: {}\n", self.name);
        control += &format!("Version: {}\n", self.version);
        control += "Architecture: amd64\n";
        if let Some(depends) = &self.depends {
            control += &format!("Depends: {depends}\n");
        }
        control += "Maintainer: none\n";
        control += "Description: a stand-in\n";
        control
    }

    pub fn pack(&self) -> Vec<u8> {
        let control_tar_gz = Archive::new()
            .file("./control", self.control())
            .pack(Format::Gzip);
        let members: [(&str, &[u8]); 3] = [
            ("debian-binary", b"2.0\n"),
            ("control.tar.gz", &control_tar_gz),
            ("data.tar.gz", &self.data_tar_gz),
        ];
        let mut builder = ar::Builder::new(Vec::new());
        for (name, content) in members {
            let header = ar::Header::new(name.into(), content.len() as u64);
            builder.append(&header, content).unwrap();
        }
        builder.into_inner().unwrap()
    }
}

/// An archive of the folders that hold `files`, parents first.
fn parent_folders(files: &Archive) -> Archive {
    let mut paths = BTreeSet::new();
    for file in &files.0 {
        for (slash, _) in file.path.match_indices('/') {
            paths.insert(&file.path[..=slash]);
        }
    }
    let mut folders = Archive::new();
    for path in paths {
        folders = folders.member(path, EntryType::Directory, 0o755, "");
    }
    folders
}

/// Writes the packages into `dir`, and their index into its subfolder `list_dir`.
pub fn publish(dir: &Path, list_dir: &str, packages: &[DebPackage]) {
    let mut index = String::new();
    for package in packages {
        let file = format!("{}_{}_amd64.deb", package.name, package.version);
        let bytes = package.pack();
        index += &package.control();
        index += &format!("Filename: ./{file}\n");
        index += &format!("Size: {}\n", bytes.len());
        index += &format!("SHA256: {}\n\n", sha256(&bytes));
        write(dir.join(file), bytes);
    }
    let compressed = compress(index.as_bytes(), Format::Gzip);
    write(dir.join(list_dir).join("Packages"), index);
    write(dir.join(list_dir).join("Packages.gz"), compressed);
}
