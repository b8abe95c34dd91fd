//! Records that a sender was waiting for the handler's reply and did not get it, so that `status` can say so.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_config::{Replies, Source};
use hookhaven_model::Event;
use hookhaven_model::time::days;
use hookhaven_services::cache::Cache;
use hookhaven_services::error::Result;
use hookhaven_services::store::{Counters, Key, Update};
use hookhaven_services::telemetry::{Line, Metric};
use jiff::Timestamp;

use crate::Context;

const PARTITION: &str = "replies#dropped";
/// One intake writes a source's time this seldom.
const BETWEEN_WRITES: Duration = Duration::from_secs(60);

/// Logs each dropped reply, and stores the time of the latest.
#[derive(Default)]
pub(super) struct DropRecorder {
    written: Cache<String, ()>,
}

impl DropRecorder {
    /// Logs the drop, and gives the write that is left to make.
    pub fn note(
        &self,
        context: &Context,
        source: &Source,
        event: &Event,
        reason: &str,
    ) -> impl Future<Output = ()> + Send + use<> {
        let line = Line::event("reply", event).warn(format!("the sender did not get the handler's reply: {reason}"));
        context.log.write(line.count(Metric::RepliesDropped));
        let now = context.clock.now();
        let is_due = self.written.get(&source.name, now).is_none();
        if is_due {
            self.written.insert(source.name.clone(), (), now + BETWEEN_WRITES);
        }
        let (context, key) = (context.clone(), Key::new(PARTITION, &source.name));
        let (field, lasts) = kind_of(source);
        async move {
            let updates = [(field, Update::Set(now.as_second())), ("ttl", Update::Set((now + lasts).as_second()))];
            if is_due && let Err(error) = context.table.update(&key, &updates).await {
                context.log.write(Line::new("reply").failure(&error));
            }
        }
    }
}

/// Where a drop's time is stored, and for how long it is shown. Setting `reply_from` thus clears the earlier ones.
fn kind_of(source: &Source) -> (&'static str, Duration) {
    if source.replies.relay().is_some() { ("missed_at", days(1)) } else { ("unrelayed_at", days(7)) }
}

/// When each source last dropped a reply, if that was lately. It makes no call unless some source can drop one.
pub(crate) async fn latest(context: &Context) -> Result<BTreeMap<String, Timestamp>> {
    let can_drop = |source: &&Source| match source.replies {
        Replies::Unset => source.verifier.reply_deadline().is_some(),
        Replies::Dropped => false,
        Replies::Relayed(_) => true,
    };
    if !context.config.sources.values().any(|source| can_drop(&source)) {
        return Ok(BTreeMap::new());
    }
    let recent = |counters: Counters| {
        let (field, lasts) = kind_of(context.config.sources.get(&counters.name).filter(can_drop)?);
        let at = Timestamp::from_second(counters.get(field)).ok()?;
        (context.clock.now() < at + lasts).then_some((counters.name, at))
    };
    Ok(context.table.counters_under(PARTITION, None).await?.into_iter().filter_map(recent).collect())
}
