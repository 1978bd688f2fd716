//! `setup-cuda cache list` and `setup-cuda cache prune`.

use serde_json::json;

use super::limits::{Limits, date};
use super::{Terminal, print, print_json};
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::cache::rest::{CacheEntry, Repository};
use crate::request::{Context, Inputs, Settings};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,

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
enum Command {
    /// List setup-cuda's entries
    List,
    /// Delete some of setup-cuda's entries
    #[command(group = clap::ArgGroup::new("rule").required(true).multiple(true))]
    Prune {
        #[command(flatten)]
        limits: Limits,

        /// Remove entries in a format that this release cannot read
        #[arg(long, group = "rule")]
        unreadable: bool,
    },
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = Settings::new(&Inputs::default(), vars)?;
    let context = Context::new(&settings, vars, terminal);
    let repository = Repository::connect(args.repo.as_deref(), args.api_url.as_deref(), &context)?;
    let mut entries = repository.entries()?;
    let mut verb = "Found";
    if let Command::Prune { limits, unreadable } = &args.command {
        let mut total = 0u64;
        entries.retain(|entry| {
            let is_stale = limits
                .older_than
                .is_some_and(|age| entry.last_used.elapsed().unwrap_or_default() >= age);
            is_stale || *unreadable && !entry.is_readable || {
                total = total.saturating_add(entry.size);
                limits.max_size.is_some_and(|size| total > size)
            }
        });
        entries
            .iter()
            .filter(|_| !limits.dry_run)
            .try_for_each(|entry| repository.delete(entry))?;
        verb = if limits.dry_run {
            "Would delete"
        } else {
            "Deleted"
        };
    }
    let size = entries
        .iter()
        .fold(0, |sum, entry| entry.size.saturating_add(sum));
    terminal.info(&format!(
        "{verb} {} entries, {}",
        entries.len(),
        text::size(size)
    ));
    if args.json {
        let object = |entry: &CacheEntry| json!({ "key": entry.key, "ref": entry.git_ref, "size": entry.size, "last-used": date(entry.last_used), "readable": entry.is_readable });
        return print_json(&entries.iter().map(object).collect(), true);
    }
    entries.iter().try_for_each(
        |CacheEntry {
             key,
             git_ref,
             size,
             last_used,
             ..
         }| {
            let git_ref = git_ref.as_deref().unwrap_or_default();
            print(text::printable(&format!(
                "{key}  {:>9}  {}  {git_ref}",
                text::size(*size),
                date(*last_used)
            )))
        },
    )
}
