//! The action's outputs, which are also the keys of `install --json`.

use serde_json::{Map, Value, json};

use super::Outcome;
use crate::catalog;
use crate::model::Download;
use crate::request::Context;

pub fn of(outcome: &Outcome, context: &Context) -> Map<String, Value> {
    let (toolkit, plan) = (&outcome.toolkit, &outcome.toolkit.plan);
    let path =
        |path: Option<std::path::PathBuf>| json!(path.map(|path| path.display().to_string()));
    let architectures: Vec<_> = catalog::architectures(&plan.release)
        .iter()
        .map(u32::to_string)
        .collect();
    let component = |download: &Download| {
        let url = download
            .url
            .as_ref()
            .and_then(|_| context.fetcher.locate_download(download).ok());
        json!({
            "name": download.name,
            "version": download.version,
            "url": url.map(|location| location.to_string()),
            "sha256": download.sha256,
            "size": download.size,
            "verified-by": download.verified_by,
        })
    };
    let outputs = [
        ("cuda-version", json!(plan.release)),
        ("cuda-major-minor", json!(plan.release.major_minor())),
        (
            "cuda-tag",
            json!(format!(
                "cu{}{}",
                plan.release.major(),
                plan.release.minor()
            )),
        ),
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
        ("source", json!(plan.source)),
        ("cache-hit", json!(outcome.cache_hit)),
        ("components", plan.downloads().map(component).collect()),
    ];
    outputs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
