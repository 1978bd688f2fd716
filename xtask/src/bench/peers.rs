//! Against pip, uv and micromamba, and `link-only` against our own installs.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::Server;
use testkit::cache_service::CacheService;

use super::measure::Bench;
use super::megabytes;
use super::report::{Baseline, Goal, Report};
use super::workload::{Selection, Workload};
use crate::files::write;
use crate::fixtures::{self, Size, peers};
use crate::{cmd, tools};

const LINK_ONLY_CACHE_LIMIT_MB: f64 = 105.0;

/// The other tools, and their servers.
struct Peers<'a> {
    bench: &'a Bench,
    index: Server,
    channel_dir: PathBuf,
    channel: Server,
    uv: PathBuf,
}

/// An install whose packages are all in a cache.
struct Cached<'a> {
    bench: &'a Bench,
    install: &'a dyn Fn() -> Command,
    service: CacheService,
}

pub fn compare(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    let peers = Peers::new(bench)?;
    for selection in Selection::ALL {
        let workload = Workload::new(&mirror, selection);
        let install = || workload.install(bench);
        let cached = Cached::fill(bench, &install)?;
        let [redist, wheels, restore, pip, micromamba, uv] = bench.measure([
            &|| Ok(install()),
            &|| Ok(peers.our_wheels(selection)),
            &|| Ok(cached.restore()),
            &|| peers.pip(selection),
            &|| peers.micromamba(selection),
            &|| peers.uv(selection),
        ])?;
        let name = workload.name()?;
        let against_uv = || Baseline::new("uv", uv.seconds);
        report.row(&name, redist, against_uv(), Goal::None);
        let baseline = Baseline::new("micromamba", micromamba.seconds);
        report.row(&name, redist, baseline, Goal::None);
        let case = format!("{name}, from wheels");
        let baseline = Baseline::new("pip", pip.seconds);
        report.row(&case, wheels, baseline, Goal::AtMost(0.75));
        let goal = match selection {
            Selection::Compiler => Goal::AtMost(1.0),
            Selection::WithLibraries => Goal::None,
        };
        report.row(&format!("{name}, restore"), restore, against_uv(), goal);
    }
    Ok(())
}

pub fn link_only(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    let peers = Peers::new(bench)?;
    let compiler = Workload::new(&mirror, Selection::Compiler);
    let libraries = Workload::new(&mirror, Selection::WithLibraries);
    let install_compiler = || compiler.install(bench);
    let install_stubs = || libraries.install_link_only(bench);
    let cached_compiler = Cached::fill(bench, &install_compiler)?;
    let cached_stubs = Cached::fill(bench, &install_stubs)?;
    let [cold, compiler_cold, restore, compiler_restore, uv] = bench.measure([
        &|| Ok(install_stubs()),
        &|| Ok(install_compiler()),
        &|| Ok(cached_stubs.restore()),
        &|| Ok(cached_compiler.restore()),
        &|| peers.uv(Selection::WithLibraries),
    ])?;
    let case = format!("{}, link-only", libraries.name()?);
    let baseline = Baseline::new("the compiler alone", compiler_cold.seconds);
    report.row(&case, cold, baseline, Goal::AtMost(1.5));
    let restore_case = format!("{case}, restore");
    let baseline = Baseline::new("the compiler's restore", compiler_restore.seconds);
    report.row(&restore_case, restore, baseline, Goal::AtMost(1.25));
    let baseline = Baseline::new("uv", uv.seconds);
    report.row(&restore_case, restore, baseline, Goal::AtMost(0.5));
    let entries_case = format!("{case}, cache entries");
    report.size_row(
        &entries_case,
        cached_stubs.megabytes(),
        LINK_ONLY_CACHE_LIMIT_MB,
    );
    with_static_libraries(bench, report)
}

fn with_static_libraries(bench: &Bench, report: &mut Report) -> Result<()> {
    let selection = Selection::WithLibraries;
    let mirror = fixtures::build_complete_mirror(&selection.components())?;
    let workload = Workload::new(&mirror, selection);
    let [stubs, whole] = bench.measure([&|| Ok(workload.install_link_only(bench)), &|| {
        Ok(workload.install(bench))
    }])?;
    let case = format!("{}, link-only", workload.name()?);
    let baseline = Baseline::new("our whole install", whole.seconds);
    report.row(&case, stubs, baseline, Goal::FasterBy(3.0));
    Ok(())
}

impl<'a> Cached<'a> {
    fn fill(bench: &'a Bench, install: &'a dyn Fn() -> Command) -> Result<Self> {
        let cached = Self {
            bench,
            install,
            service: CacheService::start(),
        };
        // With nothing to restore, the command saves.
        bench.measure_once(&|| Ok(cached.restore()))?;
        ensure!(cached.megabytes() > 0.0, "nothing was saved");
        Ok(cached)
    }

    fn restore(&self) -> Command {
        self.bench.with_cache((self.install)(), &self.service)
    }

    fn megabytes(&self) -> f64 {
        let state = self.service.state();
        megabytes(state.entries.iter().map(|entry| entry.size).sum())
    }
}

impl<'a> Peers<'a> {
    fn new(bench: &'a Bench) -> Result<Self> {
        let components = Selection::WithLibraries.components();
        let channel_dir = peers::conda_channel(&components)?;
        Ok(Self {
            bench,
            index: peers::serve_wheels(&components)?,
            channel: Server::folder(&channel_dir),
            channel_dir,
            uv: tools::conda_env("uv", &["uv"])?.join("bin/uv"),
        })
    }

    fn our_wheels(&self, selection: Selection) -> Command {
        let arguments = ["install", "13.0.2", "--source", "wheels", "--components"];
        // Wheels use no mirror, but one must be named.
        let mut command = self.bench.setup_cuda(&self.index.url(), &arguments);
        command.arg(selection.input());
        peers::use_index(&mut command, &self.index.url());
        command
    }

    fn pip(&self, selection: Selection) -> Result<Command> {
        let mut pip = cmd!("pip", "install", "--no-cache-dir", "--no-compile");
        pip.args(["--ignore-installed", "--prefix", "cuda"]);
        self.with_wheels(pip, selection)
    }

    fn uv(&self, selection: Selection) -> Result<Command> {
        let mut uv = cmd!(&self.uv, "pip", "install", "--cache-dir", "cache");
        // Debian's Python has no launcher in front of it, which would cost uv time.
        uv.args(["--python", "/usr/bin/python3", "--target", "cuda"]);
        self.with_wheels(uv, selection)
    }

    fn with_wheels(&self, mut installer: Command, selection: Selection) -> Result<Command> {
        installer.arg("--no-deps");
        for component in selection.components() {
            installer.arg(peers::requirement_of(component)?);
        }
        peers::use_index(&mut installer, &self.index.url());
        Ok(installer)
    }

    /// From a list of URLs, so that it has nothing to solve.
    fn micromamba(&self, selection: Selection) -> Result<Command> {
        let mut list = "@EXPLICIT\n".to_owned();
        for component in selection.components() {
            for path in peers::conda_paths(component, &self.channel_dir)? {
                list += &format!("{}/{path}\n", self.channel.url());
            }
        }
        let work_dir = self.bench.work_dir();
        write(&work_dir.join("packages.txt"), list)?;
        let mut micromamba = cmd!("micromamba", "create", "-qy", "--no-rc");
        micromamba
            .args(["--file", "packages.txt", "--prefix", "./cuda"])
            .env("HOME", &work_dir)
            .env("MAMBA_ROOT_PREFIX", work_dir.join("root"))
            .env("CONDA_PKGS_DIRS", work_dir.join("packages"));
        Ok(micromamba)
    }
}
