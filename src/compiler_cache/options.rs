//! Which options of a step read or write files that the key does not cover.

use std::path::Path;

use lazy_regex::regex_is_match;

use super::Uncacheable;
use super::steps::{NvccStep, StepKind, Steps, TEMPORARY};

/// The host compilers' options whose value is the next word. The preprocessor's output shows all
/// that these read.
const WITH_VALUE: [&str; 14] = [
    "-D",
    "-U",
    "-I",
    "-FI",
    "-x",
    "-B",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--param",
    "--sysroot",
];
/// NVIDIA's tools only record the source's name from these.
const NAMING_THE_SOURCE: [&str; 2] = ["--orig_src_file_name", "--orig_src_path_name"];
const IDENT: &str = "--ident=";

pub fn check(steps: &Steps) -> Result<(), Uncacheable> {
    for step in &steps.steps {
        let refused = match step.kind {
            StepKind::Nvidia => refused_by_nvidias_rules(step, &steps.output),
            StepKind::Preprocess | StepKind::HostCompile => refused_by_host_rules(step),
        };
        if let Some(option) = refused {
            // A value may be a secret, and would give each call a reason of its own.
            let name = option.split('=').next().unwrap_or_default();
            return Err(Uncacheable(format!(
                "`{name}` may read or write other files"
            )));
        }
    }
    Ok(())
}

/// A host compiler has too many ways to touch files, so only known options pass.
fn refused_by_host_rules(step: &NvccStep) -> Option<&String> {
    let (_input, options) = step.arguments.split_last()?;
    let mut options = options.iter();
    while let Some(option) = options.next() {
        let is_known = if cfg!(windows) {
            is_safe_for_msvc(option)
        } else {
            is_safe_for_gcc(option)
        };
        if WITH_VALUE.contains(&option.as_str()) {
            options.next();
        } else if !is_known {
            return Some(option);
        }
    }
    None
}

fn is_safe_for_gcc(option: &str) -> bool {
    if option.starts_with("-f") {
        let touches_files = regex_is_match!(
            r"(?x) profile | coverage | plugin | dump | module | pch | stack-usage | callgraph
            | opt-info | optimization-record | time-(trace|report) | list | branch-probabilities
            | syntax-only | sarif | diagnostics-(format|add|set) | deps | embed | thin | compare-debug | proc-stat",
            option
        );
        return !touches_files && (option.contains("-prefix-map=") || !names_a_file(option));
    }
    regex_is_match!(
        r"(?x) ^(
            -[DUIBOLl].* | -i(system|quote|dirafter).+ | -(E|c|w|pipe|pthread|ansi|nostdinc.*)
          | -(std|stdlib)=.+ | --?pedantic.* | --(sysroot|param|target|gcc-toolchain)=.+
          | -(shared|rdynamic|static.*) | -g([0-3]|gdb\d?|dwarf(-\d)?|z|line-tables-only)?
          | -g(no-)?(record-gcc-switches|column-info) | -m[a-z0-9].*
          | -W[^,]* | -Wl,.* | -Wp,(-[DU][^,]*,?)+ | -Wa,(--noexecstack|-m[^,]*)
        )$",
        option
    ) && option != "-mllvm"
}

/// `/Fd` only names the PDB that `/Zi` would write.
fn is_safe_for_msvc(option: &str) -> bool {
    regex_is_match!(
        r"(?x) ^[-/](
            [DUIO].* | FI.+ | Fd.+ | FS | FC | E | c | TP | nologo | bigobj | J | sdl-? | utf-8
          | EH[a-z-]+ | M[DT]d? | MP\d* | G[RSFyswdrvmT]-? | RTC\w+ | Z7 | Zp\d* | Zm\d+ | Zc:.+
          | [Ww].* | permissive-? | Brepro | Qspectre.* | JMC-? | openmp.* | analyze-
          | (std|arch|fp|favor|guard|diagnostics|errorReport|volatile|(source|execution)-charset):.+
          | external:(W\d|anglebrackets|templates-?|I.+)
        )$",
        option
    )
}

/// The user's `-Xptxas` and the like end up here. A file that exists is an input, or an output of
/// an earlier run, so this is asked both before and after a compile.
fn refused_by_nvidias_rules<'a>(step: &'a NvccStep, output: &Path) -> Option<&'a String> {
    let mut options = step.arguments.iter();
    while let Some(option) = options.next() {
        if NAMING_THE_SOURCE.contains(&option.as_str()) {
            options.next();
        } else if !option.contains(TEMPORARY)
            && !option.starts_with(IDENT)
            // From CUDA 13 on, ptxas checks the output of `--ptx`.
            && Path::new(option) != output
            && (names_a_file(option) || regex_is_match!(r"^-[^=]*(trace|dump|keep|optf)", option))
        {
            return Some(option);
        }
    }
    None
}

fn names_a_file(option: &str) -> bool {
    let mut parts = option.split(['=', ',']).chain([option]);
    parts.any(|part| Path::new(part.trim_start_matches('@')).is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gccs_options_pass_only_if_they_touch_no_other_file() {
        let safe = "-O3 -fPIC -g -march=native -Wall -Wp,-D_FORTIFY_SOURCE=2 -fopenmp -std=c++17 \
                    -fvisibility=hidden -fdebug-prefix-map=Cargo.toml=. -Wa,--noexecstack -flto=auto";
        for option in safe.split_whitespace() {
            assert!(is_safe_for_gcc(option), "{option}");
        }
        let unsafe_ones = "--coverage -gsplit-dwarf -fprofile-use -fplugin=x -specs=x -MD -P @file \
                           -Wa,-al=x -Wp,-MD,x -save-temps -fnew=Cargo.toml -Xclang -mllvm -ftime-trace";
        for option in unsafe_ones.split_whitespace() {
            assert!(!is_safe_for_gcc(option), "{option}");
        }
    }

    #[test]
    fn msvcs_options_pass_only_if_they_touch_no_other_file() {
        for option in "/EHsc -MD /W3 /wd4819 /O2 /Ob2 /Fdx.pdb /FS /Z7 /Zc:preprocessor".split(' ')
        {
            assert!(is_safe_for_msvc(option), "{option}");
        }
        for option in "/Zi -ZI /Yupch.h /Fa /FR /analyze /showIncludes @file /EP".split(' ') {
            assert!(!is_safe_for_msvc(option), "{option}");
        }
    }
}
