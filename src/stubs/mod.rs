//! Stand-ins for libraries, which give a linker or a loader all that it needs and hold no kernels:
//! ELF stubs on Linux, and import libraries and stub DLLs on Windows.

mod arm64;
mod excerpts;
mod header;
mod import_library;
mod interface;
mod listed;
mod read_elf;
mod write_dll;
mod write_elf;
mod x64;

use std::io::{self, Read};

use self::excerpts::Excerpts;
pub use self::header::functions_in;
use self::import_library::DllHeaders;
pub use self::import_library::{imports_in, of_functions as import_library_of};
pub use self::interface::{Interface, SymbolBody};
pub use self::listed::SymbolList;
pub use self::read_elf::interface_of;
pub use self::write_dll::write as write_dll;
pub use self::write_elf::write as write_elf;
use crate::base::stream::Stream;

/// In the store, a stub has its library's name and this suffix. nvcc has `.stub` files of its own.
pub const SUFFIX: &str = ".setup-cuda-stub";

/// Enough for the headers that say where the rest of a library is.
const HEAD_LENGTH: u64 = 4096;

pub enum StubOutcome {
    Stub(Vec<u8>),
    /// With the bytes that were read to find that out.
    NotALibrary(Vec<u8>),
}

#[derive(Debug)]
pub enum StubError {
    Read(io::Error),
    /// It is a library, but not one that we can describe.
    Unusual(String),
}

impl StubError {
    fn too_large() -> Self {
        Self::Unusual("its tables are too large".into())
    }
}

impl From<io::Error> for StubError {
    fn from(cause: io::Error) -> Self {
        Self::Read(cause)
    }
}

impl From<object::Error> for StubError {
    fn from(cause: object::Error) -> Self {
        Self::Unusual(cause.to_string())
    }
}

/// Makes the stand-in for the library of `size` bytes in `content`, in one pass that skips most of
/// it. It leaves `content` anywhere within the library.
pub fn make(
    file_name: &str,
    size: u64,
    content: &mut dyn Stream,
) -> Result<StubOutcome, StubError> {
    let mut head = Vec::new();
    content.take(size.min(HEAD_LENGTH)).read_to_end(&mut head)?;
    if read_elf::is_library(&head) {
        let interface = read_elf::read(file_name, Excerpts::new(head, size), content)?;
        return Ok(StubOutcome::Stub(write_elf(&interface)?));
    }
    if let Some(headers) = DllHeaders::parse(&head) {
        let excerpts = Excerpts::new(head.clone(), size);
        let library = import_library::of_dll(file_name, &headers, excerpts, content)?;
        return Ok(StubOutcome::Stub(library));
    }
    Ok(StubOutcome::NotALibrary(head))
}
