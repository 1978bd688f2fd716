//! `setup-cuda list`.

use std::io::{IsTerminal, stdout};

use serde_json::{Value, json};

use super::args::{RootArg, optional_platform};
use super::output::{date, print_json_line, print_text};
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::model::{Source, Spec, Version};
use crate::ops::list::{self, ReleaseQuery, ToolkitSummary, VersionPart};
use crate::ops::names::{self, ComponentName, NameKind, Offered};
use crate::request::{Context, Inputs, Request, Settings};

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only releases that match, such as 12 or ">=12.4 <13"
    #[arg(value_name = "RANGE")]
    range: Option<String>,

    /// Only releases that are built for this platform
    #[arg(long)]
    platform: Option<String>,

    /// Only releases that this source has
    #[arg(long, conflicts_with = "installed")]
    source: Option<String>,

    /// Only the newest release of each major or minor version
    #[arg(long, value_name = "PART", ignore_case = true)]
    newest_per: Option<VersionPart>,

    /// Also ask NVIDIA, or the mirror, for releases that the catalog lacks
    #[arg(long)]
    check_latest: bool,

    /// List the installed toolkits instead
    #[arg(long, conflicts_with_all = ["components", "newest_per", "check_latest"])]
    installed: bool,

    /// List the names for `components` instead; with a version, what that release has
    #[arg(long, conflicts_with = "newest_per")]
    components: bool,

    /// Print one line of JSON, as `fromJSON` takes it
    #[arg(long)]
    json: bool,

    /// A URL or folder to ask in NVIDIA's place [env: SETUP_CUDA_MIRROR]
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,

    #[command(flatten)]
    root: RootArg,
}

pub fn run(args: &ListArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let inputs = Inputs {
        mirror: args.mirror.clone(),
        ..args.root.inputs()
    };
    let settings = Settings::new(&inputs, vars)?;
    let context = Context::new(&settings, vars, terminal);
    let rows = rows(args, &context)?;
    if rows.is_empty() {
        terminal.info("Nothing matches.");
    }
    if args.json {
        return print_json_line(&rows.into_iter().map(|row| row.json).collect());
    }
    if args.installed && !rows.is_empty() && stdout().is_terminal() {
        print_text(&toolkit_line("NAME", "SIZE", "LAST USED", "COMPONENTS"))?;
    }
    for row in rows {
        print_text(row.line.trim_end())?;
    }
    Ok(())
}

/// One item of a list, in both of the forms that it can be printed in.
struct ListRow {
    json: Value,
    line: String,
}

fn rows(args: &ListArgs, context: &Context) -> Result<Vec<ListRow>> {
    let spec = match &args.range {
        Some(range) => Spec::parse_cuda(range)?,
        None => Spec::default(),
    };
    let platform = optional_platform(args.platform.as_deref())?;
    if args.components && (args.range.is_some() || args.source.is_some()) {
        let offered = names::in_release(&request(args, context.vars)?, context)?;
        return Ok(offered.iter().map(offered_row).collect());
    }
    if args.components {
        return Ok(names::all().iter().map(name_row).collect());
    }
    if args.installed {
        let toolkits = list::toolkits(&spec, platform, context);
        return Ok(toolkits.iter().map(toolkit_row).collect());
    }
    let query = ReleaseQuery {
        spec,
        platform,
        newest_per: args.newest_per,
        check_latest: args.check_latest,
        sources: Source::parse_list(args.source.as_deref().unwrap_or_default())?,
    };
    let releases = list::releases(&query, context)?;
    Ok(releases.iter().map(release_row).collect())
}

fn request(args: &ListArgs, vars: &Vars) -> Result<Request> {
    let inputs = Inputs {
        cuda_version: Some(args.range.clone().unwrap_or("latest".into())),
        platform: Vec::from_iter(args.platform.clone()),
        source: args.source.clone(),
        check_latest: Some(args.check_latest.to_string()),
        mirror: args.mirror.clone(),
        ..args.root.inputs()
    };
    Request::new(&inputs, vars)
}

fn release_row(release: &Version) -> ListRow {
    ListRow {
        json: json!(release),
        line: release.to_string(),
    }
}

fn toolkit_row(toolkit: &ToolkitSummary) -> ListRow {
    let last_used = date(toolkit.last_used);
    let json = json!({
        "name": toolkit.name,
        "cuda-version": toolkit.release,
        "platform": toolkit.platform,
        "source": toolkit.source,
        "path": toolkit.dir.to_string_lossy(),
        "size": toolkit.size,
        "last-used": last_used,
        "components": toolkit.components,
        "link-only": toolkit.link_only,
    });
    let mut components = toolkit.components.join(" ");
    if !toolkit.link_only.is_empty() {
        components += &format!(" (link-only: {})", toolkit.link_only.join(" "));
    }
    let size = text::size(toolkit.size);
    let line = toolkit_line(&toolkit.name, &size, &last_used, &components);
    ListRow { json, line }
}

fn toolkit_line(name: &str, size: &str, last_used: &str, components: &str) -> String {
    format!("{name:38}  {size:>9}  {last_used:20}  {components}")
}

fn name_row(component: &ComponentName) -> ListRow {
    let ComponentName { name, kind, brings } = component;
    let kind = kind_name(*kind);
    ListRow {
        json: json!({ "name": name, "kind": kind, "brings": brings }),
        line: format!("{name:26} {kind:10} {}", brings.join(" ")),
    }
}

fn offered_row(offered: &Offered) -> ListRow {
    let ComponentName { name, kind, brings } = &offered.name;
    let mut json = name_row(&offered.name).json;
    json["version"] = json!(offered.version);
    json["size"] = json!(offered.size);
    let line = format!(
        "{name:26} {:10} {:14} {:>9}  {}",
        kind_name(*kind),
        offered.version.as_deref().unwrap_or_default(),
        offered.size.map(text::size).unwrap_or_default(),
        brings.join(" ")
    );
    ListRow { json, line }
}

fn kind_name(kind: NameKind) -> &'static str {
    match kind {
        NameKind::Group => "group",
        NameKind::Component => "component",
        NameKind::Library => "library",
    }
}
