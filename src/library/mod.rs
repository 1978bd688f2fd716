//! Products with versions of their own, such as cuDNN, NCCL and HIP.

pub mod cudnn;
mod debs;
pub mod hip;
pub mod redist;
