//! Spaces out the attempts at an endpoint that shows signs of overload.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const FIRST_GAP_MS: u64 = 1_000;
const LONGEST_GAP_MS: u64 = 60_000;
/// Below this, the slowdown ends.
const SHORTEST_GAP_MS: u64 = 200;
/// The longest that one `Retry-After` stops a whole endpoint.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

/// The gap between attempts doubles with each sign of overload, and halves with each success.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slowdown {
    pub gap_ms: u64,
    pub widened_at: Timestamp,
    /// No attempt starts before this.
    pub next_at: Timestamp,
}

impl Slowdown {
    /// After a sign of overload from an attempt that began at `started`, whose reply `asked` for a wait.
    ///
    /// Attempts that were under way together tell of one overload, so they widen the gap once.
    pub fn widened(present: Option<Self>, started: Timestamp, asked: Option<Duration>, now: Timestamp) -> Self {
        let next = match present {
            None => Self { gap_ms: FIRST_GAP_MS, widened_at: now, next_at: now },
            Some(present) if started <= present.widened_at => present,
            Some(present) => Self { gap_ms: (present.gap_ms * 2).min(LONGEST_GAP_MS), widened_at: now, ..present },
        };
        let asked_until = now + asked.unwrap_or_default().min(LONGEST_WAIT);
        Self { next_at: next.next_at.max(next.widened_at + next.gap()).max(asked_until), ..next }
    }

    /// After a success. `None` ends the slowdown.
    pub(crate) fn eased(self) -> Option<Self> {
        Some(Self { gap_ms: self.gap_ms / 2, ..self }).filter(|eased| eased.gap_ms >= SHORTEST_GAP_MS)
    }

    /// The least time between the starts of two attempts.
    pub fn gap(self) -> Duration {
        Duration::from_millis(self.gap_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::at;

    #[test]
    fn the_gap_doubles_up_to_a_minute_and_successes_end_it() {
        let widen = |present, second| Some(Slowdown::widened(present, at(second), None, at(second)));
        let widest = (1..=20).fold(None, widen);
        assert_eq!(widest.unwrap().gap_ms, 60_000);
        assert_eq!(std::iter::successors(widest, |slowdown| slowdown.eased()).count(), 9);
    }

    #[test]
    fn attempts_that_ran_together_widen_the_gap_once() {
        let first = Slowdown::widened(None, at(0), None, at(1));
        assert_eq!(Slowdown::widened(Some(first), at(0), None, at(2)), first);
    }

    #[test]
    fn retry_after_stops_an_endpoint_for_an_hour_at_most() {
        assert_eq!(Slowdown::widened(None, at(0), Some(Duration::MAX), at(0)).next_at, at(3_600));
    }
}
