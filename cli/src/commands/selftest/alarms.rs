//! The checks of CloudWatch. Each waits for an alarm's notice, which proves the whole way from a log line to the topic.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hookhaven_config::format_duration;
use hookhaven_config::selftest::ALARM;

use super::checks::dies_and_is_replayed;
use super::report::Verdict;
use super::session::{Platform, Session};

const NO_CLOUDWATCH: &str = "local mode has no CloudWatch";
/// Longer than a notice stays hidden after it is read.
const PAUSE: Duration = Duration::from_secs(5);
/// A notice's time may be cut to the second, and comes from another clock than the run's.
const SKEW: Duration = Duration::from_secs(2);

/// Lets one delivery die as a real one would. It gives the check's verdict if there is no alarm to wait for.
pub async fn raise(session: &Session, is_wanted: bool) -> Option<Verdict> {
    match (session.platform, is_wanted) {
        (Platform::Local, _) => Some(Verdict::skipped(NO_CLOUDWATCH)),
        (_, false) => Some(Verdict::skipped("it notifies the alarm topic's subscribers. Pass --alarms")),
        (_, true) => dies_and_is_replayed(session, ALARM).await.err().map(Verdict::failed),
    }
}

pub async fn alarm(session: &Session, verdict: Option<Verdict>) -> Verdict {
    let fix = "Check the DeadDeliveries alarm's state and actions in CloudWatch, and the alarm topic's policy";
    match verdict {
        Some(verdict) => verdict,
        None => notice(session, "DeadDeliveries", fix).await.unwrap_or_else(Verdict::failed),
    }
}

pub async fn metrics(session: &Session, with_alarm: bool) -> Verdict {
    let fix = "Check that the functions write to their log group, and that the Selftest alarm's actions are enabled";
    match session.platform {
        Platform::Local => Verdict::skipped(NO_CLOUDWATCH),
        Platform::Emulator if !with_alarm => Verdict::skipped("an emulator makes no metrics from logs"),
        _ => notice(session, "Selftests", fix).await.unwrap_or_else(Verdict::failed),
    }
}

/// Waits for the notice that the alarm on `metric` has been raised.
async fn notice(session: &Session, metric: &str, fix: &str) -> Result<Verdict> {
    let (began, since) = (Instant::now(), session.run.started_at - SKEW);
    let mut seen = Vec::new();
    while began.elapsed() < session.wait {
        // The pause also lets the notices that an earlier check has read come back into view.
        tokio::time::sleep(PAUSE).await;
        seen.extend(session.notices().await?.into_iter().filter(|notice| notice.metric == metric));
        if let Some(notice) = seen.iter().find(|notice| notice.is_raised && notice.at >= since) {
            let seconds = (notice.at.as_second() - session.run.started_at.as_second()).max(0);
            return Ok(Verdict::Passed(format!(
                "the alarm on {metric} was announced {seconds} s after the test began"
            )));
        }
        if seen.iter().max_by_key(|notice| notice.at).is_some_and(|latest| latest.is_raised) {
            return Ok(Verdict::Skipped(format!("the alarm on {metric} is still raised. Try again in ten minutes")));
        }
    }
    Err(anyhow!("no notice of the alarm on {metric} came within {}. {fix}", format_duration(session.wait)))
}
