//! What every source makes of a request.

use crate::catalog::components;
use crate::model::Plan;
use crate::select::{Available, Chosen};

/// The toolkit's part of a plan, and what is still to be added to it.
pub struct Resolved {
    pub plan: Plan,
    pub chosen: Chosen,
    pub available: Available,
}

/// The chosen components that a cross-compiling toolkit also needs for its target.
pub fn for_target(chosen: &Chosen) -> impl Iterator<Item = &String> {
    let ids = chosen.components.iter();
    ids.filter(|id| !components().get(id).tool)
}
