//! Environment variables as a value, so that nothing behind the fronts reads globals.

use std::collections::BTreeMap;
use std::path::PathBuf;

pub const LIST_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

#[derive(Clone, Default)]
pub struct Vars(BTreeMap<String, String>);

impl Vars {
    pub fn from_process() -> Self {
        let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
        std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect()
    }

    /// The value, unless it is empty: a runner cannot unset a variable, only empty it.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(&key(name))
            .map(String::as_str)
            .filter(|value| !value.trim().is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.0.insert(key(name), value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The folders of a list such as `PATH`.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.get(name)
            .map(|list| std::env::split_paths(list).collect())
            .unwrap_or_default()
    }

    /// Looks a program up on these variables' `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        which::which_in(
            program,
            self.get("PATH"),
            std::env::current_dir().unwrap_or_default(),
        )
        .ok()
    }
}

impl<N: AsRef<str>, V: Into<String>> FromIterator<(N, V)> for Vars {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(
            pairs
                .into_iter()
                .map(|(name, value)| (key(name.as_ref()), value.into()))
                .collect(),
        )
    }
}

fn key(name: &str) -> String {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name.to_owned()
    }
}
