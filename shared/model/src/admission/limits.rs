//! The limits of a destination or endpoint, in one form.

use std::num::NonZeroU32;
use std::time::Duration;

use hookhaven_config::{Breaker, Destination, Outbound, Rate};
use jiff::Timestamp;

use crate::{Endpoint, Slowdown};

/// Starts are this much further apart than a rate allows, so that timers that round never take it above the rate.
const RATE_MARGIN: f64 = 1.01;

/// What one destination or endpoint allows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits {
    /// The longest that an attempt takes.
    pub timeout: Duration,
    pub breaker: Option<Breaker>,
    /// The least time between the starts of two attempts.
    pub spacing: Option<Duration>,
    pub concurrency: Option<NonZeroU32>,
    /// No attempt starts before this.
    pub not_before: Option<Timestamp>,
}

impl Limits {
    pub fn of_destination(destination: &Destination) -> Self {
        Self {
            timeout: destination.timeout,
            breaker: destination.breaker,
            spacing: destination.rate.map(spacing),
            concurrency: destination.concurrency,
            not_before: None,
        }
    }

    /// An endpoint that shows signs of overload gets a rate from its slowdown, if that is lower than its own.
    pub fn of_endpoint(endpoint: &Endpoint, settings: &Outbound) -> Self {
        Self {
            timeout: settings.timeout,
            spacing: endpoint.rate().map(spacing).max(endpoint.slowdown.map(Slowdown::gap)),
            not_before: endpoint.slowdown.map(|slowdown| slowdown.next_at),
            ..Self::default()
        }
    }

    /// Whether attempts must be counted across processors.
    pub(crate) fn is_limited(&self) -> bool {
        self.spacing.is_some() || self.concurrency.is_some()
    }
}

fn spacing(rate: Rate) -> Duration {
    (rate.per / rate.count.get()).mul_f64(RATE_MARGIN)
}
