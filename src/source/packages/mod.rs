//! NVIDIA's apt and dnf packages. Names and versions come from the repository's own index, so the
//! catalog needs no table of them.

mod apt;
mod distribution;
mod dnf;
mod error;
mod key;
mod library;
mod manager;
pub mod openpgp;
mod toolkit;

pub use self::library::provides;
pub use self::manager::install;
pub use self::toolkit::{releases, resolve};
