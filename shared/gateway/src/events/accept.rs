//! The one way into the table for an event, and so the one place where a resend is recognised.

use hookhaven_model::routing::awaits_reply;
use hookhaven_model::text::{shorten, token};
use hookhaven_model::time::days;
use hookhaven_model::{Event, EventFields, Origin, Routing, Subject, Wake, WebhookId, id_scope};
use hookhaven_services::error::{Error, Result};
use hookhaven_services::store::{Created, Record, with_search_filter};
use hookhaven_services::telemetry::{Line, Metric};
use hookhaven_vendors::Refusal;
use http::Method;

use super::new_event::NewEvent;
use super::nonce::create_with_nonce;
use super::replacement::replace_copy;
use super::{id_entry, variants};
use crate::Context;

/// The most bytes of an id or a type that are kept. The whole id still decides what is a duplicate.
pub const LONGEST_NAME: usize = 512;
/// How long a body outlasts retention and the longest schedule, for jitter, `Retry-After` and holding.
const MARGIN_DAYS: u64 = 5;

/// The stored event: the new one, or the original that it repeats. If it is still pending, the caller queues it.
pub(crate) struct Accepted {
    pub event: Event,
    pub is_new: bool,
}

/// Stores an event unless it is already there. Once this returns, the sweeper will see to it if nothing else does.
pub(crate) async fn accept(context: &Context, new: NewEvent<'_>) -> Result<Accepted> {
    let id = new.identity.id.clone().unwrap_or_else(|| format!("gen_{}{}", token(), token()));
    let qualifier = new.identity.qualifier.as_deref();
    let mut event = prepare(context, &new, &id, qualifier).await?;
    let mut created = create(context, &new, &event).await?;
    if let (Created::Exists(first), Some(variant)) = (&mut created, &event.variant)
        && !variants::is_resend(context, first, variant, new.body).await?
    {
        let qualifier = variants::qualifier(variant, qualifier);
        discard_body(context, &event, Some(first)).await;
        // Without the first event's record, a resend of this one would take the id's own key and be a new event.
        context.table.modify(first, |first| first.remembered_for(&event)).await?;
        event = prepare(context, &new, &id, Some(&qualifier)).await?;
        created = context.table.create(event.clone()).await?;
    }
    // Also for a duplicate, whose first try may have stopped here.
    id_entry::add(&context.table, &event).await?;
    match created {
        Created::New(stored) => {
            let stage = if stored.origin == Origin::Recovered { "recovered" } else { "verified" };
            context.log.write(Line::event(stage, &stored).count(Metric::Accepted));
            Ok(Accepted { event: stored.into_inner(), is_new: true })
        }
        Created::Exists(mut stored) => {
            if !replace_copy(context, &mut stored, &event).await? {
                context.log.write(Line::event("duplicate", &stored).count(Metric::Duplicates));
                discard_body(context, &event, Some(&stored)).await;
            }
            Ok(Accepted { event: stored.into_inner(), is_new: false })
        }
    }
}

/// Stores `event` unless its key is taken. A signature that does not cover the event or its id is refused if it has
/// already come with another event.
async fn create(context: &Context, new: &NewEvent<'_>, event: &Event) -> Result<Created<Event>> {
    let Some(nonce) = new.nonce else {
        return context.table.create(event.clone()).await;
    };
    if let Some(created) = create_with_nonce(&context.table, event, nonce).await? {
        return Ok(created);
    }
    discard_body(context, event, context.table.get::<Event>(&event.key()).await?.as_deref()).await;
    Err(Error::Refused(Refusal::ReusedToken))
}

/// The event's record under the key that this qualifier gives. A large body is already in the bucket.
async fn prepare(context: &Context, new: &NewEvent<'_>, id: &str, qualifier: Option<&str>) -> Result<Event> {
    let now = context.clock.now();
    let webhook_id = WebhookId::of(&id_scope(new.source, new.tenant), id, qualifier);
    let life = context.config.retention + context.config.longest_schedule() + days(MARGIN_DAYS);
    let body = context.bodies.write(&webhook_id, new.body, life).await?;
    let event_type = new.identity.event_type.as_deref().unwrap_or_default();
    let source = context.config.sources.get(new.source);
    // Also without `reconcile`, so that turning it on later does not find every change unreported.
    let resource = source.and_then(|source| source.verifier.resource(event_type, &new.headers, new.body));
    let subject = resource.map(|resource| Subject::new(resource, now));
    let fields = EventFields {
        webhook_id,
        source: new.source.to_owned(),
        tenant: new.tenant.cloned(),
        id: shorten(id, LONGEST_NAME),
        qualified: qualifier.is_some() || id.len() > LONGEST_NAME,
        variant: None,
        event_type: shorten(event_type, LONGEST_NAME),
        received_at: now,
        arrived_at: new.arrived_at,
        retained_until: now + context.config.retention,
        expires_at: now + life,
        remembered_until: None,
        reply_from: None,
        method: (new.method != Method::POST).then(|| new.method.to_string()),
        headers: new.headers.clone(),
        query: new.query.map(str::to_owned),
        origin: new.origin.clone(),
        is_batch: new.is_batch,
        subject,
        size: new.body.len(),
        body,
        routing: Routing::Pending(Wake::if_lost(now)),
        search_filter: None,
    };
    let event = Event::new(fields.clone());
    let variant = variants::variant_of(context, &event, new.body);
    let relay = source.and_then(|source| source.replies.relay().filter(|_| awaits_reply(source, &event, new.body)));
    let reply_from = relay.map(|relay| relay.destination.clone());
    Ok(with_search_filter(Event::new(EventFields { variant, reply_from, ..fields }), new.body))
}

/// Deletes the body of an event that was not stored. No record names that copy, so an erasure would never find it.
async fn discard_body(context: &Context, unstored: &Event, at_its_key: Option<&Event>) {
    if at_its_key.is_none_or(|stored| stored.body != unstored.body)
        && let Err(error) = context.bodies.delete(&unstored.body).await
    {
        context.log.write(Line::event("duplicate", unstored).failure(&error));
    }
}
