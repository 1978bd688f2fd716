//! The services that a request's settings open. Resolving and installing work with these.

use super::Settings;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::fetch::Fetcher;
use crate::store::{Documents, Store};

pub struct Context<'a> {
    pub vars: &'a Vars,
    pub reporter: &'a dyn Reporter,
    pub settings: &'a Settings,
    pub fetcher: Fetcher,
    pub store: Store,
    pub documents: Documents,
}

impl<'a> Context<'a> {
    pub fn new(settings: &'a Settings, vars: &'a Vars, reporter: &'a dyn Reporter) -> Self {
        let store = Store::new(&settings.root, &settings.shared_stores);
        let fetcher = Fetcher::new(settings.mirror.clone(), settings.timeout, vars);
        Self {
            vars,
            reporter,
            settings,
            fetcher,
            documents: Documents::new(&store),
            store,
        }
    }
}
