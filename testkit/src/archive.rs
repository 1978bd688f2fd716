//! Archives of any content, unsafe ones too.

use std::io::{Cursor, Write};

pub use tar::EntryType;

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

    /// Files whose content is their path.
    pub fn of(paths: &[&str]) -> Self {
        paths
            .iter()
            .fold(Self::new(), |archive, path| archive.file(path, path))
    }

    pub fn under(mut self, top: &str) -> Self {
        self.0
            .iter_mut()
            .for_each(|member| member.path = format!("{top}/{}", member.path));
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
        for Member {
            path,
            kind,
            mode,
            data,
        } in &self.0
        {
            let content = if kind.is_file() { &data[..] } else { &[] };
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(*kind);
            header.set_mode(*mode);
            header.set_mtime(1_700_000_001);
            header.set_size(content.len() as u64);
            if !kind.is_file() {
                header.set_link_name_literal(data).unwrap();
            }
            // The tar crate refuses to write a path that is not safe.
            match header.as_old_mut().name.get_mut(..path.len()) {
                Some(name) => {
                    name.copy_from_slice(path.as_bytes());
                    header.set_cksum();
                    builder.append(&header, content).unwrap();
                }
                None => builder.append_data(&mut header, path, content).unwrap(),
            }
        }
        builder.into_inner().unwrap()
    }

    fn zip(&self) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for Member {
            path,
            kind,
            mode,
            data,
        } in &self.0
        {
            let options = zip::write::SimpleFileOptions::default()
                .unix_permissions(*mode)
                .last_modified_time(zip::DateTime::default());
            if kind.is_symlink() {
                writer
                    .add_symlink(path, String::from_utf8_lossy(data), options)
                    .unwrap();
            } else {
                writer
                    .start_file(path, options.compression_level(Some(1)))
                    .unwrap();
                writer.write_all(data).unwrap();
            }
        }
        writer.finish().unwrap().into_inner()
    }
}

pub fn compress(plain: &[u8], format: Format) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder: Box<dyn Write> = match format {
        Format::Tar | Format::Zip => Box::new(&mut packed),
        Format::Gzip => Box::new(flate2::write::GzEncoder::new(
            &mut packed,
            flate2::Compression::fast(),
        )),
        Format::Zstd => Box::new(zstd::Encoder::new(&mut packed, 1).unwrap().auto_finish()),
        Format::Xz => {
            let stream = liblzma::stream::MtStreamBuilder::new()
                .preset(0)
                .block_size(1 << 20)
                .encoder()
                .unwrap();
            Box::new(liblzma::write::XzEncoder::new_stream(&mut packed, stream).auto_finish())
        }
    };
    encoder.write_all(plain).unwrap();
    drop(encoder);
    packed
}

/// Bytes that do not compress, and are the same for a seed.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
