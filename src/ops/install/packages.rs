//! Gets every package of a plan into the store: side by side, the largest first, each only once.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::base::budget::map_parallel;
use crate::base::error::{Error, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::cache::Cache;
use crate::model::{Package, Plan};
use crate::request::{CacheMode, Context};
use crate::source;
use crate::store::{self, Entry};

const PACKAGES_AT_ONCE: usize = 8;

/// An entry and its arrival for each package, in the plan's order.
pub fn gather(
    plan: &Plan,
    cache: Option<&Cache>,
    context: &Context,
) -> Result<(Vec<Entry>, Vec<PackageReport>)> {
    let (mut ready, mut missing) = (Vec::new(), Vec::new());
    for (position, package) in plan.packages.iter().enumerate() {
        match context.store.find(&package.key(), trusts_cache(context))? {
            Some(entry) => ready.push((
                position,
                entry,
                report(package, ObtainedFrom::Store, Duration::ZERO),
            )),
            None => missing.push((position, package)),
        }
    }
    store::check_space(
        context.store.root(),
        missing
            .iter()
            .fold(0, |sum, (_, package)| room_for(package).saturating_add(sum)),
    )?;
    missing.sort_by_key(|(_, package)| Reverse(package.size()));

    let failure = OnceLock::new();
    let fetched = map_parallel(&missing, PACKAGES_AT_ONCE, |&(position, package)| {
        let start = Instant::now();
        let (entry, from) = obtain(package, plan, cache, &failure, context)
            .map_err(|error| failure.get_or_init(|| error).clone())?;
        let mut report = report(package, from, start.elapsed());
        report.size = report.size.or(entry
            .contents
            .downloads
            .iter()
            .flatten()
            .map(|observed| observed.size)
            .reduce(u64::saturating_add));
        context.reporter.finished(&report);
        Ok::<_, Error>((position, entry, report))
    });
    ready.extend(fetched?);
    ready.sort_by_key(|(position, ..)| *position);
    Ok(ready
        .into_iter()
        .map(|(_, entry, report)| (entry, report))
        .unzip())
}

/// With the cache off, nothing that once came from it is used.
pub fn trusts_cache(context: &Context) -> bool {
    context.settings.cache != CacheMode::Off && crate::cache::runner_allows(context.vars).0
}

pub fn already_stored(package: &Package) -> PackageReport {
    report(package, ObtainedFrom::Store, Duration::ZERO)
}

fn report(package: &Package, from: ObtainedFrom, time: Duration) -> PackageReport {
    PackageReport {
        name: package.name.clone(),
        version: package.version.clone(),
        from,
        size: package.size(),
        time,
    }
}

fn obtain(
    package: &Package,
    plan: &Plan,
    cache: Option<&Cache>,
    failure: &OnceLock<Error>,
    context: &Context,
) -> Result<(Entry, ObtainedFrom)> {
    let (store, key) = (&context.store, package.key());
    let _lock = store.lock(&key, context.reporter)?;
    if let Some(entry) = store.find(&key, trusts_cache(context))? {
        return Ok((entry, ObtainedFrom::Store));
    }
    if store.has(&key) {
        context.reporter.info(&format!(
            "The stored copy of {} was changed, or came from the cache. Replacing it.",
            package.name
        ));
    }
    context.reporter.started(&package.name, package.size());
    // Once one package has failed, the others stop.
    let progress = |bytes| {
        context.reporter.advanced(&package.name, bytes);
        failure.get().cloned().map_or(Ok(()), Err)
    };
    if let Some(cache) = cache.filter(|_| package.is_cacheable()) {
        let staging = store.stage(&key)?;
        if let Some(contents) = cache.restore(package, &staging, &progress) {
            return Ok((store.commit(staging, contents)?, ObtainedFrom::Cache));
        }
    }
    let staging = store.stage(&key)?;
    let contents = source::fill(package, plan, &staging, &progress, context)?;
    Ok((store.commit(staging, contents)?, ObtainedFrom::Origin))
}

/// Compilers unpack to over three times their download, and large libraries to one and a half.
/// A zip is on the disk too, and an installer also unpacks itself.
fn room_for(package: &Package) -> u64 {
    let size = package.size().unwrap_or(0).min(1 << 50);
    let unpacked = size * 3 / 2 + size.min(100_000_000) * 2;
    match () {
        () if package.is_installer() => unpacked + size * 2,
        () if package.without_static => unpacked / 2,
        () if package.platform.is_windows() => unpacked + size,
        () => unpacked,
    }
}
