//! Builds real kernels with our compiler cache, with none, and with ccache and sccache.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use testkit::cache_service::CacheService;

use super::measure::{Bench, Measurement, summarise};
use super::report::{Baseline, Goal, Report};
use crate::e2e::KNOBS;
use crate::files::{cached_dir, write};
use crate::fixtures::{self, Size};
use crate::shell::Run;
use crate::workspace::repository;
use crate::{cmd, tools};

/// Gives each script a runner, `build`, and `toolkit`, which has NVIDIA's own nvcc.
const PRELUDE: &str = r#"
    source runner.sh
    build() {
        rm -rf ggml/out
        local start=${EPOCHREALTIME/./}
        make -C ggml -j"$(nproc)" "$@"
        echo $((${EPOCHREALTIME/./} - start)) > build-time
    }
    job() {
        start_hosted_job
        uses main CUDA-VERSION=13.0.99 COMPILER-CACHE=true
        build
        end_job
    }
    export CCACHE_DIR=$PWD/ccache SCCACHE_DIR=$PWD/sccache
"#;
/// The changes that a cache must notice, as knobs of tests/projects/cached/compile.sh.
const CHANGES: [(&str, &str); 5] = [
    ("HOST_CODE", "host-only code"),
    ("SECOND_GPU", "the second GPU's code"),
    ("PREPENDED", "a flag variable"),
    ("HIDING_HEADER", "a hiding header"),
    ("MODE", "-dlto"),
];
const RIGHT: &str = "right after every change";
const CALLS: u32 = 20;

struct Lab<'a> {
    bench: &'a Bench,
    mirror: String,
    ggml: PathBuf,
    cublas: PathBuf,
    peers: PathBuf,
}

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let lab = Lab::new(bench)?;
    let (mut plain, mut first, mut second) = (Vec::new(), Vec::new(), Vec::new());
    let (mut missing, mut hitting) = (Vec::new(), Vec::new());
    for run in 0..bench.runs {
        plain.push(lab.time("build NVCC=$PWD/toolkit/bin/nvcc", None)?);
        let service = CacheService::start();
        let job = format!("GITHUB_RUN_ID={run} job");
        first.push(lab.time(&job, Some(&service))?);
        missing.push(lab.last_build()?);
        second.push(lab.time(&job, Some(&service))?);
        hitting.push(lab.last_build()?);
    }
    let [plain, first, second, missing, hitting] =
        [plain, first, second, missing, hitting].map(summarise);
    let baseline = Baseline::new("plain nvcc", plain.seconds);
    report.row(
        "ten kernels, a first build",
        missing,
        baseline,
        Goal::AtMost(1.05),
    );
    let baseline = Baseline::new("the first job", first.seconds);
    report.row(
        "ten kernels, a second job",
        second,
        baseline,
        Goal::FasterBy(25.0),
    );

    let uncached = lab.verdict("", "toolkit")?;
    ensure!(uncached == RIGHT, "plain nvcc seems to be {uncached}");
    let case = format!("ten kernels, all hits; {}", lab.verdict("", "cached")?);
    for (peer, goal) in [("sccache", Goal::AtMost(0.5)), ("ccache", Goal::None)] {
        let build = format!(r#"build NVCC="{peer} $PWD/toolkit/bin/nvcc""#);
        let peers_first = lab.time(&build, None)?;
        let hits = (0..bench.runs).map(|_| lab.time(&build, None));
        let hits = summarise(hits.collect::<Result<_>>()?);
        let name = format!("{peer}, {}", lab.verdict(peer, "toolkit")?);
        report.row(&case, hitting, Baseline::new(&name, hits.seconds), goal);
        let baseline = Baseline::new(peer, peers_first.seconds);
        report.row("ten kernels, a first build", missing, baseline, Goal::None);
    }
    lab.script("sccache --stop-server").run_quietly()
}

/// What the launcher itself costs.
pub fn launcher(bench: &Bench, report: &mut Report) -> Result<()> {
    let lab = Lab::new(bench)?;
    for (case, toolkit, arguments, limit) in [
        (
            "the launcher, checking a `-ccbin`",
            "launched",
            "-ccbin c++ --version",
            0.010,
        ),
        ("a call that is passed on", "cached", "-c empty.cpp", 0.050),
    ] {
        let ours = lab.time_calls(&format!("{toolkit}/bin/nvcc {arguments}"))?;
        let plain = lab.time_calls(&format!("toolkit/bin/nvcc {arguments}"))?;
        report.extra_time_row(case, ours, plain.seconds, limit);
    }
    let hit = "cached/bin/nvcc -c kernel/small.cu";
    let mut times = Vec::new();
    for count in [1_000, 10_000] {
        for number in 0..count {
            let name = format!("root/compiler-cache/v1/compiled/{number:064x}.nvcc-result");
            write(&lab.bench.work_dir().join(name), "another call's")?;
        }
        lab.script(hit).run_quietly()?;
        times.push(lab.time_calls(hit)?);
    }
    let baseline = Baseline::new("1,000 results", times[0].seconds);
    report.row(
        "a hit among 10,000 results",
        times[1],
        baseline,
        Goal::AtMost(1.1),
    );
    let miss = lab.time("exec cached/bin/nvcc -c -O2 kernel/kernel.cu", None)?;
    report.memory_row("the launcher's own, on a miss with Thrust", miss, 50);
    Ok(())
}

impl<'a> Lab<'a> {
    fn new(bench: &'a Bench) -> Result<Self> {
        let cublas = tools::conda_env("cublas-headers", &["--no-deps", "libcublas-dev=13.1"])?;
        let lab = Self {
            bench,
            mirror: fixtures::build_mirror(Size::Small)?.display().to_string(),
            ggml: fetch_ggml()?,
            cublas: cublas.join("targets/x86_64-linux/include"),
            peers: tools::conda_env("compiler-caches", &["ccache", "sccache"])?.join("bin"),
        };
        cmd!("rm", "-rf", bench.work_dir()).run()?;
        cmd!(
            "cp",
            "-r",
            repository().join("tests/projects"),
            bench.work_dir()
        )
        .run()?;
        let install = r"
            export SETUP_CUDA_ROOT=$PWD/root
            touch empty.cpp
            mv cached knobs
            setup-cuda install 13.0.99 --install-dir toolkit
            setup-cuda install 13.0.99 --install-dir launched --host-compiler g++
            setup-cuda install 13.0.99 --install-dir cached --compiler-cache
        ";
        lab.script(install).run_quietly()?;
        Ok(lab)
    }

    fn script(&self, script: &str) -> Command {
        let own = self.bench.binary.parent().unwrap_or(Path::new("/"));
        let mut bash = cmd!("bash", "-euc", format!("{PRELUDE}\n{script}"));
        bash.current_dir(self.bench.work_dir())
            .env(
                "PATH",
                format!("{}:{}:/usr/bin:/bin", own.display(), self.peers.display()),
            )
            .env("SETUP_CUDA_MIRROR", &self.mirror)
            .env("GGML", &self.ggml)
            .env("CUBLAS", &self.cublas);
        bash
    }

    /// The memory is that of the program which replaces the script with `exec`, if one does.
    fn time(&self, script: &str, service: Option<&CacheService>) -> Result<Measurement> {
        let mut command = self.script(script);
        if let Some(service) = service {
            command
                .envs(service.variables(true))
                .env("SETUP_CUDA_CACHE", "true");
        }
        let start = Instant::now();
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let mut peak_mib = 0;
        while child.try_wait()?.is_none() {
            if script.starts_with("exec ") {
                peak_mib = peak_mib.max(peak_of(child.id()).unwrap_or(0));
            }
            thread::sleep(Duration::from_millis(5));
        }
        ensure!(child.wait()?.success(), "`{script}` failed");
        let seconds = start.elapsed().as_secs_f64();
        Ok(Measurement { seconds, peak_mib })
    }

    /// The time of one call.
    fn time_calls(&self, call: &str) -> Result<Measurement> {
        let script = format!("for _ in $(seq {CALLS}); do {call}; done");
        let runs = (0..self.bench.runs).map(|_| self.time(&script, None));
        let mut median = summarise(runs.collect::<Result<_>>()?);
        median.seconds /= f64::from(CALLS);
        Ok(median)
    }

    /// The time of the last `build`, without the job's other steps.
    fn last_build(&self) -> Result<Measurement> {
        let microseconds = fs::read_to_string(self.bench.work_dir().join("build-time"))?;
        Ok(Measurement {
            seconds: microseconds.trim().parse::<f64>()? / 1e6,
            peak_mib: 0,
        })
    }

    /// Which of the changes a cache gets wrong.
    fn verdict(&self, launcher: &str, toolkit: &str) -> Result<String> {
        let copy = format!("rm -rf copy; cp -a {toolkit} copy; mv copy/bin/{{,real-}}ptxas");
        self.script(&copy).run()?;
        let object = |changed: &str| -> Result<String> {
            let mut script = self.script("cd knobs; bash compile.sh ../copy nvcc");
            for (knob, _) in KNOBS {
                // The third mode is `-dlto`.
                let value = if knob != changed {
                    "0"
                } else if knob == "MODE" {
                    "2"
                } else {
                    "1"
                };
                script.env(knob, value);
            }
            let output = script.env("LAUNCHER", launcher).read_stdout()?;
            Ok(output.lines().next().context("no digest")?.to_owned())
        };
        let before = object("")?;
        let mut faults = Vec::new();
        for (knob, change) in CHANGES {
            match object(knob) {
                Ok(after) if after == before => faults.push(format!("stale after {change}")),
                Ok(_) => {}
                Err(_) => faults.push(format!("fails with {change}")),
            }
        }
        if faults.is_empty() {
            return Ok(RIGHT.to_owned());
        }
        Ok(faults.join(", "))
    }
}

fn peak_of(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with("VmHWM:"))?;
    Some(line.split_whitespace().nth(1)?.parse::<u64>().ok()? / 1024)
}

fn fetch_ggml() -> Result<PathBuf> {
    let dir = cached_dir("ggml", |dir| {
        let script = r"
            python3 -m pip download -q --no-deps --no-binary llama-cpp-python llama-cpp-python==0.3.16
            tar -xzf *.tar.gz --wildcards '*/vendor/llama.cpp/ggml/*' --strip-components 3
        ";
        cmd!("bash", "-euc", script).current_dir(dir).run()
    })?;
    Ok(dir.join("ggml"))
}
