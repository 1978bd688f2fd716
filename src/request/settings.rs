//! Inputs about the machine, not the toolkit. An input beats the administrator's variable.

use std::path::PathBuf;
use std::time::Duration;

use super::values::{folder, non_empty};
use super::{Inputs, RunnerPermissions};
use crate::base::budget::{CORES_VARIABLE, parse_cores};
use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text;
use crate::base::vars::{LIST_SEPARATOR, Vars};
use crate::fetch::Mirror;
use crate::store::Store;

const ROOT_NAME: &str = "setup-cuda";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_RETRY_TIME: Duration = Duration::from_secs(60);
const DEFAULT_INSTALLER_TIMEOUT: Duration = Duration::from_secs(45 * 60);

#[derive(Clone)]
pub struct Settings {
    pub root: PathBuf,
    pub shared_stores: Vec<PathBuf>,
    pub mirror: Option<Mirror>,
    pub cache: CacheMode,
    pub cache_is_auto: bool,
    /// Whether files that once came from the cache may be used. They may not if it is off.
    pub trusts_cache: bool,
    /// Whether this is one of GitHub's own runners.
    pub is_hosted: bool,
    /// The silence after which a connection counts as dead.
    pub timeout: Duration,
    /// For how long a request that keeps failing is repeated.
    pub retry_time: Duration,
    pub installer_timeout: Duration,
    /// The top of the Linux system whose packages and standard paths are used.
    pub sysroot: PathBuf,
}

impl Settings {
    pub fn new(inputs: &Inputs, vars: &Vars) -> Result<Self> {
        let cache = non_empty(&inputs.cache)
            .or(variable(vars, "SETUP_CUDA_CACHE"))
            .unwrap_or("auto");
        let sysroot = variable(vars, "SETUP_CUDA_SYSROOT").unwrap_or("/");
        let mode = CacheMode::parse(cache, vars)?;
        check_cores(vars)?;
        Ok(Self {
            root: root(inputs, vars)?,
            mirror: mirror(inputs, vars)?,
            shared_stores: shared_stores(vars)?,
            cache: mode,
            trusts_cache: mode != CacheMode::Off && RunnerPermissions::of(vars).may_read,
            cache_is_auto: cache.eq_ignore_ascii_case("auto"),
            is_hosted: is_hosted(vars),
            timeout: seconds(vars, "SETUP_CUDA_TIMEOUT")?.unwrap_or(DEFAULT_TIMEOUT),
            retry_time: retry_time(vars)?,
            installer_timeout: seconds(vars, "SETUP_CUDA_INSTALLER_TIMEOUT")?
                .unwrap_or(DEFAULT_INSTALLER_TIMEOUT),
            sysroot: user_path("SETUP_CUDA_SYSROOT", sysroot)?,
        })
    }
}

fn variable<'a>(vars: &'a Vars, name: &str) -> Option<&'a str> {
    vars.get(name).map(text::unquoted)
}

fn root(inputs: &Inputs, vars: &Vars) -> Result<PathBuf> {
    if let Some(root) = non_empty(&inputs.root).or(variable(vars, "SETUP_CUDA_ROOT")) {
        return folder("root", root);
    }
    let Some(parent) = runner_folder(vars).or_else(|| user_cache(vars)) else {
        return Err(Error::request("this user has no cache folder").hint("name one with `root`"));
    };
    folder("root", &parent.join(ROOT_NAME).to_string_lossy())
}

/// A hosted runner keeps nothing between jobs, workflows delete its tool cache to free the disk,
/// and on Windows that is on the slower disk. So there the tool cache serves only if it was filled.
fn runner_folder(vars: &Vars) -> Option<PathBuf> {
    let tool_cache = vars.path("RUNNER_TOOL_CACHE");
    let is_filled = tool_cache
        .as_ref()
        .is_some_and(|dir| Store::new(&dir.join(ROOT_NAME), &[]).has_entries());
    if !is_hosted(vars) || is_filled {
        return tool_cache;
    }
    vars.path("RUNNER_TEMP").or(tool_cache)
}

pub(super) fn is_hosted(vars: &Vars) -> bool {
    vars.get("RUNNER_ENVIRONMENT") == Some("github-hosted")
}

fn user_cache(vars: &Vars) -> Option<PathBuf> {
    if cfg!(windows) {
        return vars.path("LOCALAPPDATA");
    }
    vars.path("XDG_CACHE_HOME")
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

fn mirror(inputs: &Inputs, vars: &Vars) -> Result<Option<Mirror>> {
    let Some(mirror) = non_empty(&inputs.mirror).or(variable(vars, "SETUP_CUDA_MIRROR")) else {
        return Ok(None);
    };
    Mirror::parse(mirror, variable(vars, "SETUP_CUDA_MIRROR_TOKEN")).map(Some)
}

fn shared_stores(vars: &Vars) -> Result<Vec<PathBuf>> {
    const NAME: &str = "SETUP_CUDA_SHARED_STORES";
    let list = variable(vars, NAME).unwrap_or_default();
    let mut dirs = Vec::new();
    for dir in list.split([LIST_SEPARATOR, ',', '\n']).map(text::unquoted) {
        if !dir.is_empty() {
            dirs.push(user_path(NAME, dir)?);
        }
    }
    Ok(dirs)
}

fn check_cores(vars: &Vars) -> Result<()> {
    match vars.get(CORES_VARIABLE) {
        Some(typed) if parse_cores(typed).is_none() => Err(Error::request(format!(
            "{CORES_VARIABLE} must be a whole number above zero, not `{typed}`"
        ))),
        _ => Ok(()),
    }
}

fn retry_time(vars: &Vars) -> Result<Duration> {
    const NAME: &str = "SETUP_CUDA_RETRY_TIME";
    if matches!(variable(vars, NAME), Some("0" | "0s")) {
        return Ok(Duration::ZERO);
    }
    Ok(seconds(vars, NAME)?.unwrap_or(DEFAULT_RETRY_TIME))
}

fn seconds(vars: &Vars, name: &str) -> Result<Option<Duration>> {
    let Some(typed) = vars.get(name) else {
        return Ok(None);
    };
    match text::unquoted(typed).trim_end_matches('s').parse() {
        Ok(seconds) if (0.001..1e6).contains(&seconds) => {
            Ok(Some(Duration::from_secs_f64(seconds)))
        }
        _ => Err(Error::request(format!(
            "{name} must be a number of seconds, not `{typed}`"
        ))),
    }
}

/// The `cache` input, with `auto` decided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CacheMode {
    Off,
    RestoreOnly,
    /// Saves what fits the budget.
    Budgeted,
    Unlimited,
}

impl CacheMode {
    fn parse(typed: &str, vars: &Vars) -> Result<Self> {
        match text::as_boolean(typed) {
            Some(true) => return Ok(Self::Unlimited),
            Some(false) => return Ok(Self::Off),
            None => {}
        }
        match typed.to_lowercase().replace(['_', ' '], "-").as_str() {
            "auto" => Ok(Self::automatic(vars)),
            "restore-only" => Ok(Self::RestoreOnly),
            _ => Err(Error::request(format!("`cache` cannot be `{typed}`"))
                .hint("write auto, true, false or restore-only")),
        }
    }

    fn automatic(vars: &Vars) -> Self {
        // A release must not be built from bytes that another workflow could have saved. Most
        // other events have the default branch's secrets and cache, whoever caused them.
        const SAFE_EVENTS: [&str; 5] = [
            "push",
            "pull_request",
            "merge_group",
            "schedule",
            "workflow_dispatch",
        ];
        let is_tag = vars
            .get("GITHUB_REF")
            .is_some_and(|name| name.starts_with("refs/tags/"));
        let event = vars.get("GITHUB_EVENT_NAME").unwrap_or_default();

        if is_hosted(vars) && !is_tag && SAFE_EVENTS.contains(&event) {
            Self::Budgeted
        } else {
            Self::Off
        }
    }
}
