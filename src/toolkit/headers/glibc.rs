//! Makes crt/math_functions.h agree with a newer glibc.
//!
//! glibc now declares some of CUDA's own functions too, as `noexcept`. CUDA declares them without
//! that, and C++ refuses the two declarations. The fix adds the specifier under a test of glibc's
//! version, so that the header still works with an older one.

use std::path::Path;

use bstr::ByteSlice;

use super::edit_each;
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::catalog::{GlibcClash, compatibility};
use crate::machine;
use crate::model::{Plan, Version};
use crate::toolkit::Toolkit;
use crate::toolkit::finding::Finding;
use crate::toolkit::layout::Layout;

const CHECK: &str = "glibc";
const HEADER: &str = "include/crt/math_functions.h";
/// Clang also compares the definitions in this one.
const DEFINITIONS: &str = "include/crt/math_functions.hpp";
/// With glibc's minor version after it, the macro that stands for the specifier.
const MACRO: &str = "SETUP_CUDA_NOEXCEPT_SINCE_GLIBC_2_";

fn clashes_of(release: &Version) -> impl Iterator<Item = &'static GlibcClash> {
    compatibility()
        .glibc
        .iter()
        .filter(|clash| clash.cuda.matches(release))
}

/// Whether this machine's glibc breaks the plan's release.
pub fn needs_patch(plan: &Plan, sysroot: &Path, vars: &Vars) -> bool {
    if !plan.platform.is_host() || plan.platform.is_windows() {
        return false;
    }
    let Some(first_clash) = clashes_of(&plan.release).map(|clash| &clash.since).min() else {
        return false;
    };
    machine::glibc(sysroot, vars).is_some_and(|glibc| glibc >= *first_clash)
}

/// Corrects every clash that is known for the release.
pub fn patch(layout: &mut Layout, release: &Version) -> Result<()> {
    edit_each(layout, HEADER, |header| {
        macros(release) + &with_specifiers(header, release)
    })?;
    edit_each(layout, DEFINITIONS, |header| {
        with_specifiers(header, release)
    })
}

fn macros(release: &Version) -> String {
    let mut text = "/* Changed by setup-cuda, to agree with the declarations of newer glibc. */\n\
                    #if defined(__linux__) && !defined(__CUDACC_RTC__)\n\
                    #include <features.h>\n\
                    #endif\n"
        .to_owned();
    for clash in clashes_of(release) {
        let minor = clash.since.minor();
        text += &format!(
            "#if defined(__GLIBC_MINOR__) && __GLIBC_MINOR__ >= {minor}\n\
             #define {MACRO}{minor} __THROW\n\
             #else\n\
             #define {MACRO}{minor}\n\
             #endif\n"
        );
    }
    text
}

fn with_specifiers(header: &str, release: &Version) -> String {
    let mut text = String::new();
    for line in header.split_inclusive('\n') {
        let is_in_line = |name: &String| declares(line, name) || is_for_the_host(line, name);
        match clashes_of(release).find(|clash| clash.functions.iter().any(is_in_line)) {
            Some(clash) => {
                text += &line.replacen(')', &format!(") {MACRO}{}", clash.since.minor()), 1)
            }
            None => text += line,
        }
    }
    text
}

/// Whether the line belongs to CUDA's own version for the host: `__func__(double rsqrt(double a))`.
fn is_for_the_host(line: &str, function: &str) -> bool {
    line.starts_with("__func__(") && line.contains(&format!(" {function}(")) && line.contains("))")
}

/// Whether the line declares the C function with no exception specifier.
fn declares(line: &str, function: &str) -> bool {
    line.starts_with("extern ")
        && line.trim_end().ends_with(");")
        && line.contains(&format!(" {function}("))
        && line.matches('(').count() == 1
}

/// Whether we corrected the header, in a toolkit of our own.
pub fn is_patched(toolkit: &Toolkit) -> bool {
    let header = std::fs::read(files::join(&toolkit.own_dir, HEADER));
    header.is_ok_and(|header| header.contains_str(MACRO))
}

/// Says what was corrected in the toolkit's header, or else what will break.
pub fn check(toolkit: &Toolkit, sysroot: &Path, vars: &Vars) -> Option<Finding> {
    if !needs_patch(&toolkit.plan, sysroot, vars) {
        return None;
    }
    let glibc = machine::glibc(sysroot, vars)?;
    let path = files::join(toolkit.dir(), HEADER);
    let header = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
    let mut functions = Vec::new();
    for clash in clashes_of(&toolkit.plan.release).filter(|clash| clash.since <= glibc) {
        functions.extend(clash.functions.iter().map(String::as_str));
    }
    if header.contains(MACRO) {
        let message = format!(
            "For glibc {glibc}, `noexcept` was added to {} in the toolkit's {HEADER}. \
             `patch-headers: false` turns this off.",
            text::list(functions)
        );
        return Some(Finding::note(CHECK, message));
    }
    // A distribution or the user may have corrected them already.
    functions.retain(|name| header.lines().any(|line| declares(line, name)));
    if functions.is_empty() {
        return None;
    }
    let cuda = toolkit.plan.release.major_minor();
    let message = format!("the headers of glibc {glibc} are known to break CUDA {cuda}");
    Some(Finding::warning(
        CHECK,
        message,
        remedy(toolkit, &path, &functions),
    ))
}

fn remedy(toolkit: &Toolkit, header: &Path, functions: &[&str]) -> String {
    if toolkit.plan.external.is_none() {
        return "install it with `patch-headers: true`, which is the default".to_owned();
    }
    let names = functions.join("|");
    let header = header.to_string_lossy().replace('\'', r"'\''");
    let script = format!(r"s/^((extern |__func__).* ({names})\([a-z ]+\))([;)])/\1 noexcept\4/");
    format!(
        "this toolkit is not ours to edit. Use `source: redist`, \
         or run `sudo sed -i -E '{script}' '{header}' '{header}pp'`"
    )
}
