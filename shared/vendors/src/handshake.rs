//! Requests by which a vendor checks a URL. They are answered, and never become events.

use std::sync::Arc;

use http::Method;

use crate::crypto::hmac_sha256;
use crate::exchange::{Reply, Request};
use crate::field::Values;
use crate::form;
use crate::refusal::Refusal;
use crate::secret::{Keys, Secret};

/// The limit for a challenge or a probe's body, which are handled before anything is verified.
const MOST_UNSIGNED_BYTES: usize = 2048;

/// The reply to a handshake, or its refusal. `None` if the request is no handshake.
pub(crate) type Answer = Option<Result<Reply, Refusal>>;

type Unsigned = Arc<dyn Fn(&Request, &Keys) -> Answer + Send + Sync>;
/// Is given the verified request's fields, and the secret that verified it.
type Signed = fn(&Values, &Secret) -> Option<Reply>;

#[derive(Clone, Default)]
pub(crate) struct Handshake {
    /// What is answered, for the manual.
    pub about: &'static str,
    pub uses_get: bool,
    pub needs_verify_token: bool,
    takes_bare_get: bool,
    unsigned: Option<Unsigned>,
    /// The fields that a signed handshake is known by.
    pub fields: &'static [&'static str],
    signed: Option<Signed>,
    /// Gives the URL at which a verified handshake must also be confirmed.
    pub confirmation: Option<fn(&Request) -> Option<String>>,
    /// Whether a request brings the source's secret. It is answered and kept, for the operator to read.
    pub brings_secret: Option<fn(&Request) -> bool>,
}

impl Handshake {
    pub fn new(about: &'static str) -> Handshake {
        Handshake { about, ..Handshake::default() }
    }

    /// The sender checks the URL by a GET with no query and no body.
    pub fn bare_get() -> Handshake {
        // A 200 would tell the sender that an event in the query had been taken.
        let refusal = Refusal::BadHandshake("a GET can only check the URL, with no query: send events by POST");
        let handshake = Handshake::new("A `GET` with no query gets 200").on_get(move |_, _| Err(refusal.clone()));
        Handshake { takes_bare_get: true, ..handshake }
    }

    /// Answers a handshake that comes without a signature.
    pub fn on_unsigned(self, answer: impl Fn(&Request, &Keys) -> Answer + Send + Sync + 'static) -> Handshake {
        Handshake { unsigned: Some(Arc::new(answer)), ..self }
    }

    /// Answers every GET.
    pub fn on_get(
        self,
        answer: impl Fn(&Request, &Keys) -> Result<Reply, Refusal> + Send + Sync + 'static,
    ) -> Handshake {
        let handshake = Handshake { uses_get: true, ..self };
        handshake.on_unsigned(move |request, keys| (request.method == Method::GET).then(|| answer(request, keys)))
    }

    /// Answers a handshake once it is verified.
    pub fn on_signed(self, fields: &'static [&'static str], answer: Signed) -> Handshake {
        Handshake { fields, signed: Some(answer), ..self }
    }

    pub fn confirmed_at(self, url: fn(&Request) -> Option<String>) -> Handshake {
        Handshake { confirmation: Some(url), ..self }
    }

    pub fn bringing_secret(self, is_one: fn(&Request) -> bool) -> Handshake {
        Handshake { brings_secret: Some(is_one), ..self }
    }

    pub fn with_verify_token(self) -> Handshake {
        Handshake { needs_verify_token: true, ..self }
    }

    /// The answer to a request that only asks whether the URL is there. It needs no secret.
    pub fn url_check(&self, request: &Request) -> Option<Reply> {
        let is_bare_get = request.method == Method::GET && request.query.is_empty() && request.body.is_empty();
        (request.method == Method::HEAD || (is_bare_get && self.takes_bare_get)).then(|| Reply::empty(200))
    }

    pub fn answer_unsigned(&self, request: &Request, keys: &Keys) -> Answer {
        self.url_check(request).map(Ok).or_else(|| self.unsigned.as_ref()?(request, keys))
    }

    pub fn answer_signed(&self, values: &Values, secret: &Secret) -> Option<Reply> {
        self.signed?(values, secret)
    }
}

/// The body, if it is short enough to be read before anything is verified.
pub(crate) fn short_body<'a>(request: &Request<'a>) -> Option<&'a [u8]> {
    Some(request.body).filter(|body| body.len() <= MOST_UNSIGNED_BYTES)
}

/// A header's value, if it is short enough to be answered before anything is verified.
pub(crate) fn short_header<'a>(request: &Request<'a>, name: &str) -> Option<&'a str> {
    request.header(name).filter(|value| value.len() <= MOST_UNSIGNED_BYTES)
}

/// Answers with a parameter of the query, as plain text.
pub(crate) fn echo(request: &Request, parameter: &str) -> Result<Reply, Refusal> {
    form::value(request.query.as_bytes(), parameter)
        .filter(|challenge| (1..=MOST_UNSIGNED_BYTES).contains(&challenge.len()))
        .map(|challenge| Reply::ok("text/plain", challenge))
        .ok_or(Refusal::BadHandshake("a handshake must have a challenge of 1 to 2,048 bytes"))
}

/// Answers with one of the request's headers.
pub(crate) fn echo_header(request: &Request, name: &'static str) -> Answer {
    let value = short_header(request, name)?;
    Some(Ok(Reply { headers: vec![(name, value.to_owned())], ..Reply::empty(200) }))
}

/// Answers a verified request whose `/events` is an empty list.
pub(crate) fn no_events(values: &Values, _: &Secret) -> Option<Reply> {
    (values.at("/events")?.strip_prefix('[')?.trim() == "]").then(|| Reply::empty(200))
}

/// The HMAC-SHA256 of a challenge under the first secret, with the challenge as text.
///
/// Anyone can ask for this, so a challenge must not be able to pass for a body. The vendor must declare `only_json`.
pub(crate) fn mac_of_challenge(challenge: Option<Vec<u8>>, keys: &Keys) -> Result<(String, Vec<u8>), Refusal> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(byte);
    let challenge = challenge.filter(|text| (1..=256).contains(&text.len()) && text.iter().all(is_plain));
    let challenge = challenge.ok_or(Refusal::BadHandshake("the challenge must be 1 to 256 characters of base64"))?;
    let secret = keys.secrets.first().ok_or(Refusal::BadHandshake("the source has no secret to answer with"))?;
    Ok((String::from_utf8_lossy(&challenge).into_owned(), hmac_sha256(secret.expose().as_bytes(), &[&challenge])))
}
