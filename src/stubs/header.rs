//! Finds the functions of one of the driver's libraries in its C headers.

use std::collections::BTreeSet;

/// Under these macros, `cuX` is `cuX_ptds` or `cuX_ptsz` in a program with per-thread streams.
const SUFFIX_MACROS: [(&str, &str); 2] =
    [("__CUDA_API_PTDS(", "_ptds"), ("__CUDA_API_PTSZ(", "_ptsz")];

/// Every name that a call may compile to. `marker` is the macro before each function's name.
pub fn functions_in(headers: &str, marker: &str) -> BTreeSet<String> {
    let mut declared = BTreeSet::new();
    for rest in headers.split(marker).skip(1) {
        // A `*` after the marker belongs to the result's type.
        let (name, rest) = split_name(rest.trim_start_matches([' ', '*', '\t', '\r', '\n']));
        let is_macro = name.starts_with(|first: char| !first.is_ascii_lowercase());
        if !name.is_empty() && !is_macro && rest.trim_start().starts_with('(') {
            declared.insert(name);
        }
    }
    let mut functions: BTreeSet<_> = declared.iter().map(|name| (*name).to_owned()).collect();
    for line in headers.lines() {
        if let Some((name, replacement)) = definition_in(line)
            && declared.contains(name)
        {
            functions.extend(names_in(replacement));
        }
    }
    functions
}

/// The two parts of `#define cuMemAlloc cuMemAlloc_v2`.
fn definition_in(line: &str) -> Option<(&str, &str)> {
    let directive = line.trim_start().strip_prefix('#')?;
    let mut words = directive.split_whitespace();
    if words.next()? != "define" {
        return None;
    }
    Some((words.next()?, words.next()?))
}

fn names_in(replacement: &str) -> Vec<String> {
    for (start, suffix) in SUFFIX_MACROS {
        if let Some(argument) = replacement.strip_prefix(start) {
            let (name, _) = split_name(argument);
            return vec![name.to_owned(), format!("{name}{suffix}")];
        }
    }
    match split_name(replacement) {
        (name, "") => vec![name.to_owned()],
        _ => Vec::new(),
    }
}

/// The identifier that `text` starts with, and the rest.
fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text;

    #[test]
    fn declarations_and_their_other_names_are_found() {
        let header = "
            #define API __stdcall
            #define API
            #  define cuCopy   __CUDA_API_PTDS(cuCopy_v2)\r
            #define cuWait __CUDA_API_PTSZ(cuWait)
            #define cuFree cuFree_v3 /* since 12 */
            #define cuType_t cuOther_t
            typedef void (API *callback)(int);
            int API cuCopy(int); int API\r\n cuWait (void); int API cuFree(int);
            const char API *cuName(int);
        ";
        assert_eq!(
            text::list(functions_in(header, "API")),
            "cuCopy, cuCopy_v2, cuCopy_v2_ptds, cuFree, cuFree_v3, cuName, cuWait, cuWait_ptsz"
        );
    }
}
