//! Reads the inputs from the runner's variables, and notices a version that YAML has changed.

use serde::de::DeserializeOwned;

use super::log::Log;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::catalog::pinned;
use crate::model::Product;
use crate::request::{Inputs, check_input, from_pairs, non_empty};
use crate::toolkit::Toolkit;

/// Reads the `INPUT_` variables. A runner passes an input that was not set as empty.
pub fn read<T: DeserializeOwned>(vars: &Vars) -> Result<T> {
    let mut pairs = Vec::new();
    for (variable, value) in vars.iter() {
        if let Some(name) = variable.strip_prefix("INPUT_")
            && !value.trim().is_empty()
            // The runner fills this in, with whatever the workflow's matrix has.
            && name != "JOB-MATRIX"
        {
            check_input(&name.to_lowercase(), value)?;
            pairs.push((name.to_owned(), value.to_owned()));
        }
    }
    from_pairs(pairs)
}

/// Points out a version that may have lost a zero: YAML reads an unquoted 13.0 as 13.
pub fn advise_quotes(inputs: &Inputs, toolkit: &Toolkit) {
    if let Some(typed) = non_empty(&inputs.cuda_version) {
        let resolved = toolkit.plan.release.to_string();
        advise("cuda-version", &Product::Cuda, typed, &resolved);
    }
    if let Some(typed) = non_empty(&inputs.cudnn) {
        let resolved = toolkit.cudnn_version().unwrap_or_default();
        advise("cudnn", &Product::Cudnn, typed, &resolved);
    }
}

fn advise(input: &str, product: &Product, typed: &str, resolved: &str) {
    if let Some(meant) = with_lost_zero(product, typed) {
        Log.info(&format!(
            "`{input}: {typed}` resolved to {resolved}. \
             YAML turns an unquoted {meant} into {typed}; \
             if you meant {meant}, write it in quotes: \"{meant}\"."
        ));
    }
}

/// The version that YAML may have shortened to `typed`: 13.0 for 13, or 9.10 for 9.1.
fn with_lost_zero(product: &Product, typed: &str) -> Option<String> {
    let is_number = typed.parse::<f64>().is_ok();
    if !is_number {
        return None;
    }
    if !typed.contains('.') {
        return Some(format!("{typed}.0"));
    }
    // 12.6 is hardly a slip for 12.60, so the longer version must exist.
    let prefix = format!("{typed}0.");
    let labels = pinned::labels(product);
    if labels.iter().any(|label| label.starts_with(&prefix)) {
        return Some(format!("{typed}0"));
    }
    None
}
