//! The plain data that the other modules pass to each other.

mod architecture;
mod digest;
mod download;
mod listing;
mod manifest;
mod package;
mod plan;
mod platform;
mod product;
mod source;
mod spec;
mod version;

pub use self::architecture::{Architecture, Code, Features};
pub use self::digest::{Blake3, Md5, Sha256};
pub use self::download::{Download, Observed, VerifiedBy};
pub use self::listing::{Check, FileInfo, Listing, hash_file};
pub use self::manifest::{Archive, Manifest};
pub use self::package::{Package, Recipe};
pub use self::plan::{External, ExternalLibrary, PackageOrder, Plan};
pub use self::platform::Platform;
pub use self::product::Product;
pub use self::source::Source;
pub use self::spec::{Op, Spec};
pub use self::version::Version;
