//! Running programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Builds a [`Command`] from a program and arguments of mixed types.
#[macro_export]
macro_rules! cmd {
    ($program:expr $(, $arg:expr)* $(,)?) => {{
        #[allow(unused_mut)]
        let mut command = std::process::Command::new($program);
        $(command.arg($arg);)*
        command
    }};
}

pub trait Run {
    /// Runs with the output shown, and fails unless the program succeeds.
    fn run(&mut self) -> Result<()>;
    /// Like [`Run::run`], but the output appears only in the error.
    fn run_quietly(&mut self) -> Result<()>;
    /// Like [`Run::run_quietly`], and returns standard output.
    fn read_stdout(&mut self) -> Result<String>;
    /// Runs a program that must fail, and returns all that it printed.
    fn read_failure(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| describe(self))?;
        ensure!(status.success(), "{}: {status}", describe(self));
        Ok(())
    }

    fn run_quietly(&mut self) -> Result<()> {
        self.read_stdout()?;
        Ok(())
    }

    fn read_stdout(&mut self) -> Result<String> {
        let output = capture(self)?;
        ensure!(
            output.succeeded,
            "{} failed\n{}{}",
            describe(self),
            output.stdout,
            output.stderr
        );
        Ok(output.stdout)
    }

    fn read_failure(&mut self) -> Result<String> {
        let output = capture(self)?;
        ensure!(
            !output.succeeded,
            "{} should fail\n{}",
            describe(self),
            output.stdout
        );
        Ok(output.stdout + &output.stderr)
    }
}

struct Output {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

fn capture(command: &mut Command) -> Result<Output> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {}", describe(command)))?;
    Ok(Output {
        succeeded: output.status.success(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}

/// The command line without the environment, which may hold secrets.
pub fn describe(command: &Command) -> String {
    let mut words = vec![command.get_program().to_string_lossy()];
    words.extend(command.get_args().map(|word| word.to_string_lossy()));
    words.join(" ")
}
