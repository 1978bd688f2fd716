//! The variables that tell build tools which GPUs to compile for.

use super::builder::Builder;
use crate::catalog;
use crate::model::{Architecture, Version};
use crate::request::Architectures;
use crate::select::architectures::expand;

pub fn add(builder: &mut Builder, asked: &Architectures, release: &Version) {
    let list = expand(asked, release);
    let Some(lowest) = list.first() else {
        return;
    };
    let for_cmake: Vec<_> = list.iter().map(Architecture::for_cmake).collect();
    builder.set("CUDAARCHS", for_cmake.join(";"));
    builder.set("TORCH_CUDA_ARCH_LIST", for_pytorch(&list, asked).join(";"));
    // candle takes one number, and makes PTX of it, which later GPUs run too. It panics on an
    // empty value, and a runner cannot unset a variable, so the next toolkit leaves this one.
    builder.set_for_good("CUDA_COMPUTE_CAP", lowest.number.to_string());
}

fn for_pytorch(list: &[Architecture], asked: &Architectures) -> Vec<String> {
    let is_named = matches!(asked, Architectures::Listed(_));
    let unknown = &catalog::architectures().unknown_to_pytorch;
    let mut words = Vec::new();
    for architecture in list {
        let word = architecture.for_pytorch();
        if (is_named || !unknown.contains(&architecture.number)) && !words.contains(&word) {
            words.push(word);
        }
    }
    words
}
