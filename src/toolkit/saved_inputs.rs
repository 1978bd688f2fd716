//! The inputs of the last install of a toolkit, which its receipt does not show.
//!
//! They are only a convenience: a toolkit without them works, with the defaults.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::request::{BuildOptions, Selection};
use crate::store::{record, state_path};

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SavedInputs {
    components: Vec<String>,
    pub build: BuildOptions,
    /// Whether a lockfile named the packages. Version 1 does not say.
    #[serde(default)]
    pub is_locked: bool,
}

impl record::Record for SavedInputs {
    const FORMAT: u32 = 2;
}

impl SavedInputs {
    pub fn read(dir: &Path) -> Option<Self> {
        record::read(&path(dir)).ok()?
    }

    pub fn new(selection: &Selection, build: &BuildOptions, is_locked: bool) -> Self {
        Self {
            components: selection.to_words(),
            build: build.clone(),
            is_locked,
        }
    }

    pub fn save(&self, dir: &Path) {
        let result = match record::read::<Self>(&path(dir)) {
            Ok(Some(saved)) if saved == *self => return,
            Ok(_) => record::write(&path(dir), self),
            Err(from_a_later_release) => Err(from_a_later_release),
        };
        if let Err(error) = result {
            debug!("not saving the inputs with the toolkit: {error}");
        }
    }

    pub fn selection(&self) -> Option<Selection> {
        Selection::from_words(&self.components).ok()
    }
}

fn path(dir: &Path) -> PathBuf {
    state_path(dir, "inputs.json")
}
