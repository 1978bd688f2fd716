//! Puts the stubs of link-only libraries where linkers look, and where no loader finds a soname.
//! loadable.rs adds those for the loader.
//!
//! ```text
//! lib/stubs/libcublas.so      the stub: NVIDIA's if the package has one, or else ours
//! lib/libcublas.so            a link to it, for build tools that look only here
//! stubs/link/libcublas.so.13  another, for the linker to resolve a library's need of it
//! runtime/                    the real libraries of `lib`, for the loader and for bundling
//! ```

use std::collections::BTreeSet;

use super::generated::LINK_STUBS;
use super::linux::target_dir;
use super::loadable;
use super::tree::{Item, Layout};
use crate::base::error::{IoResult, Result};
use crate::base::{paths, text};
use crate::model::{Plan, Platform};
use crate::stubs::{self, Interface};

/// The folder that replaces `lib` on the loader's path.
pub fn runtime_dir(platform: Platform) -> String {
    format!("{}/runtime", target_dir(platform))
}

pub fn place_stubs(layout: &mut Layout, plan: &Plan) -> Result<()> {
    let is_stub = |path: &String, _: &mut Item| path.ends_with(stubs::SUFFIX);
    let written: Vec<_> = layout.items.extract_if(.., is_stub).collect();
    let mut libraries = BTreeSet::new();
    for (path, _) in &written {
        libraries.insert(path.trim_end_matches(stubs::SUFFIX).to_owned());
    }
    let old_names = remove_links_to(layout, libraries);
    let mut interfaces = Vec::new();
    for (path, stub) in written {
        interfaces.extend(place_stub(layout, &path, stub, plan)?);
    }
    // What is built for a target does not run here.
    if plan.target.is_none() {
        loadable::add_elf_stubs(layout, interfaces, plan);
    }
    correct_cmake_files(layout, &old_names)
}

/// Returns the paths of the `libraries` and of the links that led to them.
fn remove_links_to(layout: &mut Layout, mut libraries: BTreeSet<String>) -> BTreeSet<String> {
    loop {
        let dangles = |_: &String, item: &mut Item| match item {
            Item::Link(target) => libraries.contains(target),
            _ => false,
        };
        let removed: Vec<_> = layout.items.extract_if(.., dangles).collect();
        if removed.is_empty() {
            return libraries;
        }
        libraries.extend(removed.into_iter().map(|(link, _)| link));
    }
}

/// Returns the library's interface, if programs can ask the loader for it.
fn place_stub(
    layout: &mut Layout,
    path: &str,
    stub: Item,
    plan: &Plan,
) -> Result<Option<Interface>> {
    let (Item::Stored(file, _), Some((dir, name))) = (&stub, path.rsplit_once('/')) else {
        return Ok(None);
    };
    let bytes = std::fs::read(file).cannot("read", file)?;
    let interface = stubs::interface_of(name.trim_end_matches(stubs::SUFFIX), &bytes).ok();
    let name = unversioned(name);
    let stub_path = format!("{dir}/stubs/{name}");
    layout.add_if_absent(stub_path.clone(), stub);

    let Some(interface) = interface else {
        return Ok(None);
    };
    let soname = String::from_utf8_lossy(&interface.soname).into_owned();
    // The soname is text from outside, and is about to be a file's name.
    if !text::is_plain_name(&soname) {
        return Ok(None);
    }
    // A program's RUNPATH often names `lib`.
    if soname != name {
        layout.link_if_present(&format!("{dir}/{name}"), &stub_path);
    }
    if path.starts_with(&target_dir(plan.built_for())) {
        layout.link_if_present(&format!("{LINK_STUBS}/{soname}"), &stub_path);
    }
    Ok(Some(interface))
}

/// `libcublas.so` for `libcublas.so.13`.
fn unversioned(name: &str) -> String {
    match name.split_once(".so.") {
        Some((stem, _version)) => format!("{stem}.so"),
        None => name.to_owned(),
    }
}

/// A CMake package names a library's versioned file, and fails if that is missing.
fn correct_cmake_files(layout: &mut Layout, old_paths: &BTreeSet<String>) -> Result<()> {
    let mut cmake_files: Vec<_> = layout.items.keys().cloned().collect();
    cmake_files.retain(|path| path.ends_with(".cmake") && path.contains("/lib/cmake/"));
    for file in cmake_files {
        layout.edit_text(&file, |text| {
            let mut text = text.to_owned();
            for path in old_paths {
                let name = paths::file_name(path);
                text = text.replace(&format!("/{name}\""), &format!("/{}\"", unversioned(name)));
                // As the last of the names that it searches for.
                text = text.replace(&format!(" {name})"), &format!(" {})", unversioned(name)));
            }
            text
        })?;
    }
    Ok(())
}

pub fn add_runtime_dir(layout: &mut Layout, platform: Platform) {
    let lib = format!("{}/lib", target_dir(platform));
    let runtime = runtime_dir(platform);
    let mut copies = Vec::new();
    for path in layout.below(&lib) {
        let Some(name) = shared_library_in(&lib, path) else {
            continue;
        };
        let copy = match &layout.items[path] {
            Item::Link(target) => match shared_library_in(&lib, target) {
                Some(target) => Item::Link(format!("{runtime}/{target}")),
                None => continue,
            },
            file => file.clone(),
        };
        copies.push((format!("{runtime}/{name}"), copy));
    }
    for (path, copy) in copies {
        layout.add_if_absent(path, copy);
    }
}

/// The file's name, if `path` is a shared library directly in `dir`.
fn shared_library_in<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    let (parent, name) = path.rsplit_once('/')?;
    (parent == dir && unversioned(name).ends_with(".so")).then_some(name)
}
