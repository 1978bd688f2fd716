//! Cuts an xz stream into its blocks, without decoding them, so that each gets a lane.
//!
//! liblzma's threaded decoder has a pool and a memory limit for each stream; lanes share one budget
//! over all packages. Each lane's decoder sees the stream's header and then one block.

use std::io::{self, BufRead, Read};

use liblzma::stream::{Action, IGNORE_CHECK, Stream};

use super::parallel::{Block, BlockDecoders, Decode, Feed};
use crate::base::budget::MIB;

/// `xz -9` needs 65 MiB.
const MOST_MEMORY: usize = 130 * MIB;

impl Decode for Stream {
    fn decode(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<usize> {
        let before = self.total_in();
        self.process_vec(input, output, Action::Run)?;
        Ok((self.total_in() - before) as usize)
    }
}

pub fn split(input: &mut impl BufRead, lanes: &BlockDecoders, skip_check: bool) -> io::Result<()> {
    loop {
        let stream_header: [u8; 12] = bytes(input)?;
        let check_size = match stream_header[7] & 0x0f {
            0 => 0,
            kind => 4 << ((kind - 1) / 3),
        };
        while let [size @ 1..=255] = bytes(input)? {
            let mut header = vec![size; (usize::from(size) + 1) * 4];
            input.read_exact(&mut header[1..])?;
            let decoder = Stream::new_stream_decoder(
                MOST_MEMORY as u64,
                if skip_check { IGNORE_CHECK } else { 0 },
            )?;
            let mut feed = lanes.open(&describe(&header)?, decoder)?;
            feed.push(&stream_header)?;
            feed.push(&header)?;
            let length = copy_lzma2(input, &mut feed)?;
            feed.copy(input, length.next_multiple_of(4) - length + check_size)?;
            feed.close()?;
        }
        skip_index_and_footer(input)?;
        while input.fill_buf()?.first() == Some(&0) {
            input.consume(1);
        }
        if input.fill_buf()?.is_empty() {
            return Ok(());
        }
    }
}

fn describe(header: &[u8]) -> io::Result<Block> {
    const LZMA2: u64 = 0x21;
    let (flags, mut fields) = (header[1], &header[2..]);
    let packed = (flags & 0x40 != 0)
        .then(|| number(&mut fields))
        .transpose()?;
    let plain = (flags & 0x80 != 0)
        .then(|| number(&mut fields))
        .transpose()?;
    let mut window = 0;
    for _ in 0..=flags & 3 {
        let (filter, length) = (number(&mut fields)?, number(&mut fields)?);
        if let (LZMA2, Some(&bits)) = (filter, fields.first()) {
            window = (2 | u64::from(bits & 1)) << (bits.min(40) / 2 + 11);
        }
        fields = fields.get(length as usize..).unwrap_or_default();
    }
    Ok(Block {
        packed,
        plain,
        window: window
            .min(plain.unwrap_or(u64::MAX))
            .min(MOST_MEMORY as u64) as usize,
    })
}

/// Follows the headers of LZMA2's chunks to the block's end, and returns its length.
fn copy_lzma2(input: &mut impl Read, feed: &mut Feed) -> io::Result<u64> {
    let mut total = 0;
    loop {
        let mut header = [0; 6];
        input.read_exact(&mut header[..1])?;
        let (header_length, size_at) = match header[0] {
            0 => return feed.push(&[0]).map(|()| total + 1),
            1 | 2 => (3, 1),
            0x80..0xc0 => (5, 3),
            0xc0.. => (6, 3),
            _ => return Err(io::Error::other("an LZMA2 chunk is malformed")),
        };
        input.read_exact(&mut header[1..header_length])?;
        let size = u64::from(u16::from_be_bytes([header[size_at], header[size_at + 1]])) + 1;
        feed.push(&header[..header_length])?;
        feed.copy(input, size)?;
        total += header_length as u64 + size;
    }
}

fn skip_index_and_footer(input: &mut impl Read) -> io::Result<()> {
    let mut counted = input.take(u64::MAX);
    for _ in 0..number(&mut counted)?.saturating_mul(2) {
        number(&mut counted)?;
    }
    let length = 1 + (u64::MAX - counted.limit());
    let mut tail = vec![0; (length.next_multiple_of(4) - length) as usize + 4 + 12];
    input.read_exact(&mut tail)?;
    if tail.ends_with(b"YZ") {
        Ok(())
    } else {
        Err(io::Error::other("the xz footer is missing"))
    }
}

fn bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn number(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..63).step_by(7) {
        let [byte] = bytes(input)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(value);
        }
    }
    Err(io::Error::other("a number in an xz header is too long"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use liblzma::stream::{Check, MtStreamBuilder};
    use liblzma::write::XzEncoder;

    use super::*;

    fn decoded(mut packed: &[u8]) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        crate::unpack::parallel::run(
            |lanes| split(&mut packed, lanes, false),
            |out| out.read_to_end(&mut plain),
        )?;
        Ok(plain)
    }

    fn packed(plain: &[u8], stream: Stream) -> Vec<u8> {
        let mut encoder = XzEncoder::new_stream(Vec::new(), stream);
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn any_block_layout_decodes_and_damage_shows() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut plain = vec![0; 300_000];
        random.fill(&mut plain);
        plain.extend((0..900_000).map(|n| (n / 1000) as u8));
        let single = packed(&plain, Stream::new_easy_encoder(0, Check::Sha256).unwrap());
        let mut blocks = MtStreamBuilder::new();
        let blocks = packed(
            &plain,
            blocks
                .preset(0)
                .block_size(100_000)
                .check(Check::Crc64)
                .encoder()
                .unwrap(),
        );

        assert!(decoded(&single).unwrap() == plain);
        assert!(decoded(&blocks).unwrap() == plain);
        assert!(decoded(&[&blocks[..], &[0; 8], &single].concat()).unwrap() == plain.repeat(2));
        assert!(decoded(&blocks[..blocks.len() - 5]).is_err());
        let mut flipped = blocks.clone();
        flipped[50_000] ^= 1;
        assert!(decoded(&flipped).is_err());
    }
}
