//! What a linker needs and wheels lack: the driver's stubs, Windows' import libraries, and the
//! paths of a target's files.

use std::collections::BTreeSet;
use std::fs::{self, File};

use lazy_regex::{Lazy, Regex, lazy_regex};
use tracing::debug;

use super::linux::target_dir;
use super::tree::{Item, Layout};
use crate::base::error::{IoResult, Result};
use crate::base::{paths, text};
use crate::catalog::{DriverLibrary, sources};
use crate::model::Platform;
use crate::store::Entry;
use crate::stubs::{self, Interface, StubOutcome, SymbolBody};

/// Captures `nvrtc` in `nvrtc64_130_0.dll`. It does not match `nvrtc64_130_0.alt.dll`.
static DLL_NAME: Lazy<Regex> = lazy_regex!(r"^([\w-]+?)(?:64)?(?:_[\d._]+)?\.dll$");
const STUB_TEXT: &str = "this is a stub, not the driver's library";

/// From CUDA 13.2.1 on, the profile in nvcc's wheel names `include` and `lib`, which hold the
/// host's files. This gives it the paths that it has in a toolkit, which follow the target.
pub fn restore_target_paths(layout: &mut Layout, platform: Platform) -> Result<()> {
    if platform.is_windows() {
        return Ok(());
    }
    layout.edit_text("bin/nvcc.profile", |text| {
        text.replace("$(TOP)/include", "$(TOP)/$(_TARGET_DIR_)/include")
            .replace("-L$(TOP)/lib", "-L$(TOP)/$(_TARGET_DIR_)/lib")
    })
}

/// Gives each DLL of a wheel an import library, unless it has one. `place` maps the wheel's paths.
pub fn add_import_libraries(
    layout: &mut Layout,
    platform: Platform,
    entry: &Entry,
    place: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    for (file, info) in &entry.contents.listing.files {
        let dll = file.strip_suffix(stubs::SUFFIX).unwrap_or(file);
        let name = paths::file_name(dll);
        // The compiler's own DLLs lie elsewhere.
        if !name.ends_with(".dll") || !place(dll).is_some_and(|path| path.starts_with("bin/")) {
            continue;
        }
        let Some(library) = import_library_path(name, platform) else {
            continue;
        };
        if layout.owner(&library).is_some() {
            continue;
        }
        let stored = entry.path_of(file);
        let is_made_already = dll != file;
        if is_made_already {
            layout.add_if_absent(library, Item::Stored(stored, info.clone()));
            continue;
        }
        let mut content = File::open(&stored).cannot("read", &stored)?;
        match stubs::make(name, info.size, &mut content) {
            Ok(StubOutcome::Stub(bytes)) => layout.add_if_absent(library, Item::file(bytes)),
            Ok(StubOutcome::NotALibrary(_)) => debug!("{name} is not a DLL"),
            Err(failure) => debug!("{name} gets no import library: {failure:?}"),
        }
    }
    Ok(())
}

fn import_library_path(dll_name: &str, platform: Platform) -> Option<String> {
    let stem: String = text::find(&DLL_NAME, dll_name)?;
    Some(format!("lib/{}/{stem}.lib", platform.folder()))
}

fn include_and_stub_paths(library: &DriverLibrary, platform: Platform) -> (String, String) {
    if platform.is_windows() {
        let path = format!("lib/{}/{}", platform.folder(), library.import_library);
        return ("include".to_owned(), path);
    }
    let target = target_dir(platform);
    let name = library.soname.trim_end_matches(".1");
    (
        format!("{target}/include"),
        format!("{target}/lib/stubs/{name}"),
    )
}

/// Writes a stand-in for each of the driver's libraries whose headers the toolkit has.
pub fn add_driver_stubs(layout: &mut Layout, platform: Platform) -> Result<()> {
    for library in &sources().driver_libraries {
        let (include, path) = include_and_stub_paths(library, platform);
        if layout.has(&path) {
            continue;
        }
        let functions = declared_functions(layout, &include, library)?;
        if !functions.is_empty()
            && let Some(stub) = stub_of(library, platform, functions)
        {
            layout.add_if_absent(path, Item::file(stub));
        }
    }
    Ok(())
}

fn declared_functions(
    layout: &Layout,
    include: &str,
    library: &DriverLibrary,
) -> Result<BTreeSet<String>> {
    let mut headers = Vec::new();
    for name in &library.headers {
        if let Some(Item::Stored(file, _)) = layout.items.get(&format!("{include}/{name}")) {
            headers.extend(fs::read(file).cannot("read", file)?);
        }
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

fn stub_of(
    library: &DriverLibrary,
    platform: Platform,
    functions: BTreeSet<String>,
) -> Option<Vec<u8>> {
    if platform.is_windows() {
        return stubs::import_library_of(&library.dll, platform, functions).ok();
    }
    let mut bodies = Vec::new();
    for name in functions {
        if library.returns_text.as_ref() == Some(&name) {
            bodies.push((name, SymbolBody::ReturnsText(STUB_TEXT)));
        } else {
            bodies.push((name, SymbolBody::ReturnsNumber(library.stub_status)));
        }
    }
    stubs::write_elf(&Interface::of_functions(&library.soname, platform, bodies)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_library_has_the_name_that_nvidia_gives_it() {
        for (dll, stem) in [
            ("cublasLt64_13.dll", Some("cublasLt")),
            ("nvrtc64_130_0.dll", Some("nvrtc")),
            ("nvrtc64_130_0.alt.dll", None),
            ("nvJitLink_130_0.dll", Some("nvJitLink")),
            ("cudnn_ops64_9.dll", Some("cudnn_ops")),
            ("cupti64_2025.3.1.dll", Some("cupti")),
            ("cutensor.dll", Some("cutensor")),
        ] {
            assert_eq!(text::find::<String>(&DLL_NAME, dll).as_deref(), stem);
        }
    }
}
