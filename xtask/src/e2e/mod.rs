//! The release binary, NVIDIA's real files and real build tools.
//!
//! A scenario first fetches what it needs, and then runs in a namespace whose only network is
//! loopback. That needs root.

mod actions;
mod builds;
mod fleet;
mod installers;
mod job;
mod platforms;

use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use self::job::Job;
use crate::shell::{Run, release_binary};
use crate::{apt, cmd, fixtures};

#[derive(Default, clap::Args)]
pub struct Args {
    /// Run only these scenarios
    pub only: Vec<String>,
    /// Run the large scenarios in place of the small ones
    #[arg(long)]
    pub large: bool,
    /// Only fetch and build what the scenarios need
    #[arg(long)]
    pub prepare: bool,
    #[arg(long, hide = true)]
    pub isolated: bool,
}

struct Scenario {
    name: &'static str,
    is_large: bool,
    /// Debian packages.
    needs: &'static str,
    prepare: fn() -> Result<()>,
    run: fn(&Job) -> Result<()>,
}

const fn small(name: &'static str, needs: &'static str, run: fn(&Job) -> Result<()>) -> Scenario {
    Scenario {
        name,
        is_large: false,
        needs,
        prepare: || Ok(()),
        run,
    }
}

const fn large(name: &'static str, needs: &'static str, run: fn(&Job) -> Result<()>) -> Scenario {
    Scenario {
        is_large: true,
        ..small(name, needs, run)
    }
}

const CMAKE: &str = "g++ cmake ninja-build";
/// It needs the package index, so it alone runs outside the namespace.
const WHEELS: &str = "wheels";

const SCENARIOS: &[Scenario] = &[
    small("redist", CMAKE, builds::from_redist),
    small(WHEELS, CMAKE, builds::from_wheels),
    small("driver-api", CMAKE, builds::driver_api),
    Scenario {
        prepare: builds::prepare_other_tools,
        ..small(
            "other-build-tools",
            "pkg-config ninja-build",
            builds::other_tools,
        )
    },
    Scenario {
        prepare: || builds::newer_gcc().map(drop),
        ..small("host-compiler", CMAKE, builds::host_compiler)
    },
    small("act", "git", actions::workflow),
    Scenario {
        prepare: || crate::official_cache::prepare().map(drop),
        ..small("cache-peers", "", actions::cache_peers)
    },
    small("nginx", "nginx-light", fleet::nginx),
    small("users", "", fleet::users),
    small("disks", "", fleet::disks),
    small("terminal", "bsdutils", fleet::terminal),
    small("makeself", "makeself", installers::runfile),
    small("apt", "gnupg apt-utils", installers::apt),
    Scenario {
        prepare: || crate::cross::windows_test_binary().map(drop),
        ..small("wine", "", platforms::wine)
    },
    large("dnf", "gnupg dnf rpm createrepo-c", installers::dnf),
    large(
        "arm-target",
        "g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user",
        platforms::arm_target,
    ),
    Scenario {
        prepare: || platforms::hip_headers().map(drop),
        ..large("hip", "", platforms::hip)
    },
    Scenario {
        prepare: || fixtures::mirror(true).map(drop),
        ..large("libraries", "", builds::libraries)
    },
    large(
        "act-with-cargo",
        "git",
        actions::workflow_building_the_binary,
    ),
];

pub fn run(args: &Args) -> Result<()> {
    let is_chosen = |s: &&Scenario| {
        if args.only.is_empty() {
            s.is_large == args.large
        } else {
            args.only.iter().any(|name| name == s.name)
        }
    };
    let chosen: Vec<_> = SCENARIOS.iter().filter(is_chosen).collect();
    ensure!(
        chosen.len() >= args.only.len(),
        "the scenarios are {:?}",
        SCENARIOS.iter().map(|s| s.name).collect::<Vec<_>>()
    );
    if args.isolated {
        return chosen
            .iter()
            .try_for_each(|scenario| (scenario.run)(&Job::new()?));
    }
    let needs = chosen
        .iter()
        .flat_map(|scenario| scenario.needs.split_whitespace());
    apt::install(&needs.chain(["iproute2"]).collect::<Vec<_>>())?;
    fixtures::mirror(false)?;
    for scenario in &chosen {
        (scenario.prepare)().with_context(|| format!("cannot prepare {}", scenario.name))?;
    }
    release_binary()?;
    if args.prepare {
        return Ok(());
    }
    // Most of a scenario is one compiler on one core.
    let (queue, failed, itself) = (
        Mutex::new(chosen.into_iter()),
        Mutex::new(Vec::new()),
        std::env::current_exe()?,
    );
    let work = || {
        while let Some(scenario) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            if !passes(scenario, &itself) {
                failed.lock().expect("no thread panics").push(scenario.name);
            }
        }
    };
    std::thread::scope(|scope| drop([scope.spawn(work), scope.spawn(work)]));
    let failed = failed.into_inner()?;
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

fn passes(scenario: &Scenario, xtask: &Path) -> bool {
    let start = Instant::now();
    let mut command = match scenario.name {
        WHEELS => cmd!(xtask),
        _ => cmd!(
            "unshare",
            "--net",
            "--mount",
            "sh",
            "-c",
            r#"ip link set lo up && exec "$@""#,
            "-",
            xtask
        ),
    };
    let passed = command
        .args(["e2e", "--isolated", scenario.name])
        .run()
        .is_ok();
    println!(
        "{} {} ({:.0} s)",
        if passed { "ok:" } else { "FAILED:" },
        scenario.name,
        start.elapsed().as_secs_f32()
    );
    passed
}
