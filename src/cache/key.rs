//! Cache keys: `setup-cuda-<format>-<store key>-<generation>`.
//!
//! Entries are immutable and a reservation cannot be taken back, so a key that went wrong once is
//! lost. A lookup therefore asks for the prefix and gets the newest generation. The jobs of one
//! run share a generation, so that a matrix saves each package once.

use sha2::{Digest, Sha256};

use super::format::VERSION;
use crate::base::vars::Vars;
use crate::base::{files, text};

pub const STEM: &str = "setup-cuda-";

pub fn prefix(store_key: &str) -> String {
    format!("{STEM}{VERSION}-{store_key}-")
}

/// `spoiled` is the entry that this one is to replace.
pub fn for_saving(store_key: &str, spoiled: Option<&str>, vars: &Vars) -> String {
    let run = vars
        .get("GITHUB_RUN_ID")
        .map_or_else(files::unique, str::to_owned);
    let facts = format!(
        "{run} {} {}",
        vars.get("GITHUB_RUN_ATTEMPT").unwrap_or("1"),
        spoiled.unwrap_or_default()
    );
    format!("{}{}", prefix(store_key), &text::fingerprint(&facts)[..8])
}

pub fn belongs_to(key: &str, store_key: &str) -> bool {
    key.strip_prefix(&prefix(store_key))
        .is_some_and(|generation| text::is_hex(generation, 8))
}

/// The format of a key of ours. Other actions' keys start with `setup-cuda-` too.
pub fn format_of(key: &str) -> Option<u32> {
    text::find(r"^setup-cuda-(\d+)-.+-[0-9a-f]{32}-[0-9a-f]{8}$", key)
}

/// The protocol's `version`, which the service treats as opaque.
pub fn protocol_version() -> String {
    hex::encode(Sha256::digest(format!("setup-cuda cache entry {VERSION}")))
}
