//! The arguments that several commands share.

use clap::Args;

use crate::base::error::{Error, Result};
use crate::base::vars::Vars;
use crate::catalog::components;
use crate::model::{Platform, Product, Spec};
use crate::request::{Inputs, Selection, Settings};

/// The inputs, with the version and components also as plain arguments.
#[derive(Args)]
pub struct ToolkitArgs {
    /// The same as --cuda-version
    #[arg(value_name = "VERSION")]
    release: Option<String>,

    /// The same as --components
    #[arg(value_name = "COMPONENTS")]
    names: Vec<String>,

    #[command(flatten)]
    inputs: Inputs,
}

impl ToolkitArgs {
    pub fn inputs(&self) -> Result<Inputs> {
        let mut inputs = self.inputs.clone();
        match (&self.release, &inputs.cuda_version) {
            (None, _) => {}
            (Some(word), _) if names_components(word) => inputs.components.push(word.clone()),
            (Some(word), None) => inputs.cuda_version = Some(word.clone()),
            (Some(word), Some(flag)) => {
                let error = Error::request(format!("the version is both `{word}` and `{flag}`"));
                return Err(error.hint("give it as an argument or with --cuda-version"));
            }
        }
        for name in &self.names {
            if Spec::parse_cuda(name).is_ok() {
                let error =
                    Error::request(format!("`{name}` is a version, where a component belongs"));
                return Err(
                    error.hint("one version comes first; quote a range, as in \">=12.4 <13\"")
                );
            }
            inputs.components.push(name.clone());
        }
        Ok(inputs)
    }
}

/// Whether a word holds only names that the catalog knows.
pub fn names_components(word: &str) -> bool {
    let Ok(selection) = Selection::parse(word) else {
        return false;
    };
    let is_known =
        |id: &str| id == Product::Hip.name() || components().names().any(|name| name == id);
    !selection.wanted.is_empty() && selection.wanted.iter().all(|wanted| is_known(&wanted.id))
}

#[derive(Args)]
pub struct RootArg {
    /// The folder for the store and the toolkits [env: SETUP_CUDA_ROOT]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
}

impl RootArg {
    pub fn inputs(&self) -> Inputs {
        Inputs {
            root: self.root.clone(),
            ..Inputs::default()
        }
    }

    pub fn settings(&self, vars: &Vars) -> Result<Settings> {
        Settings::new(&self.inputs(), vars)
    }
}

pub fn optional_platform(typed: Option<&str>) -> Result<Option<Platform>> {
    typed.map(Platform::parse).transpose()
}
