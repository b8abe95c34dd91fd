//! Takes the content out of one event, its deliveries and the bucket.
//!
//! That is several writes, and a worker that read the body a moment earlier can still start a delivery and record its
//! reply. So an [`Erasure`] is stored first, and the sweeper repeats the work until no such worker can be left.

use std::time::Duration;

use hookhaven_model::{Body, Delivery, Event, WebhookId};
use hookhaven_services::concurrency::run_all;
use hookhaven_services::error::Result;
use hookhaven_services::store::{Entries, Index, Key, Listing, Record, Search, Stored};
use hookhaven_services::telemetry::Line;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::variants::lasting_variant;
use crate::Context;
use crate::sweeper::for_each_listed;

/// When a worker that has read a body must have ended: after the processor's default timeout, and after the longest
/// that the template allows.
pub(super) const REPEATS: [Duration; 2] = [Duration::from_secs(100), Duration::from_secs(16 * 60)];
const AT_ONCE: usize = 16;
const PAGE: usize = 200;

/// An erasure that the sweeper has yet to repeat for the last time.
#[derive(Clone, Serialize, Deserialize)]
struct Erasure {
    event: WebhookId,
    at: Timestamp,
    /// The body's key in the bucket, which the erased event no longer has.
    object: Option<String>,
    repeat_at: Timestamp,
}

impl Erasure {
    fn listing() -> Listing {
        Listing::new(Index::Work, "erasures", 4)
    }
}

impl Record for Erasure {
    fn key(&self) -> Key {
        Key::new(format!("erasure#{}", self.event), "erasure")
    }

    fn entries(&self) -> Entries {
        Self::listing().at(self.repeat_at).into()
    }
}

/// Erases one event. Once the first write has landed, the sweeper finishes whatever this call does not.
pub(crate) async fn begin(context: &Context, event: &Event) -> Result<()> {
    let at = context.clock.now();
    let object = object_of(event);
    let erasure = Erasure { event: event.webhook_id.clone(), at, object, repeat_at: at + REPEATS[0] };
    context.table.create(erasure.clone()).await?;
    scrub(context, &erasure).await
}

/// Whether any erasure has yet to be repeated for the last time.
pub(crate) async fn is_under_way(context: &Context) -> Result<bool> {
    Ok(!context.table.search(&Search::oldest(Erasure::listing(), 1)).await?.hits.is_empty())
}

/// The sweeper's job: repeats each erasure that is due. One that fails holds up no other.
pub(crate) async fn repeat_due(context: &Context, stop_at: Timestamp) -> Result<()> {
    let due = Search::oldest(Erasure::listing(), PAGE).until(context.clock.now());
    for_each_listed(context, due, AT_ONCE, stop_at, |key| repeat(context, key)).await
}

async fn repeat(context: &Context, key: Key) -> Result<()> {
    let Some(erasure) = context.table.get::<Erasure>(&key).await? else { return Ok(()) };
    let now = context.clock.now();
    scrub(context, &erasure).await?;
    match REPEATS.into_iter().map(|wait| erasure.at + wait).find(|&at| at > now) {
        Some(repeat_at) => context.table.replace(Erasure { repeat_at, ..erasure.into_inner() }).await,
        None => context.table.delete(&key).await,
    }
}

/// The event goes first, so that no attempt or replay can start behind the rest.
async fn scrub(context: &Context, erasure: &Erasure) -> Result<()> {
    if let Some(mut event) = context.table.get::<Event>(&Key::event(&erasure.event)).await? {
        let variant = lasting_variant(context, &event).await;
        if context.table.modify(&mut event, |event| event.erased(variant.clone(), erasure.at)).await? {
            context.log.write(Line::event("erased", &event));
        }
    }
    if let Some(key) = &erasure.object {
        context.bodies.0.delete(key).await?;
    }
    // A delivery that cannot be read fails this only after the others are done, and the sweeper then keeps trying it.
    let deliveries = context.table.deliveries_of(&erasure.event).await?;
    run_all(AT_ONCE, deliveries.into_iter().map(|read| end(context, read))).await.into_iter().collect()
}

/// This sends no dead letter, since nobody needs to be alarmed.
async fn end(context: &Context, read: Result<Stored<Delivery>>) -> Result<()> {
    let mut delivery = read?;
    let (now, was_pending) = (context.clock.now(), delivery.pending().is_some());
    if context.table.modify(&mut delivery, |delivery| delivery.erased(now)).await? && was_pending {
        context.log.write(Line::delivery("dead", &delivery).warn(Delivery::ERASED));
    }
    Ok(())
}

/// The body's key in the bucket, if it is there.
pub(super) fn object_of(event: &Event) -> Option<String> {
    match &event.body {
        Body::Bucket { key } => Some(key.clone()),
        _ => None,
    }
}
