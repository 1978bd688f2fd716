//! Whether a release compiles for the GPUs in this machine.

use super::finding::Finding;
use crate::base::vars::Vars;
use crate::catalog::architectures;
use crate::machine::compute_capabilities;
use crate::model::{Plan, Version};

const CHECK: &str = "gpu";

pub fn check(plan: &Plan, vars: &Vars) -> Vec<Finding> {
    let mut findings = Vec::new();
    // What is built for a target does not run on this machine's GPUs.
    if plan.target.is_some() {
        return findings;
    }
    let cuda = plan.release.major_minor();
    for gpu in compute_capabilities(vars) {
        findings.extend(check_gpu(gpu, &cuda));
    }
    findings
}

fn check_gpu(gpu: u32, cuda: &Version) -> Option<Finding> {
    if let Some(too_new) = architectures().first_to_drop(gpu)
        && too_new <= cuda
    {
        let message = format!(
            "CUDA {cuda} no longer compiles for this machine's GPU, sm_{gpu}, \
             so what is built will not run on it"
        );
        let remedy = format!("write `cuda-version: driver`, or choose a release before {too_new}");
        return Some(Finding::warning(CHECK, message, remedy));
    }
    let targets = architectures().targets_of(cuda);
    if targets.iter().any(|target| runs_on(*target, gpu)) {
        return None;
    }
    let message = format!(
        "This machine's GPU, sm_{gpu}, is newer than those that CUDA {cuda} is known to compile \
         for. It runs only programs that include PTX."
    );
    Some(Finding::note(CHECK, message))
}

/// Machine code also runs on the later GPUs of its major version.
fn runs_on(target: u32, gpu: u32) -> bool {
    target / 10 == gpu / 10 && target <= gpu
}
