//! Where things are in a toolkit. Before it is installed, these are where they will be.

use std::path::{Path, PathBuf};

use super::Toolkit;
use super::layout::runtime_dir;
use crate::base::files;
use crate::machine::header_version;
use crate::model::Product;
use crate::select::components_of;

/// From this major version on, Windows toolkits have their DLLs in `bin\x64`.
const FIRST_WITH_DLL_FOLDER: u32 = 13;

impl Toolkit {
    /// `CUDA_PATH`.
    pub fn dir(&self) -> &Path {
        match &self.plan.external {
            Some(external) => &external.dir,
            None => &self.own_dir,
        }
    }

    /// A path in the toolkit, if it is there, or before the install if it `is_expected` to be.
    fn find(&self, path: &str, is_expected: bool) -> Option<PathBuf> {
        let path = files::join(self.dir(), path);
        let is_there = if self.listing.is_some() {
            path.exists()
        } else {
            is_expected
        };
        is_there.then_some(path)
    }

    fn plans(&self, component: &str) -> bool {
        components_of(&self.plan).contains(component)
    }

    pub fn nvcc(&self) -> Option<PathBuf> {
        let name = self.plan.platform.executable("nvcc");
        self.find(&format!("bin/{name}"), self.plans("nvcc"))
    }

    pub fn libdevice(&self) -> Option<PathBuf> {
        let is_expected = self.plans("nvcc") || self.plans("nvvm");
        self.find("nvvm/libdevice/libdevice.10.bc", is_expected)
    }

    pub fn stubs(&self) -> Option<PathBuf> {
        let is_expected = !self.plan.platform.is_windows() && self.plans("cudart");
        let path = format!("{}/stubs", self.library_folder());
        self.find(&path, is_expected)
    }

    /// Where the libraries to link are, relative to a prefix.
    pub fn library_folder(&self) -> String {
        if self.plan.platform.is_windows() {
            return format!("lib/{}", self.plan.built_for().folder());
        }
        match self.plan.target {
            Some(target) => format!("targets/{}/lib", target.folder()),
            None => "lib64".to_owned(),
        }
    }

    /// The DLLs or shared libraries that a program takes along.
    pub fn runtime_libraries(&self) -> PathBuf {
        if !self.plan.platform.is_windows() {
            if self.plan.has_link_only() && self.plan.external.is_none() {
                return files::join(self.dir(), &runtime_dir(self.plan.built_for()));
            }
            return files::join(self.dir(), &self.library_folder());
        }
        let is_expected =
            self.plan.release.major() >= FIRST_WITH_DLL_FOLDER || self.plan.target.is_some();
        let nested = format!("bin/{}", self.plan.built_for().folder());
        self.find(&nested, is_expected)
            .unwrap_or(self.dir().join("bin"))
    }

    /// The folder in `prefix` that goes on the loader's path, on Linux.
    pub fn loader_folder(&self, prefix: &Path) -> PathBuf {
        if self.plan.has_link_only() && prefix == self.own_dir {
            return files::join(prefix, &runtime_dir(self.plan.platform));
        }
        if self.plan.target.is_some() {
            // There, `lib64` is the target's.
            return files::join(
                prefix,
                &format!("targets/{}/lib", self.plan.platform.folder()),
            );
        }
        prefix.join("lib64")
    }

    /// As the plan says, or for the user's own archive as its header does.
    pub fn cudnn_version(&self) -> Option<String> {
        let planned = self.plan.version_of(&Product::Cudnn);
        if self.plan.downloads().any(|download| download.own)
            && let Some(stated) = header_version(&self.own_dir, &Product::Cudnn)
        {
            // The file's name may have a fourth number, which the header lacks.
            let agrees = planned
                .as_ref()
                .is_some_and(|planned| planned.starts_with(&stated.to_string()));
            if !agrees {
                return Some(stated.to_string());
            }
        }
        planned
    }
}
