//! Gets every package of a plan into the store: side by side, the largest first, each only once.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use tracing::debug;

use crate::base::budget::map_parallel;
use crate::base::error::{Error, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::cache::{Cache, RunnerPermissions};
use crate::model::{Package, Plan};
use crate::request::{CacheMode, Context};
use crate::source;
use crate::store::{self, Entry, Trust};

const PACKAGES_AT_ONCE: usize = 8;

/// A package that is in the store.
struct Stored {
    /// Its place in the plan.
    position: usize,
    entry: Entry,
    report: PackageReport,
}

struct Job<'a> {
    plan: &'a Plan,
    cache: Option<&'a Cache<'a>>,
    context: &'a Context<'a>,
    /// Once one package has failed, the others stop with its error.
    first_failure: OnceLock<Error>,
}

/// A plan's packages. They are fetched when first needed, which for a whole toolkit is never.
pub struct Packages<'a> {
    plan: &'a Plan,
    cache: Option<&'a Cache<'a>>,
    context: &'a Context<'a>,
    entries: Option<Vec<Entry>>,
    reports: Vec<PackageReport>,
}

impl<'a> Packages<'a> {
    pub fn new(plan: &'a Plan, cache: Option<&'a Cache<'a>>, context: &'a Context<'a>) -> Self {
        let reports = plan.packages.iter().map(already_stored).collect();
        Self {
            plan,
            cache,
            context,
            entries: None,
            reports,
        }
    }

    /// The store's entry for each package, in the plan's order.
    pub fn entries(&mut self) -> Result<&[Entry]> {
        if self.entries.is_none() {
            let (entries, reports) = gather(self.plan, self.cache, self.context)?;
            self.entries = Some(entries);
            self.reports = reports;
        }
        Ok(self.entries.as_deref().unwrap_or_default())
    }

    pub fn into_reports(self) -> Vec<PackageReport> {
        self.reports
    }
}

fn gather(
    plan: &Plan,
    cache: Option<&Cache>,
    context: &Context,
) -> Result<(Vec<Entry>, Vec<PackageReport>)> {
    let mut all = Vec::new();
    let mut missing = Vec::new();
    let mut space = 0u64;
    for (position, package) in plan.packages.iter().enumerate() {
        if let Some(entry) = context.store.find(&package.key(), trust(context))? {
            all.push(Stored {
                position,
                entry,
                report: already_stored(package),
            });
        } else {
            missing.push(position);
            space = space.saturating_add(space_needed(package));
        }
    }
    store::check_space(context.store.root(), space)?;
    missing.sort_by_key(|position| Reverse(plan.packages[*position].size()));

    let job = Job {
        plan,
        cache,
        context,
        first_failure: OnceLock::new(),
    };
    all.extend(map_parallel(&missing, PACKAGES_AT_ONCE, |position| {
        job.get_and_report(*position)
    })?);
    all.sort_by_key(|stored| stored.position);
    Ok(all
        .into_iter()
        .map(|stored| (stored.entry, stored.report))
        .unzip())
}

/// With the cache off, nothing that once came from it is used.
pub fn trusts_cache(context: &Context) -> bool {
    context.settings.cache != CacheMode::Off && RunnerPermissions::of(context.vars).may_read
}

fn trust(context: &Context) -> Trust {
    if trusts_cache(context) {
        Trust::All
    } else {
        Trust::NotCache
    }
}

/// An entry that has all of the package's files, and some that it leaves out.
fn find_fuller(package: &Package, context: &Context) -> Option<Entry> {
    let with_libraries = Package {
        link_only: Vec::new(),
        ..package.clone()
    };
    for fuller in [with_libraries, package.whole()] {
        if fuller.key() != package.key()
            && let Ok(Some(entry)) = context.store.find(&fuller.key(), trust(context))
        {
            return Some(entry);
        }
    }
    None
}

fn already_stored(package: &Package) -> PackageReport {
    PackageReport {
        name: package.name.clone(),
        version: package.version.clone(),
        from: ObtainedFrom::Store,
        size: package.size(),
        time: Duration::ZERO,
    }
}

impl Job<'_> {
    fn get_and_report(&self, position: usize) -> Result<Stored> {
        let package = &self.plan.packages[position];
        let start = Instant::now();
        let (entry, from) = match self.get(package) {
            Ok(obtained) => obtained,
            Err(error) => return Err(self.first_failure.get_or_init(|| error).clone()),
        };
        let downloads = entry.contents.downloads.iter().flatten();
        let downloaded = downloads
            .map(|observed| observed.size)
            .reduce(u64::saturating_add);
        let report = PackageReport {
            from,
            size: package.size().or(downloaded),
            time: start.elapsed(),
            ..already_stored(package)
        };
        self.context.reporter.finished(&report);
        Ok(Stored {
            position,
            entry,
            report,
        })
    }

    fn get(&self, package: &Package) -> Result<(Entry, ObtainedFrom)> {
        let Context {
            store, reporter, ..
        } = self.context;
        let key = package.key();
        let _lock = store.lock(&key, *reporter)?;
        // Another process may have stored it while we waited.
        if let Some(entry) = store.find(&key, trust(self.context))? {
            return Ok((entry, ObtainedFrom::Store));
        }
        if store.has(&key) {
            reporter.info(&format!(
                "The stored copy of {} was changed, or came from the cache. Replacing it.",
                package.name
            ));
        }
        if let Some(fuller) = find_fuller(package, self.context) {
            debug!("making {key} of the store entry {}", fuller.key);
            let staging = store.stage(&key)?;
            let contents = source::fill_from_entry(package, &fuller, &staging)?;
            return Ok((store.commit(staging, contents)?, ObtainedFrom::Store));
        }
        reporter.started(&package.name, package.size());
        let progress = |bytes| self.advance(package, bytes);
        if let Some(cache) = self.cache
            && package.is_cacheable()
        {
            let staging = store.stage(&key)?;
            if let Some(contents) = cache.restore(package, &staging, &progress) {
                return Ok((store.commit(staging, contents)?, ObtainedFrom::Cache));
            }
        }
        let staging = store.stage(&key)?;
        let contents = source::fill(package, self.plan, &staging, &progress, self.context)?;
        Ok((store.commit(staging, contents)?, ObtainedFrom::Origin))
    }

    fn advance(&self, package: &Package, bytes: u64) -> Result<()> {
        self.context.reporter.advanced(&package.name, bytes);
        match self.first_failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }
}

/// Compilers unpack to over three times their download, and large libraries to one and a half.
fn space_needed(package: &Package) -> u64 {
    // A size from a server is capped, so that the sums cannot overflow.
    let size = package.size().unwrap_or(0).min(1 << 50);
    let unpacked = size * 3 / 2 + size.min(100_000_000) * 2;
    if package.is_installer() {
        // It is on the disk too, and unpacks itself before it installs.
        unpacked + size * 2
    } else if package.is_link_only() && (package.is_wheel() || package.platform.is_windows()) {
        // Only the zip is large.
        size
    } else if package.is_link_only() && package.without_static {
        size / 10
    } else if package.without_static {
        unpacked / 2
    } else if package.platform.is_windows() {
        // A zip is on the disk too.
        unpacked + size
    } else {
        unpacked
    }
}
