//! `.cuda-version` and `.tool-versions`.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::text;

pub const DEFAULT_NAME: &str = ".cuda-version";

/// The version that the file names, as typed.
pub fn read(path: &Path) -> Result<String> {
    version_in(&text::read_user_file(path, "version file")?).map_err(|problem| {
        Error::request(format!("{} {problem}", path.display()))
            .hint("write one line such as `12.6`, or `cuda 12.6` in .tool-versions")
    })
}

pub fn version_in(content: &str) -> Result<String, &'static str> {
    let lines = content
        .lines()
        .map(|line| text::unquoted(line.split('#').next().unwrap_or(line)));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let tools: Vec<_> = lines
        .iter()
        .filter_map(|line| line.split_once(char::is_whitespace))
        .collect();
    if let Some((_, versions)) = tools
        .iter()
        .find(|(tool, _)| tool.eq_ignore_ascii_case("cuda"))
    {
        // asdf lists fallbacks after the version that it prefers; a range has several words too.
        let versions = versions.trim();
        let is_range = versions.starts_with(['<', '>']);
        return Ok(versions
            .split_whitespace()
            .next()
            .filter(|_| !is_range)
            .unwrap_or(versions)
            .to_owned());
    }
    let other_tools = tools
        .iter()
        .any(|(tool, _)| tool.starts_with(char::is_alphabetic));
    match lines.as_slice() {
        [line] if !other_tools => Ok((*line).to_owned()),
        [_, _, ..] if !other_tools => {
            Err("has several lines, and only one can be the CUDA version")
        }
        _ => Err("names no CUDA version"),
    }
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
