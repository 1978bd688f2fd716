//! Running programs, and the folders that tasks share.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Builds a [`Command`] from a program and arguments of mixed types.
#[macro_export]
macro_rules! cmd {
    ($program:expr $(, $arg:expr)* $(,)?) => {{
        #[allow(unused_mut)]
        let mut command = std::process::Command::new($program);
        $(command.arg($arg);)*
        command
    }};
}

pub trait Run {
    /// Runs with the output shown, and fails unless the program succeeds.
    fn run(&mut self) -> Result<()>;
    /// Returns standard output. A failure carries all that the program printed.
    fn text(&mut self) -> Result<String>;
    /// Returns all that the program printed, and fails if it succeeds.
    fn failure(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| describe(self))?;
        ensure!(status.success(), "{}: {status}", describe(self));
        Ok(())
    }

    fn text(&mut self) -> Result<String> {
        let (succeeded, stdout, stderr) = capture(self)?;
        ensure!(succeeded, "{} failed\n{stdout}{stderr}", describe(self));
        Ok(stdout)
    }

    fn failure(&mut self) -> Result<String> {
        let (succeeded, stdout, stderr) = capture(self)?;
        ensure!(!succeeded, "{} should fail\n{stdout}", describe(self));
        Ok(stdout + &stderr)
    }
}

fn capture(command: &mut Command) -> Result<(bool, String, String)> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start {}", describe(command)))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok((
        output.status.success(),
        text(&output.stdout),
        text(&output.stderr),
    ))
}

/// The command line without the environment, which may hold secrets.
fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the repository")
}

/// Holds fixtures and tools. It lies outside the checkout, so that it outlives it.
pub fn dev_dir() -> Result<PathBuf> {
    let dir = match std::env::var_os("SETUP_CUDA_DEV_DIR") {
        Some(dir) => PathBuf::from(dir),
        None => std::env::home_dir()
            .context("no home folder")?
            .join(".cache/setup-cuda-dev"),
    };
    std::fs::create_dir_all(&dir)?;
    Ok(dir)
}

/// A temporary folder on the same disk as the fixtures.
pub fn scratch() -> Result<tempfile::TempDir> {
    Ok(tempfile::Builder::new()
        .prefix("scratch-")
        .tempdir_in(dev_dir()?)?)
}

/// Makes `<dev dir>/<name>` with `fill`, unless an earlier run finished doing so.
pub fn kept(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let dir = dev_dir()?.join(name);
    let done = dev_dir()?.join(format!("{name}.done"));
    let _alone = lock(name)?;
    if !(done.exists() && dir.exists()) {
        eprintln!("preparing {name}");
        if dir.exists() {
            std::fs::remove_dir_all(&dir)?;
        }
        std::fs::create_dir_all(&dir)?;
        fill(&dir)?;
        std::fs::write(done, "")?;
    }
    Ok(dir)
}

/// Keeps tasks that run side by side from preparing the same thing.
pub fn lock(name: &str) -> Result<std::fs::File> {
    let file = std::fs::File::create(dev_dir()?.join(format!("{}.lock", name.replace('/', "-"))))?;
    file.lock()?;
    Ok(file)
}

/// Writes a file and the folders above it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::create_dir_all(path.parent().context("no parent folder")?)?;
    std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

/// Builds the release binary and returns its path.
pub fn release_binary() -> Result<PathBuf> {
    cmd!("cargo", "build", "--quiet", "--release", "--locked")
        .current_dir(repository())
        .run()?;
    Ok(target_dir().join("release/setup-cuda"))
}

pub fn target_dir() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A server that is stopped when this is dropped.
pub struct Background(std::process::Child);

impl Background {
    pub fn listening(command: &mut Command, port: &str) -> Result<Self> {
        let mut server = Self(command.spawn().with_context(|| describe(command))?);
        while std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_err() {
            ensure!(
                server.0.try_wait()?.is_none(),
                "{} ended",
                describe(command)
            );
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        Ok(server)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?
        .local_addr()?
        .port())
}
