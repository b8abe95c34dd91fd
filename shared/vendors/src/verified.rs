//! What a request turned out to be.

use std::borrow::Cow;
use std::fmt;

use crate::exchange::Reply;
use crate::identity::{Identity, Nonce};
use crate::refusal::Refusal;

/// An event, a handshake, or something to refuse.
#[derive(Debug)]
pub enum Outcome<'a> {
    /// An authentic event, or a batch of them.
    Event(Verified<'a>),
    /// The vendor is checking the URL. Send this reply, and store nothing.
    Handshake(Reply),
    /// Not authentic.
    Refused(Refusal),
    /// Authentic, but without the id that this vendor always sends, or with a query too long to store.
    Unidentified {
        /// `missing_id`, `broken_json` or `long_query`.
        cause: &'static str,
        /// What is wrong, and where. It quotes nothing of the request.
        reason: String,
        /// The event, for an operator who wants it delivered all the same.
        event: Verified<'a>,
    },
}

/// An authentic event. Only [`Verifier::receive`](crate::Verifier::receive) makes one.
pub struct Verified<'a> {
    pub(crate) body: Cow<'a, [u8]>,
    pub(crate) identity: Identity,
    pub(crate) secret_index: Option<usize>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) query: Option<Cow<'a, str>>,
    pub(crate) is_batch: bool,
    pub(crate) nonce: Option<Nonce>,
}

impl Verified<'_> {
    /// The bytes received, inflated if they were gzip or deflate, and without a secret that was among them.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Its id and type.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The place in [`Keys::secrets`](crate::Keys::secrets) of the secret that matched, unless the key was the vendor's own.
    pub fn secret_index(&self) -> Option<usize> {
        self.secret_index
    }

    /// The content type and the vendor's own headers, with lower-case names. Never a credential, a signature or a signed
    /// time. Past 10 KiB the largest are left out, and `hookhaven-omitted-headers` names them.
    pub fn headers(&self) -> Vec<(String, String)> {
        self.headers.clone()
    }

    /// The query string, as it was sent but for the source's token, unless it is empty.
    pub fn query(&self) -> Option<&str> {
        self.query.as_deref()
    }

    /// Whether [`Verifier::items`](crate::Verifier::items) gives items for this body.
    pub fn is_batch(&self) -> bool {
        self.is_batch
    }

    /// What must be recorded with the event, if its signature leaves out its content or its id.
    pub fn nonce(&self) -> Option<&Nonce> {
        self.nonce.as_ref()
    }
}

/// Leaves out the body, which must stay out of logs.
impl fmt::Debug for Verified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verified").field("identity", &self.identity).finish_non_exhaustive()
    }
}
