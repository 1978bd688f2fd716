//! Splits an xz file into its blocks without decoding them, so that they decode in parallel.
//!
//! liblzma's own threaded decoder has a pool and a memory limit for each stream, whereas all our
//! packages must share one budget. So each block gets a plain decoder, which is given the stream's
//! header and then that block alone.
//!
//! A file is one or more streams, with zeros between them. Its parts are padded to four bytes:
//!
//! ```text
//! stream = stream header, block..., index, stream footer
//! block  = block header, LZMA2 chunk..., end marker, padding, checksum
//! ```

use std::io::{self, BufRead, Read};

use liblzma::stream::{Action, IGNORE_CHECK, Stream};

use super::parallel::{Block, BlockDecoders, BlockInput, Decode};
use crate::base::budget::MIB;

/// The limit for one decoder. `xz -9` needs 65 MiB.
const MAX_DECODER_MEMORY: u64 = 130 * MIB as u64;

const ALIGNMENT: u64 = 4;

const STREAM_HEADER_SIZE: usize = 12;
/// Where the stream header names the blocks' type of checksum.
const CHECKSUM_TYPE_OFFSET: usize = 7;
const CHECKSUM_TYPE_BITS: u8 = 0x0f;

/// The bits of a block header's flags.
const FILTER_COUNT_BITS: u8 = 0x03;
const HAS_COMPRESSED_SIZE: u8 = 0x40;
const HAS_DECODED_SIZE: u8 = 0x80;

const LZMA2_FILTER_ID: u64 = 0x21;
const LZMA2_END_MARKER: u8 = 0;
const MAX_LZMA2_HEADER_SIZE: usize = 6;

/// The index starts with this byte, where a block header would start with its size.
const INDEX_MARKER: u8 = 0;
const INDEX_CHECKSUM_SIZE: usize = 4;
const STREAM_FOOTER_SIZE: usize = 12;
const FOOTER_MAGIC: &[u8] = b"YZ";

type StreamHeader = [u8; STREAM_HEADER_SIZE];

/// What to do with the checksums in an xz stream.
#[derive(Clone, Copy, PartialEq)]
pub enum Checksums {
    Verify,
    /// For a caller that checks a digest of the whole stream afterwards. A block that the reader
    /// skips is then not decoded at all.
    Skip,
}

impl Decode for Stream {
    fn decode(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<usize> {
        let consumed_before = self.total_in();
        self.process_vec(input, output, Action::Run)?;
        Ok((self.total_in() - consumed_before) as usize)
    }
}

/// Reads `input` to its end, and starts a decoder for each block.
pub fn split(
    input: &mut impl BufRead,
    decoders: &BlockDecoders,
    checksums: Checksums,
) -> io::Result<()> {
    loop {
        split_stream(input, decoders, checksums)?;
        while input.fill_buf()?.first() == Some(&0) {
            input.consume(1);
        }
        if input.fill_buf()?.is_empty() {
            return Ok(());
        }
    }
}

fn split_stream(
    input: &mut impl BufRead,
    decoders: &BlockDecoders,
    checksums: Checksums,
) -> io::Result<()> {
    let mut stream_header = [0; STREAM_HEADER_SIZE];
    input.read_exact(&mut stream_header)?;
    while let Some(block_header) = read_block_header(input)? {
        let block = parse_block_header(&block_header)?;
        if checksums == Checksums::Skip
            && let Some(length) = block.compressed_size
            && decoders.pass_over(&block)?
        {
            discard(input, length)?;
            discard(input, padding_after(length) + checksum_size(&stream_header))?;
            continue;
        }
        let mut decoder_input = decoders.open(&block, new_decoder(checksums)?)?;
        decoder_input.push(&stream_header)?;
        decoder_input.push(&block_header)?;
        let length = copy_lzma2_chunks(input, &mut decoder_input)?;
        decoder_input.copy(input, padding_after(length) + checksum_size(&stream_header))?;
        decoder_input.close()?;
    }
    skip_index_and_footer(input)
}

/// Consumes `length` bytes without copying them.
fn discard(input: &mut impl BufRead, length: u64) -> io::Result<()> {
    let mut remaining = length;
    while remaining > 0 {
        let step = remaining.min(input.fill_buf()?.len() as u64);
        if step == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        input.consume(step as usize);
        remaining -= step;
    }
    Ok(())
}

fn new_decoder(checksums: Checksums) -> io::Result<Stream> {
    let flags = match checksums {
        Checksums::Verify => 0,
        Checksums::Skip => IGNORE_CHECK,
    };
    Ok(Stream::new_stream_decoder(MAX_DECODER_MEMORY, flags)?)
}

/// Type 0 has no checksum. Types 1 to 3 have 4 bytes, 4 to 6 have 8, and so on.
fn checksum_size(stream_header: &StreamHeader) -> u64 {
    match stream_header[CHECKSUM_TYPE_OFFSET] & CHECKSUM_TYPE_BITS {
        0 => 0,
        checksum_type => 4 << ((checksum_type - 1) / 3),
    }
}

fn padding_after(length: u64) -> u64 {
    length.next_multiple_of(ALIGNMENT) - length
}

/// The next block's header, of at least eight bytes. `None` if the index comes next.
fn read_block_header(input: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let first_byte = read_byte(input)?;
    if first_byte == INDEX_MARKER {
        return Ok(None);
    }
    let size = (usize::from(first_byte) + 1) * ALIGNMENT as usize;
    let mut header = vec![0; size];
    header[0] = first_byte;
    input.read_exact(&mut header[1..])?;
    Ok(Some(header))
}

/// Reads the sizes that the block needs memory for. The decoder checks the rest of the header.
fn parse_block_header(header: &[u8]) -> io::Result<Block> {
    let mut fields = &header[1..];
    let flags = read_byte(&mut fields)?;
    let mut compressed_size = None;
    if flags & HAS_COMPRESSED_SIZE != 0 {
        compressed_size = Some(read_varint(&mut fields)?);
    }
    let mut decoded_size = None;
    if flags & HAS_DECODED_SIZE != 0 {
        decoded_size = Some(read_varint(&mut fields)?);
    }

    let mut dictionary = 0;
    let filter_count = (flags & FILTER_COUNT_BITS) + 1;
    for _ in 0..filter_count {
        let filter_id = read_varint(&mut fields)?;
        let properties_size = read_varint(&mut fields)?;
        if filter_id == LZMA2_FILTER_ID
            && let Some(&properties) = fields.first()
        {
            dictionary = dictionary_size(properties);
        }
        fields = fields.get(properties_size as usize..).unwrap_or_default();
    }

    // A decoder touches no more of its dictionary than the block's decoded size.
    let used_dictionary = dictionary.min(decoded_size.unwrap_or(u64::MAX));
    Ok(Block {
        compressed_size,
        decoded_size,
        decoder_memory: used_dictionary.min(MAX_DECODER_MEMORY) as usize,
    })
}

/// The codes stand for 4 KiB, 6 KiB, 8 KiB, 12 KiB and so on, up to 4 GiB.
fn dictionary_size(code: u8) -> u64 {
    const MAX_CODE: u8 = 40;
    let mantissa = 2 + u64::from(code % 2);
    let exponent = code.min(MAX_CODE) / 2 + 11;
    mantissa << exponent
}

/// Copies a block's data, and returns its length. A block need not state its size, so the end is
/// found by following the headers of its chunks.
fn copy_lzma2_chunks(input: &mut impl Read, output: &mut BlockInput) -> io::Result<u64> {
    let mut total = 0;
    loop {
        let control = read_byte(input)?;
        if control == LZMA2_END_MARKER {
            output.push(&[control])?;
            return Ok(total + 1);
        }
        // At `size_offset`, two bytes give the size of the chunk's data, less one.
        let (header_size, size_offset) = match control {
            // Not compressed.
            1 | 2 => (3, 1),
            // Compressed. The decoded size comes first.
            0x80..0xc0 => (5, 3),
            // The same, and then a byte of new properties.
            0xc0.. => (6, 3),
            _ => return Err(io::Error::other("an LZMA2 chunk is malformed")),
        };
        let mut buffer = [0; MAX_LZMA2_HEADER_SIZE];
        let header = &mut buffer[..header_size];
        header[0] = control;
        input.read_exact(&mut header[1..])?;

        let size_field = [header[size_offset], header[size_offset + 1]];
        let data_size = u64::from(u16::from_be_bytes(size_field)) + 1;
        output.push(header)?;
        output.copy(input, data_size)?;
        total += header_size as u64 + data_size;
    }
}

/// Skips the end of a stream. The index's marker has been read already.
fn skip_index_and_footer(input: &mut impl Read) -> io::Result<()> {
    // `Take` serves only to count the bytes that are read.
    let mut counted = input.take(u64::MAX);
    let block_count = read_varint(&mut counted)?;
    for _ in 0..block_count {
        let _compressed_size = read_varint(&mut counted)?;
        let _decoded_size = read_varint(&mut counted)?;
    }
    let bytes_after_marker = u64::MAX - counted.limit();
    let padding = padding_after(1 + bytes_after_marker) as usize;

    let mut rest = vec![0; padding + INDEX_CHECKSUM_SIZE + STREAM_FOOTER_SIZE];
    input.read_exact(&mut rest)?;
    if !rest.ends_with(FOOTER_MAGIC) {
        return Err(io::Error::other("the xz footer is missing"));
    }
    Ok(())
}

fn read_byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte)?;
    Ok(byte[0])
}

/// Reads a number that has seven bits in each byte, the lowest first.
fn read_varint(input: &mut impl Read) -> io::Result<u64> {
    const MAX_BYTES: u32 = 9;
    const MORE_FOLLOWS: u8 = 0x80;
    let mut value = 0;
    for position in 0..MAX_BYTES {
        let byte = read_byte(input)?;
        value |= u64::from(byte & !MORE_FOLLOWS) << (7 * position);
        if byte & MORE_FOLLOWS == 0 {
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
    use crate::base::stream::Stream as _;
    use crate::unpack::parallel;

    /// Random bytes, which xz stores as they are, and then bytes that it compresses.
    fn sample() -> Vec<u8> {
        let mut plain = vec![0; 300_000];
        fastrand::Rng::with_seed(1).fill(&mut plain);
        plain.extend((0..900_000).map(|n| (n / 1000) as u8));
        plain
    }

    fn encode(plain: &[u8], stream: Stream) -> Vec<u8> {
        let mut encoder = XzEncoder::new_stream(Vec::new(), stream);
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    }

    fn in_one_block(plain: &[u8]) -> Vec<u8> {
        encode(plain, Stream::new_easy_encoder(0, Check::Sha256).unwrap())
    }

    fn in_many_blocks(plain: &[u8]) -> Vec<u8> {
        let mut builder = MtStreamBuilder::new();
        builder.preset(0).block_size(100_000).check(Check::Crc64);
        encode(plain, builder.encoder().unwrap())
    }

    fn decode(mut packed: &[u8]) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        parallel::run(
            |decoders| split(&mut packed, decoders, Checksums::Verify),
            |decoded| decoded.read_to_end(&mut plain),
        )?;
        Ok(plain)
    }

    #[test]
    fn any_block_layout_decodes() {
        let plain = sample();
        let one_block = in_one_block(&plain);
        let many_blocks = in_many_blocks(&plain);
        assert!(decode(&one_block).unwrap() == plain);
        assert!(decode(&many_blocks).unwrap() == plain);

        let two_streams = [many_blocks, vec![0; 8], one_block].concat();
        assert!(decode(&two_streams).unwrap() == plain.repeat(2));
    }

    /// Reads ten bytes at each of the ascending `offsets`, and skips what lies between them.
    fn read_at(mut packed: &[u8], offsets: &[u64]) -> io::Result<Vec<u8>> {
        parallel::run(
            |decoders| split(&mut packed, decoders, Checksums::Skip),
            |decoded| {
                let mut read = Vec::new();
                let mut position = 0;
                for offset in offsets {
                    decoded.skip(offset - position)?;
                    decoded.take(10).read_to_end(&mut read)?;
                    position = offset + 10;
                }
                Ok(read)
            },
        )
    }

    #[test]
    fn skipping_finds_the_same_bytes_in_any_block_layout() {
        let plain = sample().repeat(2);
        let one_block = in_one_block(&sample());
        let many_blocks = in_many_blocks(&sample());
        let offsets = [5, 99_995, 200_000, 299_990, 1_199_995, 1_450_000, 2_399_990];
        let mut expected: Vec<u8> = Vec::new();
        for offset in offsets {
            expected.extend(&plain[offset as usize..][..10]);
        }
        for first in [&one_block, &many_blocks] {
            for second in [&one_block, &many_blocks] {
                let packed = [&first[..], second].concat();
                assert_eq!(read_at(&packed, &offsets).unwrap(), expected);
                assert!(read_at(&packed, &[2_400_001]).is_err());
            }
        }
    }

    #[test]
    fn a_skipped_block_is_never_decoded() {
        let mut packed = in_many_blocks(&sample());
        // The second block's data starts with a control byte, which 3 never is.
        let first = parse_block_header(&packed[STREAM_HEADER_SIZE..]).unwrap();
        let header_size = (usize::from(packed[STREAM_HEADER_SIZE]) + 1) * 4;
        let first_size = header_size + first.compressed_size.unwrap().next_multiple_of(4) as usize;
        packed[STREAM_HEADER_SIZE + first_size + 8 + header_size] = 3;
        assert!(read_at(&packed, &[0, 150_000]).is_err());
        assert!(read_at(&packed, &[0, 250_000]).is_ok());
    }

    #[test]
    fn a_cut_or_a_flipped_bit_is_an_error() {
        let mut packed = in_many_blocks(&sample());
        assert!(decode(&packed[..packed.len() - 5]).is_err());
        packed[50_000] ^= 1;
        assert!(decode(&packed).is_err());
    }
}
