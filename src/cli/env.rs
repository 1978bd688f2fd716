//! `setup-cuda env`.

use super::{Terminal, ToolkitArgs, print};
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::ops::find;
use crate::request::{Context, Request};

#[derive(clap::Args)]
pub struct Args {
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

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let request = Request::new(&args.toolkit.inputs(), vars)?;
    let context = Context::new(&request.settings, vars, terminal);
    let found = find::find(&request, &context)?.ok_or_else(|| find::none_found(&request))?;
    let outcome = find::open(found, &request, &context)?;
    let shell = args.shell.unwrap_or(match vars.get("SHELL") {
        Some(shell) if shell.ends_with("fish") => Shell::Fish,
        None if cfg!(windows) => Shell::Powershell,
        _ => Shell::Bash,
    });
    let environment = outcome.environment(&request, args.prefix.as_deref(), &context);
    environment
        .variables
        .iter()
        .try_for_each(|(name, value)| print(shell.assignment(name, value)))
}

impl Shell {
    /// The value stays text, also in a job's log: `##[` is split between two quotes.
    fn assignment(self, name: &str, value: &str) -> String {
        match self {
            Self::Bash if value.is_empty() => format!("unset {name}"),
            Self::Bash => format!(
                "export {name}='{}'",
                value.replace('\'', r"'\''").replace("##[", "##''[")
            ),
            Self::Fish if value.is_empty() => format!("set -e {name};"),
            Self::Fish => format!(
                "set -gx {name} '{}';",
                value
                    .replace('\\', r"\\")
                    .replace('\'', r"\'")
                    .replace("##[", "##''[")
            ),
            Self::Powershell => {
                // PowerShell takes curly quotes for quotes too.
                let doubled = value
                    .chars()
                    .flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
                format!(
                    "$env:{name} = '{}'",
                    doubled.collect::<String>().replace("##[", "##' + '[")
                )
            }
        }
    }
}
