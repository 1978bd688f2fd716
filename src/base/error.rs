//! The one error type. It says what failed, why, and what to do.

use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
use std::path::Path;
use std::{fmt, io, mem};

use super::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub const DISK_FULL_HINT: &str = "the disk is full: free some space, choose a `root` on a larger \
    disk, or install less (`static-libraries: false`)";

pub const HTTP_NOT_FOUND: u16 = 404;

#[cfg(unix)]
const TOO_MANY_OPEN_FILES: &[i32] = &[libc::ENFILE, libc::EMFILE];
/// `ERROR_TOO_MANY_OPEN_FILES` and `WSAEMFILE`.
#[cfg(windows)]
const TOO_MANY_OPEN_FILES: &[i32] = &[4, 10024];

const EXIT_FAILURE: u8 = 1;
pub const EXIT_BAD_REQUEST: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request is malformed or contradicts itself.
    Request,
    /// The source does not have what was asked for. Another might.
    Unavailable,
    /// The source could not be reached. Another might be.
    Unreachable,
    /// Bytes are not what they were promised to be. No other source is tried.
    Integrity,
    /// Something on this machine failed.
    Machine,
    /// This user may not write there.
    ReadOnly,
    /// This machine has run out of threads, file handles or memory. Less work at once may do.
    Exhausted,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub details: Vec<String>,
    pub hint: Option<String>,
    /// The HTTP status behind it. A missing local file counts as 404.
    pub status: Option<u16>,
    /// Whether a server sent the wrong bytes, which another download may put right.
    pub is_bad_transfer: bool,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            details: Vec::new(),
            hint: None,
            status: None,
            is_bad_transfer: false,
        }
    }

    pub fn request(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Request, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub fn unreachable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unreachable, message)
    }

    pub fn integrity(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Integrity, message)
    }

    pub fn machine(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Machine, message)
    }

    /// `resource` is what the machine has too little of, such as "threads".
    pub fn out_of(resource: &str, cause: impl fmt::Display) -> Self {
        let message = format!("this machine has run out of {resource}: {cause}");
        Self::new(ErrorKind::Exhausted, message)
            .hint("raise the limit (`ulimit`, or the container's), or run fewer jobs here at once")
    }

    /// `None` unless `cause` is a lack of file handles or memory.
    pub fn of_exhaustion(cause: &io::Error) -> Option<Self> {
        if cause.kind() == io::ErrorKind::OutOfMemory {
            return Some(Self::out_of("memory", cause));
        }
        if TOO_MANY_OPEN_FILES.contains(&cause.raw_os_error()?) {
            return Some(Self::out_of("file handles", cause));
        }
        None
    }

    /// A failed system call, as in "cannot `action` `path`". If `cause` only wraps one of our
    /// errors, that error is returned as it is.
    pub fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        let cause = match cause.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(cause) => cause,
        };
        if let Some(error) = Self::of_exhaustion(&cause) {
            return error;
        }
        let error = Self::machine(format!("cannot {action} {}: {cause}", path.display()));
        match cause.kind() {
            StorageFull | QuotaExceeded => error.hint(DISK_FULL_HINT),
            PermissionDenied | ReadOnlyFilesystem => Self::new(ErrorKind::ReadOnly, error.message)
                .hint("choose a `root` or `install-dir` that this user can write to"),
            _ => error,
        }
    }

    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn status(mut self, status: u16) -> Self {
        self.status = Some(status);
        self
    }

    /// Marks an integrity error as one that a server's bytes caused.
    pub fn bad_transfer(mut self) -> Self {
        self.is_bad_transfer = self.kind == ErrorKind::Integrity;
        self
    }

    /// Puts the error under a heading that names what was being done.
    pub fn within(mut self, heading: impl Into<String>) -> Self {
        let old_message = mem::replace(&mut self.message, heading.into());
        self.details.insert(0, old_message);
        self
    }

    pub fn is_not_found(&self) -> bool {
        self.status == Some(HTTP_NOT_FOUND)
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::Request | ErrorKind::Unavailable => EXIT_BAD_REQUEST,
            ErrorKind::Unreachable
            | ErrorKind::Integrity
            | ErrorKind::Machine
            | ErrorKind::ReadOnly
            | ErrorKind::Exhausted => EXIT_FAILURE,
        }
    }

    /// The error as lines, each safe to print in a job's log.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![text::message(&self.message)];
        for detail in &self.details {
            lines.push(format!("  {}", text::message(detail)));
        }
        if let Some(hint) = &self.hint {
            lines.push(text::message(&format!("  hint: {hint}")));
        }
        lines
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for detail in &self.details {
            write!(f, "; {detail}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Lets the error pass through a `Read`; [`Error::io`] takes it out again.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

pub trait IoResult<T> {
    /// Turns a failure into "cannot `action` `path`", as [`Error::io`] does.
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoResult<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, cause))
    }
}
