//! Why a request was not accepted.

use std::time::Duration;

use jiff::SignedDuration;

/// The reason for a 401. It is for the log, and holds nothing of a secret, a signature or the request's own text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The signature, or something that it covers, is absent. Holds where it should be.
    #[error("the request has no {0}")]
    MissingSignature(String),
    /// The signature or its timestamp is not in the vendor's form.
    #[error("{0}")]
    MalformedSignature(String),
    /// The signature or token is well formed, and fits none of the secrets.
    #[error("the signature or token matches none of the source's secrets")]
    WrongSignature,
    /// Correctly signed, too long ago.
    #[error("signed {} ago, and the tolerance is {}", span(.age), span(.tolerance))]
    Stale {
        /// How long ago it was signed.
        age: Duration,
        /// The most that is allowed.
        tolerance: Duration,
    },
    /// Correctly signed, with a time that has not come.
    #[error("signed {} in the future, and the tolerance is {}", span(.ahead), span(.tolerance))]
    Future {
        /// How far ahead its time is.
        ahead: Duration,
        /// The most that is allowed.
        tolerance: Duration,
    },
    /// No secret has a form that this vendor uses. The fault is the operator's, not the sender's.
    #[error("no secret is usable: {0}")]
    UnusableSecret(String),
    /// A handshake that is incomplete or has the wrong token.
    #[error("{0}")]
    BadHandshake(&'static str),
    /// A compressed body that cannot be verified or inflated.
    #[error("{0}")]
    Gzip(&'static str),
    /// The proof is inside a body that cannot be parsed. Holds the fault and its place.
    #[error("the body is broken JSON: {0}")]
    BrokenJson(String),
    /// The signature does not cover the event or its id, and has already come with another one.
    #[error("its signature has already been used for another event")]
    ReusedToken,
    /// The vendor signs for all its customers with one key, and the request names another customer. Holds the setting.
    #[error("the request is for another `{0}` than the source's")]
    WrongAccount(&'static str),
    /// It names a key that is not among those which the vendor publishes, as far as the verifier has been given them.
    #[error("it is signed with a key that the vendor does not publish")]
    UnknownKey,
}

impl Refusal {
    pub(crate) fn malformed(fault: impl Into<String>) -> Refusal {
        Refusal::MalformedSignature(fault.into())
    }

    /// A stable name for logs and metrics.
    pub fn code(&self) -> &'static str {
        match self {
            Refusal::MissingSignature(_) => "missing_signature",
            Refusal::MalformedSignature(_) => "malformed_signature",
            Refusal::WrongSignature => "wrong_signature",
            Refusal::Stale { .. } => "stale",
            Refusal::Future { .. } => "future",
            Refusal::UnusableSecret(_) => "unusable_secret",
            Refusal::BadHandshake(_) => "bad_handshake",
            Refusal::Gzip(_) => "gzip",
            Refusal::BrokenJson(_) => "broken_json",
            Refusal::ReusedToken => "reused_token",
            Refusal::WrongAccount(_) => "wrong_account",
            Refusal::UnknownKey => "unknown_key",
        }
    }

    /// Whether the signature itself was right.
    pub(crate) fn is_untimely(&self) -> bool {
        matches!(self, Refusal::Stale { .. } | Refusal::Future { .. })
    }

    /// How far verification got. Of a vendor's several proofs, the one that got furthest gives the reason.
    pub(crate) fn progress(&self) -> u8 {
        match self {
            Refusal::MissingSignature(_) => 0,
            Refusal::WrongSignature => 2,
            Refusal::Stale { .. } | Refusal::Future { .. } => 3,
            _ => 1,
        }
    }
}

/// A duration as the config writes it, rounded up to the second so that an age never reads as equal to its tolerance.
pub(crate) fn span(duration: &Duration) -> String {
    let seconds = i64::try_from(duration.as_nanos().div_ceil(1_000_000_000)).unwrap_or(i64::MAX);
    format!("{:#}", SignedDuration::from_secs(seconds))
}
