//! The sweeper function, behind two schedules and the outbox's stream.

use std::sync::Arc;

use hookhaven_gateway::inbound::reconcile::{self, Reconciler};
use hookhaven_gateway::outbound::outbox::{relay_items, relay_outbox};
use hookhaven_gateway::sweeper::Sweeper;
use hookhaven_services::aws::SnsTopic;
use hookhaven_services::store::Outbox;
use hookhaven_services::transport::Network;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::Deserialize;

use crate::environment::{self, Environment};
use crate::outbox;

/// Why the function was invoked. With nothing set, it is to sweep.
#[derive(Default, Deserialize)]
struct Trigger {
    #[serde(rename = "Records")]
    changes: Option<Vec<outbox::Change>>,
    job: Option<String>,
}

/// Does one job for each invocation, until Lambda ends the process.
pub async fn run_sweeper() -> Result<(), Error> {
    let Environment { context, aws, queue, secrets } = Environment::load(environment::TIME_LIMIT).await?;
    let transport = Arc::new(Network::default());
    let reconciler = Reconciler {
        context: context.clone(),
        queue: queue.clone(),
        secrets: secrets.clone(),
        transport: transport.clone(),
    };
    let notices = Arc::new(SnsTopic { aws: aws.clone(), arn: environment::optional("HOOKHAVEN_TOPIC_ARN") });
    let sweeper =
        Sweeper { context, queue, dead_letters: environment::dead_letters(&aws), notices, secrets, transport };
    let outbox = outbox::outbox(&aws);
    lambda_runtime::run(service_fn(|event| answer(&sweeper, &reconciler, outbox.as_ref(), event))).await
}

async fn answer(
    sweeper: &Sweeper,
    reconciler: &Reconciler,
    outbox: Option<&Outbox>,
    event: LambdaEvent<Option<Trigger>>,
) -> Result<(), Error> {
    let deadline = environment::deadline(&event.context)?;
    let Trigger { changes, job } = event.payload.unwrap_or_default();
    let (context, queue) = (&sweeper.context, &*sweeper.queue);
    match (changes, outbox) {
        // Reconciliation has invocations of its own, so that a slow vendor does not hold up a sweep.
        _ if job.as_deref() == Some("reconcile") => reconcile::on_schedule(reconciler, deadline).await,
        (Some(changes), Some(outbox)) => relay_items(context, queue, outbox, &outbox::written(changes), deadline).await,
        (None, Some(outbox)) => {
            _ = tokio::join!(sweeper.sweep(deadline), relay_outbox(context, queue, outbox, deadline))
        }
        (_, None) => sweeper.sweep(deadline).await,
    }
    Ok(())
}
