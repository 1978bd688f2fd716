//! Against pip, uv and micromamba, and `link-only` against our own installs.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::Server;
use testkit::cache_service::CacheService;

use super::chart::{self, Bar, Panel};
use super::measure::{Bench, Measurement};
use super::megabytes;
use super::report::{Baseline, Goal, Report};
use super::workload::{Selection, Workload};
use crate::files::write;
use crate::fixtures::{self, Component, Size, peers};
use crate::{cmd, tools};

const LINK_ONLY_CACHE_LIMIT_MB: f64 = 105.0;

/// The other tools, and their servers.
struct Peers<'a> {
    bench: &'a Bench,
    index: Server,
    channel_dir: PathBuf,
    channel: Server,
}

/// An install whose packages are all in a cache.
struct Cached<'a> {
    bench: &'a Bench,
    install: &'a dyn Fn() -> Command,
    service: CacheService,
}

/// The ways to install one selection whole.
struct Field {
    archives: Measurement,
    wheels: Measurement,
    restore: Measurement,
    pip: Measurement,
    micromamba: Measurement,
    uv: Measurement,
}

pub fn compare(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    let peers = Peers::new(bench)?;
    let compiler = Workload::new(&mirror, Selection::Compiler);
    let libraries = Workload::new(&mirror, Selection::WithLibraries);
    let compiler_field = compare_whole(&compiler, &peers, report)?;
    let libraries_field = compare_whole(&libraries, &peers, report)?;
    let mut bars = compare_link_only(&compiler, &libraries, &peers, report)?;
    bars.extend(libraries_field.bars());
    let panels = [
        Panel::new("CUDA 13.0's compiler", compiler_field.bars()),
        Panel::new(libraries.name(), bars),
    ];
    chart::save(&panels, bench.chart.as_deref())
}

fn compare_whole(workload: &Workload, peers: &Peers, report: &mut Report) -> Result<Field> {
    let (bench, selection) = (peers.bench, workload.selection);
    let install = || workload.install(bench);
    let cached = Cached::fill(bench, &install)?;
    let [archives, wheels, restore, pip, micromamba, uv] = bench.measure([
        &|| Ok(install()),
        &|| Ok(peers.our_wheels(selection)),
        &|| Ok(cached.restore()),
        &|| peers.pip(selection),
        &|| peers.micromamba(selection),
        &|| peers.uv(selection),
    ])?;
    let name = workload.name();
    let against_uv = || Baseline::new("uv", uv.seconds);
    report.row(name, archives, against_uv(), Goal::None);
    let baseline = Baseline::new("micromamba", micromamba.seconds);
    report.row(name, archives, baseline, Goal::None);
    let case = format!("{name}, `source: wheels`");
    let baseline = Baseline::new("pip", pip.seconds);
    report.row(&case, wheels, baseline, Goal::AtMost(0.75));
    let goal = match selection {
        Selection::Compiler => Goal::AtMost(1.0),
        Selection::WithLibraries => Goal::None,
    };
    report.row(
        &format!("{name}, from the cache"),
        restore,
        against_uv(),
        goal,
    );
    Ok(Field {
        archives,
        wheels,
        restore,
        pip,
        micromamba,
        uv,
    })
}

impl Field {
    fn bars(&self) -> Vec<Bar> {
        vec![
            Bar::ours("setup-cuda, from the cache", self.restore),
            Bar::ours("setup-cuda", self.archives),
            Bar::ours("setup-cuda, through pip", self.wheels),
            Bar::theirs("uv", self.uv),
            Bar::theirs("micromamba", self.micromamba),
            Bar::theirs("pip", self.pip),
        ]
    }
}

fn compare_link_only(
    compiler: &Workload,
    libraries: &Workload,
    peers: &Peers,
    report: &mut Report,
) -> Result<Vec<Bar>> {
    let bench = peers.bench;
    let with_wheels = fixtures::headers::build_large_with(&libraries.selection.components())?;
    let with_wheels = Workload::new(&with_wheels, libraries.selection);
    let install_compiler = || compiler.install(bench);
    let install_headers = || with_wheels.install_link_only(bench);
    let cached_compiler = Cached::fill(bench, &install_compiler)?;
    let cached_headers = Cached::fill(bench, &install_headers)?;
    let [headers, compiler, archives, restore, compiler_restore, uv] = bench.measure([
        &|| Ok(install_headers()),
        &|| Ok(install_compiler()),
        &|| Ok(libraries.install_link_only(bench)),
        &|| Ok(cached_headers.restore()),
        &|| Ok(cached_compiler.restore()),
        &|| peers.uv(Selection::WithLibraries),
    ])?;
    let case = format!("{}, link-only", libraries.name());
    let alone = || Baseline::new("the compiler alone", compiler.seconds);
    report.row(&case, headers, alone(), Goal::AtMost(1.15));
    report.memory_ratio_row(&case, headers, compiler, 1.2);
    report.row(
        &format!("{case} from archives"),
        archives,
        alone(),
        Goal::None,
    );

    let restore_case = format!("{case}, from the cache");
    let baseline = Baseline::new("the compiler's restore", compiler_restore.seconds);
    report.row(&restore_case, restore, baseline, Goal::AtMost(1.25));
    let baseline = Baseline::new("uv", uv.seconds);
    report.row(&restore_case, restore, baseline, Goal::AtMost(0.5));
    let entries = cached_headers.megabytes();
    report.size_row(
        &format!("{case}, cache entries"),
        entries,
        LINK_ONLY_CACHE_LIMIT_MB,
    );
    Ok(vec![
        Bar::ours("setup-cuda, link-only, from the cache", restore),
        Bar::ours("setup-cuda, link-only", headers),
    ])
}

pub fn with_static_libraries(bench: &Bench, report: &mut Report) -> Result<()> {
    let selection = Selection::WithLibraries;
    let mirror = fixtures::build_complete_mirror(&selection.components())?;
    let workload = Workload::new(&mirror, selection);
    let [stubs, whole] = bench.measure([&|| Ok(workload.install_link_only(bench)), &|| {
        Ok(workload.install(bench))
    }])?;
    let case = format!(
        "{} and their static libraries, link-only from archives",
        workload.name()
    );
    let baseline = Baseline::new("our whole install", whole.seconds);
    report.row(&case, stubs, baseline, Goal::FasterBy(3.0));
    Ok(())
}

/// uv, installing the components' wheels from an index.
pub fn uv_install(components: &[&Component], index: &Server) -> Result<Command> {
    let uv = tools::conda_env("uv", &["uv"])?.join("bin/uv");
    let mut uv = cmd!(uv, "pip", "install", "--cache-dir", "cache");
    // Debian's Python has no launcher in front of it, which would cost uv time.
    uv.args(["--python", "/usr/bin/python3", "--target", "cuda"]);
    with_wheels(uv, components, index)
}

fn with_wheels(
    mut installer: Command,
    components: &[&Component],
    index: &Server,
) -> Result<Command> {
    installer.arg("--no-deps");
    for component in components {
        installer.arg(peers::requirement_of(component)?);
    }
    peers::use_index(&mut installer, &index.url());
    Ok(installer)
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
        with_wheels(pip, &selection.components(), &self.index)
    }

    fn uv(&self, selection: Selection) -> Result<Command> {
        uv_install(&selection.components(), &self.index)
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
