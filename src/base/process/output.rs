//! Collects what a child process prints, in bounded memory and without blocking on the child.

use std::io::{self, PipeReader, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use crate::base::budget::MIB;

/// At least this much of the end is kept, since that is where a failure is explained.
const KEPT_BYTES: usize = MIB;

const PIECE_SIZE: usize = 8192;
const QUEUED_PIECES: usize = 16;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A process that has closed its output is most often about to exit.
const POLL_INTERVAL_ONCE_CLOSED: Duration = Duration::from_millis(1);

/// After the child's exit, reading stops at a silence this long or after this many pieces.
const FINAL_SILENCE: Duration = Duration::from_millis(200);
const MAX_FINAL_PIECES: usize = 1000;

pub struct OutputCollector {
    pieces: Receiver<Vec<u8>>,
    kept: Vec<u8>,
}

impl OutputCollector {
    /// Reads `pipe` on a thread of its own.
    pub fn start(pipe: PipeReader) -> io::Result<Self> {
        let (sender, pieces) = mpsc::sync_channel(QUEUED_PIECES);
        thread::Builder::new().spawn(move || read_pieces(pipe, &sender))?;
        Ok(Self {
            pieces,
            kept: Vec::new(),
        })
    }

    /// Waits briefly for more output.
    pub fn poll(&mut self) {
        match self.pieces.recv_timeout(POLL_INTERVAL) {
            Ok(piece) => self.keep(&piece),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL_INTERVAL_ONCE_CLOSED),
        }
    }

    /// Takes the rest. It does not wait for the pipe to close, as a grandchild may hold it open.
    pub fn finish(mut self) -> String {
        for _ in 0..MAX_FINAL_PIECES {
            let Ok(piece) = self.pieces.recv_timeout(FINAL_SILENCE) else {
                break;
            };
            self.keep(&piece);
        }
        String::from_utf8_lossy(&self.kept).into_owned()
    }

    fn keep(&mut self, piece: &[u8]) {
        self.kept.extend_from_slice(piece);
        if self.kept.len() > 2 * KEPT_BYTES {
            self.kept.drain(..KEPT_BYTES);
        }
    }
}

fn read_pieces(mut pipe: PipeReader, sender: &SyncSender<Vec<u8>>) {
    let mut buffer = [0; PIECE_SIZE];
    while let Ok(length) = pipe.read(&mut buffer) {
        if length == 0 || sender.send(buffer[..length].to_vec()).is_err() {
            return;
        }
    }
}
