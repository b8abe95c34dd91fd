//! The api function, behind `/api` and `/console`.

use std::sync::Arc;

use hookhaven_gateway::operate::Operations;
use hookhaven_scripts::QuickJs;
use hookhaven_services::guard::GuardedNetwork;
use hookhaven_services::transport::Network;
use lambda_http::Error;

use crate::environment::{self, Environment, optional};
use crate::stack::Stack;

/// Serves the API until Lambda ends the process.
pub async fn run_api() -> Result<(), Error> {
    let Environment { context, aws, queue, secrets } = Environment::load(environment::TIME_LIMIT).await?;
    let operations = Operations {
        queue,
        dead_letters: environment::dead_letters(&aws),
        secrets,
        transport: Arc::new(Network::default()),
        endpoint_network: Arc::new(GuardedNetwork::new(&context.config.outbound)),
        scripts: Some(Arc::new(QuickJs::default())),
        context,
    };
    let stack = Stack {
        aws,
        name: environment::stack_name(),
        table: optional("HOOKHAVEN_TABLE"),
        topic_arn: optional("HOOKHAVEN_TOPIC_ARN"),
        processor: optional("HOOKHAVEN_PROCESSOR_FUNCTION"),
        capacity: environment::capacity()?,
        selftest_queue_url: optional("HOOKHAVEN_SELFTEST_QUEUE_URL"),
        processor_timeout: optional("HOOKHAVEN_PROCESSOR_TIMEOUT").parse().ok(),
        visibility_timeout: optional("HOOKHAVEN_VISIBILITY_TIMEOUT").parse().ok(),
    };
    lambda_http::run(hookhaven_api::router(operations, Arc::new(stack))).await
}
