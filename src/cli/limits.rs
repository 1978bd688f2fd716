//! The arguments of the commands that remove things: ages, sizes and `--dry-run`.
//!
//! Every number but 0 needs a unit. A bare size would be bytes, and would remove everything of
//! someone who meant gigabytes.

use std::time::Duration;

use crate::base::text;
use crate::ops::prune::{Limits, Mode};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const WEEK: f64 = 7.0 * DAY;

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
    const HINT: &str = "write a number and a unit, such as 12h, 30d or 2w";
    let seconds = parse_quantity(typed, seconds_in).ok_or(HINT)?;
    Duration::try_from_secs_f64(seconds).map_err(|_| HINT)
}

fn parse_size(typed: &str) -> Result<u64, &'static str> {
    const HINT: &str = "write a number and a unit, such as 500MB or 20GB";
    let bytes = parse_quantity(typed, bytes_in).ok_or(HINT)?;
    Ok(bytes as u64)
}

/// Reads a number and a unit, and returns their product.
fn parse_quantity(typed: &str, value_of_unit: fn(&str) -> Option<f64>) -> Option<f64> {
    let typed = text::unquoted(typed).to_lowercase();
    let unit_start = typed.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = typed.split_at(unit_start.unwrap_or(typed.len()));
    let number: f64 = number.parse().ok()?;
    if number == 0.0 && unit.is_empty() {
        return Some(0.0);
    }
    Some(number * value_of_unit(unit.trim())?)
}

fn seconds_in(unit: &str) -> Option<f64> {
    match unit {
        "s" | "sec" | "second" | "seconds" => Some(1.0),
        "m" | "min" | "minute" | "minutes" => Some(MINUTE),
        "h" | "hour" | "hours" => Some(HOUR),
        "d" | "day" | "days" => Some(DAY),
        "w" | "week" | "weeks" => Some(WEEK),
        _ => None,
    }
}

fn bytes_in(unit: &str) -> Option<f64> {
    let bytes: u64 = match unit {
        "b" => 1,
        "k" | "kb" => 1000,
        "m" | "mb" => 1_000_000,
        "g" | "gb" => 1_000_000_000,
        "t" | "tb" => 1_000_000_000_000,
        "ki" | "kib" => 1 << 10,
        "mi" | "mib" => 1 << 20,
        "gi" | "gib" => 1 << 30,
        "ti" | "tib" => 1 << 40,
        _ => return None,
    };
    Some(bytes as f64)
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
        assert!(parse_age("1month").is_err());
    }
}
