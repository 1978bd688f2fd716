//! The record of what we exported, kept in a variable so that the next toolkit can undo it.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::msvc;
use crate::base::vars::{LIST_SEPARATOR, Vars};
use crate::machine::in_developer_shell;

pub const VARIABLE: &str = "SETUP_CUDA_EXPORTED";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exported {
    /// The variables that were set whole, with their values.
    pub set: BTreeMap<String, String>,
    /// The entries that were added to lists such as `PATH`.
    pub listed: BTreeMap<String, Vec<String>>,
    /// The flags that were appended to variables such as `LDFLAGS`.
    pub flags: BTreeMap<String, String>,
    /// Those of the list entries that are MSVC's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub msvc: Vec<String>,
}

impl Exported {
    pub fn read(vars: &Vars) -> Self {
        serde_json::from_str(vars.get(VARIABLE).unwrap_or_default()).unwrap_or_default()
    }

    fn forget_msvc(&mut self) {
        self.set.remove(msvc::VERSION);
        for entries in self.listed.values_mut() {
            entries.retain(|entry| !self.msvc.contains(entry));
        }
    }
}

/// The values that undo what an earlier toolkit exported. An empty one unsets its variable.
pub fn undo_earlier(vars: &Vars) -> BTreeMap<String, BString> {
    let mut earlier = Exported::read(vars);
    // A developer shell that was opened since may have the same folders and version as its own.
    if in_developer_shell(vars) {
        earlier.forget_msvc();
    }
    let mut values = BTreeMap::new();
    for (name, ours) in earlier.set {
        // A variable that the user has changed since is theirs.
        if vars.get(&name).unwrap_or_default() == ours {
            values.insert(name, BString::default());
        }
    }
    for (name, ours) in earlier.listed {
        let rest = list_without(vars.bytes(&name), &ours);
        values.insert(name, join_list(&rest));
    }
    for (name, ours) in earlier.flags {
        let theirs = without_flags(vars.bytes(&name), &ours);
        values.insert(name, theirs);
    }
    // The record is text from outside, and these names go into shell commands.
    values.retain(|name, _| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    values
}

/// The entries of a list, exactly as they are, apart from `ours`.
pub fn list_without<'a>(list: &'a BStr, ours: &[String]) -> Vec<&'a [u8]> {
    if list.is_empty() {
        return Vec::new();
    }
    let mut entries: Vec<_> = list.split_str(&[LIST_SEPARATOR as u8]).collect();
    entries.retain(|entry| !ours.iter().any(|dir| dir.as_bytes() == *entry));
    entries
}

pub fn join_list(entries: &[&[u8]]) -> BString {
    entries.join(&(LIST_SEPARATOR as u8)).into()
}

/// Takes `ours` out, with the space that we put before it.
fn without_flags(flags: &BStr, ours: &str) -> BString {
    let rest = flags.replace(format!(" {ours}"), "");
    let rest = rest.replace(format!("{ours} "), "");
    rest.replace(ours, "").into()
}
