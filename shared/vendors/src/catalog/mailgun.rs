//! Mailgun signs a time and a token, and puts all three in the body. The event beside them is not signed, so the
//! gateway binds each token to the first event that it came with.

use jiff::Timestamp;
use serde_json::json;

use super::prelude::*;
use crate::crypto::{hmac_sha256, sha256_hex};
use crate::identity::Nonce;
use crate::json::json_at;
use crate::{broken_json, edit};

/// A subaccount's event is also signed with the primary account's key.
const SIGNATURES: [&str; 2] = ["/signature", "/parent-signature"];

pub(super) fn declare(v: Vendor) -> Vendor {
    v.proof(SignedToken)
        .tolerance(9 * HOUR)
        .id("/event-data/id")
        // Inbound mail has no id, but no two requests share a token.
        .id("/token")
        .qualifier(&["/event-data/timestamp"])
        .event_type("/event-data/event")
        .headers(&["x-mailgun-*"])
        .example("delivered", r#"{"event-data":{"recipient":"ada@example.com"}}"#)
        .about("Mailgun", Library("PyPI `mailgun` 1.10.0"))
        .secret(
            "The HTTP webhook signing key, not an API key. The primary account's key also verifies its subaccounts' \
             events",
        )
        .retries("7 in about 8 hours, except for delivery notices")
        .tools("Test webhook in the dashboard")
        .remarks(
            "Mailgun does not sign the event, so the gateway records each token with its first event, in the same \
             write. The token gets 401 with any other event. An inbound route's mail is taken as a form, multipart or JSON, and has no type. \
             Optimize alerts are signed in another way, and are not supported.",
        )
}

struct SignedToken;

impl Proof for SignedToken {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let Request { headers, body, .. } = *check.request;
        let fields = [SIGNATURES[0], SIGNATURES[1], "/timestamp", "/token"].map(Field::declared);
        let values = Values::read(&fields, headers, signature_object(body).unwrap_or(body));
        let required =
            |at: &str| values.at(at).ok_or_else(|| Refusal::MissingSignature(format!("`{}` in its body", &at[1..])));
        let signatures: Vec<_> = SIGNATURES.iter().filter_map(|at| HmacSha256.decode(Hex, values.at(at)?)).collect();
        if signatures.is_empty() {
            required(SIGNATURES[0])?;
            return Err(Refusal::malformed("the body's signature is no HMAC-SHA256 signature in hex"));
        }
        let time = required("/timestamp")?;
        // The nonce is the whole signed text, so moving a character between the time and the token makes no new one.
        let signed = [time, required("/token")?].concat();
        let passed = keys.find(|key| HmacSha256.verify(key, &[&signed], &signatures))?;
        let event = json_at(body, "/event-data").map_or(body, |event| event.get().as_bytes());
        Ok(Passed { nonce: Some(Nonce::of(signed.as_bytes(), event)), ..passed.at(check.window.admit(time, Seconds)?) })
    }

    fn describe(&self) -> String {
        "HMAC-SHA256 of a time and a token, in the body's `signature` or `parent-signature`".into()
    }

    fn unsigned(&self) -> Option<&'static str> {
        Some("The event, so a signature is bound to the first event that it came with")
    }

    fn body_keys(&self) -> &'static [&'static str] {
        &["signature", "parent-signature"]
    }

    fn signs_time(&self) -> bool {
        true
    }

    fn sign_inside(&self, key: &Key, body: Vec<u8>, now: Timestamp) -> Result<Vec<u8>, SignError> {
        let (time, token) = (Seconds.write(now), sha256_hex(&body));
        let signature = Hex.encode(&hmac_sha256(&key.bytes, &[time.as_bytes(), token.as_bytes()]));
        edit::object(&body, |object| {
            object["signature"] = json!({ "timestamp": time, "token": token, "signature": signature });
            Ok(())
        })
    }
}

/// The object that holds the proof. It can be read however broken the event beside it is. Inbound mail has none, since
/// there the proof is among the body's own fields.
fn signature_object(body: &[u8]) -> Option<&[u8]> {
    let in_broken_json = || {
        broken_json::fault(body)?;
        broken_json::first_value(broken_json::after_key(body, "signature").find(|text| text.starts_with(b"{"))?)
    };
    json_at(body, "/signature")
        .filter(|value| value.get().starts_with('{'))
        .or_else(in_broken_json)
        .map(|object| object.get().as_bytes())
}
