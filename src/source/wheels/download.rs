//! Downloads wheels in a few runs of pip, and hands each over as soon as it is whole.
//!
//! pip takes about half a second of CPU to start, and downloads one file at a time.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, thread};

use super::pip;
use crate::base::budget::{self, FirstFailure, map_parallel};
use crate::base::error::Result;
use crate::base::files;
use crate::model::{Package, Platform, Recipe};
use crate::request::Context;

const MAX_RUNS_FOR_A_PLATFORM: u64 = 4;
/// Less than this arrives in the time that another pip takes to start.
const MIN_BYTES_FOR_A_RUN: u64 = 60_000_000;
/// For a wheel with no pin.
const ASSUMED_SIZE: u64 = 30_000_000;

struct AwaitedWheel<'a> {
    package: &'a Package,
    project: &'a str,
    /// Set once, when the file is whole or will never come.
    file: OnceLock<Result<PathBuf>>,
}

/// Calls `work` with each package's wheel, on a thread of its own, and returns the results in the
/// packages' order. `dir` is an empty scratch folder. Only pip has checked the files, if anything.
pub fn download_each<T: Send>(
    packages: &[&Package],
    dir: &Path,
    context: &Context,
    work: impl Fn(&Package, &Path) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let wheels: Vec<_> = packages
        .iter()
        .map(|package| AwaitedWheel::new(package))
        .collect();
    let runs = split_into_runs(&wheels);
    let first_failure = FirstFailure::default();
    thread::scope(|scope| {
        for (number, run) in runs.iter().enumerate() {
            let dir = dir.join(number.to_string());
            let first_failure = &first_failure;
            let work = move || run_pip(run, &dir, first_failure, context);
            if budget::is_frugal() {
                work();
            } else if let Err(error) = budget::spawn(scope, work) {
                return first_failure.note(Err(error));
            }
        }
        map_parallel(&wheels, wheels.len(), |wheel| {
            let file = wheel.file.wait().clone();
            first_failure.note(file.and_then(|file| work(wheel.package, &file)))
        })
    })
}

impl<'a> AwaitedWheel<'a> {
    fn new(package: &'a Package) -> Self {
        let project = match &package.recipe {
            Recipe::Wheel(project) => project,
            _ => &package.name,
        };
        Self {
            package,
            project,
            file: OnceLock::new(),
        }
    }

    fn likely_size(&self) -> u64 {
        self.package.size().unwrap_or(ASSUMED_SIZE)
    }

    fn requirement(&self) -> String {
        format!("{}=={}", self.project, self.package.version)
    }

    /// Takes the wheel from among pip's `files` once it has its pinned size.
    fn take_if_whole(&self, files: &[PathBuf], dir: &Path) {
        if self.file.get().is_some() || !self.package.is_cacheable() {
            return;
        }
        for file in files {
            let is_whole = pip::is_wheel_of(self.project, file)
                && fs::metadata(file).is_ok_and(|found| Some(found.len()) == self.package.size());
            // pip deletes its own name for the file when it ends.
            let ours = dir.join(files::name_of(file));
            if is_whole && fs::hard_link(file, &ours).is_ok() {
                self.file.get_or_init(|| Ok(ours));
                return;
            }
        }
    }
}

/// One run is for one platform, and fetches its largest wheel first. pip refuses two versions of a
/// project, so a second one, as of nvJitLink, goes to another run.
fn split_into_runs<'a>(wheels: &'a [AwaitedWheel<'a>]) -> Vec<Vec<&'a AwaitedWheel<'a>>> {
    let mut groups: BTreeMap<(Platform, usize), Vec<_>> = BTreeMap::new();
    let mut versions_so_far: BTreeMap<(Platform, &str), usize> = BTreeMap::new();
    for wheel in wheels {
        let platform = wheel.package.platform;
        let earlier = versions_so_far
            .entry((platform, wheel.project))
            .or_default();
        groups.entry((platform, *earlier)).or_default().push(wheel);
        *earlier += 1;
    }
    let mut runs = Vec::new();
    for group in groups.into_values() {
        runs.extend(split_evenly(group, |wheel| wheel.likely_size()));
    }
    runs
}

fn split_evenly<T>(mut items: Vec<T>, size_of: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    items.sort_by_key(|item| Reverse(size_of(item)));
    let total = |items: &[T]| items.iter().map(&size_of).fold(0, u64::saturating_add);
    // No run can end before the largest wheel has arrived, so more runs than this gain nothing.
    let largest = items.first().map_or(0, &size_of);
    let count = total(&items).div_ceil(largest.max(MIN_BYTES_FOR_A_RUN));

    let mut runs: Vec<Vec<T>> = Vec::new();
    runs.resize_with(count.clamp(1, MAX_RUNS_FOR_A_PLATFORM) as usize, Vec::new);
    for item in items {
        if let Some(lightest) = runs.iter_mut().min_by_key(|run| total(run)) {
            lightest.push(item);
        }
    }
    runs
}

/// Settles the `file` of each of the `wheels`, whatever happens.
fn run_pip(wheels: &[&AwaitedWheel], dir: &Path, first_failure: &FirstFailure, context: &Context) {
    let Some(first) = wheels.first() else {
        return;
    };
    let requirements: Vec<_> = wheels.iter().map(|wheel| wheel.requirement()).collect();
    // With all in hand, pip would only hash and copy them.
    let is_done = || {
        // On Windows, pip cannot delete a folder while another process lists it.
        if cfg!(unix) {
            let files = pip::arriving_files(dir);
            for wheel in wheels {
                wheel.take_if_whole(&files, dir);
            }
        }
        first_failure.check().is_err() || wheels.iter().all(|wheel| wheel.file.get().is_some())
    };
    let platform = first.package.platform;
    let outcome = files::create_dir(dir)
        .and_then(|()| pip::download(&requirements, platform, dir, &is_done, context));
    for wheel in wheels {
        wheel.file.get_or_init(|| {
            outcome.clone()?;
            pip::saved_wheel(wheel.project, dir)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Download, Product};

    #[test]
    fn no_run_has_two_versions_of_a_project() {
        let packages = ["nvjitlink", "cudart", "nvjitlink"].map(|project| {
            let recipe = Recipe::Wheel(project.to_owned());
            let download = Download {
                size: Some(1),
                ..Download::default()
            };
            Package::new(&Product::Cuda, Platform::LinuxX64, recipe, download)
        });
        let wheels = Vec::from_iter(packages.iter().map(AwaitedWheel::new));
        let projects = |run: &Vec<&AwaitedWheel>| {
            Vec::from_iter(run.iter().map(|wheel| wheel.project.to_owned()))
        };
        assert_eq!(
            Vec::from_iter(split_into_runs(&wheels).iter().map(projects)),
            [&["nvjitlink", "cudart"][..], &["nvjitlink"]]
        );
    }

    #[test]
    fn there_are_only_as_many_runs_as_can_gain_time() {
        let split = |sizes: &[u64]| split_evenly(sizes.to_vec(), |size| size * 1_000_000);
        assert_eq!(split(&[1, 30, 2]), [[30, 2, 1]]);
        assert_eq!(split(&[60, 400, 40]), [&[400][..], &[60, 40]]);
        assert_eq!(split(&[100; 8]), [[100; 2]; 4]);
    }
}
