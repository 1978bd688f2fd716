//! Loopback servers and archives for the tests, the end-to-end suite and the benchmark.

pub mod archive;
pub mod cache_service;
pub mod dll;
pub mod elf;
pub mod file_command;
pub mod fuzz_seed;
mod http;
pub mod matcher;
pub mod mirror;
pub mod repository;
mod server;
mod throttle;
mod tls;
pub mod visual_studio;

use std::fs;
use std::path::Path;

use md5::Md5;
use sha2::{Digest, Sha256};

pub use self::http::{Reply, Request};
pub use self::server::{Server, serve_folder};
pub use self::throttle::Throttle;

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

/// Writes a file and the folders above it.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
