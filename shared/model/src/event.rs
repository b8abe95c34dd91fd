//! An event: one verified webhook, or one published message.

use std::ops::Deref;
use std::time::Duration;

use bytes::Bytes;
use hookhaven_config::{Destination, OUTBOUND_SOURCE};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::search::SearchFilter;
use crate::{EndpointId, Subject, Tenant, Wake, WebhookId, is_default};

/// An event as the table holds it. It is normally written twice: when it is accepted, and when it has been routed.
///
/// Any code can read [its fields](EventFields), and only this crate can change one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Event(pub(crate) EventFields);

/// What an [`Event`] is made of, and its read-only view.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventFields {
    pub webhook_id: WebhookId,
    pub source: String,
    /// Whose account sent it, whom a message is for, or whose endpoint a notice is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: Option<Tenant>,
    /// The sender's id, shortened if it is very long.
    pub id: String,
    /// Whether more than source and id went into `webhook_id`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub qualified: bool,
    /// What tells it from another event with the same id, for a vendor that can give two events one id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variant: Option<String>,
    /// Empty if the sender gives none.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When it was stored.
    pub received_at: Timestamp,
    /// When its sender sent it, if it was stored later: see [`Event::arrived_at`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub arrived_at: Option<Timestamp>,
    /// The destination whose reply its sender was waiting for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reply_from: Option<String>,
    /// Replay is refused after this.
    pub retained_until: Timestamp,
    /// The end of the record and its body, late enough for a replay on the last day to use its whole schedule.
    pub expires_at: Timestamp,
    /// The end of the record, if it must outlast `expires_at` because another event with its id is found through it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remembered_until: Option<Timestamp>,
    /// The request's method, unless it was POST.
    #[serde(default, skip_serializing_if = "is_default")]
    pub method: Option<String>,
    /// The content type and the vendor's own headers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Vec<(String, String)>,
    /// The query string that it came with, without the `?`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub query: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Whether the body holds items that can become events of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_batch: bool,
    /// What it reports, for a vendor that is reconciled by its resources.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Option<Subject>,
    /// The body's length in bytes.
    pub size: usize,
    pub body: Body,
    pub routing: Routing,
    /// It is stored in the event's index tag, and not in its JSON.
    #[serde(skip)]
    pub search_filter: Option<SearchFilter>,
}

/// How an event came to the gateway.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Its sender posted or published it.
    #[default]
    Received,
    /// It is one item of this batch.
    Item(WebhookId),
    /// It is a test of this endpoint, and goes nowhere else.
    Test(EndpointId),
    /// It never arrived, and reconciliation made it from what the vendor's API said.
    Recovered,
}

/// Where an event's body is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// Compressed with Zstandard, in a binary attribute of the event's own item.
    Inline {
        #[serde(skip)]
        compressed: Bytes,
    },
    /// In the bucket, as it was received.
    Bucket { key: String },
    /// Erased on request. The record stays, so a resend is still a duplicate.
    Erased { at: Timestamp },
}

/// What routing made of an event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    /// Not finished. The event's own index entry covers deliveries that have none yet.
    Pending(Wake),
    /// Each delivery is finished or has an index entry of its own.
    Routed,
    /// Its source ignores the type, every destination's filters turned it down, or no endpoint takes it.
    Ignored,
    /// It could not be routed, and has a dead delivery that says why.
    Unrouted,
    /// The source's second deduplication found it to be the same as this earlier event.
    Duplicate(WebhookId),
    /// It was a batch of this many items.
    Split(usize),
}

impl Deref for Event {
    type Target = EventFields;

    fn deref(&self) -> &EventFields {
        &self.0
    }
}

impl Event {
    /// An event that is about to be stored.
    pub fn new(fields: EventFields) -> Self {
        Self(fields)
    }

    /// Takes back the inline body, which is stored beside the record's JSON.
    pub fn restore_body(&mut self, compressed: Bytes) {
        self.0.body = Body::Inline { compressed };
    }

    /// Gives it the filter of its body's values, or takes back the one that was stored.
    pub fn set_search_filter(&mut self, filter: Option<SearchFilter>) {
        self.0.search_filter = filter;
    }

    /// Whether routing has yet to finish.
    pub fn is_pending(&self) -> bool {
        matches!(self.routing, Routing::Pending(_))
    }

    /// The tenant whose endpoints it goes to, if it is a published message.
    pub fn recipient(&self) -> Option<&Tenant> {
        self.tenant.as_ref().filter(|_| self.source == OUTBOUND_SOURCE)
    }

    /// What its id, and the ids of the resources that it is about, are unique within.
    pub fn id_scope(&self) -> String {
        crate::ids::id_scope(&self.source, self.tenant.as_ref())
    }

    /// Whether its content has been erased.
    pub fn is_erased(&self) -> bool {
        matches!(self.body, Body::Erased { .. })
    }

    /// The stored headers, for reading fields and for passing on.
    pub fn header_map(&self) -> HeaderMap {
        header_map(&self.headers)
    }

    /// When it reached the gateway, or should have. That is earlier than `received_at` for a refused request that was
    /// recovered, for a batch's item, and for an event that reconciliation fetched.
    pub fn arrived_at(&self) -> Timestamp {
        self.arrived_at.unwrap_or(self.received_at)
    }

    /// The method of the request that it came in.
    pub fn method(&self) -> Method {
        self.method.as_deref().and_then(|method| method.parse().ok()).unwrap_or(Method::POST)
    }

    /// The headers and bytes that a rule reads its fields from, given the event's body.
    pub fn fields_in<'a>(&'a self, body: &'a [u8]) -> (HeaderMap, &'a [u8]) {
        fields_of_request(&self.method(), self.header_map(), self.query.as_deref().unwrap_or_default(), body)
    }

    /// The waits between its attempts at `destination`. If its sender waited for that destination's reply, it is by
    /// default not retried: a person who got no answer has given up, or has asked again.
    pub fn retry_schedule<'a>(&self, destination: &'a Destination) -> &'a [Duration] {
        if self.reply_from.as_ref() == Some(&destination.name) { &destination.reply_retry } else { &destination.retry }
    }

    /// When the table may forget it.
    pub fn record_ends_at(&self) -> Timestamp {
        self.remembered_until.map_or(self.expires_at, |until| until.max(self.expires_at))
    }

    /// The same record, kept for as long as `later` is, if it would end while a resend of `later` must be recognised.
    pub fn remembered_for(&self, later: &Self) -> Option<Self> {
        (self.record_ends_at() < later.retained_until)
            .then(|| Self(EventFields { remembered_until: Some(later.expires_at), ..self.0.clone() }))
    }
}

/// Stored headers as HTTP's, without any that it cannot carry.
pub fn header_map(headers: &[(String, String)]) -> HeaderMap {
    let valid =
        |(name, value): &(String, String)| Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?));
    headers.iter().filter_map(valid).collect()
}

/// The headers and bytes that a request's fields are read from. A GET has in its query what a POST has in its form.
pub fn fields_of_request<'a>(
    method: &Method,
    mut headers: HeaderMap,
    query: &'a str,
    body: &'a [u8],
) -> (HeaderMap, &'a [u8]) {
    if method != Method::GET || !body.is_empty() {
        return (headers, body);
    }
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    (headers, query.as_bytes())
}
