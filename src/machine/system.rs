//! Changes to the system's own folders, made directly where that is allowed and otherwise with sudo.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::error::{IoResult, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{files, process};

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct System<'a> {
    /// `/`, or a folder that stands in for it.
    pub top: &'a Path,
    pub vars: &'a Vars,
    pub reporter: &'a dyn Reporter,
    /// For how long a package manager may run.
    pub install_limit: Duration,
}

impl System<'_> {
    pub fn path(&self, relative: &str) -> PathBuf {
        self.top.join(relative)
    }

    /// Its top, unless that is this machine's.
    pub fn other_root(&self) -> Option<String> {
        self.top.parent().map(|_| self.top.display().to_string())
    }

    /// Writes a file that all may read, and creates its folders.
    pub fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        if files::write_atomic(path, content).is_ok() {
            return Ok(());
        }
        let draft = tempfile::NamedTempFile::new();
        let draft = draft.cannot("create a file in", &std::env::temp_dir())?;
        std::fs::write(&draft, content).cannot("write", draft.path())?;
        self.change(path, "install", &["-Dm644".as_ref(), draft.path().as_ref()])
    }

    /// Removes a file, link or tree. The caller has proved that it is ours.
    pub fn remove(&self, path: &Path) -> Result<()> {
        if files::remove(path).is_ok() {
            return Ok(());
        }
        self.change(path, "rm", &["-rf".as_ref(), "--one-file-system".as_ref()])
    }

    /// Makes sure that this user can fill `dir`. A folder that holds anything keeps its owner.
    pub fn make_writable_folder(&self, dir: &Path) -> Result<()> {
        #[cfg(unix)]
        if !files::is_writable(dir) {
            if !files::children(dir).is_empty() {
                let message = format!("{} belongs to another user", dir.display());
                return Err(crate::base::error::Error::machine(message));
            }
            let (user, group) = files::user_and_group();
            let owner = format!("--owner={user}");
            let group = format!("--group={group}");
            return self.change(
                dir,
                "install",
                &["-d".as_ref(), owner.as_ref(), group.as_ref()],
            );
        }
        files::create_dir(dir)
    }

    /// Creates or replaces a link to a folder.
    #[cfg(unix)]
    pub fn link(&self, link: &Path, dir: &Path) -> Result<()> {
        let draft = link.with_file_name(format!(".cuda-{}", files::unique()));
        if files::create_parent(link).is_ok() && files::symlink(dir, &draft).is_ok() {
            let renamed = files::rename(&draft, link);
            let _ = files::remove(&draft);
            return renamed;
        }
        self.change(link, "ln", &["-sfn".as_ref(), dir.as_ref()])
    }

    /// A junction needs no administrator, unlike a symbolic link.
    #[cfg(windows)]
    pub fn link(&self, link: &Path, dir: &Path) -> Result<()> {
        files::create_parent(link)?;
        files::remove(link)?;
        junction::create(dir, link).cannot("create", link)
    }

    /// Runs ldconfig.
    pub fn refresh_loader_cache(&self) -> Result<()> {
        // It is often not on an ordinary user's PATH.
        let program = self.vars.which("ldconfig");
        let program = program.unwrap_or("/sbin/ldconfig".into());
        let mut command = if files::is_writable(&self.path("etc")) {
            process::command(&program, self.vars)
        } else {
            process::as_root(&program.to_string_lossy(), TIME_LIMIT, self.vars)?
        };
        // Without -X it would add links to every library folder, ours included.
        command.arg("-X");
        if let Some(root) = self.other_root() {
            command.args(["-r", &root]);
        }
        process::run(command, TIME_LIMIT)?.require_success("ldconfig failed")
    }

    /// Runs `program` as root, with `path` as its last argument.
    fn change(&self, path: &Path, program: &str, arguments: &[&OsStr]) -> Result<()> {
        let mut command = process::as_root(program, TIME_LIMIT, self.vars)?;
        command.args(arguments).arg(path);
        let message = format!("changing {} needs root", path.display());
        process::run(command, TIME_LIMIT)?.require_success(&message)
    }
}
