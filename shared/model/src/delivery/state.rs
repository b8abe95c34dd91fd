//! The states of a delivery, and the attempts and history that it lists.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::time::between;
use crate::{Lease, Wake, is_default};

/// How far a delivery has come. Only a replay starts a finished delivery again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredState", into = "StoredState")]
pub enum State {
    Pending(Pending),
    Delivered { at: Timestamp },
    Superseded { at: Timestamp, reason: String },
    Cancelled { at: Timestamp, reason: String },
    Dead { at: Timestamp, error: String, dismissed: bool },
}

/// Format 1 has four states, so a cancelled delivery is stored as a superseded one with a flag.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredState {
    Pending(Pending),
    Delivered {
        at: Timestamp,
    },
    Superseded {
        at: Timestamp,
        reason: String,
        #[serde(default, skip_serializing_if = "is_default")]
        cancelled: bool,
    },
    Dead {
        at: Timestamp,
        error: String,
        dismissed: bool,
    },
}

/// An unfinished delivery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// No attempt starts before this.
    pub due_at: Timestamp,
    #[serde(rename = "cover")]
    pub tracking: Tracking,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lease: Option<Lease>,
    /// The attempts that count against this generation's schedule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tries: u32,
    /// How often it has been put off since the last attempt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deferrals: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failing_since: Option<Timestamp>,
    /// The order guard that it waits for, while another version of its resource is being sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waits_for: Option<String>,
    /// Since when it has waited for its destination. Only an attempt ends that wait.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_since: Option<Timestamp>,
    /// Set by a forced replay, which the order guard lets through.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forced: bool,
    /// Set by a replay after holding would have ended. It can be held for as long as its body lasts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub late: bool,
    /// The end of the wait that the receiver last asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_after: Option<Timestamp>,
    /// If its retry was brought forward: the time that the schedule gave it. An attempt before then is not counted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scheduled_at: Option<Timestamp>,
    /// The attempts ahead of the schedule since the last one that counted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub early_tries: u32,
    /// Whether the latest attempt never left the gateway. The next attempt takes its place and its number.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unsent: bool,
}

/// What brings a pending delivery back if its worker or its message is lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tracking {
    /// Its event's index entry. A first attempt that succeeds never pays for one of its own.
    Event,
    /// Its own entry among the work that is due.
    Wake(Wake),
    /// Its entry among the work held for its destination or endpoint.
    Held,
}

/// One try at a delivery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Counts from 1, and goes on counting through replays.
    pub number: u32,
    pub at: Timestamp,
    /// Absent while the attempt runs, and for good if its worker died.
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<AttemptResult>,
}

/// How an attempt ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AttemptResult {
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// The start of the reply.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reply: Option<String>,
}

/// One line of a delivery's history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct HistoryEntry {
    pub at: Timestamp,
    pub action: HistoryAction,
    /// The API key that asked for it, by its reference in the config.
    pub key: Option<String>,
    /// The number of the latest attempt before it, or 0.
    pub after_attempt: u32,
}

/// What happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HistoryAction {
    Dead,
    Delivered,
    Superseded,
    Replayed,
    Retried,
    Cancelled,
    Dismissed,
}

impl State {
    /// What the operator calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pending(_) => "pending",
            Self::Delivered { .. } => "delivered",
            Self::Superseded { .. } => "superseded",
            Self::Cancelled { .. } => "cancelled",
            Self::Dead { .. } => "dead",
        }
    }
}

impl From<StoredState> for State {
    fn from(stored: StoredState) -> Self {
        match stored {
            StoredState::Pending(pending) => Self::Pending(pending),
            StoredState::Delivered { at } => Self::Delivered { at },
            StoredState::Superseded { at, reason, cancelled: false } => Self::Superseded { at, reason },
            StoredState::Superseded { at, reason, cancelled: true } => Self::Cancelled { at, reason },
            StoredState::Dead { at, error, dismissed } => Self::Dead { at, error, dismissed },
        }
    }
}

impl From<State> for StoredState {
    fn from(state: State) -> Self {
        match state {
            State::Pending(pending) => Self::Pending(pending),
            State::Delivered { at } => Self::Delivered { at },
            State::Superseded { at, reason } => Self::Superseded { at, reason, cancelled: false },
            State::Cancelled { at, reason } => Self::Superseded { at, reason, cancelled: true },
            State::Dead { at, error, dismissed } => Self::Dead { at, error, dismissed },
        }
    }
}

impl Pending {
    /// Due now, with its whole schedule ahead of it.
    pub(super) fn fresh(now: Timestamp, tracking: Tracking) -> Self {
        Self {
            due_at: now,
            tracking,
            lease: None,
            tries: 0,
            deferrals: 0,
            failing_since: None,
            waits_for: None,
            held_since: None,
            forced: false,
            late: false,
            retry_after: None,
            scheduled_at: None,
            early_tries: 0,
            unsent: false,
        }
    }

    /// Waiting for `due_at`. A wait that a queue can time has a message, and the sweeper ends a longer one.
    pub(super) fn waiting_until(&self, due_at: Timestamp, now: Timestamp) -> Self {
        let has_message = between(now, due_at) <= Wake::LONGEST_DELAY;
        let wake = if has_message { Wake::if_lost(due_at) } else { Wake::at(due_at) };
        Self { due_at, tracking: Tracking::Wake(wake), lease: None, waits_for: None, ..self.clone() }
    }

    /// Waiting for its destination or endpoint.
    pub(super) fn held(&self) -> Self {
        let held_since = self.held_since.or(Some(self.due_at));
        Self { tracking: Tracking::Held, lease: None, waits_for: None, held_since, ..self.clone() }
    }

    /// Its own entry among the work that is due, if it has one.
    pub fn wake(&self) -> Option<Wake> {
        match self.tracking {
            Tracking::Wake(wake) => Some(wake),
            Tracking::Event | Tracking::Held => None,
        }
    }

    /// The delay of the queue message that should bring it back, or `None` if something else does.
    pub fn message_delay(&self, now: Timestamp) -> Option<Duration> {
        let has_message = self.lease.is_none() && self.wake().is_some_and(|wake| wake.at > self.due_at);
        has_message.then(|| between(now, self.due_at))
    }
}
