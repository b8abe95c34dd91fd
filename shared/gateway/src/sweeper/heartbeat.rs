//! The record that shows that the sweeper is running.

use std::time::Duration;

use hookhaven_model::is_default;
use hookhaven_model::time::between;
use hookhaven_services::error::{Result, if_readable};
use hookhaven_services::store::{Key, Listing, Record, Search};
use hookhaven_services::telemetry::{Line, Metric};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Context;
use crate::delivery::Worker;
use crate::delivery::wake::{Woken, wake_due};
use crate::operate::health::Tally;

/// What the latest whole sweep found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Heartbeat {
    pub at: Timestamp,
    /// Since when the oldest work that it had to wake has been due.
    pub overdue_since: Option<Timestamp>,
    /// The first failure of the pending delivery that has failed for longest.
    pub failing_since: Option<Timestamp>,
    /// It looked at all the work that was due by this time.
    #[serde(default, skip_serializing_if = "is_default")]
    woken_until: Option<Timestamp>,
    /// The work that was due and could not be woken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) stuck: Tally,
}

impl Heartbeat {
    /// How long without a sweep is a fault, as for the alarm.
    pub const LONGEST_SILENCE: Duration = Duration::from_secs(5 * 60);
    /// How long after it was due work is overdue, as for the alarm.
    pub const GRACE: Duration = Duration::from_secs(10 * 60);

    /// The latest, unless there has never been a sweep.
    pub async fn read(context: &Context) -> Result<Option<Self>> {
        Ok(context.table.get::<Self>(&Self::place()).await?.map(|stored| stored.into_inner()))
    }

    fn place() -> Key {
        Key::new("sweeper", "heartbeat")
    }
}

impl Record for Heartbeat {
    fn key(&self) -> Key {
        Self::place()
    }
}

/// The heartbeat follows only a sweep whose waking worked, since that is what the promises rest on.
pub(super) async fn wake_and_report(worker: Worker<'_>) -> Result<()> {
    let (context, until) = (worker.context, worker.context.clock.now());
    let last_until = async { Ok(if_readable(Heartbeat::read(context).await)?.and_then(|last| last.woken_until)) };
    let Woken { overdue_since, stuck, .. } = wake_due(worker, until, last_until).await?;
    let failing = context.table.search(&Search::oldest(Listing::failing(), 1)).await?;
    let failing_since = failing.hits.first().map(|hit| hit.position.time());
    let at = context.clock.now();
    let mut line = Line::new("swept").count(Metric::SweeperHeartbeat);
    // A metric is billed for each hour in which it has data, so these have none while all is well.
    for (metric, since) in
        [(Metric::OldestOverdueSeconds, overdue_since), (Metric::OldestFailingSeconds, failing_since)]
    {
        if let Some(since) = since {
            line = line.measure(metric, between(since, at).as_secs_f64());
        }
    }
    context.log.write(line);
    context.table.replace(Heartbeat { at, overdue_since, failing_since, woken_until: Some(until), stuck }).await
}
