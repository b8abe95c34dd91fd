//! Binds a signature to the id that it first came with, where the id is in a header that the signature leaves out.
//!
//! Otherwise one captured request could be sent again under new ids, for as long as its signed time is accepted. Where
//! no time is signed, nothing can be bound: two events may well have equal bodies, and so equal signatures.

use std::time::Duration;

use jiff::Timestamp;

use crate::crypto::hmac_sha256;
use crate::field::Values;
use crate::identity::Nonce;
use crate::secret::Secret;
use crate::vendor::Vendor;

/// A window up to this long only allows for clocks and transit, as the vendors' own libraries do.
const SHORT_WINDOW: Duration = Duration::from_secs(10 * 60);

/// What a verified request's signature covers.
pub(crate) struct Signed<'a> {
    pub secret: &'a Secret,
    pub at: Timestamp,
    pub body: &'a [u8],
}

/// Whether some of this source's requests are bound.
pub(crate) fn is_bound(vendor: &Vendor) -> bool {
    vendor.tolerance.max(vendor.retry_window) > SHORT_WINDOW
        && vendor.signs_time()
        && vendor.naming.id.iter().any(|rule| vendor.reads_unsigned_header(rule))
}

/// The request's nonce, unless its id is signed. A missing id is bound too, so dropping the header gains nothing.
pub(crate) fn nonce(
    vendor: &Vendor,
    values: &Values,
    id: Option<&str>,
    signed: Signed,
    now: Timestamp,
) -> Option<Nonce> {
    let mut earlier_rules = vendor.naming.id.iter().take_while(|rule| !vendor.reads_unsigned_header(rule));
    if !is_bound(vendor) || earlier_rules.any(|rule| rule.apply(values, signed.body).is_some()) {
        return None;
    }
    let mac = hmac_sha256(signed.secret.expose().as_bytes(), &[&signed.at.as_nanosecond().to_be_bytes(), signed.body]);
    let nonce = Nonce::of(&mac, id.unwrap_or_default().as_bytes());
    Some(if vendor.has_unique_bodies { nonce } else { nonce.shared_if_fresh(signed.at, now) })
}
