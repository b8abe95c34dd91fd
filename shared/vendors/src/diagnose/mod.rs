//! Names the likely cause of a refusal, by changing one thing at a time until the signature matches.
//!
//! This costs up to about a hundred verifications, so it is for `verify` and `dev`, never for the deployed intake.

mod bodies;

use jiff::Timestamp;
use url::Url;

use crate::catalog;
use crate::exchange::{Request, is_loopback, url_parts};
use crate::gzip::{self, Gzip};
use crate::options::Options;
use crate::refusal::Refusal;
use crate::secret::{Keys, Secret};
use crate::vendor::Vendor;
use crate::verified::Outcome;
use crate::verifier::Verifier;

/// What else is known that may explain a refusal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// The other sources' names and secrets.
    pub others: &'a [(&'a str, &'a [Secret])],
    /// The full URL that the request came to.
    pub arrived_at: Option<&'a str>,
}

/// The likely cause of a request's outcome. It never holds a secret or a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// `verified`, `handshake`, `missing_id`, `long_query`, `wrong_secret`, `other_source_secret`,
    /// `stripe_listen_secret`, `body_changed`, `clock_skew`, `wrong_url`, `other_vendor`, `brings_secret`, or a [`Refusal::code`].
    pub cause: &'static str,
    /// The cause in plain words, and the fix.
    pub message: String,
}

fn because(cause: &'static str, message: impl Into<String>) -> Diagnosis {
    Diagnosis { cause, message: message.into() }
}

/// Explains what [`Verifier::receive`] makes of a request.
pub fn diagnose(verifier: &Verifier, request: &Request, keys: &Keys, now: Timestamp, context: &Context) -> Diagnosis {
    let refusal = match verifier.receive(request, keys, now) {
        Outcome::Refused(_) if verifier.reply_when_kept(request).is_some() => {
            let message = "It is a handshake, and its body holds a secret. If you have just asked the vendor for one, set it as the source's secret.";
            return because("brings_secret", message);
        }
        Outcome::Event(_) => return because("verified", "The request is authentic."),
        Outcome::Handshake(_) => return because("handshake", "The request is a handshake: answered, and not stored."),
        Outcome::Unidentified { cause, reason, .. } => {
            let fix = match cause {
                "missing_id" => "If the id is elsewhere, set the source's `id`.",
                _ => "Correct it at the sender.",
            };
            return because(cause, format!("Refused: {reason}. {fix}"));
        }
        Outcome::Refused(refusal) => refusal,
    };
    let plain = gzip::inflated(request);
    let (signed, other) = match &plain {
        Some(plain) if verifier.gzip == Some(Gzip::SignedPlain) => {
            (&plain[..], Some((request.body, "signed-compressed")))
        }
        plain => (request.body, plain.as_deref().map(|plain| (plain, "signed-plain"))),
    };
    let case = Case { verifier, request: Request { body: signed, ..*request }, secrets: keys.secrets, now, context };
    let found = match &refusal {
        Refusal::Stale { .. } | Refusal::Future { .. } => Some(clock_skew(&refusal)),
        Refusal::MissingSignature(_) | Refusal::MalformedSignature(_) | Refusal::UnusableSecret(_) => {
            case.other_vendor()
        }
        Refusal::WrongSignature | Refusal::Gzip(_) => (case.other_gzip_setting(other))
            .or_else(|| case.other_source())
            .or_else(|| case.wrong_url())
            .or_else(|| case.changed_body())
            .or_else(|| case.vendors_own_cause()),
        Refusal::BadHandshake(_)
        | Refusal::BrokenJson(_)
        | Refusal::ReusedToken
        | Refusal::WrongAccount(_)
        | Refusal::UnknownKey => None,
    };
    found.unwrap_or_else(|| case.unexplained(&refusal))
}

fn clock_skew(refusal: &Refusal) -> Diagnosis {
    let fix = match refusal {
        Refusal::Stale { .. } => "Either it is an old request (check a captured one with `--at`), or a clock is off",
        _ => "This machine's clock is behind, or the sender's is ahead",
    };
    let message = format!("The signature is right, but was {refusal}. {fix}: correct the clock, or raise `tolerance`.");
    because("clock_skew", message)
}

struct Case<'a> {
    verifier: &'a Verifier,
    /// With the bytes that the source expects to be signed.
    request: Request<'a>,
    secrets: &'a [Secret],
    now: Timestamp,
    context: &'a Context<'a>,
}

impl Case<'_> {
    /// Whether the signature is right, whatever its time.
    fn matches(&self, verifier: &Verifier, body: &[u8], secrets: &[Secret]) -> bool {
        let result = verifier.authenticate(&Request { body, ..self.request }, secrets, self.now);
        result.err().is_none_or(|refusal| refusal.is_untimely())
    }

    fn other_gzip_setting(&self, other: Option<(&[u8], &str)>) -> Option<Diagnosis> {
        let (_, setting) = other.filter(|(body, _)| self.matches(self.verifier, body, self.secrets))?;
        Some(because(
            "gzip",
            format!("The body is gzip, and the signature is right with gzip = \"{setting}\". Set that."),
        ))
    }

    fn other_source(&self) -> Option<Diagnosis> {
        let signed_it = |secrets| self.matches(self.verifier, self.request.body, secrets);
        let (name, _) = self.context.others.iter().find(|(_, secrets)| signed_it(secrets))?;
        let message = format!(
            "It was signed with a secret of the source {name:?}. Point the sender at that source's URL, \
             or correct the two sources' `secrets`."
        );
        Some(because("other_source_secret", message))
    }

    fn wrong_url(&self) -> Option<Diagnosis> {
        let configured = Some(self.verifier.url.as_str()).filter(|url| !url.is_empty())?;
        let arrived = self.context.arrived_at.and_then(|url| url.split(['?', '#']).next());
        let host = self.request.header("x-forwarded-host").or(self.request.header("host"));
        let parts: Vec<_> = [Some(configured), arrived].into_iter().flatten().map(url_parts).collect();
        let hosts = || parts.iter().map(|(_, host, _)| *host).chain(host);
        // A stage is often missing from the path, or there once too often.
        let paths = parts.iter().flat_map(|(.., path)| {
            let path = path.trim_end_matches('/');
            let unstaged = path.match_indices('/').nth(1).map(|(at, _)| path[at..].to_owned());
            [path.to_owned(), format!("{path}/"), format!("/prod{path}")].into_iter().chain(unstaged)
        });
        let url = paths
            .flat_map(|path| {
                hosts().flat_map(|host| ["https", "http"].map(|s| format!("{s}://{host}{path}"))).collect::<Vec<_>>()
            })
            .find(|url| {
                self.matches(&Verifier { url: url.clone(), ..self.verifier.clone() }, self.request.body, self.secrets)
            })?;
        Some(because(
            "wrong_url",
            format!("It was signed for the URL {url:?}, not {configured:?}. Set the source's `url` to that."),
        ))
    }

    fn changed_body(&self) -> Option<Diagnosis> {
        let body = self.request.body;
        let change = bodies::find_change(body, |guess| self.matches(self.verifier, guess, self.secrets));
        let message = match change {
            Some(change) => format!("The secret is right, but the body changed after it was signed: {change}."),
            None => {
                let sent: usize = self.request.header("content-length")?.parse().ok()?;
                if sent == body.len() || self.request.header("content-encoding").is_some() {
                    return None;
                }
                format!("The body has {} bytes, but its content-length is {sent}, so it has changed.", body.len())
            }
        };
        Some(because("body_changed", format!("{message} Have each proxy or capture tool pass on the exact bytes.")))
    }

    fn vendors_own_cause(&self) -> Option<Diagnosis> {
        let (cause, message) = self.verifier.declared.explain?(self.secrets, self.came_from_this_machine())?;
        Some(because(cause, message))
    }

    /// A tunnel connects to loopback too, but says whom it forwards for.
    fn came_from_this_machine(&self) -> bool {
        let arrived_at = self.context.arrived_at.and_then(|url| Url::parse(url).ok());
        arrived_at.as_ref().is_some_and(is_loopback) && self.request.header("x-forwarded-for").is_none()
    }

    /// Vendors whose signature the request carries. One that the source's secret verifies for is preferred.
    fn other_vendor(&self) -> Option<Diagnosis> {
        let own = &self.verifier.declared;
        let is_carried = |vendor: &Vendor| {
            vendor.proofs.iter().any(|proof| proof.header() != Some("authorization") && proof.is_carried(&self.request))
        };
        if is_carried(own) {
            return None;
        }
        let carried: Vec<_> = catalog::all().filter(is_carried).map(|vendor| vendor.name).collect();
        let verifies = |name: &&str| {
            Verifier::new(name, Options::default())
                .is_ok_and(|other| self.matches(&other, self.request.body, self.secrets))
        };
        let verified: Vec<_> = carried.iter().copied().filter(verifies).collect();
        let (names, fix) = match verified.is_empty() {
            true => (carried, "Point the sender at its own source, or change this source's `vendor`."),
            false => (verified, "The secret fits, so change this source's `vendor`."),
        };
        let message = format!("The request is signed as {} does, not as {} does. {fix}", names.join(" or "), own.name);
        (!names.is_empty()).then(|| because("other_vendor", message))
    }

    fn unexplained(&self, refusal: &Refusal) -> Diagnosis {
        let fix = match refusal {
            Refusal::WrongSignature => return self.wrong_secret(),
            Refusal::MissingSignature(_) => {
                "Set a secret at the sender, and check that no proxy drops what it signs with."
            }
            Refusal::MalformedSignature(_) => {
                "Check the source's settings, and that no proxy cuts or rewrites headers."
            }
            Refusal::UnusableSecret(_) => "Copy the secret from the sender again.",
            Refusal::BadHandshake(_) => "Check the source's settings against those at the sender.",
            Refusal::BrokenJson(_) => "Correct it at the sender, and check that no proxy cuts or rewrites the body.",
            Refusal::WrongAccount(_) => {
                "If that account is yours, add it to the setting. Otherwise a stranger sent it."
            }
            Refusal::UnknownKey => "Either the key has been withdrawn, or the request is forged.",
            _ => "Check the source's secret and its `gzip` setting.",
        };
        because(refusal.code(), format!("Refused: {refusal}. {fix}"))
    }

    fn wrong_secret(&self) -> Diagnosis {
        let hint = match self.verifier.declared.notes.wrong_secret {
            "" if !self.verifier.url.is_empty() => {
                "The source's `url` is signed too, and must be exactly the sender's."
            }
            hint => hint,
        };
        if !self.verifier.needs_secret() {
            let message = format!("The signature is not the vendor's, so the request was altered or forged. {hint}");
            return because("wrong_signature", message.trim_end());
        }
        let message = format!(
            "It matches none of the source's secrets. Most likely the secret is wrong: copy it from the sender again. \
             Otherwise the request was altered or forged. {hint}"
        );
        because("wrong_secret", message.trim_end())
    }
}
