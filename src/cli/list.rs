//! `setup-cuda list`.

use serde_json::{Value, json};

use super::{Terminal, print, print_json};
use crate::base::error::{ErrorKind, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{budget, text};
use crate::catalog::component_id;
use crate::catalog::{components, downloads, libraries, pinned};
use crate::index::manifest;
use crate::index::releases;
use crate::model::Product;
use crate::model::{Platform, Spec, Version};
use crate::request::{Context, Inputs, Settings};
use crate::store::Reuse;
use crate::toolkit::Receipt;

#[derive(clap::Args)]
pub struct Args {
    /// Only releases that match, such as 12 or ">=12.4 <13"
    #[arg(value_name = "RANGE")]
    range: Option<String>,

    /// Only releases that are built for this platform
    #[arg(long)]
    platform: Option<String>,

    /// Only the newest release of each major or minor version
    #[arg(long, value_name = "PART", ignore_case = true)]
    newest_per: Option<Part>,

    /// Also ask NVIDIA, or the mirror, for releases that the catalog lacks
    #[arg(long)]
    check_latest: bool,

    /// List the installed toolkits instead
    #[arg(long, conflicts_with_all = ["components", "newest_per", "check_latest"])]
    installed: bool,

    /// List the names for `components` instead
    #[arg(long, conflicts_with_all = ["range", "newest_per", "check_latest"])]
    components: bool,

    /// Print one line of JSON, as `fromJSON` takes it
    #[arg(long)]
    json: bool,

    /// A URL or folder to ask in NVIDIA's place [env: SETUP_CUDA_MIRROR]
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,

    #[command(flatten)]
    root: super::Root,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Major = 1,
    Minor = 2,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = Settings::new(
        &Inputs {
            root: args.root.root.clone(),
            mirror: args.mirror.clone(),
            ..Inputs::default()
        },
        vars,
    )?;
    let context = Context::new(&settings, vars, terminal);
    let spec = args
        .range
        .as_deref()
        .map(|range| Spec::parse(range, "CUDA"))
        .transpose()?
        .unwrap_or_default();
    let platform = args.platform.as_deref().map(Platform::parse).transpose()?;
    let rows = match () {
        () if args.components => names(),
        () if args.installed => toolkits(&spec, platform, &context),
        () => releases(args, &spec, platform, &context)?,
    };
    if rows.is_empty() {
        terminal.info("Nothing matches.");
    }
    match args.json {
        true => print_json(&rows.into_iter().map(|(json, _)| json).collect(), false),
        false => rows
            .iter()
            .try_for_each(|(_, line)| print(text::printable(line.trim_end()))),
    }
}

/// A thing as JSON, and as a line.
type Row = (Value, String);

fn releases(
    args: &Args,
    spec: &Spec,
    platform: Option<Platform>,
    context: &Context,
) -> Result<Vec<Row>> {
    let mut all = releases::catalogued();
    let mut listed = Vec::new();
    if args.check_latest || context.settings.mirror.is_some() {
        match releases::listed(Reuse::Never, context) {
            Err(error) if error.kind == ErrorKind::Unreachable => context
                .reporter
                .warn(&format!("{error}. Listing the built-in catalog.")),
            other => listed = other?,
        }
    }
    all.extend(listed.iter().cloned());
    all.retain(|release| spec.matches(release));
    all.sort();
    all.dedup();
    if let Some(platform) = platform {
        let (pinned, installers) = (
            pinned::releases(),
            downloads::installer_releases(Some(platform)),
        );
        let is_built =
            |release: &Version| match pinned.contains(release) || listed.contains(release) {
                true => manifest::load(&Product::Cuda, &release.to_string(), context)
                    .map(|manifest| manifest.has_platform(platform)),
                false => Ok(installers.contains(release)),
            };
        let mut built = budget::map_parallel(&all, 8, is_built)?.into_iter();
        all.retain(|_| built.next() == Some(true));
    }
    if let Some(part) = args.newest_per {
        all.reverse();
        all.dedup_by_key(|release| release.truncated(part as usize));
        all.reverse();
    }
    Ok(all
        .into_iter()
        .map(|release| (json!(release), release.to_string()))
        .collect())
}

fn toolkits(spec: &Spec, platform: Option<Platform>, context: &Context) -> Vec<Row> {
    let mut all = Receipt::all(&context.store);
    all.retain(|(_, Receipt { plan, .. })| {
        spec.matches(&plan.release) && platform.is_none_or(|platform| platform == plan.platform)
    });
    let row = |(
        dir,
        Receipt {
            plan,
            listing,
            name,
            ..
        },
    ): (std::path::PathBuf, Receipt)| {
        let ids: Vec<_> = plan.packages.iter().map(component_id).collect();
        let used = super::limits::date(context.store.last_used(&dir));
        let json = json!({
            "name": name, "cuda-version": plan.release, "platform": plan.platform, "source": plan.source,
            "path": dir.to_string_lossy(), "size": listing.size(), "last-used": used, "components": ids,
        });
        (
            json,
            format!(
                "{name}  {:>9}  {used}  {}",
                text::size(listing.size()),
                ids.join(" ")
            ),
        )
    };
    all.into_iter().map(row).collect()
}

fn names() -> Vec<Row> {
    let groups = components()
        .groups
        .iter()
        .map(|(name, members)| (name.as_str(), "group", members));
    let singles = components()
        .components
        .iter()
        .map(|(name, facts)| (name.as_str(), "component", &facts.needs));
    let products = libraries()
        .iter()
        .map(|(name, facts)| (name.name(), "library", &facts.needs));
    let row = |(name, kind, brings): (&str, &str, &Vec<String>)| {
        (
            json!({ "name": name, "kind": kind, "brings": brings }),
            format!("{name:26} {kind:10} {}", brings.join(" ")),
        )
    };
    groups.chain(singles).chain(products).map(row).collect()
}
