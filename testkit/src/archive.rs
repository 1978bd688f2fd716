//! Builds archives with any content, including unsafe paths and links.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use liblzma::stream::MtStreamBuilder;
use liblzma::write::XzEncoder;
pub use tar::EntryType;
use zip::write::SimpleFileOptions;

/// Fixed, so that the same members always give the same bytes.
const MTIME: u64 = 1_700_000_001;
const XZ_BLOCK_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Tar,
    Gzip,
    /// In blocks of 1 MiB.
    Xz,
    Zstd,
    Zip,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Tar, Self::Gzip, Self::Xz, Self::Zstd, Self::Zip];
}

#[derive(Clone, Default)]
pub struct Archive(pub Vec<Member>);

#[derive(Clone)]
pub struct Member {
    pub path: String,
    pub kind: EntryType,
    pub mode: u32,
    /// The content, or a link's target.
    pub data: Vec<u8>,
}

impl Archive {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn member(
        mut self,
        path: &str,
        kind: EntryType,
        mode: u32,
        data: impl AsRef<[u8]>,
    ) -> Self {
        self.0.push(Member {
            path: path.into(),
            kind,
            mode,
            data: data.as_ref().to_vec(),
        });
        self
    }

    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.member(path, EntryType::Regular, 0o644, content)
    }

    pub fn program(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.member(path, EntryType::Regular, 0o755, content)
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        self.member(path, EntryType::Symlink, 0o777, target)
    }

    /// An archive of files, each of which contains its own path.
    pub fn of(paths: &[&str]) -> Self {
        let mut archive = Self::new();
        for path in paths {
            archive = archive.file(path, path);
        }
        archive
    }

    /// Moves every member into the folder `top`.
    pub fn under(mut self, top: &str) -> Self {
        for member in &mut self.0 {
            member.path = format!("{top}/{}", member.path);
        }
        self
    }

    pub fn pack(&self, format: Format) -> Vec<u8> {
        if format == Format::Zip {
            self.zip()
        } else {
            compress(&self.tar(), format)
        }
    }

    fn tar(&self) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for member in &self.0 {
            member.append_to_tar(&mut builder);
        }
        builder.into_inner().unwrap()
    }

    fn zip(&self) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for member in &self.0 {
            member.append_to_zip(&mut writer);
        }
        writer.finish().unwrap().into_inner()
    }
}

impl Member {
    fn append_to_tar(&self, builder: &mut tar::Builder<Vec<u8>>) {
        let mut header = tar::Header::new_gnu();
        let mut content: &[u8] = &[];
        if self.kind.is_file() {
            content = &self.data;
        } else {
            header.set_link_name_literal(&self.data).unwrap();
        }
        header.set_entry_type(self.kind);
        header.set_mode(self.mode);
        header.set_mtime(MTIME);
        header.set_size(content.len() as u64);

        // The tar crate refuses unsafe paths, so a path that fits goes straight into the header.
        let path = &self.path;
        let name_field = &mut header.as_old_mut().name;
        if path.len() <= name_field.len() {
            name_field[..path.len()].copy_from_slice(path.as_bytes());
            header.set_cksum();
            builder.append(&header, content).unwrap();
        } else {
            builder.append_data(&mut header, path, content).unwrap();
        }
    }

    fn append_to_zip(&self, writer: &mut zip::ZipWriter<Cursor<Vec<u8>>>) {
        let options = SimpleFileOptions::default()
            .unix_permissions(self.mode)
            .last_modified_time(zip::DateTime::default());
        if self.kind.is_symlink() {
            let target = String::from_utf8_lossy(&self.data);
            writer.add_symlink(&self.path, target, options).unwrap();
        } else {
            let options = options.compression_level(Some(1));
            writer.start_file(&self.path, options).unwrap();
            writer.write_all(&self.data).unwrap();
        }
    }
}

/// Compresses at the fastest level. `Tar` and `Zip` leave the bytes as they are.
pub fn compress(plain: &[u8], format: Format) -> Vec<u8> {
    match format {
        Format::Tar | Format::Zip => plain.to_vec(),
        Format::Gzip => {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(plain).unwrap();
            encoder.finish().unwrap()
        }
        Format::Zstd => {
            let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
            encoder.write_all(plain).unwrap();
            encoder.finish().unwrap()
        }
        Format::Xz => {
            let stream = MtStreamBuilder::new()
                .preset(0)
                .block_size(XZ_BLOCK_BYTES)
                .encoder()
                .unwrap();
            let mut encoder = XzEncoder::new_stream(Vec::new(), stream);
            encoder.write_all(plain).unwrap();
            encoder.finish().unwrap()
        }
    }
}

/// Bytes that do not compress, and are the same for a seed.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
