//! A machine of its own for each test, whose only network is its mirror.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
pub use testkit::archive::{Archive, Format, noise};
use testkit::file_command::records;
use testkit::mirror::{Mirror, Release};
pub use testkit::{Reply, Request, Server, serve_folder, write};

pub const HOST: &str = match (cfg!(windows), cfg!(target_arch = "aarch64")) {
    (true, false) => "windows-x86_64",
    (true, true) => "windows-arm64",
    (false, false) => "linux-x86_64",
    (false, true) => "linux-sbsa",
};
pub const BINARY: &str = env!("CARGO_BIN_EXE_setup-cuda");

pub struct Sandbox {
    dir: tempfile::TempDir,
    pub mirror: Mirror,
    vars: BTreeMap<String, String>,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A step of the action, and what it told the runner.
pub struct Step {
    pub run: Run,
    pub env: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, String>,
    pub state: BTreeMap<String, String>,
    pub path: Vec<String>,
    pub summary: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut sandbox = Self {
            mirror: Mirror::new(&dir.path().join("mirror")),
            dir,
            vars: BTreeMap::new(),
        };
        for (name, folder) in [
            ("SETUP_CUDA_MIRROR", "mirror"),
            ("SETUP_CUDA_ROOT", "root"),
            ("SETUP_CUDA_SYSROOT", "system"),
            ("ProgramFiles", "system"),
            ("PATH", "bin"),
            ("RUNNER_TEMP", "temp"),
            ("TEMP", "temp"),
            ("STAND_IN_LOG", "calls"),
        ] {
            sandbox.set(name, sandbox.path(folder).display());
        }
        ["work", "temp"]
            .iter()
            .for_each(|folder| std::fs::create_dir(sandbox.path(folder)).unwrap());
        // Whatever ignored the mirror would end here.
        sandbox.set("all_proxy", "http://127.0.0.1:9");
        sandbox.set("SETUP_CUDA_RETRY_TIME", 2);
        sandbox.set("PATHEXT", ".EXE");
        sandbox
            .vars
            .extend(std::env::var("SYSTEMROOT").map(|dir| ("SYSTEMROOT".into(), dir)));
        sandbox
    }

    /// With CUDA 13.0.99 in its mirror.
    pub fn with_cuda() -> (Self, Release) {
        let sandbox = Self::new();
        let release = sandbox.mirror.cuda("13.0.99", HOST);
        (sandbox, release)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        relative
            .split('/')
            .fold(self.dir.path().to_owned(), |path, part| path.join(part))
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.vars.insert(name.into(), value.to_string());
        self
    }

    /// Serves the mirror over HTTP, through `handler`, which gets the honest reply.
    pub fn serve_with(
        &mut self,
        handler: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
    ) -> Server {
        let dir = self.mirror.0.clone();
        let server = Server::new(move |request| handler(request, serve_folder(&dir, request)));
        self.set("SETUP_CUDA_MIRROR", server.url());
        server
    }

    pub fn serve(&mut self) -> Server {
        self.serve_with(|_, reply| reply)
    }

    /// Puts the stand-in at `path`. With `says`, that is all it does.
    pub fn stand_in(&self, path: &str, says: Option<&str>) {
        let program = self.path(&format!("{path}{}", std::env::consts::EXE_SUFFIX));
        std::fs::create_dir_all(program.parent().unwrap()).unwrap();
        if std::fs::hard_link(stand_in(), &program).is_err() && !program.exists() {
            copy_program(&stand_in(), &program);
        }
        says.inspect(|text| write(self.path(&format!("{path}.says")), text));
    }

    /// The stand-ins' command lines since the last call.
    pub fn take_calls(&self) -> String {
        let calls = std::fs::read_to_string(self.path("calls")).unwrap_or_default();
        write(self.path("calls"), "");
        calls
    }

    /// Spaces part the arguments, and `~` is a space within one.
    pub fn command(&self, line: &str) -> Command {
        self.command_of(Command::new(BINARY), line)
    }

    pub fn command_of(&self, mut command: Command, line: &str) -> Command {
        command.args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command
            .env_clear()
            .envs(&self.vars)
            .current_dir(self.path("work"));
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }

    pub fn plan(&self, arguments: &str) -> Value {
        self.run(&format!("install --dry-run --json {arguments}"))
            .json()
    }

    /// Installs, and returns the toolkit's folder.
    pub fn install(&self, arguments: &str) -> PathBuf {
        self.run(&format!("install --json {arguments}")).json()["cuda-path"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn action(&self, step: &str, inputs: &[(&str, &str)]) -> Step {
        self.action_of(Command::new(BINARY), step, inputs)
    }

    /// Steps may run at the same time, so each has its own files.
    pub fn action_of(&self, binary: Command, step: &str, inputs: &[(&str, &str)]) -> Step {
        let files = tempfile::tempdir_in(self.path("")).unwrap();
        let mut command = self.command_of(binary, &format!("action {step}"));
        command.envs(
            inputs
                .iter()
                .map(|(name, value)| (format!("INPUT_{}", name.to_uppercase()), value)),
        );
        let names = [
            "GITHUB_ENV",
            "GITHUB_OUTPUT",
            "GITHUB_STATE",
            "GITHUB_PATH",
            "GITHUB_STEP_SUMMARY",
        ];
        for name in names {
            write(files.path().join(name), "");
            command.env(name, files.path().join(name));
        }
        let run = command.output().unwrap().into();
        let [env, outputs, state, path, summary] = names.map(|name| read(files.path().join(name)));
        let path = path.lines().rev().map(str::to_owned).collect();
        Step {
            run,
            env: records(&env),
            outputs: records(&outputs),
            state: records(&state),
            path,
            summary,
        }
    }

    pub fn post(&self, step: &Step) -> Run {
        let state = step
            .state
            .iter()
            .map(|(name, value)| (format!("STATE_{name}"), value));
        Run::from(self.command("action post").envs(state).output().unwrap()).ok()
    }

    /// Empties `RUNNER_TEMP`, as a runner does before each job.
    pub fn start_job(&self) {
        std::fs::remove_dir_all(self.path("temp")).unwrap();
        std::fs::create_dir(self.path("temp")).unwrap();
    }

    /// The names in a folder of the root.
    pub fn listed(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path("root").join(folder))
            .into_iter()
            .flatten();
        entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect()
    }

    /// As on a fresh runner.
    pub fn use_new_root(&mut self) {
        if self.path("root").exists() {
            std::fs::rename(
                self.path("root"),
                self.path(&format!("old-{}", fastrand::u64(..))),
            )
            .unwrap();
        }
    }
}

pub fn stand_in() -> PathBuf {
    let program = Path::new(BINARY)
        .with_file_name("examples")
        .join(format!("stand-in{}", std::env::consts::EXE_SUFFIX));
    assert!(
        program.exists(),
        "build the stand-in first: `cargo build --examples`"
    );
    program
}

/// The binary, which the system kills as soon as a file that it writes reaches `size` bytes.
#[cfg(target_os = "linux")]
pub fn dying_at(size: u64) -> Command {
    let mut prlimit = Command::new("/usr/bin/prlimit");
    prlimit.args(["--core=0", &format!("--fsize={size}"), BINARY]);
    prlimit
}

/// A hash of each file below `dir`, and each link's target, by path. Our records are left out.
pub fn tree_of(dir: &Path) -> BTreeMap<String, String> {
    let mut tree = BTreeMap::new();
    let entries = walkdir::WalkDir::new(dir).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".setup-cuda") {
        let entry = entry.unwrap();
        let content = if entry.file_type().is_dir() {
            continue;
        } else if entry.path_is_symlink() {
            format!("-> {}", entry.path().read_link().unwrap().display())
        } else {
            blake3::hash(&std::fs::read(entry.path()).unwrap()).to_string()
        };
        let path = entry.path().strip_prefix(dir).unwrap().to_str().unwrap();
        tree.insert(path.replace('\\', "/"), content);
    }
    tree
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "no `{text}` in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(
            !self.all().contains(text),
            "`{text}` is in:\n{}",
            self.all()
        );
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path)
        .unwrap_or_else(|cause| panic!("{}: {cause}", path.as_ref().display()))
}

/// The names of a report's components, sorted.
pub fn names(report: &Value) -> String {
    let mut names: Vec<_> = report["components"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| c["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    names.join(" ")
}

#[track_caller]
pub fn component<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["components"]
        .as_array()
        .unwrap()
        .iter()
        .find(|component| component["name"] == name)
        .unwrap()
}

/// The file names that a server was asked for since the last call, sorted and without repeats.
pub fn requested(server: &Server) -> String {
    let mut names: Vec<_> = server
        .take_requests()
        .into_iter()
        .map(|r| r.path.rsplit('/').next().unwrap().to_owned())
        .collect();
    names.sort();
    names.dedup();
    names
        .iter()
        .map(|name| {
            if name.is_empty() {
                "index"
            } else {
                name.split('-').next().unwrap()
            }
        })
        .collect::<Vec<_>>()
        .join(" ")
}

/// Writes into a read-only file, as a careless step might. `keep_time` hides it from a quick check.
pub fn tamper(path: &Path, content: &str, keep_time: bool) {
    let before = path.metadata().unwrap();
    let mut permissions = before.permissions();
    #[allow(clippy::permissions_set_readonly_false)]
    permissions.set_readonly(false);
    std::fs::set_permissions(path, permissions).unwrap();
    std::fs::write(path, content).unwrap();
    if keep_time {
        std::fs::File::options()
            .write(true)
            .open(path)
            .unwrap()
            .set_modified(before.modified().unwrap())
            .unwrap();
    }
}

/// Deletes a read-only file.
pub fn delete(path: &Path) {
    if cfg!(windows) {
        tamper(path, "", false);
    }
    std::fs::remove_file(path).unwrap();
}

/// On Unix a child process makes the copy. A file that this process opened for writing could be
/// inherited by another test's child, and could not be run until that child had started.
pub fn copy_program(from: &Path, to: &Path) {
    if cfg!(unix) {
        let status = Command::new("cp").arg(from).arg(to).status().unwrap();
        assert!(status.success());
    } else {
        std::fs::copy(from, to).unwrap();
    }
}
