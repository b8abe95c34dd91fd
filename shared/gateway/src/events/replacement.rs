//! A vendor's own webhook replaces a recovered copy that has not been delivered.
//!
//! A copy is what the vendor's API said, perhaps in another API version, so a handler may refuse it and take the webhook.
//! Intake stores a [`Replacement`] and then swaps the event's content, which keeps the `webhook-id`. The sweeper starts
//! the unfinished and dead deliveries again. A worker that read the copy a moment earlier can still fail with it, so the
//! sweeper checks again until no such worker can be left. Each delivery is started again at most once.

use std::time::Duration;

use hookhaven_config::Destination;
use hookhaven_model::{Delivery, Event, Message, Routing, State, Target, WebhookId, routing};
use hookhaven_services::concurrency::try_run_all;
use hookhaven_services::error::Result;
use hookhaven_services::queue::Queue;
use hookhaven_services::store::{Entries, Index, Key, Listing, Record, Search, Stored};
use hookhaven_services::telemetry::Line;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::queueing::enqueue;
use super::scrub::{REPEATS, object_of};
use crate::Context;
use crate::sweeper::for_each_listed;

const AT_ONCE: usize = 16;
const PAGE: usize = 200;

/// A replacement that the sweeper has yet to check for the last time.
#[derive(Clone, Serialize, Deserialize)]
struct Replacement {
    event: WebhookId,
    at: Timestamp,
    #[serde(rename = "look_at")]
    check_at: Timestamp,
    /// The keys of the two bodies, where they are in the bucket.
    copy_object: Option<String>,
    webhook_object: Option<String>,
}

impl Replacement {
    fn listing() -> Listing {
        Listing::new(Index::Work, "replacements", 1)
    }
}

impl Record for Replacement {
    fn key(&self) -> Key {
        Key::new(format!("replacement#{}", self.event), "replacement")
    }

    fn entries(&self) -> Entries {
        Self::listing().at(self.check_at).into()
    }
}

/// Puts `webhook` in the place of `stored` if that is a recovered copy with work left, and says whether it did.
pub(super) async fn replace_copy(context: &Context, stored: &mut Stored<Event>, webhook: &Event) -> Result<bool> {
    if stored.replaced_by(webhook).is_none() || is_delivered(context, stored).await? {
        return Ok(false);
    }
    let (event, at) = (stored.webhook_id.clone(), context.clock.now());
    let (copy_object, webhook_object) = (object_of(stored), object_of(webhook));
    context.table.replace(Replacement { event, at, check_at: at, copy_object, webhook_object }).await?;
    let is_replaced = context.table.modify(stored, |copy| copy.replaced_by(webhook)).await?;
    if is_replaced {
        context.log.write(Line::event("verified", stored).detail("it replaces a recovered copy"));
    }
    Ok(is_replaced)
}

/// Reads each delivery by its key, since intake has no permission to query the table.
async fn is_delivered(context: &Context, event: &Event) -> Result<bool> {
    let takers = routing::takers(&context.config, &event.source, &event.event_type);
    let keys: Vec<_> = takers.into_iter().map(|taker| Key::delivery(&event.webhook_id, &target(taker))).collect();
    let found = try_run_all(AT_ONCE, keys.iter().map(|key| context.table.get::<Delivery>(key))).await?;
    let is_delivered = |delivery: &Stored<Delivery>| matches!(delivery.state, State::Delivered { .. });
    Ok(!found.is_empty() && found.iter().all(|delivery| delivery.as_ref().is_some_and(is_delivered)))
}

/// The sweeper's job: checks each replacement that is due. One that fails holds up no other.
pub(crate) async fn finish_replacements(context: &Context, queue: &dyn Queue, stop_at: Timestamp) -> Result<()> {
    let due = Search::oldest(Replacement::listing(), PAGE).until(context.clock.now());
    for_each_listed(context, due, AT_ONCE, stop_at, |key| check(context, queue, key)).await
}

async fn check(context: &Context, queue: &dyn Queue, key: Key) -> Result<()> {
    let Some(mut replacement) = context.table.get::<Replacement>(&key).await? else { return Ok(()) };
    let (at, now) = (replacement.at, context.clock.now());
    if let Some((event, deliveries)) = context.table.event_with_deliveries(&replacement.event, usize::MAX).await? {
        // An erasure that raced the swap knew of only one of the two bodies.
        let erased = replacement.webhook_object.as_ref().filter(|_| event.is_erased());
        let named = object_of(&event);
        for object in [replacement.copy_object.as_ref(), erased].into_iter().flatten() {
            if Some(object) != named.as_ref() {
                context.bodies.0.delete(object).await?;
            }
        }
        if !event.is_recovered() && !event.is_erased() {
            start_again(context, queue, event, deliveries).await?;
        }
    }
    let Some(check_at) = REPEATS.into_iter().map(|wait| at + wait).find(|&later| later > now) else {
        return context.table.delete(&key).await;
    };
    let put_off = |found: &Replacement| (found.at == at).then(|| Replacement { check_at, ..found.clone() });
    context.table.modify(&mut replacement, put_off).await.map(drop)
}

async fn start_again(
    context: &Context,
    queue: &dyn Queue,
    mut event: Stored<Event>,
    deliveries: Vec<Stored<Delivery>>,
) -> Result<()> {
    let moment = context.moment();
    if was_filtered_out(context, &event, &deliveries).await?
        && context.table.modify(&mut event, |event| event.routed_again(moment.now)).await?
    {
        enqueue(context, queue, &[Message::route(&event, &context.config)], Duration::ZERO).await;
    }
    for mut delivery in deliveries {
        if context.table.modify(&mut delivery, |delivery| delivery.restarted_for_webhook(moment)).await? {
            context.log.write(Line::delivery("replayed", &delivery).detail("a webhook replaced the recovered copy"));
            enqueue(context, queue, &[Message::attempt(&delivery)], Duration::ZERO).await;
        }
    }
    Ok(())
}

/// Whether a destination whose filters turned the copy down would take the webhook.
async fn was_filtered_out(context: &Context, event: &Event, deliveries: &[Stored<Delivery>]) -> Result<bool> {
    if !routing::needs_body(&context.config, event) || !matches!(event.routing, Routing::Routed | Routing::Ignored) {
        return Ok(false);
    }
    let Some(body) = context.bodies.read(event).await? else { return Ok(false) };
    let has_none = |taker: &Destination| !deliveries.iter().any(|delivery| delivery.target == target(taker));
    let route = routing::route(&context.config, event, &body);
    Ok(route.destinations().iter().any(|taker| !taker.filters.is_empty() && has_none(taker)))
}

fn target(destination: &Destination) -> Target {
    Target::Destination(destination.name.clone())
}
