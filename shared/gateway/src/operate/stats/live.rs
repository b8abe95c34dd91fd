//! The periods up to now: those that are stored, and the minutes that the sweeper has yet to count.

use std::time::Duration;

use hookhaven_config::Config;
use hookhaven_services::error::Result;
use jiff::Timestamp;

use super::count;
use super::period::{MINUTE, Period, Progress, floor};
use crate::Context;

/// A request counts this many minutes for itself at most.
const LIVE_MINUTES: u32 = 3;
/// The most sources that a request searches for itself, at eight queries each.
pub(crate) const LIVE_SOURCES: usize = 25;

/// Whether a request has to make do with what the sweeper has found out about each source.
pub(crate) fn has_many_sources(config: &Config) -> bool {
    config.sources.len() > LIVE_SOURCES
}

/// The stored periods from `first` to `end`, and then the minutes that the sweeper has yet to count. It also gives the first
/// minute that was too much for a request, as one with `most` events from a source is.
pub(super) async fn periods_since(
    context: &Context,
    length: Duration,
    (first, end): (Timestamp, Timestamp),
    most: usize,
) -> Result<(Vec<Period>, Option<Timestamp>)> {
    let now = context.clock.now();
    // Progress is read first, so that a sweep between the two reads leaves no minute out.
    let counted_until = Progress::read(&context.table).await?.map(|progress| progress.counted_until);
    let mut periods = Period::read(&context.table, length, first, end.min(now)).await?;
    let stored_until = counted_until.max(periods.last().map(|period| period.until));
    let mut start = stored_until.unwrap_or(floor(now, MINUTE) - MINUTE);
    if end <= start {
        return Ok((periods, None));
    }
    if start + MINUTE * LIVE_MINUTES <= now || has_many_sources(&context.config) {
        return Ok((periods, Some(start)));
    }
    while start <= now {
        let minute = count::events(context, start, most).await?;
        if minute.settled.events.values().any(|&events| events >= most as u64) {
            return Ok((periods, Some(start)));
        }
        periods.push(count::review(context, minute).await?);
        start += MINUTE;
    }
    Ok((periods, None))
}
