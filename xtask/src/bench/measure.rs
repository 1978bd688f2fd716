//! Times commands. They take turns, so that a change in the machine's load affects all alike.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use tempfile::TempDir;
use testkit::cache_service::CacheService;

use crate::files::scratch_dir;
use crate::shell::Run;
use crate::{cmd, cross};

pub struct Bench {
    pub binary: PathBuf,
    scratch: TempDir,
    pub runs: usize,
    pub chart: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Measurement {
    pub seconds: f64,
    pub peak_mib: u64,
}

/// Prepares a run in the empty work folder, and returns the command to time.
pub type Contender<'a> = &'a dyn Fn() -> Result<Command>;

impl Bench {
    pub fn new(runs: usize, chart: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            binary: cross::build_release_binary(cross::MUSL_X64)?,
            scratch: scratch_dir()?,
            runs,
            chart,
        })
    }

    /// The folder in which commands are timed. It is emptied before each run.
    pub fn work_dir(&self) -> PathBuf {
        self.scratch.path().join("work")
    }

    /// The static binary that users get, with its root in the work folder.
    pub fn setup_cuda(&self, mirror: &str, arguments: &[&str]) -> Command {
        let mut command = cmd!(&self.binary);
        command
            .args(arguments)
            .env("SETUP_CUDA_MIRROR", mirror)
            .env("SETUP_CUDA_ROOT", self.work_dir().join("root"));
        command
    }

    /// Gives the command a cache, as a hosted runner does.
    pub fn with_cache(&self, mut command: Command, service: &CacheService) -> Command {
        let use_v2 = true;
        let work_dir = self.work_dir();
        command
            .envs(service.variables(use_v2))
            .env("SETUP_CUDA_CACHE", "true")
            .env("RUNNER_TEMP", &work_dir)
            .env("GITHUB_WORKSPACE", &work_dir)
            .current_dir(&work_dir);
        command
    }

    /// Runs the action's main step, and returns its post step, which saves to the cache.
    pub fn post_step_after_main(
        &self,
        mirror: &str,
        components: &str,
        service: &CacheService,
    ) -> Result<Command> {
        let state_file = self.work_dir().join("state");
        self.with_cache(self.setup_cuda(mirror, &["action", "main"]), service)
            .env("INPUT_CUDA-VERSION", "13.0.99")
            .env("INPUT_COMPONENTS", components)
            .env("GITHUB_STATE", &state_file)
            .run_quietly()?;
        // The first line is `pending<<DELIMITER`, and the second is the value.
        let state = fs::read_to_string(state_file)?;
        let pending = state.lines().nth(1).context("no state")?;
        let mut post = self.with_cache(self.setup_cuda(mirror, &["action", "post"]), service);
        post.env("STATE_pending", pending);
        Ok(post)
    }

    /// Returns each contender's median time and highest memory use.
    pub fn measure<const N: usize>(&self, contenders: [Contender; N]) -> Result<[Measurement; N]> {
        let mut samples = [const { Vec::new() }; N];
        for _ in 0..self.runs {
            for (index, contender) in contenders.into_iter().enumerate() {
                samples[index].push(self.measure_once(contender)?);
            }
        }
        Ok(samples.map(summarise))
    }

    pub fn measure_once(&self, contender: Contender) -> Result<Measurement> {
        cmd!("rm", "-rf", self.work_dir()).run()?;
        fs::create_dir(self.work_dir())?;
        let command = contender()?;

        // GNU time writes the peak resident size to this file, in KiB.
        let memory_file = self.scratch.path().join("memory");
        let mut timed = cmd!("/usr/bin/time", "-f%M", "-o", &memory_file);
        timed
            .arg(command.get_program())
            .args(command.get_args())
            .current_dir(self.work_dir());
        for (name, value) in command.get_envs() {
            if let Some(value) = value {
                timed.env(name, value);
            }
        }

        cmd!("sync").run()?;
        let start = Instant::now();
        timed.run_quietly()?;
        let seconds = start.elapsed().as_secs_f64();
        let peak_kib: u64 = fs::read_to_string(memory_file)?.trim().parse()?;
        Ok(Measurement {
            seconds,
            peak_mib: peak_kib / 1024,
        })
    }
}

pub fn summarise(mut samples: Vec<Measurement>) -> Measurement {
    samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let median = samples[samples.len() / 2];
    let peak_mib = samples.iter().map(|sample| sample.peak_mib).max();
    Measurement {
        seconds: median.seconds,
        peak_mib: peak_mib.unwrap_or(0),
    }
}
