//! Text on its way in from people and on its way out to logs.

use std::path::Path;

use super::error::{Error, Result};

/// Makes text from outside safe to print: one line that cannot act as a terminal escape or as a
/// workflow command. Runners take `::` at the start of a line and `##[` anywhere in it.
pub fn printable(text: &str) -> String {
    let line: String = text
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    let line = line.replace("##[", "## [");
    if line.trim_start().starts_with("::") {
        line.replacen("::", ": :", 1)
    } else {
        line
    }
}

/// Drops the spaces and quotes that people leave around a value.
pub fn unquoted(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`\u{feff}\u{200b}“”‘’".contains(c))
}

/// Reads a file that a person saved: UTF-8, or UTF-16 with a byte-order mark as PowerShell writes.
pub fn read_user_file(path: &Path, what: &str) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| {
        Error::request(format!(
            "cannot read the {what} {}: {cause}",
            path.display()
        ))
        .hint("check the path; in a workflow, check the repository out first")
    })?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if text.contains('\0') {
        let error = Error::request(format!("the {what} {} is not UTF-8 text", path.display()));
        return Err(error.hint("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Up to three of `candidates` that look like a misspelling of `name`, the closest first.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let scored = candidates
        .into_iter()
        .map(|other| (strsim::damerau_levenshtein(name, other), other));
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.dedup();
    let best = scored.first().map_or(0, |(distance, _)| *distance);
    scored
        .into_iter()
        .take_while(|(distance, _)| *distance <= best + 1)
        .take(3)
        .map(|(_, other)| other)
        .collect()
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.2} GB", bytes as f64 / 1e9),
    }
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// A stable name for `facts`: 128 bits of their hash.
pub fn fingerprint(facts: &str) -> String {
    blake3::hash(facts.as_bytes()).to_hex()[..32].to_owned()
}

pub fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The groups of each match of `pattern`, which is ours; a group that took no part is empty.
pub fn matches<'a, const N: usize>(pattern: &'static str, text: &'a str) -> Vec<[&'a str; N]> {
    #[allow(clippy::expect_used)]
    let regex = regex_lite::Regex::new(pattern).expect("the pattern is valid");
    let groups = |found: regex_lite::Captures<'a>| {
        std::array::from_fn(|n| found.get(n + 1).map_or("", |m| m.as_str()))
    };
    regex.captures_iter(text).map(groups).collect()
}

/// The first group of the first match of `pattern`, parsed.
pub fn find<T: std::str::FromStr>(pattern: &'static str, text: &str) -> Option<T> {
    matches(pattern, text)
        .first()
        .and_then(|[found]| found.parse().ok())
}

/// Whether `text` can serve as part of a file name on every system.
pub fn is_plain_name(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-+~".contains(c))
}

/// The items of a list that is separated by commas, spaces or lines, or is a JSON or YAML array.
pub fn words(typed: &str) -> impl Iterator<Item = &str> {
    let lines = typed
        .lines()
        .map(|line| line.split('#').next().unwrap_or(line));
    let words =
        lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || ",;[]".contains(c)));
    // A dash on its own is a YAML bullet; one that touches a name leaves that name out.
    words
        .map(unquoted)
        .filter(|word| !["", "-", "*"].contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_text_cannot_carry_a_command() {
        assert_eq!(printable("a\n::error::x\u{1b}[0m"), "a ::error::x [0m");
        assert_eq!(printable("  ::add-mask::x"), "  : :add-mask::x");
        assert_eq!(printable("see ###[error]x"), "see ### [error]x");
    }

    #[test]
    fn nearest_puts_the_closest_first() {
        assert_eq!(nearest("cubals", ["cufft", "cublas", "nvrtc"]), ["cublas"]);
    }
}
