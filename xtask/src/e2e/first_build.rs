//! What a first build meets besides nvcc itself.

use anyhow::{Result, ensure};

use super::job::Job;
use crate::shell::Run;

pub fn all(job: &Job) -> Result<()> {
    cmake_builds_the_named_architectures(job)
}

fn cmake_builds_the_named_architectures(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99 --cuda-architectures "8.0 sm_90a compute_100"
        cmake -S architectures -B build -G Ninja >&2
        cmake --build build --verbose
    "#;
    let log = job.script(script).read_stdout()?;
    for code in ["[sm_80]", "[compute_90a,sm_90a]", "[compute_100]"] {
        ensure!(log.contains(&format!("code={code}")), "{log}");
    }
    ensure!(log.matches("--generate-code").count() == 3, "{log}");
    Ok(())
}
