//! A folder in NVIDIA's layout, with small made-up releases.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::archive::{Archive, Format};
use crate::{elf, sha256, write};

/// The compiler checks in `crt/host_config.h`. They admit any GCC.
const HOST_CONFIG: &str = "\
#if __GNUC__ > 99
#error no
#endif
#if _MSC_VER < 1910 || _MSC_VER >= 1950
";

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
        fs::create_dir_all(dir).unwrap();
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

    /// A release with a compiler, cuBLAS and cuRAND. Its files have real names and dummy content.
    pub fn cuda(&self, label: &str, platform: &str) -> Release {
        let release = self.release("cuda", label, platform);
        let (major_minor, _patch) = label.rsplit_once('.').unwrap();
        let version = format!("{major_minor}.1");
        let cublas = library(platform, "cublas", "include/cublas_v2.h");
        let curand = library(platform, "curand", "include/curand.h");
        release.add("cuda_nvcc", &version, compiler(platform, major_minor));
        release.add("cuda_cudart", &version, runtime(platform, major_minor));
        release.add("libcublas", &version, cublas);
        release.add("libcurand", &version, curand);
        release
    }
}

fn is_windows(platform: &str) -> bool {
    platform.starts_with("windows")
}

fn compiler(platform: &str, major_minor: &str) -> Archive {
    let archive = Archive::of(&["nvvm/libdevice/libdevice.10.bc", "bin/crt/link.stub"])
        .file("include/crt/host_config.h", HOST_CONFIG);
    if is_windows(platform) {
        return archive.file("bin/nvcc.exe", major_minor);
    }
    archive.program("bin/nvcc", format!("#!/bin/sh\necho nvcc {major_minor}\n"))
}

fn runtime(platform: &str, major_minor: &str) -> Archive {
    let archive = library(platform, "cudart", "include/cuda_runtime.h");
    if is_windows(platform) {
        return archive;
    }
    let pkg_config =
        format!("cudaroot=/usr/local/cuda-{major_minor}\nlibdir=${{cudaroot}}/lib64\n");
    archive
        .file("lib/stubs/libcuda.so", elf::exporting(&["cuInit"]))
        .file(&format!("pkg-config/cudart-{major_minor}.pc"), pkg_config)
}

fn library(platform: &str, name: &str, header: &str) -> Archive {
    if is_windows(platform) {
        let import_library = format!("lib/x64/{name}.lib");
        let dll = format!("bin/{name}64.dll");
        return Archive::of(&[header, &import_library, &dll]);
    }
    let soname = format!("lib{name}.so.1");
    let shared_library = format!("lib/{soname}");
    let static_library = format!("lib/lib{name}_static.a");
    Archive::of(&[header, &shared_library, &static_library])
        .link(&format!("lib/lib{name}.so"), &soname)
}

impl Release {
    /// The same release, for archives that are built for one CUDA version, such as `cuda12`.
    pub fn variant(&self, variant: &str) -> Self {
        Self {
            variant: Some(variant.into()),
            ..self.clone()
        }
    }

    /// Packs the archive as NVIDIA does, with a licence and a top folder, and returns its file.
    pub fn add(&self, name: &str, version: &str, archive: Archive) -> PathBuf {
        let format = if is_windows(&self.platform) {
            Format::Zip
        } else {
            Format::Xz
        };
        let archive = archive
            .file("LICENSE", format!("the licence of {name}"))
            .under(&format!("{name}-archive"));
        self.add_bytes(name, version, &archive.pack(format))
    }

    /// Publishes any bytes as the component's archive, and returns its file.
    pub fn add_bytes(&self, name: &str, version: &str, bytes: &[u8]) -> PathBuf {
        let platform = &self.platform;
        let variant = self.variant.as_deref().unwrap_or_default();
        let extension = if is_windows(platform) {
            "zip"
        } else {
            "tar.xz"
        };
        let path = format!("{name}/{platform}/{name}-{version}{variant}.{extension}");
        write(self.dir.join(&path), bytes);

        let entry = json!({
            "relative_path": path,
            "sha256": sha256(bytes),
            "size": bytes.len().to_string(),
        });
        self.edit(|manifest| {
            let component = &mut manifest[name];
            component["version"] = version.into();
            match &self.variant {
                Some(variant) => component[platform][variant] = entry,
                None => component[platform] = entry,
            }
        });
        self.dir.join(path)
    }

    pub fn manifest(&self) -> PathBuf {
        self.dir.join(format!("redistrib_{}.json", self.label))
    }

    /// Changes the manifest, creating it if need be.
    pub fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut manifest = match fs::read(self.manifest()) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap(),
            Err(_) => json!({ "release_date": "2026-01-01" }),
        };
        change(&mut manifest);
        write(self.manifest(), manifest.to_string());
        self.write_index_page();
    }

    fn write_index_page(&self) {
        let mut page = String::new();
        for entry in fs::read_dir(&self.dir).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            page += &format!("<a href='{name}'>{name}</a>\n");
        }
        write(self.dir.join("index.html"), page);
    }
}
