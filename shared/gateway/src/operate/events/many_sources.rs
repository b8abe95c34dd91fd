//! Keeps a page of the newest events cheap when there are hundreds of sources.
//!
//! Each source has a listing of its own, at eight queries a page. With many, the page asks only those that the sweeper
//! has seen events from in the page's own stretch of time. So a quiet source's first event can take two minutes to
//! show here. Nothing that changes or exports events takes this short cut.

use hookhaven_services::error::Result;
use hookhaven_services::store::{Listing, Search};
use jiff::Timestamp;

use crate::Context;
use crate::inbound::silence::every_source;
use crate::operate::{health, stats};
use crate::page::Cursor;

/// Narrows a search of every source's events, newest first. It gives the cursor at which the narrowed search ends, if
/// that is before the end of the whole.
pub(super) async fn narrow(context: &Context, search: &mut Search) -> Result<Option<Cursor>> {
    let (all, with_events) = tokio::try_join!(every_source(context), health::sources_with_events(context))?;
    let (mut counted, mut end) = (with_events, None);
    let latest = [search.until, search.after.as_ref().map(Cursor::time)].into_iter().flatten();
    if counted.len() > stats::LIVE_SOURCES
        && let Some((since, sources)) =
            stats::sources_before(context, latest.fold(context.clock.now(), Timestamp::min)).await?
    {
        counted = sources;
        if search.since.is_none_or(|wanted| wanted < since) {
            (search.since, end) = (Some(since), Some(Cursor::before(since)));
        }
    }
    // The sweeper watches only the config's sources.
    let asked = all.iter().filter(|name| counted.contains(*name) || !context.config.sources.contains_key(*name));
    search.listings = asked.map(|name| Listing::events(name)).collect();
    Ok(end)
}
