//! The store: one folder of verified files for each package, under its key.
//!
//! An entry is filled in a staging folder and renamed into place under its lock, so a visible
//! entry is always complete. Nothing here needs cleaning up after a kill. docs/dev/formats.md has
//! the layout.

mod documents;
mod entry;
mod job;
mod job_record;
mod lease;
mod lock;
mod ownership;
mod place;
pub mod prune;
mod receipt;
pub mod record;
mod root;
mod space;

pub use self::documents::{Documents, Reuse};
pub use self::entry::{Contents, Entry, Provenance, Staging};
pub use self::job::Job;
pub use self::job_record::JobRecord;
pub use self::lease::{Lease, Leases};
pub use self::lock::{Access, Lock};
pub use self::ownership::discard;
pub use self::place::{Owner, Place};
pub use self::receipt::{Journal, Receipt, STATE_FOLDER, state_path};
pub use self::root::{Store, Trust};
pub use self::space::check_space;
