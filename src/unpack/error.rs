//! The errors for an archive that cannot be unpacked.

use std::fmt::Display;
use std::io;

use crate::base::error::Error;

/// The error for a failed read. If `cause` only wraps one of our errors, such as a failed
/// download, it is that error.
pub fn damaged(cause: io::Error) -> Error {
    match cause.downcast::<Error>() {
        Ok(ours) => ours,
        Err(cause) if is_decoder_out_of_memory(&cause) => Error::out_of("memory", cause),
        Err(cause) => Error::of_exhaustion(&cause)
            .unwrap_or_else(|| refused(format!("it is damaged: {cause}"))),
    }
}

fn is_decoder_out_of_memory(cause: &io::Error) -> bool {
    let from_xz = cause.get_ref().and_then(|inner| inner.downcast_ref());
    // The zstd crate keeps only the text of its library's errors.
    from_xz == Some(&liblzma::stream::Error::Mem) || cause.to_string().contains("Allocation error")
}

pub fn refused(why: impl Display) -> Error {
    Error::integrity(format!("the archive is refused: {why}"))
        .hint("nothing of it was installed; check the file, or the mirror that serves it")
}

pub fn special_file(name: &str) -> Error {
    refused(format!("`{name}` is a device or another special file"))
}
