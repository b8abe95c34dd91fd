//! A source's second deduplication: events that are one, although their ids differ.

use std::time::Duration;

use hookhaven_config::{Dedupe, DedupeBy};
use hookhaven_model::text::digest;
use hookhaven_model::time::days;
use hookhaven_model::{Event, WebhookId};
use hookhaven_services::error::{Result, if_readable};
use hookhaven_services::store::{Created, Key, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Context;

/// Names the event that first had some content, so that this event still passes if it is routed twice.
#[derive(Clone, Serialize, Deserialize)]
struct Marker {
    content: String,
    event: WebhookId,
    #[serde(rename = "received_at")]
    arrived_at: Timestamp,
    expires_at: Timestamp,
}

impl Marker {
    fn key_of(content: &str) -> Key {
        Key::new(format!("twin#{content}"), "marker")
    }

    /// Whether it names another event, which arrived within `window` of this one.
    fn is_duplicate_of(&self, event: &Event, window: Duration) -> bool {
        self.event != event.webhook_id && self.arrived_at.duration_since(event.arrived_at()).unsigned_abs() <= window
    }
}

impl Record for Marker {
    fn key(&self) -> Key {
        Self::key_of(&self.content)
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

/// The event that this one repeats, if any. Two events of different types are never one, and an event in which one of
/// the rule's fields is missing or empty repeats none.
pub(super) async fn original_of(
    context: &Context,
    rule: &Dedupe,
    event: &Event,
    body: &[u8],
) -> Result<Option<WebhookId>> {
    let parts = match &rule.by {
        // A GET's content is its query.
        DedupeBy::Body => Some(vec![event.query.clone().unwrap_or_default(), digest([body])]),
        DedupeBy::Fields(fields) => {
            let (headers, body) = event.fields_in(body);
            fields.iter().map(|field| field.read(&headers, body).filter(|value| !value.is_empty())).collect()
        }
    };
    let Some(parts) = parts else { return Ok(None) };
    if matches!(rule.by, DedupeBy::Fields(_))
        && let Some(original) = by_untyped_marker(context, rule, event, &parts).await?
    {
        return Ok(Some(original));
    }
    let ours = Marker {
        content: digest([&event.id_scope(), &event.event_type].into_iter().chain(&parts)),
        event: event.webhook_id.clone(),
        arrived_at: event.arrived_at(),
        expires_at: event.received_at + rule.window + days(2),
    };
    let Created::Exists(mut marker) = context.table.create(ours.clone()).await? else { return Ok(None) };
    let is_outdated = |marker: &Marker| marker.arrived_at + rule.window < ours.arrived_at;
    context.table.modify(&mut marker, |marker| is_outdated(marker).then(|| ours.clone())).await?;
    Ok(marker.is_duplicate_of(event, rule.window).then(|| marker.into_inner().event))
}

/// A table in format 1 can hold markers that were keyed by the fields alone. The event that one names tells its type.
async fn by_untyped_marker(
    context: &Context,
    rule: &Dedupe,
    event: &Event,
    values: &[String],
) -> Result<Option<WebhookId>> {
    let key = Marker::key_of(&digest([&event.id_scope()].into_iter().chain(values)));
    let marker = context.table.get::<Marker>(&key).await?;
    let Some(marker) = marker.filter(|marker| marker.is_duplicate_of(event, rule.window)) else { return Ok(None) };
    // If the original cannot be read, deliver twice.
    let original = if_readable(context.table.get::<Event>(&Key::event(&marker.event)).await)?;
    let is_same_type = original.is_some_and(|original| original.event_type == event.event_type);
    Ok(is_same_type.then(|| marker.into_inner().event))
}
