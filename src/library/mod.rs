//! Products with versions of their own, such as cuDNN, NCCL and HIP.

mod build;
mod compat;
pub mod cudnn;
mod debs;
pub mod hip;
mod labels;
mod legacy;
mod manifests;
pub mod nvjitlink;
pub mod redist;

use crate::model::Plan;
use crate::request::Context;
use crate::select::LibraryRequest;
use crate::store::Reuse;

/// A search of NVIDIA's server for the builds of a library that go with a plan.
struct LibrarySearch<'a> {
    library: &'a LibraryRequest,
    plan: &'a Plan,
    /// For the indexes that it reads.
    reuse: Reuse,
    context: &'a Context<'a>,
}
