//! Puts CUDA's MSBuild files into every Visual Studio, or CMake stops with "No CUDA toolset found".

use std::fs;

use super::Toolkit;
use crate::base::error::{IoResult, Result};
use crate::base::files;
use crate::machine::VisualStudio;
use crate::model::Version;
use crate::request::Context;

pub fn register(toolkit: &Toolkit, context: &Context) {
    let extensions = files::children(&files::join(
        toolkit.dir(),
        "extras/visual_studio_integration/MSBuildExtensions",
    ));
    if extensions.is_empty() {
        return;
    }
    for folder in VisualStudio::all(context.vars)
        .iter()
        .flat_map(VisualStudio::extension_folders)
    {
        let copied: Result<()> = extensions
            .iter()
            .filter(|file| file.is_file())
            .try_for_each(|file| {
                let (content, to) = (
                    fs::read(file).cannot("read", file)?,
                    folder.join(files::name_of(file)),
                );
                if fs::read(&to).is_ok_and(|there| there == content) {
                    Ok(())
                } else {
                    files::write_atomic(&to, &content)
                }
            });
        let flag = format!("-T \"cuda={}\"", toolkit.dir().display());
        let registered = files::children(&folder)
            .into_iter()
            .filter_map(|file| Version::leading(files::name_of(&file).strip_prefix("CUDA ")?));
        match (
            copied,
            registered
                .max()
                .filter(|newest| *newest > toolkit.plan.release.major_minor()),
        ) {
            (Err(error), _) => context.reporter.warn(&format!(
                "Visual Studio will not find CUDA by itself ({error}). Give CMake `{flag}`."
            )),
            (Ok(()), Some(newer)) => context.reporter.warn(&format!(
                "Visual Studio also has CUDA {newer}, which CMake prefers. Give CMake `{flag}`."
            )),
            (Ok(()), None) => {}
        }
    }
}
