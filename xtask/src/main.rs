//! Development tasks: `cargo xtask --help`.

mod catalog;
mod cross;
mod fixtures;
mod release;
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
    /// Pin the releases that NVIDIA lists and catalog/ lacks
    CatalogUpdate {
        /// The URL or folder that holds compute/<product>/redist/
        #[arg(long, default_value = catalog::update::NVIDIA)]
        base: String,
    },
    /// Run a cargo command for Windows or musl, preparing the tools that it needs
    Cross {
        #[arg(value_parser = [cross::WINDOWS, cross::MUSL_X64, cross::MUSL_ARM64])]
        target: String,
        /// Such as `test` or `build --release`
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        cargo: Vec<String>,
    },
    /// Run a step of a release
    #[command(subcommand)]
    Release(release::Step),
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
        Task::CatalogUpdate { base } => catalog::update::run(&base),
        Task::Cross { target, cargo } => cross::run(&target, &cargo),
        Task::Release(step) => release::run(step),
        Task::Fixtures { large } => {
            println!("{}", fixtures::mirror(large)?.display());
            Ok(())
        }
    }
}
