//! Removes a package's packaging from its paths, leaving `bin/`, `include/`, `lib/` and the like.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{component_id, moved_in_wheel};
use crate::model::{Listing, Package, Product, Recipe, Version};

pub struct Unwrapper<'a> {
    package: &'a Package,
    is_nvvm: bool,
    /// The folder that holds all of an archive.
    top: Option<&'a str>,
    /// Of folders such as `lib/11` and `lib/12`, the one for this CUDA.
    variant: Option<Version>,
}

/// A path such as `lib/12/libcutensor.so`.
struct InVariant<'a> {
    dir: &'a str,
    variant: Version,
    rest: &'a str,
}

impl<'a> Unwrapper<'a> {
    pub fn new(package: &'a Package, cuda: &Version, listing: &'a Listing) -> Result<Self> {
        let mut unwrapper = Self {
            package,
            is_nvvm: component_id(package) == "nvvm",
            top: top_folder(listing),
            variant: None,
        };
        if package.product != Product::Cuda {
            unwrapper.variant = unwrapper.choose_variant(cuda, listing)?;
        }
        let is_own = package.downloads.iter().any(|download| download.own);
        if is_own && !unwrapper.yields("include/cudnn.h", listing) {
            let hint = "name a cuDNN archive as NVIDIA packs it, \
                        with include and lib at its top or in one folder";
            return Err(Error::request("`cudnn-archive` has no include/cudnn.h").hint(hint));
        }
        Ok(unwrapper)
    }

    fn yields(&self, wanted: &str, listing: &Listing) -> bool {
        let mut paths = listing.files.keys().chain(listing.links.keys());
        paths.any(|path| self.unwrap(path).as_deref() == Some(wanted))
    }

    /// The one for this very X.Y, else the one for all of X, else the newest of X.
    fn choose_variant(&self, cuda: &Version, listing: &Listing) -> Result<Option<Version>> {
        let mut variants = BTreeSet::new();
        for path in listing.files.keys().filter_map(|path| self.strip(path)) {
            variants.extend(split_variant(&path).map(|found| found.variant));
        }
        if variants.is_empty() {
            return Ok(None);
        }
        let exact = variants.get(&cuda.major_minor());
        let whole_major = variants.get(&cuda.truncated(1));
        let newest = variants
            .iter()
            .rfind(|variant| variant.major() == cuda.major());
        if let Some(chosen) = exact.or(whole_major).or(newest) {
            return Ok(Some(chosen.clone()));
        }
        let Package { name, version, .. } = self.package;
        let built_for = text::list(&variants);
        let cuda = cuda.major_minor();
        Err(Error::request(format!(
            "{name} {version} is built for CUDA {built_for}, not {cuda}"
        ))
        .hint("choose another version of it"))
    }

    pub fn unwrap(&self, path: &str) -> Option<String> {
        let path = self.strip(path)?;
        let (Some(chosen), Some(found)) = (&self.variant, split_variant(&path)) else {
            return Some(path);
        };
        if found.variant != *chosen {
            return None;
        }
        Some(format!("{}/{}", found.dir, found.rest))
    }

    fn strip(&self, path: &str) -> Option<String> {
        match (&self.package.recipe, self.top) {
            (Recipe::Wheel(_), _) => self.strip_wheel(path),
            (Recipe::Deb, _) => self.strip_deb(path),
            (Recipe::Archive, Some(top)) => {
                Some(path.strip_prefix(top)?.strip_prefix('/')?.to_owned())
            }
            _ => Some(path.to_owned()),
        }
    }

    fn strip_wheel(&self, path: &str) -> Option<String> {
        let (top, mut rest) = path.split_once('/')?;
        let name = path.rsplit('/').next()?;
        if top.ends_with(".dist-info") {
            let is_licence = name.to_lowercase().starts_with("license");
            return is_licence.then(|| "LICENSE".to_owned());
        }
        if top == "nvidia" {
            // The next folder is the project's or the release's: `cublas`, `cu13`.
            rest = rest.split_once('/')?.1;
        }
        if path.contains("/.metadata/") || name == "__init__.py" {
            return None;
        }
        let rest = moved_in_wheel(self.package, rest).replace("bin/x86_64/", "bin/x64/");
        if self.is_nvvm && !rest.starts_with("nvvm/") {
            return Some(format!(
                "nvvm/{}",
                rest.replace("lib/libnvvm", "lib64/libnvvm")
            ));
        }
        Some(rest)
    }

    fn strip_deb(&self, path: &str) -> Option<String> {
        if let Some(rest) = path.strip_prefix("opt/") {
            // ROCm keeps its own layout, in a folder of the toolkit.
            return Some(format!("rocm/{}", rest.split_once('/')?.1));
        }
        if let Some(rest) = path.strip_prefix("usr/local/cuda-") {
            return Some(rest.split_once('/')?.1.to_owned());
        }
        let architecture = format!("/{}/", self.package.platform.triple());
        let rest = path.strip_prefix("usr/")?.replace(&architecture, "/");
        if rest.split_once('/')?.0 != "share" {
            return Some(rest);
        }
        rest.ends_with("/copyright").then(|| "LICENSE".to_owned())
    }
}

/// The one folder that holds every file, unless it is `include` or the like.
fn top_folder(listing: &Listing) -> Option<&str> {
    let mut tops = BTreeSet::new();
    for path in listing.files.keys() {
        tops.insert(path.split_once('/')?.0);
    }
    // The Finder adds this folder to a zip.
    tops.remove("__MACOSX");
    let top = tops.pop_first()?;
    let is_content = ["bin", "include", "lib", "lib64"].contains(&top);
    if tops.is_empty() && !is_content {
        Some(top)
    } else {
        None
    }
}

fn split_variant(path: &str) -> Option<InVariant<'_>> {
    let (dir, rest) = path.split_once('/')?;
    if !["lib", "bin", "include"].contains(&dir) {
        return None;
    }
    let (variant, rest) = rest.split_once('/')?;
    Some(InVariant {
        dir,
        variant: variant.parse().ok()?,
        rest,
    })
}
