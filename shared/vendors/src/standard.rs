//! Standard Webhooks: the scheme that several vendors use, and that the gateway signs its own requests with.

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use http::{HeaderMap, Method};

use crate::clock::TimeFormat::Seconds;
use crate::crypto::{Algorithm, hmac_sha256};
use crate::encoding::Encoding::Base64;
use crate::exchange::{Reply, Request};
use crate::handshake::{Handshake, short_header};
use crate::key::{Key, KeyForm};
use crate::message::SignError;
use crate::proof::scheme::Scheme;
use crate::proof::template::{Content, Part};
use crate::secret::Secret;

/// One entry of `webhook-signature`: `v1,BASE64`, or `v1a,BASE64` for a `whsk_` key.
pub fn sign(secret: &Secret, id: &str, timestamp: i64, body: &[u8]) -> Result<String, SignError> {
    let (scheme, key) = ([v1, v1a].into_iter().map(|version| version("webhook")))
        .find_map(|scheme| scheme.key.key(secret).map(|key| (scheme, key)))
        .ok_or_else(|| SignError::UnusableSecret("it must be `whsec_` or `whsk_` and a key in base64".to_owned()))?;
    entry(&scheme, &key, id, timestamp, body)
}

fn entry(scheme: &Scheme, key: &Key, id: &str, timestamp: i64, body: &[u8]) -> Result<String, SignError> {
    let request = Request { method: &Method::POST, query: "", headers: &HeaderMap::new(), body };
    scheme.signature(key, &Content { request: &request, url: "", time: &timestamp.to_string(), id, salt: "" })
}

/// The entries of `webhook-signature` for one secret, with spaces between them.
///
/// A `whsk_` key signs twice: `v1a` is in the specification, and the project's libraries verify only `v2a`, which also
/// covers the id of the endpoint that the request is for.
pub fn sign_for(
    endpoint_id: &str,
    secret: &Secret,
    id: &str,
    timestamp: i64,
    body: &[u8],
) -> Result<String, SignError> {
    let first = sign(secret, id, timestamp, body)?;
    let Some(key) = KeyForm::StandardEd25519.key(secret) else { return Ok(first) };
    let bound = entry(&v2a(endpoint_id), &key, id, timestamp, body)?;
    Ok(format!("{first} {bound}"))
}

/// A `whsec_` secret made of random bytes.
pub fn secret_from(random: [u8; 32]) -> Secret {
    Secret::generated(format!("whsec_{}", Base64.encode(&random)))
}

/// An Ed25519 key pair made from a random seed: the `whsk_` key to sign with, and the `whpk_` key to hand out.
pub fn key_pair_from(seed: [u8; 32]) -> (Secret, String) {
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed).expect("any 32 bytes are an Ed25519 seed");
    let public = pair.public_key().as_ref();
    let private = Base64.encode(&[&seed, public].concat());
    (Secret::generated(format!("whsk_{private}")), format!("whpk_{}", Base64.encode(public)))
}

/// The HMAC version, in the headers that start with `family`.
pub(crate) fn v1(family: &str) -> Scheme {
    let scheme = Scheme::new(&format!("{family}-signature"), "v1,", Base64)
        .signs("{id}.{timestamp}.{body}")
        .time_in(&format!("{family}-timestamp"), Seconds);
    Scheme { id_header: Some(format!("{family}-id")), key: KeyForm::Base64, ..scheme }
}

/// The Ed25519 version.
pub(crate) fn v1a(family: &str) -> Scheme {
    Scheme { prefix: "v1a,".to_owned(), ..v1(family).keyed(Algorithm::Ed25519, KeyForm::StandardEd25519) }
}

/// The Ed25519 version that is bound to one endpoint.
pub(crate) fn v2a(endpoint_id: &str) -> Scheme {
    let mut scheme = Scheme { prefix: "v2a,".to_owned(), algorithm: Algorithm::Ed25519OfDigest, ..v1a("webhook") };
    scheme.signed.parts.insert(0, Part::Text(format!("{endpoint_id}.")));
    scheme
}

pub(crate) fn handshake(endpoint_id: Option<String>) -> Handshake {
    Handshake::new("`webhook-challenge` is answered, under the first usable secret").on_unsigned(
        move |request, keys| {
            let challenge = short_header(request, "webhook-challenge")?;
            let answer =
                keys.secrets.iter().find_map(|secret| answer_challenge(secret, endpoint_id.as_deref(), challenge))?;
            Some(Ok(Reply { headers: vec![("webhook-challenge-response", answer)], ..Reply::empty(204) }))
        },
    )
}

/// The answer to `webhook-challenge`. It uses a derived key, so it is of no use for forging a signature.
fn answer_challenge(secret: &Secret, endpoint_id: Option<&str>, challenge: &str) -> Option<String> {
    let (version, key) = match KeyForm::Base64.key(secret) {
        Some(key) => ("v1", key.bytes),
        None => ("v2a", [&KeyForm::StandardEd25519.key(secret)?.bytes[..], b".", endpoint_id?.as_bytes()].concat()),
    };
    let answer = hmac_sha256(&hmac_sha256(&key, &[b"wev-v1"]), &[challenge.as_bytes()]);
    Some(format!("{version},{}", Base64.encode(&answer)))
}
