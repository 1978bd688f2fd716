//! Decodes the independent blocks of one stream in parallel, and returns their bytes in order.
//!
//! One thread splits the stream, and starts a decoder thread for each block as it arrives. The
//! caller reads the decoders' output, one block after another.
//!
//! A block reserves all its memory before its decoder starts, and holds a core only while it
//! decodes one chunk. So the oldest block of a stream can always make progress, and streams that
//! share the budget cannot deadlock.
//!
//! A block that the reader skips as a whole need not be decoded: see [`BlockDecoders::pass_over`].

use std::cell::Cell;
use std::io::{self, Read};
use std::mem;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, Scope};

use super::demand::Demand;
use crate::base::budget::{self, CORES, CPU, Chunk, MEMORY, MIB, Permit};
use crate::base::stream::Stream;

/// The most that is queued before or after one decoder. The rest of a larger block has to wait.
const MAX_QUEUED_BYTES: usize = 32 * MIB;
/// For a block of unknown size, which is most often the stream's only block.
const DEFAULT_QUEUED_BYTES: usize = 2 * MIB;
/// Every block reserves at least this much, which bounds the number of threads.
const MIN_RESERVED_BYTES: usize = 4 * MIB;

pub trait Decode: Send {
    /// Appends to `output` what fits its capacity, and returns how much of `input` that took.
    fn decode(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<usize>;
}

/// The sizes that decide how much memory a block reserves. Not every stream states them.
pub struct Block {
    pub compressed_size: Option<u64>,
    pub decoded_size: Option<u64>,
    /// For the decoder's window or dictionary.
    pub decoder_memory: usize,
}

/// Starts the decoders of one stream.
pub struct BlockDecoders<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    outputs: SyncSender<io::Result<BlockOutput>>,
    demand: &'env Demand,
    /// The decoded offset of the next block. It is unknown after a block that states no size.
    next_offset: Cell<Option<u64>>,
}

/// Takes the compressed bytes of one block. It must be closed, or its last bytes are lost.
pub struct BlockInput<'a> {
    sender: SyncSender<Chunk>,
    /// The chunk that is being filled.
    pending: Chunk,
    demand: &'a Demand,
}

/// The decoded bytes of one block, and the memory that is reserved for them.
struct BlockOutput {
    chunks: Receiver<io::Result<Chunk>>,
    /// The decoded offset at which the block ends, if that is known.
    end: Option<u64>,
    _memory: Option<Permit>,
}

/// Reads the decoded bytes of all blocks, in order.
pub struct Decoded<'a> {
    later_blocks: Receiver<io::Result<BlockOutput>>,
    block: Option<BlockOutput>,
    chunk: Chunk,
    /// How much of `chunk` has been read.
    position: usize,
    /// How much of the whole stream has been read or skipped.
    offset: u64,
    demand: &'a Demand,
}

/// Runs `split` on a new thread and `consume` on this one. An error from `split` or from a decoder
/// reaches `consume` as a failed read.
pub fn run<T>(
    split: impl FnOnce(&BlockDecoders) -> io::Result<()> + Send,
    consume: impl FnOnce(&mut Decoded) -> T,
) -> T {
    let demand = &Demand::default();
    thread::scope(|scope| {
        // Decoders that ran further ahead would only take cores from the reader, and fresh memory.
        let (outputs, later_blocks) = sync_channel(*CORES);
        let for_failure = outputs.clone();
        let started = budget::spawn(scope, move || {
            let decoders = BlockDecoders {
                scope,
                outputs,
                demand,
                next_offset: Cell::new(Some(0)),
            };
            if let Err(cause) = split(&decoders) {
                let _ = decoders.outputs.send(Err(cause));
            }
        });
        if let Err(error) = started {
            let _ = for_failure.send(Err(error.into()));
        }
        drop(for_failure);
        // Dropping this stops the other threads, so it must be dropped inside the scope.
        let mut decoded = Decoded {
            later_blocks,
            block: None,
            chunk: Chunk::new(),
            position: 0,
            offset: 0,
            demand,
        };
        consume(&mut decoded)
    })
}

impl BlockDecoders<'_, '_> {
    /// Waits until the reader has decided on the next block, and returns whether it skips all of
    /// it. If so, the block is done with. If not, it must be opened.
    pub fn pass_over(&self, block: &Block) -> io::Result<bool> {
        let (Some(start), Some(end)) = (self.next_offset.get(), self.end_of(block)) else {
            return Ok(false);
        };
        if self.demand.needs(start..end)? {
            return Ok(false);
        }
        let (_, no_chunks) = sync_channel(0);
        self.announce(block, no_chunks, None)?;
        Ok(true)
    }

    fn end_of(&self, next: &Block) -> Option<u64> {
        self.next_offset.get()?.checked_add(next.decoded_size?)
    }

    /// Hands the next block's output to the reader, and waits if that is too far behind.
    fn announce(
        &self,
        block: &Block,
        chunks: Receiver<io::Result<Chunk>>,
        memory: Option<Permit>,
    ) -> io::Result<()> {
        let end = self.end_of(block);
        self.next_offset.set(end);
        let output = BlockOutput {
            chunks,
            end,
            _memory: memory,
        };
        self.outputs.send(Ok(output)).map_err(receiver_gone)
    }

    /// Waits for the next block's memory, and starts `decoder` on a thread of its own.
    pub fn open(
        &self,
        block: &Block,
        decoder: impl Decode + 'static,
    ) -> io::Result<BlockInput<'_>> {
        let input_chunks = queue_length(block.compressed_size);
        let output_chunks = queue_length(block.decoded_size);
        let needed = (input_chunks + output_chunks) * Chunk::CAPACITY + block.decoder_memory;
        let mut decoder_memory = MEMORY.acquire(needed.max(MIN_RESERVED_BYTES));
        // The output's share stays reserved until it is read, after the decoder has ended.
        let output_memory = decoder_memory.split(output_chunks * Chunk::CAPACITY);

        let (input_sender, input_receiver) = sync_channel(input_chunks);
        let (output_sender, output_receiver) = sync_channel(output_chunks);
        budget::spawn(self.scope, move || {
            let _memory = decoder_memory;
            if let Err(cause) = decode_block(decoder, input_receiver, &output_sender) {
                let _ = output_sender.send(Err(cause));
            }
        })?;
        self.announce(block, output_receiver, Some(output_memory))?;
        Ok(BlockInput {
            sender: input_sender,
            pending: Chunk::new(),
            demand: self.demand,
        })
    }
}

/// How many chunks a queue holds for a block of `size` bytes.
fn queue_length(size: Option<u64>) -> usize {
    /// For the last, partly filled chunk, and for headers that the size leaves out.
    const SPARE_CHUNKS: usize = 2;
    let bytes = match size {
        Some(size) => size.min(MAX_QUEUED_BYTES as u64) as usize,
        None => DEFAULT_QUEUED_BYTES,
    };
    bytes / Chunk::CAPACITY + SPARE_CHUNKS
}

/// A send fails only when the thread at the other end has given up.
fn receiver_gone<T>(_send_error: T) -> io::Error {
    io::ErrorKind::BrokenPipe.into()
}

fn decode_block(
    mut decoder: impl Decode,
    input: Receiver<Chunk>,
    output: &SyncSender<io::Result<Chunk>>,
) -> io::Result<()> {
    let mut decoded = Chunk::new();
    for compressed in input {
        let mut rest = compressed.as_slice();
        loop {
            let length_before = decoded.len();
            let consumed = {
                let _core = CPU.acquire(1);
                decoder.decode(rest, &mut decoded)?
            };
            rest = &rest[consumed..];
            if decoded.room() == 0 {
                let full = mem::replace(&mut decoded, Chunk::new());
                output.send(Ok(full)).map_err(receiver_gone)?;
                // The decoder may have more to give, even if no input is left.
                continue;
            }
            if rest.is_empty() {
                break;
            }
            let made_progress = consumed > 0 || decoded.len() > length_before;
            if !made_progress {
                return Err(io::Error::other("a block has bytes after its end"));
            }
        }
    }
    output.send(Ok(decoded)).map_err(receiver_gone)
}

impl BlockInput<'_> {
    /// Passes exactly `length` bytes from `input` to the decoder.
    pub fn copy(&mut self, input: &mut impl Read, length: u64) -> io::Result<()> {
        let mut remaining = length;
        while remaining > 0 {
            let step = remaining.min(self.pending.room() as u64);
            let start = self.pending.len();
            self.pending.resize(start + step as usize, 0);
            input.read_exact(&mut self.pending[start..])?;
            remaining -= step;
            if self.pending.room() == 0 {
                self.send_pending()?;
            }
        }
        Ok(())
    }

    pub fn push(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let length = bytes.len() as u64;
        self.copy(&mut bytes, length)
    }

    /// Ends the block.
    pub fn close(mut self) -> io::Result<()> {
        self.send_pending()
    }

    fn send_pending(&mut self) -> io::Result<()> {
        let chunk = mem::replace(&mut self.pending, Chunk::new());
        if self.sender.send(chunk).is_err() {
            // The decoder also ends when the reader skips the rest of its block and reads on.
            self.demand.check_reader()?;
        }
        Ok(())
    }
}

impl Decoded<'_> {
    /// Waits for the current block's next chunk, or at its end for the next block. Returns `false`
    /// after the last block.
    fn advance(&mut self) -> io::Result<bool> {
        if let Some(block) = &self.block
            && let Ok(chunk) = block.chunks.recv()
        {
            self.chunk = chunk?;
            self.position = 0;
            return Ok(true);
        }
        // Release the finished block's memory first, as the next block may be waiting for it.
        self.block = None;
        let Ok(next_block) = self.later_blocks.recv() else {
            return Ok(false);
        };
        self.block = Some(next_block?);
        Ok(true)
    }

    fn unread(&self) -> &[u8] {
        &self.chunk[self.position..]
    }

    fn consume(&mut self, length: usize) {
        self.position += length;
        self.offset += length as u64;
    }
}

impl Read for Decoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread().is_empty() {
            self.will_read(1);
            if !self.advance()? {
                return Ok(0);
            }
        }
        let length = self.unread().read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl Stream for Decoded<'_> {
    fn skip(&mut self, length: u64) -> io::Result<()> {
        let target = self.offset.saturating_add(length);
        self.demand.skip_to(target);
        while self.offset < target {
            if let Some(block) = &self.block
                && let Some(end) = block.end
                && (self.offset..=target).contains(&end)
            {
                // Dropping the block stops its decoder.
                self.block = None;
                self.position = self.chunk.len();
                self.offset = end;
            } else if !self.unread().is_empty() {
                let step = (target - self.offset).min(self.unread().len() as u64);
                self.consume(step as usize);
            } else if !self.advance()? {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }

    fn will_read(&mut self, length: u64) {
        self.demand.read_to(self.offset.saturating_add(length));
    }
}

impl Drop for Decoded<'_> {
    fn drop(&mut self) {
        self.demand.close();
    }
}
