//! Puts CUDA's MSBuild files into every Visual Studio, or CMake stops with "No CUDA toolset found".

use std::fs;
use std::path::{Path, PathBuf};

use super::Toolkit;
use crate::base::error::{IoResult, Result};
use crate::base::files;
use crate::machine::VisualStudio;
use crate::model::Version;
use crate::request::Context;

const EXTENSIONS: &str = "extras/visual_studio_integration/MSBuildExtensions";

/// `toolset` is what CMake calls the chosen MSVC.
pub fn register(toolkit: &Toolkit, toolset: Option<String>, context: &Context) {
    let mut extensions = files::children(&files::join(toolkit.dir(), EXTENSIONS));
    extensions.retain(|file| file.is_file());
    if extensions.is_empty() {
        return;
    }
    // `-T` replaces any toolset that a variable names.
    let toolset = toolset.map(|name| name + ",").unwrap_or_default();
    let remedy = format!(
        "Give CMake `-T \"{toolset}cuda={}\"`.",
        toolkit.dir().display()
    );
    for studio in VisualStudio::all(context.vars) {
        for folder in studio.extension_folders() {
            if let Err(error) = copy_into(&folder, &extensions) {
                let problem = format!("Visual Studio will not find CUDA by itself ({error})");
                context.reporter.warn(&format!("{problem}. {remedy}"));
            } else if let Some(newest) = newest_registered(&folder)
                && newest > toolkit.plan.release.major_minor()
            {
                let problem = format!("Visual Studio also has CUDA {newest}, which CMake prefers");
                context.reporter.warn(&format!("{problem}. {remedy}"));
            }
        }
    }
}

fn copy_into(folder: &Path, extensions: &[PathBuf]) -> Result<()> {
    for file in extensions {
        let content = fs::read(file).cannot("read", file)?;
        let to = folder.join(files::name_of(file));
        // Its name has the X.Y, so one that is there serves too, and may be another install's.
        if !to.exists() {
            files::write_atomic(&to, &content)?;
        }
    }
    Ok(())
}

/// The files have names such as `CUDA 12.6.props`.
fn newest_registered(folder: &Path) -> Option<Version> {
    let files = files::children(folder).into_iter();
    files
        .filter_map(|file| Version::leading(files::name_of(&file).strip_prefix("CUDA ")?))
        .max()
}
