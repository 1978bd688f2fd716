//! Where a toolkit is put, and so who else uses its files.

use std::path::PathBuf;

#[derive(Clone, PartialEq)]
pub enum Placement {
    /// In the root, named after its content. Others use it too, so a changed file is repaired.
    Shared,
    /// An `install-dir`. The user's files and edits stay.
    Private(PathBuf),
    /// A folder that one job has to itself. Its edits stay until the job ends.
    Job {
        dir: PathBuf,
        /// Whether the root's store is this job's alone, so that an edit may reach it.
        owns_store: bool,
    },
}
