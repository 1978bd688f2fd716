//! What this machine has that a build depends on: a driver, compilers, a C library.
//! Only `System` and `PackageManager` change it.

mod compiler;
mod driver;
mod gpu;
mod installed;
mod libc;
mod limits;
mod mount;
mod msvc;
mod package_manager;
mod platform;
mod pytorch;
mod system;
mod visual_studio;

pub use self::compiler::{Compiler, Family};
pub use self::driver::Driver;
pub use self::gpu::compute_capabilities;
pub use self::installed::{
    header_folder, header_version, nvtx_folder, standard_folder, standard_folders,
};
pub use self::libc::{glibc, is_musl};
pub use self::limits::CompilerLimits;
pub use self::mount::is_noexec;
pub use self::msvc::{Toolset, ToolsetFolders, in_developer_shell};
pub use self::package_manager::{APT_CONFIG, PackageManager};
pub use self::platform::platform;
pub use self::pytorch::PyTorch;
pub use self::system::System;
pub use self::visual_studio::VisualStudio;
