//! The debug log: one line on standard error for each `tracing::debug!` of this crate.
//!
//! No line can act as a workflow command. Callers must not log secrets; in case one does, each
//! line loses the values of secret variables, and its URLs lose their credentials and queries.

use std::cmp::Reverse;
use std::env::consts::{ARCH, OS};
use std::time::Instant;
use std::{fmt, io};

use tracing::{Event, Level, Subscriber, debug};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use super::text::{self, MASK};
use super::vars::Vars;

/// A variable is secret if its name ends in one of these, as `GITHUB_TOKEN` does.
const SECRET_SUFFIXES: [&str; 5] = ["TOKEN", "PASSWORD", "SECRET", "API_KEY", "ACCESS_KEY"];
/// Masking a shorter value would garble every line, and so give the value away.
const SHORTEST_SECRET: usize = 4;

/// Whether the variables ask for the log. A runner sets `RUNNER_DEBUG` for a debug run.
pub fn is_requested(vars: &Vars) -> bool {
    if vars.get("RUNNER_DEBUG") == Some("1") {
        return true;
    }
    let Some(value) = vars.get("SETUP_CUDA_LOG") else {
        return false;
    };
    !text::unquoted(value).is_empty() && text::as_boolean(value) != Some(false)
}

/// Turns the log on for the rest of the process.
pub fn start(vars: &Vars) {
    if tracing::subscriber::set_global_default(subscriber(vars, io::stderr)).is_ok() {
        debug!("setup-cuda {} on {OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    }
}

pub fn is_on() -> bool {
    tracing::enabled!(Level::DEBUG)
}

fn subscriber<W>(vars: &Vars, writer: W) -> impl Subscriber + use<W>
where
    W: for<'a> MakeWriter<'a> + 'static,
{
    let format = LineFormat {
        start: Instant::now(),
        secrets: secrets(vars),
    };
    let lines = tracing_subscriber::fmt::layer()
        .event_format(format)
        .with_writer(writer);
    // The events of hyper and octocrab may hold secrets.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    tracing_subscriber::registry().with(lines).with(only_ours)
}

/// Formats an event as `debug 0.412s fetch: the message`.
struct LineFormat {
    start: Instant,
    secrets: Vec<String>,
}

impl<S, N> FormatEvent<S, N> for LineFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let message = scrub(&message, &self.secrets);
        let seconds = self.start.elapsed().as_secs_f64();
        // The target is a path such as `setup_cuda::fetch::body`.
        let module = event.metadata().target().split("::").nth(1);
        let module = module.unwrap_or("main");
        let line = format!("debug {seconds:.3}s {module}: {message}");
        writeln!(writer, "{}", text::message(&line))
    }
}

/// The values to mask. The longest come first, since one may contain another.
fn secrets(vars: &Vars) -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, value) in vars.iter() {
        let name = name.to_uppercase();
        if !SECRET_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            continue;
        }
        let value = text::unquoted(value);
        secrets.push(value.to_owned());
        // The mirror's token may be `Bearer TOKEN` or `USER:PASSWORD`.
        if let Some((_, secret_part)) = value.split_once([' ', ':']) {
            secrets.push(secret_part.trim().to_owned());
        }
    }
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets
}

fn scrub(message: &str, secrets: &[String]) -> String {
    let mut masked = message.to_owned();
    for secret in secrets {
        masked = masked.replace(secret, MASK);
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_variables_are_masked_whole_and_in_part() {
        let secrets = secrets(&Vars::from_iter([
            ("GH_TOKEN", "abcd"),
            ("GITHUB_TOKEN", "abcdefgh\n"),
            ("ACTIONS_RUNTIME_TOKEN", "Bearer runtime"),
            ("SETUP_CUDA_MIRROR_TOKEN", "'ci:pass word'"),
            ("SHORT_TOKEN", "a"),
            ("TOKENIZERS_PARALLELISM", "false"),
        ]));
        assert_eq!(
            scrub(
                "abcdefgh, abcd, runtime, ci:pass word, pass word, false",
                &secrets
            ),
            "***, ***, ***, ***, ***, false"
        );
    }

    #[test]
    fn an_event_of_ours_is_one_harmless_line_and_others_are_dropped() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let vars = Vars::from_iter([("GITHUB_TOKEN", "s3cret")]);
        tracing::subscriber::with_default(subscriber(&vars, file.reopen().unwrap()), || {
            debug!(target: "setup_cuda::fetch::body", "s3cret\n::error::a ##[error]b");
            debug!(target: "hyper_util::client", "a header");
            tracing::error!(target: "octocrab", "a body");
        });
        let log = std::fs::read_to_string(file.path()).unwrap();
        let (_time, rest) = log.strip_prefix("debug ").unwrap().split_once(' ').unwrap();
        assert_eq!(rest, "fetch: *** ::error::a ## [error]b\n");
    }
}
