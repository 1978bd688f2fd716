//! Inputs about the machine, not the toolkit. An input beats the administrator's variable.

use std::path::PathBuf;
use std::time::Duration;

use super::Inputs;
use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text::{self, words};
use crate::base::vars::{LIST_SEPARATOR, Vars};
use crate::fetch::Mirror;

#[derive(Clone)]
pub struct Settings {
    pub root: PathBuf,
    pub shared_stores: Vec<PathBuf>,
    pub mirror: Option<Mirror>,
    pub cache: CacheMode,
    pub cache_is_auto: bool,
    /// The silence after which a connection counts as dead.
    pub timeout: Duration,
    pub installer_timeout: Duration,
    /// The top of the Linux system whose packages and standard paths are used.
    pub sysroot: PathBuf,
}

impl Settings {
    pub fn new(inputs: &Inputs, vars: &Vars) -> Result<Self> {
        let variable = |name| vars.get(name).map(text::unquoted);
        let root = non_empty(&inputs.root).or(variable("SETUP_CUDA_ROOT"));
        let mirror = non_empty(&inputs.mirror).or(variable("SETUP_CUDA_MIRROR"));
        let token = variable("SETUP_CUDA_MIRROR_TOKEN");
        let shared = variable("SETUP_CUDA_SHARED_STORES")
            .unwrap_or_default()
            .split([LIST_SEPARATOR, ',', '\n']);
        let shared = shared.map(text::unquoted).filter(|dir| !dir.is_empty());
        let cache = non_empty(&inputs.cache)
            .or(variable("SETUP_CUDA_CACHE"))
            .unwrap_or("auto");
        Ok(Self {
            root: root.map_or_else(|| default_root(vars), |root| folder("root", root))?,
            mirror: mirror
                .map(|mirror| Mirror::parse(mirror, token))
                .transpose()?,
            shared_stores: shared
                .map(|dir| user_path("SETUP_CUDA_SHARED_STORES", dir))
                .collect::<Result<_>>()?,
            cache: CacheMode::parse(cache, vars)?,
            cache_is_auto: cache.eq_ignore_ascii_case("auto"),
            timeout: seconds(vars, "SETUP_CUDA_TIMEOUT", 30)?,
            installer_timeout: seconds(vars, "SETUP_CUDA_INSTALLER_TIMEOUT", 45 * 60)?,
            sysroot: user_path(
                "SETUP_CUDA_SYSROOT",
                variable("SETUP_CUDA_SYSROOT").unwrap_or("/"),
            )?,
        })
    }
}

fn seconds(vars: &Vars, name: &str, default: u64) -> Result<Duration> {
    vars.get(name)
        .map_or(Ok(Duration::from_secs(default)), |typed| {
            let seconds = text::unquoted(typed)
                .trim_end_matches('s')
                .parse()
                .ok()
                .filter(|n| (0.001..1e6).contains(n));
            let error =
                || Error::request(format!("{name} must be a number of seconds, not `{typed}`"));
            seconds.map(Duration::from_secs_f64).ok_or_else(error)
        })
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
        // What is built for a release must not rest on bytes that another workflow could have saved.
        let is_release = vars.get("GITHUB_EVENT_NAME") == Some("release")
            || vars
                .get("GITHUB_REF")
                .is_some_and(|name| name.starts_with("refs/tags/"));
        let is_hosted = vars.get("RUNNER_ENVIRONMENT") == Some("github-hosted");
        match (
            as_boolean(typed),
            typed.to_lowercase().replace(['_', ' '], "-").as_str(),
        ) {
            (Some(true), _) => Ok(Self::Unlimited),
            (_, "auto") if is_hosted && !is_release => Ok(Self::Budgeted),
            (Some(false), _) | (_, "auto") => Ok(Self::Off),
            (_, "restore-only") => Ok(Self::RestoreOnly),
            _ => Err(Error::request(format!("`cache` cannot be `{typed}`"))
                .hint("write auto, true, false or restore-only")),
        }
    }
}

fn default_root(vars: &Vars) -> Result<PathBuf> {
    let user_cache = || match cfg!(windows) {
        true => vars.path("LOCALAPPDATA"),
        false => vars
            .path("XDG_CACHE_HOME")
            .or_else(|| Some(std::env::home_dir()?.join(".cache"))),
    };
    let parent = vars.path("RUNNER_TOOL_CACHE").or_else(user_cache);
    let parent = parent.ok_or_else(|| {
        Error::request("this user has no cache folder").hint("name one with `root`")
    })?;
    folder("root", &parent.join("setup-cuda").to_string_lossy())
}

/// A folder whose subfolders will go into `PATH` and its like, which have no escapes.
pub fn folder(input: &str, typed: &str) -> Result<PathBuf> {
    let path = user_path(input, typed)?;
    if path
        .to_string_lossy()
        .contains(|c: char| c == LIST_SEPARATOR || c.is_control())
    {
        return Err(
            Error::request(format!("`{input}` cannot go in PATH: {}", path.display())).hint(
                format!("choose a folder without `{LIST_SEPARATOR}` or a line break in its path"),
            ),
        );
    }
    Ok(path)
}

/// An input's value, unless it is blank: a runner passes an input that was not set as empty.
pub fn non_empty(input: &Option<String>) -> Option<&str> {
    input
        .as_deref()
        .map(text::unquoted)
        .filter(|value| !value.is_empty())
}

pub fn as_boolean(typed: &str) -> Option<bool> {
    match text::unquoted(typed).to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

pub fn boolean(name: &str, input: &Option<String>, default: bool) -> Result<bool> {
    non_empty(input).map_or(Ok(default), |typed| {
        as_boolean(typed)
            .ok_or_else(|| Error::request(format!("`{name}` must be true or false, not `{typed}`")))
    })
}

/// Which variables may be written: the `update-environment` input.
#[derive(Clone, Debug, PartialEq)]
pub enum Exports {
    Nothing,
    AllBut(Vec<String>),
}

impl Exports {
    pub fn parse(typed: &str) -> Result<Self> {
        if let Some(all) = as_boolean(typed) {
            return Ok(if all {
                Self::AllBut(Vec::new())
            } else {
                Self::Nothing
            });
        }
        let names = words(typed).map(|word| {
            word.strip_prefix('-').map(str::to_owned).ok_or_else(|| {
                Error::request(format!("`update-environment` cannot be `{word}`")).hint(
                    "write true, false, or variables to leave alone, such as `-LD_LIBRARY_PATH`",
                )
            })
        });
        names.collect::<Result<_>>().map(Self::AllBut)
    }

    pub fn allows(&self, variable: &str) -> bool {
        matches!(self, Self::AllBut(names) if !names.iter().any(|name| name.eq_ignore_ascii_case(variable)))
    }
}
