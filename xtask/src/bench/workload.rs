//! A set of archives on a server, and the competing ways to install them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use testkit::Server;

use super::measure::Bench;
use crate::fixtures::{COMPONENTS, Component};
use crate::{cmd, tools};

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    Compiler,
    /// Adds cuBLAS and cuRAND.
    WithLibraries,
}

impl Selection {
    pub const ALL: [Self; 2] = [Self::Compiler, Self::WithLibraries];

    /// The value of the `components` input.
    pub fn input(self) -> &'static str {
        match self {
            Self::Compiler => "compiler",
            Self::WithLibraries => "cublas,curand",
        }
    }

    pub fn components(self) -> Vec<&'static Component> {
        let mut components: Vec<_> = COMPONENTS.iter().filter(|c| c.is_benchmarked()).collect();
        if self == Self::Compiler {
            components.retain(|component| !matches!(component.name, "libcublas" | "libcurand"));
        }
        components
    }
}

pub struct Workload {
    mirror: PathBuf,
    pub selection: Selection,
    pub server: Server,
}

impl Workload {
    pub fn new(mirror: &Path, selection: Selection) -> Self {
        Self {
            mirror: mirror.to_owned(),
            selection,
            server: Server::folder(mirror),
        }
    }

    fn archive(&self, component: &Component) -> PathBuf {
        self.mirror.join(component.mirror_path())
    }

    /// The size of the download.
    pub fn bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for component in self.selection.components() {
            bytes += self.archive(component).metadata()?.len();
        }
        Ok(bytes)
    }

    pub fn name(&self) -> &'static str {
        match self.selection {
            Selection::Compiler => "The compiler",
            Selection::WithLibraries => "With cuBLAS and cuRAND",
        }
    }

    pub fn install(&self, bench: &Bench) -> Command {
        let arguments = ["install", "13.0.99", "--components", self.selection.input()];
        bench.setup_cuda(&self.server.url(), &arguments)
    }

    pub fn install_link_only(&self, bench: &Bench) -> Command {
        let mut command = self.install(bench);
        command.arg("--link-only");
        command
    }

    /// The usual do-it-yourself script: download, verify and unpack one archive at a time.
    pub fn script(&self) -> Result<Command> {
        let mut script = String::new();
        for component in self.selection.components() {
            let url = format!("{}/{}", self.server.url(), component.mirror_path());
            let digest = testkit::sha256(&fs::read(self.archive(component))?);
            script += &format!("curl -fsS --noproxy '*' -o a.tar.xz {url}\n");
            script += &format!("echo '{digest}  a.tar.xz' | sha256sum -c\n");
            script += "tar -xf a.tar.xz --strip-components 1\n";
        }
        Ok(cmd!("bash", "-ec", script))
    }

    /// The least work possible: only decoding and writing, from the local disk.
    pub fn floor(&self) -> Result<Command> {
        // `$0` is xz, and the other arguments are the archives.
        let script = r#"
            for archive; do
                "$0" -T0 -dc "$archive" | tar -x --strip-components 1
            done
        "#;
        let mut floor = cmd!("bash", "-eo", "pipefail", "-c", script);
        floor.arg(tools::bin_dir()?.join("xz"));
        for component in self.selection.components() {
            floor.arg(self.archive(component));
        }
        Ok(floor)
    }
}
