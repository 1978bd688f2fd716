//! Whether programs will find their bundle on another machine, with no variable to help them.

use std::path::{Component, Path, PathBuf};

use super::Program;
use super::needed::NeededLibraries;
use crate::base::files;
use crate::binary::{Linkage, bare_name};
use crate::catalog::loaded_by;

/// A warning for each program that will not.
pub fn check(programs: &[Program], needed: &NeededLibraries, to: &Path) -> Vec<String> {
    let to = resolved(to);
    // A program's RUNPATH does not serve such a library, but its RPATH does.
    let needs_rpath = needed.found.iter().any(|(name, library)| {
        let needs_another = library
            .linkage
            .needed
            .iter()
            .any(|name| needed.found.contains_key(name));
        let loads_another = !loaded_by(&bare_name(name).unwrap_or_default()).is_empty();
        (needs_another || loads_another) && !searches(&library.linkage, &to, &to)
    });
    let mut users: Vec<_> = programs.iter().collect();
    users.retain(|program| !needed.found.contains_key(&files::name_of(&program.path)));
    // If none links a library of the bundle, they load them all by name.
    if users.iter().any(|program| links_any(program, needed)) || needed.found.is_empty() {
        users.retain(|program| links_any(program, needed));
    }
    let mut warnings = Vec::new();
    for program in users {
        warnings.extend(check_program(program, &to, needs_rpath));
    }
    warnings
}

fn links_any(program: &Program, needed: &NeededLibraries) -> bool {
    let is_bundled = |name: &String| {
        needed
            .found
            .keys()
            .any(|found| found.eq_ignore_ascii_case(name))
    };
    program.linkage.needed.iter().any(is_bundled)
}

fn check_program(
    Program { path, linkage }: &Program,
    to: &Path,
    needs_rpath: bool,
) -> Option<String> {
    let real_path = resolved(path);
    let dir = real_path.parent()?;
    let (program, folder) = (path.display(), to.display());
    if linkage.is_for_windows {
        return (dir != to).then(|| {
            format!("{program} will not find {folder} unless it is on PATH. Put the program in that folder.")
        });
    }
    if searches(linkage, dir, to) && (linkage.passes_on_search_path || !needs_rpath) {
        return None;
    }
    let mut flag = format!("-Wl,-rpath,'{}'", from_origin(dir, to));
    if needs_rpath {
        flag += ",--disable-new-dtags";
    }
    Some(format!(
        "{program} will not find all that is in {folder} without LD_LIBRARY_PATH. Link it with {flag}"
    ))
}

/// Whether a file in `dir` searches `to`. An absolute folder does not count, since a bundle moves.
fn searches(linkage: &Linkage, dir: &Path, to: &Path) -> bool {
    linkage.search_path.iter().any(|entry| {
        let rest = entry
            .strip_prefix("$ORIGIN")
            .or(entry.strip_prefix("${ORIGIN}"));
        rest.is_some_and(|rest| resolved(&files::join(dir, rest)) == to)
    })
}

/// `$ORIGIN/../lib`, for `bin` and `lib`.
fn from_origin(dir: &Path, to: &Path) -> String {
    let pairs = dir.components().zip(to.components());
    let shared = pairs.take_while(|(left, right)| left == right).count();
    let mut path = "$ORIGIN".to_owned();
    path += &"/..".repeat(dir.components().count() - shared);
    for part in to.components().skip(shared) {
        path += &format!("/{}", part.as_os_str().to_string_lossy());
    }
    path
}

/// An absolute path without links or `..`. Its end need not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            result.pop();
            continue;
        }
        result.push(part);
        if matches!(part, Component::Normal(_)) {
            result = dunce::canonicalize(&result).unwrap_or(result);
        }
    }
    result
}
