//! A toolkit: store entries in the layout that NVIDIA's installers give, at a stable path.

mod assemble;
pub mod doctor;
pub mod environment;
mod host_compiler;
mod layout;
mod msbuild;
pub mod readiness;
mod receipt;
mod saved_inputs;
mod standard_path;

use std::path::{Path, PathBuf};

use self::assemble::Assembler;
pub use self::msbuild::register as register_with_visual_studio;
use self::receipt::Check;
pub use self::receipt::Receipt;
pub use self::saved_inputs::SavedInputs;
pub use self::standard_path::{
    link as link_standard_path, unlink_dangling as unlink_standard_paths,
};
use crate::base::error::Result;
use crate::base::{files, text};
use crate::catalog::component_id;
use crate::model::Product;
use crate::model::{Package, Plan};
use crate::request::Context;
use crate::store::Entry;
use crate::store::{Provenance, Store};

#[derive(Clone)]
pub struct Toolkit {
    pub plan: Plan,
    /// What we assemble: the toolkit itself, or the side prefix of one that is not ours.
    pub own_dir: PathBuf,
    /// In a dry run, paths are those that an install would give.
    installed: bool,
}

impl Toolkit {
    pub fn planned(plan: Plan, install_dir: Option<&Path>, store: &Store) -> Self {
        let own_dir =
            install_dir.map_or_else(|| store.toolkits().join(name(&plan)), Path::to_owned);
        Self {
            plan,
            own_dir,
            installed: false,
        }
    }

    pub fn from_receipt(dir: &Path, receipt: &Receipt) -> Self {
        let mut toolkit = Self {
            plan: receipt.plan.clone(),
            own_dir: dir.to_owned(),
            installed: true,
        };
        toolkit.learn_digests(receipt);
        toolkit
    }

    /// Uses the toolkit as it is on the disk, if it is whole. Returns whether it was.
    pub fn reuse(&mut self, trust_cache: bool, store: &Store) -> Result<bool> {
        let Some(receipt) = Receipt::read(&self.own_dir)? else {
            return Ok(false);
        };
        let is_usable = receipt.name == name(&self.plan)
            && (trust_cache || !receipt.from_cache)
            && receipt
                .damaged_paths(&self.own_dir, Check::Quick)
                .is_empty();
        if is_usable {
            self.mark_installed(&receipt, store);
        }
        Ok(is_usable)
    }

    /// Builds or repairs the toolkit from `entries`, which are those of the plan's packages.
    pub fn assemble(&mut self, entries: &[Entry], context: &Context) -> Result<()> {
        let store = &context.store;
        let layout = layout::lay_out(&self.plan, entries)?;
        let receipt = Receipt {
            name: name(&self.plan),
            plan: self.plan.clone(),
            downloads: entries
                .iter()
                .map(|entry| entry.contents.downloads.clone())
                .collect(),
            from_cache: entries
                .iter()
                .any(|entry| entry.contents.provenance == Provenance::Cache),
            listing: layout.listing(),
        };
        let is_private = self.is_private(store);
        let lock_name = if is_private {
            text::fingerprint(&self.own_dir.to_string_lossy())
        } else {
            receipt.name.clone()
        };
        let _lock = store.lock(&lock_name, context.reporter)?;

        Assembler::new(is_private, context).assemble(&self.own_dir, &layout, &receipt)?;
        for entry in entries.iter().filter(|entry| entry.lies_in(store)) {
            store.mark_used(&entry.key);
        }
        self.mark_installed(&receipt, store);
        Ok(())
    }

    /// Whether it is an `install-dir`, and so outside the root.
    fn is_private(&self, store: &Store) -> bool {
        self.own_dir.parent() != Some(&store.toolkits())
    }

    fn mark_installed(&mut self, receipt: &Receipt, store: &Store) {
        if !self.is_private(store) {
            store.mark_used(&receipt.name);
        }
        self.installed = true;
        self.learn_digests(receipt);
    }

    /// Fills in what only a download could tell, and drops the patches that were left out.
    fn learn_digests(&mut self, receipt: &Receipt) {
        for (package, observed) in self.plan.packages.iter_mut().zip(&receipt.downloads) {
            let mut observed = observed.iter();
            package.downloads.retain_mut(|download| {
                let Some(Some(found)) = observed.next() else {
                    return false;
                };
                (download.sha256, download.size) = (Some(found.sha256), Some(found.size));
                true
            });
        }
    }

    /// `CUDA_PATH`.
    pub fn dir(&self) -> &Path {
        self.plan
            .external
            .as_ref()
            .map_or(&self.own_dir, |external| &external.dir)
    }

    /// A path in the toolkit, if it is there, or in a dry run if it is `expected` to be.
    fn find(&self, path: &str, expected: bool) -> Option<PathBuf> {
        Some(files::join(self.dir(), path)).filter(|path| {
            if self.installed {
                path.exists()
            } else {
                expected
            }
        })
    }

    fn plans(&self, ids: &[&str]) -> bool {
        self.plan.external.is_some()
            || self
                .plan
                .packages
                .iter()
                .any(|package| package.is_installer() || ids.contains(&&*component_id(package)))
    }

    pub fn nvcc(&self) -> Option<PathBuf> {
        self.find(
            &format!("bin/{}", self.plan.platform.executable("nvcc")),
            self.plans(&["nvcc"]),
        )
    }

    pub fn libdevice(&self) -> Option<PathBuf> {
        self.find(
            "nvvm/libdevice/libdevice.10.bc",
            self.plans(&["nvcc", "nvvm"]),
        )
    }

    pub fn stubs(&self) -> Option<PathBuf> {
        let expected = self.plans(&["cudart"])
            && !self.plan.platform.is_windows()
            && self.plan.source != crate::model::Source::Wheels;
        self.find(&format!("{}/stubs", self.library_folder()), expected)
    }

    /// Where the libraries to link are, relative to a prefix.
    pub fn library_folder(&self) -> String {
        match self.plan.target {
            _ if self.plan.platform.is_windows() => {
                format!("lib/{}", self.plan.built_for().folder())
            }
            Some(target) => format!("targets/{}/lib", target.folder()),
            None => "lib64".to_owned(),
        }
    }

    /// The DLLs or shared libraries that a program takes along.
    pub fn runtime_libraries(&self) -> PathBuf {
        if !self.plan.platform.is_windows() {
            return files::join(self.dir(), &self.library_folder());
        }
        let expected = self.plan.release.major() >= 13 || self.plan.target.is_some();
        self.find(&format!("bin/{}", self.plan.built_for().folder()), expected)
            .unwrap_or(self.dir().join("bin"))
    }

    /// As the plan says, or for the user's own archive as its header does.
    pub fn cudnn_version(&self) -> Option<String> {
        let is_own = self.plan.downloads().any(|download| download.own);
        let stated = is_own
            .then(|| crate::machine::header_version(&self.own_dir, &Product::Cudnn))
            .flatten();
        let planned = self.plan.version_of(&Product::Cudnn);
        match stated.map(String::from) {
            Some(stated)
                if !planned
                    .as_ref()
                    .is_some_and(|planned| planned.starts_with(&stated)) =>
            {
                Some(stated)
            }
            _ => planned,
        }
    }
}

/// Another selection is another toolkit, so the name hashes all that shapes it.
fn name(plan: &Plan) -> String {
    let keys = text::list(plan.packages.iter().map(Package::key));
    let external = plan
        .external
        .as_ref()
        .map(|external| (&external.dir, &external.libraries));
    let external = serde_json::to_string(&external).unwrap_or_default();
    let facts = format!(
        "{}\n{}\n{}\n{keys}\n{external}",
        layout::REVISION,
        plan.source,
        plan.built_for()
    );
    format!(
        "{}-{}-{}",
        plan.release,
        plan.platform,
        &text::fingerprint(&facts)[..12]
    )
}
