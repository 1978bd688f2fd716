//! Says which libraries cannot run here, or that `link-only` would pay.

use super::Toolkit;
use super::finding::Finding;
use crate::base::text;
use crate::base::vars::Vars;
use crate::catalog::link_only::library_of;
use crate::machine::Driver;
use crate::model::{Listing, Plan};
use crate::request::{LinkOnly, Request};
use crate::select::link_only_ids;

const WORTH_SUGGESTING_BYTES: u64 = 1_000_000_000;

pub fn check(plan: &Plan, has_runtime_stubs: bool) -> Option<Finding> {
    let stubbed = plan.link_only();
    let example = stubbed.first()?;
    let effect = if has_runtime_stubs {
        "Programs that link against these start here, but every call to them fails."
    } else {
        "Programs link against these, but cannot run them here. \
         Without a GPU, `runtime-stubs: true` lets such a program start."
    };
    let message = format!(
        "Link-only: {}. {effect} `link-only: -{example}` would keep that one whole.",
        text::list(&stubbed)
    );
    Some(Finding::note("link-only", message))
}

/// The size of the files in a toolkit's `listing` that `link-only: true` would do without.
fn avoidable_size(plan: &Plan, listing: &Listing) -> u64 {
    let ids = Vec::from_iter(link_only_ids(plan, &LinkOnly::Except(Vec::new())));
    let mut size = 0u64;
    if !ids.is_empty() {
        for (path, info) in &listing.files {
            if library_of(&ids, path).is_some() {
                size = size.saturating_add(info.size);
            }
        }
    }
    size
}

/// A line for a job that has not thought of `link-only`, and has no GPU to run much on.
pub fn suggestion(toolkit: &Toolkit, request: &Request, vars: &Vars) -> Option<String> {
    if toolkit.plan.has_link_only() {
        return None;
    }
    let listing = toolkit.listing.as_ref()?;
    suggestion_for(avoidable_size(&toolkit.plan, listing), request, vars)
}

fn suggestion_for(avoidable_size: u64, request: &Request, vars: &Vars) -> Option<String> {
    if request.link_only.is_some()
        || avoidable_size <= WORTH_SUGGESTING_BYTES
        || Driver::detect(vars).is_some()
    {
        return None;
    }
    Some(format!(
        "This job installed {} of GPU libraries on a machine with no GPU. If it only compiles and \
         links, `link-only: true` is faster and takes far less of the cache.",
        text::size(avoidable_size)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FileInfo;
    use crate::request::Inputs;

    #[test]
    fn only_the_libraries_that_would_go_are_counted() {
        let lockfile = include_str!("../../tests/stored/cuda.lock");
        let lockfile: serde_yaml::Value = serde_yaml::from_str(lockfile).unwrap();
        let plan: Plan = serde_yaml::from_value(lockfile["plans"][0].clone()).unwrap();
        let mut listing = Listing::default();
        for (path, size) in [
            ("lib/libcublas.so.12", 1),
            ("lib/libcudnn_ops_static.a", 10),
            ("lib/stubs/libcublas.so", 100),
            ("lib/libcudart.so.12", 1000),
        ] {
            let info = FileInfo {
                size,
                mtime: 0,
                blake3: blake3::hash(b"").into(),
                executable: false,
            };
            listing.files.insert(path.into(), info);
        }
        assert_eq!(avoidable_size(&plan, &listing), 11);
    }

    #[test]
    fn it_is_suggested_above_a_gigabyte_unless_the_input_was_given() {
        let vars = Vars::default();
        let inputs = Inputs {
            root: Some("root".into()),
            ..Inputs::default()
        };
        let mut request = Request::new(&inputs, &vars).unwrap();
        let line = suggestion_for(1_800_000_000, &request, &vars).unwrap();
        assert!(line.contains("1.8 GB") && line.contains("`link-only: true`"));
        assert_eq!(suggestion_for(1_000_000_000, &request, &vars), None);
        request.link_only = Some(LinkOnly::Off);
        assert_eq!(suggestion_for(1_800_000_000, &request, &vars), None);
    }
}
