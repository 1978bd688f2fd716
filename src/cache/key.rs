//! Cache keys: `setup-cuda-<format>-<store key>-<generation>`.
//!
//! Entries are immutable and a reservation cannot be cancelled, so a key whose save went wrong
//! cannot be used again. A lookup therefore asks for the prefix and gets the newest generation.
//! The jobs of one run share a generation, so that a matrix saves each package once.

use lazy_regex::{regex, regex_is_match};
use sha2::{Digest, Sha256};

use super::format::VERSION;
use crate::base::vars::Vars;
use crate::base::{files, text};

/// How all our keys start, whatever their format.
pub const STEM: &str = "setup-cuda-";
/// In hexadecimal digits.
const GENERATION_LENGTH: usize = 8;

/// The start of the keys of all generations of a package's entry.
pub fn prefix(store_key: &str) -> String {
    format!("{STEM}{VERSION}-{store_key}-")
}

/// `spoiled` is the key of the entry that this one replaces. It changes the generation, so that a
/// run can replace an entry that it saved itself.
pub fn for_saving(store_key: &str, spoiled: Option<&str>, vars: &Vars) -> String {
    let run = match vars.get("GITHUB_RUN_ID") {
        Some(id) => id.to_owned(),
        None => files::unique(),
    };
    let attempt = vars.get("GITHUB_RUN_ATTEMPT").unwrap_or("1");
    let spoiled = spoiled.unwrap_or_default();
    let hash = text::fingerprint(&format!("{run} {attempt} {spoiled}"));
    format!("{}{}", prefix(store_key), &hash[..GENERATION_LENGTH])
}

pub fn belongs_to(key: &str, store_key: &str) -> bool {
    key.strip_prefix(&prefix(store_key))
        .is_some_and(|generation| text::is_hex(generation, GENERATION_LENGTH))
}

/// The format's version, or `None` if the key is not ours. Other actions' keys start with
/// `setup-cuda-` too.
pub fn format_of(key: &str) -> Option<u32> {
    text::find(
        regex!(r"^setup-cuda-(\d+)-.+-[0-9a-f]{32}-[0-9a-f]{8}$"),
        key,
    )
}

/// Whether a key from outside is one of ours, and safe in a URL.
pub fn is_plain(key: &str) -> bool {
    format_of(key).is_some() && is_safe_in_url(key)
}

pub fn is_safe_in_url(name: &str) -> bool {
    regex_is_match!(r"^[A-Za-z0-9._-]*$", name)
}

/// The protocol's `version`, which the service treats as opaque.
pub fn protocol_version() -> String {
    hex::encode(Sha256::digest(format!("setup-cuda cache entry {VERSION}")))
}
