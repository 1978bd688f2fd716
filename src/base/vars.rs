//! Environment variables as a value, so that nothing behind the fronts reads globals.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

/// What separates the folders in a list such as `PATH`.
pub const LIST_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

#[derive(Clone, Default)]
pub struct Vars {
    values: BTreeMap<String, String>,
}

impl Vars {
    pub fn from_process() -> Self {
        let mut vars = Self::default();
        for (name, value) in env::vars_os() {
            vars.set(&name.to_string_lossy(), value.to_string_lossy().into());
        }
        vars
    }

    /// A blank value counts as unset, since a workflow can empty a variable but not unset it.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.values.get(&normalized(name))?;
        if value.trim().is_empty() {
            return None;
        }
        Some(value)
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.values.insert(normalized(name), value);
    }

    /// Every name and value, including blank values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The folders of a list such as `PATH`.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        match self.get(name) {
            Some(list) => env::split_paths(list).collect(),
            None => Vec::new(),
        }
    }

    /// Looks a program up on these variables' `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let current_dir = env::current_dir().unwrap_or_default();
        which::which_in(program, self.get("PATH"), current_dir).ok()
    }
}

impl<N: AsRef<str>, V: Into<String>> FromIterator<(N, V)> for Vars {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut vars = Self::default();
        for (name, value) in pairs {
            vars.set(name.as_ref(), value.into());
        }
        vars
    }
}

/// Windows ignores the case of a variable's name.
fn normalized(name: &str) -> String {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name.to_owned()
    }
}
