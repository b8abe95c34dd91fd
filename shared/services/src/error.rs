//! What can go wrong with the gateway's own table, queue and bucket.

use std::error::Error as StdError;
use std::sync::Arc;
use std::{fmt, io};

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use hookhaven_model::{DecodeError, FORMAT};
use hookhaven_vendors::Refusal;

/// The cause that an [`Error`] carries.
pub type Cause = Box<dyn StdError + Send + Sync>;

/// A cause that several callers can hold. It displays with each of its own causes.
#[derive(Debug, Clone)]
pub struct SharedCause(Arc<dyn StdError + Send + Sync>);

impl SharedCause {
    pub fn new(cause: impl Into<Cause>) -> Self {
        Self(cause.into().into())
    }

    /// The first cause of this type.
    pub fn find<E: StdError + 'static>(&self) -> Option<&E> {
        causes(&*self.0).find_map(|cause| cause.downcast_ref())
    }
}

impl fmt::Display for SharedCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&chain(&*self.0))
    }
}

/// The result of work that touches the gateway's own services.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Work could not be done now. Nothing is lost: the table still holds whatever is unfinished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("could not {action}: throttled")]
    Throttled { action: &'static str, source: Cause },
    #[error("could not {action}")]
    Unavailable { action: &'static str, source: Cause },
    #[error("{what} is in format {found}, and this release reads format {known}; deploy the newer release again")]
    NewerFormat { what: String, found: u32, known: u32 },
    #[error("{what} cannot be read")]
    Unreadable { what: String, source: Cause },
    #[error("{0} is no longer there")]
    Gone(String),
    #[error("{0} keeps changing under other writers")]
    Contended(String),
    #[error("ran out of time")]
    OutOfTime,
    /// The table shows that a request which verified is not authentic after all. Trying again will not help.
    #[error(transparent)]
    Refused(Refusal),
}

const THROTTLING: [&str; 7] = [
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "SlowDown",
    "ThrottlingException",
    "KmsThrottled",
    // Parameter Store's answer to writes of one parameter that come too fast.
    "TooManyUpdates",
];

/// Whether an error code of AWS says that calls came too fast.
pub(crate) fn is_throttling(code: Option<&str>) -> bool {
    code.is_some_and(|code| THROTTLING.contains(&code))
}

impl Error {
    /// `action` completes "could not …".
    pub fn unavailable(action: &'static str, source: impl Into<Cause>) -> Self {
        Self::Unavailable { action, source: source.into() }
    }

    pub fn unreadable(what: impl Into<String>, source: impl Into<Cause>) -> Self {
        Self::Unreadable { what: what.into(), source: source.into() }
    }

    /// Sorts a failed AWS call into throttling and the rest.
    pub fn aws<E>(action: &'static str, error: SdkError<E>) -> Self
    where
        E: ProvideErrorMetadata + StdError + Send + Sync + 'static,
    {
        match is_throttling(error.code()) {
            true => Self::Throttled { action, source: error.into() },
            false => Self::unavailable(action, error),
        }
    }
}

/// Takes a record that this release cannot read for an absent one, so that it does not fail the work on the others.
pub fn if_readable<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(Error::NewerFormat { .. } | Error::Unreadable { .. }) => Ok(None),
        read => read,
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        let what = "a queue message".to_owned();
        match error {
            DecodeError::NewerFormat(found) => Self::NewerFormat { what, found, known: FORMAT },
            DecodeError::Unreadable(error) => Self::unreadable(what, error),
        }
    }
}

/// An error and each of its causes, on one line.
pub fn chain(error: &(dyn StdError + 'static)) -> String {
    let mut texts: Vec<_> = causes(error).map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}

/// Whether an open connection ended before any reply came, as one does that went stale in a pool.
pub fn is_closed_connection(error: &(dyn StdError + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    causes(error).any(|cause| {
        let kind = cause.downcast_ref().map(io::Error::kind);
        matches!(kind, Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
            || cause
                .downcast_ref::<hyper::Error>()
                .is_some_and(|http| http.is_incomplete_message() || http.is_canceled())
    })
}

/// An error, its cause, that one's cause, and so on.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
