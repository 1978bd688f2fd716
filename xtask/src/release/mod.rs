//! The logic behind .github/workflows/release.yml, which docs/releasing.md describes.

mod manifest;
mod notices;
mod package;
mod prove;
mod version;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::package::PLATFORMS;
pub use self::prove::prove;
use crate::files::write;
use crate::fixtures::{self, Size};
use crate::workspace::repository;

#[derive(clap::Subcommand)]
pub enum Step {
    /// Print the tag that the version in Cargo.toml is released under
    Tag,
    /// Compress a target's binary into a folder, within the download limit
    Package {
        target: String,
        binary: PathBuf,
        packages: PathBuf,
    },
    /// Write the licences of all that is in the binaries into a folder of packages, and its wheels
    Notices { packages: PathBuf },
    /// Pin a folder of packages, one for each platform, in dist/release.json
    Manifest {
        packages: PathBuf,
        /// Where the packages will be published, up to their file names
        #[arg(long)]
        base_url: String,
    },
    /// Install a toolkit from the fixtures with each form in which the binary is shipped
    Prove,
}

pub fn run(step: Step) -> Result<()> {
    match step {
        Step::Tag => println!("{}", version::tag(&version::current()?)?),
        Step::Package {
            target,
            binary,
            packages,
        } => {
            let file = package::pack(&target, &binary, &packages)?;
            println!("{}: {} bytes", file.display(), file.metadata()?.len());
        }
        Step::Notices { packages } => write_notices(&packages)?,
        Step::Manifest { packages, base_url } => {
            let text = manifest::render(&version::current()?, &base_url, &packages, &PLATFORMS)?;
            write(&repository().join("dist/release.json"), text)?;
        }
        Step::Prove => prove(&fixtures::build_mirror(Size::Small)?)?,
    }
    Ok(())
}

pub fn write_notices(packages: &Path) -> Result<()> {
    let notices = notices::render()?;
    for entry in fs::read_dir(packages)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "whl") {
            wheel::add_notices(&path, &notices)?;
        }
    }
    write(&packages.join("NOTICES.txt"), notices)
}
