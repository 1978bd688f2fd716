//! `setup-cuda list`.

use serde_json::{Value, json};

use super::args::{RootArg, optional_platform};
use super::output::{date, print_json_line, print_text};
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::model::{Spec, Version};
use crate::ops::list::{self, ComponentName, NameKind, ReleaseQuery, ToolkitSummary, VersionPart};
use crate::request::{Context, Inputs, Settings};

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
    newest_per: Option<VersionPart>,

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
    root: RootArg,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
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
    for row in rows {
        print_text(row.line.trim_end())?;
    }
    Ok(())
}

/// One item of a list, in both of the forms that it can be printed in.
struct Row {
    json: Value,
    line: String,
}

fn rows(args: &Args, context: &Context) -> Result<Vec<Row>> {
    let spec = match &args.range {
        Some(range) => Spec::parse_cuda(range)?,
        None => Spec::default(),
    };
    let platform = optional_platform(args.platform.as_deref())?;
    if args.components {
        return Ok(list::component_names().iter().map(name_row).collect());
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
    };
    let releases = list::releases(&query, context)?;
    Ok(releases.iter().map(release_row).collect())
}

fn release_row(release: &Version) -> Row {
    Row {
        json: json!(release),
        line: release.to_string(),
    }
}

fn toolkit_row(toolkit: &ToolkitSummary) -> Row {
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
    });
    let line = format!(
        "{}  {:>9}  {last_used}  {}",
        toolkit.name,
        text::size(toolkit.size),
        toolkit.components.join(" ")
    );
    Row { json, line }
}

fn name_row(component: &ComponentName) -> Row {
    let ComponentName { name, kind, brings } = component;
    let kind = match kind {
        NameKind::Group => "group",
        NameKind::Component => "component",
        NameKind::Library => "library",
    };
    Row {
        json: json!({ "name": name, "kind": kind, "brings": brings }),
        line: format!("{name:26} {kind:10} {}", brings.join(" ")),
    }
}
