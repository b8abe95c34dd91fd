//! Front.

use super::prelude::*;
use crate::handshake::{Answer, short_header};

pub(super) fn declare(v: Vendor) -> Vendor {
    let proof = Scheme::new("x-front-signature", "", Base64)
        .signs("{timestamp}:{body}")
        .time_in("x-front-request-timestamp", MillisecondsOrSeconds);
    v.proof(proof)
        .event_type("/type")
        .retry_window(UNKNOWN_RETRIES)
        .handshake(Handshake::new("`x-front-challenge` is echoed").on_unsigned(challenge))
        .example("inbound_received", r#"{"payload":{"id":"$ID"}}"#)
        .about("Front", SecondHand)
        .secret("The app's signing key")
        .remarks(
            "This is for an app's webhooks. A rule's webhooks are signed in another way: use `hmac` with `sha1` and \
             `base64`.",
        )
}

fn challenge(request: &Request, _: &Keys) -> Answer {
    let challenge = short_header(request, "x-front-challenge")?;
    Some(Ok(Reply::ok("text/plain", challenge)))
}
