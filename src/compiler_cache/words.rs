//! Splits a command that nvcc prints into words, as the system's shell would.

/// What a shell acts on, outside quotes and inside them.
const ACTIVE: [&str; 2] = if cfg!(windows) {
    ["%&|<^", "%"]
} else {
    ["$`;&|<>()*?#", "$`"]
};

/// `None` if a shell would do more than split it, since the words then do not tell what runs.
pub fn split(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut rest = line;
    while let Some(c) = rest.chars().next() {
        if c == '\\' {
            rest = unescape(rest, is_quoted, word.get_or_insert_default());
            continue;
        }
        rest = &rest[c.len_utf8()..];
        if c == '\'' && !is_quoted && cfg!(unix) {
            let (literal, after) = rest.split_once('\'')?;
            word.get_or_insert_default().push_str(literal);
            rest = after;
        } else if ACTIVE[usize::from(is_quoted)].contains(c) {
            return None;
        } else if c == '"' {
            is_quoted = !is_quoted;
            word.get_or_insert_default();
        } else if c.is_ascii_whitespace() && !is_quoted {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

/// `text` starts with a backslash. Adds what that stands for to `word`, and returns what follows.
fn unescape<'a>(text: &'a str, is_quoted: bool, word: &mut String) -> &'a str {
    if cfg!(windows) {
        // Backslashes count only before a quote: each pair is one, and an odd one escapes it.
        let rest = text.trim_start_matches('\\');
        let count = text.len() - rest.len();
        let Some(after_quote) = rest.strip_prefix('"') else {
            word.push_str(&text[..count]);
            return rest;
        };
        word.push_str(&text[..count / 2]);
        if count.is_multiple_of(2) {
            return rest;
        }
        word.push('"');
        return after_quote;
    }
    let mut after = text[1..].chars();
    match after.next() {
        Some(c) if !is_quoted || "$`\"\\".contains(c) => {
            word.push(c);
            after.as_str()
        }
        _ => {
            word.push('\\');
            &text[1..]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_are_undone() {
        let words = split(r#" cc  -D "X=\"a b\"" -I"c d"/e "" "f\g" "#).unwrap();
        assert_eq!(words, ["cc", "-D", r#"X="a b""#, "-Ic d/e", "", r"f\g"]);
        assert_eq!(split(r#""-Ia\\" b"#).unwrap(), [r"-Ia\", "b"]);
    }

    /// PyTorch passes such quotes to nvcc.
    #[cfg(unix)]
    #[test]
    fn single_quotes_are_undone_too() {
        assert_eq!(
            split(r#"'-fPIC' -D'X="$ y"'"#).unwrap(),
            ["-fPIC", r#"-DX="$ y""#]
        );
    }

    #[test]
    fn what_a_shell_would_act_on_is_refused() {
        for line in ["cc && rm x", "cc < x", r#"cc "open"#, r#"cc "$X %X%""#] {
            assert_eq!(split(line), None, "{line}");
        }
        assert!(split(r#"cc "-DX=(1<2)""#).is_some());
    }
}
