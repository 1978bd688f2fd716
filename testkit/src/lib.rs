//! Loopback servers and archives for the tests, the end-to-end suite and the benchmark.

pub mod archive;
pub mod cache_service;
mod http;
pub mod mirror;
pub mod repository;
mod server;

pub use self::http::{Reply, Request};
pub use self::server::{Server, Throttle, serve_folder};

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

pub fn md5(bytes: &[u8]) -> String {
    hex::encode(<md5::Md5 as md5::Digest>::digest(bytes))
}

/// Writes a file and the folders above it.
pub fn write(path: impl AsRef<std::path::Path>, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}
