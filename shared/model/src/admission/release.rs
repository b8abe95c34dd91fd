//! The record that lets one processor at a time release one part of a lane's held deliveries.
//!
//! ```text
//! idle ── something is held ──▶ queued ── its message arrives ──▶ running ── nothing is left ──▶ idle
//!                                  ▲                                 │
//!                                  └──────── the turn is over ───────┘
//! ```
//!
//! It is written when a turn begins and ends, and not for each attempt. Both `queued` and `running` are leases, so a
//! lost message or a dead processor only costs time.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Lease, Moment, Target, Wake, is_default};

/// Who is releasing one part of a lane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    target: Target,
    part: usize,
    state: Stage,
    /// No attempt of this part has started after this.
    last_start: Option<Timestamp>,
    /// Under a `concurrency`: the turns that have handed over with attempts still in flight, and how many each has.
    #[serde(default, skip_serializing_if = "is_default")]
    finishing: Vec<(Lease, usize)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Idle,
    /// A message with the lease's token is on its way.
    Queued(Lease),
    Running {
        lease: Lease,
        starts_until: Timestamp,
    },
}

impl Release {
    pub fn idle(target: &Target, part: usize) -> Self {
        Self { target: target.clone(), part, state: Stage::Idle, last_start: None, finishing: Vec::new() }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn part(&self) -> usize {
        self.part
    }

    /// The start of the part's latest attempt, from which a rate is kept across turns.
    pub fn last_start(&self) -> Option<Timestamp> {
        self.last_start
    }

    /// The token that the message for the next turn must carry.
    pub fn token(&self) -> Option<&str> {
        match &self.state {
            Stage::Queued(lease) => Some(&lease.token),
            Stage::Idle | Stage::Running { .. } => None,
        }
    }

    /// How many attempts of earlier turns may still be in flight.
    pub fn in_flight(&self, moment: Moment) -> usize {
        self.finishing.iter().filter(|(lease, _)| lease.holds(moment)).map(|(_, count)| count).sum()
    }

    /// With this many attempts in flight from the turn of `lease`, which starts no more.
    pub fn finishing(&self, lease: &Lease, count: usize, moment: Moment) -> Self {
        let mut next = self.clone();
        next.finishing.retain(|(other, _)| other.token != lease.token && other.holds(moment));
        next.finishing.extend((count > 0).then(|| (lease.clone(), count)));
        next
    }

    /// Whether a turn is running or on its way.
    pub fn is_active(&self, moment: Moment) -> bool {
        match &self.state {
            Stage::Idle => false,
            Stage::Queued(lease) | Stage::Running { lease, .. } => lease.holds(moment),
        }
    }

    /// With a turn on its way, unless it is active.
    pub fn queued(&self, moment: Moment) -> Option<Self> {
        if self.is_active(moment) {
            return None;
        }
        let (mut lease, mut last_start) = (message_lease(moment.now, Duration::ZERO), self.last_start);
        match &self.state {
            Stage::Idle => {}
            // The first message may only be late. Voiding it would send the part to the back of a long queue for ever.
            Stage::Queued(first) => lease.token.clone_from(&first.token),
            // Its processor died, and may have started an attempt at the last moment.
            Stage::Running { starts_until, .. } => last_start = last_start.max(Some(moment.now.min(*starts_until))),
        }
        Some(Self { state: Stage::Queued(lease), last_start, ..self.clone() })
    }

    /// Running under `lease`, if `token` is the one that is expected. The turn starts no attempt after `starts_until`.
    pub fn started(&self, token: &str, lease: &Lease, starts_until: Timestamp) -> Option<Self> {
        let state = Stage::Running { lease: lease.clone(), starts_until };
        (self.token() == Some(token)).then(|| Self { state, ..self.clone() })
    }

    /// After the turn of `lease`: idle, or with another turn on its way after the delay `next`.
    pub fn ended(
        &self,
        lease: &Lease,
        last_start: Option<Timestamp>,
        next: Option<Duration>,
        now: Timestamp,
    ) -> Option<Self> {
        let is_ours = matches!(&self.state, Stage::Running { lease: running, .. } if running.token == lease.token);
        let state = next.map_or(Stage::Idle, |delay| Stage::Queued(message_lease(now, delay)));
        is_ours.then(|| Self { state, last_start: last_start.max(self.last_start), ..self.clone() })
    }
}

fn message_lease(now: Timestamp, delay: Duration) -> Lease {
    Lease::new(now, now + delay + Wake::GRACE)
}
