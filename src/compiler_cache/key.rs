//! Examines a call, and gives it a key that covers all that can change its result.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fmt, fs};

use blake3::Hasher;
use lazy_regex::regex_is_match;
use serde::{Deserialize, Serialize};

use super::inputs::{Change, InputWatch, Stamp, digest_of};
use super::preprocess::{Depth, Preprocessed};
use super::steps::Steps;
use super::{ResultFolder, Uncacheable, options, preprocess, tools};
use crate::base::text;

/// Raise this when an earlier release's key could miss something. All results then go unused.
const REVISION: u32 = 1;
/// With one of these, GCC or Clang writes a file of its own.
const WRITING_VARIABLES: [&str; 3] = ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_"];

/// One call of NVIDIA's nvcc.
pub struct Invocation<'a> {
    /// Gives a command that lists its steps.
    pub dry_run: &'a dyn Fn() -> Command,
    /// All its options, those in variables and files too.
    pub options: Vec<OsString>,
    pub options_files: Vec<PathBuf>,
}

/// The parts are kept apart, so that a report can say which differed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultKey {
    pub folder: String,
    pub options: String,
    pub tools: String,
    pub variables: String,
    pub sources: String,
}

pub struct Examined {
    pub key: ResultKey,
    pub source: PathBuf,
    pub output: PathBuf,
    pub dependency_file: Option<PathBuf>,
    /// Whether its paths have a folder that pip or uv made for this one build.
    pub is_isolated: bool,
    steps: Steps,
    sources: Preprocessed,
    watch: InputWatch,
}

impl fmt::Display for ResultKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            &self.folder,
            &self.options,
            &self.tools,
            &self.variables,
            &self.sources,
        ];
        let digest = blake3::hash(format!("{REVISION} {}", text::list(parts)).as_bytes());
        f.write_str(&digest.to_hex())
    }
}

pub fn examine(
    call: &Invocation,
    folder: &ResultFolder,
    depth: Depth,
) -> Result<Examined, Uncacheable> {
    let started = SystemTime::now();
    let mut dry_run = (call.dry_run)();
    let steps = list_steps(&mut dry_run)?;
    let nvcc = Path::new(dry_run.get_program());
    check_files(&steps)?;
    options::check(&steps)?;
    let variables = variables_of(&steps)?;

    let mut tools = Hasher::new();
    let mut inputs = tools::files_of(&steps, &mut tools)?;
    inputs.extend([nvcc.to_owned(), nvcc.with_file_name("nvcc.profile")]);
    for tool in &inputs {
        tools.update(format!("{:?}", folder.digest_of_tool(tool)?).as_bytes());
    }
    let mut sources = preprocess::run_all(&steps, depth)?;
    inputs.extend(sources.files.iter().chain(&call.options_files).cloned());
    let watch = InputWatch::new(started, &inputs, &steps);
    // Comments never reach the preprocessor's output, but diagnostics and debug information do.
    for file in &sources.files {
        sources
            .hasher
            .update(format!("{:?}", digest_of(file)?).as_bytes());
    }

    let current_dir = env::current_dir()?;
    let options = format!("{:?} {:?}", call.options, steps.steps);
    let paths = format!("{} {options}", current_dir.display());
    Ok(Examined {
        key: ResultKey {
            folder: hash(current_dir.as_os_str().as_encoded_bytes()),
            options: hash(options.as_bytes()),
            tools: tools.finalize().to_string(),
            variables: hash(format!("{variables:?}").as_bytes()),
            sources: sources.hasher.finalize().to_string(),
        },
        source: steps.source.clone(),
        output: steps.output.clone(),
        dependency_file: steps.dependency_file.clone(),
        is_isolated: regex_is_match!(
            r"pip-(build-env|req-build|install|wheel)-|builds-v0",
            &paths
        ),
        steps,
        sources,
        watch,
    })
}

impl Examined {
    /// Whether a result may be stored under its key. It can take a while to tell.
    pub fn is_complete(&self) -> bool {
        self.sources.decides_the_output(&self.steps)
    }

    /// In a fixed order.
    pub fn outputs(&self) -> BTreeSet<PathBuf> {
        let paths = self.dependency_file.iter().chain([&self.output]);
        paths
            .filter_map(|path| std::path::absolute(path).ok())
            .collect()
    }

    /// Taken before a compile, they show afterwards whether it has written its outputs.
    pub fn output_stamps(&self) -> Vec<Option<Stamp>> {
        self.outputs().iter().map(|path| Stamp::of(path)).collect()
    }

    /// Fails unless what nvcc has just compiled is what the key stands for, and all that it wrote.
    pub fn confirm(
        &self,
        earlier_outputs: &[Option<Stamp>],
        call: &Invocation,
        folder: &ResultFolder,
    ) -> Result<(), Uncacheable> {
        if self
            .output_stamps()
            .iter()
            .zip(earlier_outputs)
            .any(|(now, before)| now == before)
        {
            return Err(Uncacheable::since("it did not write its output"));
        }
        options::check(&self.steps)?;
        let is_unchanged = match self.watch.change() {
            Change::None => true,
            Change::Possible => examine(call, folder, self.sources.depth)?.key == self.key,
            Change::Certain => false,
        };
        if !is_unchanged {
            return Err(Uncacheable::since("its inputs changed while it ran"));
        }
        Ok(())
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

fn list_steps(nvcc: &mut Command) -> Result<Steps, Uncacheable> {
    let answer = nvcc.stdin(Stdio::null()).output()?;
    if !answer.status.success() {
        return Err(Uncacheable::since("nvcc did not list its steps"));
    }
    // On Windows they go to standard output.
    let Ok(listing) = String::from_utf8([answer.stdout, answer.stderr].concat()) else {
        return Err(Uncacheable::since(
            "one of its paths or options is not UTF-8",
        ));
    };
    let mut steps = Steps::parse(&listing)?;
    for (name, value) in nvcc.get_envs() {
        steps
            .inherited
            .extend(value.map(|value| (name.to_owned(), value.to_owned())));
    }
    Ok(steps)
}

fn check_files(steps: &Steps) -> Result<(), Uncacheable> {
    // A hit replaces its outputs, which must not happen to a link or to /dev/null.
    let is_special = |path: &Path| {
        path == Path::new("-") || fs::symlink_metadata(path).is_ok_and(|found| !found.is_file())
    };
    let is_stream = ["/dev/stdin", "/dev/fd"]
        .iter()
        .any(|path| steps.source.starts_with(path))
        || !steps.source.is_file();
    if is_stream
        || is_special(&steps.output)
        || steps.dependency_file.as_deref().is_some_and(is_special)
    {
        return Err(Uncacheable::since(
            "its source or its output is not an ordinary file",
        ));
    }
    // Their folders have random names, so no later build would ask for them.
    let output = std::path::absolute(&steps.output)?;
    let output = output.to_string_lossy();
    if regex_is_match!(r"CMakeScratch|CMakeTmp|meson-private", &output) {
        return Err(Uncacheable::since("it is a build tool's trial"));
    }
    Ok(())
}

/// Those that a tool may read. The search paths differ from job to job, and only choose the tools.
fn variables_of(steps: &Steps) -> Result<BTreeMap<String, OsString>, Uncacheable> {
    let mut variables = BTreeMap::new();
    for (name, value) in env::vars_os().chain(steps.inherited.iter().cloned()) {
        let name = name.to_string_lossy().to_uppercase();
        if !value.is_empty()
            && WRITING_VARIABLES
                .iter()
                .any(|start| name.starts_with(start))
        {
            return Err(Uncacheable(format!("{name} makes it write other files")));
        }
        let is_read = regex_is_match!(
            r"(?x) ^(NVCC_ | NV_ | (LIB)?NVVM | CICC | PTXAS | CUDAFE | EDG_ | GCC_ | CCC_ | LC_ | LANG
            | LD_PRELOAD$ | SOURCE_DATE_EPOCH$ | VSLANG$)",
            &name
        );
        if ["CL", "_CL_"].contains(&name.as_str()) && cfg!(windows) && !value.is_empty() {
            return Err(Uncacheable(format!(
                "{name} gives cl.exe options that nvcc does not list"
            )));
        } else if is_read {
            variables.insert(name, value);
        }
    }
    for (name, value) in &steps.variables {
        if !["PATH", "LD_LIBRARY_PATH"].contains(&name.as_str()) {
            variables.insert(name.clone(), value.into());
        }
    }
    Ok(variables)
}
