//! Decodes the independent blocks of one stream side by side, and gives the result back in order.
//!
//! A splitter opens a lane for each block and feeds it as the bytes arrive. A lane reserves its
//! memory before it opens, and holds a core only while it decodes one chunk. The oldest lane of a
//! stream can always go on, so streams that share the budget cannot deadlock.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::Scope;

use crate::base::budget::{CPU, Chunk, MEMORY, MIB, Permit};

/// The most that a lane holds on either side. A larger block waits for its turn.
const DEEPEST: usize = 32 * MIB;
/// For a block of unknown size, which is most often the only one.
const USUAL_DEPTH: usize = 2 * MIB;

pub trait Decode: Send {
    /// Appends to `output` what fits its capacity, and returns how much of `input` that took.
    fn decode(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<usize>;
}

pub struct Block {
    pub packed: Option<u64>,
    pub plain: Option<u64>,
    /// The decoder's own memory.
    pub window: usize,
}

type Output = (Receiver<io::Result<Chunk>>, Permit);

pub struct BlockDecoders<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    outputs: Sender<io::Result<Output>>,
}

/// The way into one lane.
pub struct Feed {
    sender: SyncSender<Chunk>,
    pending: Chunk,
}

pub struct Decoded {
    outputs: Receiver<io::Result<Output>>,
    lane: Option<Output>,
    chunk: Chunk,
    position: usize,
}

pub fn run<T>(
    split: impl FnOnce(&BlockDecoders) -> io::Result<()> + Send,
    consume: impl FnOnce(&mut Decoded) -> T,
) -> T {
    std::thread::scope(|scope| {
        let (sender, outputs) = channel();
        scope.spawn(move || {
            let lanes = BlockDecoders {
                scope,
                outputs: sender,
            };
            if let Err(cause) = split(&lanes) {
                let _ = lanes.outputs.send(Err(cause));
            }
        });
        consume(&mut Decoded {
            outputs,
            lane: None,
            chunk: Chunk::new(),
            position: 0,
        })
    })
}

fn reader_left<T>(_: T) -> io::Error {
    io::ErrorKind::BrokenPipe.into()
}

impl BlockDecoders<'_, '_> {
    pub fn open(&self, block: &Block, decoder: impl Decode + 'static) -> io::Result<Feed> {
        let depth =
            |size: Option<u64>| size.map_or(USUAL_DEPTH, |size| size.min(DEEPEST as u64) as usize);
        let chunks = |size| depth(size) / Chunk::CAPACITY + 2;
        let (packed, plain) = (chunks(block.packed), chunks(block.plain));
        // The floor bounds the number of threads.
        let mut memory =
            MEMORY.acquire(((packed + plain) * Chunk::CAPACITY + block.window).max(4 * MIB));
        let (sender, input) = sync_channel(packed);
        let (output, decoded) = sync_channel(plain);
        self.outputs
            .send(Ok((decoded, memory.split(plain * Chunk::CAPACITY))))
            .map_err(reader_left)?;
        std::thread::Builder::new().spawn_scoped(self.scope, move || {
            if let Err(cause) = work(decoder, input, &output) {
                let _ = output.send(Err(cause));
            }
            drop(memory);
        })?;
        Ok(Feed {
            sender,
            pending: Chunk::new(),
        })
    }
}

fn work(
    mut decoder: impl Decode,
    input: Receiver<Chunk>,
    output: &SyncSender<io::Result<Chunk>>,
) -> io::Result<()> {
    let mut plain = Chunk::new();
    for packed in input {
        let mut rest = packed.as_slice();
        loop {
            let (core, before) = (CPU.acquire(1), plain.len());
            let taken = decoder.decode(rest, &mut plain)?;
            drop(core);
            rest = &rest[taken..];
            if plain.room() == 0 {
                output
                    .send(Ok(std::mem::replace(&mut plain, Chunk::new())))
                    .map_err(reader_left)?;
            } else if rest.is_empty() {
                break;
            } else if taken == 0 && plain.len() == before {
                return Err(io::Error::other("a block has bytes after its end"));
            }
        }
    }
    output.send(Ok(plain)).map_err(reader_left)
}

impl Feed {
    pub fn copy(&mut self, input: &mut impl Read, length: u64) -> io::Result<()> {
        let mut left = length;
        while left > 0 {
            let step = left.min(self.pending.room() as u64);
            let start = self.pending.len();
            self.pending.resize(start + step as usize, 0);
            input.read_exact(&mut self.pending[start..])?;
            left -= step;
            if self.pending.room() == 0 {
                self.sender
                    .send(std::mem::replace(&mut self.pending, Chunk::new()))
                    .map_err(reader_left)?;
            }
        }
        Ok(())
    }

    pub fn push(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let length = bytes.len() as u64;
        self.copy(&mut bytes, length)
    }

    pub fn close(self) -> io::Result<()> {
        self.sender.send(self.pending).map_err(reader_left)
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.position == self.chunk.len() {
            match self
                .lane
                .as_ref()
                .and_then(|(chunks, _)| chunks.recv().ok())
            {
                Some(chunk) => (self.chunk, self.position) = (chunk?, 0),
                None => {
                    // The splitter may be waiting for this lane's memory.
                    self.lane = None;
                    let Ok(next) = self.outputs.recv() else {
                        return Ok(0);
                    };
                    self.lane = Some(next?);
                }
            }
        }
        let length = (&self.chunk[self.position..]).read(buffer)?;
        self.position += length;
        Ok(length)
    }
}
