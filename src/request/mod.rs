//! What the user asked for, parsed into types. Nothing behind it knows which front built it.

mod context;
mod extras;
mod inputs;
mod selection;
mod settings;
pub mod version_file;

use std::path::{Path, PathBuf};

pub use self::context::Context;
pub use self::extras::{Cudnn, HostCompiler, VersionChoice};
pub use self::inputs::Inputs;
pub use self::selection::{Selection, Wanted};
pub use self::settings::{CacheMode, Exports, Settings, as_boolean, boolean, non_empty};
use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text;
use crate::base::text::words;
use crate::base::vars::Vars;
use crate::machine::Driver;
use crate::model::{Op, Platform, Source, Spec};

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
    /// `None` when not given, which a lockfile tells from `true`.
    pub static_libraries: Option<bool>,
    pub host_compiler: HostCompiler,
    pub runtime_stubs: bool,
    pub lockfile: Option<PathBuf>,
    pub platform: Platform,
    /// `None` unless it differs from `platform`.
    pub target: Option<Platform>,
    pub install_dir: Option<PathBuf>,
    pub link_standard_path: bool,
    pub exports: Exports,
    pub dry_run: bool,
    pub settings: Settings,
}

impl Request {
    pub fn new(inputs: &Inputs, vars: &Vars) -> Result<Self> {
        let platform = match platforms(inputs)?[..] {
            [platform] => platform,
            _ => {
                return Err(Error::request("a toolkit has one `platform`")
                    .hint("to cross-compile, add a `target`"));
            }
        };
        let mut selection = Selection::parse(&inputs.components.join(","))?;
        let static_libraries = non_empty(&inputs.static_libraries);
        let lockfile = non_empty(&inputs.lockfile)
            .map(|file| user_path("lockfile", file))
            .transpose()?;
        // A lockfile names its source, so only an input can disagree with it.
        let default_source = vars.get("SETUP_CUDA_SOURCE").filter(|_| lockfile.is_none());
        Ok(Self {
            version: version_text(inputs)?
                .map(|typed| version_spec(&typed, vars))
                .transpose()?,
            check_latest: boolean("check-latest", &inputs.check_latest, false)?,
            cudnn: Cudnn::new(inputs, &mut selection)?,
            hip: VersionChoice::new("hip", "ROCm", &inputs.hip, &mut selection)?,
            selection,
            sources: Source::parse_list(
                non_empty(&inputs.source)
                    .or(default_source)
                    .unwrap_or("auto"),
            )?,
            static_libraries: static_libraries
                .map(|_| boolean("static-libraries", &inputs.static_libraries, true))
                .transpose()?,
            host_compiler: HostCompiler::parse(non_empty(&inputs.host_compiler).unwrap_or("auto")),
            runtime_stubs: boolean("runtime-stubs", &inputs.runtime_stubs, false)?,
            lockfile,
            platform,
            target: target(inputs, platform)?,
            install_dir: non_empty(&inputs.install_dir)
                .map(|dir| settings::folder("install-dir", dir))
                .transpose()?,
            link_standard_path: boolean("link-standard-path", &inputs.link_standard_path, false)?,
            exports: Exports::parse(non_empty(&inputs.update_environment).unwrap_or("true"))?,
            dry_run: boolean("dry-run", &inputs.dry_run, false)?,
            settings: Settings::new(inputs, vars)?,
        })
    }

    /// One request for each platform that the inputs list.
    pub fn for_each_platform(inputs: &Inputs, vars: &Vars) -> Result<Vec<Self>> {
        let on = |platform: Platform| Inputs {
            platform: vec![platform.to_string()],
            ..inputs.clone()
        };
        platforms(inputs)?
            .into_iter()
            .map(|platform| Self::new(&on(platform), vars))
            .collect()
    }

    pub fn spec(&self) -> Spec {
        self.version.clone().unwrap_or_default()
    }

    /// The platform that the built programs run on.
    pub fn built_for(&self) -> Platform {
        self.target.unwrap_or(self.platform)
    }
}

fn platforms(inputs: &Inputs) -> Result<Vec<Platform>> {
    let mut platforms = words(&inputs.platform.join(","))
        .map(Platform::parse)
        .collect::<Result<Vec<_>>>()?;
    platforms.sort();
    platforms.dedup();
    if platforms.is_empty() {
        Ok(vec![Platform::host()?])
    } else {
        Ok(platforms)
    }
}

fn target(inputs: &Inputs, platform: Platform) -> Result<Option<Platform>> {
    match non_empty(&inputs.target).map(Platform::parse).transpose()? {
        Some(target) if target.is_windows() != platform.is_windows() => Err(Error::request(
            format!("nvcc on {platform} cannot build for {target}"),
        )
        .hint("choose a `target` with the same operating system")),
        target => Ok(target.filter(|target| *target != platform)),
    }
}

fn version_text(inputs: &Inputs) -> Result<Option<String>> {
    if let Some(typed) = non_empty(&inputs.cuda_version) {
        return Ok(Some(typed.to_owned()));
    }
    let default = Some(version_file::DEFAULT_NAME).filter(|name| Path::new(name).is_file());
    non_empty(&inputs.cuda_version_file)
        .or(default)
        .map(|file| version_file::read(&user_path("cuda-version-file", file)?))
        .transpose()
}

fn version_spec(typed: &str, vars: &Vars) -> Result<Spec> {
    if !text::unquoted(typed).eq_ignore_ascii_case("driver") {
        return Spec::parse(typed, "CUDA");
    }
    let driver = Driver::detect(vars).ok_or_else(|| {
        Error::request(
            "`cuda-version: driver` needs an NVIDIA driver, and this machine has none that answers",
        )
        .hint("name a version, such as 12.6; in a container, pass the GPU through")
    })?;
    Ok(Spec::of(Op::AtMost, driver.runs))
}
