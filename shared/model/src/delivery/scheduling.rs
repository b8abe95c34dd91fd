//! The changes to a pending delivery between attempts. None of them uses up an attempt.

use std::time::Duration;

use jiff::Timestamp;

use super::record::Delivery;
use super::state::{Pending, State, Tracking};
use crate::{Moment, Wake};

/// How many times in a row a delivery is put off with a message. After that only the sweeper wakes it, which bounds
/// every chain of messages that counts no attempt.
const QUEUED_DEFERRALS: u32 = 10;
/// How many attempts ahead of its schedule a delivery gets by itself in one wait. A destination that comes and goes
/// must not multiply its own load.
const EARLY_TRIES: u32 = 3;
/// A retry that is this near is left to its schedule.
const WORTH_HURRYING: Duration = Duration::from_secs(30);

impl Delivery {
    /// Held for its destination or endpoint.
    pub fn held(&self, moment: Moment) -> Option<Self> {
        let pending = self.ready(moment).filter(|pending| pending.tracking != Tracking::Held)?;
        Some(self.with_pending(pending.held()))
    }

    /// Waiting for the order guard of this name, and put off by `wait` in case nobody starts it sooner.
    pub fn deferred(&self, moment: Moment, guard: &str, wait: Duration) -> Option<Self> {
        let pending = self.ready(moment)?;
        let mut next = pending.waiting_until(moment.now + wait, moment.now);
        next.waits_for = Some(guard.to_owned());
        next.deferrals += 1;
        if next.deferrals > QUEUED_DEFERRALS {
            next.tracking = Tracking::Wake(Wake::at(next.due_at));
        }
        Some(self.with_pending(next))
    }

    /// A delivery that was waiting for its order guard, due now because the guard is free.
    pub fn next_in_line(&self, now: Timestamp) -> Option<Self> {
        let pending = self.pending().filter(|pending| pending.waits_for.is_some())?;
        Some(self.with_pending(pending.waiting_until(now.min(pending.due_at), now)))
    }

    /// Ended as no longer needed.
    pub fn superseded(&self, moment: Moment, reason: &str) -> Option<Self> {
        self.ready(moment)?;
        Some(self.with(State::Superseded { at: moment.now, reason: reason.to_owned() }))
    }

    /// Its wake, if the sweeper should look at it now.
    pub fn due_wake(&self, now: Timestamp) -> Option<Wake> {
        self.pending()?.wake().filter(|wake| wake.at <= now)
    }

    /// After the sweeper has looked at it. The next look is at the end of a lease that holds, and otherwise follows
    /// the message that the sweeper now sends.
    pub fn woken(&self, moment: Moment) -> Option<Self> {
        let (pending, wake) = (self.pending()?, self.due_wake(moment.now)?);
        let next = match &pending.lease {
            Some(lease) if lease.holds(moment) => Wake { at: lease.until, ..wake },
            _ => wake.next(moment.now),
        };
        Some(self.with_pending(Pending { tracking: Tracking::Wake(next), ..pending.clone() }))
    }

    /// With an index entry of its own, since its event is giving up its entry.
    pub fn tracked_by_itself(&self, now: Timestamp) -> Option<Self> {
        let pending = self.pending().filter(|_| self.needs_its_event())?;
        Some(self.with_pending(Pending { tracking: Tracking::Wake(Wake::if_lost(now)), ..pending.clone() }))
    }

    /// A delivery that is waiting for a later time, due now because someone asked. `request` names the request, which
    /// does this only once. The attempt that follows is not counted.
    pub fn brought_forward(&self, moment: Moment, request: &str) -> Option<Self> {
        let pending = self.pending().filter(|pending| pending.due_at > moment.now && pending.lease.is_none())?;
        if self.was_replayed_by(request) {
            return None;
        }
        let mut next = self.with_pending(ahead_of_schedule(pending, moment.now, moment.now));
        next.0.replay = Some(request.to_owned());
        Some(next)
    }

    /// A waiting retry whose receiver has come back from an outage, due as soon as its `Retry-After` allows.
    /// The attempt that follows is not counted.
    pub fn recovered(&self, now: Timestamp) -> Option<Self> {
        let pending = self.pending().filter(|pending| pending.lease.is_none() && pending.failing_since.is_some())?;
        // A record from a release that did not keep `Retry-After` may be waiting for one.
        let may_have_asked = matches!(self.last_status(), Some(429 | 503));
        let due_at = match pending.retry_after {
            Some(retry_after) => retry_after.max(now),
            None if may_have_asked => return None,
            None => now,
        };
        (pending.early_tries < EARLY_TRIES && due_at + WORTH_HURRYING < pending.due_at)
            .then(|| self.with_pending(ahead_of_schedule(pending, due_at, now)))
    }
}

fn ahead_of_schedule(pending: &Pending, due_at: Timestamp, now: Timestamp) -> Pending {
    // Only a retry has a place in the schedule. Any other wait ends in an attempt that counts.
    let is_retry = pending.tries > 0 && pending.deferrals == 0;
    let scheduled_at = pending.scheduled_at.or(is_retry.then_some(pending.due_at));
    Pending { scheduled_at, deferrals: 0, ..pending.waiting_until(due_at, now) }
}
