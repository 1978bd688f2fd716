//! Makes a claimed folder hold its toolkit.
//!
//! A new shared toolkit is built aside and renamed into place. Any other folder is changed file by
//! file, since a build may be using it.

use super::Claim;
use super::changes::{Changes, is_untouched};
use super::writer::{Renew, Writer};
use super::{Adaptations, layout, name_of};
use crate::base::error::Result;
use crate::base::{files, text};
use crate::request::Context;
use crate::select::has_unwanted_headers;
use crate::store::{Entry, Journal, Owner, Provenance, Receipt};

/// Returns the folder's receipt. `entries` gives those of the plan's packages, and is not called
/// if the toolkit is whole.
pub fn assemble<'a>(
    claim: &Claim,
    adaptations: &Adaptations,
    entries: impl FnOnce() -> Result<&'a [Entry]>,
    context: &Context,
) -> Result<Receipt> {
    let (dir, plan) = (&claim.place.dir, &claim.holdings.plan);
    let name = name_of(plan) + &adaptations.name_suffix();
    if claim.place.owner == Owner::Shared && dir.is_symlink() {
        // What a link leads to is the user's.
        files::remove(dir)?;
    }
    let mut earlier = Receipt::read(dir)?;
    let journal = Journal::read(dir)?;
    if let Some(receipt) = &mut earlier
        && receipt.name == name
        && (context.settings.trusts_cache || !receipt.from_cache)
        && !has_unwanted_headers(&receipt.downloads, plan)
        && !Journal::exists_in(dir)
        && keep_if_whole(receipt, claim, context)?
        && let Some(receipt) = earlier
    {
        return Ok(receipt);
    }

    let entries = entries()?;
    let mut layout = layout::lay_out(plan, entries)?;
    adaptations.apply(&mut layout, plan)?;
    let had_toolkit = earlier.is_some() || !journal.attempts.is_empty();
    let earlier = earlier.map(|receipt| receipt.listing).unwrap_or_default();
    let changes = Changes::needed(&claim.place, &earlier, &journal, &layout.listing())?;
    claim.take_from_jobs()?;

    let store = &context.store;
    let may_link = claim.may_link(context);
    let is_shared = claim.place.owner == Owner::Shared;
    let aside = if is_shared && !dir.exists() {
        Some(store.scratch(&name)?)
    } else {
        None
    };
    let writer = Writer {
        dir: aside.as_ref().map_or(dir, |aside| aside.path()),
        layout: &layout,
        changes: &changes,
        link_from: may_link.then_some(store),
        renew: if is_shared || !(had_toolkit || claim.has_past) {
            Renew::Nothing
        } else if may_link {
            // The folder began with this job, so what it adds has never been there.
            Renew::Replaced
        } else {
            Renew::All
        },
    };
    let receipt = Receipt {
        name,
        plan: plan.clone(),
        downloads: entries
            .iter()
            .map(|entry| entry.contents.downloads.clone())
            .collect(),
        from_cache: entries
            .iter()
            .any(|entry| entry.contents.provenance == Provenance::Cache),
        listing: writer.apply(journal)?,
    };
    receipt.write(writer.dir)?;
    files::remove(&Journal::path(writer.dir))?;
    if aside.is_some() {
        files::create_parent(dir)?;
        files::rename(writer.dir, dir)?;
    }
    for entry in entries.iter().filter(|entry| entry.lies_in(store)) {
        store.mark_used(&entry.key);
    }
    if had_toolkit {
        report(&changes, claim, context);
    }
    Ok(receipt)
}

/// Returns whether nothing needs writing in the folder that has this receipt.
fn keep_if_whole(receipt: &mut Receipt, claim: &Claim, context: &Context) -> Result<bool> {
    let listing = &receipt.listing;
    if is_untouched(&claim.place.dir, listing) {
        claim.take_from_jobs()?;
        return Ok(true);
    }
    let changes = Changes::needed(&claim.place, listing, &Journal::default(), listing)?;
    if !changes.is_empty() {
        return Ok(false);
    }
    claim.take_from_jobs()?;
    report(&changes, claim, context);
    if changes.listing != receipt.listing {
        // With the files' new times in it, the next run need not read them.
        receipt.listing = changes.listing;
        let _ = receipt.write(&claim.place.dir);
    }
    Ok(true)
}

fn report(changes: &Changes, claim: &Claim, context: &Context) {
    let reporter = context.reporter;
    let dir = &claim.place.dir;
    let names = text::list(changes.edited.iter().take(5));
    let kept = format!("Keeping your changes in {} to {names}.", dir.display());
    match claim.place.owner {
        Owner::Shared if !changes.is_empty() => {
            let count = changes.to_write().count();
            reporter.info(&format!(
                "Repaired {count} missing or changed files in the toolkit"
            ));
        }
        Owner::User if !changes.edited.is_empty() => {
            reporter.warn(&format!("{kept} Delete a file to have it restored."));
        }
        Owner::Job if !changes.edited.is_empty() => reporter.info(&kept),
        _ => {}
    }
    // That file changes with every added package, and harms no build.
    let mut lost = changes.remove.union(&changes.replace);
    if claim.is_in_use && lost.any(|path| path != "version.json") {
        reporter.warn(&format!(
            "Another job is using {}, and this one has changed its files. \
             Give each runner its own `install-dir`.",
            dir.display()
        ));
    }
}
