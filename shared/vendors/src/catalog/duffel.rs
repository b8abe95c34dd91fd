//! Duffel.

use super::prelude::*;

pub(super) fn declare(v: Vendor) -> Vendor {
    let scheme = Scheme::new("x-duffel-signature", "v1=", Hex).signs("{timestamp}.{body}");
    v.proof(scheme.time_item("t=", ",", SecondsOrMilliseconds))
        .maybe_id("/id")
        .event_type("/type")
        .retry_window(UNKNOWN_RETRIES)
        .example("order.created", r#"{"data":{}}"#)
        .about("Duffel", Reading("its Ruby library's source"))
        .secret("The webhook's secret")
}
