//! NVIDIA's server of wheels, as one install uses it. A fault there only sends us to the archives.

use std::sync::OnceLock;

use tracing::debug;

use crate::base::error::{Error, ErrorKind, Result};
use crate::fetch::{Progress, is_missing_object};
use crate::model::Package;
use crate::request::Context;
use crate::select::{HeaderWheel, key_of};
use crate::source;
use crate::store::Entry;

#[derive(Default)]
pub struct WheelServer {
    /// Set once it has failed, so that the other packages do not each wait for it.
    outage: OnceLock<Error>,
    /// Only this one goes to the job's log.
    first_fault: OnceLock<Error>,
}

impl WheelServer {
    /// Stores the wheel's headers. `None` if the package's archive has to serve.
    pub fn get(
        &self,
        package: &Package,
        wheel: &HeaderWheel,
        progress: &Progress,
        context: &Context,
    ) -> Result<Option<Entry>> {
        if self.outage.get().is_some() {
            return Ok(None);
        }
        let until_outage = |bytes| match self.outage.get() {
            Some(error) => Err(error.clone()),
            None => progress(bytes),
        };
        let staging = context.store.stage(&key_of(&wheel.package))?;
        match source::headers::fill(package, &wheel.pin, &staging, &until_outage, context) {
            Ok(contents) => context.store.commit(staging, contents).map(Some),
            Err(error) => {
                // This fails if another package has.
                progress(0)?;
                self.note(error, package, context)?;
                Ok(None)
            }
        }
    }

    /// Fails if the fault is this machine's.
    fn note(&self, error: Error, package: &Package, context: &Context) -> Result<()> {
        let message = format!("Downloading the whole archive of {}: {error}", package.name);
        match error.kind {
            ErrorKind::Integrity => context.reporter.warn(&message),
            ErrorKind::Unreachable => {
                if !is_missing_object(&error) {
                    let _ = self.outage.set(error.clone());
                }
                match self.first_fault.set(error) {
                    Ok(()) => context.reporter.info(&message),
                    Err(_) => debug!("{message}"),
                }
            }
            _ => return Err(error),
        }
        Ok(())
    }
}
