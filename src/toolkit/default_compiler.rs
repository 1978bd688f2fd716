//! Makes a host compiler nvcc's default, with no variable set.
//!
//! `compiler-bindir` in nvcc.profile cannot do that. nvcc asks the `gcc` on `PATH` for its version
//! before it reads the profile, and then parses one compiler's headers in the other's dialect. So
//! `bin/nvcc` becomes a script that adds `-ccbin`.

use std::path::Path;

use super::Toolkit;
use super::environment::is_plain_word;
use super::layout::{Item, Layout};
use crate::base::files;
use crate::machine::Compiler;
use crate::model::{FileInfo, Plan};

/// A script that runs the chosen compiler, for where that compiler's own path cannot be given.
pub const COMPILER_WRAPPER: &str = "host-compiler/g++";
/// The first release whose nvcc reads `NVCC_CCBIN`.
pub const READS_NVCC_CCBIN: [u32; 2] = [12, 6];
/// The oldest release that is known to read `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
const READS_FLAG_VARIABLES: [u32; 2] = [11, 2];
const NVCC: &str = "bin/nvcc";
/// It stays in `bin`, since nvcc finds the toolkit from its own folder.
const REAL_NVCC: &str = "nvcc.real";

pub fn set(layout: &mut Layout, compiler: &Path, plan: &Plan) {
    let quoted = quoted(compiler);
    let wrapper = Item::program(compiler_wrapper(&quoted, plan));
    layout.items.insert(COMPILER_WRAPPER.to_owned(), wrapper);
    if let Some(real) = layout.items.get(NVCC).cloned()
        && let Some(info) = real.info()
    {
        let launcher = Item::program(nvcc_launcher(&quoted, info, plan));
        layout.items.insert(NVCC.to_owned(), launcher);
        layout.items.insert(format!("bin/{REAL_NVCC}"), real);
    }
}

/// Whether the toolkit has this default compiler, or variables can name it to its nvcc. `None` is
/// nvcc's own default.
pub fn can_use(toolkit: &Toolkit, compiler: Option<&Path>) -> bool {
    let plan = &toolkit.plan;
    let wrapper = std::fs::read_to_string(files::join(&toolkit.own_dir, COMPILER_WRAPPER)).ok();
    let Some(compiler) = compiler else {
        return wrapper.is_none();
    };
    let fits_in_flags = is_plain_word(&compiler.to_string_lossy());
    plan.release.at_least(&READS_NVCC_CCBIN)
        || (plan.release.at_least(&READS_FLAG_VARIABLES) && fits_in_flags)
        || wrapper == Some(compiler_wrapper(&quoted(compiler), plan))
}

fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

fn compiler_wrapper(compiler: &str, plan: &Plan) -> String {
    let fallback = Compiler::default_name(plan.target);
    format!(
        r#"#!/bin/sh
# Written by setup-cuda. It runs the host compiler that was chosen for this toolkit.
compiler={compiler}
[ -x "$compiler" ] || compiler={fallback}
exec "$compiler" "$@"
"#
    )
}

/// The user's own `-ccbin` wins. A container that lacks the compiler gets nvcc as NVIDIA made it.
fn nvcc_launcher(compiler: &str, real: &FileInfo, plan: &Plan) -> String {
    let mut users_options = "$*".to_owned();
    if plan.release.at_least(&READS_FLAG_VARIABLES) {
        users_options += " ${NVCC_PREPEND_FLAGS-} ${NVCC_APPEND_FLAGS-}";
    }
    if plan.release.at_least(&READS_NVCC_CCBIN) {
        users_options += " ${NVCC_CCBIN:+-ccbin}";
    }
    // A compiler cache may identify nvcc by this file's content, so that includes the real one's.
    let digest = &real.blake3;
    format!(
        r#"#!/bin/sh
# Written by setup-cuda. It gives {REAL_NVCC} a default host compiler.
# The BLAKE3 of {REAL_NVCC} is {digest}.
compiler={compiler}
case " {users_options}" in
    *" -ccbin"* | *" --compiler-bindir"*) ;;
    *) [ -x "$compiler" ] && set -- -ccbin "$compiler" "$@" ;;
esac
self=$0
[ -f "${{self%/*}}/{REAL_NVCC}" ] || self=$(readlink -f "$0")
exec "${{self%/*}}/{REAL_NVCC}" "$@"
"#
    )
}
