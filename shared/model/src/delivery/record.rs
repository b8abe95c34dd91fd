//! The record of a delivery, and the questions that are asked of it.

use std::ops::Deref;
use std::time::Duration;

use hookhaven_config::OPERATIONAL_SOURCE;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::state::{Attempt, HistoryEntry, Pending, State, Tracking};
use crate::time::{between, days};
use crate::{Event, Lease, Moment, Target, Tenant, Wake, WebhookId, is_default};

/// How long the operator has to replay a delivery that dies late. Holding ends this long before the body does.
pub(super) const TIME_TO_REPLAY: Duration = days(5);
/// No attempt starts this close to the end of the body.
const LAST_HOUR: Duration = Duration::from_secs(60 * 60);

/// A delivery as the table holds it. It has no body, since every attempt rewrites it.
///
/// Any code can read [its fields](DeliveryFields), and only this crate can change one:
///
/// ```compile_fail
/// fn forget_attempts(delivery: &mut hookhaven_model::Delivery) {
///     delivery.attempts.clear();
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Delivery(pub(crate) DeliveryFields);

/// The read-only view of a [`Delivery`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeliveryFields {
    pub webhook_id: WebhookId,
    pub target: Target,
    pub source: String,
    pub event_id: String,
    pub event_type: String,
    /// Its event's tenant.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: Option<Tenant>,
    /// Set for a published message.
    #[serde(default, skip_serializing_if = "is_default")]
    pub published_at: Option<Timestamp>,
    /// The end of the event's body.
    pub expires_at: Timestamp,
    /// Raised by each replay.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generation: u32,
    /// The last replay to start it, so that repeating an interrupted replay skips what it has done.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replay: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,
    /// See [`Delivery::full_history`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Vec<HistoryEntry>,
    pub state: State,
}

impl Deref for Delivery {
    type Target = DeliveryFields;

    fn deref(&self) -> &DeliveryFields {
        &self.0
    }
}

impl Delivery {
    /// The index lists a held delivery at [`Self::held_until`] plus this. That is normally a day before its body
    /// expires, which is where format 1 has it.
    pub const HELD_LISTING_OFFSET: Duration = days(4);

    /// A delivery that the worker which routes `event` attempts itself. The event's index entry tracks it.
    pub fn new(event: &Event, target: Target, now: Timestamp) -> Self {
        Self(DeliveryFields {
            webhook_id: event.webhook_id.clone(),
            target,
            source: event.source.clone(),
            event_id: event.id.clone(),
            event_type: event.event_type.clone(),
            tenant: event.tenant.clone().filter(|_| event.source != OPERATIONAL_SOURCE),
            published_at: event.recipient().map(|_| event.received_at),
            expires_at: event.expires_at,
            generation: 0,
            replay: None,
            attempts: Vec::new(),
            history: Vec::new(),
            state: State::Pending(Pending::fresh(now, Tracking::Event)),
        })
    }

    /// A delivery that is handed on in a queue message, and has an index entry of its own.
    pub fn queued(event: &Event, target: Target, now: Timestamp) -> Self {
        Self::new(event, target, now).with_pending(Pending::fresh(now, Tracking::Wake(Wake::if_lost(now))))
    }

    /// Its unfinished state, if it has one.
    pub fn pending(&self) -> Option<&Pending> {
        match &self.state {
            State::Pending(pending) => Some(pending),
            _ => None,
        }
    }

    /// Its unfinished state, unless a worker may be attempting it.
    pub fn unclaimed(&self, moment: Moment) -> Option<&Pending> {
        self.pending().filter(|pending| !pending.lease.as_ref().is_some_and(|lease| lease.holds(moment)))
    }

    /// Its unfinished state, if it is due and no worker has it.
    pub fn ready(&self, moment: Moment) -> Option<&Pending> {
        self.unclaimed(moment).filter(|pending| pending.due_at <= moment.now)
    }

    /// Its unfinished state, if nobody has claimed it since `lease` did.
    pub fn claimed_by(&self, lease: &Lease) -> Option<&Pending> {
        self.pending().filter(|pending| pending.lease.as_ref().is_some_and(|held| held.token == lease.token))
    }

    /// Whether only its event's index entry keeps it from being forgotten.
    pub fn needs_its_event(&self) -> bool {
        self.pending().is_some_and(|pending| pending.tracking == Tracking::Event)
    }

    /// Whether it waits for its destination or endpoint, and not for a time.
    pub fn is_held(&self) -> bool {
        self.pending().is_some_and(|pending| pending.tracking == Tracking::Held)
    }

    /// Whether a forced replay started it, and it is still unfinished.
    pub fn is_forced(&self) -> bool {
        self.pending().is_some_and(|pending| pending.forced)
    }

    /// Whether the operator ended it.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.state, State::Cancelled { .. })
    }

    /// Whether the replay of this name has already dealt with it.
    pub fn was_replayed_by(&self, replay: &str) -> bool {
        self.replay.as_deref() == Some(replay)
    }

    /// The number of the latest attempt, or 0.
    pub fn attempts_made(&self) -> u32 {
        self.attempts.last().map_or(0, |attempt| attempt.number)
    }

    /// The attempts that count against its schedule, while it is pending.
    pub fn tries(&self) -> u32 {
        self.pending().map_or(0, |pending| pending.tries)
    }

    /// How many of its attempts have failed, in any generation.
    pub fn failed_attempts(&self) -> usize {
        self.attempts.iter().filter_map(|attempt| attempt.result.as_ref()?.error.as_ref()).count()
    }

    /// Whether its worker died in each of its last two attempts. Once is what any crash does to all that are in flight.
    pub fn keeps_crashing(&self) -> bool {
        self.attempts.last_chunk::<2>().is_some_and(|last| last.iter().all(|attempt| attempt.result.is_none()))
    }

    /// Since when its next attempt could have started. For a first attempt, that is since `event` was stored.
    pub fn due_since(&self, event: &Event) -> Timestamp {
        let is_first = |pending: &Pending| self.generation == 0 && self.attempts.is_empty() && pending.deferrals == 0;
        self.pending().filter(|pending| !is_first(pending)).map_or(event.received_at, |pending| pending.due_at)
    }

    /// When it becomes dead however many attempts it has left, so that its body never expires under it.
    pub fn gives_up_at(&self) -> Timestamp {
        self.expires_at - LAST_HOUR
    }

    /// When it becomes dead if it is still held. That leaves the operator time to replay it.
    pub fn held_until(&self) -> Timestamp {
        match self.pending() {
            Some(Pending { late: true, .. }) => self.gives_up_at(),
            _ => self.expires_at - TIME_TO_REPLAY,
        }
    }

    /// The last time at which it can be replayed: the end of its event's retention, or later if it died late.
    pub fn replayable_until(&self, event: &Event) -> Timestamp {
        let State::Dead { at, .. } = self.state else { return event.retained_until };
        if at > event.retained_until {
            return self.gives_up_at();
        }
        let retention = between(event.received_at, event.retained_until);
        (at + TIME_TO_REPLAY.min(retention)).min(self.gives_up_at()).max(event.retained_until)
    }

    pub(super) fn with(&self, state: State) -> Self {
        Self(DeliveryFields { state, ..self.0.clone() })
    }

    pub(super) fn with_pending(&self, pending: Pending) -> Self {
        self.with(State::Pending(pending))
    }
}
