//! A package: what is downloaded for one store entry, and how that becomes files.

use serde::{Deserialize, Serialize};

use super::{Download, Platform, Product};
use crate::base::text;

/// Raise this when the same archive would now unpack to another tree. It is part of every key.
const UNPACK_REVISION: u32 = 1;
/// The same for the stubs that we write, and the keys of link-only packages.
const STUB_REVISION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Package {
    /// As NVIDIA's manifest spells it.
    pub name: String,
    pub version: String,
    pub product: Product,
    /// The label of the manifest that lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    pub platform: Platform,
    #[serde(with = "serde_yaml::with::singleton_map")]
    pub recipe: Recipe,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_static: bool,
    /// The components or products in it whose libraries are replaced by stubs, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub link_only: Vec<String>,
    /// Exactly one, except that an installer is followed by its patches.
    pub downloads: Vec<Download>,
}

/// How a package's downloads become files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recipe {
    Archive,
    Deb,
    /// With the project's name.
    Wheel(String),
    Runfile,
    /// With its subpackages.
    WindowsInstaller(Vec<String>),
}

impl Package {
    pub fn new(product: &Product, platform: Platform, recipe: Recipe, download: Download) -> Self {
        Self {
            name: download.name.clone(),
            version: download.version.clone(),
            product: product.clone(),
            manifest: None,
            platform,
            recipe,
            without_static: false,
            link_only: Vec::new(),
            downloads: vec![download],
        }
    }

    pub fn is_installer(&self) -> bool {
        matches!(self.recipe, Recipe::Runfile | Recipe::WindowsInstaller(_))
    }

    pub fn is_wheel(&self) -> bool {
        matches!(self.recipe, Recipe::Wheel(_))
    }

    pub fn is_link_only(&self) -> bool {
        !self.link_only.is_empty()
    }

    /// The same downloads, with nothing left out.
    pub fn whole(&self) -> Self {
        Self {
            without_static: false,
            link_only: Vec::new(),
            ..self.clone()
        }
    }

    /// Only verified packages are cached. An installer counts as verified even with no digest in
    /// the plan, since its MD5 is looked up later.
    pub fn is_cacheable(&self) -> bool {
        self.is_installer() || self.downloads.iter().all(Download::has_digest)
    }

    /// The sum of the download sizes that are known.
    pub fn size(&self) -> Option<u64> {
        self.downloads
            .iter()
            .filter_map(|download| download.size)
            .reduce(u64::saturating_add)
    }

    /// What `select::key_of` makes of it, given the catalog's rules for it that have changed.
    pub fn key_under(&self, changed_rules: &[(String, String)]) -> String {
        let recipe = match &self.recipe {
            Recipe::Archive | Recipe::Deb => String::new(),
            Recipe::Wheel(project) => format!("{project} {} {}", self.version, self.platform),
            Recipe::Runfile => "runfile".to_owned(),
            Recipe::WindowsInstaller(subpackages) => subpackages.join(" "),
        };
        let downloads = text::list(self.downloads.iter().filter_map(Download::identity));
        let without_static = self.without_static;
        let mut facts = format!("{UNPACK_REVISION}\n{recipe}\n{without_static}\n{downloads}");
        if self.is_link_only() {
            facts += &format!("\nstubs {STUB_REVISION} of {}", text::list(&self.link_only));
        }
        for (name, value) in changed_rules {
            facts += &format!("\n{name}: {value}");
        }
        let hash = text::fingerprint(&facts);
        // Some cache servers convert keys to lower case.
        format!("{}-{}-{hash}", self.name, self.version)
            .to_lowercase()
            .replace(['+', '~'], "_")
    }

    /// Checks a package that a server or a file describes. An error says why it cannot be used.
    pub fn validate(&self) -> Result<(), String> {
        if self.recipe == Recipe::WindowsInstaller(Vec::new()) {
            return Err("it has no subpackages".into());
        }
        for name in self.names() {
            if !text::is_plain_name(name) {
                return Err(format!("`{name}` is not a plain name or version"));
            }
        }
        let has_too_many = self.downloads.len() > 1 && !self.is_installer();
        if self.downloads.is_empty() || has_too_many {
            return Err("it needs one download".into());
        }
        Ok(())
    }

    /// All its text that ends up in a path or on a command line.
    fn names(&self) -> Vec<&str> {
        let mut names = vec![&self.name, &self.version, self.product.name()];
        for download in &self.downloads {
            names.push(&download.name);
            names.push(&download.version);
        }
        names.extend(self.manifest.as_deref());
        names.extend(self.link_only.iter().map(String::as_str));
        match &self.recipe {
            Recipe::Wheel(project) => names.push(project),
            Recipe::WindowsInstaller(subpackages) => {
                names.extend(subpackages.iter().map(String::as_str))
            }
            Recipe::Archive | Recipe::Deb | Recipe::Runfile => {}
        }
        names
    }
}
