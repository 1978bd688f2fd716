//! The releases whose real nvcc is in reach, and the inputs that install each.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use self::Origin::{Conda, Debian, Wheels};
use crate::files::{cached_dir, scratch_dir, write};
use crate::fixtures;
use crate::shell::Run;
use crate::{apt, cmd, tools};

pub struct Release {
    pub name: &'static str,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    /// With its suite.
    Debian(&'static str),
    Conda,
    /// With the exact release.
    Wheels(&'static str),
}

const fn release(name: &'static str, origin: Origin) -> Release {
    Release { name, origin }
}

pub const RELEASES: &[Release] = &[
    release("11.2", Debian("bullseye")),
    release("11.8", Debian("bookworm")),
    release("12.0", Conda),
    release("12.1", Conda),
    release("12.2", Conda),
    release("12.4", Conda),
    release("12.6", Conda),
    release("12.8", Conda),
    release("12.9", Conda),
    release("13.0", Wheels("13.0.2")),
    release("13.1", Wheels("13.1.1")),
    release("13.2", Wheels("13.2.1")),
    release("13.3", Wheels("13.3.1")),
];

impl Release {
    pub fn inputs(&self) -> Result<Vec<String>> {
        if let Wheels(version) = self.origin {
            return Ok(vec![version.to_owned(), "--source=wheels".to_owned()]);
        }
        // A real label's pins would refuse the archive.
        let mut label = format!("{}.99", self.name);
        if self.name == "11.2" {
            // It is older than all redist archives, and the catalog has the same rules for 11.4.
            label = "11.4.99".to_owned();
        }
        let mirror = cached_dir(&format!("sweep/mirror-{label}"), |mirror| {
            self.publish(&label, &mirror.join("compute/cuda/redist"))
        })?;
        let mirror = format!("--mirror={}", mirror.display());
        Ok(vec![label, "--source=redist".to_owned(), mirror])
    }

    /// One archive has the programs and one the headers. Arm gets the same headers.
    fn publish(&self, label: &str, redist: &Path) -> Result<()> {
        let scratch = scratch_dir()?;
        let top = scratch.path();
        match self.origin {
            Debian(suite) => lay_out_debian(suite, top)?,
            _ => lay_out_conda(self.name, top)?,
        }
        fixtures::copy_nvcc_profile(&top.join("bin"))?;
        fs::create_dir_all(redist)?;
        let pack = |name: &str, folders: &[&str]| -> Result<_> {
            let archive = redist.join(name);
            cmd!("tar", "-C", top, "-cf", &archive)
                .args(folders)
                .run()?;
            let bytes = fs::read(archive)?;
            Ok(
                json!({"relative_path": name, "sha256": testkit::sha256(&bytes), "size": bytes.len()}),
            )
        };
        let programs = pack("programs.tar", &["bin", "nvvm"])?;
        let headers = pack("headers.tar", &["include"])?;
        let manifest = json!({
            "cuda_nvcc": {"version": label, "linux-x86_64": programs},
            "cuda_cudart": {"version": label, "linux-x86_64": headers, "linux-sbsa": headers},
        });
        write(
            &redist.join(format!("redistrib_{label}.json")),
            manifest.to_string(),
        )
    }
}

fn lay_out_conda(version: &str, top: &Path) -> Result<()> {
    let mut names = vec![
        "nvcc-tools",
        "nvcc-dev_linux-64",
        "cudart-dev_linux-64",
        "cccl_linux-64",
    ];
    if ["12.0", "12.1"].contains(&version) {
        names.push("nvcc-impl");
    } else {
        names.extend(["nvvm-tools", "nvvm-impl", "crt-tools", "crt-dev_linux-64"]);
    }
    let specs: Vec<_> = names
        .iter()
        .map(|name| format!("cuda-{name}={version}"))
        .collect();
    let mut arguments = vec!["--no-deps"];
    arguments.extend(specs.iter().map(String::as_str));
    let env = tools::conda_env(&format!("sweep/cuda-{version}"), &arguments)?;
    let folders = ["bin", "nvvm", "targets/x86_64-linux/include"].map(|folder| env.join(folder));
    cmd!("cp", "-r").args(folders).arg(top).run()
}

fn lay_out_debian(suite: &str, top: &Path) -> Result<()> {
    let packages = [
        "nvidia-cuda-toolkit",
        "nvidia-cuda-dev",
        r"^lib(thrust|cub|cu\+\+)-dev$",
    ];
    let scratch = scratch_dir()?;
    apt::unpack_foreign("amd64", Some(suite), &packages, scratch.path())?;
    let script = r#"
        mkdir -p "$0/bin" "$0/nvvm/bin"
        cp -rL include "$0"
        cp -r lib/nvidia-cuda-toolkit/bin/{nvcc,crt} bin/{cudafe++,fatbinary,nvlink,ptxas} "$0/bin"
        cp lib/nvidia-cuda-toolkit/bin/cicc "$0/nvvm/bin"
        cp -r lib/nvidia-cuda-toolkit/libdevice "$0/nvvm"
    "#;
    cmd!("bash", "-euc", script, top)
        .current_dir(scratch.path().join("usr"))
        .run()
}
