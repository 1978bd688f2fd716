//! Stubs of the link-only libraries that programs can load, for `runtime-stubs`.

use std::collections::BTreeMap;

use super::driver::RUNTIME_STUBS;
use super::tree::{Item, Layout};
use crate::base::error::Result;
use crate::base::{paths, text};
use crate::catalog::headers::{self, HeaderPin};
use crate::catalog::link_only::{LibraryKind, library_of};
use crate::catalog::stub_results;
use crate::model::{Plan, Platform};
use crate::stubs::{self, Interface, SymbolBody, SymbolList};

/// On Linux the stubs are in this folder's `$LIB`. The loader expands that name, and auditwheel does
/// not, so it cannot copy one into a wheel.
pub const LIBRARY_STUBS: &str = "stubs/libraries";

const STUB_TEXT: &str = "this library is a stub, because of `link-only`";

/// `interfaces` are those of the stubs for linkers, and their sonames are plain names.
pub fn add_elf_stubs(layout: &mut Layout, interfaces: Vec<Interface>, plan: &Plan) {
    let ids = link_only_ids(plan);
    let pins: Vec<_> = ids.iter().flat_map(|id| headers::all_of(id)).collect();
    for mut interface in interfaces {
        let soname = String::from_utf8_lossy(&interface.soname).into_owned();
        add_other_versions(&mut interface, &soname, &pins);
        let results = results_for(&soname);
        let loadable = interface.into_loadable(Some(notice(&soname)), results);
        let Some(Ok(stub)) = loadable.as_ref().map(stubs::write_elf) else {
            continue;
        };
        // What `$LIB` stands for depends on the distribution.
        let path = format!("{LIBRARY_STUBS}/lib64/{soname}");
        layout.add_if_absent(path.clone(), Item::file(stub));
        for folder in ["lib".to_owned(), format!("lib/{}", plan.platform.triple())] {
            layout.link_if_present(&format!("{LIBRARY_STUBS}/{folder}/{soname}"), &path);
        }
    }
}

/// `LD_LIBRARY_PATH` beats the `RUNPATH` by which pip's libraries find each other. So PyTorch may
/// get a stub in place of a later version, and loads only if the stub has that one's symbols too.
fn add_other_versions(interface: &mut Interface, soname: &str, pins: &[HeaderPin]) {
    let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for pin in pins {
        for (name, file) in &pin.libraries {
            if file == soname {
                by_name.entry(name).or_default().push(pin);
            }
        }
    }
    for (name, pins) in by_name {
        let list = SymbolList {
            library: soname,
            lines: headers::symbols(name, &pins),
            is_versioned: pins.iter().any(|pin| !pin.unversioned),
        };
        list.add_to(interface);
    }
}

/// Writes a DLL for each import library of a link-only library, unless its own was kept.
pub fn add_dll_stubs(layout: &mut Layout, plan: &Plan) -> Result<()> {
    if plan.platform != Platform::WindowsX64 || plan.target.is_some() {
        return Ok(());
    }
    let ids = link_only_ids(plan);
    let mut import_libraries: Vec<_> = layout.below("lib/x64").cloned().collect();
    import_libraries.retain(|path| is_import_library_of(&ids, path));
    for path in import_libraries {
        let bytes = layout.read(&path)?.unwrap_or_default();
        for (dll, names) in stubs::imports_in(&bytes).unwrap_or_default() {
            let is_kept =
                layout.has(&format!("bin/{dll}")) || layout.has(&format!("bin/x64/{dll}"));
            if is_kept || !text::is_plain_name(&dll) {
                continue;
            }
            let result_of = results_for(&dll);
            let mut functions = BTreeMap::new();
            for name in names {
                let result = result_of(&name);
                functions.insert(name, result);
            }
            if let Ok(stub) = stubs::write_dll(&dll, &functions, Some(&notice(&dll))) {
                layout.add_if_absent(format!("{RUNTIME_STUBS}/{dll}"), Item::file(stub));
            }
        }
    }
    Ok(())
}

fn is_import_library_of(ids: &[String], path: &str) -> bool {
    let Some(stem) = paths::file_name(path).strip_suffix(".lib") else {
        return false;
    };
    library_of(ids, path) != Some(LibraryKind::Static)
        && library_of(ids, &format!("{stem}.dll")).is_some()
}

fn link_only_ids(plan: &Plan) -> Vec<String> {
    plan.link_only().into_iter().cloned().collect()
}

fn notice(library: &str) -> String {
    format!("setup-cuda: {library} is a stub because of `link-only`, so every call to it fails\n")
}

/// What each of a library's functions returns, by its name.
fn results_for(library: &str) -> impl Fn(&str) -> SymbolBody + use<> {
    let results = stub_results();
    let status = results.status_of(library);
    move |function| {
        if results.returns_text.contains(function) {
            SymbolBody::ReturnsText(STUB_TEXT)
        } else if results.returns_zero.contains(function) {
            SymbolBody::ReturnsNumber(0)
        } else {
            SymbolBody::ReturnsNumber(status)
        }
    }
}
