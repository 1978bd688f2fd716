//! The programs that a call runs, and the digests of their content.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use blake3::Hasher;
use lazy_regex::regex_is_match;

use super::steps::{NvccStep, StepKind, Steps};
use super::{Uncacheable, words};
use crate::base::files;

/// cl.exe only starts these, which lie beside it.
const PARTS_OF_MSVC: [&str; 3] = ["c1.dll", "c1xx.dll", "c2.dll"];

/// The step's program, with the variables that nvcc would give it.
pub fn command_for(step: &NvccStep, steps: &Steps) -> Result<Command, Uncacheable> {
    let mut command = Command::new(locate(&step.program, steps)?);
    command.envs(steps.inherited.iter().cloned());
    command.envs(steps.variables.iter().cloned());
    command.stdin(Stdio::null());
    Ok(command)
}

fn locate(program: &str, steps: &Steps) -> Result<PathBuf, Uncacheable> {
    let path = steps
        .variable("PATH")
        .map(Into::into)
        .or(env::var_os("PATH"));
    which::which_in(program, path, env::current_dir()?).map_err(|_| {
        let name = files::name_of(Path::new(program));
        Uncacheable(format!("its tool {name} was not found"))
    })
}

/// Every file of the tools. What the host compiler says of its own steps goes into `hasher`.
pub fn files_of(steps: &Steps, hasher: &mut Hasher) -> Result<BTreeSet<PathBuf>, Uncacheable> {
    let mut tools = BTreeSet::new();
    for step in &steps.steps {
        let program = locate(&step.program, steps)?;
        if step.kind == StepKind::HostCompile && cfg!(windows) {
            tools.extend(PARTS_OF_MSVC.map(|name| program.with_file_name(name)));
        } else if step.kind == StepKind::HostCompile {
            tools.extend(behind_the_driver(step, steps, hasher)?);
        }
        tools.insert(program);
    }
    if let Some(dir) = steps.variable("NVVMIR_LIBRARY_DIR") {
        tools.extend(files::children(Path::new(dir)));
    }
    Ok(tools)
}

/// The compiler proper and the assembler. Asking for them also sees through a wrapper, and shows
/// what `-march=native` means on this processor.
fn behind_the_driver(
    compile: &NvccStep,
    steps: &Steps,
    hasher: &mut Hasher,
) -> Result<Vec<PathBuf>, Uncacheable> {
    let mut query = command_for(compile, steps)?;
    let options = compile.arguments.split_last().map(|(_, options)| options);
    query.args(options.unwrap_or_default());
    // GCC would print these, which change nothing in a compile and differ from job to job.
    query.env_remove("MAKEFLAGS").env_remove("LIBRARY_PATH");
    // With a pipe, it names no temporary file.
    let answer = query
        .args(["-###", "-pipe", "/dev/null", "-o", "/dev/null"])
        .output()?;
    hasher.update(&answer.stderr);

    let mut programs = Vec::new();
    for line in String::from_utf8_lossy(&answer.stderr).lines() {
        // Only its commands are indented, apart from a remark of Clang's in brackets.
        if line.starts_with(' ') && !line.starts_with(" (") {
            if touches_other_files(line) {
                return Err(Uncacheable::since(
                    "the host compiler adds an option that touches other files",
                ));
            }
            let start = line.split(" -").next().unwrap_or_default();
            let first_word = words::split(start).unwrap_or_default().into_iter().next();
            programs.push(locate(&first_word.unwrap_or_default(), steps)?);
        }
    }
    if !answer.status.success() || programs.is_empty() {
        return Err(Uncacheable::since(
            "the host compiler does not tell what it runs",
        ));
    }
    Ok(programs)
}

/// A wrapper, a specs file or a variable may add options that nvcc's steps do not show.
fn touches_other_files(command: &str) -> bool {
    regex_is_match!(
        r#"(?x) \s"?-(
            ftest-coverage | fprofile-(arcs|use|generate|instr|sample) | fauto-profile | fplugin | load"
          | gsplit-dwarf | split-dwarf- | fdump- | fstack-usage | stack-usage-file | ftime-trace
          | MM?D\s | dependency-file | fsyntax-only
        )"#,
        command
    )
}
