//! A folder in NVIDIA's layout, with small made-up releases.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::archive::{Archive, Format};
use crate::{sha256, write};

pub struct Mirror(pub PathBuf);

/// One platform of one manifest.
#[derive(Clone)]
pub struct Release {
    dir: PathBuf,
    label: String,
    platform: String,
    variant: Option<String>,
}

impl Mirror {
    pub fn new(dir: &Path) -> Self {
        std::fs::create_dir_all(dir).unwrap();
        Self(dir.to_owned())
    }

    pub fn release(&self, product: &str, label: &str, platform: &str) -> Release {
        let dir = self.0.join("compute").join(product).join("redist");
        Release {
            dir,
            label: label.into(),
            platform: platform.into(),
            variant: None,
        }
    }

    /// A release with a compiler, cuBLAS and cuRAND, whose files only have the right names.
    pub fn cuda(&self, label: &str, platform: &str) -> Release {
        let (release, line) = (
            self.release("cuda", label, platform),
            label.rsplit_once('.').unwrap().0,
        );
        let version = format!("{line}.1");
        let limits =
            "#if __GNUC__ > 99\n#error no\n#endif\n#if _MSC_VER < 1910 || _MSC_VER >= 1950\n";
        let compiler = Archive::of(&["nvvm/libdevice/libdevice.10.bc"])
            .file("include/crt/host_config.h", limits);
        let library = |name: &str, header: &str| match platform.starts_with("windows") {
            true => Archive::of(&[
                header,
                &format!("lib/x64/{name}.lib"),
                &format!("bin/{name}64.dll"),
            ]),
            false => Archive::of(&[
                header,
                &format!("lib/lib{name}.so.1"),
                &format!("lib/lib{name}_static.a"),
            ])
            .link(&format!("lib/lib{name}.so"), &format!("lib{name}.so.1")),
        };
        let mut cudart = library("cudart", "include/cuda_runtime.h");
        if platform.starts_with("windows") {
            release.add("cuda_nvcc", &version, compiler.file("bin/nvcc.exe", line));
        } else {
            release.add(
                "cuda_nvcc",
                &version,
                compiler.program("bin/nvcc", format!("#!/bin/sh\necho nvcc {line}\n")),
            );
            let pkg_config =
                format!("cudaroot=/usr/local/cuda-{line}\nlibdir=${{cudaroot}}/lib64\n");
            cudart = cudart
                .file("lib/stubs/libcuda.so", "stub")
                .file(&format!("pkg-config/cudart-{line}.pc"), pkg_config);
        }
        release.add("cuda_cudart", &version, cudart);
        release.add(
            "libcublas",
            &version,
            library("cublas", "include/cublas_v2.h"),
        );
        release.add("libcurand", &version, library("curand", "include/curand.h"));
        release
    }
}

impl Release {
    pub fn variant(&self, variant: &str) -> Self {
        Self {
            variant: Some(variant.into()),
            ..self.clone()
        }
    }

    /// Packs the archive as NVIDIA does, with a licence and a top folder, and returns its file.
    pub fn add(&self, name: &str, version: &str, archive: Archive) -> PathBuf {
        let format = if self.platform.starts_with("windows") {
            Format::Zip
        } else {
            Format::Xz
        };
        let archive = archive
            .file("LICENSE", format!("the licence of {name}"))
            .under(&format!("{name}-archive"));
        self.add_bytes(name, version, &archive.pack(format))
    }

    pub fn add_bytes(&self, name: &str, version: &str, bytes: &[u8]) -> PathBuf {
        let Self {
            platform, variant, ..
        } = self;
        let extension = if platform.starts_with("windows") {
            "zip"
        } else {
            "tar.xz"
        };
        let path = format!(
            "{name}/{platform}/{name}-{version}{}.{extension}",
            variant.as_deref().unwrap_or_default()
        );
        write(self.dir.join(&path), bytes);
        self.edit(|manifest| {
            manifest[name]["version"] = version.into();
            *variant.iter().fold(&mut manifest[name][platform], |slot, variant| &mut slot[variant]) =
                json!({ "relative_path": path, "sha256": sha256(bytes), "size": bytes.len().to_string() });
        });
        self.dir.join(path)
    }

    pub fn manifest(&self) -> PathBuf {
        self.dir.join(format!("redistrib_{}.json", self.label))
    }

    pub fn edit(&self, change: impl FnOnce(&mut Value)) {
        let existing =
            std::fs::read(self.manifest()).map(|bytes| serde_json::from_slice(&bytes).unwrap());
        let mut manifest = existing.unwrap_or(json!({ "release_date": "2026-01-01" }));
        change(&mut manifest);
        write(self.manifest(), manifest.to_string());
        let names = std::fs::read_dir(&self.dir)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        write(
            self.dir.join("index.html"),
            names
                .map(|name| format!("<a href='{name}'>{name}</a>\n"))
                .collect::<String>(),
        );
    }
}
