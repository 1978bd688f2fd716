//! A call with the compiler cache on. No fault of the cache fails it: nvcc then simply runs.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::process::ExitStatus;
use std::time::Instant;

use super::call::{NvccCall, NvccOption, SINGLE_OUTPUTS, WITHOUT_LINKING};
use super::{CacheTask, hand_over};
use crate::compiler_cache::{
    CallOutcome, CallRecord, Cost, Depth, Examined, Invocation, ResultFolder, Shelf, StoredResult,
    Uncacheable, examine,
};
use crate::store::{Access, Lock};

/// nvcc acts on these itself, so its list of steps does not show them.
const OUTSIDE_THE_STEPS: [NvccOption; 7] = [
    NvccOption::flag("-keep", "--keep"),
    NvccOption::flag("-save-temps", "--save-temps"),
    NvccOption::flag("-clean", "--clean-targets"),
    NvccOption::flag("-dryrun", "--dryrun"),
    NvccOption::flag("-v", "--verbose"),
    NvccOption::with_value("-time", "--time"),
    NvccOption::flag("-fdevice-time-trace", "--fdevice-time-trace"),
];
const DEVICE_LINK: NvccOption = NvccOption::flag("-dlink", "--device-link");
const PREPROCESS: NvccOption = NvccOption::flag("-E", "--preprocess");

/// Returns only if nvcc cannot start.
pub fn run(call: &NvccCall, nvcc: &Path, task: &CacheTask) -> io::Error {
    // ccache would key a result on this output, which is for one architecture alone. When it gets
    // none, it hands over the compile itself. Meson puts ccache in front of nvcc unasked.
    if call.has(PREPROCESS) && is_child_of_ccache() {
        std::process::exit(1);
    }
    let Some(folder) = find_folder(task, nvcc) else {
        return hand_over::run(call.command(nvcc));
    };
    let log = folder.log(&task.log);
    let compiles = call
        .first_of(&WITHOUT_LINKING)
        .or(call.first_of(&SINGLE_OUTPUTS));
    if compiles.is_none() || call.has(DEVICE_LINK) {
        log.add(&CallRecord {
            outcome: CallOutcome::Uncached("it links, or compiles nothing".to_owned()),
            source: String::new(),
            cost: Cost::default(),
        });
        return hand_over::run(call.command(nvcc));
    }
    let cached = CachedCall {
        call,
        nvcc,
        invocation: Invocation {
            dry_run: &|| call.dry_run(nvcc),
            options: call.words(),
            options_files: call.options_files(),
        },
        folder,
        task,
    };
    match cached.serve() {
        Ok((status, record)) => {
            log.add(&record);
            hand_over::exit_like(status)
        }
        // That may be for want of a thread or a pipe, which plain nvcc does not need.
        Err(_) => hand_over::run(call.command(nvcc)),
    }
}

#[cfg(unix)]
fn is_child_of_ccache() -> bool {
    let parent = std::os::unix::process::parent_id();
    std::fs::read_link(format!("/proc/{parent}/exe")).is_ok_and(|path| path.ends_with("ccache"))
}

#[cfg(windows)]
fn is_child_of_ccache() -> bool {
    false
}

/// A container may see the root elsewhere, or all the runner's files below a folder such as /host.
fn find_folder(task: &CacheTask, nvcc: &Path) -> Option<ResultFolder> {
    let nvcc = nvcc.canonicalize().ok()?;
    let names = task
        .root
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    let below_prefix: PathBuf = names.collect();
    let mut roots = Vec::new();
    if let Some(toolkits) = nvcc
        .ancestors()
        .nth(3)
        .filter(|dir| dir.ends_with("toolkits"))
    {
        roots.extend(toolkits.parent().map(Path::to_owned));
    }
    roots.push(task.root.clone());
    roots.extend(nvcc.ancestors().map(|prefix| prefix.join(&below_prefix)));
    let mut folders = roots.iter().map(|root| ResultFolder::in_root(root));
    folders.find(ResultFolder::exists)
}

struct OutputLock {
    file: PathBuf,
    _lock: Lock,
}

impl Drop for OutputLock {
    fn drop(&mut self) {
        // On Windows, nobody could open a file that is waiting to be deleted.
        if cfg!(unix) {
            let _ = std::fs::remove_file(&self.file);
        }
    }
}

struct CachedCall<'a> {
    call: &'a NvccCall<'a>,
    nvcc: &'a Path,
    invocation: Invocation<'a>,
    folder: ResultFolder,
    task: &'a CacheTask,
}

impl CachedCall<'_> {
    fn serve(&self) -> io::Result<(ExitStatus, CallRecord)> {
        let start = Instant::now();
        let mut depth = Depth::Directives;
        // It takes a second round only if the quicker key would leave something out.
        loop {
            let examined = match self.examine(depth) {
                Ok(examined) => examined,
                Err(reason) => return self.compile_uncached(reason),
            };
            let _locks = self.lock_outputs(&examined);
            if let Some(cost) = self.deliver(&examined) {
                let outcome = CallOutcome::Hit {
                    key: examined.key.clone(),
                    seconds_saved: (cost.seconds - start.elapsed().as_secs_f64()).max(0.0),
                };
                return Ok((
                    ExitStatus::default(),
                    record(outcome, &examined.source, cost),
                ));
            }
            if examined.is_complete() {
                return self.compile_and_store(&examined);
            }
            depth = Depth::Whole;
        }
    }

    fn examine(&self, depth: Depth) -> Result<Examined, Uncacheable> {
        if let Some(option) = self.call.first_of(&OUTSIDE_THE_STEPS) {
            return Err(Uncacheable(format!("it has `{option}`")));
        }
        if self.call.has_hidden_options() {
            return Err(Uncacheable::since(
                "it has options in a pipe, or in a nested or `@` file",
            ));
        }
        examine(&self.invocation, &self.folder, depth)
    }

    /// Two calls that write one file take turns, or one could store the other's result.
    fn lock_outputs(&self, examined: &Examined) -> Vec<OutputLock> {
        let mut locks = Vec::new();
        for output in examined.outputs() {
            let file = self.folder.lock_file(&output);
            // Where there can be no lock, nothing can be stored either.
            if let Ok(_lock) = Lock::wait(&file, Access::Exclusive, &|| ()) {
                locks.push(OutputLock { file, _lock });
            }
        }
        locks
    }

    /// Returns the cost of the compile that a stored result has replaced.
    fn deliver(&self, examined: &Examined) -> Option<Cost> {
        let mut shelves = vec![Shelf::Compiled];
        if self.task.uses_restored {
            shelves.push(Shelf::Restored);
        }
        let (result, _) = self.folder.find(&shelves, &examined.key.to_string())?;
        let dependency_file = examined.dependency_file.as_deref();
        let diagnostics = result.deliver(&examined.output, dependency_file).ok()?;
        let _ = io::stdout()
            .write_all(&diagnostics.stdout)
            .and_then(|()| io::stdout().flush());
        let _ = io::stderr().write_all(&diagnostics.stderr);
        Some(result.header.cost)
    }

    fn compile_uncached(&self, reason: Uncacheable) -> io::Result<(ExitStatus, CallRecord)> {
        let compile = hand_over::measure(self.call.command(self.nvcc))?;
        let mut outcome = CallOutcome::Uncached(reason.0);
        if !compile.status.success() {
            outcome = CallOutcome::Failed;
        }
        let source = self.call.source().unwrap_or_default();
        Ok((compile.status, record(outcome, &source, compile.cost)))
    }

    fn compile_and_store(&self, examined: &Examined) -> io::Result<(ExitStatus, CallRecord)> {
        let earlier_outputs = examined.output_stamps();
        let compile = hand_over::measure_and_keep(self.call.command(self.nvcc))?;
        let confirm_and_store = || {
            examined.confirm(&earlier_outputs, &self.invocation, &self.folder)?;
            self.store(examined, &compile)
        };
        let outcome = if !compile.status.success() {
            CallOutcome::Failed
        } else if let Err(reason) = confirm_and_store() {
            CallOutcome::Uncached(reason.0)
        } else {
            CallOutcome::Miss {
                key: examined.key.clone(),
                is_isolated: examined.is_isolated,
            }
        };
        Ok((
            compile.status,
            record(outcome, &examined.source, compile.cost),
        ))
    }

    fn store(&self, examined: &Examined, compile: &hand_over::Compile) -> Result<(), Uncacheable> {
        let Some(diagnostics) = &compile.diagnostics else {
            return Err(Uncacheable::since("it prints too much"));
        };
        let stored = self
            .folder
            .add(Shelf::Compiled, &examined.key.to_string(), |file| {
                StoredResult::write(file, examined, compile.cost, diagnostics)
            });
        stored.map_err(|cause| {
            Uncacheable(format!("its result could not be stored: {}", cause.kind()))
        })
    }
}

fn record(outcome: CallOutcome, source: &Path, cost: Cost) -> CallRecord {
    CallRecord {
        outcome,
        source: source.to_string_lossy().into_owned(),
        cost,
    }
}
