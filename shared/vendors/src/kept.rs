//! A refused request that is kept, to be shown and to be verified again once the source is corrected.
//!
//! Its signatures are kept, since nothing can be verified without them, but they are never shown. A token or password
//! is the secret itself, so only its digest is kept.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use http::HeaderMap;

use crate::exchange::{Reply, Request};
use crate::headers::{looks_like_credential, looks_like_signature, text};
use crate::proof::token;
use crate::secret::Secret;
use crate::verifier::Verifier;
use crate::{broken_json, catalog, form, gzip, json, multipart};

const HIDDEN: &str = "(hidden)";

/// The keys under which any vendor puts a signature or a token into a body.
static PROOF_KEYS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    catalog::all().flat_map(|vendor| vendor.proofs).flat_map(|proof| proof.body_keys()).copied().collect()
});

/// The headers in which any vendor puts one.
static PROOF_HEADERS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    catalog::all().flat_map(|vendor| vendor.proofs).filter_map(|proof| proof.header().map(str::to_owned)).collect()
});

/// A request that is safe to show: nothing in it could be used to send another.
#[derive(Clone, PartialEq, Eq)]
pub struct Shown {
    /// The headers, with lower-case names.
    pub headers: Vec<(String, String)>,
    /// The query string, without the `?`.
    pub query: String,
    /// The body, inflated if it was compressed.
    pub body: Vec<u8>,
}

impl Verifier {
    /// Whether a request could be a real event: it carries this vendor's kind of proof, right or wrong, and is no
    /// handshake. Some vendors sign a handshake wrongly on purpose, to see that it is refused.
    pub fn is_worth_keeping(&self, request: &Request) -> bool {
        if self.reply_when_kept(request).is_some() {
            return true;
        }
        if !self.declared.proofs.iter().any(|proof| proof.is_carried(request)) || self.url_check(request).is_some() {
            return false;
        }
        let values = self.declared.naming.read(&self.fields, request.headers, request.body);
        self.declared.handshake.answer_signed(&values, &Secret::unused()).is_none()
    }

    /// What to answer in place of a refusal, if the request is a handshake that brings the source's secret. Nothing
    /// proves who sent it, so it never sets that secret: it is kept for the operator to read.
    pub fn reply_when_kept(&self, request: &Request) -> Option<Reply> {
        self.declared.handshake.brings_secret?(request).then(|| self.success())
    }

    /// The query to store with a refused request. The source's token becomes a digest, as in the headers.
    pub fn query_to_keep(&self, request: &Request, salt: &str) -> String {
        let digests = |value: &str| Some(token::digests(&token::unescaped(value.as_bytes()), salt).replace(' ', "%20"));
        self.token_parameter()
            .map_or_else(|| request.query.to_owned(), |name| form::replace(request.query, name, digests))
    }

    /// The body to store with a refused request. The source's token becomes a digest, as in the headers. `None` if it
    /// holds tokens and cannot be inflated, or holds so many that their digests would make it too large.
    pub fn body_to_keep<'a>(&self, request: &Request<'a>, salt: &str) -> Option<Cow<'a, [u8]>> {
        /// Graph's largest batches have a few hundred.
        const MOST_TOKENS: usize = 10_000;

        let Some(key) = self.token_keys().next() else { return Some(request.body.into()) };
        let body = if gzip::is_compressed(request) {
            gzip::inflate(request.body).ok()?.into()
        } else {
            Cow::Borrowed(request.body)
        };
        if broken_json::after_key(&body, key).nth(MOST_TOKENS).is_some() {
            return None;
        }
        let digests = |written: &[u8]| {
            let decoded = serde_json::from_slice::<String>(&[b"\"", written, b"\""].concat());
            token::digests(&decoded.unwrap_or_default(), salt).into_bytes()
        };
        Some(broken_json::replace_strings(&body, key, digests).into())
    }

    /// The headers to store with a refused request, for [`Verifier::for_kept`] to read. A name can occur twice.
    ///
    /// The source's token or password becomes a digest under `salt`, which should be random. Other credentials are
    /// left out.
    pub fn headers_to_keep(&self, request: &Request, salt: &str) -> Vec<(String, String)> {
        let is_in_url = self.has_token_in_path() || self.token_parameter().is_some();
        let kept = request.headers.iter().filter_map(|(name, value)| {
            let (name, value) = (name.as_str(), text(value.as_bytes())?);
            match self.declared.proofs.iter().find(|proof| proof.reads(name)) {
                Some(proof) if proof.is_token() => Some((name.to_owned(), token::digests(&value, salt))),
                None if looks_like_credential(name) && !self.selection.has_name(name) => None,
                // A proxy may repeat the URL in a header of its own.
                None if is_in_url && value.to_ascii_lowercase().contains("/in/") => None,
                _ => Some((name.to_owned(), value)),
            }
        });
        kept.collect()
    }

    /// The verifier for requests whose headers come from [`Verifier::headers_to_keep`]. It must never be given a live
    /// request, since it takes a token's digest for the token.
    pub fn for_kept(&self) -> Verifier {
        Verifier { reads_digests: true, ..self.clone() }
    }

    /// The request with this vendor's proof hidden, and all that [`without_proof`] hides.
    pub fn without_proof(&self, request: &Request) -> Shown {
        let mut shown = without_proof(request);
        for (name, value) in &mut shown.headers {
            if self.declared.proofs.iter().any(|proof| proof.header() == Some(name)) {
                HIDDEN.clone_into(value);
            }
        }
        shown
    }
}

/// The request with every header, parameter and JSON field hidden whose name suggests a signature or a credential.
pub fn without_proof(request: &Request) -> Shown {
    let is_secret = |name: &str| looks_like_credential(name) || looks_like_signature(name);
    let headers = request.headers.iter().map(|(name, value)| {
        let (name, value) = (name.as_str(), text(value.as_bytes()).unwrap_or_default());
        let is_hidden = token::is_digests(&value)
            || PROOF_HEADERS.contains(name)
            || (is_secret(name) && !name.ends_with("-timestamp"));
        (name.to_owned(), if is_hidden { HIDDEN.to_owned() } else { value })
    });
    let is_secret_parameter = |name: &str| {
        let decoded = form::decode(name.as_bytes());
        is_secret(&String::from_utf8_lossy(&decoded).to_lowercase())
    };
    let parameters = request.query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, value)) if token::is_digests(value) || is_secret_parameter(name) => format!("{name}={HIDDEN}"),
        _ => pair.to_owned(),
    });
    let inflated = gzip::inflated(request);
    Shown {
        headers: headers.collect(),
        query: parameters.collect::<Vec<_>>().join("&"),
        body: without_signatures(request.headers, inflated.as_deref().unwrap_or(request.body)),
    }
}

/// Reads the text and not its structure, so that it also works on broken JSON and on a repeated key.
fn without_signatures(headers: &HeaderMap, body: &[u8]) -> Vec<u8> {
    let is_proof = |name: &[u8]| str::from_utf8(name).is_ok_and(|name| PROOF_KEYS.contains(name));
    let values: Vec<&[u8]> = match multipart::delimiter(headers) {
        Some(delimiter) => multipart::parts(&delimiter, body)
            .filter(|(name, _)| is_proof(name.as_bytes()))
            .map(|(_, value)| value)
            .collect(),
        None if json::is_container(body) => Vec::new(),
        None => form::encoded_pairs(body)
            .filter(|(name, _)| is_proof(&form::decode(name)))
            .map(|(_, value)| value)
            .collect(),
    };
    let (mut shown, mut copied) = (Vec::with_capacity(body.len()), 0);
    for value in values.into_iter().filter(|value| !value.is_empty()) {
        let start = value.as_ptr().addr() - body.as_ptr().addr();
        shown.extend_from_slice(&body[copied..start]);
        shown.extend_from_slice(HIDDEN.as_bytes());
        copied = start + value.len();
    }
    shown.extend_from_slice(&body[copied..]);
    PROOF_KEYS.iter().fold(shown, |shown, key| broken_json::replace_strings(&shown, key, |_| HIDDEN.into()))
}
