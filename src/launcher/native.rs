//! `-arch=native` on a machine without a GPU, where nvcc would build for its oldest architecture.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;

use super::call::{NvccCall, NvccOption, SINGLE_OUTPUTS, WITHOUT_LINKING};
use crate::base::vars::Vars;
use crate::base::{process, text};
use crate::model::{Architecture, Code};

const ARCH: NvccOption = NvccOption::with_value("-arch", "--gpu-architecture");
const LTO: NvccOption = NvccOption::flag("-dlto", "--dlink-time-opt");
/// `saved` are the architectures of the install.
pub fn resolve(call: &mut NvccCall, saved: &[String], bin: &Path) {
    if call.value(ARCH).is_none_or(|value| value != "native") {
        return;
    }
    // `exec` and `env` may have been given others since.
    let exported = text::words(call.vars.get("CUDAARCHS").unwrap_or_default());
    let list = parse(exported).or_else(|| parse(saved.iter().map(String::as_str)));
    let Some(list) = list else {
        return;
    };
    if has_gpu(bin, call.vars) {
        return;
    }
    // nvcc refuses `-dlto` beside `-gencode`, except when it only links.
    let links = call.first_of(&WITHOUT_LINKING).is_none();
    let is_lto_in_one_call = call.has(LTO) && links && call.source().is_some();
    if list.len() == 1 || is_lto_in_one_call || call.first_of(&SINGLE_OUTPUTS).is_some() {
        return call.set(ARCH, format!("sm_{}", list[0]));
    }
    call.remove(ARCH);
    let is_lto = call.has(LTO) && !links;
    if is_lto {
        call.remove(LTO);
    }
    let machine_code = if is_lto { "lto" } else { "sm" };
    let options: Vec<_> = list.iter().map(|one| gencode(one, machine_code)).collect();
    call.add(&options);
}

/// `None` unless it is a list of architectures.
fn parse<'a>(words: impl Iterator<Item = &'a str>) -> Option<Vec<Architecture>> {
    let mut list = words.map(Architecture::parse).collect::<Option<Vec<_>>>()?;
    list.sort();
    (!list.is_empty()).then_some(list)
}

/// nvcc itself asks this program.
fn has_gpu(bin: &Path, vars: &Vars) -> bool {
    let query = bin.join(format!("__nvcc_device_query{EXE_SUFFIX}"));
    process::output_of(query, &[], vars).is_some()
}

fn gencode(architecture: &Architecture, machine_code: &str) -> String {
    let code = match architecture.code {
        Code::Real => format!("{machine_code}_{architecture}"),
        Code::Virtual => format!("compute_{architecture}"),
        Code::Both => format!("[{machine_code}_{architecture},compute_{architecture}]"),
    };
    format!("-gencode=arch=compute_{architecture},code={code}")
}
