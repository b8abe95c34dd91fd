//! Okta event hooks.

use serde_json::json;

use super::prelude::*;
use crate::handshake::short_header;

pub(super) fn declare(v: Vendor) -> Vendor {
    v.proof(Token::in_header("authorization"))
        .maybe_id("/eventId")
        .handshake(Handshake::new("The GET's `x-okta-verification-challenge` is answered").on_get(verification))
        .example("", r#"{"data":{"events":[{"uuid":"$ID"}]}}"#)
        .about("Okta event hooks", Reading("its documentation"))
        .secret("The hook's authentication secret, with `Authorization` as its field")
        .deadline("3 s")
        .retries("One; **none after a 4xx**")
        .remarks("A request can hold many events, and is delivered whole.")
}

fn verification(request: &Request, _: &Keys) -> Result<Reply, Refusal> {
    let challenge = short_header(request, "x-okta-verification-challenge");
    let challenge = challenge.ok_or(Refusal::BadHandshake("a GET must have x-okta-verification-challenge"))?;
    Ok(Reply::json(json!({ "verification": challenge })))
}
