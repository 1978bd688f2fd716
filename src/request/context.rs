//! The services that a request's settings open. Resolving and installing work with these.

use super::Settings;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::fetch::{Fetcher, RetryPolicy};
use crate::machine::System;
use crate::store::{Documents, Store};

#[derive(Clone)]
pub struct Context<'a> {
    pub vars: &'a Vars,
    pub reporter: &'a dyn Reporter,
    pub settings: &'a Settings,
    pub fetcher: Fetcher<'a>,
    pub system: System<'a>,
    pub store: Store,
    pub documents: Documents,
}

impl<'a> Context<'a> {
    pub fn new(settings: &'a Settings, vars: &'a Vars, reporter: &'a dyn Reporter) -> Self {
        let store = Store::new(&settings.root, &settings.shared_stores);
        let policy = RetryPolicy::for_origins(settings.timeout, settings.retry_time);
        let fetcher = Fetcher::new(settings.mirror.clone(), policy, vars, reporter);
        Self {
            vars,
            reporter,
            settings,
            fetcher,
            system: System {
                top: &settings.sysroot,
                vars,
                reporter,
                install_limit: settings.installer_timeout,
            },
            documents: Documents::new(&store),
            store,
        }
    }

    /// A copy whose requests give up quickly, if something else can answer in their place.
    pub fn with_fallback(&self, has_fallback: bool) -> Self {
        let mut context = self.clone();
        if has_fallback {
            context.fetcher.policy = self.fetcher.policy.quick();
        }
        context
    }

    /// A copy that asks the origins. `None` if that could change no answer so far.
    pub fn without_remembered(&self) -> Option<Self> {
        Some(Self {
            documents: self.documents.without_reuse()?,
            ..self.clone()
        })
    }

    /// Like [`Fetcher::twice_if_need_be`].
    pub fn twice_if_need_be<T>(&self, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        self.fetcher.twice_if_need_be(|fetcher| {
            let fetcher = fetcher.clone();
            work(&Self {
                fetcher,
                ..self.clone()
            })
        })
    }
}
