//! A toolkit: store entries in the layout that NVIDIA's installers give, at a stable path.

mod assemble;
pub mod doctor;
pub mod environment;
mod host_compiler;
mod layout;
mod msbuild;
pub mod readiness;
mod receipt;
mod standard_path;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::assemble::Assembler;
use self::layout::Layout;
pub use self::msbuild::register as register_with_visual_studio;
pub use self::receipt::Receipt;
pub use self::standard_path::{
    link as link_standard_path, unlink_dangling as unlink_standard_paths,
};
use crate::cache::Cache;
use crate::context::Context;
use crate::error::Result;
use crate::plan::{Package, Plan};
use crate::reporter::{Arrival, Route};
use crate::store::{Provenance, Store};
use crate::{files, supply, text};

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

    /// Makes the toolkit whole, downloading only what the store lacks. The caller has entered the store.
    pub fn install(&mut self, cache: Option<&Cache>, context: &Context) -> Result<Vec<Arrival>> {
        let (name, dir, store) = (name(&self.plan), self.own_dir.clone(), &context.store);
        let private = dir.parent() != Some(&store.toolkits());
        let is_ready = |receipt: &Receipt| {
            receipt.name == name
                && (!receipt.from_cache || supply::trusts_cache(context))
                && receipt.damage(&dir, false).next().is_none()
        };
        let (receipt, arrivals) = match Receipt::read(&dir)?.filter(is_ready) {
            Some(receipt) => {
                let stored = |package| supply::arrival(package, Route::Store, Duration::ZERO);
                (receipt, self.plan.packages.iter().map(stored).collect())
            }
            None => {
                let (entries, arrivals) = supply::gather(&self.plan, cache, context)?;
                let layout = Layout::new(&self.plan, &entries)?;
                let receipt = Receipt {
                    name: name.clone(),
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
                let _lock = store.lock(
                    &if private {
                        text::fingerprint(&dir.to_string_lossy())
                    } else {
                        name.clone()
                    },
                    context.reporter,
                )?;
                Assembler::new(private, context).assemble(
                    &dir,
                    &layout,
                    &receipt,
                    Receipt::read(&dir)?.as_ref(),
                )?;
                entries
                    .iter()
                    .filter(|entry| entry.lies_in(store))
                    .for_each(|entry| store.mark_used(&entry.key));
                (receipt, arrivals)
            }
        };
        if !private {
            store.mark_used(&name);
        }
        self.installed = true;
        self.learn_digests(&receipt);
        Ok(arrivals)
    }

    /// Fills in what only a download could tell, and drops the patches that were left out.
    fn learn_digests(&mut self, receipt: &Receipt) {
        for (package, observed) in self.plan.packages.iter_mut().zip(&receipt.downloads) {
            let mut observed = observed.iter();
            package.downloads.retain_mut(|download| {
                let Some(Some(found)) = observed.next() else {
                    return false;
                };
                (download.sha256, download.size) = (Some(found.sha256.clone()), Some(found.size));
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
                .any(|package| package.is_installer() || ids.contains(&&*package.id()))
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
            && self.plan.source != crate::request::Source::Wheels;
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
            .then(|| crate::source::system::header_version(&self.own_dir, "cudnn"))
            .flatten();
        let planned = self.plan.version_of("cudnn");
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
