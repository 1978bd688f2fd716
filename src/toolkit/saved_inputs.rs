//! The inputs of the last install of a toolkit, which its receipt does not show.
//!
//! They are only a convenience: a toolkit without them works, with the defaults.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::base::files;
use crate::request::{BuildOptions, Selection};
use crate::store::record;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SavedInputs {
    components: Vec<String>,
    pub build: BuildOptions,
}

impl SavedInputs {
    pub fn read(dir: &Path) -> Option<Self> {
        record::read(&path(dir)).ok()?
    }

    pub fn save(selection: &Selection, build: &BuildOptions, dir: &Path) {
        let inputs = Self {
            components: selection.to_words(),
            build: build.clone(),
        };
        let result = match record::read::<Self>(&path(dir)) {
            Ok(Some(saved)) if saved == inputs => return,
            Ok(_) => record::write(&path(dir), &inputs),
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
    files::join(dir, ".setup-cuda/inputs.json")
}
