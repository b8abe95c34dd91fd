//! Where events and deliveries are in the table, and which listings they join.

use bytes::Bytes;
use hookhaven_config::selftest;
use hookhaven_model::search::SearchFilter;
use hookhaven_model::text::{digest, token};
use hookhaven_model::time::days;
use hookhaven_model::{Body, Delivery, EndpointId, Event, Routing, State, Target, Tracking, WebhookId};
use jiff::Timestamp;

use super::item::text;
use super::record::{decode, encode};
use super::tag;
use super::{Entries, Index, Key, Listing, Record, Stored, Table};
use crate::error::Result;

const EVENT: &str = "event";
const DELIVERY: &str = "to#";

impl Listing {
    /// Unfinished events and deliveries, by when the sweeper wakes them.
    pub fn due() -> Self {
        Self::new(Index::Work, "due", 16)
    }

    /// The deliveries held for one destination or endpoint, by when they give up, which is the order they arrived in.
    pub fn held(name: &str) -> Self {
        Self::new(Index::Work, format!("held#{name}"), 8)
    }

    /// Dead deliveries that nobody has replayed or dismissed, by when they died.
    pub fn dead() -> Self {
        Self::new(Index::Work, "dead", 4)
    }

    /// A source's events, by when they arrived. The tag is the event's type.
    pub fn events(source: &str) -> Self {
        Self::new(Index::List, format!("events#{source}"), 8)
    }

    /// Pending deliveries to destinations that have failed at least once, by their first failure.
    pub fn failing() -> Self {
        Self::new(Index::List, "failing", 8)
    }

    /// The same for one endpoint.
    pub fn failing_at(endpoint: &EndpointId) -> Self {
        Self::new(Index::List, format!("failing#{endpoint}"), 4)
    }

    /// The deliveries that wait for one order guard, in the order they arrived in.
    pub fn waiting_for(guard: &str) -> Self {
        Self::new(Index::Group, format!("order#{guard}"), 1)
    }

    /// The qualified events that share this source and id, which cannot be found by their key. Messages are not here.
    pub fn with_id(source: &str, id: &str) -> Self {
        Self::new(Index::Group, format!("id#{}", digest([source, id])), 1)
    }

    /// The events that have this subject, by the time of the change that they report.
    pub fn about(source: &str, subject: &str) -> Self {
        Self::new(Index::Group, format!("about#{}", digest([source, subject])), 1)
    }
}

impl Key {
    /// An event's key.
    pub fn event(id: &WebhookId) -> Self {
        Self::new(id.as_str(), EVENT)
    }

    /// A delivery's key, under its event's.
    pub fn delivery(id: &WebhookId, target: &Target) -> Self {
        Self::new(id.as_str(), format!("{DELIVERY}{target}"))
    }

    /// Whether this is an event's key.
    pub fn is_event(&self) -> bool {
        self.sk == EVENT
    }

    /// Where the delivery goes, if this is a delivery's key.
    pub fn target(&self) -> Option<Target> {
        self.sk.strip_prefix(DELIVERY)?.parse().ok()
    }
}

/// A new event with the best filter of the values in `body` that adds no write unit to it.
pub fn with_search_filter(mut event: Event, body: &[u8]) -> Event {
    let room = tag::room(&encode(&event, &token()), &event.event_type);
    event.set_search_filter(SearchFilter::of(&event, body, room));
    event
}

impl Record for Event {
    fn key(&self) -> Key {
        Key::event(&self.webhook_id)
    }

    fn entries(&self) -> Entries {
        let mut entries = vec![Listing::events(&self.source).at(self.received_at)];
        if let Routing::Pending(wake) = self.routing {
            entries.push(Listing::due().at(wake.at));
        }
        if let Some(tenant) = &self.tenant {
            entries.push(Listing::tenant_events(&self.source, tenant).at(self.received_at));
        } else if self.qualified {
            entries.push(Listing::with_id(&self.source, &self.id).at(self.received_at));
        } else if let Some(subject) = &self.subject {
            entries.push(Listing::about(&self.source, &subject.id).at(subject.changed_at));
        }
        Entries { entries, tag: Some(tag::of(self)) }
    }

    fn expires_at(&self) -> Option<Timestamp> {
        (!self.is_pending()).then(|| self.record_ends_at())
    }

    fn blob(&self) -> Option<&Bytes> {
        match &self.body {
            Body::Inline { compressed } => Some(compressed),
            _ => None,
        }
    }

    fn restore_blob(&mut self, compressed: Bytes) {
        self.restore_body(compressed);
    }

    fn restore_tag(&mut self, tag: &str) {
        self.set_search_filter(tag::split(tag).1);
    }

    fn is_erased(&self) -> bool {
        Event::is_erased(self)
    }
}

impl Record for Delivery {
    fn key(&self) -> Key {
        Key::delivery(&self.webhook_id, &self.target)
    }

    fn entries(&self) -> Entries {
        let is_to_endpoint = self.target.is_endpoint();
        let is_quiet = selftest::is_quiet(&self.source, &self.event_id);
        let mut entries: Vec<_> = match &self.state {
            State::Pending(pending) => {
                let work = match pending.tracking {
                    Tracking::Event => None,
                    Tracking::Wake(wake) => Some(Listing::due().at(wake.at)),
                    Tracking::Held => {
                        Some(Listing::held(self.target.name()).at(self.held_until() + Self::HELD_LISTING_OFFSET))
                    }
                };
                let failing = pending.failing_since.filter(|_| !is_quiet).map(|since| match &self.target {
                    Target::Endpoint(id) => Listing::failing_at(id).at(since),
                    _ => Listing::failing().at(since),
                });
                let in_line = pending.waits_for.as_ref().map(|guard| Listing::waiting_for(guard).at(self.expires_at));
                [work, failing, in_line].into_iter().flatten().collect()
            }
            State::Dead { .. } if is_quiet => Vec::new(),
            State::Dead { at, dismissed: false, .. } if is_to_endpoint => vec![Listing::dead_at_endpoints().at(*at)],
            State::Dead { at, dismissed: false, .. } => vec![Listing::dead().at(*at)],
            State::Dead { .. } | State::Delivered { .. } | State::Superseded { .. } | State::Cancelled { .. } => {
                Vec::new()
            }
        };
        if let (Target::Endpoint(id), Some(published_at)) = (&self.target, self.published_at) {
            entries.push(Listing::deliveries_to(id).at(published_at));
        }
        Entries { entries, tag: is_to_endpoint.then(|| self.state.name().to_owned()) }
    }

    fn expires_at(&self) -> Option<Timestamp> {
        match self.state {
            State::Pending(_) => None,
            // One that died because its body ended must stay long enough to be seen.
            State::Dead { at, .. } => Some(self.expires_at.max(at + days(14))),
            State::Delivered { .. } | State::Superseded { .. } | State::Cancelled { .. } => Some(self.expires_at),
        }
    }
}

impl Table {
    /// An event's deliveries, each read by itself, so that one that cannot be read hides no other.
    pub async fn deliveries_of(&self, id: &WebhookId) -> Result<Vec<Result<Stored<Delivery>>>> {
        Ok(self.items_under(id.as_str(), Some(DELIVERY), None, usize::MAX).await?.into_iter().map(decode).collect())
    }

    /// An event and up to `limit` of its deliveries, in one read.
    pub async fn event_with_deliveries(
        &self,
        id: &WebhookId,
        limit: usize,
    ) -> Result<Option<(Stored<Event>, Vec<Stored<Delivery>>)>> {
        let mut items = self.items_under(id.as_str(), None, None, limit.saturating_add(1)).await?.into_iter();
        // An event's sort key comes before those of its deliveries.
        let Some(event) = items.next().filter(|item| text(item, "sk") == Some(EVENT)) else { return Ok(None) };
        Ok(Some((decode(event)?, items.map(decode).collect::<Result<_>>()?)))
    }
}
