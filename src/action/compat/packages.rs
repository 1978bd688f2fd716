//! Translates the other actions' package names into our components, by catalog/compat.yaml.

use std::collections::{BTreeMap, BTreeSet};

use tracing::debug;

use crate::catalog::{self, components};

#[derive(Default)]
pub struct Translation {
    /// Words for the `components` input, each once, in the order in which they were asked for.
    pub components: Vec<String>,
    /// What was asked for and is never installed, such as "the driver".
    pub left_out: BTreeSet<String>,
}

impl Translation {
    /// Adds what a package stands for. Some stand both for components and for something that is
    /// left out, as `runtime` does for the libraries and the driver.
    pub fn add(&mut self, typed: &str) {
        let facts = catalog::compat();
        let name = plain_name(typed);
        let id = components().id_of(typed);
        let equivalent = facts.packages.get(&name);
        let is_installable = equivalent.is_some() || is_component(&id);

        let left_out = if is_installable {
            left_out_by_whole_name(typed, &facts.left_out)
        } else {
            left_out_by_prefix(&name, &facts.left_out)
        };
        if let Some(what) = left_out {
            debug!("`{typed}` asks for {what}, which is left out");
            self.left_out.insert(what.to_owned());
        }
        // apt's `cuda` is the whole toolkit and the driver.
        if name == "cuda" {
            self.left_out.insert("the driver".to_owned());
        }

        if let Some(equivalent) = equivalent {
            for component in equivalent.split_whitespace() {
                self.add_component(component.to_owned());
            }
        } else if left_out.is_none() {
            self.add_component(id);
        }
    }

    /// Adds a package as an optional component, and ignores one that is no component.
    pub fn add_if_available(&mut self, typed: &str) {
        let id = components().id_of(typed);
        if is_component(&id) {
            self.add_component(format!("{id}?"));
        } else {
            debug!("ignoring `{typed}`, which is not a component");
        }
    }

    fn add_component(&mut self, component: String) {
        if !self.components.contains(&component) {
            self.components.push(component);
        }
    }
}

/// Whether apt installs the driver's libraries with this package.
pub fn depends_on_driver(typed: &str) -> bool {
    catalog::compat()
        .depend_on_driver
        .contains(&plain_name(typed))
}

/// Each thing that is never installed, with the prefixes of the packages that hold it.
type LeftOut = BTreeMap<String, Vec<String>>;

fn left_out_by_prefix<'a>(name: &str, left_out: &'a LeftOut) -> Option<&'a str> {
    for (what, prefixes) in left_out {
        if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            return Some(what);
        }
    }
    None
}

/// For a name that we can install, a prefix says too little: `opencl` starts with `open`, which
/// is the driver. A development package, such as `driver-dev`, is never left out.
fn left_out_by_whole_name<'a>(typed: &str, left_out: &'a LeftOut) -> Option<&'a str> {
    if typed.contains("dev") {
        return None;
    }
    let name = plain_name(typed);
    for (what, names) in left_out {
        if names.contains(&name) {
            return Some(what);
        }
    }
    None
}

fn is_component(id: &str) -> bool {
    components().components.contains_key(id)
}

/// The name as the catalog spells it: `cuda-libraries-dev-12-6` becomes `libraries`.
fn plain_name(typed: &str) -> String {
    let name = typed.to_lowercase().replace('-', "_");
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == '.');
    unversioned
        .trim_start_matches("cuda_")
        .trim_end_matches("_devel")
        .trim_end_matches("_dev")
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_gives_components_or_is_left_out_or_both() {
        for (typed, components, left_out) in [
            ("libcublas-dev-12-6", "cublas", ""),
            ("opencl", "opencl", ""),
            ("nsight_nvtx", "nvtx? nsight_nvtx?", ""),
            ("no-such-package", "no_such_package", ""),
            ("Display.Driver", "", "the driver"),
            ("nsight-compute", "nsight_compute?", ""),
            ("nsight_vse", "", "Nsight"),
            ("runtime", "libraries opencl? nvgraph?", "the driver"),
        ] {
            let mut translation = Translation::default();
            translation.add(typed);
            assert_eq!(translation.components.join(" "), components, "{typed}");
            let found = Vec::from_iter(translation.left_out);
            assert_eq!(found.join(" "), left_out, "{typed}");
        }
    }
}
