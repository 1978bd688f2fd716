//! Text on its way in from people and on its way out to logs.

use std::str::FromStr;

use lazy_regex::{Regex, regex_is_match};
use url::{Position, Url};

/// Quotes, and the invisible characters that come with pasted text.
const QUOTES_AND_MARKS: &str = "\"'`“”‘’\u{feff}\u{200b}";
const LIST_PUNCTUATION: &str = ",;[]";

const MAX_SUGGESTIONS: usize = 3;
const MAX_PLAIN_NAME_LENGTH: usize = 100;
const FINGERPRINT_DIGITS: usize = 32;

const KB: u64 = 1000;
const MB: u64 = 1000 * KB;
const GB: u64 = 1000 * MB;

/// Makes text from outside safe to print: one line that cannot act as a terminal escape or as a
/// workflow command. Runners take `::` at the start of a line and `##[` anywhere in it.
pub fn printable(text: &str) -> String {
    let line = text.replace(char::is_control, " ").replace("##[", "## [");
    if line.trim_start().starts_with("::") {
        return line.replacen("::", ": :", 1);
    }
    line
}

/// A URL without its credentials and query, even if it is malformed.
pub fn redacted(url: &str) -> String {
    if let Ok(parsed) = Url::parse(url)
        && parsed.has_host()
        && !may_have_unencoded_password(url)
    {
        let host_and_path = &parsed[Position::BeforeHost..Position::AfterPath];
        return format!("{}://{host_and_path}", parsed.scheme());
    }
    let (before_query, query) = url.split_once('?').unwrap_or((url, ""));
    if query.contains('@') {
        // Either the password has a `?` or the query has an `@`, so no part is safe.
        return "***".to_owned();
    }
    let after_credentials = before_query.rsplit('@').next().unwrap_or_default();
    after_credentials.to_owned()
}

/// Matches `https://ci:12/secret@host`, which parses as the host `ci`, a port and a path. It does
/// not match `https://host/a@b` or `https://[::1]/a@b`, which have no `:` to start a password.
pub fn may_have_unencoded_password(url: &str) -> bool {
    regex_is_match!(r"(?is)^\s*https?://[^/\\?#\[]*:[^/\\?#]*[/\\?#].*@", url)
}

/// The first `length` characters of `text`.
pub fn truncated(text: &str, length: usize) -> &str {
    match text.char_indices().nth(length) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// Drops the spaces and quotes that people leave around a value.
pub fn unquoted(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || QUOTES_AND_MARKS.contains(c))
}

/// `None` if `typed` is none of the usual words for yes and no.
pub fn as_boolean(typed: &str) -> Option<bool> {
    match unquoted(typed).to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// Up to three of `candidates` that look like a misspelling of `name`, the closest first.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Scored<'a> {
        distance: usize,
        candidate: &'a str,
    }

    let mut ranking = Vec::new();
    for candidate in candidates {
        ranking.push(Scored {
            distance: strsim::damerau_levenshtein(name, candidate),
            candidate,
        });
    }
    ranking.sort_unstable();
    ranking.dedup();
    ranking.truncate(MAX_SUGGESTIONS);

    let Some(best) = ranking.first() else {
        return Vec::new();
    };
    ranking
        .iter()
        .filter(|scored| scored.distance <= best.distance + 1)
        .map(|scored| scored.candidate)
        .collect()
}

/// A number of bytes in kB, MB or GB.
pub fn size(bytes: u64) -> String {
    if bytes < MB {
        format!("{} kB", bytes.div_ceil(KB))
    } else if bytes < GB {
        format!("{:.1} MB", bytes as f64 / MB as f64)
    } else {
        format!("{:.2} GB", bytes as f64 / GB as f64)
    }
}

/// The items, separated by commas.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// A stable name for `facts`: 128 bits of their hash.
pub fn fingerprint(facts: &str) -> String {
    let hash = blake3::hash(facts.as_bytes()).to_hex();
    hash[..FINGERPRINT_DIGITS].to_owned()
}

/// Whether `text` is exactly `length` hexadecimal digits, in lower case.
pub fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
}

/// The first group of the first match of `pattern`, parsed.
pub fn find<T: FromStr>(pattern: &Regex, text: &str) -> Option<T> {
    pattern.captures(text)?.get(1)?.as_str().parse().ok()
}

/// Whether `text` can serve as part of a file name on every system.
pub fn is_plain_name(text: &str) -> bool {
    text.len() <= MAX_PLAIN_NAME_LENGTH
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(is_plain_character)
}

fn is_plain_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-+~".contains(c)
}

/// The items of a list that is separated by commas, spaces or lines, or is a JSON or YAML array.
pub fn words(typed: &str) -> impl Iterator<Item = &str> {
    typed
        .lines()
        .flat_map(|line| without_comment(line).split(is_list_separator))
        .map(unquoted)
        .filter(|word| !word.is_empty() && !is_bullet(word))
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or(line)
}

fn is_list_separator(c: char) -> bool {
    c.is_whitespace() || LIST_PUNCTUATION.contains(c)
}

/// Only a dash on its own is a bullet: `-name` is an item, which excludes that name.
fn is_bullet(word: &str) -> bool {
    word == "-" || word == "*"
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
    fn truncating_counts_characters() {
        assert_eq!(truncated("naïve", 3), "naï");
        assert_eq!(truncated("naïve", 5), "naïve");
    }

    #[test]
    fn nearest_puts_the_closest_first() {
        assert_eq!(nearest("cubals", ["cufft", "cublas", "nvrtc"]), ["cublas"]);
    }

    #[test]
    fn a_redacted_url_has_no_part_of_a_password_or_query() {
        for (url, expected) in [
            ("https://ci:pw@a.test:8/b?sig=x", "https://a.test:8/b"),
            ("https://a.test/b@1?to=me@c&sig=x", "https://a.test/b@1"),
            ("https://[::1]/b@1", "https://[::1]/b@1"),
            ("https://ci:12/pw@a.test/b?sig=x", "a.test/b"),
            ("https://ci:12?pw@a.test/b", "***"),
            ("https://a.test:8/b?to=me@c&sig=x", "***"),
        ] {
            assert_eq!(redacted(url), expected);
        }
    }
}
