//! Gets every package of a plan into the store: side by side, the largest first, each only once.

use std::cmp::Reverse;
use std::path::Path;
use std::time::{Duration, Instant};

use tracing::debug;

use super::wheel_server::WheelServer;
use crate::base::budget::{FirstFailure, MIB, affordable, become_frugal, map_parallel};
use crate::base::error::{ErrorKind, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::text;
use crate::cache::Cache;
use crate::fetch::{self, Progress};
use crate::model::{Package, Plan, Recipe};
use crate::request::Context;
use crate::select::{HeaderWheel, Trim, expected_downloads, key_of};
use crate::source;
use crate::store::{self, Entry, Trust};

const PACKAGES_AT_ONCE: usize = 8;
/// What a package holds outside the budget for blocks: one range, and its buffers.
const MEMORY_PER_PACKAGE: usize = 6 * MIB;

/// A package that is in the store.
struct Stored {
    /// The package's own key. The entry of a wheel's headers has another.
    key: String,
    entry: Entry,
    report: PackageReport,
}

/// A plan's packages. They are fetched when first needed, which for a whole toolkit is never.
pub struct Packages<'a> {
    plan: &'a Plan,
    cache: Option<&'a Cache<'a>>,
    context: &'a Context<'a>,
    first_failure: FirstFailure,
    wheel_server: WheelServer,
    entries: Vec<Entry>,
    pub reports: Vec<PackageReport>,
}

impl<'a> Packages<'a> {
    pub fn new(plan: &'a Plan, cache: Option<&'a Cache<'a>>, context: &'a Context<'a>) -> Self {
        Self {
            plan,
            cache,
            context,
            first_failure: FirstFailure::default(),
            wheel_server: WheelServer::default(),
            entries: Vec::new(),
            reports: Vec::from_iter(expected_downloads(plan).packages.iter().map(already_stored)),
        }
    }

    /// The store's entry for each package, in the plan's order.
    pub fn entries(&mut self) -> Result<&[Entry]> {
        if self.entries.is_empty() {
            let mut all = self.gather();
            if let Err(error) = &all
                && error.kind == ErrorKind::Exhausted
                && become_frugal()
            {
                let message = format!("Going on with one package at a time, since {error}");
                self.context.reporter.info(&message);
                self.context.fetcher.close_connections();
                self.first_failure = FirstFailure::default();
                all = self.gather();
            }
            let all = all?.into_iter();
            (self.entries, self.reports) = all.map(|stored| (stored.entry, stored.report)).unzip();
        }
        Ok(&self.entries)
    }

    fn gather(&self) -> Result<Vec<Stored>> {
        let context = self.context;
        let mut all = Vec::new();
        let mut missing = Vec::new();
        let mut space = 0u64;
        for package in &self.plan.packages {
            if let Some(entry) = self.find_stored(package)? {
                all.push(stored(package, entry, ObtainedFrom::Store, Duration::ZERO));
            } else {
                missing.push(package);
                space = space.saturating_add(space_needed(&self.first_choice(package), context));
            }
        }
        store::check_space(context.store.root(), space)?;
        missing.sort_by_cached_key(|package| Reverse(self.first_choice(package).size()));

        if !missing.is_empty() {
            fetch::start_threads()?;
        }
        let at_once = affordable(PACKAGES_AT_ONCE, MEMORY_PER_PACKAGE);
        let obtained = map_parallel(&missing, at_once, |package| self.get(package))?;
        all.extend(obtained.into_iter().flatten());
        missing.retain(|package| all.iter().all(|stored| stored.key != key_of(package)));
        all.extend(context.twice_if_need_be(|_| self.get_wheels(&missing))?);

        // Two packages may have one key, so each takes the first entry that is left.
        let mut in_order = Vec::new();
        for key in self.plan.packages.iter().map(key_of) {
            in_order.extend(all.extract_if(.., |stored| stored.key == key).next());
        }
        Ok(in_order)
    }

    fn header_wheel(&self, package: &Package) -> Option<HeaderWheel> {
        HeaderWheel::in_place_of(package, &self.plan.release)
    }

    /// What is tried first: a wheel's headers if they will do, and otherwise the package itself.
    fn first_choice(&self, package: &Package) -> Package {
        let wheel = self.header_wheel(package);
        wheel.map_or_else(|| package.clone(), |wheel| wheel.package)
    }

    fn find_stored(&self, package: &Package) -> Result<Option<Entry>> {
        if let Some(entry) = find(&key_of(package), self.context)? {
            return Ok(Some(entry));
        }
        match self.header_wheel(package) {
            Some(wheel) => find(&key_of(&wheel.package), self.context),
            None => Ok(None),
        }
    }

    /// `None` for a wheel that pip has to fetch.
    fn get(&self, package: &Package) -> Result<Option<Stored>> {
        let start = Instant::now();
        let obtained = self.first_failure.note(self.obtain(package))?;
        Ok(obtained.map(|(entry, from)| self.report(package, entry, from, start)))
    }

    fn report(
        &self,
        package: &Package,
        entry: Entry,
        from: ObtainedFrom,
        start: Instant,
    ) -> Stored {
        let stored = stored(package, entry, from, start.elapsed());
        self.context.reporter.finished(&stored.report);
        stored
    }

    fn obtain(&self, package: &Package) -> Result<Option<(Entry, ObtainedFrom)>> {
        let Context {
            store, reporter, ..
        } = self.context;
        let key = key_of(package);
        let _lock = store.lock(&key, *reporter)?;
        // Another process may have stored it while we waited.
        if let Some(entry) = self.find_stored(package)? {
            return Ok(Some((entry, ObtainedFrom::Store)));
        }
        if store.has(&key) {
            reporter.info(&format!(
                "The stored copy of {} was changed, or came from the cache. Replacing it.",
                package.name
            ));
        }
        if let Some(other) = find_equivalent(package, self.context) {
            debug!("making {key} of the store entry {}", other.key);
            let staging = store.stage(&key)?;
            let contents = source::fill_from_entry(package, &other, &staging)?;
            let entry = store.commit(staging, contents)?;
            return Ok(Some((entry, ObtainedFrom::Store)));
        }
        let first_choice = self.first_choice(package);
        reporter.started(&package.name, first_choice.size());
        let progress = |bytes| self.advance(package, bytes);
        if let Some(wheel) = self.header_wheel(package) {
            let _lock = store.lock(&key_of(&wheel.package), *reporter)?;
            // An earlier job may have had to take the archive.
            for candidate in [&wheel.package, package] {
                if let Some(entry) = self.restore(candidate, &progress)? {
                    return Ok(Some((entry, ObtainedFrom::Cache)));
                }
            }
            let server = &self.wheel_server;
            if let Some(entry) = server.get(package, &wheel, &progress, self.context)? {
                return Ok(Some((entry, ObtainedFrom::Origin)));
            }
            store::check_space(store.root(), space_needed(package, self.context))?;
            reporter.started(&package.name, package.size());
        } else if let Some(entry) = self.restore(package, &progress)? {
            return Ok(Some((entry, ObtainedFrom::Cache)));
        }
        if package.is_wheel() {
            return Ok(None);
        }
        let entry = self.context.twice_if_need_be(|context| {
            let staging = store.stage(&key)?;
            let contents = source::fill(package, self.plan, &staging, &progress, context)?;
            store.commit(staging, contents)
        })?;
        Ok(Some((entry, ObtainedFrom::Origin)))
    }

    /// Stores the package, if the Actions cache has it.
    fn restore(&self, package: &Package, progress: &Progress) -> Result<Option<Entry>> {
        let store = &self.context.store;
        if let Some(cache) = self.cache
            && package.is_cacheable()
        {
            let staging = store.stage(&key_of(package))?;
            if let Some(contents) = cache.restore(package, &staging, progress) {
                return store.commit(staging, contents).map(Some);
            }
        }
        Ok(None)
    }

    /// Wheels are fetched together, since each run of pip is slow to start.
    fn get_wheels(&self, wheels: &[&Package]) -> Result<Vec<Stored>> {
        if wheels.is_empty() {
            return Ok(Vec::new());
        }
        let Context {
            store, reporter, ..
        } = self.context;
        let start = Instant::now();
        let keys = text::list(wheels.iter().map(|wheel| key_of(wheel)));
        let name = format!("wheels-{}", text::fingerprint(&keys));
        let _lock = store.lock(&name, *reporter)?;

        // Another process may have stored them while we waited.
        let mut all = Vec::new();
        let mut missing = Vec::new();
        for wheel in wheels {
            match find(&key_of(wheel), self.context)? {
                Some(entry) => all.push(self.report(wheel, entry, ObtainedFrom::Store, start)),
                None => missing.push(*wheel),
            }
        }
        let scratch = store.scratch(&name)?;
        all.extend(source::wheels::download_each(
            &missing,
            scratch.path(),
            self.context,
            |package, file| {
                let entry = self.store_wheel(package, file)?;
                Ok(self.report(package, entry, ObtainedFrom::Origin, start))
            },
        )?);
        Ok(all)
    }

    fn store_wheel(&self, package: &Package, file: &Path) -> Result<Entry> {
        let store = &self.context.store;
        let key = key_of(package);
        let _lock = store.lock(&key, self.context.reporter)?;
        if let Some(entry) = find(&key, self.context)? {
            return Ok(entry);
        }
        let staging = store.stage(&key)?;
        let contents = source::fill_from_wheel(package, file, &staging)?;
        store.commit(staging, contents)
    }

    fn advance(&self, package: &Package, bytes: u64) -> Result<()> {
        self.context.reporter.advanced(&package.name, bytes);
        self.first_failure.check()
    }
}

fn find(key: &str, context: &Context) -> Result<Option<Entry>> {
    let trust = if context.settings.trusts_cache {
        Trust::All
    } else {
        Trust::NotCache
    };
    context.store.find(key, trust)
}

/// An entry under another key that has all of the package's files. It may have some that the
/// package leaves out, or be of a wheel that was stored before its digest was pinned.
fn find_equivalent(package: &Package, context: &Context) -> Option<Entry> {
    let mut candidates = Trim::of(package).fuller();
    if package.is_wheel() {
        let mut unpinned = package.whole();
        for download in &mut unpinned.downloads {
            download.sha256 = None;
        }
        candidates.push(unpinned);
    }
    for candidate in candidates {
        if key_of(&candidate) != key_of(package)
            && let Ok(Some(entry)) = find(&key_of(&candidate), context)
            && has_planned_digests(&entry, package)
        {
            return Some(entry);
        }
    }
    None
}

fn has_planned_digests(entry: &Entry, package: &Package) -> bool {
    for (planned, observed) in package.downloads.iter().zip(&entry.contents.downloads) {
        if let (Some(planned), Some(observed)) = (planned.sha256, observed)
            && planned != observed.sha256
        {
            return false;
        }
    }
    true
}

fn stored(package: &Package, entry: Entry, from: ObtainedFrom, time: Duration) -> Stored {
    let downloads = entry.contents.downloads.iter().flatten();
    let downloaded = downloads
        .map(|observed| observed.size)
        .reduce(u64::saturating_add);
    let report = PackageReport {
        from,
        size: downloaded.or(package.size()),
        time,
        ..already_stored(package)
    };
    Stored {
        key: key_of(package),
        entry,
        report,
    }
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

/// Compilers unpack to over three times their download, and large libraries to one and a half.
fn space_needed(package: &Package, context: &Context) -> u64 {
    let size = package.size().or_else(|| size_on_server(package, context));
    // A size from a server is capped, so that the sums cannot overflow.
    let size = size.unwrap_or(0).min(1 << 50);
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
    } else if package.platform.is_windows() || package.is_wheel() {
        // A zip is on the disk too.
        unpacked + size
    } else {
        unpacked
    }
}

/// The catalog has no sizes for TensorRT on Windows or old cuDNN, which are among the largest.
fn size_on_server(package: &Package, context: &Context) -> Option<u64> {
    let download = package.downloads.first()?;
    if package.recipe != Recipe::Archive || download.own {
        return None;
    }
    // The cache may have the package, and a download reports a failure better.
    context.with_fallback(true).fetcher.size_of(download).ok()?
}
