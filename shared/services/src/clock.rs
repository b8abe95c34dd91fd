//! The time, passed in so that a schedule of days is tested in milliseconds.

use std::sync::Arc;

use jiff::Timestamp;

/// Tells the time, to the millisecond. Waiting is left to Tokio's timer, which tests can pause.
#[derive(Clone)]
pub struct Clock(Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock {
    /// The machine's own clock.
    pub fn system() -> Self {
        Self::new(Timestamp::now)
    }

    /// A clock that asks `now`.
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    /// The present moment.
    pub fn now(&self) -> Timestamp {
        to_milliseconds((self.0)())
    }
}

/// The machine's time, to the millisecond.
pub(crate) fn system_time() -> Timestamp {
    to_milliseconds(Timestamp::now())
}

fn to_milliseconds(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}
