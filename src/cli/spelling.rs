//! Rewrites what people type into what clap takes.

use std::ffi::{OsStr, OsString};

use clap::Args;

use super::args::names_components;
use crate::base::text::as_boolean;
use crate::catalog::components;
use crate::model::Spec;
use crate::request::Inputs;

/// Turns `exec nvcc --version` into `exec -- nvcc --version`. The first argument is our own name.
pub fn mark_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let words: Vec<_> = arguments
        .iter()
        .map(|word| word.to_str().unwrap_or_default())
        .collect();
    let plain = plain_arguments(&words);
    let [first, rest @ ..] = plain.as_slice() else {
        return arguments;
    };
    if words[*first] != "exec" {
        return arguments;
    }
    let has_version = rest.first().is_some_and(|&index| is_version(words[index]));
    let rest = &rest[usize::from(has_version)..];
    let has_mark = words.contains(&"--");
    // A later `--` may be the command's own, as in `exec cargo test -- --nocapture`.
    let are_components = has_mark
        && rest
            .first()
            .is_some_and(|&index| is_only_a_component(words[index]));
    if let Some(&start) = rest.first()
        && !are_components
    {
        arguments.insert(start, "--".into());
    }
    arguments
}

/// A tool's name is taken for the command, so that `exec ncu -- ./app` does not run ./app alone.
fn is_only_a_component(word: &str) -> bool {
    let vocabulary = components();
    names_components(word) && !vocabulary.get(&vocabulary.id_of(word)).tool
}

/// Turns `-cudart` into `--components=-cudart`, where clap would read it as short flags.
pub fn mark_exclusions(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let takes_values = [input_flags(FlagKind::WithValue), vec!["--link-only".into()]].concat();
    for index in 1..arguments.len() {
        let Some(word) = arguments[index].to_str() else {
            continue;
        };
        if word == "--" {
            break;
        }
        if let Some(name) = word.strip_prefix('-')
            && !name.starts_with('-')
            && names_components(name)
            && !takes_values.contains(&arguments[index - 1])
        {
            arguments[index] = format!("--components={word}").into();
        }
    }
    arguments
}

/// A mistyped version counts too, so that its error is about the version.
fn is_version(word: &str) -> bool {
    let starts_like_one = word
        .split_once('.')
        .is_some_and(|(major, _)| major.parse::<u32>().is_ok());
    starts_like_one || word.eq_ignore_ascii_case("driver") || Spec::parse_cuda(word).is_ok()
}

/// The indexes of the words before any `--` that are neither flags nor their values.
fn plain_arguments(words: &[&str]) -> Vec<usize> {
    let switches = input_flags(FlagKind::Switch);
    let with_values = input_flags(FlagKind::WithValue);
    let mut indexes = Vec::new();
    let mut words = words.iter().map(OsStr::new).enumerate().skip(1).peekable();
    while let Some((index, word)) = words.next_if(|(_, word)| *word != "--") {
        if with_values.iter().any(|flag| flag == word) {
            words.next();
        } else if switches.iter().any(|flag| flag == word) {
            words.next_if(|(_, next)| is_value_of(word, next));
        } else if !word.as_encoded_bytes().starts_with(b"-") {
            indexes.push(index);
        }
    }
    indexes
}

/// Turns `--static-libraries false` into `--static-libraries=false`.
///
/// clap takes a switch's value only after `=`, so that a version can follow a bare switch. People
/// also write the value as a word of its own, as in a workflow.
pub fn join_switch_values(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let switches = input_flags(FlagKind::Switch);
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

#[derive(Clone, Copy, PartialEq)]
enum FlagKind {
    /// A boolean input, such as `--dry-run`.
    Switch,
    WithValue,
}

fn input_flags(kind: FlagKind) -> Vec<OsString> {
    let inputs = Inputs::augment_args(clap::Command::new(""));
    let mut flags = Vec::new();
    for argument in inputs.get_arguments() {
        if argument.is_require_equals_set() == (kind == FlagKind::Switch)
            && let Some(name) = argument.get_long()
        {
            flags.push(format!("--{name}").into());
        }
    }
    flags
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
    fn the_command_of_exec_starts_at_the_first_word_that_is_not_ours() {
        for (typed, meant) in [
            ("exec nvcc --version", "exec -- nvcc --version"),
            ("-v exec 12.6 make -v", "-v exec 12.6 -- make -v"),
            ("exec 7z a", "exec -- 7z a"),
            (
                "exec --root r --dry-run no nvcc",
                "exec --root r --dry-run no -- nvcc",
            ),
            ("exec cargo test -- -q", "exec -- cargo test -- -q"),
            ("exec 12 ncu -- ./app", "exec 12 -- ncu -- ./app"),
            ("exec 12 cublas nvrtcc -- make", ""),
            ("exec 12.6 -- nvcc", ""),
            ("exec 12.6x -- nvcc", ""),
            ("exec 13 cublas cudnn@9 -- make", ""),
            ("install exec make", ""),
            ("exec --help", ""),
        ] {
            let words = format!("setup-cuda {typed}");
            let marked = mark_command(words.split(' ').map(OsString::from).collect());
            let meant = if meant.is_empty() { typed } else { meant };
            assert_eq!(marked[1..].join(OsStr::new(" ")), meant);
        }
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
