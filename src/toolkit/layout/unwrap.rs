//! Removes a package's packaging from its paths, leaving `bin/`, `include/`, `lib/` and the like.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::component_id;
use crate::model::Product;
use crate::model::{Listing, Package, Recipe, Version};

pub struct Unwrapper<'a> {
    package: &'a Package,
    is_nvvm: bool,
    /// The folder that holds all of an archive.
    top: Option<&'a str>,
    /// Of folders such as `lib/11` and `lib/12`, the one for this CUDA.
    variant: Option<String>,
}

impl<'a> Unwrapper<'a> {
    pub fn new(package: &'a Package, cuda: &Version, listing: &'a Listing) -> Result<Self> {
        let tops = || {
            listing
                .files
                .keys()
                .map(|path| path.split_once('/').map(|(top, _)| top))
        };
        // The Finder adds a folder of its own to a zip.
        let top = tops().find(|top| *top != Some("__MACOSX")).flatten();
        let top = top.filter(|top| !["bin", "include", "lib", "lib64"].contains(top));
        let top =
            top.filter(|top| tops().all(|other| other == Some(top) || other == Some("__MACOSX")));
        let mut unwrapper = Self {
            package,
            is_nvvm: component_id(package) == "nvvm",
            top,
            variant: None,
        };
        if package.product != Product::Cuda {
            unwrapper.variant = unwrapper.choose_variant(cuda, listing)?;
        }
        let has_header = |path: &String| {
            unwrapper
                .unwrap(path)
                .is_some_and(|path| path == "include/cudnn.h")
        };
        if package.downloads.iter().any(|download| download.own)
            && !listing
                .files
                .keys()
                .chain(listing.links.keys())
                .any(has_header)
        {
            return Err(Error::request("`cudnn-archive` has no include/cudnn.h").hint(
                "name a cuDNN archive as NVIDIA packs it, with include and lib at its top or in one folder",
            ));
        }
        Ok(unwrapper)
    }

    fn choose_variant(&self, cuda: &Version, listing: &Listing) -> Result<Option<String>> {
        let paths = listing.files.keys().filter_map(|path| self.strip(path));
        let mut variants: Vec<Version> = paths
            .filter_map(|path| split_variant(&path)?.1.parse().ok())
            .collect();
        variants.sort();
        variants.dedup();
        let of_major = || {
            variants
                .iter()
                .filter(|variant| variant.major() == cuda.major())
        };
        let exact = of_major().find(|variant| **variant == cuda.major_minor());
        match exact
            .or(of_major().find(|variant| variant.numbers().len() == 1))
            .or(of_major().next_back())
        {
            None if !variants.is_empty() => {
                let Package { name, version, .. } = self.package;
                Err(Error::request(format!(
                    "{name} {version} is built for CUDA {}, not {}",
                    text::list(&variants),
                    cuda.major_minor()
                ))
                .hint("choose another version of it"))
            }
            chosen => Ok(chosen.map(Version::to_string)),
        }
    }

    pub fn unwrap(&self, path: &str) -> Option<String> {
        let path = self.strip(path)?;
        match (&self.variant, split_variant(&path)) {
            (Some(chosen), Some((dir, variant, rest))) => {
                (variant == chosen).then(|| format!("{dir}/{rest}"))
            }
            _ => Some(path),
        }
    }

    fn strip(&self, path: &str) -> Option<String> {
        match &self.package.recipe {
            Recipe::Wheel(_) => self.strip_wheel(path),
            Recipe::Deb => self.strip_deb(path),
            Recipe::Archive => self
                .top
                .map_or(Some(path), |top| path.strip_prefix(top)?.strip_prefix('/'))
                .map(str::to_owned),
            Recipe::Runfile | Recipe::WindowsInstaller(_) => Some(path.to_owned()),
        }
    }

    fn strip_wheel(&self, path: &str) -> Option<String> {
        let (top, rest) = path.split_once('/')?;
        let name = path.rsplit('/').next()?;
        if top.ends_with(".dist-info") {
            return name
                .to_lowercase()
                .starts_with("license")
                .then(|| "LICENSE".to_owned());
        }
        let rest = if top == "nvidia" {
            rest.split_once('/')?.1
        } else {
            rest
        }
        .replace("bin/x86_64/", "bin/x64/");
        match () {
            () if rest.starts_with(".metadata/") || name == "__init__.py" => None,
            () if self.is_nvvm && !rest.starts_with("nvvm/") => Some(format!(
                "nvvm/{}",
                rest.replace("lib/libnvvm", "lib64/libnvvm")
            )),
            () => Some(rest),
        }
    }

    fn strip_deb(&self, path: &str) -> Option<String> {
        if let Some(rest) = path.strip_prefix("opt/") {
            // ROCm keeps its own layout, in a folder of the toolkit.
            return Some(format!("rocm/{}", rest.split_once('/')?.1));
        }
        let rest = path
            .strip_prefix("usr/")?
            .replace(&format!("/{}/", self.package.platform.triple()), "/");
        match rest.split_once('/')? {
            ("share", _) => rest.ends_with("/copyright").then(|| "LICENSE".to_owned()),
            _ => Some(rest),
        }
    }
}

/// `lib/12/x` as `lib`, `12` and `x`.
fn split_variant(path: &str) -> Option<(&str, &str, &str)> {
    let (dir, rest) = path
        .split_once('/')
        .filter(|(dir, _)| ["lib", "bin", "include"].contains(dir))?;
    let (variant, rest) = rest.split_once('/')?;
    variant
        .parse::<Version>()
        .ok()
        .map(|_| (dir, variant, rest))
}
