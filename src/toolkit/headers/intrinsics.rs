//! Keeps the parts of GCC's <immintrin.h> that a release cannot parse from breaking all the rest.
//!
//! Their include guards are defined in crt/host_config.h, which nvcc reads before any source file.

use super::edit_each;
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::{IntrinsicsClash, compatibility};
use crate::machine::Family;
use crate::model::{Plan, Version};
use crate::toolkit::finding::Finding;
use crate::toolkit::host_compiler::HostChoice;
use crate::toolkit::layout::Layout;
use crate::toolkit::{Toolkit, host_config};

const CHECK: &str = "intrinsics";
const HEADING: &str =
    "/* Changed by setup-cuda, to skip intrinsics that this nvcc cannot parse. */";

fn clashes_of(plan: &Plan) -> impl Iterator<Item = &'static IntrinsicsClash> {
    let all = compatibility().intrinsics.iter();
    all.filter(|clash| clash.cuda.matches(&plan.release) && clash.platform == plan.built_for())
}

/// The headers of the chosen compiler that the release cannot parse.
pub fn clashing_headers(plan: &Plan, choice: &HostChoice) -> Vec<&'static str> {
    let Some(gcc) = choice
        .compiler
        .as_ref()
        .filter(|one| one.family == Family::Gcc)
    else {
        return Vec::new();
    };
    let is_affected = |since: &Version| since.major() == gcc.major && since.minor() <= gcc.minor;
    let mut headers = Vec::new();
    for clash in clashes_of(plan) {
        if clash.gcc.iter().any(is_affected) {
            headers.extend(clash.headers.iter().map(String::as_str));
        }
    }
    headers
}

pub fn patch(layout: &mut Layout, plan: &Plan) -> Result<()> {
    let mut blocks = String::new();
    for clash in clashes_of(plan) {
        let versions = clash.gcc.iter().map(|since| {
            let (major, minor) = (since.major(), since.minor());
            format!("(__GNUC__ == {major} && __GNUC_MINOR__ >= {minor})")
        });
        let versions = Vec::from_iter(versions).join(" || ");
        blocks += &format!("#if defined(__CUDACC__) && !defined(__clang__) && ({versions})\n");
        for guard in clash.headers.iter().map(|header| guard_of(header)) {
            blocks += &format!("#ifndef {guard}\n#define {guard}\n#endif\n");
        }
        blocks += "#endif\n";
    }
    if blocks.is_empty() {
        return Ok(());
    }
    edit_each(layout, host_config::PATH, |header| {
        format!("{HEADING}\n{blocks}{header}")
    })
}

/// `_AMXTILEINTRIN_H_INCLUDED` for amxtileintrin.h.
fn guard_of(header: &str) -> String {
    format!("_{}_INCLUDED", header.to_uppercase().replace('.', "_"))
}

/// Few CUDA files include these, so it is no warning.
pub fn check(toolkit: &Toolkit, choice: &HostChoice) -> Option<Finding> {
    let headers = clashing_headers(&toolkit.plan, choice);
    if headers.is_empty() {
        return None;
    }
    let compiler = choice.compiler.as_ref()?;
    let cuda = toolkit.plan.release.major_minor();
    let problem = format!(
        "CUDA {cuda} cannot parse {} of {compiler}",
        text::list(&headers)
    );
    let message = if host_config::in_toolkit(toolkit.dir()).contains(HEADING) {
        format!("{problem}, so CUDA files get the rest of <immintrin.h> without that.")
    } else {
        let options = headers
            .iter()
            .map(|header| format!("-D{}", guard_of(header)));
        let options = Vec::from_iter(options).join(" ");
        format!("{problem}. To include <immintrin.h> in a CUDA file, pass `{options}`.")
    };
    Some(Finding::note(CHECK, message))
}
