//! The variables that a PyTorch extension needs on a runner.

use super::builder::Builder;
use crate::machine::Family;
use crate::model::Plan;
use crate::toolkit::host_compiler::HostChoice;

pub fn add(builder: &mut Builder, plan: &Plan, choice: &HostChoice) {
    // Without a GPU, many extensions otherwise leave their kernels out.
    if !builder.is_set("FORCE_CUDA") {
        builder.set("FORCE_CUDA", "1");
    }
    // PyTorch refuses a C++ compiler that is too new for CUDA, though nvcc never runs it.
    let is_gcc = choice
        .compiler
        .as_ref()
        .is_some_and(|found| found.family == Family::Gcc);
    let is_for_this_machine = plan.target.is_none() && !builder.is_for_container();
    if let Some(compiler) = choice.replacement()
        && is_gcc
        && is_for_this_machine
        && !builder.is_set("CXX")
    {
        builder.set("CXX", compiler.display().to_string());
    }
}
