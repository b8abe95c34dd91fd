//! An EventBridge bus as a destination. The envelope is the event's `detail`.

use std::time::Duration;

use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use hookhaven_gateway::Context;
use hookhaven_gateway::delivery::destinations::{AttemptOutcome, Outgoing, envelope};
use hookhaven_model::text::shorten;
use hookhaven_services::cache::Cache;

use crate::client::{CallError, Clients, failure, verdict_for};

/// Leaves room for the entry's other fields within 256 KB, which every target of a rule takes.
const LARGEST: usize = 250_000;
const TRUSTED_FOR: Duration = Duration::from_secs(10);

/// The buses that are known to exist. EventBridge answers success for a bus that doesn't, and drops the event.
#[derive(Default)]
pub(super) struct Buses(Cache<String, ()>);

impl Buses {
    pub async fn send(
        &self,
        context: &Context,
        clients: &Clients,
        arn: &str,
        outgoing: &Outgoing<'_>,
    ) -> Result<AttemptOutcome, AttemptOutcome> {
        let client = aws_sdk_eventbridge::Client::new(&clients.config_for(arn));
        let now = context.clock.now();
        let exists = async {
            match check(clients, arn).await {
                Err(error) if error.is_missing() => Err(failure(error)),
                // Another account's bus often allows only `PutEvents`, which ends with the bus's own policy.
                Err(error) if !error.is_denied() => {
                    Err(AttemptOutcome::not_sent(format!("could not check that the bus exists: {error}")))
                }
                _ => Ok(((), now + TRUSTED_FOR)),
            }
        };
        self.0.get_or_load(arn.to_owned(), now, exists).await?;
        let event_type = Some(outgoing.event_type.as_str()).filter(|name| !name.is_empty()).unwrap_or("webhook");
        let entry = PutEventsRequestEntry::builder()
            .event_bus_name(arn)
            .source(format!("hookhaven.{}", outgoing.source))
            .detail_type(shorten(event_type, 128))
            .detail(envelope::wrap(context, outgoing, LARGEST)?);
        let reply = client.put_events().entries(entry.build()).send().await.map_err(failure)?;
        if reply.failed_entry_count == 0 {
            return Ok(AttemptOutcome::delivered());
        }
        let code = reply.entries().first().and_then(|entry| entry.error_code());
        Ok(AttemptOutcome::failed(
            verdict_for(code),
            format!("EventBridge refused the event: {}", code.unwrap_or("no reason given")),
        ))
    }
}

pub(super) async fn check(clients: &Clients, arn: &str) -> Result<(), CallError> {
    let describe = aws_sdk_eventbridge::Client::new(&clients.config_for(arn)).describe_event_bus().name(arn);
    Ok(describe.send().await.map(drop)?)
}
