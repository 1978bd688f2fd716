//! `setup-cuda env`.

use bstr::ByteSlice;

use super::args::ToolkitArgs;
use super::output::print_bytes;
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::ops::find::{self, Opened};
use crate::request::Request;
use crate::toolkit::environment;

#[derive(clap::Args)]
pub struct EnvArgs {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// The syntax to print [default: powershell on Windows, else as $SHELL says]
    #[arg(long, ignore_case = true)]
    shell: Option<Shell>,

    /// Where a container sees this machine's files, such as /host
    #[arg(long, value_name = "DIR")]
    prefix: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    #[value(aliases = ["sh", "zsh"])]
    Bash,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

pub fn run(args: &EnvArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let request = Request::new(&args.toolkit.inputs()?, vars)?;
    let Opened {
        toolkit, readiness, ..
    } = find::open(None, &request, vars, terminal)?;
    readiness.report(terminal);
    let shell = args.shell.unwrap_or_else(|| Shell::detect(vars));
    let prefix = args.prefix.as_deref();
    let environment = environment::of(&toolkit, &readiness, &request.exports, prefix, vars);
    for (name, value) in &environment.variables {
        print_bytes(&shell.assignment(name, value))?;
    }
    Ok(())
}

impl Shell {
    fn detect(vars: &Vars) -> Self {
        match vars.get("SHELL") {
            Some(shell) if shell.ends_with("fish") => Self::Fish,
            None if cfg!(windows) => Self::Powershell,
            _ => Self::Bash,
        }
    }

    /// The command that sets a variable, or unsets it if the value is empty.
    fn assignment(self, name: &str, value: &[u8]) -> Vec<u8> {
        let (start, end) = match self {
            Self::Bash if value.is_empty() => return format!("unset {name}").into(),
            Self::Fish if value.is_empty() => return format!("set -e {name};").into(),
            Self::Bash => (format!("export {name}='"), "'"),
            Self::Fish => (format!("set -gx {name} '"), "';"),
            Self::Powershell => (format!("$env:{name} = '"), "'"),
        };
        [start.as_bytes(), &self.escape(value), end.as_bytes()].concat()
    }

    /// For use between single quotes. `##[` is split between two strings, since a runner that sees
    /// it takes it for a command.
    fn escape(self, value: &[u8]) -> Vec<u8> {
        let escaped = match self {
            Self::Bash => value.replace("'", r"'\''"),
            Self::Fish => value.replace(r"\", r"\\").replace("'", r"\'"),
            Self::Powershell => with_quotes_doubled(value),
        };
        let split = match self {
            Self::Bash | Self::Fish => "##''[",
            Self::Powershell => "##' + '[",
        };
        escaped.replace("##[", split)
    }
}

/// PowerShell takes curly quotes for quotes too.
fn with_quotes_doubled(value: &[u8]) -> Vec<u8> {
    let mut doubled = value.to_vec();
    for quote in ["'", "‘", "’", "‚", "‛"] {
        doubled = doubled.replace(quote, quote.repeat(2));
    }
    doubled
}
