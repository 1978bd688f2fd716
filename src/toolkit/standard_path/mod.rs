//! The places where NVIDIA's installers put a toolkit, and register its libraries.

mod folder;
mod links;
mod loader;

use std::path::PathBuf;

pub use self::folder::StandardFolder;
pub(super) use self::links::is_same_file;
pub use self::links::{link, unlink_dangling};
pub use self::loader::register_libraries;
use crate::model::Version;
use crate::request::Context;

fn usr_local(context: &Context) -> PathBuf {
    context.settings.sysroot.join("usr/local")
}

/// `/usr/local/cuda-X.Y`.
fn versioned_path(release: &Version, context: &Context) -> PathBuf {
    usr_local(context).join(format!("cuda-{}", release.major_minor()))
}
