//! Runs every preprocessor pass of a call, and hashes what each produces.
//!
//! Three quarters of GCC's time there goes to expanding macros. So a key comes from passes that only
//! follow the directives, if a check before the first compile shows that they leave nothing out.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use blake3::Hasher;
use bstr::ByteSlice;

use super::Uncacheable;
use super::macros::{self, MacroUse};
use super::steps::{NvccStep, StepKind, Steps};
use super::tools::command_for;

/// nvcc's generated C++ includes these, after the source's own passes are over.
const INCLUDED_LATER: &str = "#include \"crt/host_runtime.h\"\n#include \"fatbinary_section.h\"\n";
const LATER_NAME: &str = "setup-cuda-later-headers.cpp";
/// A longer line is read in pieces, which overlap by more than the longest word that is looked for.
const LONGEST_PIECE: u64 = 1 << 20;
const OVERLAP: usize = 16;

/// It saves time, and Clang refuses it. Only GCC is known to follow directives as described above.
const ONLY_FOR_GCC: &str = "-ftrack-macro-expansion=0";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Depth {
    /// As nvcc runs the passes.
    #[default]
    Whole,
    /// Each `#include` and `#if` is followed, and the text between them is left as it is.
    Directives,
}

#[derive(Default)]
pub struct Preprocessed {
    pub depth: Depth,
    pub hasher: Hasher,
    /// Every file that a pass has read.
    pub files: BTreeSet<PathBuf>,
    /// The same, in order and with repeats.
    includes: Vec<PathBuf>,
    macros: MacroUse,
}

/// Where the compiler cannot stop at `depth`, the passes are whole.
pub fn run_all(steps: &Steps, depth: Depth) -> Result<Preprocessed, Uncacheable> {
    if depth == Depth::Directives
        && cfg!(unix)
        && let Ok(found) = run_with(steps, &[ONLY_FOR_GCC, "-fdirectives-only"])
    {
        return Ok(Preprocessed { depth, ..found });
    }
    run_with(steps, &[])
}

fn run_with(steps: &Steps, options: &[&str]) -> Result<Preprocessed, Uncacheable> {
    let mut all = Preprocessed::default();
    for step in steps.of_kind(StepKind::Preprocess) {
        let mut command = command_for(step, steps)?;
        command.args(&step.arguments).args(options);
        all.add(command)?;
    }
    for step in steps.of_kind(StepKind::HostCompile) {
        let mut command = command_for(step, steps)?;
        command.args(options);
        all.add_later_headers(step, command)?;
    }
    Ok(all)
}

impl Preprocessed {
    /// Whether the same hash and the same files always mean the same output of the whole passes.
    pub fn decides_the_output(&self, steps: &Steps) -> bool {
        if self.depth == Depth::Whole {
            return true;
        }
        if self.macros.may_restore_a_macro() {
            return false;
        }
        let marks = macros::options_that_mark_the_clock();
        let mut options = vec![ONLY_FOR_GCC];
        options.extend(marks.iter().map(String::as_str));
        run_with(steps, &options).is_ok_and(|whole| {
            !whole.macros.reads_the_clock
                && whole.includes == self.includes
                && whole.files.is_subset(&self.files)
        })
    }

    fn add_later_headers(
        &mut self,
        compile: &NvccStep,
        mut command: Command,
    ) -> Result<(), Uncacheable> {
        let dir = tempfile::tempdir()?;
        let file = dir.path().join(LATER_NAME);
        std::fs::File::create(&file)?.write_all(INCLUDED_LATER.as_bytes())?;
        let options = compile.arguments.split_last().map(|(_, options)| options);
        for option in options.unwrap_or_default() {
            command.arg(if option == "-c" { "-E" } else { option });
        }
        command.arg(file);
        self.add(command)
    }

    fn add(&mut self, mut command: Command) -> Result<(), Uncacheable> {
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let scanned = child
            .stdout
            .take()
            .map_or(Ok(()), |output| self.scan(output));
        let status = child.wait()?;
        scanned?;
        if !status.success() {
            return Err(Uncacheable::since("a preprocessor pass failed"));
        }
        Ok(())
    }

    fn scan(&mut self, output: impl Read) -> Result<(), Uncacheable> {
        let mut output = BufReader::with_capacity(1 << 16, output);
        let mut line = Vec::new();
        // Hashing is many times quicker in large pieces.
        let mut unhashed = Vec::new();
        let mut last_name = Vec::new();
        while (&mut output)
            .take(LONGEST_PIECE)
            .read_until(b'\n', &mut line)?
            > 0
        {
            let name = file_in_marker(&line);
            if name.is_none() && has_assembler_include(&line) {
                return Err(Uncacheable::since("the assembler would read another file"));
            }
            // That file's folder is new each time.
            if !name.is_some_and(|name| name.ends_with_str(LATER_NAME)) {
                unhashed.extend_from_slice(&line);
                if let Some(name) = name
                    && enters_a_file(&line)
                {
                    self.includes.push(unescaped(name));
                }
                if let Some(name) = name.filter(|name| *name != last_name) {
                    self.files.insert(unescaped(name));
                    last_name = name.to_owned();
                }
            }
            if unhashed.len() >= 1 << 16 {
                self.take_in(&unhashed);
                unhashed.clear();
            }
            let kept = if line.ends_with(b"\n") { 0 } else { OVERLAP };
            line.drain(..line.len().saturating_sub(kept));
        }
        self.take_in(&unhashed);
        self.hasher.update(b"\0");
        Ok(())
    }

    fn take_in(&mut self, lines: &[u8]) {
        self.hasher.update(lines);
        self.macros.read(lines);
    }
}

/// GCC's marker then has the flag 1.
fn enters_a_file(marker: &[u8]) -> bool {
    marker
        .rsplit_once_str("\"")
        .is_some_and(|(_, flags)| flags.starts_with(b" 1"))
}

/// The name in `# 12 "file" 3`, or in MSVC's `#line 12 "file"`.
fn file_in_marker(line: &[u8]) -> Option<&[u8]> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?;
    let rest = rest
        .strip_prefix(b"line")
        .unwrap_or(rest)
        .strip_prefix(b" ")?;
    if !rest.first()?.is_ascii_digit() {
        return None;
    }
    rest.get(rest.find_byte(b'"')? + 1..rest.rfind_byte(b'"')?)
}

fn unescaped(name: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    let mut rest = name;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'\\' {
            bytes.push(byte);
        } else if let Some(byte) = rest.get(..3).and_then(octal) {
            bytes.push(byte);
            rest = &rest[3..];
        } else if let Some((&escaped, after)) = rest.split_first() {
            bytes.push(escaped);
            rest = after;
        }
    }
    bytes.to_path_lossy().into_owned()
}

fn octal(digits: &[u8]) -> Option<u8> {
    u8::from_str_radix(digits.to_str().ok()?, 8).ok()
}

/// `.incbin` and `.include` in an `asm` string, in any letter case. Macros often piece the first
/// together from several strings.
fn has_assembler_include(line: &[u8]) -> bool {
    if line.find_byte(b'"').is_none() && line.len() < LONGEST_PIECE as usize {
        return false;
    }
    let mut line = line.to_ascii_lowercase();
    let includes = [".include ", ".include\\", ".include\"", ".include\t"];
    if includes.iter().any(|word| line.contains_str(word)) {
        return true;
    }
    line.retain(|byte| !b"\" ".contains(byte));
    line.contains_str("incbin")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_markers_name_their_files() {
        let output = "# 1 \"a.h\" 1 3\n #line 2 \"C:\\\\b c.h\"\r\n# 3 \"gr\\303\\274n.h\"\n\
                      #pragma message \"d.h\"\nset.includes(\"e.h\");\n";
        let mut found = Preprocessed::default();
        found.scan(output.as_bytes()).unwrap();
        let expected = ["a.h", r"C:\b c.h", "grün.h"].map(PathBuf::from);
        assert_eq!(found.files, BTreeSet::from(expected));
        assert_eq!(found.includes, [PathBuf::from("a.h")]);
    }

    #[test]
    fn a_file_for_the_assembler_is_noticed_anywhere() {
        let long = "x".repeat(LONGEST_PIECE as usize - 9) + r#"asm(".incbin \"x\"");"#;
        for line in [
            r#"asm(".INC" "BIN \"x\"");"#,
            r#"asm(".include \"x\"");"#,
            &long,
        ] {
            assert!(Preprocessed::default().scan(line.as_bytes()).is_err());
        }
    }
}
