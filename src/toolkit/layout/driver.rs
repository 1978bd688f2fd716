//! Stand-ins for the driver's libraries: for linkers where wheels lack them, and for the loader.

use std::collections::{BTreeMap, BTreeSet};

use tracing::debug;

use super::linux::target_dir;
use super::tree::{Item, Layout};
use crate::base::error::Result;
use crate::base::files;
use crate::catalog::{DriverLibrary, sources};
use crate::model::{Plan, Platform};
use crate::stubs::{self, Interface, SymbolBody};

/// A folder for the loader, with the driver's libraries, and on Windows the link-only ones too.
pub const RUNTIME_STUBS: &str = "stubs/runtime";

const STUB_TEXT: &str = "this is a stub, not the driver's library";

/// Writes a stand-in for each of the driver's libraries whose headers the toolkit has.
pub fn add_link_stubs(layout: &mut Layout, platform: Platform) -> Result<()> {
    for library in &sources().driver_libraries {
        let path = link_stub_path(library, platform);
        if layout.has(&path) {
            continue;
        }
        let include = in_target(platform, "include");
        let functions =
            declared_functions(library, |name| layout.read(&format!("{include}/{name}")))?;
        if !functions.is_empty()
            && let Some(stub) = link_stub_of(library, platform, functions)
        {
            layout.add_if_absent(path, Item::file(stub));
        }
    }
    Ok(())
}

/// NVIDIA's own stubs would do for the loader. But a tool may copy one into what a user ships, and
/// only ours then gives way to the real driver.
pub fn add_runtime_stubs(layout: &mut Layout, plan: &Plan) -> Result<()> {
    for library in &sources().driver_libraries {
        let (name, stub) = match plan.platform {
            Platform::WindowsX64 => (&library.dll, loadable_dll(library, layout, plan)?),
            _ => (&library.soname, loadable_elf(library, layout, plan)?),
        };
        if let Some(stub) = stub {
            layout.add_if_absent(format!("{RUNTIME_STUBS}/{name}"), Item::file(stub));
        }
        // Otherwise `ldd` would report the stub's other name as "not found".
        layout.link_if_present(
            &format!("{RUNTIME_STUBS}/{}", link_name(library)),
            &format!("{RUNTIME_STUBS}/{}", library.soname),
        );
    }
    Ok(())
}

fn loadable_dll(library: &DriverLibrary, layout: &Layout, plan: &Plan) -> Result<Option<Vec<u8>>> {
    let read_header = |name: &str| read_in_toolkit(&format!("include/{name}"), layout, plan);
    let functions = declared_functions(library, read_header)?;
    if functions.is_empty() {
        return Ok(None);
    }
    Ok(stubs::write_dll(&library.dll, &with_results(functions, library), None).ok())
}

fn loadable_elf(library: &DriverLibrary, layout: &Layout, plan: &Plan) -> Result<Option<Vec<u8>>> {
    let path = format!("lib/stubs/{}", link_name(library));
    let Some(bytes) = read_in_toolkit(&path, layout, plan)? else {
        return Ok(None);
    };
    let interface = stubs::interface_of(&library.soname, &bytes)
        .inspect_err(|failure| debug!("{path} gives no runtime stub: {failure:?}"))
        .ok()
        .and_then(|interface| interface.into_loadable(None, |name| result_of(name, library)));
    let Some(mut interface) = interface else {
        return Ok(None);
    };
    // A script that copies what `ldd` lists keeps the soname, and drivers have this name too.
    interface.other_name = Some(link_name(library).into());
    Ok(stubs::write_elf(&interface).ok())
}

/// One of this platform's files in `include` or `lib`, whoever installed the toolkit.
fn read_in_toolkit(path: &str, layout: &Layout, plan: &Plan) -> Result<Option<Vec<u8>>> {
    let Some(external) = &plan.external else {
        return layout.read(&in_target(plan.platform, path));
    };
    let path = files::join(&external.dir, &path.replace("lib/", "lib64/"));
    Ok(std::fs::read(path).ok())
}

fn in_target(platform: Platform, path: &str) -> String {
    if platform.is_windows() {
        return path.to_owned();
    }
    format!("{}/{path}", target_dir(platform))
}

fn link_name(library: &DriverLibrary) -> &str {
    library.soname.trim_end_matches(".1")
}

fn link_stub_path(library: &DriverLibrary, platform: Platform) -> String {
    if platform.is_windows() {
        return format!("lib/{}/{}", platform.folder(), library.import_library);
    }
    in_target(platform, &format!("lib/stubs/{}", link_name(library)))
}

fn declared_functions(
    library: &DriverLibrary,
    read_header: impl Fn(&str) -> Result<Option<Vec<u8>>>,
) -> Result<BTreeSet<String>> {
    let mut headers = Vec::new();
    for name in &library.headers {
        headers.extend(read_header(name)?.unwrap_or_default());
    }
    let headers = String::from_utf8_lossy(&headers);
    let mut functions = stubs::functions_in(&headers, &library.marker);
    // Its declaration has the marker in the middle of its result's type.
    if let Some(name) = &library.returns_text
        && headers.contains(name)
    {
        functions.insert(name.clone());
    }
    Ok(functions)
}

fn link_stub_of(
    library: &DriverLibrary,
    platform: Platform,
    functions: BTreeSet<String>,
) -> Option<Vec<u8>> {
    if platform.is_windows() {
        return stubs::import_library_of(&library.dll, platform, functions).ok();
    }
    let functions = with_results(functions, library);
    stubs::write_elf(&Interface::of_functions(
        &library.soname,
        platform,
        functions,
    )?)
    .ok()
}

fn with_results(
    functions: BTreeSet<String>,
    library: &DriverLibrary,
) -> BTreeMap<String, SymbolBody> {
    let mut all = BTreeMap::new();
    for name in functions {
        let result = result_of(&name, library);
        all.insert(name, result);
    }
    all
}

fn result_of(function: &str, library: &DriverLibrary) -> SymbolBody {
    if library.returns_text.as_deref() == Some(function) {
        return SymbolBody::ReturnsText(STUB_TEXT);
    }
    SymbolBody::ReturnsNumber(library.stub_status)
}
