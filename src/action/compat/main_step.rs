//! Writes the step that asks the main action for the same as the compat action was asked.

use serde_json::Value;

use crate::action::log::Log;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::fetch::Location;
use crate::request::Inputs;

/// The inputs that take a URL, which may hold a password or a signature.
const LOCATIONS: [&str; 2] = ["mirror", "cudnn-archive"];

pub fn show(inputs: &Inputs) {
    let Ok(Value::Object(values)) = serde_json::to_value(inputs) else {
        return;
    };
    Log.info("- uses: org/setup-cuda@v1");
    Log.info("  with:");
    for (name, value) in &values {
        let mut shown = as_text(value);
        if shown.is_empty() {
            continue;
        }
        if LOCATIONS.contains(&name.as_str()) || shown.contains("://") {
            shown = without_credentials(&shown);
        }
        // A JSON string is also a quoted YAML string.
        Log.info(&format!("    {name}: {}", Value::from(shown)));
    }
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(typed) => text::unquoted(typed).to_owned(),
        Value::Array(items) => {
            let parts: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            let list = parts.join(",");
            Vec::from_iter(text::words(&list)).join(" ")
        }
        _ => String::new(),
    }
}

fn without_credentials(typed: &str) -> String {
    match Location::parse(typed) {
        Ok(Location::File(_)) if !typed.contains(['@', '?']) => typed.to_owned(),
        Ok(remote @ Location::Http(_)) => remote.to_string(),
        // It may be a mistyped URL, of which no part is known to be safe.
        _ => "***".to_owned(),
    }
}
