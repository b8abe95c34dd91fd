//! The destinations that are services of AWS, behind the gateway's [`AwsTargets`].
//!
//! Each kind is one file with two functions. `send` makes an attempt, and `check` asks whether the target is there. The
//! template grants the permission to check together with the permission to send.

mod client;
mod eventbridge;
mod lambda;
mod s3;
mod sns;
mod sqs;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hookhaven_config::{Destination, DestinationKind};
use hookhaven_gateway::Context;
use hookhaven_gateway::delivery::destinations::{AttemptOutcome, AwsTargets, Outgoing};
use hookhaven_gateway::operate::doctor::{Check, Finding};
use hookhaven_services::aws::Aws;

use client::{CallError, Clients};

const CHECK_TIME_LIMIT: Duration = Duration::from_secs(4);

/// Every kind, through one account's credentials.
pub struct Targets {
    clients: Clients,
    buses: eventbridge::Buses,
}

impl Targets {
    pub fn new(aws: Arc<Aws>) -> Self {
        Self { clients: Clients(aws), buses: eventbridge::Buses::default() }
    }
}

#[async_trait]
impl AwsTargets for Targets {
    async fn send(&self, context: &Context, destination: &Destination, outgoing: &Outgoing<'_>) -> AttemptOutcome {
        let clients = &self.clients;
        let sent = match &destination.kind {
            DestinationKind::Sqs { queue_arn } => sqs::send(context, clients, queue_arn, outgoing, destination).await,
            DestinationKind::Sns { topic_arn } => sns::send(context, clients, topic_arn, outgoing, destination).await,
            DestinationKind::EventBridge { bus_arn } => self.buses.send(context, clients, bus_arn, outgoing).await,
            DestinationKind::Lambda { function_arn } => lambda::send(context, clients, function_arn, outgoing).await,
            DestinationKind::S3(archive) => s3::send(clients, archive, outgoing).await,
            DestinationKind::Http(_) | DestinationKind::Handler { .. } => {
                Err(AttemptOutcome::not_sent(format!("{} is not a service of AWS", destination.name)))
            }
        };
        sent.unwrap_or_else(|failed| failed)
    }

    async fn examine(&self, destination: &Destination) -> Option<Finding> {
        let clients = &self.clients;
        let (target, check): (_, client::Checking<'_>) = match &destination.kind {
            DestinationKind::Sqs { queue_arn: arn } => (arn.clone(), Box::pin(sqs::check(clients, arn))),
            DestinationKind::Sns { topic_arn: arn } => (arn.clone(), Box::pin(sns::check(clients, arn))),
            DestinationKind::EventBridge { bus_arn: arn } => (arn.clone(), Box::pin(eventbridge::check(clients, arn))),
            DestinationKind::Lambda { function_arn: arn } => (arn.clone(), Box::pin(lambda::check(clients, arn))),
            DestinationKind::S3(archive) => (archive.url(), Box::pin(s3::check(clients, archive))),
            DestinationKind::Http(_) | DestinationKind::Handler { .. } => return None,
        };
        let checked = tokio::time::timeout(CHECK_TIME_LIMIT, check).await;
        let error = checked.unwrap_or_else(|_| Err(CallError::other("AWS did not answer"))).err()?;
        let found = |problem: String| {
            Check::Destinations.found(format!("destinations.{}: {problem}: {error}", destination.name), fix_for(&error))
        };
        Some(match destination.kind {
            // Delivery goes on without this permission.
            DestinationKind::EventBridge { .. } | DestinationKind::S3(_) if error.is_denied() => {
                found(format!("cannot check that {target} exists")).as_warning()
            }
            _ => found(format!("cannot use {target}")),
        })
    }
}

fn fix_for(error: &CallError) -> &'static str {
    if error.is_denied() {
        "Deploy with `hookhaven deploy`, which grants the config's targets. One in another account must also allow the \
         processor's role"
    } else if error.is_missing() {
        "Create it, or correct it in the config and deploy"
    } else {
        "Check its region, and that the processor's subnets, if it has any, can reach that service"
    }
}
