//! Sanity.

use super::prelude::*;

pub(super) fn declare(v: Vendor) -> Vendor {
    let scheme = Scheme::new("sanity-webhook-signature", "v1=", Base64Url).signs("{timestamp}.{body}");
    v.proof(scheme.time_item("t=", ",", Milliseconds))
        .maybe_id("header:idempotency-key")
        .retry_window(UNKNOWN_RETRIES)
        .headers(&["sanity-*"])
        .example("", r#"{"_id":"$ID"}"#)
        .about("Sanity", Library("npm `@sanity/webhook` 4.0.4"))
        .secret("The secret that you typed into the webhook")
        .remarks("The body is whatever your projection makes. Set `type` to a field of it.")
}
