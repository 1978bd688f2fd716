//! What an install leaves to be saved. The action passes it to its post step as JSON.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::bundle::BundleName;
use crate::model::Package;
use crate::request::{CacheMode, Context};
use crate::select::key_of;

/// All that saving needs, since the post step may not see the inputs again.
#[derive(Clone, Serialize, Deserialize)]
pub struct PendingSave {
    pub root: PathBuf,
    pub(super) is_budgeted: bool,
    /// The bytes that came from the cache.
    pub(super) restored: u64,
    pub(super) candidates: Vec<SaveCandidate>,
    pub(super) bundle: BundleName,
}

/// A package that was not restored from the cache.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SaveCandidate {
    pub name: String,
    /// The store's key.
    pub key: String,
    pub is_installer: bool,
    pub is_link_only: bool,
    /// The cache key of an entry that proved corrupt or gone.
    pub spoiled: Option<String>,
}

impl PendingSave {
    pub(super) fn new(bundle: BundleName, context: &Context) -> Self {
        Self {
            root: context.store.root().to_owned(),
            is_budgeted: context.settings.cache == CacheMode::Budgeted,
            restored: 0,
            candidates: Vec::new(),
            bundle,
        }
    }
}

impl SaveCandidate {
    pub fn new(package: &Package) -> Self {
        Self {
            name: package.name.clone(),
            key: key_of(package),
            is_installer: package.is_installer(),
            is_link_only: package.is_link_only(),
            spoiled: None,
        }
    }
}
