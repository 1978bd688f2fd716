//! Which libraries `link-only` applies to. An `id` is that of a component or a product.

use super::{components, library};
use crate::base::paths;
use crate::model::Product;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LibraryKind {
    Shared,
    Dll,
    Static,
}

pub fn applies_to(id: &str) -> bool {
    !stems(id).is_empty()
}

/// How the names of its libraries start, after any `lib`.
pub fn stems(id: &str) -> &'static [String] {
    match components().components.get(id) {
        Some(component) => &component.link_only,
        None => &library(&Product::named(id)).link_only,
    }
}

/// What it needs in order to run.
pub fn needs(id: &str) -> &'static [String] {
    match components().components.get(id) {
        Some(component) => &component.needs,
        None => &library(&Product::named(id)).needs,
    }
}

/// The kind of the file at `path`, if it is a library of one of the `ids` that holds real code.
pub fn library_of(ids: &[String], path: &str) -> Option<LibraryKind> {
    let name = paths::file_name(path);
    let bare_name = name.strip_prefix("lib").unwrap_or(name);
    let mut stems = ids.iter().flat_map(|id| stems(id));
    if !stems.any(|stem| bare_name.starts_with(stem)) || path.contains("/stubs/") {
        return None;
    }
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if unversioned.ends_with(".so") {
        return Some(LibraryKind::Shared);
    }
    if name.ends_with(".dll") {
        return Some(LibraryKind::Dll);
    }
    // Other archives, such as NVSHMEM's device code, have no shared library to stand in for them.
    if name.contains("_static") && (name.ends_with(".a") || name.ends_with(".lib")) {
        return Some(LibraryKind::Static);
    }
    None
}

/// Whether it is the runtime, or one of the GPU libraries of a CUDA release.
pub fn is_of_cuda(library: &str) -> bool {
    let all: Vec<_> = components().names().map(str::to_owned).collect();
    let is_runtime = library.starts_with("libcudart.so") || library.starts_with("cudart64_");
    is_runtime || library_of(&all, library).is_some()
}

#[cfg(test)]
mod tests {
    use super::LibraryKind::{Dll, Shared, Static};
    use super::*;

    #[test]
    fn libraries_are_told_by_their_real_names() {
        let ids = ["cublas", "nvrtc", "nvshmem", "cudnn"].map(String::from);
        for (path, kind) in [
            ("lib/libcublasLt.so.13.1.0.3", Some(Shared)),
            ("lib/libnvblas.so.13", Some(Shared)),
            ("lib/libnvrtc-builtins.alt.so.13.0.88", Some(Shared)),
            ("lib/nvshmem_bootstrap_uid.so.3.0.0", Some(Shared)),
            ("bin/x64/cublas64_13.dll", Some(Dll)),
            ("lib/libnvrtc_static.alt.a", Some(Static)),
            ("lib/libcudnn_static_v8.a", Some(Static)),
            ("lib/x64/nvrtc_static.lib", Some(Static)),
            ("lib/x64/cublas.lib", None),
            ("lib/stubs/libcublas.so", None),
            ("lib/libnvshmem_device.a", None),
            ("lib/libcudart.so.13", None),
            ("include/cublas_v2.h", None),
        ] {
            assert_eq!(library_of(&ids, path), kind, "{path}");
        }
    }
}
