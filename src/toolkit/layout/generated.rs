//! What installers add to the packages' files: links, pkg-config files and version.json.

use std::path::Path;

use serde_json::json;

use super::linux::target_dir;
use super::{Item, LINK_STUBS, Layout, RUNTIME_STUBS};
use crate::base::error::{IoResult, Result};
use crate::catalog::component_id;
use crate::catalog::components;
use crate::model::Plan;

pub fn add(layout: &mut Layout, plan: &Plan) {
    if plan.external.is_none() {
        layout.add_if_absent("version.json".into(), version_json(plan));
    }
    if plan.platform.is_windows() {
        return;
    }
    let own = target_dir(plan.platform);
    for (link, dir) in [("include", "include"), ("lib64", "lib"), ("lib", "lib")] {
        link_to(layout, link, &format!("{own}/{dir}"));
    }
    if layout.has(&format!("{own}/include/cupti.h")) && !layout.has("extras/CUPTI") {
        link_to(layout, "extras/CUPTI/include", &format!("{own}/include"));
        link_to(layout, "extras/CUPTI/lib64", &format!("{own}/lib"));
    }
    for dir in [
        format!("{own}/lib"),
        format!("{}/lib", target_dir(plan.built_for())),
        "nvvm/lib64".into(),
    ] {
        unversioned_libraries(layout, &dir);
    }
    stubs(layout, plan);
    pkg_config(layout, plan);
}

fn link_to(layout: &mut Layout, link: &str, target: &str) {
    if layout.has(target) {
        layout.add_if_absent(link.to_owned(), Item::Link(target.to_owned()));
    }
}

/// Wheels have only `libx.so.1`, which the linker does not look for.
fn unversioned_libraries(layout: &mut Layout, dir: &str) {
    let libraries: Vec<_> = layout
        .below(dir)
        .filter(|path| !path[dir.len() + 1..].contains('/'))
        .cloned()
        .collect();
    for library in libraries {
        if let Some((stem, _)) = library.split_once(".so.") {
            link_to(layout, &format!("{stem}.so"), &library);
        }
    }
}

fn stubs(layout: &mut Layout, plan: &Plan) {
    for (dir, name, platform) in [
        (LINK_STUBS, "libcuda.so", plan.built_for()),
        (RUNTIME_STUBS, "libcuda.so", plan.platform),
        (RUNTIME_STUBS, "libnvidia-ml.so", plan.platform),
    ] {
        let path = format!("{dir}/{name}.1");
        match plan
            .external
            .as_ref()
            .map(|external| std::fs::read(external.dir.join("lib64/stubs").join(name)))
        {
            Some(stub) => stub
                .into_iter()
                .for_each(|bytes| layout.add_if_absent(path.clone(), Item::Written(bytes))),
            None => link_to(
                layout,
                &path,
                &format!("{}/lib/stubs/{name}", target_dir(platform)),
            ),
        }
    }
}

/// Each file goes by `cudart-12.6`, as NVIDIA has it, and by `cudart`.
fn pkg_config(layout: &mut Layout, plan: &Plan) {
    let (line, target) = (plan.release.major_minor(), target_dir(plan.platform));
    for library in plan
        .packages
        .iter()
        .flat_map(|package| &components().get(&component_id(package)).pkg_config)
    {
        let dirs = ["lib", "lib/stubs"].into_iter();
        let Some(dir) = dirs
            .into_iter()
            .find(|dir| layout.has(&format!("{target}/{dir}/lib{library}.so")))
        else {
            continue;
        };
        let text = format!(
            "cudaroot=${{pcfiledir}}/..\nlibdir=${{cudaroot}}/{target}/{dir}\nincludedir=${{cudaroot}}/{target}/include\n\n\
             Name: {library}\nDescription: CUDA's {library} library\nVersion: {line}\n\
             Libs: -L${{libdir}} -l{library}\nCflags: -I${{includedir}}\n"
        );
        layout.add_if_absent(
            format!("pkgconfig/{}-{line}.pc", library.to_lowercase()),
            Item::Written(text.into_bytes()),
        );
    }
    for file in layout.below("pkgconfig").cloned().collect::<Vec<_>>() {
        if let Some(stem) = file.strip_suffix(&format!("-{line}.pc")) {
            link_to(layout, &format!("{stem}.pc"), &file);
        }
    }
}

/// A package's pkg-config file, pointing at wherever the toolkit is.
pub fn relocatable(file: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file).cannot("read", file)?;
    let rewrite = |line: &str| match line.split_once('=') {
        Some((name @ ("cudaroot" | "prefix"), _)) => format!("{name}=${{pcfiledir}}/..\n"),
        Some(("libdir", dir)) if dir.starts_with('/') || dir.ends_with("-gnu") => {
            "libdir=${pcfiledir}/../lib64\n".into()
        }
        Some(("includedir", dir)) if dir.starts_with('/') => {
            "includedir=${pcfiledir}/../include\n".into()
        }
        _ => format!("{line}\n"),
    };
    Ok(String::from_utf8_lossy(&bytes)
        .lines()
        .map(rewrite)
        .collect::<String>()
        .into_bytes())
}

fn version_json(plan: &Plan) -> Item {
    let mut json = json!({ "cuda": { "name": "CUDA SDK", "version": plan.release } });
    for package in plan
        .packages
        .iter()
        .filter(|package| !package.is_installer() && package.name != "cuda")
    {
        json[&package.name] = json!({ "name": package.name, "version": package.version });
    }
    Item::Written(format!("{json:#}\n").into_bytes())
}
