//! Signed timestamps: their formats, and the window in which one is fresh.

use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use crate::refusal::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeFormat {
    Seconds,
    Milliseconds,
    /// For vendors that do not state the unit. Written as seconds.
    SecondsOrMilliseconds,
    /// The same, written as milliseconds.
    MillisecondsOrSeconds,
    Rfc3339,
    /// For vendors that do not state the form. A time with no zone is in UTC. Written as RFC 3339.
    AnyDate,
}

/// As seconds this is the year 5138, and as milliseconds 1973.
const LEAST_MILLISECONDS: i64 = 100_000_000_000;

impl TimeFormat {
    fn parse(self, text: &str) -> Option<Timestamp> {
        if self == TimeFormat::Rfc3339 {
            return text.parse().ok();
        }
        if self == TimeFormat::AnyDate {
            let no_zone = || TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
            let date =
                || text.parse().ok().or_else(no_zone).or_else(|| DateTimeParser::new().parse_timestamp(text).ok());
            return TimeFormat::SecondsOrMilliseconds.parse(text).or_else(date);
        }
        let number = text.parse().ok()?;
        let milliseconds =
            self == TimeFormat::Milliseconds || (self != TimeFormat::Seconds && number >= LEAST_MILLISECONDS);
        if milliseconds { Timestamp::from_millisecond(number).ok() } else { Timestamp::from_second(number).ok() }
    }

    pub fn read(self, text: &str) -> Result<Timestamp, Refusal> {
        let fault = || Refusal::malformed(format!("the signed timestamp is not a time in {}", self.describe()));
        self.parse(text).ok_or_else(fault)
    }

    pub fn write(self, time: Timestamp) -> String {
        match self {
            TimeFormat::Seconds | TimeFormat::SecondsOrMilliseconds => time.as_second().to_string(),
            TimeFormat::Milliseconds | TimeFormat::MillisecondsOrSeconds => time.as_millisecond().to_string(),
            TimeFormat::Rfc3339 | TimeFormat::AnyDate => format!("{time:.0}"),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            TimeFormat::Seconds => "Unix seconds",
            TimeFormat::Milliseconds => "Unix milliseconds",
            TimeFormat::SecondsOrMilliseconds | TimeFormat::MillisecondsOrSeconds => "Unix seconds or milliseconds",
            TimeFormat::Rfc3339 => "RFC 3339",
            TimeFormat::AnyDate => "any known form",
        }
    }
}

/// The times that count as fresh.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub now: Timestamp,
    pub tolerance: Duration,
    /// A retry may carry the time of its first try, so a time this far in the past is fresh too.
    pub retries: Duration,
}

impl Window {
    /// Call this after the signature has matched, so that "stale" is only ever said of an authentic request.
    pub fn admit(self, text: &str, format: TimeFormat) -> Result<Timestamp, Refusal> {
        self.admit_time(format.read(text)?)
    }

    pub fn admit_time(self, signed_at: Timestamp) -> Result<Timestamp, Refusal> {
        let distance = self.now.duration_since(signed_at).unsigned_abs();
        let tolerance = if signed_at < self.now { self.tolerance.max(self.retries) } else { self.tolerance };
        if distance <= tolerance {
            Ok(signed_at)
        } else if signed_at < self.now {
            Err(Refusal::Stale { age: distance, tolerance })
        } else {
            Err(Refusal::Future { ahead: distance, tolerance })
        }
    }
}
