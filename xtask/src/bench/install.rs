//! Installing from redist archives, against a script and against the floor.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use testkit::{Server, Throttle};

use super::measure::{Bench, Goal};
use crate::fixtures::{self, PARTS, Part};
use crate::shell::Run;
use crate::{cmd, tools};

pub struct Set {
    mirror: PathBuf,
    parts: Vec<&'static Part>,
    pub server: Server,
    pub components: &'static str,
}

fn parts(with_libraries: bool) -> Vec<&'static Part> {
    let is_library = |part: &Part| ["libcublas", "libcurand"].contains(&part.name);
    PARTS
        .iter()
        .filter(|part| part.is_benchmarked() && (with_libraries || !is_library(part)))
        .collect()
}

impl Set {
    pub fn new(mirror: &Path, with_libraries: bool) -> Self {
        let components = if with_libraries {
            "cublas,curand"
        } else {
            "compiler"
        };
        Self {
            mirror: mirror.to_owned(),
            parts: parts(with_libraries),
            server: Server::folder(mirror),
            components,
        }
    }

    fn megabytes(&self) -> f64 {
        self.parts
            .iter()
            .flat_map(|part| self.mirror.join(part.mirror_path()).metadata())
            .map(|file| file.len() as f64 / 1e6)
            .sum()
    }

    fn name(&self) -> String {
        format!("{:.0} MB", self.megabytes())
    }

    pub fn ours(&self, bench: &Bench) -> Command {
        bench.ours(
            &self.server.url(),
            &format!("install 13.0.99 --components {}", self.components),
        )
    }

    /// What projects do today.
    fn script(&self) -> Result<Command> {
        let mut script = String::new();
        for part in &self.parts {
            let (url, digest) = (
                self.server.url(),
                testkit::sha256(&std::fs::read(self.mirror.join(part.mirror_path()))?),
            );
            script += &format!(
                "curl -fsS --noproxy '*' -o a.tar.xz {url}/{}\n",
                part.mirror_path()
            );
            script += &format!(
                "echo '{digest}  a.tar.xz' | sha256sum -c\ntar -xf a.tar.xz --strip-components 1\n"
            );
        }
        Ok(cmd!("bash", "-ec", script))
    }

    /// Decoding and writing alone, from the local disk.
    fn floor(&self) -> Result<Command> {
        let script =
            r#"for archive; do "$0" -T0 -dc "$archive" | tar -x --strip-components 1; done"#;
        let mut floor = cmd!(
            "bash",
            "-eo",
            "pipefail",
            "-c",
            script,
            tools::bin()?.join("xz")
        );
        floor.args(
            self.parts
                .iter()
                .map(|part| self.mirror.join(part.mirror_path())),
        );
        Ok(floor)
    }
}

pub fn unlimited(bench: &mut Bench) -> Result<()> {
    let mirror = fixtures::mirror(true)?;
    for set in [Set::new(&mirror, false), Set::new(&mirror, true)] {
        let installed = || set.ours(bench).text().map(|_| set.ours(bench));
        let [ours, floor, script, again] = bench.race([
            &|| Ok(set.ours(bench)),
            &|| set.floor(),
            &|| set.script(),
            &installed,
        ])?;
        bench.report(&set.name(), ours, "floor", floor.seconds, Goal::AtMost(1.2));
        bench.report(
            &set.name(),
            ours,
            "script",
            script.seconds,
            Goal::FasterBy(1.0),
        );
        bench.report(
            &format!("{}, installed", set.name()),
            again,
            "limit",
            0.05,
            Goal::AtMost(1.0),
        );
    }
    Ok(())
}

pub fn limited(bench: &mut Bench) -> Result<()> {
    let mirror = fixtures::mirror(true)?;
    for set in [Set::new(&mirror, false), Set::new(&mirror, true)] {
        set.server.throttle(Throttle {
            in_all: Some(50_000_000),
            each_connection: None,
        });
        let [ours, floor] = bench.race([&|| Ok(set.ours(bench)), &|| set.floor()])?;
        let (baseline, seconds) = if floor.seconds > set.megabytes() / 50.0 {
            ("floor", floor.seconds)
        } else {
            ("transfer", set.megabytes() / 50.0)
        };
        bench.report(
            &format!("{}, 50 MB/s in all", set.name()),
            ours,
            baseline,
            seconds,
            Goal::AtMost(1.2),
        );

        set.server.throttle(Throttle {
            in_all: None,
            each_connection: Some(10_000_000),
        });
        let [ours, script] = bench.race([&|| Ok(set.ours(bench)), &|| set.script()])?;
        bench.report(
            &format!("{}, 10 MB/s a connection", set.name()),
            ours,
            "script",
            script.seconds,
            Goal::FasterBy(3.0),
        );
    }
    Ok(())
}

pub fn single_block(bench: &mut Bench) -> Result<()> {
    let mirror = fixtures::single_block_mirror(&parts(true))?;
    for set in [Set::new(&mirror, false), Set::new(&mirror, true)] {
        let [ours, floor] = bench.race([&|| Ok(set.ours(bench)), &|| set.floor()])?;
        bench.report(
            &format!("{}, single blocks", set.name()),
            ours,
            "floor",
            floor.seconds,
            Goal::None,
        );
    }
    Ok(())
}
