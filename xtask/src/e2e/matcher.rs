//! The problem matcher, against what the real compilers print for tests/projects/failing/.

use anyhow::{Result, ensure};
use testkit::matcher::annotation_of;

use super::job::Job;
use crate::shell::Run;

/// nvcc's arguments, and a part of the annotation that the failure must get.
const FAILURES: [(&str, &str); 8] = [
    ("-c undefined.cu", "error|undefined.cu|2|"),
    ("-c header.cu", "error|header.cu|2|"),
    ("-c directive.cu", "error|directive.cu|2|"),
    (
        "-c host.cu -Xcompiler -Werror=sign-compare",
        "error|host.cu|2|",
    ),
    ("-c assembly.cu", "|Not a name of any known instruction"),
    ("-c memory.cu", "error|||Entry function"),
    ("-c unresolved.cu", "error|||Unresolved extern function"),
    ("-rdc=true unresolved.cu", "error|||Undefined reference"),
];

pub fn annotates_failures(job: &Job) -> Result<()> {
    for (release, compiler) in [("12.6.99", "g++"), ("13.0.99", "clang++-16")] {
        for (arguments, expected) in FAILURES {
            let script = format!("use {release}; cd failing; nvcc -ccbin {compiler} {arguments}");
            let log = job.script(&script).read_failure()?;
            let mut annotations = log.lines().filter_map(annotation_of);
            ensure!(
                annotations.any(|annotation| annotation.contains(expected)),
                "no annotation has `{expected}` for:\n{log}"
            );
        }
    }
    Ok(())
}
