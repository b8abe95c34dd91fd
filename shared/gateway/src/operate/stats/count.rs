//! Counts one minute: every event from the index, and the deliveries of all of them or of a sample.

use std::time::Duration;

use hookhaven_model::time::between;
use hookhaven_model::{Origin, Routing, State, Target};
use hookhaven_services::concurrency::try_run_all;
use hookhaven_services::error::{Result, if_readable};
use hookhaven_services::store::Listing;
use jiff::Timestamp;

use super::period::{KEPT, MINUTE, Period, Sampled};
use super::tally::{Disposition, ENDPOINTS};
use crate::Context;

/// How many of a minute's events have their deliveries read.
const SAMPLE: usize = 200;
/// How many of one event's deliveries are read. Only a message to many endpoints has more.
const DELIVERIES_READ: usize = 100;
const READS_AT_ONCE: usize = 8;
const SOONEST_REVIEW: Duration = Duration::from_secs(10);
const LATEST_REVIEW: Duration = Duration::from_secs(15 * 60);

/// The sources whose traffic is charted.
pub(super) fn sources(context: &Context) -> Vec<&str> {
    context.config.sources.keys().map(String::as_str).chain([hookhaven_config::OUTBOUND_SOURCE]).collect()
}

/// A minute's events, with none of their deliveries read yet. It counts no more than `most` from one source.
pub(super) async fn events(context: &Context, start: Timestamp, most: usize) -> Result<Period> {
    let mut minute = Period { until: start + MINUTE, ..Period::empty(MINUTE, start) };
    let mut busy = Vec::new();
    let last = minute.until - Duration::from_millis(1);
    let count_source = |source| async move {
        let found = context.table.count_and_sample(&Listing::events(source), start..=last, most, SAMPLE).await?;
        Result::<_>::Ok((source, found))
    };
    for (source, found) in try_run_all(READS_AT_ONCE, sources(context).into_iter().map(count_source)).await? {
        minute.settled.sampled |= found.count > most;
        if found.count > 0 {
            let count = found.count.min(most);
            minute.settled.events.insert(source.to_owned(), count as u64);
            busy.push((count, found.sample));
        }
    }
    // Quiet sources go first and are read whole, and the busy ones share what is left of the sample.
    busy.sort_by_key(|(count, _)| *count);
    for (done, (count, sample)) in busy.iter().enumerate() {
        let taken = (SAMPLE.saturating_sub(minute.open.len()) / (busy.len() - done)).clamp(1, sample.len());
        let weight = *count as f64 / taken as f64;
        minute.open.extend(sample.iter().take(taken).filter_map(|key| Some(Sampled(key.parse().ok()?, weight))));
        minute.settled.sampled |= taken < *count;
    }
    Ok(minute)
}

/// The same minute, after reading the deliveries of its open events.
pub(super) async fn review(context: &Context, mut minute: Period) -> Result<Period> {
    let read = |sampled: Sampled| async move {
        let found = if_readable(context.table.event_with_deliveries(&sampled.0, DELIVERIES_READ).await)?;
        Result::<_>::Ok(found.map(|found| (sampled, found)))
    };
    let events = try_run_all(READS_AT_ONCE, std::mem::take(&mut minute.open).into_iter().map(read)).await?;
    minute.counts = Default::default();
    for (sampled, (event, deliveries)) in events.into_iter().flatten() {
        if matches!(event.origin, Origin::Test(_)) {
            continue;
        }
        let is_settled =
            !event.is_pending() && deliveries.iter().all(|delivery| Disposition::of(delivery).is_settled());
        let counts = if is_settled { &mut minute.settled } else { &mut minute.counts };
        counts.sampled |= deliveries.len() == DELIVERIES_READ;
        match event.routing {
            Routing::Ignored if deliveries.iter().all(|delivery| delivery.target == Target::Routing) => {
                counts.ignored += sampled.1
            }
            Routing::Duplicate(_) if deliveries.is_empty() => counts.duplicates += sampled.1,
            _ => {}
        }
        for delivery in &deliveries {
            // An unrouted event's own delivery is left behind once the event has been routed.
            if delivery.target == Target::Routing && matches!(delivery.state, State::Superseded { .. }) {
                continue;
            }
            let name = if delivery.target.is_endpoint() { ENDPOINTS } else { delivery.target.name() };
            counts.deliveries.entry(name.to_owned()).or_default().count(delivery, event.received_at, sampled.1);
        }
        if !is_settled {
            minute.open.push(sampled);
        }
    }
    minute.counts.add(&minute.settled);
    let now = context.clock.now();
    let age = between(minute.start, now);
    // The longer it has been open, the less often it is looked at.
    let open_for = between(minute.recounted_at.unwrap_or(minute.start), now);
    let wait = (open_for / 20).clamp(SOONEST_REVIEW, LATEST_REVIEW);
    minute.review_at = (!minute.open.is_empty() && age < KEPT).then(|| now + wait);
    Ok(minute)
}
