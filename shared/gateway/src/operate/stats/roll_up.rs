//! The sweeper's job: stores each finished minute, and corrects those whose deliveries have moved on.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_services::error::Result;
use hookhaven_services::store::{Key, Listing, Record, Search};
use jiff::Timestamp;

use super::count;
use super::period::{HOUR, KEPT, MINUTE, Period, Progress, floor};
use super::recount::Recount;
use crate::Context;

/// The most events that are counted for one source in one minute.
const MOST_EVENTS: usize = 100_000;
/// The most minutes that one sweep counts, and the most that it reviews.
const MINUTES_PER_SWEEP: usize = 10;
const REVIEWS_PER_SWEEP: usize = 100;
/// A sweep reviews no further minute once it has read this many events.
const READS_PER_SWEEP: usize = 1_000;

/// With nothing to do, this is one read and one query that finds nothing.
pub(crate) async fn roll_up(context: &Context, stop_at: Timestamp) -> Result<()> {
    count_finished(context, stop_at).await?;
    review_due(context, stop_at).await
}

async fn count_finished(context: &Context, stop_at: Timestamp) -> Result<()> {
    let end = floor(context.clock.now(), MINUTE);
    let progress = Progress::read(&context.table).await?;
    if progress.as_ref().is_some_and(|progress| progress.counted_until >= end) {
        return Ok(());
    }
    let mut next = progress.map_or(end - KEPT, |progress| progress.final_until.max(end - KEPT));
    let mut minutes = Vec::new();
    while next < end && minutes.len() < MINUTES_PER_SWEEP && context.clock.now() < stop_at {
        next = next_with_events(context, next).await?.map_or(end, |start| start.min(end));
        if next < end {
            minutes.push(count::review(context, count::events(context, next, MOST_EVENTS).await?).await?);
            next += MINUTE;
        }
    }
    save(context, minutes).await?;
    // The index lags, so the minute that has just ended is counted once more.
    context.table.replace(Progress { counted_until: next, final_until: next.min(end - MINUTE) }).await
}

/// The first minute from `since` on that has an event, so that a quiet week costs no more than a quiet minute.
async fn next_with_events(context: &Context, since: Timestamp) -> Result<Option<Timestamp>> {
    let listings = count::sources(context).into_iter().map(Listing::events).collect();
    let search = Search { listings, since: Some(since), until: None, newest_first: false, after: None, limit: 1 };
    Ok(context.table.search(&search).await?.hits.first().map(|hit| floor(hit.position.time(), MINUTE)))
}

async fn review_due(context: &Context, stop_at: Timestamp) -> Result<()> {
    let due = Search::oldest(Period::to_review(), REVIEWS_PER_SWEEP).until(context.clock.now());
    let (mut changed, mut reads) = (Vec::new(), 0);
    for hit in context.table.search(&due).await?.hits {
        if reads >= READS_PER_SWEEP || context.clock.now() >= stop_at {
            break;
        }
        if Recount::is_at(&hit.key) {
            let Some(minute) = recounted(context, &hit.key).await? else { continue };
            reads += minute.open.len();
            let minute = count::review(context, minute).await?;
            changed.push(minute);
            continue;
        }
        if changed.iter().any(|minute: &Period| Some(minute.start) == Period::start_at(&hit.key)) {
            continue;
        }
        let Some(before) = context.table.get::<Period>(&hit.key).await? else { continue };
        reads += before.open.len();
        let after = count::review(context, Period::clone(&before)).await?;
        if after.counts == before.counts {
            context.table.replace(after).await?;
        } else {
            changed.push(after);
        }
    }
    save(context, changed).await
}

/// The events of the minute that this request names, unless that has yet to be counted for the first time.
///
/// The request is removed first, so that a change during the count asks for another.
async fn recounted(context: &Context, request: &Key) -> Result<Option<Period>> {
    let Some(asked) = context.table.get::<Recount>(request).await? else { return Ok(None) };
    let minute = asked.minute;
    let counted = context.table.get::<Period>(&Period::empty(MINUTE, minute).key()).await?;
    if counted.as_ref().is_some_and(|counted| is_resting(counted, context.clock.now())) {
        return Ok(None);
    }
    if context.table.take::<Recount>(request).await?.is_none() || counted.is_none() {
        return Ok(None);
    }
    Ok(Some(Period { recounted_at: Some(context.clock.now()), ..count::events(context, minute, MOST_EVENTS).await? }))
}

/// Whether a minute was counted afresh too recently for its size. A long replay asks again and again, and local mode
/// sweeps every second.
fn is_resting(minute: &Period, now: Timestamp) -> bool {
    let rest = Duration::from_millis(minute.counts.events.values().sum());
    minute.recounted_at.is_some_and(|at| now < at + rest)
}

/// Stores minutes and their hours. An hour goes first, since a minute that is not stored yet comes up again.
async fn save(context: &Context, minutes: Vec<Period>) -> Result<()> {
    let mut by_hour = BTreeMap::<_, Vec<_>>::new();
    for minute in minutes {
        by_hour.entry(floor(minute.start, HOUR)).or_default().push(minute);
    }
    for (start, fresh) in by_hour {
        let stored = Period::read(&context.table, MINUTE, start, start + HOUR).await?;
        let latest: BTreeMap<_, _> = stored.iter().chain(&fresh).map(|minute| (minute.start, minute)).collect();
        let mut hour = Period::empty(HOUR, start);
        for minute in latest.values() {
            hour.counts.add(&minute.counts);
            hour.until = minute.until;
        }
        context.table.replace(hour).await?;
        for minute in fresh {
            context.table.replace(minute).await?;
        }
    }
    Ok(())
}
