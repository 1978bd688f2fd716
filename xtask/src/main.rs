//! Development tasks: `cargo xtask --help`.

mod apt;
mod background;
mod bench;
mod catalog;
mod cross;
mod e2e;
mod files;
mod fixtures;
mod full;
mod fuzz;
mod official_cache;
mod release;
mod shell;
mod sweep;
mod tools;
mod workspace;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::fixtures::Size;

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
    /// Compare catalog/ with what NVIDIA's server has now
    CatalogAudit {
        /// The URL that holds compute/
        #[arg(long, default_value = catalog::update::NVIDIA)]
        base: String,
    },
    /// Compare catalog/headers.yaml with the wheels that NVIDIA's server has now, by ranges
    CatalogAuditHeaders {
        /// The URL that holds <project>/<wheel>
        #[arg(long, default_value = catalog::audit_headers::SERVER)]
        base: String,
    },
    /// Pin the wheels that pip's index lists and catalog/ lacks
    CatalogWheels,
    /// Pin the headers and symbols of the newest wheels that serve link-only
    CatalogHeaders {
        /// Only these releases of catalog/wheels.yaml, such as cuda-toolkit==12.6.3
        releases: Vec<String>,
    },
    /// Run a cargo command for Windows or musl, preparing the tools that it needs
    Cross {
        #[arg(value_parser = [cross::WINDOWS, cross::MUSL_X64, cross::MUSL_ARM64])]
        target: String,
        /// Such as `test` or `build --release`
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        cargo: Vec<String>,
    },
    /// Install real binaries, and build real projects with them
    E2e(e2e::Args),
    /// Compile with every real nvcc, for the compilers and headers of each Ubuntu image
    Sweep(sweep::Args),
    /// Measure speed and memory against the baselines
    Bench(bench::Args),
    /// Run what is too slow or large for .ci/run
    Full,
    /// Fuzz each parser
    Fuzz {
        /// For each of them
        #[arg(long, default_value_t = 180)]
        seconds: u32,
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
    forget_package_variables();
    match Task::parse() {
        Task::Catalog { data, check: true } => catalog::check(&data),
        Task::Catalog { data, check: false } => catalog::regenerate(&data),
        Task::CatalogUpdate { base } => catalog::update::run(&base),
        Task::CatalogAudit { base } => catalog::audit::run(&base),
        Task::CatalogAuditHeaders { base } => catalog::audit_headers::run(&base),
        Task::CatalogWheels => catalog::wheels::run(),
        Task::CatalogHeaders { releases } => catalog::headers::run(&releases),
        Task::Cross { target, cargo } => cross::run(&target, &cargo),
        Task::E2e(args) => e2e::run(&args),
        Task::Sweep(args) => sweep::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Full => full::run(),
        Task::Fuzz { seconds } => fuzz::run(seconds),
        Task::Release(step) => release::run(step),
        Task::Fixtures { large } => {
            let size = if large { Size::Large } else { Size::Small };
            println!("{}", fixtures::build_mirror(size)?.display());
            Ok(())
        }
    }
}

/// `cargo xtask` sets these for us. ring's build script watches them, so a cargo that inherited
/// them would rebuild ring and all that uses it, and so would the next plain cargo command.
fn forget_package_variables() {
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            // SAFETY: no other thread has started.
            unsafe { std::env::remove_var(&name) };
        }
    }
}
