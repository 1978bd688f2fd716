//! Finds the macros whose effect does not show in a pass that only follows the directives.

use std::collections::HashSet;

use bstr::ByteSlice;

/// Their values are in no file and no option.
const CLOCK_MACROS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
const CLOCK_MARK: &str = "setup_cuda_clock";

/// GCC's options that make each use of the clock stand out in a whole pass.
pub fn options_that_mark_the_clock() -> Vec<String> {
    let mut options = vec!["-Wno-builtin-macro-redefined".to_owned()];
    for name in CLOCK_MACROS {
        options.push(format!("-D{name}=\"{CLOCK_MARK}\""));
    }
    options
}

/// What the preprocessor's output has shown so far.
#[derive(Default)]
pub struct MacroUse {
    pub reads_the_clock: bool,
    defined: HashSet<Vec<u8>>,
    /// The pushed and popped macros; `None` where no name follows. GCC consumes such a `#pragma`, so
    /// these are for `_Pragma`.
    stacked: HashSet<Option<Vec<u8>>>,
}

impl MacroUse {
    pub fn read(&mut self, lines: &[u8]) {
        self.reads_the_clock |= lines.contains_str(CLOCK_MARK);
        for line in lines.lines() {
            // Only a comment that has ended can come before a real definition.
            if let Some((before, rest)) = line.split_once_str("#define ")
                && (before.trim_ascii().is_empty() || before.contains_str("*/"))
            {
                let name = &rest[..rest.find_byteset(b" (").unwrap_or(rest.len())];
                self.defined.insert(name.to_owned());
            }
        }
        for pragma in ["push_macro", "pop_macro"] {
            for start in lines.find_iter(pragma) {
                self.stacked
                    .insert(quoted_name(&lines[start + pragma.len()..]));
            }
        }
    }

    /// Only a whole pass runs a `_Pragma`, and a macro that comes back can change a later `#if`.
    /// Thrust pops `min` and `max`, which does nothing unless they were defined.
    pub fn may_restore_a_macro(&self) -> bool {
        self.stacked
            .iter()
            .any(|name| name.as_ref().is_none_or(|name| self.defined.contains(name)))
    }
}

/// The name at the start of `("min")` or `(\"min\")`.
fn quoted_name(text: &[u8]) -> Option<Vec<u8>> {
    let rest = text.strip_prefix(b"(\"").or(text.strip_prefix(b"(\\\""))?;
    Some(rest[..rest.find_byteset(b"\\\"")?].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pop_matters_unless_its_macro_is_never_defined() {
        for (output, matters) in [
            (r#"#define minimum 1 _Pragma("pop_macro(\"min\")")"#, false),
            (r#"// #define min _Pragma("pop_macro(\"min\")")"#, false),
            (
                r#"/**/ #define min(a, b) _Pragma("pop_macro(\"min\")")"#,
                true,
            ),
            ("PRAGMA(pop_macro(\"ON\"))\n#define ON\n", true),
            ("#define POP(name) PRAGMA(pop_macro(#name))", true),
        ] {
            let mut found = MacroUse::default();
            found.read(output.as_bytes());
            assert_eq!(found.may_restore_a_macro(), matters, "{output}");
        }
    }
}
