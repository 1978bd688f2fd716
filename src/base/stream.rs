//! Streams in which the reader can pass over bytes, at less cost than reading them.

use std::fs::File;
use std::io::{self, Read, Seek};

pub trait Stream: Read {
    /// Passes over exactly `length` bytes.
    fn skip(&mut self, length: u64) -> io::Result<()> {
        let skipped = io::copy(&mut Read::take(self, length), &mut io::sink())?;
        if skipped < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    /// Announces that the next `length` bytes will be read, so that they can be prepared.
    fn will_read(&mut self, _length: u64) {}
}

/// A stream that skips by reading.
pub struct Sequential<R>(pub R);

impl<R: Read> Read for Sequential<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Read> Stream for Sequential<R> {}

impl Stream for &[u8] {}

impl Stream for File {
    fn skip(&mut self, length: u64) -> io::Result<()> {
        self.seek_relative(i64::try_from(length).map_err(io::Error::other)?)
    }
}
