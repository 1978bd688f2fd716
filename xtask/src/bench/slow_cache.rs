//! Saving many small packages to a cache that takes its time over every call.

use std::time::Duration;

use anyhow::{Result, ensure};
use testkit::archive::{Archive, noise};
use testkit::cache_service::CacheService;
use testkit::mirror::Mirror;

use super::measure::Bench;
use super::report::{Baseline, Goal, Report};
use crate::files::scratch_dir;

const PACKAGES: u64 = 30;
const DELAY: Duration = Duration::from_millis(200);
/// A lookup, a reservation, an upload and a commit.
const CALLS_PER_ENTRY: u64 = 4;

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let dir = scratch_dir()?;
    let release = Mirror::new(dir.path()).release("cuda", "13.0.99", "linux-x86_64");
    let mut components = String::from("-compiler -cudart");
    for number in 0..PACKAGES {
        let name = format!("part{number}");
        let archive = Archive::new().file(&format!("include/{name}.h"), noise(100_000, number));
        release.add(&name, "1", archive);
        components += &format!(" {name}");
    }
    let service = CacheService::start();
    service.inject(|request, state| Some(state.answer(request).after(DELAY)));

    let mirror = dir.path().to_string_lossy();
    let [save] = bench.measure([&|| {
        service.state().entries.clear();
        bench.post_step_after_main(&mirror, &components, &service)
    }])?;
    ensure!(!service.saved_keys().is_empty(), "nothing was saved");

    let case = format!("Saving {PACKAGES} small packages, {DELAY:?} a call");
    let seconds = (PACKAGES * CALLS_PER_ENTRY) as f64 * DELAY.as_secs_f64();
    let baseline = Baseline::new("one call after another", seconds);
    report.row(&case, save, baseline, Goal::FasterBy(3.0));
    Ok(())
}
