//! A lane: the state of one destination or endpoint that every processor shares.
//!
//! Attempts that succeed quickly never change it, so a healthy destination causes no write and may have no record.

use std::ops::Deref;
use std::time::Duration;

use hookhaven_config::Breaker;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::limits::Limits;
use crate::{Delivery, QueueKind, State, Target, Tenant, WebhookId, is_default};

/// Once enough deaths are counted, only one in this time is noted, so that an outage does not flood one record.
const BETWEEN_DEATHS: Duration = Duration::from_secs(60);
/// How many failed attempts with no success among them make an outage.
const OUTAGE_FAILURES: u32 = 3;
/// The least time between two recoveries. Each reads all of the lane's waiting retries.
const BETWEEN_RECOVERIES: Duration = Duration::from_secs(30);
/// How long congestion outlasts the attempt that showed it. It is renewed when a third of this is left.
const CONGESTION: Duration = Duration::from_secs(15);
/// How much longer than it must an endpoint's lane is listed, so that few deliveries have to write it.
const LISTING_MARGIN: Duration = Duration::from_secs(5 * 60);

/// Which destination or endpoint a lane is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneId {
    pub target: Target,
    /// Set for an endpoint, which is found only under its tenant.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: Option<Tenant>,
}

/// The record of a lane. Any code can read [its fields](LaneFields), and only this crate can change one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lane(LaneFields);

/// The read-only view of a [`Lane`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LaneFields {
    /// The destination's name, or the endpoint's id.
    #[serde(rename = "destination")]
    pub name: String,
    /// Set for an endpoint.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: Option<Tenant>,
    pub paused: Option<Pause>,
    /// Deliveries in a row whose first attempt failed in a way that counts towards the breaker.
    pub failures: u32,
    /// While the breaker is open: when one attempt may go through to see whether the destination is back.
    pub probe_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deaths: Option<Deaths>,
    /// Failed attempts of any kind since the last success. Counting stops once they make an outage.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_attempts: u32,
    /// When the last outage ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recovered_at: Option<Timestamp>,
    /// When a pause, an open breaker or a slowdown last ended. Held deliveries return gradually from then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reopened_at: Option<Timestamp>,
    /// Until then its attempts are so slow that they would hold up others, so they keep to a share of the processors.
    #[serde(default, skip_serializing_if = "is_default")]
    pub congested_until: Option<Timestamp>,
    /// For an endpoint: until when a delivery may yet be held for it. The sweeper looks only at lanes that have this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub listed_until: Option<Timestamp>,
}

/// The deliveries that have died of their attempts since the last one succeeded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deaths {
    /// Counting stops at [`Lane::ENOUGH_DEATHS`].
    pub count: u32,
    /// The latest that was noted. Its error is read from its own record, which an erasure covers.
    pub event: WebhookId,
    pub at: Timestamp,
}

/// Why deliveries are held until `resume`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub at: Timestamp,
    /// Whether the destination's own 410 paused it, and not the operator.
    pub gone: bool,
}

/// Whether a lane takes attempts at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Open,
    /// One delivery may go, if it wins the probe.
    Probe,
    Paused,
    Broken,
}

impl LaneId {
    pub fn destination(name: &str) -> Self {
        Self { target: Target::Destination(name.to_owned()), tenant: None }
    }

    /// The lane that a delivery goes through.
    pub fn of(delivery: &Delivery) -> Self {
        let tenant = delivery.tenant.clone().filter(|_| delivery.target.is_endpoint());
        Self { target: delivery.target.clone(), tenant }
    }

    /// The queue that its messages go on.
    pub fn queue(&self) -> QueueKind {
        if self.target.is_endpoint() { QueueKind::Outbound } else { QueueKind::Inbound }
    }
}

impl Deref for Lane {
    type Target = LaneFields;

    fn deref(&self) -> &LaneFields {
        &self.0
    }
}

impl Lane {
    /// How many deaths in a row say more about the destination than about its events.
    pub const ENOUGH_DEATHS: u32 = 3;

    /// The open lane of this destination.
    pub fn new(destination: &str) -> Self {
        Self::of(&LaneId::destination(destination))
    }

    /// An open lane.
    pub fn of(id: &LaneId) -> Self {
        Self(LaneFields { name: id.target.name().to_owned(), tenant: id.tenant.clone(), ..LaneFields::default() })
    }

    pub fn id(&self) -> LaneId {
        match (&self.tenant, self.name.parse()) {
            (Some(tenant), Ok(id)) => LaneId { target: Target::Endpoint(id), tenant: Some(tenant.clone()) },
            _ => LaneId::destination(&self.name),
        }
    }

    /// `breaker` is the present setting, so turning it off lets held work go.
    pub fn admission(&self, breaker: Option<Breaker>, now: Timestamp) -> Admission {
        match breaker.and(self.probe_at) {
            _ if self.paused.is_some() => Admission::Paused,
            Some(probe_at) if now < probe_at => Admission::Broken,
            Some(_) => Admission::Probe,
            None => Admission::Open,
        }
    }

    /// Why a delivery that is due must be held, or `None` if the processor that has it may attempt it at once.
    pub fn reason_to_hold(&self, limits: &Limits, now: Timestamp) -> Option<&'static str> {
        match self.admission(limits.breaker, now) {
            Admission::Paused => Some("the destination is paused"),
            Admission::Probe | Admission::Broken => Some("the destination's breaker is open"),
            Admission::Open if limits.is_limited() => Some("it waits its turn under a rate or concurrency limit"),
            Admission::Open if self.congested_until > Some(now) => Some("it waits its turn at a slow receiver"),
            Admission::Open => None,
        }
    }

    /// Whether its recent attempts have all failed.
    pub fn is_in_outage(&self) -> bool {
        self.failed_attempts >= OUTAGE_FAILURES || self.probe_at.is_some()
    }

    /// Paused, unless it is already.
    pub fn pausing(&self, pause: Pause) -> Option<Self> {
        self.changed(|lane| lane.paused = lane.paused.or(Some(pause)))
    }

    /// With no pause and a closed breaker.
    pub fn resumed(&self, now: Timestamp) -> Option<Self> {
        self.changed(|lane| {
            close_breaker(lane, now);
            if lane.paused.take().is_some() {
                lane.reopened_at = Some(now);
            }
            lane.deaths = None;
        })
    }

    /// After an endpoint's slowdown has ended.
    pub fn reopened(&self, now: Timestamp) -> Option<Self> {
        self.changed(|lane| lane.reopened_at = Some(now))
    }

    /// Takes the probe, and allows the next after a timeout and a cooldown.
    pub fn probing(&self, limits: &Limits, now: Timestamp) -> Option<Self> {
        let breaker = limits.breaker.filter(|_| self.admission(limits.breaker, now) == Admission::Probe)?;
        self.changed(|lane| lane.probe_at = Some(now + limits.timeout + breaker.cooldown))
    }

    /// After a probe that made no attempt, and so learned nothing.
    pub fn probe_returned(&self, now: Timestamp) -> Option<Self> {
        self.changed(|lane| lane.probe_at = lane.probe_at.map(|_| now))
    }

    /// After `count` more failed attempts. `breaker` is given if they count towards it.
    pub fn failed(&self, count: u32, breaker: Option<Breaker>, now: Timestamp) -> Option<Self> {
        self.changed(|lane| {
            lane.failed_attempts = (lane.failed_attempts + count).min(OUTAGE_FAILURES);
            if let Some(breaker) = breaker.filter(|_| lane.probe_at.is_none()) {
                lane.failures += count;
                lane.probe_at = (lane.failures >= breaker.after.get()).then(|| now + breaker.cooldown);
            }
        })
    }

    /// After an answer that the breaker does not count as a failure.
    pub fn answered(&self, now: Timestamp) -> Option<Self> {
        self.changed(|lane| close_breaker(lane, now))
    }

    /// After a success. If it ends an outage, `recovered_at` changes.
    pub fn succeeded(&self, now: Timestamp) -> Option<Self> {
        let is_too_soon = self.recovered_at.is_some_and(|last| now < last + BETWEEN_RECOVERIES);
        self.changed(|lane| {
            if !self.is_in_outage() {
                lane.failed_attempts = 0;
            } else if is_too_soon {
                // The outage stays on record, so that a later success ends it.
                lane.failed_attempts = OUTAGE_FAILURES;
            } else {
                lane.failed_attempts = 0;
                lane.recovered_at = Some(now);
            }
            close_breaker(lane, now);
            lane.deaths = None;
        })
    }

    /// Counts a delivery that an attempt has left dead.
    pub fn with_death_of(&self, delivery: &Delivery) -> Option<Self> {
        let State::Dead { at, .. } = delivery.state else { return None };
        let count = match &self.deaths {
            Some(last) if last.count >= Self::ENOUGH_DEATHS && at < last.at + BETWEEN_DEATHS => return None,
            Some(last) => (last.count + 1).min(Self::ENOUGH_DEATHS),
            None => 1,
        };
        self.changed(|lane| lane.deaths = Some(Deaths { count, event: delivery.webhook_id.clone(), at }))
    }

    /// After a sign that its attempts hold up others. A lane with limits already keeps to its share.
    pub fn congested(&self, limits: &Limits, now: Timestamp) -> Option<Self> {
        let attempt_ends = now + limits.timeout;
        if limits.is_limited() || self.congested_until > Some(attempt_ends + CONGESTION / 3) {
            return None;
        }
        self.changed(|lane| lane.congested_until = Some(attempt_ends + CONGESTION))
    }

    /// An endpoint's lane, listed for the sweeper because a worker may hold a delivery until `deadline`.
    /// A destination's lane needs no listing.
    pub fn listed(&self, deadline: Timestamp) -> Option<Self> {
        if self.tenant.is_none() || self.listed_until > Some(deadline + LISTING_MARGIN / 5) {
            return None;
        }
        self.changed(|lane| lane.listed_until = Some(deadline + LISTING_MARGIN))
    }

    /// An endpoint's lane for which nothing was held at `checked_at`, taken off the list if nothing can have been since.
    pub fn unlisted(&self, checked_at: Timestamp) -> Option<Self> {
        self.changed(|lane| lane.listed_until = lane.listed_until.filter(|&until| checked_at <= until))
    }

    fn changed(&self, change: impl FnOnce(&mut LaneFields)) -> Option<Self> {
        let mut next = self.clone();
        change(&mut next.0);
        (next != *self).then_some(next)
    }
}

fn close_breaker(lane: &mut LaneFields, now: Timestamp) {
    lane.failures = 0;
    if lane.probe_at.take().is_some() {
        lane.reopened_at = Some(now);
    }
}
