//! Streams a cache entry into a staging folder.
//!
//! It succeeds only if the entry was made for this package, and every file has its listed hash.

use std::io::{self, Read};

use tracing::debug;

use super::decoder::{FrameDecoder, IdleDecoders};
use super::format::{Frame, Index, WINDOW_LOG};
use super::service::{Hit, Service};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::base::stream::Stream;
use crate::fetch::{Body, Progress};
use crate::model::{Listing, Observed, Package};
use crate::select::key_of;
use crate::store::{Contents, Provenance, Staging};
use crate::unpack::parallel::{self, Block, BlockDecoders};
use crate::unpack::{TreeWriter, damaged};

pub struct Restored {
    pub contents: Contents,
    /// The size of the cache entry.
    pub size: u64,
}

/// Where a package's entry lies: it is all of a cache entry, or a part of a bundle.
pub struct EntryLocation {
    pub hit: Hit,
    pub start: u64,
    pub end: Option<u64>,
}

pub fn restore(
    service: &Service,
    location: &EntryLocation,
    package: &Package,
    staging: &Staging,
    progress: &Progress,
) -> Result<Restored> {
    let store_key = key_of(package);
    let mut download = EntryDownload {
        body: service.open(&location.hit, location.start, location.end, progress)?,
        service,
        location,
        progress,
        position: 0,
        renewed_at: None,
    };
    let tree = TreeWriter::new(&staging.files(), package.platform.name_rules(), None);
    let index = unpack(&mut download, &store_key, &tree)?;
    if !has_planned_digests(package, &index.downloads) {
        return Err(Error::integrity("the entry was made from another download"));
    }
    Ok(Restored {
        contents: Contents {
            provenance: Provenance::Cache,
            downloads: index.downloads,
            listing: tree.finish(),
        },
        size: download.position,
    })
}

/// Whether an entry's downloads are the package's, as far as the plan knows their SHA-256.
fn has_planned_digests(package: &Package, downloads: &[Option<Observed>]) -> bool {
    if downloads.len() != package.downloads.len() {
        return false;
    }
    for (planned, observed) in package.downloads.iter().zip(downloads) {
        let observed_sha256 = observed.as_ref().map(|observed| observed.sha256);
        if planned.sha256.is_some() && planned.sha256 != observed_sha256 {
            return false;
        }
    }
    true
}

/// Writes the entry in `input` to `tree`, and returns its index.
pub fn unpack(input: &mut (impl Read + Send), store_key: &str, tree: &TreeWriter) -> Result<Index> {
    let index = Index::read(input)?;
    if index.key != store_key {
        return Err(Error::integrity("the entry holds another package"));
    }
    let listing = &index.listing;
    TreeWriter::check_limits(listing.files.len() + listing.links.len(), listing.size())?;
    parallel::run(
        |decoders| split_frames(input, &index.frames, decoders),
        |decoded| write_files(decoded, listing, tree),
    )?;
    for (link, target) in &listing.links {
        tree.link(link, &paths::relative(link, target))?;
    }
    Ok(index)
}

/// Passes each frame to a decoder of its own.
fn split_frames(
    input: &mut impl Read,
    frames: &[Frame],
    decoders: &BlockDecoders,
) -> io::Result<()> {
    let idle = IdleDecoders::default();
    for frame in frames {
        let decoder = FrameDecoder::new(&idle);
        let block = Block {
            compressed_size: Some(frame.packed_size),
            decoded_size: Some(frame.plain_size),
            decoder_memory: frame.plain_size.min(1 << WINDOW_LOG) as usize,
        };
        let mut block_input = decoders.open(&block, decoder)?;
        block_input.copy(input, frame.packed_size)?;
        block_input.close()?;
    }
    Ok(())
}

/// Cuts the decoded bytes into the listed files.
fn write_files(decoded: &mut dyn Stream, listing: &Listing, tree: &TreeWriter) -> Result<()> {
    for (name, info) in &listing.files {
        let written = tree.file(name, info.size, info.mtime, info.executable, decoded)?;
        if written.as_ref() != Some(info) {
            let message = format!("the entry is corrupt: {name} has the wrong hash");
            return Err(Error::integrity(message));
        }
    }
    Ok(())
}

/// An entry's bytes. Its signed URL lasts ten minutes, and is renewed if it expires on the way.
struct EntryDownload<'a> {
    body: Body<'a>,
    service: &'a Service<'a>,
    location: &'a EntryLocation,
    progress: &'a Progress<'a>,
    position: u64,
    /// The position at the last renewal.
    renewed_at: Option<u64>,
}

impl Read for EntryDownload<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.body.read(buffer) {
                Ok(length) => {
                    self.position += length as u64;
                    (self.progress)(length as u64)?;
                    return Ok(length);
                }
                Err(cause) => self.recover_from(damaged(cause))?,
            }
        }
    }
}

impl EntryDownload<'_> {
    /// Resumes from a new URL if the old one has expired. Otherwise it returns the error.
    fn recover_from(&mut self, error: Error) -> Result<()> {
        let is_denied = matches!(error.status, Some(401 | 403));
        let was_just_renewed = self.renewed_at == Some(self.position);
        if !is_denied || was_just_renewed {
            return Err(error);
        }
        let key = &self.location.hit.key;
        debug!(
            "renewing the URL of {key}, which expired at byte {}",
            self.position
        );
        let Some(hit) = self.service.find_exactly(key)? else {
            return Err(error);
        };
        let start = self.location.start.saturating_add(self.position);
        self.body = self
            .service
            .open(&hit, start, self.location.end, self.progress)?;
        self.renewed_at = Some(self.position);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;

    use super::*;
    use crate::base::paths::NameRules;
    use crate::cache::pack::pack;
    use crate::store::{Entry, Store};

    type Files = BTreeMap<String, Vec<u8>>;

    fn some_files() -> impl Strategy<Value = Files> {
        btree_map("[a-c]/[d-f]{1,2}", vec(0..4u8, 0..300), 0..5)
    }

    fn tree_in(staging: &Staging) -> TreeWriter {
        TreeWriter::new(&staging.files(), NameRules::HOST, None)
    }

    fn add_entry(store: &Store, files: &Files) -> Entry {
        let staging = store.stage("key").unwrap();
        let tree = tree_in(&staging);
        for (name, content) in files {
            let size = content.len() as u64;
            tree.file(name, size, 1000, true, &mut &content[..])
                .unwrap();
        }
        tree.link("g/link", "../a/d").unwrap();
        let contents = Contents {
            provenance: Provenance::Origin,
            downloads: Vec::new(),
            listing: tree.finish(),
        };
        store.commit(staging, contents).unwrap()
    }

    fn packed_bytes(store: &Store, entry: &Entry, frame_size: usize) -> Vec<u8> {
        let packed = pack(entry, store.root(), frame_size).unwrap();
        let mut reader = packed.reader_at(0).unwrap();
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    /// `None` if the bytes are refused.
    fn unpacked(store: &Store, mut bytes: &[u8]) -> Option<Listing> {
        let staging = store.stage("copy").unwrap();
        let tree = tree_in(&staging);
        unpack(&mut bytes, "key", &tree).ok()?;
        Some(tree.finish())
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn an_entry_comes_back_whole_or_not_at_all(
            files in some_files(),
            frame_size in 50..500usize,
            place: prop::sample::Index,
        ) {
            let dir = tempfile::tempdir().unwrap();
            let store = Store::new(dir.path(), &[]);
            let entry = add_entry(&store, &files);
            let original = &entry.contents.listing;
            let mut bytes = packed_bytes(&store, &entry, frame_size);
            prop_assert_eq!(unpacked(&store, &bytes), Some(original.clone()));

            let position = place.index(bytes.len());
            prop_assert_eq!(unpacked(&store, &bytes[..position]), None);

            bytes[position] ^= 0x10;
            if let Some(listing) = unpacked(&store, &bytes) {
                prop_assert_eq!(&listing, original);
            }
        }
    }
}
