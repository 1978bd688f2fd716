//! A toolkit: store entries in the layout that NVIDIA's installers give, at a stable path.

mod adaptations;
mod assemble;
mod default_compiler;
pub mod doctor;
pub mod environment;
mod finding;
mod glibc;
mod gpu;
pub mod host_compiler;
pub mod host_config;
pub mod job_folder;
mod layout;
mod link_only;
mod msbuild;
mod paths;
mod placement;
mod readiness;
mod receipt;
mod runnable;
mod saved_inputs;
pub mod standard_path;

use std::path::{Path, PathBuf};

pub use self::adaptations::Adaptations;
use self::assemble::Assembler;
pub use self::finding::{Finding, Status};
pub use self::job_folder::JobRecord;
pub use self::msbuild::register as register_with_visual_studio;
pub use self::placement::Placement;
pub use self::readiness::Readiness;
use self::receipt::Check;
pub use self::receipt::Receipt;
pub use self::saved_inputs::SavedInputs;
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::{Package, Plan};
use crate::request::{Context, Request};
use crate::store::{Entry, Provenance, Store};

#[derive(Clone)]
pub struct Toolkit {
    pub plan: Plan,
    /// What we assemble: the toolkit itself, or the side prefix of one that is not ours.
    pub own_dir: PathBuf,
    placement: Placement,
    adaptations: Adaptations,
    /// Until it is, its paths are those that an install would give.
    is_installed: bool,
    /// How much of it `link-only` would do without.
    avoidable_size: u64,
}

impl Toolkit {
    pub fn planned(
        plan: Plan,
        adaptations: Adaptations,
        placement: Placement,
        store: &Store,
    ) -> Self {
        let own_dir = match &placement {
            Placement::Shared => store
                .toolkits()
                .join(name_of(&plan) + &adaptations.name_suffix()),
            Placement::Private(dir) | Placement::Job { dir, .. } => dir.clone(),
        };
        Self {
            plan,
            own_dir,
            placement,
            adaptations,
            is_installed: false,
            avoidable_size: 0,
        }
    }

    /// A toolkit to look at, not to assemble.
    pub fn from_receipt(dir: &Path, receipt: &Receipt) -> Self {
        let mut toolkit = Self {
            plan: receipt.plan.clone(),
            own_dir: dir.to_owned(),
            placement: Placement::Private(dir.to_owned()),
            adaptations: Adaptations::default(),
            is_installed: true,
            avoidable_size: 0,
        };
        toolkit.learn_digests(receipt);
        toolkit
    }

    pub fn link_only_suggestion(&self, request: &Request, vars: &Vars) -> Option<String> {
        if self.plan.has_link_only() {
            return None;
        }
        link_only::suggestion(self.avoidable_size, request, vars)
    }

    fn name(&self) -> String {
        name_of(&self.plan) + &self.adaptations.name_suffix()
    }

    /// Whether it is on the disk without a correction that the layout has since gained.
    pub fn is_outdated(&self) -> bool {
        self.has_read_only_files()
            || layout::lacks_cccl(&self.own_dir, &self.plan)
            || layout::is_misplaced(&self.own_dir, &self.plan)
            || layout::lacks_stand_ins(&self.own_dir, &self.plan)
    }

    /// Uses the toolkit as it is on the disk, if it is whole. Returns whether it was.
    pub fn reuse(&mut self, trust_cache: bool, store: &Store) -> Result<bool> {
        let Some(receipt) = Receipt::read(&self.own_dir)? else {
            return Ok(false);
        };
        let is_usable = receipt.name == self.name()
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
        let mut layout = layout::lay_out(&self.plan, entries)?;
        self.adaptations.apply(&mut layout, &self.plan)?;
        let receipt = Receipt {
            name: self.name(),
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
        let lock_name = match self.placement {
            Placement::Shared => receipt.name.clone(),
            _ => text::fingerprint(&self.own_dir.to_string_lossy()),
        };
        let _lock = store.lock(&lock_name, context.reporter)?;
        Assembler::new(&self.placement, context).assemble(&self.own_dir, &layout, &receipt)?;
        for entry in entries.iter().filter(|entry| entry.lies_in(store)) {
            store.mark_used(&entry.key);
        }
        self.mark_installed(&receipt, store);
        Ok(())
    }

    /// Whether an earlier release made it, with read-only files. Assembling it again renews them.
    fn has_read_only_files(&self) -> bool {
        // This file is in every toolkit of ours, and is among the last to be renewed.
        let metadata = self.own_dir.join("version.json").metadata();
        self.placement == Placement::Shared
            && metadata.is_ok_and(|found| found.permissions().readonly())
    }

    fn mark_installed(&mut self, receipt: &Receipt, store: &Store) {
        if self.own_dir.parent() == Some(&store.toolkits()) {
            store.mark_used(&files::name_of(&self.own_dir));
        }
        self.is_installed = true;
        self.avoidable_size = link_only::avoidable_size(&self.plan, &receipt.listing);
        self.learn_digests(receipt);
    }

    /// Fills in what only a download could tell, and drops the patches that were left out.
    fn learn_digests(&mut self, receipt: &Receipt) {
        for (package, observed) in self.plan.packages.iter_mut().zip(&receipt.downloads) {
            let planned = std::mem::take(&mut package.downloads);
            for (mut download, observed) in planned.into_iter().zip(observed) {
                if let Some(observed) = observed {
                    download.sha256 = Some(observed.sha256);
                    download.size = Some(observed.size);
                    package.downloads.push(download);
                }
            }
        }
    }
}

/// Another selection is another toolkit, so the name hashes all that shapes it.
fn name_of(plan: &Plan) -> String {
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
