//! From a request to a plan: the toolkit from its source, then the libraries that go with it.

use tracing::debug;

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::publisher;
use crate::fetch::is_missing_object;
use crate::library::{cudnn, hip, nvjitlink, redist};
use crate::model::{Package, Plan, Product, Source};
use crate::request::{Context, LinkOnly, Request};
use crate::select::{Available, Chosen, LibraryRequest, key_of, lockfile, own_archive, trim};
use crate::source::{self, Resolved};

/// Does `work` with the plan from each source in turn, until a source is reachable and has what
/// was asked for. A lockfile takes the place of the sources.
pub fn try_sources<T>(
    request: &Request,
    context: &Context,
    mut work: impl FnMut(Plan, &Context) -> Result<T>,
) -> Result<T> {
    if let Some(file) = &request.lockfile {
        debug!("the plan is the one in {}", file.display());
        return work(lockfile::plan_for(file, request)?, context);
    }
    let Some((last, earlier)) = request.sources.split_last() else {
        return Err(Error::request("`source` is empty"));
    };
    let mut failures = Vec::new();
    let mut first_unreachable = None;
    for source in earlier {
        let hasty = &context.with_fallback(true);
        let result = resolve(request, *source, hasty)
            .and_then(|plan| work_on(plan, request, hasty, &mut work));
        match result {
            Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Unreachable) => {
                let message = format!("Trying the next source after `{source}`: {error}");
                context.reporter.info(&message);
                failures.push(format!("before that, from `{source}`: {error}"));
                if error.kind == ErrorKind::Unreachable && !error.is_not_found() {
                    first_unreachable.get_or_insert(*source);
                }
            }
            result => return with_details(result, failures),
        }
    }
    let result = match resolve(request, *last, context) {
        Ok(plan) => work_on(plan, request, context, &mut work),
        Err(error) => work_on_fresh_indexes(error, request, *last, context, &mut work),
    };
    // The earlier source got only a short time, in the hope that this one would do.
    if let (Err(error), Some(source)) = (&result, first_unreachable)
        && error.kind == ErrorKind::Unavailable
    {
        let message = format!("Going back to `{source}` after `{last}`: {error}");
        context.reporter.info(&message);
        let plan = resolve(request, source, context);
        match plan.and_then(|plan| work_on(plan, request, context, &mut work)) {
            Err(error) if error.kind == ErrorKind::Unreachable => {}
            outcome => return outcome,
        }
    }
    with_details(result, failures)
}

/// The plan may rest on a remembered digest that was damaged, or on wheels that the catalog chose
/// and a private index lacks. If so, and the servers now give another plan, that one is used.
fn work_on<T>(
    plan: Plan,
    request: &Request,
    context: &Context,
    work: &mut impl FnMut(Plan, &Context) -> Result<T>,
) -> Result<T> {
    let source = plan.source;
    let keys = keys_of(&plan);
    let error = match work(plan, context) {
        Ok(done) => return Ok(done),
        Err(error) => error,
    };
    let may_be_stale = error.kind == ErrorKind::Integrity || error.is_not_found();
    if !may_be_stale {
        return Err(error);
    }
    let Some(context) = &context.without_remembered() else {
        return Err(error);
    };
    debug!("resolving again with nothing remembered, after: {error}");
    match resolve(request, source, context) {
        Ok(fresh) if error.is_not_found() => work(fresh, context),
        Ok(fresh) if keys_of(&fresh) != keys => {
            let warning = format!(
                "{error}. The server's manifest differs from the remembered one, and is used."
            );
            context.reporter.warn(&warning);
            work(fresh, context)
        }
        Err(cause) if error.is_not_found() => Err(cause),
        _ => Err(error),
    }
}

fn keys_of(plan: &Plan) -> Vec<(String, Option<u64>)> {
    let packages = plan.packages.iter();
    packages
        .map(|package| (key_of(package), package.size()))
        .collect()
}

fn with_details<T>(result: Result<T>, details: Vec<String>) -> Result<T> {
    result.map_err(|mut error| {
        error.details.extend(details);
        error
    })
}

/// What was missing when an index was remembered may have been published since.
fn work_on_fresh_indexes<T>(
    error: Error,
    request: &Request,
    source: Source,
    context: &Context,
    work: &mut impl FnMut(Plan, &Context) -> Result<T>,
) -> Result<T> {
    let is_missing = error.kind == ErrorKind::Unavailable || error.is_not_found();
    if !is_missing {
        return Err(error);
    }
    let Some(context) = &context.without_remembered() else {
        return Err(error);
    };
    debug!("resolving again without remembered indexes, after: {error}");
    work(resolve(request, source, context).or(Err(error))?, context)
}

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Plan> {
    let Resolved {
        mut plan,
        chosen,
        available,
    } = source::resolve(request, source, context)?;
    for library in with_one_edition(wanted_libraries(&chosen, &plan, request))? {
        // A likely slip is not worth a long wait for its index.
        let is_slip = !library.is_in_catalog() && available.has_one_like(library.product.name());
        if let Err(error) = add_library(
            &mut plan,
            &library,
            request,
            &context.with_fallback(is_slip),
        ) {
            handle_failure(&library, error, &available, context)?;
        }
    }
    if let Some(choice) = &request.hip {
        let packages = hip::packages(choice.spec(), &plan, context)?;
        plan.packages.extend(packages);
    }
    trim::apply(&mut plan, request);
    nvjitlink::add_newest(&mut plan, context)?;
    if plan.external.is_some() && matches!(request.link_only, Some(LinkOnly::Except(_))) {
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

/// Succeeds if the plan can do without the library.
fn handle_failure(
    library: &LibraryRequest,
    mut error: Error,
    available: &Available,
    context: &Context,
) -> Result<()> {
    let name = library.product.name();
    let is_unknown = !library.is_in_catalog() && is_missing_object(&error);
    // With no answer from the index, a slip cannot be told from a product that the catalog lacks.
    let is_unconfirmed = !library.is_in_catalog() && error.kind == ErrorKind::Unreachable;
    let leaving_out = format!("Leaving out the optional {name}: {error}");
    if library.optional && (is_unknown || error.kind == ErrorKind::Unavailable) {
        context.reporter.info(&leaving_out);
        return Ok(());
    }
    if library.optional && is_unconfirmed {
        context.reporter.warn(&leaving_out);
        return Ok(());
    }
    if is_unknown {
        return Err(available.unknown(name).detail(error.to_string()));
    }
    if is_unconfirmed {
        error = error.within(format!("cannot look up `{name}`, which the catalog lacks"));
        error.details.extend(available.unknown(name).details);
    }
    Err(error)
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

/// cuDNN and cuDNN JIT have different files with the same names.
fn with_one_edition(libraries: Vec<LibraryRequest>) -> Result<Vec<LibraryRequest>> {
    let products: Vec<_> = libraries
        .iter()
        .map(|library| library.product.clone())
        .collect();
    let mut kept = Vec::new();
    for library in libraries {
        let name = &library.product;
        let main = publisher(name);
        if main == name || !products.contains(main) {
            kept.push(library);
        } else if !library.optional {
            let error = Error::request(format!("{main} and {name} cannot share a toolkit"));
            return Err(error.hint(format!("remove `{name}`, since {main} has all that it has")));
        }
    }
    Ok(kept)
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
        cudnn::explain_substitute(library, plan, context);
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
