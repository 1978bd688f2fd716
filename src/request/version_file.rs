//! `.cuda-version` and `.tool-versions`.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::{files, text};

pub const DEFAULT_NAME: &str = ".cuda-version";

/// The version that the file names, as typed.
pub fn read(path: &Path) -> Result<String> {
    let content = files::read_user_file(path, "version file")?;
    let version = version_in(&content).map_err(|problem| {
        Error::request(format!("{} {problem}", path.display()))
            .hint("write one line such as `12.6`, or `cuda 12.6` in .tool-versions")
    })?;
    super::check_input("cuda-version", &version)?;
    Ok(version)
}

/// Whether a file that lists many tools has a line for CUDA.
pub fn names_cuda(path: &Path) -> bool {
    let content = files::read_user_file(path, "version file").unwrap_or_default();
    let mut tools = content
        .lines()
        .filter_map(|line| text::unquoted(line).split_whitespace().next());
    tools.any(|tool| tool.eq_ignore_ascii_case("cuda"))
}

pub fn version_in(content: &str) -> Result<String, &'static str> {
    let mut bare_lines = Vec::new();
    let mut names_other_tools = false;
    for line in content.lines() {
        let line = text::unquoted(line.split('#').next().unwrap_or(line));
        match line.split_once(char::is_whitespace) {
            Some((tool, versions)) if tool.eq_ignore_ascii_case("cuda") => {
                return Ok(preferred(versions.trim()).to_owned());
            }
            Some((tool, _)) if tool.starts_with(char::is_alphabetic) => names_other_tools = true,
            _ if line.is_empty() => {}
            _ => bare_lines.push(line),
        }
    }
    if names_other_tools || bare_lines.is_empty() {
        return Err("names no CUDA version");
    }
    match bare_lines[..] {
        [line] => Ok(line.to_owned()),
        _ => Err("has several lines, and only one can be the CUDA version"),
    }
}

/// asdf lists fallbacks after the version that it prefers. The words of a range stay together.
fn preferred(versions: &str) -> &str {
    if versions.starts_with(['<', '>']) {
        return versions;
    }
    versions.split_whitespace().next().unwrap_or(versions)
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn both_formats_are_read() {
        for content in [
            "12.6",
            "# pinned\n\n \"12.6\" # why\n",
            "python 3.12\nCUDA\t12.6 12.4\n",
            "cuda 12.6",
        ] {
            assert_eq!(version_in(content).unwrap(), "12.6", "{content}");
        }
        assert_eq!(version_in(">=12.4 <13\n").unwrap(), ">=12.4 <13");
        assert_eq!(version_in("python 3.12\n"), Err("names no CUDA version"));
        assert_eq!(version_in("# nothing\n"), Err("names no CUDA version"));
        assert!(version_in("12.6\n12.4\n").is_err());
    }
}
