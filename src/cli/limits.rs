//! The arguments of the commands that remove things: ages, sizes and `--dry-run`.
//!
//! Every number but 0 needs a unit. A bare size would be bytes, and would remove everything of
//! someone who meant gigabytes.

use std::time::Duration;

use bytesize::ByteSize;
use lazy_regex::regex_is_match;

use crate::base::text;
use crate::ops::prune::{Limits, Mode};

#[derive(clap::Args)]
pub struct LimitArgs {
    /// Remove what has not been used for this long: 12h, 30d, 2w
    #[arg(long, value_name = "AGE", value_parser = parse_age, group = "rule")]
    older_than: Option<Duration>,

    /// Remove the least recently used until the rest fits: 500MB, 20GB
    #[arg(long, value_name = "SIZE", value_parser = parse_size, group = "rule")]
    max_size: Option<u64>,

    #[command(flatten)]
    dry_run: DryRunArg,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        Limits {
            max_age: self.older_than,
            max_size: self.max_size,
        }
    }

    pub fn mode(&self) -> Mode {
        self.dry_run.mode()
    }
}

#[derive(clap::Args)]
pub struct DryRunArg {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl DryRunArg {
    pub fn mode(&self) -> Mode {
        if self.dry_run {
            Mode::DryRun
        } else {
            Mode::Remove
        }
    }
}

fn parse_age(typed: &str) -> Result<Duration, &'static str> {
    let typed = text::unquoted(typed).to_lowercase();
    if regex_is_match!(r"\d *ms?($|[ \d])", &typed) {
        return Err("`m` could mean minutes or months; write `min` or `months`");
    }
    humantime::parse_duration(&typed).or(Err("write a number and a unit, such as 12h, 30d or 2w"))
}

fn parse_size(typed: &str) -> Result<u64, &'static str> {
    let typed = text::unquoted(typed);
    let has_unit = typed.ends_with(char::is_alphabetic);
    match typed.parse() {
        Ok(ByteSize(bytes)) if has_unit || bytes == 0 => Ok(bytes),
        _ => Err("write a number and a unit, such as 500MB or 20GB"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_a_unit() {
        assert_eq!(parse_size("1.5 GB"), Ok(1_500_000_000));
        assert_eq!(parse_size("1500m"), Ok(1_500_000_000));
        assert_eq!(parse_size("1KiB"), Ok(1024));
        assert_eq!(parse_size("0"), Ok(0));
        assert!(parse_size("20").is_err());
        assert!(parse_size("-1GB").is_err());
    }

    #[test]
    fn an_age_needs_a_unit() {
        let two_weeks = Duration::from_secs(1_209_600);
        assert_eq!(parse_age("2W"), Ok(two_weeks));
        assert_eq!(parse_age("14 days"), Ok(two_weeks));
        assert_eq!(parse_age("0"), Ok(Duration::ZERO));
        assert!(parse_age("30").is_err());
    }

    #[test]
    fn months_are_never_taken_for_minutes() {
        for typed in ["6M", "6m", "6 M", "6Ms", "1m2d"] {
            assert!(parse_age(typed).unwrap_err().contains("minutes or months"));
        }
        assert_eq!(parse_age("6min"), Ok(Duration::from_mins(6)));
        assert_eq!(parse_age("6 Months").unwrap().as_secs() / 86_400, 182);
        assert_eq!(parse_age("1.5h"), Ok(Duration::from_mins(90)));
    }
}
