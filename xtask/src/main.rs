//! Development tasks: `cargo xtask --help`.

mod catalog;
mod fixtures;
mod shell;
mod tools;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Generate catalog/ from NVIDIA's manifests and the download tables
    Catalog {
        /// The folder that holds manifests/<product>/redistrib_*.json and the tables
        #[arg(long, default_value = "../shared/data")]
        data: PathBuf,
        /// Change nothing: fail if catalog/ differs, and resolve every manifest with the binary
        #[arg(long)]
        check: bool,
    },
    /// Build a mirror in NVIDIA's layout from real binaries, and print its folder
    Fixtures {
        /// Add cuBLAS, cuDNN and NCCL
        #[arg(long)]
        large: bool,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Catalog { data, check } => catalog::run(&data, check),
        Task::Fixtures { large } => {
            println!("{}", fixtures::mirror(large)?.display());
            Ok(())
        }
    }
}
