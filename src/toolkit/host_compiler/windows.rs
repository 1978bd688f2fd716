//! Checks MSVC against the toolkit's limits.

use super::{CHECK, Chooser, ChosenBy, HostChoice, locate};
use crate::base::error::Result;
use crate::catalog::compatibility;
use crate::machine::VisualStudio;
use crate::request::HostCompiler;
use crate::toolkit::finding::Finding;

pub fn choose(chooser: &Chooser) -> Result<HostChoice> {
    let mut choice = HostChoice::default();
    if let HostCompiler::Named(name) = chooser.request.build.host_compiler() {
        choice.path = Some(locate(name, chooser.vars)?);
        choice.chosen_by = ChosenBy::Input;
    } else {
        choice.findings.extend(check_msvc(chooser));
    }
    Ok(choice)
}

fn check_msvc(chooser: &Chooser) -> Option<Finding> {
    let Chooser {
        plan, limits, vars, ..
    } = chooser;
    let active = vars.get("VCToolsVersion").and_then(VisualStudio::msc_ver);
    let found = active.or_else(|| {
        VisualStudio::all(vars)
            .iter()
            .filter_map(VisualStudio::compiler)
            .max()
    });
    let Some(found) = found else {
        if !plan.platform.is_host() {
            return None;
        }
        let remedy = "install Visual Studio's C++ build tools";
        return Some(Finding::warning(
            CHECK,
            "nvcc needs MSVC, and none was found",
            remedy,
        ));
    };
    let accepted = limits.msvc.as_ref()?;
    let cuda = plan.release.major_minor();
    if accepted.contains(&found) {
        return Some(Finding::ok(
            CHECK,
            format!("MSVC {found} works with CUDA {cuda}"),
        ));
    }
    if found < *accepted.start() {
        let message = format!("MSVC {found} is too old for CUDA {cuda}");
        return Some(Finding::failure(
            CHECK,
            message,
            "use a newer Visual Studio",
        ));
    }
    let newest = *accepted.end();
    let era = compatibility().msvc.iter().find(|era| era.below > newest);
    let advice = era.map_or("a newer CUDA", |era| &era.advice);
    let message = format!("MSVC {found} is too new for CUDA {cuda}, which takes up to {newest}");
    Some(Finding::failure(CHECK, message, format!("use {advice}")))
}
