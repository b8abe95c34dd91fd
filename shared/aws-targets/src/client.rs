//! What the AWS kinds of destination share: their clients' settings, and the meaning of a failed call.

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{Region, SdkConfig};
use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};
use hookhaven_gateway::delivery::destinations::{AttemptOutcome, Verdict};
use hookhaven_services::aws::Aws;
use hookhaven_services::error::{SharedCause, is_closed_connection};

/// Errors about the message itself, which no retry can fix. A missing target or permission is a bad deploy, and is
/// retried.
const PERMANENT: [&str; 5] = [
    "InvalidMessageContents",
    "InvalidRequestContentException",
    "MalformedDetail",
    "RequestTooLargeException",
    "UnsupportedMediaTypeException",
];

/// The account that AWS destinations are reached through.
pub(super) struct Clients(pub Arc<Aws>);

impl Clients {
    /// Settings for the ARN's region.
    pub fn config_for(&self, arn: &str) -> SdkConfig {
        self.config_in(Some(Region::new(arn_part(arn, 3).to_owned())))
    }

    /// An attempt is one call, bounded by its destination's own timeout.
    pub fn config_in(&self, region: Option<Region>) -> SdkConfig {
        let config = self.0.config().to_builder().region(region);
        config.retry_config(RetryConfig::disabled()).timeout_config(TimeoutConfig::disabled()).build()
    }
}

/// One part of `arn:PARTITION:SERVICE:REGION:ACCOUNT:NAME`, counted from 0.
pub(super) fn arn_part(arn: &str, index: usize) -> &str {
    arn.split(':').nth(index).unwrap_or_default()
}

pub(super) fn verdict_for(code: Option<&str>) -> Verdict {
    if code.is_some_and(|code| PERMANENT.contains(&code)) { Verdict::Permanent } else { Verdict::Retry }
}

/// A check of a target that is under way.
pub(super) type Checking<'a> = Pin<Box<dyn Future<Output = Result<(), CallError>> + Send + 'a>>;

/// A call to any of the services that failed.
pub(super) struct CallError {
    /// The service's code and message, if it answered with them.
    answer: Option<(String, String)>,
    status: Option<u16>,
    is_stale_connection: bool,
    cause: SharedCause,
}

impl CallError {
    pub fn other(problem: impl Into<String>) -> Self {
        Self { answer: None, status: None, is_stale_connection: false, cause: SharedCause::new(problem.into()) }
    }

    pub fn is_denied(&self) -> bool {
        self.has_code(&["AccessDenied", "AuthorizationError"])
    }

    pub fn is_missing(&self) -> bool {
        self.has_code(&["NotFound", "NonExistent", "DoesNotExist", "NoSuchBucket"])
    }

    /// Each service has its own codes for the same fault.
    fn has_code(&self, words: &[&str]) -> bool {
        self.answer.as_ref().is_some_and(|(code, _)| words.iter().any(|word| code.contains(word)))
    }
}

impl<E: ProvideErrorMetadata + Error + Send + Sync + 'static> From<SdkError<E>> for CallError {
    fn from(error: SdkError<E>) -> Self {
        Self {
            answer: error.code().map(|code| (code.to_owned(), error.message().unwrap_or_default().to_owned())),
            status: error.raw_response().map(|reply| reply.status().as_u16()),
            is_stale_connection: matches!(error, SdkError::DispatchFailure(_)) && is_closed_connection(&error),
            cause: SharedCause::new(error),
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.answer {
            Some((code, message)) => write!(f, "AWS answered {code}: {message}"),
            None => self.cause.fmt(f),
        }
    }
}

/// The attempt that a failed call amounts to.
pub(super) fn failure(error: impl Into<CallError>) -> AttemptOutcome {
    let error = error.into();
    let code = error.answer.as_ref().map(|(code, _)| code.as_str());
    let verdict = if error.is_stale_connection { Verdict::NotSent } else { verdict_for(code) };
    AttemptOutcome { status: error.status, ..AttemptOutcome::failed(verdict, error.to_string()) }
}
