//! Decodes an entry's frames. Decoders are reused, since a fresh window costs a page fault every 4 kB.

use std::io;
use std::sync::{Arc, Mutex};

use zstd::stream::raw::{DParameter, Decoder, InBuffer, Operation, OutBuffer};

use super::format::WINDOW_LOG;
use crate::base::budget::locked;
use crate::unpack::parallel::Decode;

/// The memory budget does not count an idle decoder.
const MAX_IDLE: usize = 2;

pub type IdleDecoders = Arc<Mutex<Vec<Decoder<'static>>>>;

pub struct FrameDecoder {
    /// It is taken at the first use, by when an earlier frame may be done with its own.
    decoder: Option<Decoder<'static>>,
    idle: IdleDecoders,
}

impl FrameDecoder {
    pub fn new(idle: &IdleDecoders) -> Self {
        Self {
            decoder: None,
            idle: Arc::clone(idle),
        }
    }

    fn take_decoder(&mut self) -> io::Result<Decoder<'static>> {
        if let Some(decoder) = self.decoder.take() {
            return Ok(decoder);
        }
        if let Some(mut decoder) = locked(&self.idle).pop() {
            decoder.reinit()?;
            return Ok(decoder);
        }
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(WINDOW_LOG))?;
        Ok(decoder)
    }
}

impl Decode for FrameDecoder {
    fn decode(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<usize> {
        let mut decoder = self.take_decoder()?;
        let mut input = InBuffer::around(input);
        let filled = output.len();
        decoder.run(&mut input, &mut OutBuffer::around_pos(output, filled))?;
        self.decoder = Some(decoder);
        Ok(input.pos())
    }
}

impl Drop for FrameDecoder {
    fn drop(&mut self) {
        let mut idle = locked(&self.idle);
        if idle.len() < MAX_IDLE {
            idle.extend(self.decoder.take());
        }
    }
}
