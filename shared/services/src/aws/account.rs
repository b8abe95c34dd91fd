//! AWS clients, each built on first use so that a function pays only for those that it needs.

use std::env;
use std::sync::OnceLock;
use std::time::Duration;

use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::meta::region::ProvideRegion;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_types::sdk_config::SharedCredentialsProvider;
use aws_types::service_config::{LoadServiceConfig, ServiceConfigKey};

use super::connections;
use crate::store::Table;

/// A transfer of the largest body takes longer than any other call.
const S3_TRY: Duration = Duration::from_secs(8);

/// The settings and clients for one AWS account.
pub struct Aws {
    config: SdkConfig,
    s3: OnceLock<aws_sdk_s3::Client>,
    secrets_manager: OnceLock<aws_sdk_secretsmanager::Client>,
    sns: OnceLock<aws_sdk_sns::Client>,
    sqs: OnceLock<aws_sdk_sqs::Client>,
    ssm: OnceLock<aws_sdk_ssm::Client>,
}

impl Aws {
    /// With the user's own credentials, found as the AWS CLI finds them.
    pub async fn from_environment() -> Self {
        let loader = aws_config::defaults(BehaviorVersion::latest()).retry_config(retries());
        Self::new(loader.timeout_config(timeouts(Duration::from_secs(10))).load().await)
    }

    /// With the credentials in the environment's variables and no others, as in Lambda.
    /// Each try of a call gets `time_limit`.
    ///
    /// The SDK's loader would link its whole chain of credentials, with the clients for STS and single sign-on.
    pub async fn from_variables(time_limit: Duration) -> Self {
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(EnvironmentVariableRegionProvider::new().region().await)
            .credentials_provider(SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new()))
            .service_config(ServiceVariables)
            .retry_config(retries())
            .timeout_config(timeouts(time_limit))
            // Each try has a timeout, so watching every body's throughput as well would only cost time.
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .http_client(connections::shared());
        config.set_endpoint_url(env::var("AWS_ENDPOINT_URL").ok());
        config.set_use_fips(is_true("AWS_USE_FIPS_ENDPOINT")).set_use_dual_stack(is_true("AWS_USE_DUALSTACK_ENDPOINT"));
        Self::new(config.build())
    }

    /// With no account. Every call fails without touching the network.
    pub fn offline() -> Self {
        Self::new(SdkConfig::builder().behavior_version(BehaviorVersion::latest()).build())
    }

    /// With exactly these settings.
    pub fn new(config: SdkConfig) -> Self {
        let (s3, secrets_manager, sns, sqs, ssm) = Default::default();
        Self { config, s3, secrets_manager, sns, sqs, ssm }
    }

    /// The settings, for building other clients.
    pub fn config(&self) -> &SdkConfig {
        &self.config
    }

    /// The DynamoDB table of this name.
    pub fn table(&self, name: impl Into<String>) -> Table {
        Table::new(aws_sdk_dynamodb::Client::new(&self.config), name)
    }

    pub fn s3(&self) -> &aws_sdk_s3::Client {
        self.s3.get_or_init(|| {
            // An emulator has one address, and no host name for each bucket.
            let config = aws_sdk_s3::config::Builder::from(&self.config)
                .force_path_style(self.config.endpoint_url().is_some())
                // A download goes on after its call has returned, where no timeout covers it.
                .stalled_stream_protection(StalledStreamProtectionConfig::enabled().build())
                .timeout_config(timeouts(S3_TRY));
            aws_sdk_s3::Client::from_conf(config.build())
        })
    }

    pub(super) fn secrets_manager(&self) -> &aws_sdk_secretsmanager::Client {
        self.secrets_manager.get_or_init(|| aws_sdk_secretsmanager::Client::new(&self.without_retries()))
    }

    pub fn sns(&self) -> &aws_sdk_sns::Client {
        self.sns.get_or_init(|| aws_sdk_sns::Client::new(&self.config))
    }

    pub fn sqs(&self) -> &aws_sdk_sqs::Client {
        self.sqs.get_or_init(|| aws_sdk_sqs::Client::new(&self.config))
    }

    pub(super) fn ssm(&self) -> &aws_sdk_ssm::Client {
        self.ssm.get_or_init(|| aws_sdk_ssm::Client::new(&self.without_retries()))
    }

    /// For the stores of secrets, whose calls are repeated until a deadline.
    fn without_retries(&self) -> SdkConfig {
        self.config.to_builder().retry_config(RetryConfig::disabled()).build()
    }
}

/// Reads one service's own setting, such as `AWS_ENDPOINT_URL_SQS`.
#[derive(Debug)]
struct ServiceVariables;

impl LoadServiceConfig for ServiceVariables {
    fn load_config(&self, key: ServiceConfigKey<'_>) -> Option<String> {
        env::var(format!("{}_{}", key.env(), key.service_id().to_uppercase().replace(' ', "_"))).ok()
    }
}

fn is_true(variable: &str) -> Option<bool> {
    env::var(variable).ok().map(|value| value.eq_ignore_ascii_case("true"))
}

fn retries() -> RetryConfig {
    RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_millis(25))
}

fn timeouts(each_try: Duration) -> TimeoutConfig {
    TimeoutConfig::builder().operation_attempt_timeout(each_try).operation_timeout(each_try * 3).build()
}
