//! An event and its deliveries, as the API shows them. These types are the public interface; the stored ones are not.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_gateway::operate::events::EventWithBody;
use hookhaven_gateway::operate::{EventRecords, EventState};
use hookhaven_model::text::start_of;
use hookhaven_model::{Attempt, Body, Delivery, HistoryEntry, Origin, Routing, State, WebhookId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How many attempts of one event are shown with their error and reply, which keeps it below Lambda's 6 MB.
const ATTEMPTS_IN_FULL: usize = 300;
/// The most bytes of an error in a list.
const LONGEST_ERROR: usize = 200;

/// An event in a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EventSummary {
    #[serde(flatten)]
    pub head: EventHead,
    pub deliveries: Vec<DeliverySummary>,
}

/// What names an event, and how it stands.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EventHead {
    /// The `webhook-id` on every copy of it.
    #[schema(value_type = String)]
    pub webhook_id: WebhookId,
    pub source: String,
    /// Whom a published message is for.
    pub tenant: Option<String>,
    pub event_id: String,
    /// Empty if the sender gives none.
    pub event_type: String,
    pub received_at: Timestamp,
    /// The body's length in bytes.
    pub size: usize,
    /// Whether it never arrived, and reconciliation fetched it.
    pub recovered: bool,
    pub state: EventState,
}

/// A delivery in a list of events.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DeliverySummary {
    pub destination: String,
    pub state: EventState,
    pub attempt_count: u32,
    /// Whether it waits for its destination, which is paused, failing or at its limit.
    pub held: bool,
    /// Whether it is dead and has been taken off the dead list.
    pub dismissed: bool,
    /// The start of why it ended undelivered, or of its latest attempt's error.
    pub error: Option<String>,
}

/// All that is known of an event.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EventDetail {
    #[serde(flatten)]
    pub head: EventHead,
    /// A replay is refused after this, except of a delivery that died shortly before it, or later.
    pub retained_until: Timestamp,
    pub erased_at: Option<Timestamp>,
    /// The key that erased it, by its reference in the config.
    pub erased_by: Option<String>,
    /// The `webhook_id` of the batch that it is an item of.
    pub batch: Option<String>,
    /// The `webhook_id` of the earlier event that the source's `dedupe` found it to repeat.
    pub duplicate_of: Option<String>,
    /// The content type and the vendor's descriptive headers. Signatures and credentials are never stored.
    pub headers: BTreeMap<String, String>,
    /// The method that its sender used.
    #[serde(default)]
    pub method: String,
    /// The query that it came with.
    pub query: Option<String>,
    #[serde(flatten)]
    pub content: Content,
    pub deliveries: Vec<DeliveryDetail>,
}

/// An event with its body, and without its attempts.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ExportedEvent {
    #[serde(flatten)]
    pub head: EventHead,
    pub erased_at: Option<Timestamp>,
    pub headers: BTreeMap<String, String>,
    pub query: Option<String>,
    #[serde(flatten)]
    pub content: Content,
    pub deliveries: Vec<DeliverySummary>,
}

/// An event's body, in the field that can hold it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = EventContent)]
pub struct Content {
    /// The body, if it is UTF-8 and at most 256 KiB. Any body is at `/events/{webhook_id}/body`.
    pub body: Option<String>,
    /// The body, if it is at most 256 KiB and not UTF-8.
    pub body_base64: Option<String>,
}

/// A delivery and its attempts.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DeliveryDetail {
    #[serde(flatten)]
    pub summary: DeliverySummary,
    /// How often it has been replayed.
    pub replays: u32,
    /// When it is due, if it is pending and not held.
    pub due_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// Why it is dead, superseded or cancelled.
    pub reason: Option<String>,
    /// How it has ended before and who has changed it, oldest first. The last 20 are kept.
    #[serde(default)]
    pub history: Vec<HistoryEntry>,
    /// The last 100, oldest first.
    pub attempts: Vec<AttemptDetail>,
}

/// One try at a delivery.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AttemptDetail {
    pub number: u32,
    pub at: Timestamp,
    /// Null while it runs, and for good if its worker died.
    pub duration_ms: Option<u64>,
    /// The reply's HTTP status.
    pub status: Option<u16>,
    pub error: Option<String>,
    /// The first KiB of the reply.
    pub reply: Option<String>,
}

impl Content {
    pub fn of(body: &[u8]) -> Self {
        match str::from_utf8(body) {
            Ok(text) => Self { body: Some(text.to_owned()), body_base64: None },
            Err(_) => Self { body: None, body_base64: Some(BASE64_STANDARD.encode(body)) },
        }
    }

    /// Whether the body is too large for a reply, or gone.
    pub fn is_absent(&self) -> bool {
        self.body.is_none() && self.body_base64.is_none()
    }
}

pub(super) fn exported_event(EventWithBody { records, body, .. }: &EventWithBody) -> ExportedEvent {
    let (event, EventSummary { head, deliveries }) = (&records.event, event_summary(records));
    ExportedEvent {
        head,
        erased_at: erased_at(&event.body),
        headers: event.headers.iter().cloned().collect(),
        query: event.query.clone(),
        content: body.as_deref().map(Content::of).unwrap_or_default(),
        deliveries,
    }
}

pub(super) fn event_summary(records: &EventRecords) -> EventSummary {
    EventSummary { head: head(records), deliveries: records.deliveries.iter().map(|found| summary(found)).collect() }
}

pub(super) fn event_detail(EventWithBody { records, body, erased_by }: &EventWithBody) -> EventDetail {
    let event = &records.event;
    EventDetail {
        head: head(records),
        retained_until: event.retained_until,
        erased_at: erased_at(&event.body),
        erased_by: erased_by.clone(),
        batch: if let Origin::Item(batch) = &event.origin { Some(batch.to_string()) } else { None },
        duplicate_of: if let Routing::Duplicate(first) = &event.routing { Some(first.to_string()) } else { None },
        headers: event.headers.iter().cloned().collect(),
        method: event.method().to_string(),
        query: event.query.clone(),
        content: body.as_deref().map(Content::of).unwrap_or_default(),
        deliveries: records
            .deliveries
            .iter()
            .map(|delivery| delivery_detail(delivery, records.deliveries.len()))
            .collect(),
    }
}

fn head(records: &EventRecords) -> EventHead {
    let event = &records.event;
    EventHead {
        webhook_id: event.webhook_id.clone(),
        source: event.source.clone(),
        tenant: event.tenant.as_ref().map(ToString::to_string),
        event_id: event.id.clone(),
        event_type: event.event_type.clone(),
        received_at: event.received_at,
        size: event.size,
        recovered: event.origin == Origin::Recovered,
        state: records.state(),
    }
}

fn erased_at(body: &Body) -> Option<Timestamp> {
    if let Body::Erased { at } = body { Some(*at) } else { None }
}

fn summary(delivery: &Delivery) -> DeliverySummary {
    let error = match &delivery.state {
        State::Pending(_) => {
            delivery.attempts.iter().rev().find_map(|one| one.result.as_ref()).and_then(|result| result.error.as_ref())
        }
        State::Delivered { .. } => None,
        State::Superseded { reason, .. } | State::Cancelled { reason, .. } | State::Dead { error: reason, .. } => {
            Some(reason)
        }
    };
    DeliverySummary {
        destination: delivery.target.name().to_owned(),
        state: EventState::of(delivery),
        attempt_count: delivery.attempts_made(),
        held: delivery.is_held(),
        dismissed: matches!(delivery.state, State::Dead { dismissed: true, .. }),
        error: error.map(|error| start_of(error, LONGEST_ERROR).to_owned()),
    }
}

/// A delivery that is shown `among` that many. The more there are, the fewer attempts keep their error and reply.
pub(super) fn delivery_detail(delivery: &Delivery, among: usize) -> DeliveryDetail {
    let in_full = (ATTEMPTS_IN_FULL / among.max(1)).max(1);
    let (finished_at, reason) = match &delivery.state {
        State::Pending(_) => (None, None),
        State::Delivered { at } => (Some(*at), None),
        State::Superseded { at, reason } | State::Cancelled { at, reason } | State::Dead { at, error: reason, .. } => {
            (Some(*at), Some(reason.clone()))
        }
    };
    let attempt = |(place, attempt): (usize, &Attempt)| {
        let result = attempt.result.as_ref();
        let text = result.filter(|_| place + in_full >= delivery.attempts.len());
        AttemptDetail {
            number: attempt.number,
            at: attempt.at,
            duration_ms: result.map(|result| result.duration_ms),
            status: result.and_then(|result| result.status),
            error: text.and_then(|result| result.error.clone()),
            reply: text.and_then(|result| result.reply.clone()),
        }
    };
    DeliveryDetail {
        summary: summary(delivery),
        replays: delivery.generation,
        due_at: delivery.pending().filter(|_| !delivery.is_held()).map(|pending| pending.due_at),
        finished_at,
        reason,
        history: delivery.full_history(),
        attempts: delivery.attempts.iter().enumerate().map(attempt).collect(),
    }
}
