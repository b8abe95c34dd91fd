//! Braintree sends a form of two fields: XML in base64, and its signature under each of the merchant's API keys.

use http::HeaderMap;
use jiff::Timestamp;
use serde_json::json;
use sha1::{Digest, Sha1};

use super::prelude::*;
use crate::form;

const SIGNATURE: &str = "bt_signature";
const PAYLOAD: &str = "bt_payload";
const MOST_SIGNATURES: usize = 128;

pub(super) fn declare(v: Vendor) -> Vendor {
    v.proof(SignedPayload)
        .unwrapped_by(kind)
        .event_type("/kind")
        .example_form("subscription_charged_successfully", r#"{"id":"$ID","timestamp":"$TIME"}"#)
        .about("Braintree", Library("PyPI `braintree` 4.48.0"))
        .secret("The private key of an API key")
        .remarks(
            "The handler gets the form as Braintree sent it, so Braintree's library can parse it. The type is the `kind` in \
             its XML. Filters, searches and erasure by value cannot see inside it.",
        )
}

/// The first `kind` element is the notification's own, since it precedes the subject.
fn kind(_: &HeaderMap, body: &[u8]) -> Option<Vec<u8>> {
    let mut payload = form::value(body, PAYLOAD)?;
    payload.retain(|byte| !byte.is_ascii_whitespace());
    let xml = String::from_utf8(Base64.decode(payload)?).ok()?;
    Some(json!({ "kind": xml.split_once("<kind>")?.1.split_once("</kind>")?.0 }).to_string().into())
}

struct SignedPayload;

impl Proof for SignedPayload {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let body = check.request.body;
        let field = |name| form::value(body, name).ok_or_else(|| Refusal::MissingSignature(format!("`{name}` field")));
        let (pairs, payload) = (field(SIGNATURE)?, field(PAYLOAD)?);
        let macs = pairs.split(|byte| *byte == b'&').filter_map(|pair| pair.split(|byte| *byte == b'|').nth(1));
        let signatures: Vec<_> = macs.filter_map(|mac| HmacSha1.decode(Hex, mac)).take(MOST_SIGNATURES).collect();
        // A destination's parser might read a second payload, which nothing has signed.
        if signatures.is_empty() || form::pairs(body).filter(|(name, _)| name == PAYLOAD.as_bytes()).nth(1).is_some() {
            return Err(Refusal::malformed("the form is not one payload with its HMAC-SHA1 signatures"));
        }
        keys.find(|key| {
            ["", "\n"].iter().any(|ending| HmacSha1.verify(key, &[&payload[..], ending.as_bytes()], &signatures))
        })
    }

    fn describe(&self) -> String {
        format!("HMAC-SHA1 of the field `{PAYLOAD}`, in the field `{SIGNATURE}`")
    }

    fn key_form(&self) -> KeyForm {
        KeyForm::Custom("any text", |secret| Some(Sha1::digest(secret).to_vec()))
    }

    fn body_keys(&self) -> &'static [&'static str] {
        &[SIGNATURE]
    }

    /// A form with a payload keeps it. From any other form, the fields become the elements of a notification.
    fn sign_inside(&self, key: &Key, body: Vec<u8>, _: Timestamp) -> Result<Vec<u8>, SignError> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let payload = form::value(&body, PAYLOAD).map(|payload| text(&payload)).unwrap_or_else(|| {
            let element = |(name, value): (Vec<u8>, Vec<u8>)| {
                format!("<{0}>{1}</{0}>", text(&name), text(&value).replace('&', "&amp;").replace('<', "&lt;"))
            };
            let elements: String = form::pairs(&body).map(element).collect();
            Base64.encode(format!("<notification>{elements}<subject/></notification>").as_bytes())
        });
        let mac = HmacSha1.sign(key, &[&payload]).ok_or(SignError::PublicKey)?;
        let fields = [(SIGNATURE, format!("sample|{}", Hex.encode(&mac))), (PAYLOAD, payload)];
        Ok(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into())
    }
}
