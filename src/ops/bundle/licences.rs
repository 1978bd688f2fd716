//! Finds the licences of the libraries in a bundle.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::BundledFile;
use crate::base::error::Result;
use crate::base::files;
use crate::binary::bare_name;
use crate::catalog::libraries;
use crate::catalog::link_only::library_of;
use crate::model::{Package, Product};
use crate::select::trim::id_of;
use crate::toolkit::Toolkit;

/// In a bundle as in a toolkit, this has a folder for each package.
const FOLDER: &str = "licenses";

pub fn of<'a>(
    libraries: impl Iterator<Item = &'a String>,
    toolkit: &Toolkit,
    to: &Path,
    warnings: &mut Vec<String>,
) -> Result<Vec<BundledFile>> {
    let mut all = BTreeSet::new();
    for library in libraries {
        let licences = of_library(library, toolkit);
        if licences.is_empty() {
            warnings.push(format!(
                "The toolkit has no licence for {library}: add NVIDIA's yourself."
            ));
        }
        all.extend(licences);
    }
    let mut licences = Vec::new();
    for (package, file) in all {
        let copy = to.join(FOLDER).join(package).join(files::name_of(&file));
        licences.push(BundledFile::new(&file, &copy)?);
    }
    Ok(licences)
}

/// Each file, with the name of its package.
fn of_library(library: &str, toolkit: &Toolkit) -> Vec<(String, PathBuf)> {
    let is_of = |id: &str| {
        let is_named_after = bare_name(library).is_some_and(|bare| bare.starts_with(id));
        is_named_after || library_of(&[id.to_owned()], library).is_some()
    };
    let own = in_packages(toolkit, |package| is_of(&id_of(package)));
    if !own.is_empty() {
        return own;
    }
    if let Some(product) = libraries()
        .keys()
        .find(|product| library_of(&[product.to_string()], library).is_some())
    {
        return on_the_system(product, toolkit);
    }
    // All of CUDA's own libraries are under one agreement.
    let agreement = toolkit.dir().join("EULA.txt");
    if agreement.is_file() {
        return vec![("cuda".to_owned(), agreement)];
    }
    let mut any = in_packages(toolkit, |package| package.product == Product::Cuda);
    any.truncate(1);
    if any.is_empty() {
        return in_system_packages("cuda-cudart", Path::new("/usr"));
    }
    any
}

fn in_packages(toolkit: &Toolkit, is_wanted: impl Fn(&Package) -> bool) -> Vec<(String, PathBuf)> {
    let mut licences = Vec::new();
    for package in toolkit
        .plan
        .packages
        .iter()
        .filter(|package| is_wanted(package))
    {
        for file in files::children(&toolkit.own_dir.join(FOLDER).join(&package.name)) {
            licences.push((package.name.clone(), file));
        }
    }
    licences
}

fn on_the_system(product: &Product, toolkit: &Toolkit) -> Vec<(String, PathBuf)> {
    match toolkit.plan.external_library(product) {
        Some(library) => in_system_packages(&format!("lib{product}"), &library.prefix),
        None => Vec::new(),
    }
}

/// That of the first Debian package whose name has this start.
fn in_system_packages(start: &str, prefix: &Path) -> Vec<(String, PathBuf)> {
    for dir in files::children(&files::join(prefix, "share/doc")) {
        let (name, file) = (files::name_of(&dir), dir.join("copyright"));
        if name.starts_with(start) && file.is_file() {
            return vec![(name, file)];
        }
    }
    Vec::new()
}
