//! The processor's part in `hookhaven doctor`: what it could not deliver to, with its own permissions and time.

use std::time::Duration;

use futures::future::join_all;
use hookhaven_config::Config;
use hookhaven_model::time::between;
use jiff::Timestamp;

use super::destinations::Destinations;
use super::holding::turn::time_needed;
use crate::Context;
use crate::finding::{Check, Finding};

/// The least time for which a processor should be able to start attempts.
const STARTING: Duration = Duration::from_millis(500);

/// How long an invocation must last to make an attempt, for each section of the config that has a `timeout`.
pub fn times_needed(config: &Config) -> impl Iterator<Item = (String, Duration)> {
    let timeouts = config.destinations.values().map(|one| (format!("destinations.{}", one.name), one.timeout));
    let timeouts = timeouts.chain([("outbound".to_owned(), config.outbound.timeout)]);
    timeouts.map(|(key, timeout)| (key, STARTING + time_needed(timeout)))
}

/// What is wrong with the destinations, in an invocation that ends at `deadline`.
pub(super) async fn destinations(context: &Context, destinations: &Destinations, deadline: Timestamp) -> Vec<Finding> {
    let (config, time) = (&context.config, between(context.clock.now(), deadline));
    let too_slow = times_needed(config).filter(|(_, needed)| *needed >= time).map(|(key, needed)| {
        let problem = format!("{key}: no attempt starts, since its `timeout` outlasts the processor");
        let enough = (needed + Duration::from_secs(5)).as_secs_f64().ceil();
        let fix = format!("Lower it, or deploy with ProcessorTimeout and VisibilityTimeout of {enough} or more");
        Check::Processor.found(problem, fix)
    });
    let too_slow: Vec<_> = too_slow.collect();
    let unreached = join_all(config.destinations.values().map(|one| destinations.examine(context, one))).await;
    too_slow.into_iter().chain(unreached.into_iter().flatten()).collect()
}
