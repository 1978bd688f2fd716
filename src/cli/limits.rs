//! Ages and sizes, as the pruning commands take them.

use std::time::{Duration, SystemTime};

#[derive(clap::Args)]
pub struct Limits {
    /// Remove what has not been used for this long: 12h, 30d, 2w
    #[arg(long, value_name = "AGE", value_parser = age, group = "rule")]
    pub older_than: Option<Duration>,

    /// Remove the least recently used until the rest fits: 500MB, 20GB
    #[arg(long, value_name = "SIZE", value_parser = size, group = "rule")]
    pub max_size: Option<u64>,

    /// Say what would be removed, and remove nothing
    #[arg(long)]
    pub dry_run: bool,
}

fn quantity(typed: &str) -> Option<(f64, String)> {
    let typed = crate::base::text::unquoted(typed).to_lowercase();
    let (number, unit) = typed.split_at(
        typed
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(typed.len()),
    );
    Some((number.parse().ok()?, unit.trim().to_owned()))
}

fn age(typed: &str) -> Result<Duration, &'static str> {
    let seconds = quantity(typed).and_then(|(number, unit)| match unit.as_str() {
        "" if number == 0.0 => Some(0.0),
        "s" | "sec" | "second" | "seconds" => Some(number),
        "m" | "min" | "minute" | "minutes" => Some(number * 60.0),
        "h" | "hour" | "hours" => Some(number * 3600.0),
        "d" | "day" | "days" => Some(number * 86_400.0),
        "w" | "week" | "weeks" => Some(number * 604_800.0),
        _ => None,
    });
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("write a number and a unit, such as 12h, 30d or 2w")
}

fn size(typed: &str) -> Result<u64, &'static str> {
    let bytes = quantity(typed).and_then(|(number, unit)| {
        // A bare number would be bytes, and remove everything of someone who meant gigabytes.
        let prefix = unit.trim_end_matches('b');
        let power = ["", "k", "m", "g", "t"]
            .iter()
            .position(|known| *known == prefix.trim_end_matches('i'))?;
        let base: f64 = if prefix.ends_with('i') {
            1024.0
        } else {
            1000.0
        };
        (!unit.is_empty() || number == 0.0).then(|| (number * base.powi(power as i32)) as u64)
    });
    bytes.ok_or("write a number and a unit, such as 500MB or 20GB")
}

pub fn date(time: SystemTime) -> String {
    chrono::DateTime::<chrono::Utc>::from(time)
        .format("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_and_required() {
        assert_eq!(
            [size("1.5 GB"), size("1500m"), size("1KiB"), size("0")],
            [Ok(1_500_000_000), Ok(1_500_000_000), Ok(1024), Ok(0)]
        );
        assert_eq!(
            [age("2W"), age("14 days")],
            [Ok(Duration::from_secs(1_209_600)); 2]
        );
        assert!(
            size("20").is_err()
                && size("-1GB").is_err()
                && age("30").is_err()
                && age("1month").is_err()
        );
    }
}
