//! Where the files of particular packages go. catalog/README.md has the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{component_id, load};
use crate::base::text;
use crate::model::{Package, Product, Recipe, Version};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileRules {
    own_folder: Option<String>,
    /// By the start of a platform's name.
    programs: BTreeMap<String, Vec<String>>,
    moves: BTreeMap<String, String>,
    wheel_moves: BTreeMap<String, String>,
    pub left_out: Vec<String>,
    pub left_out_when_link_only: Vec<String>,
    pub flat_on_windows: bool,
    pub cmake_needs_dlls: bool,
}

static NO_RULES: LazyLock<FileRules> = LazyLock::new(FileRules::default);

/// The rules are empty for a package with nothing particular, and for one that is no archive.
pub fn file_rules(package: &Package) -> &'static FileRules {
    if package.recipe != Recipe::Archive {
        return &NO_RULES;
    }
    rules_by_name(package)
}

/// Where a wheel's file goes. `path` is below the folder that has `bin`, `include` and `lib`.
pub fn moved_in_wheel(package: &Package, path: &str) -> String {
    apply_moves(&rules_by_name(package).wheel_moves, path)
}

fn rules_by_name(package: &Package) -> &'static FileRules {
    static ALL: LazyLock<BTreeMap<String, FileRules>> =
        LazyLock::new(|| load(include_str!("../../catalog/placement.yaml")));
    let rules = match &package.product {
        Product::Cuda => ALL.get(&component_id(package)),
        product => ALL.get(product.name()),
    };
    rules.unwrap_or(&NO_RULES)
}

fn apply_moves(moves: &BTreeMap<String, String>, path: &str) -> String {
    for (from, to) in moves {
        if let Some(rest) = path.strip_prefix(from)
            && (rest.is_empty() || rest.starts_with('/'))
        {
            return format!("{to}{rest}").trim_start_matches('/').to_owned();
        }
    }
    path.to_owned()
}

/// The value of a rule that adds nothing to a package's key.
pub fn first_rule(name: &str) -> &'static str {
    static ALL: LazyLock<BTreeMap<String, String>> =
        LazyLock::new(|| load(include_str!("../../catalog/first-rules.yaml")));
    ALL.get(name).map_or("", String::as_str)
}

/// In these methods, a `path` is one below the archive's top folder.
impl FileRules {
    /// All that decides [`Self::leaves_out`].
    pub fn describe_left_out(&self) -> String {
        if self.left_out.is_empty() {
            return String::new();
        }
        let moves = self.moves.iter().map(|(from, to)| format!("{from}>{to}"));
        format!("{} after {}", text::list(&self.left_out), text::list(moves))
    }

    pub fn leaves_out(&self, path: &str) -> bool {
        let moved = self.moved(path);
        let top = moved.split('/').next().unwrap_or_default();
        self.left_out.iter().any(|name| name == top)
    }

    pub fn moved(&self, path: &str) -> String {
        apply_moves(&self.moves, path)
    }

    /// Where a file of a package with a folder of its own goes. `None` for any other package.
    pub fn in_own_folder(&self, path: &str, package: &Package) -> Option<String> {
        let name = self.own_folder.as_ref()?;
        let version = Version::leading(&package.version)?.truncated(3);
        // Some archives have such a folder already, as `<name>/<version>`.
        let rest = match path.splitn(3, '/').collect::<Vec<_>>()[..] {
            [top, _version, rest] if top == name => rest,
            _ => path,
        };
        Some(format!("{name}-{version}/{rest}"))
    }

    /// The paths in the toolkit of the programs that belong on `PATH`.
    pub fn programs(&self, package: &Package) -> Vec<String> {
        let mut paths = Vec::new();
        for (platform, programs) in &self.programs {
            if package.platform.name().starts_with(platform) {
                for path in programs {
                    paths.push(self.in_own_folder(path, package).unwrap_or(path.clone()));
                }
            }
        }
        paths
    }
}
