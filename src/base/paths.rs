//! The rules for paths that come from outside. A path that passes cannot leave its folder.

const MAX_PATH_LENGTH: usize = 1024;

/// Windows takes these for devices, in any case and with any extension.
const WINDOWS_DEVICES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];
/// These are devices when one digit follows.
const WINDOWS_PORTS: [&str; 2] = ["COM", "LPT"];
const WINDOWS_FORBIDDEN_CHARACTERS: [char; 7] = ['<', '>', ':', '"', '|', '?', '*'];

/// Which system's rules a file name must meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameRules {
    Unix,
    Windows,
}

impl NameRules {
    pub const HOST: Self = if cfg!(windows) {
        Self::Windows
    } else {
        Self::Unix
    };
}

/// `name` as plain parts joined by `/`, or an empty string for the top folder itself. An error
/// completes the sentence "the path ...".
pub fn clean(name: &str, rules: NameRules) -> Result<String, &'static str> {
    if name.len() > MAX_PATH_LENGTH {
        return Err("is too long");
    }
    if name.starts_with(['/', '\\']) {
        return Err("is absolute");
    }
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        if is_redundant(part) {
            continue;
        }
        check_part(part, rules)?;
        parts.push(part);
    }
    Ok(parts.join("/"))
}

/// Whether `path` is already as [`clean`] leaves it on this machine.
pub fn is_clean(path: &str) -> bool {
    if path.contains('\\') {
        return false;
    }
    path.split('/')
        .all(|part| !is_redundant(part) && check_part(part, NameRules::HOST).is_ok())
}

fn is_redundant(part: &str) -> bool {
    part.is_empty() || part == "."
}

fn check_part(part: &str, rules: NameRules) -> Result<(), &'static str> {
    if part == ".." {
        return Err("leads out of its folder");
    }
    if part.contains(char::is_control) {
        return Err("has a control character");
    }
    if rules == NameRules::Windows && is_invalid_on_windows(part) {
        return Err("cannot be a file's name on Windows");
    }
    Ok(())
}

fn is_invalid_on_windows(part: &str) -> bool {
    is_windows_device(part)
        || part.ends_with(['.', ' '])
        || part.contains(WINDOWS_FORBIDDEN_CHARACTERS)
}

fn is_windows_device(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or(part);
    let stem = stem.trim_end().to_ascii_uppercase();
    if WINDOWS_DEVICES.contains(&stem.as_str()) {
        return true;
    }
    // Not only ASCII digits count: `COM²` is a device too.
    stem.strip_suffix(char::is_numeric)
        .is_some_and(|port| WINDOWS_PORTS.contains(&port))
}

/// The path that the link at `link` points to, if it stays inside the tree.
pub fn resolve(link: &str, target: &str) -> Option<String> {
    if target.starts_with('/') {
        return None;
    }
    let mut parts = folder_parts(link);
    for part in target.split('/') {
        if part == ".." {
            // With nothing left to remove, the target is outside the tree.
            parts.pop()?;
        } else if !is_redundant(part) {
            parts.push(part);
        }
    }
    let resolved = parts.join("/");
    if !resolved.is_empty() && !is_clean(&resolved) {
        return None;
    }
    Some(resolved)
}

/// What a link at `link` must hold to point to `target`. Both start at the top of the tree.
pub fn relative(link: &str, target: &str) -> String {
    let from = folder_parts(link);
    let to: Vec<_> = target.split('/').filter(|part| !part.is_empty()).collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();

    let mut parts = vec![".."; from.len() - shared];
    parts.extend(&to[shared..]);
    if parts.is_empty() {
        return ".".to_owned();
    }
    parts.join("/")
}

/// The parts of `path` without the last.
fn folder_parts(path: &str) -> Vec<&str> {
    let mut parts: Vec<_> = path.split('/').collect();
    parts.pop();
    parts
}

/// The folders above `path`, the deepest first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn windows_refuses_more_names() {
        for name in [
            "a/NUL", "con.txt", "a/COM1.h", "C:/x", "a:stream", "dot.", "space ",
        ] {
            assert!(clean(name, NameRules::Windows).is_err(), "{name}");
            assert!(clean(name, NameRules::Unix).is_ok(), "{name}");
        }
        assert_eq!(
            clean("./a\\common//console.h", NameRules::Windows).unwrap(),
            "a/common/console.h"
        );
    }

    #[test]
    fn no_system_takes_a_long_absolute_or_unprintable_path() {
        let longest = "a".repeat(MAX_PATH_LENGTH);
        assert_eq!(clean(&longest, NameRules::Unix).unwrap(), longest);
        for (name, problem) in [
            (format!("{longest}a").as_str(), "is too long"),
            (format!("{longest}/a").as_str(), "is too long"),
            ("\\a", "is absolute"),
            ("a\nb", "has a control character"),
        ] {
            assert_eq!(clean(name, NameRules::Unix), Err(problem));
        }
    }

    #[test]
    fn a_path_that_cleaning_would_change_is_not_clean() {
        assert!(is_clean("a/b"));
        for path in ["", "/a", "a/", "./a", "a/../b", "a\\b", "a\nb"] {
            assert!(!is_clean(path), "{path}");
        }
    }

    #[test]
    fn a_link_may_point_to_the_top_but_not_to_an_unsafe_path() {
        assert_eq!(resolve("a/link", "..").unwrap(), "");
        for target in ["/a", "..\\..\\a", "a\nb"] {
            assert_eq!(resolve("a/link", target), None, "{target}");
        }
    }

    #[test]
    fn a_link_takes_the_shortest_way() {
        assert_eq!(relative("a/b/link", "a/c"), "../c");
        assert_eq!(relative("a/link", "a"), ".");
    }

    #[test]
    fn the_deepest_ancestor_comes_first() {
        assert_eq!(Vec::from_iter(ancestors("a/b/c")), ["a/b", "a"]);
    }

    proptest! {
        #[test]
        fn a_clean_path_stays_inside(name in "(\\.|\\.\\.|/|\\\\|a|C:|\\PC){0,8}") {
            if let Ok(path) = clean(&name, NameRules::Windows) {
                for part in Path::new(&path).components() {
                    prop_assert!(matches!(part, Component::Normal(_)));
                }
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
