//! Text on its way in from people and on its way out to logs.

use std::path::Path;
use std::str::FromStr;

use bytesize::ByteSize;
use lazy_regex::{Regex, regex_is_match};

/// Quotes, and the invisible characters that come with pasted text.
const QUOTES_AND_MARKS: &str = "\"'`“”‘’\u{feff}\u{200b}";
const LIST_PUNCTUATION: &str = ",;[]";

pub const MASK: &str = "***";
const LONGEST_MESSAGE: usize = 2000;
const MAX_SUGGESTIONS: usize = 3;
const MAX_PLAIN_NAME_LENGTH: usize = 100;
const FINGERPRINT_DIGITS: usize = 32;

/// Makes text from outside safe to print: one line that cannot act as a terminal escape or as a
/// workflow command. Runners take `::` at the start of a line and `##[` anywhere in it.
pub fn printable(text: &str) -> String {
    let line = text.replace(char::is_control, " ").replace("##[", "## [");
    if line.trim_start().starts_with("::") {
        return line.replacen("::", ": :", 1);
    }
    line
}

/// Text for a log or an error: printable, of bounded length, and with no URL's secrets.
pub fn message(text: &str) -> String {
    let mut words = Vec::new();
    for word in printable(text).split(' ') {
        words.push(word.replacen(unquoted(word), &without_secrets(unquoted(word)), 1));
    }
    let line = words.join(" ");
    match truncated(&line, LONGEST_MESSAGE) {
        start if start.len() < line.len() => format!("{start}..."),
        _ => line,
    }
}

/// Masks the credentials and the query, if `url` is one. It is not parsed, since it may be
/// malformed or lack its scheme.
pub fn without_secrets(url: &str) -> String {
    if let Some((scheme, rest)) = url.split_once("://")
        && !scheme.contains(['@', '?'])
    {
        return format!("{scheme}://{}", host_and_path(rest));
    }
    // A password, a token before a host's name, or a query. None of `nccl@2.2`, `cufile?` and
    // `C:\a@b` is one.
    let has_secret = url.contains(['@', '?'])
        && (regex_is_match!(r"(?s)^[^:]*:[^\\].*@|/.*\?.", url)
            || regex_is_match!(
                r"(?i)^[^/\\]*@([a-z][\w.-]*|\d+(\.\d+){3})(/|:\d|\.[a-z]{2})",
                url
            ));
    if has_secret {
        host_and_path(url)
    } else {
        url.to_owned()
    }
}

fn host_and_path(url: &str) -> String {
    match (url.split_once('?'), url.rsplit_once('@')) {
        // Either the password has a `?` or the query has an `@`, so no part is safe.
        (Some((_, query)), _) if query.contains('@') => MASK.to_owned(),
        (Some((before, _)), _) => format!("{}?{MASK}", host_and_path(before)),
        (None, Some((_, rest))) => format!("{MASK}@{rest}"),
        (None, None) => url.to_owned(),
    }
}

/// Whether what was typed is a URL with a secret, as opposed to a name or a path.
pub fn has_secrets(typed: &str) -> bool {
    let path = Path::new(typed);
    without_secrets(typed) != typed && !path.is_absolute() && !path.exists()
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

/// A number of bytes, in decimal units.
pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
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
    fn urls_lose_their_credentials_and_queries() {
        for (text, expected) in [
            ("GET https://u:pw@a.test/b", "GET https://***@a.test/b"),
            (
                "https://a.test/b?sig=x failed",
                "https://a.test/b?*** failed",
            ),
            ("`http://pw@a.test?x`", "`http://***@a.test?***`"),
            ("https://u:p@w/d@a.test/b", "https://***@a.test/b"),
            ("https://u:p?w@a.test/b", "https://***"),
            ("https://a.test?to=me@b.test&sig=x", "https://***"),
            ("http://a.test,http://u:pw@b.test", "http://***@b.test"),
            ("via u:pw@proxy.test:8080", "via ***@proxy.test:8080"),
            ("token@a.test/b", "***@a.test/b"),
            ("/project/https:/u:pw@a.test", "***@a.test"),
            ("/blob/1?sig=x", "/blob/1?***"),
            ("/blob/1?sig=x&next=http://a.test", "/blob/1?***"),
        ] {
            assert_eq!(message(text), expected);
        }
    }

    #[test]
    fn other_text_stays_as_it_is() {
        let text = r"https://a.test:8/b.zip  cufile? nccl@2.2 a?,b=1 c@v2.x d@12.6.lock \\?\C:\tools\a@b >=12.4";
        assert_eq!(message(text), text);
    }
}
