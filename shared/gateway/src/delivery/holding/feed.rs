//! Chooses which held delivery a turn starts next, and when, until the turn should stop.

use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use hookhaven_model::time::between;
use hookhaven_model::{Admission, Capacity, Message, Release, ReleaseTurn};
use hookhaven_services::error::Result;
use hookhaven_services::store::Key;
use jiff::Timestamp;

use super::backlog::Backlog;
use super::lanes::{CachedLane, LaneView};
use super::pacer::{Pacer, Progress, Slot};
use crate::Context;

/// How long before its time a slot is handed out, so that slow reads do not lower the rate.
const LOOK_AHEAD: Duration = Duration::from_millis(150);
/// How often a turn looks for new deliveries and new limits.
const POLL: Duration = Duration::from_millis(250);
/// A longer wait for the next start is spent in the queue, which times whole seconds, and not in a processor.
const LONGEST_SLEEP: Duration = Duration::from_millis(1_200);

/// Why a turn starts no more attempts.
#[derive(Debug, Clone, Copy)]
pub(super) enum Stop {
    /// More is held. The next turn should begin after this long.
    More(Duration),
    /// Nothing more is held, as far as the index shows.
    Empty,
    /// The lane was paused, its breaker opened, or it now has another number of parts.
    Changed,
    /// The turn has started the breaker's probe.
    Probing,
}

/// A delivery to attempt.
pub(super) struct Start<'a> {
    pub key: Key,
    pub slot: Slot<'a>,
    /// Present if the delivery is not held, but was handed on by an attempt of this turn.
    pub message: Option<Message>,
}

/// What one turn chooses its starts from.
pub(super) struct Feed<'a> {
    pub context: &'a Context,
    pub lane: &'a CachedLane,
    pub capacity: Capacity,
    pub turn: &'a ReleaseTurn,
    pub pacer: &'a Pacer,
    pub stop_at: Timestamp,
}

impl<'a> Feed<'a> {
    /// Sends each start to `starts` as its time comes. `view` is the lane as the turn found it, and `earlier` is how many
    /// attempts of earlier turns were then in flight.
    pub async fn run(
        &self,
        mut view: LaneView,
        mut earlier: usize,
        starts: UnboundedSender<Start<'a>>,
    ) -> Result<Stop> {
        let Context { clock, table, .. } = self.context;
        let (part, parts) = (self.turn.part, view.share.parts);
        let mut backlog = Backlog::new(&self.lane.id.target, part, parts, self.turn.first.as_ref());
        let mut changes = self.pacer.changes();
        let (mut viewed_at, mut read_at, mut last_taken_at) = (clock.now(), clock.now(), clock.now());
        let mut started_before = 0;
        loop {
            if clock.now() >= viewed_at + POLL {
                (viewed_at, view) = (clock.now(), self.lane.view(self.context, self.capacity).await?);
                if earlier > 0 {
                    let release = table.get_or(Release::idle(&self.lane.id.target, part)).await?;
                    earlier = release.in_flight(self.context.moment());
                }
            }
            let is_closed = matches!(view.admission, Admission::Paused | Admission::Broken);
            if is_closed || view.share.parts != parts || part >= parts {
                return Ok(Stop::Changed);
            }
            let is_empty = backlog.is_empty(table).await?;
            changes.mark_unchanged();
            let (now, progress) = (clock.now(), self.pacer.progress());

            let wait = if is_empty && progress.handed_on.is_empty() {
                // The last look comes well after the last start, so it sees what was held in the belief that this runs.
                let read_again_at = if progress.running == 0 { last_taken_at } else { read_at } + POLL;
                if read_at >= read_again_at {
                    return Ok(Stop::Empty);
                }
                if now >= self.stop_at {
                    return Ok(Stop::More(Duration::ZERO));
                }
                if now >= read_again_at {
                    // Only after an attempt, so that deliveries which cannot be started do not keep the turn going.
                    if progress.starting == 0 && progress.started > started_before {
                        backlog.forget_taken();
                        started_before = progress.started;
                    }
                    backlog.read_again();
                    read_at = now;
                    continue;
                }
                between(now, read_again_at)
            } else {
                let at = self.next_start(&view, &progress, now);
                let until_start = between(now, at);
                if now >= self.stop_at || (until_start > LONGEST_SLEEP && progress.starting == 0) {
                    return Ok(Stop::More(until_start.saturating_sub(LOOK_AHEAD)));
                }
                if progress.running + earlier >= view.share.at_once(part, now) {
                    POLL
                } else if until_start > LOOK_AHEAD {
                    (until_start - LOOK_AHEAD).min(POLL)
                } else if view.admission == Admission::Probe {
                    return self.probe(&view, &backlog, at, &starts).await;
                } else {
                    let message = self.pacer.take_handed_on();
                    let handed_on = message.as_ref().map(|message| Key::delivery(&message.event, &self.lane.id.target));
                    if let Some(key) = handed_on.or_else(|| backlog.take_oldest()) {
                        let slot = self.pacer.slot(at, view.share.spacing, false);
                        _ = starts.unbounded_send(Start { key, slot, message });
                    }
                    last_taken_at = now;
                    continue;
                }
            };
            _ = tokio::time::timeout(wait, changes.changed()).await;
        }
    }

    /// When the next attempt can start, if each slot that is out leads to one.
    fn next_start(&self, view: &LaneView, progress: &Progress, now: Timestamp) -> Timestamp {
        let spacing = view.share.spacing;
        let earliest = progress.last_start.map(|last| last + spacing).max(view.share.not_before(self.turn.part));
        earliest.map_or(now, |earliest| earliest.max(now)) + spacing * progress.starting as u32
    }

    async fn probe(
        &self,
        view: &LaneView,
        backlog: &Backlog,
        at: Timestamp,
        starts: &UnboundedSender<Start<'a>>,
    ) -> Result<Stop> {
        let Some(key) = backlog.choose_probe(&self.context.table, &self.lane.id.target).await? else {
            return Ok(Stop::Empty);
        };
        let now = self.context.clock.now();
        if !self.lane.modify(self.context, |lane| lane.probing(&view.limits, now)).await?.0 {
            return Ok(Stop::Changed);
        }
        _ = starts.unbounded_send(Start { key, slot: self.pacer.slot(at, view.share.spacing, true), message: None });
        Ok(Stop::Probing)
    }
}
