//! A toolkit of ours that is on the disk. Opening one neither downloads nor changes its files.

use std::cmp::Reverse;
use std::path::Path;

use super::{SavedInputs, Toolkit};
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::{files, text};
use crate::model::{Check, Listing};
use crate::request::{Request, Selection};
use crate::store::{Access, Journal, Lease, Lock, Owner, Place, Receipt, Store};

pub struct Installed {
    pub place: Place,
    pub toolkit: Toolkit,
    pub from_cache: bool,
    saved: Option<SavedInputs>,
}

impl Installed {
    /// `None` if there is no receipt. The files are not checked yet.
    pub fn read(place: Place) -> Result<Option<Self>> {
        let Some(receipt) = Receipt::read(&place.dir)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            from_cache: receipt.from_cache,
            toolkit: Toolkit::installed(receipt.plan.clone(), &place.dir, receipt),
            saved: SavedInputs::read(&place.dir),
            place,
        }))
    }

    /// Like [`Self::read`], once no install is changing the folder.
    pub fn at(dir: &Path) -> Result<Option<Self>> {
        let place = Place::of(dir);
        let _lock = wait_for_install(&place);
        Self::read(place)
    }

    /// The toolkits in a root, the most recently used first.
    pub fn all_in(store: &Store) -> impl Iterator<Item = Self> + use<> {
        let mut places = Place::all_in(&store.toolkits());
        places.sort_by_cached_key(|place| Reverse(store.last_used(&place.dir)));
        places
            .into_iter()
            .filter_map(|place| Self::read(place).ok()?)
    }

    pub fn listing(&self) -> &Listing {
        static NONE: Listing = Listing::EMPTY;
        self.toolkit.listing.as_ref().unwrap_or(&NONE)
    }

    /// The components that its last install asked for.
    pub fn selection(&self) -> Option<Selection> {
        self.saved.as_ref()?.selection()
    }

    /// The request, with the options of the last install in place of those that it lacks.
    pub fn with_saved_options(&self, request: &Request) -> Request {
        let mut request = request.clone();
        if let Some(saved) = &self.saved {
            request.build = request.build.or(saved.build.clone());
        }
        request
    }

    /// Keeps `prune` and other jobs away from it. Neither touches a folder of the user's.
    pub fn lease(&self, reporter: &dyn Reporter) -> Option<Lease> {
        if self.place.owner == Owner::User {
            return None;
        }
        let mut _root_lock = None;
        if let Some(store) = self.place.root() {
            _root_lock = store.lock_root(Access::Shared, reporter).ok();
            store.mark_used(&files::name_of(&self.place.dir));
        }
        self.place.leases().share().ok()
    }

    /// Fails unless builds can rely on it. Only in a shared toolkit is a changed file damage.
    pub fn require_ready(&self) -> Result<()> {
        let dir = &self.place.dir;
        let _lock = wait_for_install(&self.place);
        let mut damaged = Vec::new();
        if self.place.owner == Owner::Shared {
            damaged = self.listing().damaged_paths(dir, Check::Quick);
        }
        let problem = if !damaged.is_empty() {
            let examples = text::list(damaged.iter().take(5));
            format!("{} missing or changed: {examples}", damaged.len())
        } else if Journal::exists_in(dir) {
            "an install into it did not finish".to_owned()
        } else if !self.toolkit.dir().is_dir() {
            format!("there is no toolkit in {}", self.toolkit.dir().display())
        } else {
            return Ok(());
        };
        let error = Error::machine(format!("the toolkit {} is damaged", dir.display()));
        Err(error
            .detail(problem)
            .hint("run `setup-cuda install` again, with the same inputs"))
    }
}

fn wait_for_install(place: &Place) -> Option<Lock> {
    let file = place.lock_file();
    // Taking the lock would create its file.
    if !file.exists() {
        return None;
    }
    Lock::wait(&file, Access::Shared, &|| ()).ok()
}
