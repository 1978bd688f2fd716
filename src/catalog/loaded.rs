//! What NVIDIA's libraries load by name, which their files do not list.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::load;

/// Both the `library` and the results are names without `lib` or a version. A result may end in `*`.
pub fn loaded_by(library: &str) -> &'static [String] {
    static FACTS: LazyLock<BTreeMap<String, Vec<String>>> =
        LazyLock::new(|| load(include_str!("../../catalog/loaded-by-name.yaml")));
    FACTS.get(library).map_or(&[], Vec::as_slice)
}
