//! The arguments that several commands share.

use std::ffi::{OsStr, OsString};

use clap::Args;

use crate::base::error::Result;
use crate::base::text::as_boolean;
use crate::base::vars::Vars;
use crate::model::Platform;
use crate::request::{Inputs, Settings};

/// The inputs, with the version also as a plain argument.
#[derive(Args)]
pub struct ToolkitArgs {
    /// The same as --cuda-version
    #[arg(value_name = "VERSION", conflicts_with = "cuda_version")]
    release: Option<String>,

    #[command(flatten)]
    inputs: Inputs,
}

impl ToolkitArgs {
    pub fn inputs(&self) -> Inputs {
        let mut inputs = self.inputs.clone();
        if let Some(release) = &self.release {
            inputs.cuda_version = Some(release.clone());
        }
        inputs
    }
}

#[derive(Args)]
pub struct RootArg {
    /// The folder for the store and the toolkits [env: SETUP_CUDA_ROOT]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
}

impl RootArg {
    pub fn inputs(&self) -> Inputs {
        Inputs {
            root: self.root.clone(),
            ..Inputs::default()
        }
    }

    pub fn settings(&self, vars: &Vars) -> Result<Settings> {
        Settings::new(&self.inputs(), vars)
    }
}

pub fn optional_platform(typed: Option<&str>) -> Result<Option<Platform>> {
    typed.map(Platform::parse).transpose()
}

/// Turns `--static-libraries false` into `--static-libraries=false`.
///
/// clap takes a switch's value only after `=`, so that a version can follow a bare switch. People
/// also write the value as a word of its own, as in a workflow.
pub fn join_switch_values(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let switches = switches();
    let mut arguments = arguments.peekable();
    let mut joined = Vec::new();
    while let Some(mut word) = arguments.next() {
        if word == "--" {
            // The rest is the command of `exec`.
            joined.push(word);
            joined.extend(arguments);
            break;
        }
        if switches.contains(&word)
            && let Some(value) = arguments.next_if(|next| is_value_of(&word, next))
        {
            word.push("=");
            word.push(value);
        }
        joined.push(word);
    }
    joined
}

/// The flags of the boolean inputs, such as `--dry-run`.
fn switches() -> Vec<OsString> {
    let inputs = Inputs::augment_args(clap::Command::new(""));
    let mut switches = Vec::new();
    for argument in inputs.get_arguments() {
        if argument.is_require_equals_set()
            && let Some(name) = argument.get_long()
        {
            switches.push(format!("--{name}").into());
        }
    }
    switches
}

fn is_value_of(switch: &OsStr, word: &OsStr) -> bool {
    let Some(word) = word.to_str() else {
        return false;
    };
    // A short flag has one letter, and a long one two dashes.
    let is_exception = word.starts_with('-') && !word.starts_with("--") && word.len() > 3;
    let first_item = word.split([',', ' ']).next().unwrap_or(word);
    if switch == "--link-only" {
        return is_exception || as_boolean(first_item).is_some();
    }
    as_boolean(word).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(line: &str) -> OsString {
        join_switch_values(line.split(' ').map(OsString::from)).join(OsStr::new(" "))
    }

    #[test]
    fn only_a_boolean_after_one_of_our_switches_is_joined() {
        assert_eq!(joined("--dry-run no 12.6"), "--dry-run=no 12.6");
        assert_eq!(joined("--link-only -npp 12"), "--link-only=-npp 12");
        assert_eq!(joined("--link-only true,-npp"), "--link-only=true,-npp");
        for line in ["--link-only -v", "--link-only --json", "--dry-run -npp"] {
            assert_eq!(joined(line), line);
        }
        for line in ["--dry-run 12.6", "--cache false", "-- make --dry-run no"] {
            assert_eq!(joined(line), line);
        }
    }
}
