//! Products with versions of their own, such as cuDNN, NCCL and HIP.

mod build;
mod compat;
pub mod cudnn;
mod debs;
pub mod hip;
mod labels;
mod legacy;
mod manifests;
pub mod redist;
