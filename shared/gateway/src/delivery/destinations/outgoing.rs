//! What one attempt carries to any kind of destination.

use bytes::Bytes;
use hookhaven_config::OUTBOUND_SOURCE;
use hookhaven_model::text::header_safe;
use hookhaven_model::{Event, Origin, Tenant, header_map};
use http::{HeaderMap, Method};
use jiff::Timestamp;
use serde_json::value::RawValue;

/// An event on its way out. It starts as a copy of what was received, and a transformation changes it in place.
#[derive(Clone, Default)]
pub struct Outgoing<'a> {
    pub webhook_id: String,
    pub source: String,
    pub tenant: Option<String>,
    pub event_id: String,
    pub event_type: String,
    pub received_at: Timestamp,
    /// Whether it was split from a batch.
    pub is_item: bool,
    /// Whether reconciliation fetched it.
    pub is_recovered: bool,
    /// Whether its sender made a GET, with the content in the query.
    pub came_by_get: bool,
    pub headers: Vec<(String, String)>,
    pub query: Option<String>,
    pub body: Bytes,
    pub attempt: u32,
    pub generation: u32,
    /// The version that the order guard read.
    pub version: Option<&'a str>,
    /// The object's present state, if the destination asked for it. JSON's `null` means that Stripe has none.
    pub latest: Option<Box<RawValue>>,
    /// The stored event and its body, which no transformation changes. A sample has none.
    pub original: Option<(&'a Event, Bytes)>,
    pub changes: Changes,
}

/// What a transformation did that the other fields do not show.
#[derive(Clone, Default)]
pub struct Changes {
    pub has_new_body: bool,
    pub has_new_query: bool,
    pub method: Option<Method>,
    /// What is added to the path of the destination's URL. It starts with `/`.
    pub path: Option<String>,
}

impl<'a> Outgoing<'a> {
    /// The attempt with this number, in this generation of its delivery.
    pub fn new(event: &'a Event, body: Bytes, attempt: u32, generation: u32) -> Self {
        Self {
            webhook_id: event.webhook_id.to_string(),
            source: event.source.clone(),
            tenant: event.tenant.as_ref().map(Tenant::to_string),
            event_id: event.id.clone(),
            event_type: event.event_type.clone(),
            received_at: event.received_at,
            is_item: matches!(event.origin, Origin::Item(_)),
            is_recovered: event.origin == Origin::Recovered,
            came_by_get: event.method() == Method::GET,
            headers: event.headers.clone(),
            query: event.query.clone(),
            original: Some((event, body.clone())),
            body,
            attempt,
            generation,
            ..Self::default()
        }
    }

    pub fn header_map(&self) -> HeaderMap {
        header_map(&self.headers)
    }

    /// For a FIFO target, which should drop a repeated attempt and still take a replay.
    pub fn deduplication_id(&self) -> String {
        format!("{}-{}", self.webhook_id, self.generation)
    }

    /// What every kind of destination is told, as headers or as message attributes. No value is empty.
    pub fn labels(&self) -> Vec<(&'static str, String)> {
        let labels = [
            ("webhook-id", self.webhook_id.as_str()),
            ("hookhaven-source", &self.source),
            // A tenant's own endpoint is not told the name that the operator has for it.
            ("hookhaven-tenant", self.tenant.as_deref().filter(|_| self.source != OUTBOUND_SOURCE).unwrap_or_default()),
            ("hookhaven-event-id", &self.event_id),
            ("hookhaven-event-type", &self.event_type),
            ("hookhaven-attempt", &self.attempt.to_string()),
            ("hookhaven-version", self.version.unwrap_or_default()),
            ("hookhaven-recovered", if self.is_recovered { "true" } else { "" }),
        ]
        .map(|(name, value)| (name, header_safe(value).into_owned()));
        labels.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}
