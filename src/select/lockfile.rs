//! Plans saved as YAML, one for each platform, to be installed byte for byte.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::component_id;
use crate::catalog::components;
use crate::model::Product;
use crate::model::{Package, Plan, Recipe, Source, Spec, VerifiedBy};
use crate::request::{Request, Selection};

const VERSION: u32 = 1;
const HEADER: &str =
    "# Written by `setup-cuda lock`. Commit it, and name it in the `lockfile` input.\n";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Lockfile {
    lockfile_version: u32,
    /// As they were asked for, which the packages alone do not show for a group or an installer.
    components: Vec<String>,
    static_libraries: bool,
    plans: Vec<Plan>,
}

pub fn to_text(request: &Request, plans: Vec<Plan>) -> Result<String> {
    let mut components = request.selection.words();
    components.sort();
    components.dedup();
    let static_libraries = request.static_libraries != Some(false);
    let yaml = serde_yaml::to_string(&Lockfile {
        lockfile_version: VERSION,
        components,
        static_libraries,
        plans,
    });
    yaml.map(|yaml| format!("{HEADER}{yaml}"))
        .map_err(|cause| Error::machine(format!("cannot write a lockfile: {cause}")))
}

pub fn plan_for(path: &Path, request: &Request) -> Result<Plan> {
    let name = path.display();
    let lockfile = parse(&text::read_user_file(path, "lockfile")?).map_err(|why| {
        Error::request(format!("{name} is not a usable lockfile: {why}"))
            .hint("write it again with `setup-cuda lock`")
    })?;
    let on_platform = lockfile
        .plans
        .iter()
        .find(|plan| plan.platform == request.platform);
    let mut plan = on_platform.cloned().ok_or_else(|| {
        Error::request(format!("{name} has no plan for {}", request.platform))
            .detail(format!(
                "it has: {}",
                text::list(lockfile.plans.iter().map(|plan| plan.platform))
            ))
            .hint("run `setup-cuda lock` again, with every platform in `--platform`")
    })?;
    if let Some(disagreement) = disagreement(&lockfile, &plan, request) {
        return Err(Error::request(format!("the inputs disagree with {name}"))
            .detail(disagreement)
            .hint("remove the input, or run `setup-cuda lock` again with it"));
    }
    for download in plan
        .packages
        .iter_mut()
        .flat_map(|package| &mut package.downloads)
    {
        if download.sha256.is_some() {
            download.verified_by = VerifiedBy::Lockfile;
        }
        if download.own {
            download.private_url = request
                .cudnn
                .as_ref()
                .and_then(|cudnn| cudnn.archive.clone());
        }
    }
    Ok(plan)
}

pub fn parse(yaml: &str) -> Result<Lockfile, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Header {
        lockfile_version: u32,
    }
    let Header { lockfile_version } =
        serde_yaml::from_str(yaml).map_err(|cause| cause.to_string())?;
    if lockfile_version != VERSION {
        return Err(format!(
            "its version is {lockfile_version}, and this setup-cuda reads {VERSION}; upgrade setup-cuda"
        ));
    }
    let lockfile: Lockfile = serde_yaml::from_str(yaml).map_err(|cause| cause.to_string())?;
    for plan in &lockfile.plans {
        if plan.external.is_some() || plan.packages.is_empty() {
            return Err(format!("its plan for {} lists no packages", plan.platform));
        }
        if let Some((package, why)) = plan
            .packages
            .iter()
            .find_map(|package| Some((package, defect(package)?)))
        {
            return Err(format!("{}: {why}", package.name));
        }
    }
    Ok(lockfile)
}

fn defect(package: &Package) -> Option<String> {
    let is_wheel = matches!(package.recipe, Recipe::Wheel(_));
    let is_complete = package
        .downloads
        .iter()
        .all(|download| download.has_digest() && (is_wheel || download.url.is_some()));
    package
        .validate()
        .err()
        .or((!is_complete).then(|| "it lacks a digest or a URL".into()))
}

fn disagreement(lockfile: &Lockfile, plan: &Plan, request: &Request) -> Option<String> {
    let differs = |input: &str, asked: &dyn ToString, locked: &dyn ToString| {
        Some(format!(
            "`{input}` asks for {}, and the lockfile has {}",
            asked.to_string(),
            locked.to_string()
        ))
    };
    let product = |input: &str, id: &str, spec: Option<&Spec>| {
        let asked = spec.map_or(id.to_owned(), |spec| format!("{id} {spec}"));
        match plan.version_of(&Product::named(id)) {
            _ if !plan
                .packages
                .iter()
                .any(|package| package.product.name() == id) =>
            {
                differs(input, &asked, &"none")
            }
            Some(version)
                if spec.is_some_and(|spec| !plan.has_version_of(&Product::named(id), spec)) =>
            {
                differs(input, &asked, &version)
            }
            _ => None,
        }
    };
    if !request.spec().matches(&plan.release) {
        return differs("cuda-version", &request.spec(), &plan.release);
    }
    if !request
        .sources
        .iter()
        .any(|source| [Source::Auto, plan.source].contains(source))
    {
        return differs("source", &text::list(&request.sources), &plan.source);
    }
    if let Some(asked) = request
        .static_libraries
        .filter(|asked| *asked != lockfile.static_libraries)
    {
        return differs("static-libraries", &asked, &lockfile.static_libraries);
    }
    if let Some(target) = request.target.filter(|target| *target != plan.built_for()) {
        return differs("target", &target, &plan.built_for());
    }
    if let Some(sha256) = request
        .cudnn
        .as_ref()
        .and_then(|cudnn| cudnn.sha256.as_ref())
        && !plan
            .downloads()
            .any(|download| download.sha256.as_ref() == Some(sha256))
    {
        return differs("cudnn-sha256", sha256, &"another archive");
    }
    if request
        .cudnn
        .as_ref()
        .is_some_and(|cudnn| cudnn.archive.is_some())
        && !plan.downloads().any(|d| d.own)
    {
        return differs("cudnn-archive", &"your own archive", &"none");
    }
    let locked = Selection::parse(&lockfile.components.join(" ")).unwrap_or_default();
    let holds = |id: &str| {
        plan.packages
            .iter()
            .any(|package| component_id(package) == id || package.product.name() == id)
    };
    let was_asked = |id: &str| {
        let in_group = |group: &str| {
            components()
                .members(group)
                .is_some_and(|members| members.contains(&id))
        };
        !locked.leaves_out(id)
            && (id == "compiler"
                || in_group("compiler")
                || locked.wanted.iter().any(|w| w.id == id || in_group(&w.id)))
    };
    let missing = request
        .selection
        .wanted
        .iter()
        .filter(|wanted| !wanted.optional)
        .find_map(|wanted| match &wanted.version {
            Some(spec) => product("components", &wanted.id, Some(spec)),
            None if holds(&wanted.id) || was_asked(&wanted.id) => None,
            None => differs("components", &wanted.id, &"none"),
        });
    let unwanted = request
        .selection
        .left_out
        .iter()
        .find(|id| !locked.leaves_out(id) && (holds(id) || was_asked(id)));
    missing
        .or_else(|| differs("components", &format!("no {}", unwanted?), &"it"))
        .or_else(|| product("cudnn", "cudnn", request.cudnn.as_ref()?.version.spec()))
        .or_else(|| product("hip", "hip", request.hip.as_ref()?.spec()))
}
