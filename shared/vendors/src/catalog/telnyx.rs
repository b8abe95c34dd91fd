//! Telnyx.

use super::prelude::*;

pub(super) fn declare(v: Vendor) -> Vendor {
    let proof = Scheme::new("telnyx-signature-ed25519", "", Base64)
        .signs("{timestamp}|{body}")
        .time_in("telnyx-timestamp", Seconds)
        .keyed(Ed25519, KeyForm::Custom("a public key of 32 bytes in base64", public_key));
    v.proof(proof)
        .maybe_id("/data/id")
        .event_type("/data/event_type")
        .example("message.received", r#"{"data":{"payload":{}}}"#)
        .about("Telnyx", Library("PyPI `telnyx` 4.189.0"))
        .secret("The account's public key")
        .deadline("2 s")
}

fn public_key(secret: &str) -> Option<Vec<u8>> {
    Base64.decode(secret).filter(|key| key.len() == 32)
}
