//! The rules for paths that come from outside. A path that passes cannot leave its folder.

const LONGEST_PATH: usize = 1024;

/// `name` as plain parts joined by `/`; empty for the top folder itself. An error says what is wrong.
pub fn clean(name: &str, windows: bool) -> Result<String, &'static str> {
    if name.len() > LONGEST_PATH {
        return Err("is too long");
    }
    if name.starts_with(['/', '\\']) {
        return Err("is absolute");
    }
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        if part.is_empty() || part == "." {
            continue;
        }
        if let Some(problem) = problem_with(part, windows) {
            return Err(problem);
        }
        parts.push(part);
    }
    Ok(parts.join("/"))
}

/// Whether `path` is already as [`clean`] leaves it.
pub fn is_clean(path: &str) -> bool {
    let is_plain = |part| !["", "."].contains(&part) && problem_with(part, cfg!(windows)).is_none();
    !path.contains('\\') && path.split('/').all(is_plain)
}

fn problem_with(part: &str, windows: bool) -> Option<&'static str> {
    match part {
        ".." => Some("leads out of its folder"),
        _ if part.contains(char::is_control) => Some("has a control character"),
        _ if windows && is_reserved(part) => Some("cannot be a file's name on Windows"),
        _ => None,
    }
}

fn is_reserved(part: &str) -> bool {
    let stem = part
        .split('.')
        .next()
        .unwrap_or(part)
        .trim_end()
        .to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || port.is_some_and(|number| {
            number.chars().count() == 1 && number.chars().all(char::is_numeric)
        })
        || part.ends_with(['.', ' '])
        || part.contains(['<', '>', ':', '"', '|', '?', '*'])
}

/// The path that the link at `link` points to, if it stays inside the tree.
pub fn resolve(link: &str, target: &str) -> Option<String> {
    let mut parts: Vec<_> = link.split('/').collect();
    parts.pop();
    for part in target.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    let resolved = parts.join("/");
    (!target.starts_with('/') && (resolved.is_empty() || is_clean(&resolved))).then_some(resolved)
}

/// What a link at `link` must hold to point to `target`.
pub fn relative(link: &str, target: &str) -> String {
    let from: Vec<_> = link.split('/').collect();
    let to: Vec<_> = target.split('/').filter(|part| !part.is_empty()).collect();
    let shared = from[..from.len() - 1]
        .iter()
        .zip(&to)
        .take_while(|(a, b)| a == b)
        .count();
    let parts: Vec<_> = std::iter::repeat_n("..", from.len() - 1 - shared)
        .chain(to[shared..].iter().copied())
        .collect();
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// The folders above `path`, the deepest first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn windows_refuses_more_names() {
        for name in [
            "a/NUL", "con.txt", "a/COM1.h", "C:/x", "a:stream", "dot.", "space ",
        ] {
            assert!(
                clean(name, true).is_err() && clean(name, false).is_ok(),
                "{name}"
            );
        }
        assert_eq!(
            clean("./a\\common//console.h", true).unwrap(),
            "a/common/console.h"
        );
    }

    proptest! {
        #[test]
        fn a_clean_path_stays_inside(name in "(\\.|\\.\\.|/|\\\\|a|C:|\\PC){0,8}") {
            if let Ok(path) = clean(&name, true) {
                let is_plain = |part| matches!(part, std::path::Component::Normal(_));
                prop_assert!(std::path::Path::new(&path).components().all(is_plain));
                prop_assert!(path.is_empty() || is_clean(&path));
            }
        }

        #[test]
        fn a_link_reaches_its_target(link in "[ab](/[ab]){0,3}", target in "[ab](/[ab]){0,3}") {
            prop_assert_eq!(resolve(&link, &relative(&link, &target)), Some(target));
            prop_assert_eq!(resolve(&link, "../../../../a"), None);
        }
    }
}
