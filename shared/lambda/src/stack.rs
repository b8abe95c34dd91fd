//! What only a deployed gateway has: a processor with rights of its own, an account's limits, an alarm topic, and
//! a table's settings.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::types::{PointInTimeRecoveryStatus, TimeToLiveStatus};
use aws_sdk_lambda::primitives::Blob;
use hookhaven_gateway::delivery::Capacity;
use hookhaven_gateway::operate::doctor::{AlarmNotice, Check, Finding, Platform, concurrency};
use hookhaven_services::aws::Aws;
use hookhaven_services::error::{Error, Result, chain};

use crate::notices;

/// The `job` for which the processor function examines its destinations, and answers with its findings.
pub const PROCESSOR_JOB: &str = "doctor";
/// Long enough for a cold start in a VPC, and within the API's own time.
const PROCESSOR_TIME_LIMIT: Duration = Duration::from_secs(20);

/// A stack's resources, by the names that the template gives the api function.
pub struct Stack {
    pub aws: Arc<Aws>,
    pub name: String,
    pub table: String,
    pub topic_arn: String,
    pub processor: String,
    pub capacity: Capacity,
    pub selftest_queue_url: String,
    /// In seconds, as is `visibility_timeout`.
    pub processor_timeout: Option<u64>,
    pub visibility_timeout: Option<u64>,
}

#[async_trait]
impl Platform for Stack {
    fn stack(&self) -> Option<&str> {
        Some(&self.name)
    }

    async fn findings(&self) -> Vec<Finding> {
        let (processor, concurrency, alarms, table) =
            tokio::join!(self.processor(), self.concurrency(), self.alarms(), self.table());
        let unchecked = |check: Check, error: Error| {
            vec![check.found(chain(&error), "Run the saved query `errors`. If a role was edited by hand, restore it")]
        };
        [
            (Check::Processor, processor),
            (Check::Concurrency, concurrency),
            (Check::Alarms, alarms),
            (Check::Table, table),
        ]
        .into_iter()
        .flat_map(|(check, found)| found.unwrap_or_else(|error| unchecked(check, error)))
        .chain(self.visibility())
        .collect()
    }

    async fn alarm_notices(&self) -> Result<Vec<AlarmNotice>> {
        notices::read(&self.aws, &self.selftest_queue_url).await
    }
}

impl Stack {
    /// Lambda compares the two timeouts only when it first connects the queue.
    fn visibility(&self) -> Option<Finding> {
        let (processor, visibility) = (self.processor_timeout?, self.visibility_timeout?);
        let problem = format!(
            "VisibilityTimeout ({visibility}) is below ProcessorTimeout ({processor}), so the queue hands out messages \
             that are still being worked on"
        );
        let fix = format!("Deploy with `--parameter VisibilityTimeout={}`", 6 * processor);
        (visibility < processor).then(|| Check::Processor.found(problem, fix))
    }

    /// Only the processor itself can tell what its role, its network and its build reach.
    async fn processor(&self) -> Result<Vec<Finding>> {
        const ACTION: &str = "run the processor";
        let timeouts = TimeoutConfig::builder().operation_timeout(PROCESSOR_TIME_LIMIT).build();
        let client = aws_sdk_lambda::Client::new(&self.aws.config().to_builder().timeout_config(timeouts).build());
        let job = serde_json::json!({ "job": PROCESSOR_JOB }).to_string();
        let invoke = client.invoke().function_name(&self.processor).payload(Blob::new(job));
        let reply = invoke.send().await.map_err(|error| Error::aws(ACTION, error))?;
        if let Some(kind) = reply.function_error {
            return Err(Error::unavailable(ACTION, format!("it failed: {kind}")));
        }
        let findings = reply.payload.map(Blob::into_inner).unwrap_or_default();
        serde_json::from_slice(&findings).map_err(|error| Error::unavailable(ACTION, error))
    }

    /// What other functions have reserved is lost to this stack, which reserves nothing.
    async fn concurrency(&self) -> Result<Vec<Finding>> {
        let settings = aws_sdk_lambda::Client::new(self.aws.config()).get_account_settings().send().await;
        let limits = settings.map_err(|error| Error::aws("read the account's Lambda limits", error))?.account_limit;
        let limit = limits.and_then(|limits| limits.unreserved_concurrent_executions);
        Ok(Vec::from_iter(limit.and_then(|limit| concurrency::examine(limit.max(0) as usize, self.capacity))))
    }

    async fn alarms(&self) -> Result<Vec<Finding>> {
        let topic = self.aws.sns().get_topic_attributes().topic_arn(&self.topic_arn).send().await;
        let topic = topic.map_err(|error| Error::aws("read the alarm topic", error))?.attributes.unwrap_or_default();
        let count = |name| topic.get(name).and_then(|count| count.parse::<u32>().ok()).unwrap_or_default();
        // One subscriber is the self-test's queue.
        if count("SubscriptionsConfirmed") > 1 {
            return Ok(Vec::new());
        }
        let fix = if count("SubscriptionsPending") > 0 {
            format!("Follow the link in the confirmation that SNS sent for {}", self.topic_arn)
        } else {
            format!("Deploy with `--parameter AlarmEmail=ADDRESS`, or subscribe a pager to {}", self.topic_arn)
        };
        Ok(vec![Check::Alarms.found("the alarm topic has no confirmed subscriber, so no alarm reaches anyone", fix)])
    }

    /// A restored table comes back without either setting, and a stack does not manage a table that it adopts.
    async fn table(&self) -> Result<Vec<Finding>> {
        const ACTION: &str = "read the table's settings";
        let (client, table) = (aws_sdk_dynamodb::Client::new(self.aws.config()), &self.table);
        let mut findings = Vec::new();
        let expiry = client.describe_time_to_live().table_name(table).send().await;
        let expiry = expiry.map_err(|error| Error::aws(ACTION, error))?.time_to_live_description;
        let status = expiry.and_then(|expiry| expiry.time_to_live_status);
        if !matches!(status, Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling)) {
            let fix = format!(
                "Run `aws dynamodb update-time-to-live --table-name {table} \
                 --time-to-live-specification Enabled=true,AttributeName=ttl`"
            );
            findings.push(Check::Table.found("the table's TTL is off, so events outlive `retention`", fix));
        }
        let backups = client.describe_continuous_backups().table_name(table).send().await;
        let backups = backups.map_err(|error| Error::aws(ACTION, error))?.continuous_backups_description;
        let status = backups.and_then(|all| all.point_in_time_recovery_description?.point_in_time_recovery_status);
        if status != Some(PointInTimeRecoveryStatus::Enabled) {
            let fix = format!(
                "Run `aws dynamodb update-continuous-backups --table-name {table} \
                 --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true`"
            );
            findings.push(Check::Table.found("the table's point-in-time recovery is off", fix));
        }
        Ok(findings.iter().map(Finding::as_warning).collect())
    }
}
