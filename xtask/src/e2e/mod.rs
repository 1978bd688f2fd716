//! End-to-end tests: the binary, NVIDIA's real files and real build tools.
//!
//! What the scenarios need is fetched first. Each then runs in a child process, in a namespace
//! whose only network is loopback. That needs root.

mod actions;
mod builds;
mod bundle;
mod cache;
mod compiler_cache;
mod container;
mod first_build;
mod glibc;
mod headers;
mod host_compiler;
mod hosted;
mod job;
mod link_only;
mod matcher;
mod msvc;
mod own_wheel;
mod packages;
mod platforms;
mod products;
mod pytorch;
mod recipe;
mod recipes;
mod runfile;
mod runtime_stubs;
mod scenarios;
mod self_hosted;
mod wheels;
mod workflows;

use std::collections::VecDeque;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub use self::compiler_cache::KNOBS;
use self::job::Job;
use self::scenarios::{SCENARIOS, Scenario};
use crate::fixtures::{self, Size};
use crate::shell::Run;
use crate::workspace::Profile;
use crate::{apt, cmd};

/// Scenarios that run at once. Each mostly keeps one core busy with a compiler.
const WORKERS: usize = 2;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Run only these scenarios
    pub only: Vec<String>,
    /// Run the large and slow scenarios too
    #[arg(long)]
    pub large: bool,
    /// Which build of setup-cuda to run
    #[arg(long, value_enum, default_value_t)]
    pub profile: Profile,
    /// Only fetch what the scenarios need
    #[arg(long)]
    pub prepare: bool,
    // Marks the child process in which a scenario runs.
    #[arg(long, hide = true)]
    pub isolated: bool,
}

impl Args {
    fn selects(&self, scenario: &Scenario) -> bool {
        if self.only.is_empty() {
            return self.large || !scenario.is_large;
        }
        self.only.iter().any(|name| name == scenario.name)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let scenarios = select(args)?;
    if args.isolated {
        for scenario in scenarios {
            (scenario.run)(&Job::new(&args.profile.binary())?)?;
        }
        return Ok(());
    }
    prepare(&scenarios)?;
    if args.prepare {
        return Ok(());
    }
    args.profile.build()?;
    run_in_parallel(scenarios, args.profile)
}

fn select(args: &Args) -> Result<Vec<&'static Scenario>> {
    let selected: Vec<_> = SCENARIOS.iter().filter(|s| args.selects(s)).collect();
    let names: Vec<_> = SCENARIOS.iter().map(|s| s.name).collect();
    let all_were_found = selected.len() >= args.only.len();
    ensure!(all_were_found, "the scenarios are {names:?}");
    Ok(selected)
}

fn prepare(scenarios: &[&Scenario]) -> Result<()> {
    let mut packages = Vec::new();
    for scenario in scenarios {
        packages.extend(scenario.apt_packages);
    }
    // For `ip`, which brings loopback up in the namespace.
    packages.push("iproute2");
    apt::install(&packages)?;
    fixtures::build_mirror(Size::Small)?;
    for scenario in scenarios {
        if let Some(prepare) = scenario.prepare {
            prepare().with_context(|| format!("cannot prepare {}", scenario.name))?;
        }
    }
    Ok(())
}

fn run_in_parallel(scenarios: Vec<&Scenario>, profile: Profile) -> Result<()> {
    let xtask = std::env::current_exe()?;
    let queue = Mutex::new(VecDeque::from(scenarios));
    let failed = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while let Some(scenario) = take_next(&queue) {
                    if run_in_child(scenario, profile, &xtask).is_err() {
                        failed.lock().expect("no thread panics").push(scenario.name);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner()?;
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// Releases the lock before it returns, so that the other workers are not held up.
fn take_next<'a>(queue: &Mutex<VecDeque<&'a Scenario>>) -> Option<&'a Scenario> {
    queue.lock().expect("no thread panics").pop_front()
}

fn run_in_child(scenario: &Scenario, profile: Profile, xtask: &Path) -> Result<()> {
    let mut child = if scenario.needs_network {
        cmd!(xtask)
    } else {
        in_namespace(xtask)
    };
    child.args(["e2e", "--isolated", scenario.name]);
    if profile == Profile::Release {
        child.arg("--profile=release");
    }
    let start = Instant::now();
    let result = child.run();
    let seconds = start.elapsed().as_secs_f32();
    let verdict = if result.is_ok() { "ok" } else { "FAILED" };
    println!("{verdict}: {} ({seconds:.0} s)", scenario.name);
    result
}

/// Runs `program` with private mounts, and no network but loopback.
fn in_namespace(program: &Path) -> Command {
    let script = r#"ip link set lo up && exec "$@""#;
    let mut unshare = cmd!("unshare", "--net", "--mount");
    unshare.args(["sh", "-c", script, "-"]).arg(program);
    unshare
}
