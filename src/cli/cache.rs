//! `setup-cuda cache list` and `setup-cuda cache prune`.

use serde_json::{Value, json};

use super::limits::LimitArgs;
use super::output::{date, print_json, print_text};
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::cache::rest::{CacheEntry, RepositoryCache};
use crate::ops::cache::{self, Rules};
use crate::ops::prune::Mode;
use crate::request::{Context, Inputs, Settings};

#[derive(clap::Args)]
pub struct CacheArgs {
    #[command(subcommand)]
    command: CacheCommand,

    /// The repository; the token is read from GH_TOKEN or GITHUB_TOKEN [env: GITHUB_REPOSITORY]
    #[arg(long, value_name = "OWNER/NAME", global = true)]
    repo: Option<String>,

    /// For Enterprise Server, https://HOST/api/v3 [env: GITHUB_API_URL]
    #[arg(long, value_name = "URL", global = true)]
    api_url: Option<String>,

    /// Print the entries as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum CacheCommand {
    /// List setup-cuda's entries
    List,
    /// Delete superseded compiler caches, and the entries that the options name
    #[command(group = clap::ArgGroup::new("rule").multiple(true))]
    Prune {
        #[command(flatten)]
        limits: LimitArgs,

        /// Remove entries in a format that this release cannot read
        #[arg(long, group = "rule")]
        unreadable: bool,
    },
}

pub fn run(args: &CacheArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = Settings::new(&Inputs::default(), vars)?;
    let context = Context::new(&settings, vars, terminal);
    let repository =
        RepositoryCache::connect(args.repo.as_deref(), args.api_url.as_deref(), &context)?;
    let entries = match &args.command {
        CacheCommand::List => repository.entries()?,
        CacheCommand::Prune { limits, unreadable } => {
            let rules = Rules {
                limits: limits.limits(),
                unreadable: *unreadable,
            };
            cache::prune(&repository, &rules, limits.mode())?
        }
    };

    let sizes = entries.iter().map(|entry| entry.size);
    let size = text::size(sizes.fold(0, u64::saturating_add));
    let verb = verb(&args.command);
    terminal.info(&format!("{verb} {} entries, {size}", entries.len()));
    if args.json {
        return print_json(&entries.iter().map(to_json).collect());
    }
    for entry in &entries {
        print_text(&to_line(entry))?;
    }
    Ok(())
}

fn verb(command: &CacheCommand) -> &'static str {
    match command {
        CacheCommand::List => "Found",
        CacheCommand::Prune { limits, .. } => match limits.mode() {
            Mode::Remove => "Deleted",
            Mode::DryRun => "Would delete",
        },
    }
}

fn to_json(entry: &CacheEntry) -> Value {
    json!({
        "key": entry.key,
        "ref": entry.git_ref,
        "size": entry.size,
        "last-used": date(entry.last_used),
        "readable": entry.is_readable,
    })
}

fn to_line(entry: &CacheEntry) -> String {
    format!(
        "{}  {:>9}  {}  {}",
        entry.key,
        text::size(entry.size),
        date(entry.last_used),
        entry.git_ref.as_deref().unwrap_or_default()
    )
}
