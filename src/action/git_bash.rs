//! Keeps MSVC's link.exe in sight under `shell: bash`.
//!
//! Git's bash puts its own folders first on `PATH`. One has a link.exe that is no linker, and
//! Meson runs `link` by name.

use tracing::debug;

use crate::base::files;
use crate::base::vars::Vars;
use crate::request::Exports;
use crate::toolkit::environment::Environment;

/// bash runs the file that this names before every script.
const VARIABLE: &str = "BASH_ENV";

/// It names no folder, so it also serves a later toolkit or developer shell.
const SCRIPT: &str = r#"# Written by setup-cuda. It puts MSVC's link.exe before Git's.
if hash cl.exe link.exe 2>/dev/null &&
    [ "${BASH_CMDS[cl.exe]%/*}" != "${BASH_CMDS[link.exe]%/*}" ]; then
    PATH="${BASH_CMDS[cl.exe]%/*}:$PATH"
fi
"#;

pub fn prefer_msvc_linker(environment: &mut Environment, exports: &Exports, vars: &Vars) {
    if vars.get(VARIABLE).is_some() || !exports.allows(VARIABLE) {
        return;
    }
    let Some(dir) = vars.path("RUNNER_TEMP") else {
        return;
    };
    let file = dir.join("setup-cuda-msvc.bash");
    if let Err(error) = files::write_atomic(&file, SCRIPT.as_bytes()) {
        debug!("bash will find Git's link.exe first: {error}");
        return;
    }
    // bash expands the value as it does a string in double quotes.
    let value = file.to_string_lossy().replace('\\', "/");
    let value = value.replace('$', r"\$").replace('`', r"\`");
    environment
        .variables
        .insert(VARIABLE.to_owned(), value.into());
}
