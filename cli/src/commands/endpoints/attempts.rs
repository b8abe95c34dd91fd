//! `hookhaven endpoints attempts`.

use anyhow::Result;
use hookhaven_api::deliveries::{DeliveryFilter, EndpointDelivery};
use hookhaven_api::timeline::AttemptDetail;
use hookhaven_gateway::operate::EventState;

use super::Which;
use crate::flags::variant;
use crate::output;
use crate::search::Limit;

/// List an endpoint's deliveries, newest first, with each attempt
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Only this state: pending, delivered, dead or superseded
    #[arg(long, value_parser = variant::<EventState>)]
    state: Option<EventState>,
    #[command(flatten)]
    limit: Limit,
}

pub async fn run(args: Args) -> Result<()> {
    let (remote, filter) = (args.which.open().await?, DeliveryFilter { state: args.state });
    let found: Vec<EndpointDelivery> = args.limit.first(&remote.client, &remote.path(&["deliveries"]), &filter).await?;
    if remote.json {
        return output::json(&found);
    }
    if found.is_empty() {
        output::note("No deliveries match.");
        return Ok(());
    }
    output::table(["TYPE", "ID", "STATE", "ATTEMPT", "AT", "RESULT"], found.iter().flat_map(rows))
}

/// One row for each attempt, or one for a delivery that has had none.
fn rows(found: &EndpointDelivery) -> Vec<[String; 6]> {
    let delivery = &found.delivery;
    let row = |number, at, result| {
        [found.event_type.clone(), found.event_id.clone(), delivery.summary.state.to_string(), number, at, result]
    };
    if delivery.attempts.is_empty() {
        return vec![row(String::new(), String::new(), delivery.reason.clone().unwrap_or_default())];
    }
    delivery.attempts.iter().rev().map(|one| row(one.number.to_string(), output::time(one.at), result(one))).collect()
}

/// How an attempt ended, and how long it took.
pub(super) fn result(attempt: &AttemptDetail) -> String {
    output::outcome(attempt) + &attempt.duration_ms.map(|took| format!(" ({took} ms)")).unwrap_or_default()
}
