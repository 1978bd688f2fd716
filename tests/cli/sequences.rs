//! Random sequences of installs, jobs, edits, links, kills and prunes, over every kind of place.
//!
//! After each step the user's files are intact, and whatever reported success equals a clean
//! install apart from the user's edits. SEQUENCES sets how many seeds are tried.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use serde_json::Value;

use crate::jobs::{as_hosted_runner, end_job};
use crate::sandbox::*;

const DEFAULT_SEQUENCES: u64 = 4;
const STEPS: usize = 50;
const RELEASES: [&str; 2] = ["13.0.99", "13.1.99"];
const LIBRARIES: [&str; 2] = ["cublas", "curand"];
const STANDARD: &str = "system/usr/local/cuda-13.0";
const INCLUDE: &str = "targets/x86_64-linux/include";
/// The larger ones fall between the sizes of the libraries' files.
const FATAL_SIZES: [u64; 6] = [0, 500, 3000, 30_000, 50_000, 70_000];

type Tree = BTreeMap<String, String>;

/// What a test may assume of a toolkit that was reported ready.
#[derive(Default)]
struct Folder {
    /// The paths that the user has changed, each with all that is below it.
    edits: BTreeSet<String>,
    /// The libraries that the running job has been given there.
    libraries: BTreeSet<&'static str>,
    is_for_jobs: bool,
    /// The edits of jobs that have ended. They stay only if the user installs into the folder.
    old_edits: BTreeSet<String>,
}

struct World {
    sandbox: Sandbox,
    random: Rng,
    /// By release and libraries.
    clean: BTreeMap<String, Tree>,
    folders: BTreeMap<PathBuf, Folder>,
    /// Files and folders that must never change.
    precious: BTreeMap<PathBuf, Tree>,
    job: Vec<Step>,
    kills: usize,
    successes: usize,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.stand_in("bin/ldconfig", Some(""));
        sandbox.set("RUNNER_NAME", "runner");
        let mut clean = BTreeMap::new();
        for (number, label) in RELEASES.into_iter().enumerate() {
            let release = sandbox.mirror.cuda(label, "linux-x86_64");
            for (library, size) in LIBRARIES.into_iter().zip([40_000, 60_000]) {
                // The releases differ in content, but not in size or time.
                let archive = Archive::new()
                    .file(&format!("include/{library}.h"), label)
                    .file(
                        &format!("lib/lib{library}.so.1"),
                        noise(size, number as u64),
                    );
                release.add(&format!("lib{library}"), label, archive);
            }
            for libraries in ["", "cublas", "curand", "cublas curand"] {
                let dir = sandbox.install(&format!("{label} {libraries} --root clean"));
                clean.insert(format!("{label} {libraries}"), tree_of(&dir));
            }
        }
        if seed % 4 == 3 {
            as_hosted_runner(&mut sandbox);
        }
        // With every package at hand, kills land in the toolkits more often than in downloads.
        if seed.is_multiple_of(2) {
            sandbox.set(
                "SETUP_CUDA_SHARED_STORES",
                sandbox.path("work/clean").display(),
            );
        }
        Self {
            sandbox,
            random: Rng::with_seed(seed),
            clean,
            folders: BTreeMap::new(),
            precious: BTreeMap::new(),
            job: Vec::new(),
            kills: 0,
            successes: 0,
        }
    }

    fn step(&mut self) {
        match self.random.u32(..20) {
            0..=10 => self.install(),
            11..=13 => self.edit(),
            14..=15 => self.put_a_link(),
            16..=18 => self.next_job(),
            _ => {
                println!("prune");
                self.sandbox.run("prune --max-size 0").ok();
            }
        }
        for (path, tree) in &self.precious {
            assert_eq!(tree_of(path), *tree, "{} has changed", path.display());
        }
    }

    fn install(&mut self) {
        let release = self.random.choice(RELEASES).unwrap();
        let mut asked = LIBRARIES.to_vec();
        asked.retain(|_| self.random.bool());
        let standard = self.sandbox.path(STANDARD).display().to_string();
        let places = ["", "", "", "", "", "", "named", "named", "named", &standard];
        let install_dir = self.random.choice(places).unwrap();
        let front = self
            .random
            .choice(["command", "main", "main", "compat"])
            .unwrap();
        let is_killed = self.random.u32(..3) == 0;
        let size = self.random.choice(FATAL_SIZES).unwrap();
        let binary = if is_killed {
            dying_at(size)
        } else {
            Command::new(BINARY)
        };
        println!("{front} {release} {asked:?} `{install_dir}`, killed: {is_killed} at {size}");

        let Some(report) = self.run(binary, front, release, &asked.join(","), install_dir) else {
            return;
        };
        self.successes += 1;
        let dir = fs::canonicalize(report["cuda-path"].as_str().unwrap()).unwrap();
        let mut given = LIBRARIES.to_vec();
        given.retain(|library| names(&report).contains(library));
        let folder = self.folders.entry(dir.clone()).or_default();
        folder.is_for_jobs = front != "command" && install_dir.is_empty();
        if folder.is_for_jobs {
            folder.old_edits.clear();
            folder.libraries.extend(&asked);
            asked = Vec::from_iter(folder.libraries.clone());
        } else if install_dir.is_empty() {
            // A shared toolkit is repaired.
            folder.edits.clear();
        }
        folder.edits.append(&mut folder.old_edits);
        assert!(
            asked.iter().all(|library| given.contains(library)),
            "{given:?}"
        );

        let mut found = tree_of(&dir);
        let mut clean = self.clean[&format!("{release} {}", given.join(" "))].clone();
        for tree in [&mut found, &mut clean] {
            tree.retain(|path, _| {
                !folder
                    .edits
                    .iter()
                    .any(|edit| Path::new(path).starts_with(edit))
            });
        }
        assert_eq!(found, clean, "in {}", dir.display());
    }

    /// The outputs, or `None` if it was killed or the user's files were in the way.
    fn run(
        &mut self,
        binary: Command,
        front: &str,
        release: &str,
        components: &str,
        install_dir: &str,
    ) -> Option<Value> {
        let run = if front == "command" {
            let line = format!(
                "install {release} --json --components={components} --install-dir={install_dir}"
            );
            let run = Run::from(self.sandbox.command_of(binary, &line).output().unwrap());
            if run.code == Some(0) {
                return Some(run.json());
            }
            run
        } else {
            let inputs = [
                (
                    if front == "main" {
                        "cuda-version"
                    } else {
                        "cuda"
                    },
                    release,
                ),
                ("sub-packages", "nvcc"),
                ("components", components),
                ("install-dir", install_dir),
            ];
            let step = self.sandbox.action_of(binary, front, &inputs);
            if step.run.code == Some(0) {
                let components: Value = serde_json::from_str(&step.outputs["components"]).unwrap();
                let report = serde_json::json!({"cuda-path": step.outputs["cuda-path"], "components": components});
                self.job.push(step);
                return Some(report);
            }
            step.run
        };
        if run.code.is_none() {
            self.kills += 1;
        } else {
            assert!(!install_dir.is_empty(), "{}", run.all());
            let dir = self.sandbox.path("work").join(install_dir);
            let dir = dir.canonicalize().unwrap();
            let Folder {
                edits, old_edits, ..
            } = &self.folders[&dir];
            assert!(!edits.is_empty() || !old_edits.is_empty(), "{}", run.all());
            run.exits(2).says("is in the way");
        }
        None
    }

    /// A toolkit that was reported ready, and still has its real folder of headers.
    fn some_toolkit(&mut self) -> Option<PathBuf> {
        let mut dirs = Vec::from_iter(self.folders.keys().cloned());
        dirs.retain(|dir| {
            let include = dir.join(INCLUDE);
            include.canonicalize().is_ok_and(|real| real == include)
        });
        self.random.choice(dirs)
    }

    fn edit(&mut self) {
        let Some(dir) = self.some_toolkit() else {
            return;
        };
        let is_shared =
            !self.folders[&dir].is_for_jobs && dir.parent().unwrap().ends_with("toolkits");
        let name = self
            .random
            .choice(["cuda_runtime.h", "curand.h", "mine/own.h"])
            .unwrap();
        let path = format!("{INCLUDE}/{name}");
        if is_shared && !dir.join(&path).exists() {
            return;
        }
        println!("edit {path} in {}", dir.display());
        write(dir.join(&path), format!("an edit of {name}"));
        let folder = self.folders.get_mut(&dir).unwrap();
        if !folder.is_for_jobs && !is_shared {
            let file = dir.join(&path);
            self.precious.insert(file.clone(), tree_of(&file));
        }
        folder.edits.insert(path);
    }

    /// Moves a toolkit, or its headers, to a folder of the user's, and leaves a link.
    fn put_a_link(&mut self) {
        let Some(dir) = self.some_toolkit() else {
            return;
        };
        let folder = self.folders.get_mut(&dir).unwrap();
        let is_whole = self.random.bool() && dir.parent().unwrap().ends_with("toolkits");
        let moved = if is_whole {
            dir.clone()
        } else {
            dir.join(INCLUDE)
        };
        println!("link {}", moved.display());
        let own = self.sandbox.path(&format!("own-{}", self.random.u64(..)));
        // A copy, since the files of a shared toolkit are also those of the store.
        let copied = Command::new("cp").arg("-a").arg(&moved).arg(&own).status();
        assert!(copied.unwrap().success());
        fs::remove_dir_all(&moved).unwrap();
        symlink(&own, &moved).unwrap();
        folder.edits.insert(INCLUDE.to_owned());
        self.precious.insert(own.clone(), tree_of(&own));
    }

    fn next_job(&mut self) {
        let has_post_steps = self.random.bool();
        println!("next job, after post steps: {has_post_steps}");
        let mut steps = std::mem::take(&mut self.job);
        if !has_post_steps {
            steps.clear();
        }
        end_job(&self.sandbox, &Vec::from_iter(&steps));
        for folder in self.folders.values_mut() {
            if folder.is_for_jobs {
                folder.old_edits.append(&mut folder.edits);
                folder.libraries.clear();
            }
        }
    }
}

#[test]
fn nothing_of_the_users_is_lost_and_success_means_a_whole_toolkit() {
    let count = match std::env::var("SEQUENCES") {
        Ok(number) => number.parse().unwrap(),
        Err(_) => DEFAULT_SEQUENCES,
    };
    let (mut kills, mut successes) = (0, 0);
    for seed in 0..count {
        println!("== seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..STEPS {
            world.step();
        }
        kills += world.kills;
        successes += world.successes;
    }
    assert!(
        kills > 0 && successes > kills,
        "{kills} kills, {successes} successes"
    );
}
