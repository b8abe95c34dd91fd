//! Decides when the sweeper reads through the dead-letter queue, so that letters which are left alone cost next to nothing.
//!
//! Each letter that belongs there has an entry in a listing. The queue's depth less those entries stays the same when
//! deliveries die, and changes when one is replayed or dismissed, or when the redrive policy moves a message. Reading
//! starts on such a change. Without one it is repeated ever less often, for whatever the counts do not show.

use std::time::Duration;

use hookhaven_services::error::Result;
use hookhaven_services::queue::DeadLetterQueue;
use hookhaven_services::store::{Key, Listing, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::dead_letters::{Redriven, tidy_dead_letters};
use crate::Context;
use crate::events::scrub;

/// So few letters are read at every sweep, which costs about as much as counting them.
const FEW: u64 = 10;
const FIRST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(6 * 60 * 60);

/// How the latest reading went.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Reading {
    /// The queue's depth, less the entries that stand for its messages.
    surplus: i64,
    /// How many messages the next sweeps have yet to read.
    unread: u64,
    /// How many readings have ended since the last change.
    repeats: u32,
    at: Timestamp,
}

impl Record for Reading {
    fn key(&self) -> Key {
        Key::new("sweeper", "dead_letters")
    }
}

/// The sweeper's job: removes the letters that have been dealt with, if there can be any.
pub(crate) async fn tidy_if_needed(
    context: &Context,
    dead_letters: &dyn DeadLetterQueue,
    stop_at: Timestamp,
) -> Result<()> {
    let depth = dead_letters.depth().await?;
    // Reading an empty queue waits a second, which would be most of an idle sweep's bill.
    if depth == 0 {
        return Ok(());
    }
    if depth <= FEW {
        return tidy_dead_letters(context, dead_letters, stop_at).await.map(drop);
    }
    let (last, dead, redriven, is_erasing) = tokio::try_join!(
        context.table.get_or(Reading::default()),
        count(context, Listing::dead()),
        count(context, Redriven::listing()),
        scrub::is_under_way(context),
    )?;
    let (surplus, at) = (depth as i64 - dead - redriven, context.clock.now());
    let is_changed = surplus != last.surplus || is_erasing;
    let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(last.repeats)).min(LONGEST_WAIT);
    if !is_changed && last.unread == 0 && at < last.at + wait {
        return Ok(());
    }
    let to_read = if is_changed || last.unread == 0 { depth } else { last.unread };
    let read = tidy_dead_letters(context, dead_letters, stop_at).await? as u64;
    let unread = if read == 0 { 0 } else { to_read.saturating_sub(read) };
    let repeats = if is_changed { 0 } else { last.repeats + u32::from(unread == 0) };
    context.table.replace(Reading { surplus, unread, repeats, at }).await
}

async fn count(context: &Context, listing: Listing) -> Result<i64> {
    Ok(context.table.weigh(&listing, Timestamp::MAX, |_| 0).await?.0)
}
