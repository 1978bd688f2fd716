//! Streams an entry into the store, checking each file's hash.

use std::io::{self, Read};

use zstd::stream::raw::{DParameter, Decoder, InBuffer, Operation, OutBuffer};

use super::format::{Index, WINDOW_LOG};
use super::service::{Hit, Service};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::fetch::{Body, Progress};
use crate::model::Package;
use crate::store::{Contents, Provenance, Staging};
use crate::unpack::TreeWriter;
use crate::unpack::parallel::{self, Block, BlockDecoders, Decode};

/// The contents, and the size of the entry.
pub fn restore(
    service: &Service,
    hit: &Hit,
    package: &Package,
    staging: &Staging,
    progress: &Progress,
) -> Result<(Contents, u64)> {
    let mut blob = Blob {
        body: service.open(hit, 0)?,
        service,
        hit,
        package,
        progress,
        position: 0,
        renewed_at: None,
    };
    let tree = TreeWriter::new(&staging.files(), package.platform.is_windows(), |_| false);
    let index = unpack(&mut blob, &package.key(), &tree)?;
    let is_its_own =
        |(planned, observed): (&crate::model::Download, &Option<crate::model::Observed>)| {
            planned.sha256.as_ref().is_none_or(|digest| {
                observed
                    .as_ref()
                    .is_some_and(|observed| observed.sha256 == *digest)
            })
        };
    if index.downloads.len() != package.downloads.len()
        || !package
            .downloads
            .iter()
            .zip(&index.downloads)
            .all(is_its_own)
    {
        return Err(Error::integrity("the entry was made from another download"));
    }
    Ok((
        Contents {
            provenance: Provenance::Cache,
            downloads: index.downloads,
            listing: tree.finish(),
        },
        blob.position,
    ))
}

pub fn unpack(input: &mut (impl Read + Send), store_key: &str, tree: &TreeWriter) -> Result<Index> {
    let index = Index::read(input)?;
    if index.key != store_key {
        return Err(Error::integrity("the entry holds another package"));
    }
    TreeWriter::admit(
        index.listing.files.len() + index.listing.links.len(),
        index.listing.size(),
    )?;
    parallel::run(
        |lanes| split(input, &index, lanes),
        |plain| {
            index.listing.files.iter().try_for_each(|(name, facts)| {
                match tree
                    .file(name, facts.size, facts.mtime, facts.executable, &mut *plain)?
                    .as_ref()
                    == Some(facts)
                {
                    true => Ok(()),
                    false => Err(Error::integrity(format!(
                        "the entry is corrupt: {name} has the wrong hash"
                    ))),
                }
            })
        },
    )?;
    index
        .listing
        .links
        .iter()
        .try_for_each(|(link, target)| tree.link(link, &paths::relative(link, target)))?;
    Ok(index)
}

fn split(input: &mut impl Read, index: &Index, lanes: &BlockDecoders) -> io::Result<()> {
    for &(packed, plain) in &index.frames {
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(WINDOW_LOG))?;
        let block = Block {
            packed: Some(packed),
            plain: Some(plain),
            window: plain.min(1 << WINDOW_LOG) as usize,
        };
        let mut feed = lanes.open(&block, decoder)?;
        feed.copy(input, packed)?;
        feed.close()?;
    }
    Ok(())
}

impl Decode for Decoder<'static> {
    fn decode(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<usize> {
        let (mut input, filled) = (InBuffer::around(input), output.len());
        self.run(&mut input, &mut OutBuffer::around_pos(output, filled))?;
        Ok(input.pos())
    }
}

/// An entry's bytes. Its URL lasts ten minutes, and is renewed where it runs out.
struct Blob<'a> {
    body: Body,
    service: &'a Service<'a>,
    hit: &'a Hit,
    package: &'a Package,
    progress: &'a Progress<'a>,
    position: u64,
    renewed_at: Option<u64>,
}

impl Read for Blob<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.body.read(buffer).map_err(crate::unpack::damaged) {
            Ok(length) => {
                self.position += length as u64;
                (self.progress)(length as u64)?;
                Ok(length)
            }
            Err(error)
                if matches!(error.status, Some(401 | 403))
                    && self.renewed_at != Some(self.position) =>
            {
                let renewed = self
                    .service
                    .find(&self.package.key())?
                    .filter(|renewed| renewed.key == self.hit.key)
                    .ok_or(error)?;
                (self.body, self.renewed_at) = (
                    self.service.open(&renewed, self.position)?,
                    Some(self.position),
                );
                self.read(buffer)
            }
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::Store;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn an_entry_comes_back_whole_or_not_at_all(
            files in prop::collection::btree_map("[a-c]/[d-f]{1,2}", prop::collection::vec(0..4u8, 0..300), 0..5),
            frame_size in 50..500usize,
            flipped: prop::sample::Index,
        ) {
            let dir = tempfile::tempdir().unwrap();
            let store = Store::new(dir.path(), &[]);
            let tree_in = |staging: &Staging| TreeWriter::new(&staging.files(), false, |_| false);
            let staging = store.stage("key").unwrap();
            let tree = tree_in(&staging);
            for (name, content) in &files {
                tree.file(name, content.len() as u64, 1000, true, &content[..]).unwrap();
            }
            tree.link("g/link", "../a/d").unwrap();
            let contents = Contents { provenance: Provenance::Origin, downloads: Vec::new(), listing: tree.finish() };
            let entry = store.commit(staging, contents).unwrap();
            let mut bytes = Vec::new();
            crate::cache::pack::pack(&entry, dir.path(), frame_size).unwrap().reader().unwrap().read_to_end(&mut bytes).unwrap();

            let restored = |bytes: &[u8]| {
                let staging = store.stage("copy").unwrap();
                let tree = tree_in(&staging);
                unpack(&mut &*bytes, "key", &tree).ok().map(|_| tree.finish())
            };
            prop_assert_eq!(restored(&bytes), Some(entry.contents.listing.clone()));
            prop_assert_eq!(restored(&bytes[..flipped.index(bytes.len())]), None);
            *flipped.get_mut(&mut bytes) ^= 0x10;
            prop_assert!(restored(&bytes).is_none_or(|listing| listing == entry.contents.listing));
        }
    }
}
