//! Plivo.

use super::prelude::*;
use crate::form;
use crate::proof::template::Content;

pub(super) fn declare(v: Vendor) -> Vendor {
    let proof = Scheme::new("x-plivo-signature-v3", "", Base64)
        .signs("{url}, the sorted fields of {body}, {nonce}")
        .nonce_in("x-plivo-signature-v3-nonce")
        .built_by(signed);
    Vendor { sends_by_get: true, ..v }
        .proof(proof)
        .example_form("", r#"{"MessageUUID":"$ID","Status":"delivered"}"#)
        .about("Plivo", Library("PyPI `plivo` 4.63.0"))
        .secret("The auth token of the account or subaccount")
        .remarks(
            "Only forms and `GET` requests are signed. To steer a call, set [`reply_from`](replies.md) with \
             `reply_types = [\"*\"]`. Without it the reply is empty. Relayed requests are not retried, so give status \
             callbacks another source.",
        )
}

/// The URL with its query sorted, a form's sorted fields, and the nonce.
fn signed(Content { request, url, salt, .. }: &Content) -> Option<Vec<u8>> {
    let fields = form::sorted(request.body).filter(|_| request.body.is_empty() || form::is_form(request.headers))?;
    let query: Vec<_> =
        form::sorted(request.query.as_bytes())?.into_iter().map(|(name, value)| [name, value].join(&b'=')).collect();
    let (before, after) = match (query.is_empty(), fields.is_empty()) {
        (true, true) => ("", ""),
        (false, false) => ("?", "."),
        _ => ("?", ""),
    };
    let url = [url.as_bytes(), before.as_bytes(), &query.join(&b'&'), after.as_bytes()].concat();
    Some([url.as_slice(), &form::joined(fields), b".", salt.as_bytes()].concat())
}
