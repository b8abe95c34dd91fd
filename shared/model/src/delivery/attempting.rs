//! Claiming a delivery, and each way that a claim can end.

use std::time::Duration;

use jiff::Timestamp;

use super::record::Delivery;
use super::state::{Attempt, AttemptResult, Pending, State, Tracking};
use crate::retry::{LONGEST_RETRY_AFTER, next_wait};
use crate::{Lease, Moment, Wake};

/// The most attempts that a record lists. Only repeated replays reach it, and then the oldest go.
const ATTEMPTS_KEPT: usize = 100;
/// The first wait after an attempt that never left the gateway. It doubles with each such attempt.
const FIRST_UNSENT_WAIT: Duration = Duration::from_secs(5);
/// A claim leaves an index entry in place if it is this far off, since moving one costs two writes.
const DISTANT_WAKE: Duration = Duration::from_secs(30);

/// How a claim ends.
#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    Delivered,
    Superseded(String),
    Dead(String),
    /// The attempt failed. [`Delivery::next_retry`] gives this.
    Retry {
        due_at: Timestamp,
        retry_after: Option<Timestamp>,
    },
    /// The destination asked to be left alone. The delivery is held, and the attempt is not counted.
    Held,
    /// The gateway itself failed before the request left. The attempt is not counted, and is made again soon.
    NotSent,
}

impl Delivery {
    /// Takes the lease, without counting an attempt.
    pub fn leased(&self, lease: &Lease, moment: Moment) -> Option<Self> {
        let pending = self.ready(moment)?;
        let tracking = match pending.tracking {
            Tracking::Event if pending.lease.is_none() => Tracking::Event,
            Tracking::Wake(wake) if wake.at >= moment.now + DISTANT_WAKE && wake.at <= lease.until => {
                Tracking::Wake(wake)
            }
            Tracking::Wake(wake) => Tracking::Wake(Wake { at: lease.until, ..wake }),
            Tracking::Event | Tracking::Held => Tracking::Wake(Wake::at(lease.until)),
        };
        Some(self.with_pending(Pending { lease: Some(lease.clone()), tracking, waits_for: None, ..pending.clone() }))
    }

    /// Takes the lease and lists an attempt, if fewer than `allowed` have been counted.
    ///
    /// An attempt ahead of the schedule is listed and not counted.
    pub fn claimed(&self, lease: &Lease, moment: Moment, allowed: u32) -> Option<Self> {
        let mut claimed = self.leased(lease, moment)?;
        let State::Pending(pending) = &mut claimed.0.state else { return None };
        if pending.tries >= allowed {
            return None;
        }
        if pending.scheduled_at.is_some_and(|scheduled_at| moment.now < scheduled_at) {
            pending.early_tries += 1;
        } else {
            pending.tries += 1;
            pending.scheduled_at = None;
            pending.early_tries = 0;
            // A counted attempt is progress, since the schedule bounds how many of them can crash.
            if let Tracking::Wake(wake) = &mut pending.tracking {
                wake.count = 0;
            }
        }
        pending.held_since = None;

        let attempts = &mut claimed.0.attempts;
        let unsent = if pending.unsent { attempts.pop() } else { None };
        pending.unsent = false;
        let number = unsent.map_or(self.attempts_made() + 1, |unsent| unsent.number);
        attempts.push(Attempt { number, at: moment.now, result: None });
        attempts.drain(..attempts.len().saturating_sub(ATTEMPTS_KEPT));
        Some(claimed)
    }

    /// What follows a failed attempt, or `None` if `schedule` is used up. `asked` is the receiver's `Retry-After`, and
    /// `jitter` is between 0 and 1. After an attempt ahead of the schedule, the delivery goes back to its old time.
    pub fn next_retry(
        &self,
        schedule: &[Duration],
        asked: Option<Duration>,
        jitter: f64,
        now: Timestamp,
    ) -> Option<Ending> {
        let pending = self.pending()?;
        let retry_after = now + asked.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        let due_at = match pending.scheduled_at {
            Some(scheduled_at) => scheduled_at.max(retry_after),
            None => now + next_wait(schedule, pending.tries, asked, jitter)?,
        };
        Some(Ending::Retry { due_at: due_at.min(self.gives_up_at().max(now)), retry_after: Some(retry_after) })
    }

    /// Ends the claim of `lease`, if it still stands. `result` is how its attempt went, if it made one.
    pub fn finished(
        &self,
        lease: &Lease,
        ending: &Ending,
        result: Option<&AttemptResult>,
        now: Timestamp,
    ) -> Option<Self> {
        let pending = self.claimed_by(lease)?;
        let failing_since = pending.failing_since.or(Some(now));
        let mut finished = self.with(match ending.clone() {
            Ending::Delivered => State::Delivered { at: now },
            Ending::Superseded(reason) => State::Superseded { at: now, reason },
            Ending::Dead(error) => State::Dead { at: now, error, dismissed: false },
            Ending::Retry { due_at, retry_after } => {
                let waiting = pending.waiting_until(due_at, now);
                State::Pending(Pending { failing_since, retry_after, deferrals: 0, scheduled_at: None, ..waiting })
            }
            Ending::Held => State::Pending(uncounted(pending).held()),
            Ending::NotSent => {
                let wait = FIRST_UNSENT_WAIT.saturating_mul(2u32.saturating_pow(pending.deferrals));
                let waiting = uncounted(pending).waiting_until(now + wait.min(Wake::LONGEST_DELAY), now);
                State::Pending(Pending { failing_since, deferrals: pending.deferrals + 1, unsent: true, ..waiting })
            }
        });
        if let (Some(attempt), Some(result)) = (finished.0.attempts.last_mut(), result) {
            attempt.result = Some(result.clone());
        }
        Some(finished)
    }

    /// The status that the receiver gave to the latest attempt that has ended.
    pub fn last_status(&self) -> Option<u16> {
        self.attempts.iter().rev().find_map(|attempt| attempt.result.as_ref())?.status
    }
}

/// Gives back the attempt that the claim counted.
fn uncounted(pending: &Pending) -> Pending {
    match pending.scheduled_at {
        Some(_) => Pending { early_tries: pending.early_tries.saturating_sub(1), ..pending.clone() },
        None => Pending { tries: pending.tries.saturating_sub(1), ..pending.clone() },
    }
}
