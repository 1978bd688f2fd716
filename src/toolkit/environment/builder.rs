//! Changes variables in the three ways that can be undone: a value, list entries, and flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::{BString, ByteSlice};

use super::exported::{self, Exported, join_list, list_without, undo_earlier};
use crate::base::vars::Vars;
use crate::request::Exports;

#[derive(Default)]
pub struct Environment {
    /// Every variable that changes, `PATH` included. An empty value unsets one.
    pub variables: BTreeMap<String, BString>,
    /// What goes in front of `PATH`, in order.
    pub path: Vec<String>,
    /// Whether MSVC's folders join or leave `PATH`. They are not in `path`, which a runner keeps in
    /// front for the rest of the job, even of a developer shell that is opened later.
    pub rewrites_path: bool,
}

impl Environment {
    /// Gives the variables to a command.
    pub fn apply(&self, command: &mut Command) {
        for (name, value) in &self.variables {
            if value.is_empty() {
                command.env_remove(name);
            } else {
                command.env(name, value.to_os_str_lossy());
            }
        }
    }

    /// The variables as a later step sees them.
    pub fn applied_to(&self, vars: &Vars) -> Vars {
        let mut vars = vars.clone();
        for (name, value) in &self.variables {
            vars.set(name, value.clone());
        }
        vars
    }
}

/// The variables as they were before an earlier toolkit was exported.
pub fn without_earlier(vars: &Vars) -> Vars {
    let undo = Environment {
        variables: undo_earlier(vars),
        ..Environment::default()
    };
    undo.applied_to(vars)
}

pub struct Builder<'a> {
    /// The variables with all changes so far.
    vars: Vars,
    exports: &'a Exports,
    /// Where a container sees this machine's files.
    prefix: Option<&'a str>,
    exported: Exported,
    environment: Environment,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

impl<'a> Builder<'a> {
    /// Starts by undoing what an earlier toolkit exported.
    pub fn new(vars: &Vars, exports: &'a Exports, prefix: Option<&'a str>) -> Self {
        let mut variables = undo_earlier(vars);
        variables.retain(|name, _| exports.allows(name));
        Self {
            vars: without_earlier(vars),
            exports,
            prefix,
            exported: Exported::default(),
            environment: Environment {
                variables,
                path: Vec::new(),
                rewrites_path: !Exported::read(vars).msvc.is_empty(),
            },
        }
    }

    pub fn finish(mut self) -> Environment {
        let record = serde_json::to_string(&self.exported).unwrap_or_default();
        self.assign(exported::VARIABLE, record);
        self.environment
    }

    pub fn is_for_container(&self) -> bool {
        self.prefix.is_some()
    }

    pub fn vars(&self) -> &Vars {
        &self.vars
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.vars.get(name).is_some()
    }

    /// Whether an earlier toolkit set the variable, and nothing has replaced its value.
    pub fn is_emptied(&self, name: &str) -> bool {
        self.environment
            .variables
            .get(name)
            .is_some_and(|value| value.is_empty())
    }

    /// A path as the build will see it.
    pub fn path_text(&self, path: &Path) -> String {
        let prefix = self.prefix.unwrap_or_default().trim_end_matches('/');
        format!("{prefix}{}", path.display())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        let value = value.into();
        if self.assign(name, value.clone()) {
            self.exported.set.insert(name.to_owned(), value);
        }
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.set(name, self.path_text(path));
    }

    /// Sets a variable that the next toolkit will leave as it is.
    pub fn set_for_good(&mut self, name: &str, value: String) {
        self.assign(name, value);
    }

    /// Adds those of `dirs` that exist to the front of a list.
    pub fn prepend(&mut self, name: &str, dirs: &[PathBuf]) {
        let added = self.add_to_list(name, &existing(dirs), End::Front);
        if name == "PATH" {
            self.environment.path.splice(0..0, added);
        }
    }

    pub fn prepend_msvc(&mut self, name: &str, dirs: &[PathBuf]) {
        let added = self.add_to_list(name, &existing(dirs), End::Front);
        self.environment.rewrites_path = true;
        self.exported.msvc.extend(added);
    }

    pub fn has_msvc_folder(&self, dir: &Path) -> bool {
        self.exported.msvc.contains(&self.path_text(dir))
    }

    /// Adds an entry to the end of a list, whether or not it exists.
    pub fn append(&mut self, name: &str, dir: &Path) {
        self.add_to_list(name, &[dir], End::Back);
    }

    /// Returns the entries that it put there.
    fn add_to_list(&mut self, name: &str, dirs: &[&Path], end: End) -> Vec<String> {
        let mut ours = Vec::new();
        for dir in dirs.iter().map(|dir| self.path_text(dir)) {
            if !ours.contains(&dir) {
                ours.push(dir);
            }
        }
        let current = self.vars.bytes(name).to_owned();
        let all_theirs = list_without(current.as_bstr(), &[]);
        let our_entries: Vec<_> = ours.iter().map(String::as_bytes).collect();
        let mut added = ours.clone();
        added.retain(|dir| !all_theirs.contains(&dir.as_bytes()));
        let entries = match end {
            End::Front => [our_entries, list_without(current.as_bstr(), &ours)].concat(),
            End::Back => {
                let new_entries: Vec<_> = added.iter().map(String::as_bytes).collect();
                [all_theirs, new_entries].concat()
            }
        };
        if ours.is_empty() || !self.assign(name, join_list(&entries)) {
            return Vec::new();
        }
        self.exported
            .listed
            .entry(name.to_owned())
            .or_default()
            .extend(added);
        ours
    }

    pub fn add_flags(&mut self, name: &str, flags: &str) {
        let current = self.vars.bytes(name);
        if !current.contains_str(flags) && self.assign(name, join_flags(current, flags)) {
            let recorded = self.exported.flags.entry(name.to_owned()).or_default();
            *recorded = join_flags(recorded.as_bytes(), flags).to_string();
        }
    }

    /// Returns whether `update-environment` allowed it.
    fn assign(&mut self, name: &str, value: impl Into<BString>) -> bool {
        if !self.exports.allows(name) {
            return false;
        }
        let value = value.into();
        self.vars.set(name, value.clone());
        self.environment.variables.insert(name.to_owned(), value);
        true
    }
}

fn existing(dirs: &[PathBuf]) -> Vec<&Path> {
    let paths = dirs.iter().map(PathBuf::as_path);
    paths.filter(|dir| dir.exists()).collect()
}

fn join_flags(first: &[u8], second: &str) -> BString {
    if first.is_empty() {
        return second.into();
    }
    [first, b" ", second.as_bytes()].concat().into()
}

/// Whether a word needs no quotes in a shell.
pub fn is_plain_word(word: &str) -> bool {
    let punctuation = if cfg!(windows) {
        r"/-_.+=@:\"
    } else {
        "/-_.+=@:"
    };
    word.chars()
        .all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

/// One word for a shell, since flags in variables reach one through make.
pub fn quoted(word: &str) -> String {
    if is_plain_word(word) {
        return word.to_owned();
    }
    let mut escaped = String::new();
    for c in word.chars() {
        if cfg!(unix) && "\"$`\\".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    format!("\"{escaped}\"")
}
