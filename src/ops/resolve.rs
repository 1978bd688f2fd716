//! From a request to a plan: the toolkit from its source, then the libraries that go with it.

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::has_static_math;
use crate::library::{cudnn, hip, redist};
use crate::model::Product;
use crate::model::{Plan, Source};
use crate::request::{Context, Request};
use crate::select::{LibraryRequest, lockfile};
use crate::source::{self, Resolved};

/// Does `work` with each source in turn, until one is neither unreachable nor lacking.
pub fn try_sources<T>(
    request: &Request,
    context: &Context,
    mut work: impl FnMut(Plan) -> Result<T>,
) -> Result<T> {
    if let Some(file) = &request.lockfile {
        return work(lockfile::plan_for(file, request)?);
    }
    let mut earlier = Vec::new();
    for (position, source) in request.sources.iter().enumerate() {
        let is_last = position + 1 == request.sources.len();
        let plan = resolve(request, *source, context).or_else(|error| {
            // What was lacking when an index was remembered may have been published since.
            let may_be_stale = is_last
                && (error.kind == ErrorKind::Unavailable || error.is_not_found())
                && context.documents.stop_reusing();
            if may_be_stale {
                resolve(request, *source, context).or(Err(error))
            } else {
                Err(error)
            }
        });
        match plan.and_then(&mut work) {
            Err(error)
                if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Unreachable)
                    && !is_last =>
            {
                context
                    .reporter
                    .info(&format!("Trying the next source after `{source}`: {error}"));
                earlier.push(format!("before that, from `{source}`: {error}"));
            }
            result => {
                return result.map_err(|error| earlier.into_iter().fold(error, Error::detail));
            }
        }
    }
    Err(Error::request("`source` is empty"))
}

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Plan> {
    let Resolved {
        mut plan,
        chosen,
        available,
    } = source::resolve(request, source, context)?;
    let mut wanted: Vec<_> = chosen.products.iter().map(LibraryRequest::from).collect();
    if let Some(choice) = &request.cudnn {
        wanted.retain(|library| library.product != Product::Cudnn);
        wanted.insert(0, cudnn::library(choice, &plan));
    }
    for library in wanted {
        let own = request
            .cudnn
            .as_ref()
            .filter(|_| library.product == Product::Cudnn);
        let found = match own.and_then(|cudnn| cudnn.archive.as_deref()) {
            Some(archive) => cudnn::own_archive(archive, request).map(|package| vec![package]),
            None if source::provides(&mut plan, &library, context)? => continue,
            None if library.product == Product::Hip => {
                hip::packages(library.spec.as_ref(), &plan, context)
            }
            None if plan.source == Source::Wheels => {
                source::wheels::library(&library, &plan, request, context)
            }
            None => redist::packages(&library, &plan, request, context),
        };
        match found {
            Ok(packages) if library.product == Product::Cudnn => plan
                .packages
                .extend(cudnn::verifiable(packages, own, context)?),
            Ok(packages) => plan.packages.extend(packages),
            Err(error)
                if library.optional
                    && (error.kind == ErrorKind::Unavailable || library.is_unheard_of(&error)) =>
            {
                context.reporter.info(&format!(
                    "Leaving out the optional {}: {error}",
                    library.product
                ));
            }
            Err(error) if library.is_unheard_of(&error) => {
                return Err(available
                    .unknown(library.product.name())
                    .detail(error.to_string()));
            }
            Err(error) => return Err(error),
        }
    }
    if let Some(choice) = &request.hip {
        plan.packages
            .extend(hip::packages(choice.spec(), &plan, context)?);
    }
    for package in &mut plan.packages {
        package.without_static =
            request.static_libraries == Some(false) && has_static_math(package);
        if let Err(why) = package.validate() {
            let error = Error::integrity(format!(
                "the server's description of `{}` is refused: {why}",
                package.name
            ));
            return Err(error.hint("check the mirror"));
        }
    }
    Ok(plan)
}
