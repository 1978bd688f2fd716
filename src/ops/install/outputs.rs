//! The action's outputs, which are also the keys of `install --json`.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::Outcome;
use crate::catalog;
use crate::model::Download;
use crate::ops::container;
use crate::request::{Context, Request};

pub fn of(outcome: &Outcome, request: &Request, context: &Context) -> Map<String, Value> {
    let toolkit = &outcome.toolkit;
    let plan = &toolkit.as_fetched;
    let tag = format!("cu{}{}", plan.release.major(), plan.release.minor());
    let architectures: Vec<_> = catalog::architectures()
        .targets_of(&plan.release)
        .iter()
        .map(u32::to_string)
        .collect();
    let components = plan
        .downloads()
        .map(|download| component(download, context));
    let outputs = [
        ("cuda-version", json!(plan.release)),
        ("cuda-major-minor", json!(plan.release.major_minor())),
        ("cuda-tag", json!(tag)),
        ("cuda-path", path(Some(toolkit.dir().to_owned()))),
        ("nvcc-path", path(toolkit.nvcc())),
        ("libdevice-path", path(toolkit.libdevice())),
        ("stubs-path", path(toolkit.stubs())),
        (
            "runtime-library-path",
            path(Some(toolkit.runtime_libraries())),
        ),
        ("cudnn-version", json!(toolkit.cudnn_version())),
        ("architectures", json!(architectures.join(";"))),
        (
            "host-compiler",
            path(outcome.readiness.host_compiler.path.clone()),
        ),
        (
            "msvc-toolset",
            json!(outcome.readiness.host_compiler.msvc_toolset()),
        ),
        (
            "cibuildwheel-environment",
            json!(container::cibuildwheel_environment(outcome, request)),
        ),
        ("source", json!(plan.source)),
        ("cache-hit", json!(outcome.cache_hit)),
        ("components", components.collect()),
    ];
    outputs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn path(path: Option<PathBuf>) -> Value {
    json!(path.map(|path| path.display().to_string()))
}

fn component(download: &Download, context: &Context) -> Value {
    let mut url = None;
    if download.url.is_some()
        && let Ok(location) = context.fetcher.locate_download(download)
    {
        url = Some(location.to_string());
    }
    json!({
        "name": download.name,
        "version": download.version,
        "url": url,
        "sha256": download.sha256,
        "size": download.size,
        "verified-by": download.verified_by,
    })
}
