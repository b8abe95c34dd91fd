//! When the next attempt is.

use std::time::Duration;

/// The share by which a wait may be longer than the schedule says.
const JITTER: f64 = 0.2;
/// The longest `Retry-After` that is honoured.
pub(crate) const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The wait after `tries` attempts, or `None` when the schedule is used up. `jitter` is between 0 and 1.
pub(crate) fn next_wait(schedule: &[Duration], tries: u32, asked: Option<Duration>, jitter: f64) -> Option<Duration> {
    let planned = *schedule.get(tries.checked_sub(1)? as usize)?;
    Some(planned.max(asked.unwrap_or_default().min(LONGEST_RETRY_AFTER)).mul_f64(1.0 + JITTER * jitter))
}

/// How many attempts a schedule allows.
pub fn attempts_allowed(schedule: &[Duration]) -> u32 {
    schedule.len() as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEDULE: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(100)];

    fn seconds(tries: u32, asked: Option<u64>, jitter: f64) -> Option<u64> {
        next_wait(&SCHEDULE, tries, asked.map(Duration::from_secs), jitter).map(|wait| wait.as_secs())
    }

    #[test]
    fn jitter_adds_up_to_a_fifth_and_the_schedule_ends() {
        assert_eq!([seconds(1, None, 0.0), seconds(2, None, 1.0), seconds(3, None, 0.0)], [Some(10), Some(120), None]);
    }

    #[test]
    fn retry_after_lengthens_a_wait_up_to_a_day_and_never_shortens_it() {
        let waits = [1, 50, u64::MAX].map(|asked| seconds(1, Some(asked), 0.0));
        assert_eq!(waits, [Some(10), Some(50), Some(86_400)]);
    }
}
