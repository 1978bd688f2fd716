//! What a linker needs and wheels lack: Windows' import libraries, and the paths of a target's files.

use std::fs::File;

use lazy_regex::{Lazy, Regex, lazy_regex};
use tracing::debug;

use super::tree::{Item, Layout};
use crate::base::error::{IoResult, Result};
use crate::base::{paths, text};
use crate::model::Platform;
use crate::store::Entry;
use crate::stubs::{self, StubOutcome};

/// Captures `nvrtc` in `nvrtc64_130_0.dll`. It does not match `nvrtc64_130_0.alt.dll`.
static DLL_NAME: Lazy<Regex> = lazy_regex!(r"^([\w-]+?)(?:64)?(?:_[\d._]+)?\.dll$");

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
