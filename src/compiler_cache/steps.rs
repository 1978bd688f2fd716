//! The steps that `nvcc --dryrun` lists for a call. They are read, and never replayed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lazy_regex::{regex, regex_captures, regex_is_match};

use super::{Uncacheable, words};

/// What stands for the folder and the process ID in the name of one of nvcc's temporary files.
pub const TEMPORARY: &str = "<temporary>";
const NVIDIAS_TOOLS: [&str; 4] = ["cudafe++", "cicc", "ptxas", "fatbinary"];
pub const MORE_FILES: &str = "it writes more than one output, or keeps intermediate files";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    Preprocess,
    /// One of NVIDIA's own programs.
    Nvidia,
    HostCompile,
}

#[derive(Debug)]
pub struct NvccStep {
    pub kind: StepKind,
    pub program: String,
    /// Without the option that names its output.
    pub arguments: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Steps {
    /// What the launcher sets for nvcc.
    pub inherited: Vec<(OsString, OsString)>,
    /// What nvcc sets for its steps, in order.
    pub variables: Vec<(String, String)>,
    pub steps: Vec<NvccStep>,
    pub source: PathBuf,
    pub output: PathBuf,
    pub dependency_file: Option<PathBuf>,
}

impl Steps {
    pub fn parse(listing: &str) -> Result<Self, Uncacheable> {
        let mut steps = Self::default();
        let mut outputs = Vec::new();
        for line in listing.lines().filter_map(|line| line.strip_prefix("#$ ")) {
            if let Some((_, name, value)) = regex_captures!(r"^(\w+)=(.*)", line) {
                steps.variables.push((name.to_owned(), value.to_owned()));
            } else if let Some(file) = line.strip_prefix("-- Filter Dependencies -- > ") {
                steps.dependency_file = Some(file.into());
            } else if !regex_is_match!(r"^(rm|erase) .*tmpxft_", line) {
                outputs.extend(steps.add(line)?);
            }
        }
        steps.source = steps.find_source()?;
        outputs.retain(|file| !file.contains(TEMPORARY));
        let [output] = &outputs[..] else {
            return Err(Uncacheable::since(MORE_FILES));
        };
        steps.output = output.into();
        Ok(steps)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = self.variables.iter().rfind(|(other, _)| other == name)?;
        Some(&found.1)
    }

    pub fn of_kind(&self, kind: StepKind) -> impl Iterator<Item = &NvccStep> {
        self.steps.iter().filter(move |step| step.kind == kind)
    }

    /// Returns the files that the step names as its output.
    fn add(&mut self, line: &str) -> Result<Vec<String>, Uncacheable> {
        let Some(mut words) = words::split(&with_plain_cicc(line)).filter(|all| !all.is_empty())
        else {
            return Err(Uncacheable::since(
                "a shell would expand one of its options",
            ));
        };
        for word in &mut words {
            let name = regex!(r"[^=,]*tmpxft_[0-9a-f]{8}_[0-9a-f]{8}");
            *word = name.replace_all(word, TEMPORARY).into_owned();
        }
        let mut program = words.remove(0);
        let outputs = take_outputs(&mut words);
        let has = |option: &str| words.iter().any(|word| word == option);
        let kind = if NVIDIAS_TOOLS.contains(&program.as_str()) {
            StepKind::Nvidia
        } else if has("-E") {
            StepKind::Preprocess
        } else if has("-c") {
            StepKind::HostCompile
        } else {
            let name = Path::new(&program)
                .file_name()
                .unwrap_or_default()
                .display();
            return Err(Uncacheable(format!("it has an unknown step, {name}")));
        };
        if program == "cicc"
            && line.contains("CICC_PATH")
            && let Some(dir) = self.variable("CICC_PATH")
        {
            program = format!("{dir}/cicc");
        }
        self.steps.push(NvccStep {
            kind,
            program,
            arguments: words,
        });
        Ok(outputs)
    }

    /// The one CUDA file. The host compiler must see it only through the preprocessor.
    fn find_source(&self) -> Result<PathBuf, Uncacheable> {
        let last_word = |step: &'_ NvccStep| step.arguments.last().cloned().unwrap_or_default();
        let mut sources: Vec<_> = self.of_kind(StepKind::Preprocess).map(last_word).collect();
        sources.dedup();
        let mut compiled = self.of_kind(StepKind::HostCompile).map(last_word);
        if sources.is_empty() || compiled.any(|file| !file.contains(TEMPORARY)) {
            return Err(Uncacheable::since(
                "it compiles something other than CUDA source",
            ));
        }
        match &sources[..] {
            [source] => Ok(source.into()),
            _ => Err(Uncacheable::since(MORE_FILES)),
        }
    }
}

/// Some releases name cicc through a variable, and on Windows quote that whole line once more.
fn with_plain_cicc(line: &str) -> String {
    if let Some(rest) = line.strip_prefix(r#""$CICC_PATH/cicc""#) {
        return format!("cicc{rest}");
    }
    match line.strip_prefix(r#"""%CICC_PATH%\cicc""#) {
        Some(rest) => format!("cicc{}", rest.trim_end().strip_suffix('"').unwrap_or(rest)),
        None => line.to_owned(),
    }
}

fn take_outputs(words: &mut Vec<String>) -> Vec<String> {
    let mut outputs = Vec::new();
    let mut rest = std::mem::take(words).into_iter();
    while let Some(word) = rest.next() {
        let attached = word.strip_prefix("--create=").or(word.strip_prefix("-Fo"));
        if let Some(file) = attached {
            outputs.push(file.to_owned());
        } else if ["-o", "-olto", ">"].contains(&word.as_str()) {
            outputs.extend(rest.next());
        } else {
            words.push(word);
        }
    }
    outputs
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOR_PTX: &str = r#"#$ CICC_PATH=/cuda/nvvm/bin
#$ gcc -E -x c++ -m64 "k.cu" -o "/tmp/tmpxft_00007f26_00000000-7_k.cpp1.ii"
#$ -- Filter Dependencies -- > deps/k.d
#$ "$CICC_PATH/cicc" -arch compute_52 "/tmp/tmpxft_00007f26_00000000-7_k.cpp1.ii" -o "out/k.ptx"
"#;

    #[test]
    fn the_files_and_tools_are_found() {
        let steps = Steps::parse(FOR_PTX).unwrap();
        assert_eq!(
            [steps.source, steps.output],
            ["k.cu", "out/k.ptx"].map(PathBuf::from)
        );
        assert_eq!(steps.dependency_file.unwrap(), Path::new("deps/k.d"));
        assert_eq!(steps.steps[1].program, "/cuda/nvvm/bin/cicc");
        assert_eq!(steps.steps[1].arguments[2], "<temporary>-7_k.cpp1.ii");
    }

    #[test]
    fn whatever_is_not_understood_is_refused() {
        for (added, reason) in [
            ("#$ tileiras x", "unknown step, tileiras"),
            ("#$ ptxas x -o k.cubin", "more than one output"),
            ("#$ gcc -c other.cpp", "other than CUDA source"),
            ("#$ gcc -E other.cu", "more than one output"),
            ("#$ ptxas x | tee y", "a shell would expand"),
        ] {
            let refusal = Steps::parse(&format!("{FOR_PTX}{added}")).unwrap_err();
            assert!(refusal.0.contains(reason), "{added}: {refusal:?}");
        }
    }
}
