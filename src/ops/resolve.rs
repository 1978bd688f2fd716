//! From a request to a plan: the toolkit from its source, then the libraries that go with it.

use tracing::debug;

use crate::base::error::{Error, ErrorKind, Result};
use crate::library::{cudnn, hip, redist};
use crate::model::{Package, Plan, Product, Source};
use crate::request::{Context, LinkOnly, Request};
use crate::select::{Chosen, LibraryRequest, lockfile, own_archive, trim};
use crate::source::{self, Resolved};

/// Does `work` with the plan from each source in turn, until a source is reachable and has what
/// was asked for. A lockfile takes the place of the sources.
pub fn try_sources<T>(
    request: &Request,
    context: &Context,
    mut work: impl FnMut(Plan) -> Result<T>,
) -> Result<T> {
    if let Some(file) = &request.lockfile {
        debug!("the plan is the one in {}", file.display());
        return work(lockfile::plan_for(file, request)?);
    }
    let Some((last, earlier)) = request.sources.split_last() else {
        return Err(Error::request("`source` is empty"));
    };
    let mut failures = Vec::new();
    for source in earlier {
        let plan = resolve(request, *source, context);
        match plan.and_then(|plan| work_on(plan, request, context, &mut work)) {
            Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Unreachable) => {
                let message = format!("Trying the next source after `{source}`: {error}");
                context.reporter.info(&message);
                failures.push(format!("before that, from `{source}`: {error}"));
            }
            result => return with_details(result, failures),
        }
    }
    let plan = resolve_with_fresh_indexes_if_needed(request, *last, context);
    let result = plan.and_then(|plan| work_on(plan, request, context, &mut work));
    with_details(result, failures)
}

/// A private index may lack the wheels that the catalog chose, and have others that match.
fn work_on<T>(
    plan: Plan,
    request: &Request,
    context: &Context,
    work: &mut impl FnMut(Plan) -> Result<T>,
) -> Result<T> {
    let source = plan.source;
    let result = work(plan);
    if let Err(error) = &result
        && source == Source::Wheels
        && error.is_not_found()
        && context.documents.stop_reusing()
    {
        debug!("resolving again from pip's index, after: {error}");
        return resolve(request, source, context).and_then(work);
    }
    result
}

fn with_details<T>(result: Result<T>, details: Vec<String>) -> Result<T> {
    result.map_err(|mut error| {
        error.details.extend(details);
        error
    })
}

/// What was missing when an index was remembered may have been published since.
fn resolve_with_fresh_indexes_if_needed(
    request: &Request,
    source: Source,
    context: &Context,
) -> Result<Plan> {
    let error = match resolve(request, source, context) {
        Ok(plan) => return Ok(plan),
        Err(error) => error,
    };
    let is_missing = error.kind == ErrorKind::Unavailable || error.is_not_found();
    if is_missing && context.documents.stop_reusing() {
        debug!("resolving again without remembered indexes, after: {error}");
        return resolve(request, source, context).or(Err(error));
    }
    Err(error)
}

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Plan> {
    let Resolved {
        mut plan,
        chosen,
        available,
    } = source::resolve(request, source, context)?;
    for library in wanted_libraries(&chosen, &plan, request) {
        let Err(error) = add_library(&mut plan, &library, request, context) else {
            continue;
        };
        let is_unknown = library.is_unheard_of(&error);
        if library.optional && (is_unknown || error.kind == ErrorKind::Unavailable) {
            let message = format!("Leaving out the optional {}: {error}", library.product);
            context.reporter.info(&message);
        } else if is_unknown {
            return Err(available
                .unknown(library.product.name())
                .detail(error.to_string()));
        } else {
            return Err(error);
        }
    }
    if let Some(choice) = &request.hip {
        let packages = hip::packages(choice.spec(), &plan, context)?;
        plan.packages.extend(packages);
    }
    let link_only = request.link_only.as_ref().unwrap_or(&LinkOnly::Off);
    trim(&mut plan, link_only, request.keeps_static_libraries());
    if plan.external.is_some() && *link_only != LinkOnly::Off {
        let source = plan.source;
        context.reporter.info(&format!(
            "`link-only` does not change the libraries of the `{source}` source."
        ));
    }
    for package in &plan.packages {
        validate(package)?;
    }
    Ok(plan)
}

/// The libraries among the components. The `cudnn` input comes first, and beats a component.
fn wanted_libraries(chosen: &Chosen, plan: &Plan, request: &Request) -> Vec<LibraryRequest> {
    let mut wanted: Vec<_> = chosen.products.iter().map(LibraryRequest::from).collect();
    if let Some(choice) = &request.cudnn {
        wanted.retain(|library| library.product != Product::Cudnn);
        wanted.insert(0, cudnn::request(choice, plan));
    }
    wanted
}

fn add_library(
    plan: &mut Plan,
    library: &LibraryRequest,
    request: &Request,
    context: &Context,
) -> Result<()> {
    let is_cudnn = library.product == Product::Cudnn;
    let mut packages = if is_cudnn
        && let Some(cudnn) = &request.cudnn
        && let Some(archive) = &cudnn.archive
    {
        vec![own_archive(archive, cudnn, request.built_for())?]
    } else if source::provides(plan, library, context)? {
        debug!(
            "{} comes with the `{}` source",
            library.title(),
            plan.source
        );
        return Ok(());
    } else if library.product == Product::Hip {
        hip::packages(library.spec.as_ref(), plan, context)?
    } else if plan.source == Source::Wheels {
        source::wheels::library(library, plan, request, context)?
    } else {
        redist::packages(library, plan, request, context)?
    };
    if is_cudnn {
        packages = cudnn::with_checked_digests(packages, request.cudnn.as_ref(), context)?;
    }
    plan.packages.extend(packages);
    Ok(())
}

fn validate(package: &Package) -> Result<()> {
    package.validate().map_err(|why| {
        let name = &package.name;
        Error::integrity(format!(
            "the server's description of `{name}` is refused: {why}"
        ))
        .hint("check the mirror")
    })
}
