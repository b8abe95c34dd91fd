//! What a caller must fetch for a request, since this crate does no I/O.
//!
//! A request names the URL of its own key, so each URL given here has been checked to be the vendor's.

use std::sync::Arc;

use jiff::Timestamp;
use url::Url;

use crate::exchange::Request;
use crate::public_keys::PublicKeys;
use crate::verifier::Verifier;

impl Verifier {
    /// Where the vendor publishes the key for this request. `None` if it needs no such key, or if it can be refused
    /// without one: it is malformed, or names another host or another account.
    pub fn key_url(&self, request: &Request) -> Option<Url> {
        let url = self.declared.proofs.iter().find_map(|proof| proof.key_url(request, &self.options.account));
        url?.parse().ok()
    }

    /// The verifier for a request whose [`Verifier::key_url`] gave these keys.
    pub fn with_keys(&self, keys: Arc<PublicKeys>) -> Verifier {
        Verifier { public_keys: Some(keys), ..self.clone() }
    }

    /// Whether the request names a key that is not among those given. The vendor may have added it since they were fetched.
    pub fn lacks_key(&self, request: &Request) -> bool {
        let is_known = |id: &String| self.public_keys.as_ref().is_some_and(|keys| keys.with_id(id).is_some());
        self.declared.proofs.iter().find_map(|proof| proof.key_id(request)).is_some_and(|id| !is_known(&id))
    }

    /// The vendor's own URL that a GET confirms a subscription at, if the request verifies and asks for that.
    pub fn confirmation_url(&self, request: &Request, now: Timestamp) -> Option<Url> {
        let url = self.declared.handshake.confirmation?(request)?;
        self.authenticate(request, &[], now).ok().and_then(|_| url.parse().ok())
    }
}
