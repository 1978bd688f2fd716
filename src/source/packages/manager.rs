//! Drives apt, dnf or yum: the repository, then exactly the planned versions.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Distribution, REDIST_HINT, key};
use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::base::process::{self, Finished};
use crate::fetch::Location;
use crate::model::{PackageOrder, Platform};
use crate::request::Context;

/// Returns whether anything had to be installed.
pub fn install(order: &PackageOrder, platform: Platform, context: &Context) -> Result<bool> {
    let manager = Manager {
        distribution: Distribution::detect(platform, context)?,
        context,
    };
    let joint = if manager.distribution.uses_apt {
        "="
    } else {
        "-"
    };
    let specs: Vec<_> = order
        .packages
        .iter()
        .map(|package| format!("{}{joint}{}", package.name, package.version))
        .collect();
    let installed = manager.installed();
    if specs.iter().all(|spec| {
        installed
            .lines()
            .any(|line| line.strip_prefix("ii ").or(line.strip_prefix("hi ")) == Some(spec))
    }) {
        return Ok(false);
    }
    context
        .reporter
        .info(&format!("Installing {}", specs.join(" ")));
    let finished = if manager.distribution.uses_apt {
        manager.apt(&specs)
    } else {
        manager.dnf(&specs)
    }?;
    check(&finished, "the package manager could not install CUDA").map(|()| true)
}

fn check(finished: &Finished, message: &str) -> Result<()> {
    let why = if finished.status.is_none() {
        " in time"
    } else {
        ""
    };
    if finished.succeeded() {
        Ok(())
    } else {
        Err(finished
            .explain(Error::machine(format!("{message}{why}")))
            .hint(REDIST_HINT))
    }
}

struct Manager<'a> {
    distribution: Distribution,
    context: &'a Context<'a>,
}

impl Manager<'_> {
    fn path(&self, path: &str) -> PathBuf {
        self.context.settings.sysroot.join(path)
    }

    /// The root to install into, unless it is this machine's.
    fn other_root(&self) -> Option<String> {
        Some(&self.context.settings.sysroot)
            .filter(|root| root.parent().is_some())
            .map(|root| root.display().to_string())
    }

    /// A line for each installed package: `ii`, or `hi` if it is held, then its spec.
    fn installed(&self) -> String {
        let root = format!("--root={}", self.path("").display());
        let database = format!("--admindir={}", self.path("var/lib/dpkg").display());
        let answer = match self.distribution.uses_apt {
            true => process::output_of(
                "dpkg-query",
                &[
                    &database,
                    "-W",
                    "-f=${db:Status-Abbrev}${Package}=${Version}\n",
                ],
                self.context.vars,
            ),
            false => process::output_of(
                "rpm",
                &[&root, "-qa", "--qf=ii %{NAME}-%{VERSION}-%{RELEASE}\n"],
                self.context.vars,
            ),
        };
        answer.unwrap_or_default()
    }

    /// Without credentials: the package manager has its own settings for those.
    fn url(&self) -> Result<String> {
        Ok(match self.context.fetcher.locate(&self.distribution.url)? {
            Location::File(dir) => url::Url::from_directory_path(dir)
                .map(String::from)
                .unwrap_or_default(),
            remote => remote.to_string(),
        })
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        let draft =
            tempfile::NamedTempFile::new().cannot("create a file in", &std::env::temp_dir())?;
        std::fs::write(&draft, content).cannot("write", draft.path())?;
        let mut command = process::as_root("install", Duration::from_secs(60), self.context.vars)?;
        command
            .args(["-D", "-m", "644"])
            .arg(draft.path())
            .arg(path);
        check(
            &process::run(command, Duration::from_secs(60))?,
            &format!("cannot write {}", path.display()),
        )
    }

    fn apt(&self, specs: &[String]) -> Result<Finished> {
        let (url, lists) = (self.url()?, self.path("etc/apt/sources.list.d"));
        let ours = lists.join("setup-cuda.list");
        let names_it = |file: &PathBuf| {
            let list = std::fs::read_to_string(file).unwrap_or_default();
            let is_read = file
                .extension()
                .is_some_and(|end| end == "list" || end == "sources");
            is_read
                && *file != ours
                && list
                    .lines()
                    .any(|line| !line.starts_with('#') && line.contains(url.trim_end_matches('/')))
        };
        // apt refuses one repository with two keyrings, and NVIDIA's containers have it already.
        if !files::children(&lists).iter().any(names_it) {
            let keyring = self.path("usr/share/keyrings/setup-cuda-nvidia.gpg");
            self.write(
                &keyring,
                &key::fetch(&self.distribution, self.context)?.binary,
            )?;
            self.write(
                &ours,
                format!("deb [signed-by={}] {url} /\n", keyring.display()).as_bytes(),
            )?;
        }
        // Another repository's failure to update need not stop this install.
        let update = self.apt_get(&["update"], &[])?;
        let mut install = self.apt_get(
            &[
                "install",
                "-y",
                "--no-install-recommends",
                "--allow-downgrades",
            ],
            specs,
        )?;
        if !update.succeeded() {
            install.output += &update.output;
        }
        Ok(install)
    }

    /// Waits for a lock that another process holds, as unattended-upgrades does after a boot.
    fn apt_get(&self, arguments: &[&str], specs: &[String]) -> Result<Finished> {
        let (start, limit) = (Instant::now(), self.context.settings.installer_timeout);
        // apt reads its settings before `-o`, so only a file keeps it away from this machine's hooks.
        let settings = self
            .other_root()
            .map(|root| (self.path("etc/apt/setup-cuda.conf"), root));
        if let Some((file, root)) = &settings {
            let dpkg = format!(
                "DPkg::Options {{ \"--root={root}\"; \"--log={root}/var/log/dpkg.log\"; }};"
            );
            self.write(
                file,
                format!(
                    "Dir \"{root}/\";\nDir::State::status \"{root}/var/lib/dpkg/status\";\n{dpkg}\n"
                )
                .as_bytes(),
            )?;
        }
        for round in 0.. {
            let mut command = process::as_root("env", limit, self.context.vars)?;
            command.args(
                settings
                    .iter()
                    .map(|(file, _)| format!("APT_CONFIG={}", file.display())),
            );
            command
                .args([
                    "DEBIAN_FRONTEND=noninteractive",
                    "LC_ALL=C",
                    "apt-get",
                    "-q",
                ])
                .args(arguments)
                .args(specs);
            let finished = process::run(command, limit)?;
            if finished.succeeded()
                || !finished.output.contains("Could not get lock")
                || start.elapsed() > limit
            {
                return Ok(finished);
            }
            if round == 0 {
                self.context
                    .reporter
                    .info("Waiting for another process to release apt's lock");
            }
            std::thread::sleep(Duration::from_secs(1));
        }
        Err(Error::machine("apt's lock was never released"))
    }

    /// dnf and yum wait for their lock by themselves.
    fn dnf(&self, specs: &[String]) -> Result<Finished> {
        let vars = self.context.vars;
        let program = ["dnf", "yum"]
            .into_iter()
            .find(|program| vars.which(program).is_some());
        let program = program.ok_or_else(|| {
            Error::unavailable("this machine has neither dnf nor yum").hint(REDIST_HINT)
        })?;
        let key_file = self.path("etc/pki/rpm-gpg/setup-cuda-nvidia");
        self.write(
            &key_file,
            key::fetch(&self.distribution, self.context)?
                .armoured
                .as_bytes(),
        )?;
        let definition = format!(
            "[setup-cuda]\nname=CUDA\nbaseurl={}\ngpgcheck=1\ngpgkey=file://{}\n",
            self.url()?,
            key_file.display()
        );
        self.write(
            &self.path("etc/yum.repos.d/setup-cuda.repo"),
            definition.as_bytes(),
        )?;
        let mut command = process::as_root(program, self.context.settings.installer_timeout, vars)?;
        if let Some(root) = self.other_root() {
            let major = self
                .distribution
                .repository
                .trim_start_matches(char::is_alphabetic);
            command.args([
                format!("--installroot={root}"),
                format!("--releasever={major}"),
            ]);
        }
        command
            .args(["install", "-y", "--setopt=install_weak_deps=False"])
            .args(specs);
        process::run(command, self.context.settings.installer_timeout)
    }
}
