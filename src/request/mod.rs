//! What the user asked for, parsed into types. Nothing behind it knows which front built it.

mod architectures;
mod build_options;
mod context;
pub mod cuda_version;
mod exports;
mod inputs;
mod libraries;
mod link_only;
mod permissions;
mod selection;
mod settings;
mod toolset_name;
mod values;
pub mod version_file;

use std::path::PathBuf;

use tracing::debug;

pub use self::architectures::Architectures;
pub use self::build_options::{BuildOptions, HostCompiler};
pub use self::context::Context;
pub use self::exports::Exports;
pub use self::inputs::{Inputs, from_pairs};
pub use self::libraries::{Cudnn, VersionChoice};
pub use self::link_only::LinkOnly;
pub use self::permissions::RunnerPermissions;
pub use self::selection::{Selection, Wanted};
pub use self::settings::{CacheMode, Settings};
pub use self::toolset_name::ToolsetName;
use self::values::optional_boolean;
pub use self::values::{boolean, check_input, non_empty};
use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text::words;
use crate::base::vars::Vars;
use crate::catalog;
use crate::launcher::CacheTask;
use crate::machine;
use crate::model::{Platform, Product, Source, Spec};

#[derive(Clone)]
pub struct Request {
    /// `None` when neither an input nor a file names one.
    pub version: Option<Spec>,
    pub check_latest: bool,
    pub selection: Selection,
    pub cudnn: Option<Cudnn>,
    pub hip: Option<VersionChoice>,
    /// To be tried in order.
    pub sources: Vec<Source>,
    /// `None` when not given. A new plan then has them, and an existing one need not.
    pub static_libraries: Option<bool>,
    /// `None` when not given. A new plan then has whole libraries, and an existing one need not.
    pub link_only: Option<LinkOnly>,
    pub build: BuildOptions,
    pub lockfile: Option<PathBuf>,
    pub platform: Platform,
    /// `None` unless it differs from `platform`.
    pub target: Option<Platform>,
    pub install_dir: Option<PathBuf>,
    pub link_standard_path: bool,
    pub folder: Folder,
    /// In a container, the compiler cache of the job around it.
    pub outer_compiler_cache: Option<CacheTask>,
    pub exports: Exports,
    pub dry_run: bool,
    pub settings: Settings,
}

/// Which folder a toolkit gets, unless `install-dir` names one. The front decides this, and
/// `toolkit::Claim` acts on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Folder {
    /// One in the root for each selection, which everyone who asks for the same shares.
    PerSelection,
    /// One in the root for each release, which the job has to itself.
    PerJob,
    /// Like `PerJob`, but where NVIDIA's installers put it, with `sudo` if need be.
    Standard,
}

impl Request {
    pub fn new(inputs: &Inputs, vars: &Vars) -> Result<Self> {
        for (name, typed) in inputs.given() {
            check_input(&name, &typed)?;
        }
        let [platform] = platforms(inputs)?[..] else {
            let error = Error::request("a toolkit has one `platform`");
            return Err(error.hint("to cross-compile, add a `target`"));
        };
        let version = cuda_version::parse(inputs, vars)?;
        let platform = published_as(platform, version.as_ref());
        let mut selection = Selection::parse(&inputs.components.join(","))?;
        let lockfile = non_empty(&inputs.lockfile).map(|file| user_path("lockfile", file));
        let install_dir =
            non_empty(&inputs.install_dir).map(|dir| values::folder("install-dir", dir));
        let build = BuildOptions::new(inputs, &selection, vars)?;
        build.check_platform(platform)?;
        let link_only = non_empty(&inputs.link_only).unwrap_or_default();
        Ok(Self {
            target: target(inputs, platform, version.as_ref())?,
            version,
            check_latest: boolean("check-latest", &inputs.check_latest, false)?,
            cudnn: Cudnn::new(inputs, &mut selection)?,
            hip: VersionChoice::new(&Product::Hip, "ROCm", &inputs.hip, &mut selection)?,
            link_only: LinkOnly::parse(link_only, &selection)?,
            selection,
            sources: sources(inputs, vars)?,
            static_libraries: optional_boolean("static-libraries", &inputs.static_libraries)?,
            build,
            lockfile: lockfile.transpose()?,
            platform,
            install_dir: install_dir.transpose()?,
            link_standard_path: boolean("link-standard-path", &inputs.link_standard_path, false)?,
            folder: Folder::PerSelection,
            outer_compiler_cache: None,
            exports: Exports::parse(non_empty(&inputs.update_environment).unwrap_or("true"))?,
            dry_run: boolean("dry-run", &inputs.dry_run, false)?,
            settings: Settings::new(inputs, vars)?,
        })
    }

    /// One request for each platform that the inputs list.
    pub fn for_each_platform(inputs: &Inputs, vars: &Vars) -> Result<Vec<Self>> {
        let mut requests = Vec::new();
        for platform in platforms(inputs)? {
            let mut inputs = inputs.clone();
            inputs.platform = vec![platform.to_string()];
            requests.push(Self::new(&inputs, vars)?);
        }
        // From CUDA 13 on, a Jetson's request is the same as an Arm server's.
        requests.dedup_by_key(|request| request.platform);
        Ok(requests)
    }

    pub fn spec(&self) -> Spec {
        self.version.clone().unwrap_or_default()
    }

    /// Whether a new plan has the static libraries. `link-only` changes the default.
    pub fn keeps_static_libraries(&self) -> bool {
        let is_link_only = matches!(self.link_only, Some(LinkOnly::Except(_)));
        self.static_libraries.unwrap_or(!is_link_only)
    }

    /// The platform that the built programs run on.
    pub fn built_for(&self) -> Platform {
        self.target.unwrap_or(self.platform)
    }
}

fn platforms(inputs: &Inputs) -> Result<Vec<Platform>> {
    let mut platforms = Vec::new();
    for name in words(&inputs.platform.join(",")) {
        platforms.push(Platform::parse(name)?);
    }
    if platforms.is_empty() {
        platforms.push(machine::platform()?);
    }
    platforms.sort();
    platforms.dedup();
    Ok(platforms)
}

/// The platform under which NVIDIA publishes this CUDA for `platform`. A range that includes the
/// older releases stays with them, since a Jetson before JetPack 7 can run no others.
fn published_as(platform: Platform, version: Option<&Spec>) -> Platform {
    let (Platform::LinuxJetson, Some(spec)) = (platform, version) else {
        return platform;
    };
    let first = &catalog::sources().jetson_on_sbsa.cuda;
    let releases = catalog::pinned::releases();
    let older = releases.iter().filter(|release| *release < first);
    if spec.reaches(first) && spec.newest(older).is_none() {
        debug!("a Jetson takes CUDA {spec} from {}", Platform::LinuxSbsa);
        return Platform::LinuxSbsa;
    }
    platform
}

fn target(inputs: &Inputs, platform: Platform, version: Option<&Spec>) -> Result<Option<Platform>> {
    let Some(typed) = non_empty(&inputs.target) else {
        return Ok(None);
    };
    let target = published_as(Platform::parse(typed)?, version);
    if target == platform {
        return Ok(None);
    }
    if target.is_windows() != platform.is_windows() {
        let error = Error::request(format!("nvcc on {platform} cannot build for {target}"));
        return Err(error.hint("choose a `target` with the same operating system"));
    }
    Ok(Some(target))
}

fn sources(inputs: &Inputs, vars: &Vars) -> Result<Vec<Source>> {
    if let Some(typed) = non_empty(&inputs.source) {
        return Source::parse_list(typed);
    }
    // A lockfile names its source, and beats the administrator's default.
    if non_empty(&inputs.lockfile).is_some() {
        return Ok(vec![Source::Auto]);
    }
    Source::parse_list(vars.get("SETUP_CUDA_SOURCE").unwrap_or("auto"))
}
