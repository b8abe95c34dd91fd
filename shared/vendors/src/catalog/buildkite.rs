//! Buildkite.

use super::prelude::*;

pub(super) fn declare(v: Vendor) -> Vendor {
    let scheme = Scheme::new("x-buildkite-signature", "signature=", Hex).signs("{timestamp}.{body}");
    v.proof(scheme.time_item("timestamp=", ",", Seconds))
        .proof(Token::in_header("x-buildkite-token"))
        .event_type("header:x-buildkite-event")
        .headers(&["x-buildkite-*"])
        .example("build.finished", r#"{"build":{"id":"$ID"}}"#)
        .about("Buildkite", Reading("its documentation"))
        .secret("The webhook's token, whether it is sent or signs")
}
