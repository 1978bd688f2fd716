//! Environment variables as a value, so that nothing behind the fronts reads globals.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use bstr::{BStr, BString, ByteSlice, ByteVec};

/// What separates the folders in a list such as `PATH`.
pub const LIST_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

#[derive(Clone, Default)]
pub struct Vars {
    values: BTreeMap<String, Value>,
}

#[derive(Clone)]
struct Value {
    text: String,
    /// On Linux these need not be UTF-8, and what we pass on must keep them.
    bytes: BString,
}

impl Vars {
    pub fn from_process() -> Self {
        let mut vars = Self::default();
        for (name, value) in env::vars_os() {
            vars.set(
                &name.to_string_lossy(),
                Vec::from_os_str_lossy(&value).into_owned(),
            );
        }
        vars
    }

    /// A blank value counts as unset, since a workflow can empty a variable but not unset it.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.value(name).map(|value| value.text.as_str())
    }

    /// Like [`Self::get`], exactly as it was given. It is empty if the variable is unset.
    pub fn bytes(&self, name: &str) -> &BStr {
        self.value(name)
            .map_or(BStr::new(""), |value| value.bytes.as_bstr())
    }

    fn value(&self, name: &str) -> Option<&Value> {
        let value = self.values.get(&normalized(name));
        value.filter(|value| !value.text.trim().is_empty())
    }

    fn os_string(&self, name: &str) -> Option<OsString> {
        Some(self.value(name)?.bytes.to_os_str_lossy().into_owned())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.os_string(name).map(PathBuf::from)
    }

    pub fn set(&mut self, name: &str, value: impl Into<BString>) {
        let bytes = value.into();
        let text = bytes.to_str_lossy().into_owned();
        self.values.insert(normalized(name), Value { text, bytes });
    }

    /// Every name and value, including blank values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (name.as_str(), value.text.as_str()))
    }

    /// The folders of a list such as `PATH`.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        match self.os_string(name) {
            Some(list) => env::split_paths(&list).collect(),
            None => Vec::new(),
        }
    }

    /// Looks a program up on these variables' `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let current_dir = env::current_dir().unwrap_or_default();
        which::which_in(program, self.os_string("PATH"), current_dir).ok()
    }

    /// Like [`Self::which`], with every match in the order of `PATH`.
    pub fn which_all(&self, program: &str) -> Vec<PathBuf> {
        let current_dir = env::current_dir().unwrap_or_default();
        match which::which_in_all(program, self.os_string("PATH"), current_dir) {
            Ok(found) => found.collect(),
            Err(_) => Vec::new(),
        }
    }
}

impl<N: AsRef<str>, V: Into<String>> FromIterator<(N, V)> for Vars {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut vars = Self::default();
        for (name, value) in pairs {
            vars.set(name.as_ref(), value.into().into_bytes());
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
