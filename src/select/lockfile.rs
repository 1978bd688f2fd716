//! Plans saved as YAML, one for each platform, to be installed byte for byte.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::satisfies::{Mismatch, satisfies};
use super::trim;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::fetch::Location;
use crate::model::{Download, Package, Plan, Product, VerifiedBy};
use crate::request::{Inputs, Request, Selection, version_file};

/// Version 2 adds `link-only`, and version 3 the request.
const VERSION: u32 = 3;
/// The inputs that choose what is locked. The others are about the machine or the job.
const RECORDED_INPUTS: [&str; 14] = [
    "cuda-version",
    "cuda-version-file",
    "check-latest",
    "components",
    "cudnn",
    "cudnn-archive",
    "cudnn-sha256",
    "hip",
    "source",
    "static-libraries",
    "link-only",
    "runtime-stubs",
    "platform",
    "target",
];
/// The YAML parser takes quadratic time over nested brackets. A lockfile has hardly any.
const MOST_BRACKETS: usize = 1000;
const HEADER: &str =
    "# Written by `setup-cuda lock`. Commit it, and name it in the `lockfile` input.\n";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Lockfile {
    lockfile_version: u32,
    /// The inputs, for `lock` to resolve again.
    #[serde(default)]
    request: BTreeMap<String, String>,
    /// As they were asked for, which the packages alone do not show for a group or an installer.
    components: Vec<String>,
    static_libraries: bool,
    pub plans: Vec<Plan>,
}

/// The one field that every version of the format has.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct AnyVersion {
    lockfile_version: u32,
}

impl Lockfile {
    pub fn new(inputs: &Inputs, request: &Request, plans: Vec<Plan>) -> Self {
        let mut recorded = BTreeMap::new();
        for (name, typed) in inputs.given() {
            if name == "cudnn-archive"
                && let Ok(url @ Location::Http(_)) = Location::parse(&typed)
            {
                // As it prints, it has no credentials.
                recorded.insert(name, url.to_string());
            } else if RECORDED_INPUTS.contains(&name.as_str()) {
                recorded.insert(name, typed);
            }
        }
        // Their defaults depend on the machine.
        recorded.insert("source".into(), text::list(&request.sources));
        recorded.insert(
            "platform".into(),
            text::list(plans.iter().map(|plan| plan.platform)),
        );
        Self {
            lockfile_version: VERSION,
            request: recorded,
            components: request.selection.to_words(),
            static_libraries: request.keeps_static_libraries(),
            plans,
        }
    }

    pub fn to_text(&self) -> Result<String> {
        match serde_yaml::to_string(self) {
            Ok(yaml) => Ok(format!("{HEADER}{yaml}")),
            Err(cause) => Err(Error::machine(format!("cannot write a lockfile: {cause}"))),
        }
    }

    /// Whether an install gets the same from both.
    pub fn locks_the_same_as(&self, other: &Self) -> bool {
        self.components == other.components
            && are_pairwise(&self.plans, &other.plans, is_installed_as)
    }

    /// The inputs that it was made from. For a file that does not say, they are those that keep its
    /// components, its platforms, and the `X.Y` of CUDA, cuDNN and HIP.
    pub fn inputs(&self) -> BTreeMap<String, String> {
        let mut inputs = self.request.clone();
        inputs.retain(|name, _| RECORDED_INPUTS.contains(&name.as_str()));
        if !inputs.is_empty() {
            return inputs;
        }
        let Some(plan) = self.plans.first() else {
            return inputs;
        };
        let mut set = |name: &str, value: String| inputs.insert(name.to_owned(), value);
        // An install would refuse a lockfile that disagrees with that file.
        if !Path::new(version_file::DEFAULT_NAME).is_file() {
            set("cuda-version", format!("~{}", plan.release));
        }
        set("components", self.components.join(" "));
        set(
            "platform",
            text::list(self.plans.iter().map(|plan| plan.platform)),
        );
        set("source", plan.source.to_string());
        set("static-libraries", self.static_libraries.to_string());
        set("link-only", trim::link_only_input(plan));
        if let Some(target) = plan.target {
            set("target", target.to_string());
        }
        for product in [Product::Cudnn, Product::Hip] {
            let is_optional = self
                .components
                .iter()
                .any(|word| word.starts_with(product.name()));
            if !is_optional && let Some(version) = plan.product_version(&product) {
                // HIP's packages do not have the third number of their release.
                let numbers = if product == Product::Hip { 2 } else { 3 };
                set(product.name(), format!("~{}", version.truncated(numbers)));
            }
        }
        if let Some(own) = plan.downloads().find(|download| download.own) {
            set("cudnn-archive", own.url.clone().unwrap_or_default());
            set("cudnn-sha256", own.identity().unwrap_or_default());
        }
        inputs
    }
}

/// Whether `text` is a lockfile of ours, even a damaged one.
pub fn is_ours(text: &str) -> bool {
    text.contains(HEADER.trim_end()) || parse(text).is_ok()
}

pub fn read(path: &Path) -> Result<Lockfile> {
    parse(&files::read_user_file(path, "lockfile")?).map_err(|why| {
        Error::request(format!(
            "{} is not a usable lockfile: {why}",
            path.display()
        ))
        .hint("write it again with `setup-cuda lock VERSION`")
    })
}

/// The components that were asked for when the file was written.
pub fn selection_in(path: &Path) -> Result<Selection> {
    Ok(Selection::from_words(&read(path)?.components).unwrap_or_default())
}

/// The plan for the request's platform. The request's other inputs must agree with it.
pub fn plan_for(path: &Path, request: &Request) -> Result<Plan> {
    let name = path.display();
    let lockfile = read(path)?;
    let Some(plan) = lockfile
        .plans
        .iter()
        .find(|plan| plan.platform == request.platform)
    else {
        let platforms = text::list(lockfile.plans.iter().map(|plan| plan.platform));
        return Err(
            Error::request(format!("{name} has no plan for {}", request.platform))
                .detail(format!("it has: {platforms}"))
                .hint("run `setup-cuda lock` again, with every platform in `--platform`"),
        );
    };
    let plan = &mut plan.clone();
    trim::apply_to_locked(plan, lockfile.static_libraries, request);
    let locked = Selection::from_words(&lockfile.components).unwrap_or_default();
    let completed = completed_from(plan, &locked, request);
    if let Err(Mismatch {
        input,
        asked,
        found,
    }) = satisfies(plan, Some(&locked), &completed)
    {
        return Err(Error::request(format!("the inputs disagree with {name}"))
            .detail(format!(
                "`{input}` asks for {asked}, and the lockfile has {found}"
            ))
            .hint("remove the input, or run `setup-cuda lock` again with it"));
    }
    Ok(ready_to_install(plan.clone(), request))
}

/// The request, with the lockfile's choices in place of the inputs that it does not give.
fn completed_from(plan: &Plan, locked: &Selection, request: &Request) -> Request {
    let mut request = request.clone();
    request.target = request.target.or(plan.target);
    for id in &locked.left_out {
        if locked.requires(id) || !request.selection.requires(id) {
            request.selection.left_out.push(id.clone());
        }
    }
    // Here the input only says where the locked archive is now. Its digest is checked on arrival.
    if let Some(cudnn) = &mut request.cudnn
        && plan.downloads().any(|download| download.own)
    {
        cudnn.archive = None;
    }
    request
}

fn ready_to_install(mut plan: Plan, request: &Request) -> Plan {
    let own_archive = request
        .cudnn
        .as_ref()
        .and_then(|cudnn| cudnn.archive.as_ref());
    for package in &mut plan.packages {
        for download in &mut package.downloads {
            if download.sha256.is_some() {
                download.verified_by = VerifiedBy::Lockfile;
            }
            if download.own {
                download.private_url = own_archive.cloned();
            }
        }
    }
    plan
}

/// Whether `installed` has exactly the bytes that `locked` names. Its digests must be filled in.
pub fn is_installed_as(locked: &Plan, installed: &Plan) -> bool {
    locked.release == installed.release
        && locked.platform == installed.platform
        && locked.target == installed.target
        && locked.source == installed.source
        && are_pairwise(&locked.packages, &installed.packages, is_same_package)
}

fn is_same_package(locked: &Package, installed: &Package) -> bool {
    locked.recipe == installed.recipe
        && locked.without_static == installed.without_static
        && locked.link_only == installed.link_only
        && are_pairwise(&locked.downloads, &installed.downloads, is_same_download)
}

fn is_same_download(locked: &Download, installed: &Download) -> bool {
    if locked.sha256.is_some() {
        return locked.sha256 == installed.sha256;
    }
    if installed.md5.is_some() {
        return locked.md5 == installed.md5;
    }
    // The install looked this installer's MD5 up, as `lock` did, and did not record it.
    locked.url == installed.url
}

fn are_pairwise<T>(left: &[T], right: &[T], is_same: fn(&T, &T) -> bool) -> bool {
    left.len() == right.len()
        && left
            .iter()
            .zip(right)
            .all(|(left, right)| is_same(left, right))
}

pub fn parse(yaml: &str) -> Result<Lockfile, String> {
    if yaml.matches(['[', '{']).count() > MOST_BRACKETS {
        return Err(format!(
            "it has more than the limit of {MOST_BRACKETS} brackets"
        ));
    }
    let any: AnyVersion = serde_yaml::from_str(yaml).map_err(|cause| cause.to_string())?;
    if !(1..=VERSION).contains(&any.lockfile_version) {
        return Err(format!(
            "its version is {}, and this setup-cuda reads up to {VERSION}; upgrade setup-cuda",
            any.lockfile_version
        ));
    }
    let lockfile: Lockfile = serde_yaml::from_str(yaml).map_err(|cause| cause.to_string())?;
    for plan in &lockfile.plans {
        if plan.external.is_some() || plan.packages.is_empty() {
            return Err(format!("its plan for {} lists no packages", plan.platform));
        }
        for package in &plan.packages {
            validate(package).map_err(|why| format!("{}: {why}", package.name))?;
        }
    }
    Ok(lockfile)
}

fn validate(package: &Package) -> Result<(), String> {
    package.validate()?;
    // pip finds a wheel by its name.
    let needs_url = !package.is_wheel();
    for download in &package.downloads {
        if !download.has_digest() || (needs_url && download.url.is_none()) {
            return Err("it lacks a digest or a URL".into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::vars::Vars;
    use crate::model::{Md5, Recipe, Sha256};

    fn sample() -> Lockfile {
        parse(include_str!("../../tests/stored/cuda.lock")).unwrap()
    }

    /// The sample's first plan, with one change to its first download.
    fn plan_with(change: fn(&mut Download)) -> Plan {
        let mut plan = sample().plans.remove(0);
        change(&mut plan.packages[0].downloads[0]);
        plan
    }

    fn keep_only_an_md5(download: &mut Download) {
        download.sha256 = None;
        download.md5 = Some(Md5([1; 16]));
    }

    /// Why a lockfile of this plan is refused, if it is.
    fn refusal(plan: Plan) -> Option<String> {
        let mut lockfile = sample();
        lockfile.plans = vec![plan];
        parse(&serde_yaml::to_string(&lockfile).unwrap()).err()
    }

    #[test]
    fn a_sha256_decides_whether_a_download_is_the_locked_one() {
        let locked = plan_with(|_| ());
        let from_elsewhere = plan_with(|download| download.url = None);
        assert!(is_installed_as(&locked, &from_elsewhere));
        let other = plan_with(|download| download.sha256 = Some(Sha256([1; 32])));
        assert!(!is_installed_as(&locked, &other));
    }

    #[test]
    fn the_url_decides_where_the_install_recorded_no_digest() {
        let locked = plan_with(keep_only_an_md5);
        let mut installed = plan_with(|download| download.sha256 = None);
        assert!(is_installed_as(&locked, &installed));
        installed.packages[0].downloads[0].url = Some("https://host.test/other".into());
        assert!(!is_installed_as(&locked, &installed));
    }

    #[test]
    fn a_plan_needs_packages_and_only_a_wheel_may_lack_a_url() {
        let mut plan = plan_with(|download| download.url = None);
        assert!(
            refusal(plan.clone())
                .unwrap()
                .contains("lacks a digest or a URL")
        );
        plan.packages[0].recipe = Recipe::Wheel("project".into());
        assert_eq!(refusal(plan.clone()), None);
        plan.packages.clear();
        assert!(refusal(plan).unwrap().contains("lists no packages"));
    }

    #[test]
    fn it_records_whether_static_libraries_are_left_out() {
        let inputs = Inputs {
            root: Some("root".into()),
            ..Inputs::default()
        };
        let mut request = Request::new(&inputs, &Vars::default()).unwrap();
        for (asked, recorded) in [(None, true), (Some(true), true), (Some(false), false)] {
            request.static_libraries = asked;
            let written = Lockfile::new(&inputs, &request, Vec::new())
                .to_text()
                .unwrap();
            assert_eq!(parse(&written).unwrap().static_libraries, recorded);
        }
    }
}
