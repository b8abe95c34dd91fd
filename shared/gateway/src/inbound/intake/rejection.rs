//! Each way that intake says no: its status, what the caller is told, and what the log is told.

use std::net::IpAddr;

use hookhaven_config::Source;
use hookhaven_model::Tenant;
use hookhaven_model::text::start_of;
use hookhaven_services::error::{self, Error};
use hookhaven_services::telemetry::{Line, Metric};
use hookhaven_vendors::{Refusal, Reply};

use crate::Context;
use crate::inbound::refused::Cause;
use crate::inbound::secrets::{NoAccount, SourceSecrets};

pub(super) enum Rejection {
    NoSuchSource(String),
    /// Holds the form that the path should have.
    NoTenantInPath(String),
    NoAccount(NoAccount),
    Retired,
    WrongMethod,
    Address(Option<IpAddr>),
    TooLarge,
    Unverified(Refusal),
    Unidentified(String),
    NoSecret(Error),
    /// A vendor's list of addresses could not be had.
    AddressUnchecked(Error),
    /// The vendor's public key could not be fetched, or the event could not be stored.
    Failed(Error),
    /// The event is stored, and the queue failed.
    NotQueued(Error),
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => Self::Unverified(refusal),
            error => Self::Failed(error),
        }
    }
}

impl Rejection {
    /// Some vendors drop an event on a 401, so that is not the answer while the fault may be the gateway's.
    pub(super) fn unverified(refusal: Refusal, secrets: &SourceSecrets) -> Self {
        if let Some(why) = secrets.no_account() {
            return Self::NoAccount(why);
        }
        match (secrets.fault(), &refusal) {
            (Some(error), _) => Self::no_secret(error.clone()),
            (None, Refusal::UnusableSecret(_)) => {
                Self::NoSecret(Error::unavailable("use this source's secret", refusal.to_string()))
            }
            (None, _) => Self::Unverified(refusal),
        }
    }

    pub(super) fn no_secret(cause: impl Into<error::Cause>) -> Self {
        Self::NoSecret(Error::unavailable("get a secret for this source", cause))
    }

    /// What to keep or count the request under, with the reason in words. `None` if the operator has nothing to fix.
    pub(super) fn cause(&self) -> Option<(Cause, String)> {
        Some(match self {
            Self::NoSuchSource(_) | Self::Retired | Self::Unverified(Refusal::ReusedToken) => return None,
            Self::NoTenantInPath(_) | Self::NoAccount(NoAccount::Deleted) => return None,
            Self::NoAccount(NoAccount::Unknown) => {
                (Cause::UnknownTenant, Cause::UnknownTenant.explanation().to_owned())
            }
            Self::WrongMethod => (Cause::WrongMethod, String::new()),
            Self::Address(_) => (Cause::WrongAddress, String::new()),
            Self::TooLarge => (Cause::TooLarge, String::new()),
            Self::Unverified(refusal) => (Cause::of(refusal), refusal.to_string()),
            Self::Unidentified(reason) => (Cause::MissingId, reason.clone()),
            // An error's own causes may name the account's resources, so they are only for the log.
            Self::NoSecret(error) => (Cause::NoSecret, error.to_string()),
            Self::AddressUnchecked(error) | Self::Failed(error) => (Cause::Unavailable, error.to_string()),
            Self::NotQueued(error) => (Cause::NotQueued, error.to_string()),
        })
    }

    /// Logs the rejection, and gives the reply.
    pub(super) fn answer(self, context: &Context, source: Option<&Source>, tenant: Option<&Tenant>) -> Reply {
        let line = source.map_or(Line::new("refused"), |source| Line::source("refused", &source.name));
        let line = Line { tenant: tenant.map(Tenant::as_str), ..line };
        let unverified = || source.map_or(reply(401, "not verified"), |source| source.verifier.refusal());
        let refused = |status, text: &str, detail: String| {
            (reply(status, text), line.clone().warn(format!("{status} {detail}")).count(Metric::Refused))
        };
        let (reply, line) = match self {
            // Anyone can cause this one, so it must not be able to raise an alarm.
            Self::NoSuchSource(name) => {
                (reply(404, "no such source"), line.warn(format!("404 no source is named {:?}", start_of(&name, 64))))
            }
            Self::Retired => (reply(410, "this source is retired"), line.detail("410 the source is retired")),
            Self::WrongMethod => (
                with_header(reply(405, "wrong method"), "allow", "POST, HEAD"),
                line.warn("405 this vendor does not use that method"),
            ),
            Self::Address(peer) => {
                let peer = peer.map_or("an unknown address".to_owned(), |peer| peer.to_string());
                refused(403, "address not allowed", format!("{peer} is not in allow_ips"))
            }
            Self::TooLarge => refused(413, "the body is larger than 4 MiB", "the body is larger than 4 MiB".into()),
            Self::Unidentified(reason) => refused(400, &reason.clone(), reason),
            Self::Unverified(refusal) => {
                (unverified(), line.warn(format!("401 {refusal}")).count(Metric::VerificationFailures))
            }
            // The answer is that to a wrong signature, so that it does not tell a stranger who the tenants are.
            Self::NoAccount(NoAccount::Unknown) => {
                (unverified(), line.warn("401 the tenant has no secret").count(Metric::VerificationFailures))
            }
            Self::NoAccount(NoAccount::Deleted) => (unverified(), line.detail("401 the tenant has been deleted")),
            Self::NoTenantInPath(form) => {
                let text = format!("the path needs a tenant, as in {form}");
                (reply(404, &text), line.warn(format!("404 {text}")))
            }
            Self::NoSecret(error) | Self::AddressUnchecked(error) | Self::Failed(error) | Self::NotQueued(error) => {
                let line = line.failure(&error);
                let (reply, metric) = match error {
                    Error::Throttled { .. } => {
                        (reply(429, "too many requests; send it again"), Metric::IntakeThrottled)
                    }
                    _ => (reply(503, "not taken; send it again"), Metric::IntakeErrors),
                };
                // Some vendors retry a 503 only if it names a short wait.
                (with_header(reply, "retry-after", "5"), line.count(metric))
            }
        };
        context.log.write(line);
        reply
    }
}

pub(super) fn reply(status: u16, text: &str) -> Reply {
    let headers = vec![("content-type", "text/plain; charset=utf-8".to_owned())];
    Reply { status, headers, body: format!("{text}\n").into_bytes() }
}

fn with_header(mut reply: Reply, name: &'static str, value: &str) -> Reply {
    reply.headers.push((name, value.to_owned()));
    reply
}
