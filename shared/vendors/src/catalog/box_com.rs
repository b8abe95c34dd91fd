//! Box.

use super::prelude::*;

pub(super) fn declare(v: Vendor) -> Vendor {
    v.proof(scheme("box-signature-primary"))
        .proof(scheme("box-signature-secondary"))
        .event_type("/trigger")
        .tolerance(600)
        .example_headers(&[("box-signature-version", "1"), ("box-signature-algorithm", "HmacSHA256")])
        .headers(&["box-*", "box-signature-version", "box-signature-algorithm"])
        .example("FILE.UPLOADED", r#"{"source":{"id":"$ID"}}"#)
        .about("Box", Library("PyPI `box-sdk-gen` 1.17.0"))
        .secret("The app's primary or secondary signature key")
}

fn scheme(header: &str) -> Scheme {
    Scheme::new(header, "", Base64).signs("{body}{timestamp}").time_in("box-delivery-timestamp", Rfc3339)
}
