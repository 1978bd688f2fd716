//! Writes the step that asks the main action for the same as the compat action was asked.

use serde_json::Value;

use crate::action::log::Log;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::request::Inputs;

pub fn show(inputs: &Inputs) {
    Log.info("- uses: org/setup-cuda@v1");
    Log.info("  with:");
    for (name, mut typed) in inputs.given() {
        if name == "components" {
            typed = Vec::from_iter(text::words(&typed)).join(" ");
        }
        // A JSON string is also a quoted YAML string.
        let shown = Value::from(text::without_secrets(&typed));
        Log.info(&format!("    {name}: {shown}"));
    }
}
