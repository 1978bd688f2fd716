//! One call of nvcc: its options, wherever they were given, and its variables.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use lazy_regex::regex_is_match;

use crate::base::vars::Vars;
use crate::model::Version;

/// The oldest release that is known to read `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
pub const READS_FLAG_VARIABLES: [u32; 2] = [11, 2];

#[derive(Clone, Copy)]
pub struct NvccOption {
    names: [&'static str; 2],
    takes_value: bool,
}

pub const CCBIN: NvccOption = NvccOption::with_value("-ccbin", "--compiler-bindir");
pub const ALLOW_UNSUPPORTED: NvccOption = NvccOption::flag(
    "-allow-unsupported-compiler",
    "--allow-unsupported-compiler",
);
/// These write a file that holds code for one architecture.
pub const SINGLE_OUTPUTS: [NvccOption; 4] = [
    NvccOption::flag("-ptx", "--ptx"),
    NvccOption::flag("-cubin", "--cubin"),
    NvccOption::flag("-optix-ir", "--optix-ir"),
    NvccOption::flag("-ltoir", "--ltoir"),
];
/// These compile for any number of architectures, and link nothing.
pub const WITHOUT_LINKING: [NvccOption; 4] = [
    NvccOption::flag("-c", "--compile"),
    NvccOption::flag("-dc", "--device-c"),
    NvccOption::flag("-dw", "--device-w"),
    NvccOption::flag("-fatbin", "--fatbin"),
];
const OPTIONS_FILE: NvccOption = NvccOption::with_value("-optf", "--options-file");

impl NvccOption {
    pub const fn flag(short: &'static str, long: &'static str) -> Self {
        Self {
            names: [short, long],
            takes_value: false,
        }
    }

    pub const fn with_value(short: &'static str, long: &'static str) -> Self {
        Self {
            names: [short, long],
            takes_value: true,
        }
    }

    /// Each use of it among `words`: which of them it takes up, and its value.
    fn uses_in(self, words: &[OsString]) -> Vec<(Range<usize>, OsString)> {
        let mut uses = Vec::new();
        let mut index = 0;
        while let Some(word) = words.get(index) {
            let word = word.to_string_lossy();
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name, Some(value.into())),
                None => (&*word, None),
            };
            let is_this = self.names.contains(&name);
            let takes_next = value.is_none() && ((is_this && self.takes_value) || forwards(name));
            let end = words.len().min(index + 1 + usize::from(takes_next));
            if is_this {
                let next = words[index + 1..end].first().cloned();
                uses.push((index..end, value.or(next).unwrap_or_default()));
            }
            index = end;
        }
        uses
    }
}

/// Whether the option's value is another tool's option, as in `-Xptxas -arch=sm_80`.
fn forwards(name: &str) -> bool {
    name.starts_with("-X") || (name.starts_with("--") && name.ends_with("-options"))
}

/// The words of one of nvcc's flag variables.
struct FlagVariable {
    name: &'static str,
    words: Vec<OsString>,
    is_changed: bool,
}

impl FlagVariable {
    fn read(name: &'static str, release: &Version, vars: &Vars) -> Self {
        let mut words = Vec::new();
        if release.at_least(&READS_FLAG_VARIABLES) {
            words = split(vars.bytes(name));
        }
        Self {
            name,
            words,
            is_changed: false,
        }
    }
}

fn split(text: &[u8]) -> Vec<OsString> {
    let words = text.fields_with(|c| c.is_ascii_whitespace());
    words.map(|word| word.to_os_str_lossy().into()).collect()
}

pub struct NvccCall<'a> {
    /// As the launcher got them.
    pub vars: &'a Vars,
    prepended: FlagVariable,
    arguments: Vec<OsString>,
    appended: FlagVariable,
    /// The words of its options files, which are read and never changed.
    in_files: Vec<OsString>,
    new_variables: Vec<(&'static str, OsString)>,
}

impl<'a> NvccCall<'a> {
    pub fn new(arguments: Vec<OsString>, release: &Version, vars: &'a Vars) -> Self {
        let mut call = Self {
            vars,
            prepended: FlagVariable::read("NVCC_PREPEND_FLAGS", release, vars),
            arguments,
            appended: FlagVariable::read("NVCC_APPEND_FLAGS", release, vars),
            in_files: Vec::new(),
            new_variables: Vec::new(),
        };
        // Reading a pipe, as in `-optf <(...)`, would leave nothing for nvcc.
        for file in call.options_files().iter().filter(|file| file.is_file()) {
            let text = fs::read(file).unwrap_or_default().replace("\"", "");
            call.in_files.extend(split(&text));
        }
        call
    }

    fn lists(&self) -> [&[OsString]; 3] {
        [&self.prepended.words, &self.arguments, &self.appended.words]
    }

    fn values(&self, option: NvccOption) -> Vec<OsString> {
        let uses = self.lists().map(|words| option.uses_in(words)).concat();
        uses.into_iter().map(|(_, value)| value).collect()
    }

    pub fn has(&self, option: NvccOption) -> bool {
        !self.values(option).is_empty() || !option.uses_in(&self.in_files).is_empty()
    }

    /// The value that counts. `None` also if an options file has a say in it.
    pub fn value(&self, option: NvccOption) -> Option<OsString> {
        if !option.uses_in(&self.in_files).is_empty() {
            return None;
        }
        self.values(option).pop()
    }

    /// The short name of the first of these options that it has.
    pub fn first_of(&self, options: &[NvccOption]) -> Option<&'static str> {
        let found = options.iter().find(|option| self.has(**option))?;
        Some(found.names[0])
    }

    /// Whether `text` is anywhere in it, as within the value of `-Xcompiler`.
    pub fn mentions(&self, text: &str) -> bool {
        let mut words = self.lists().into_iter().flatten().chain(&self.in_files);
        words.any(|word| word.as_encoded_bytes().contains_str(text))
    }

    pub fn remove(&mut self, option: NvccOption) {
        remove_from(&mut self.arguments, option);
        for variable in [&mut self.prepended, &mut self.appended] {
            variable.is_changed |= remove_from(&mut variable.words, option);
        }
    }

    /// Gives the option this value, in place of any others.
    pub fn set(&mut self, option: NvccOption, value: impl AsRef<OsStr>) {
        self.remove(option);
        self.add(&[option.names[0].as_ref(), value.as_ref()]);
    }

    /// The words go first, so that the caller's own come later and win.
    pub fn add(&mut self, words: &[impl AsRef<OsStr>]) {
        let words = words.iter().map(|word| word.as_ref().to_owned());
        self.arguments.splice(0..0, words);
    }

    pub fn set_variable(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.new_variables.push((name, value.into()));
    }

    /// Every word of its options, wherever it was given.
    pub fn words(&self) -> Vec<OsString> {
        [&self.lists().concat()[..], &self.in_files].concat()
    }

    pub fn options_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for list in self.values(OPTIONS_FILE) {
            files.extend(list.to_string_lossy().split(',').map(PathBuf::from));
        }
        files
    }

    /// Whether it has options that [`Self::words`] lacks, as those in a pipe or a nested file.
    pub fn has_hidden_options(&self) -> bool {
        !self.options_files().iter().all(|file| file.is_file())
            || !OPTIONS_FILE.uses_in(&self.in_files).is_empty()
            || self
                .words()
                .iter()
                .any(|word| word.as_encoded_bytes().starts_with(b"@"))
    }

    /// Lists the steps as they would run on one thread. With more, each has names that are new
    /// every time, and some releases stop half way.
    pub fn dry_run(&self, nvcc: &Path) -> Command {
        let mut command = self.command(nvcc);
        command.arg("--dryrun");
        let names_threads =
            |word: &OsString| regex_is_match!(r"^(-t[=\d]*|--threads.*)$", &word.to_string_lossy());
        if self.words().iter().any(names_threads) {
            let words = [&self.appended.words[..], &["--threads=1".into()]].concat();
            command.env(self.appended.name, words.join(" ".as_ref()));
        }
        command
    }

    /// The first word that names a CUDA file.
    pub fn source(&self) -> Option<PathBuf> {
        let mut words = self.words().into_iter().map(PathBuf::from);
        words.find(|word| word.extension().is_some_and(|end| end == "cu"))
    }

    pub fn command(&self, nvcc: &Path) -> Command {
        let mut command = Command::new(nvcc);
        // It finds its toolkit by this name.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, nvcc.with_file_name("nvcc"));
        command.args(&self.arguments);
        command.envs(self.new_variables.iter().cloned());
        for variable in [&self.prepended, &self.appended] {
            if variable.is_changed {
                command.env(variable.name, variable.words.join(" ".as_ref()));
            }
        }
        command
    }
}

/// Returns whether it was there.
fn remove_from(words: &mut Vec<OsString>, option: NvccOption) -> bool {
    let uses = option.uses_in(words);
    for (range, _) in uses.iter().rev() {
        words.drain(range.clone());
    }
    !uses.is_empty()
}
