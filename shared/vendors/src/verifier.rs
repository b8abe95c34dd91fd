//! A vendor's declaration with one source's settings applied.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, Method};

use crate::exchange::{Reply, Request};
use crate::field::Field;
use crate::gzip::Gzip;
use crate::headers::Selection;
use crate::identity::Identity;
use crate::key::KeyForm;
use crate::options::{Options, OptionsError, fault};
use crate::proof::token::PATH_TOKEN;
use crate::public_keys::PublicKeys;
use crate::secret::Secret;
use crate::vendor::{Resource, Vendor};
use crate::{catalog, configure, form};

/// Verifies and identifies the requests of one source.
#[derive(Clone)]
pub struct Verifier {
    pub(crate) declared: Arc<Vendor>,
    pub(crate) options: Arc<Options>,
    /// The public URL; empty unless the vendor signs it.
    pub(crate) url: String,
    pub(crate) gzip: Option<Gzip>,
    /// All that is read from a verified request, so that one pass finds it.
    pub(crate) fields: Arc<[Field]>,
    pub(crate) selection: Selection,
    /// See [`Verifier::with_keys`].
    pub(crate) public_keys: Option<Arc<PublicKeys>>,
    /// See [`Verifier::for_kept`].
    pub(crate) reads_digests: bool,
}

/// Shows the vendor and every setting, so the text changes whenever a setting does.
impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Verifier").field(&self.vendor()).field(&self.options).finish()
    }
}

impl Verifier {
    /// The verifier for a vendor named in [`vendor_names`](crate::vendor_names), in any letter case.
    pub fn new(vendor: &str, options: Options) -> Result<Verifier, OptionsError> {
        let Some(vendor) = catalog::find(vendor.trim()) else {
            return fault("vendor", format!("{vendor:?} is not a known vendor: `hookhaven vendors` lists them"));
        };
        let vendor = configure::apply(&options, vendor)?;
        let handshake = vendor.handshake.fields.iter().copied().map(Field::declared);
        Ok(Verifier {
            url: configure::public_url(&options, &vendor)?,
            gzip: configure::gzip_mode(&options)?.or(vendor.gzip),
            fields: vendor.naming.fields().cloned().chain(handshake).collect(),
            selection: Selection::new(&vendor, &options),
            public_keys: None,
            reads_digests: false,
            declared: Arc::new(vendor),
            options: Arc::new(options.normalised()),
        })
    }

    /// The verifier for one tenant of a source, whose public URL ends in the tenant's name.
    pub fn for_tenant(&self, tenant: &str) -> Verifier {
        let url =
            if self.url.is_empty() { String::new() } else { format!("{}/{tenant}", self.url.trim_end_matches('/')) };
        Verifier { url, ..self.clone() }
    }

    /// How long the vendor waits for the handler's own reply, if any of its requests does.
    pub fn reply_deadline(&self) -> Option<Duration> {
        self.declared.awaited_replies.as_ref().map(|replies| replies.deadline)
    }

    /// Whether the vendor acts on the body of the reply to this request.
    pub fn awaits_reply(&self, headers: &HeaderMap, body: &[u8]) -> bool {
        self.declared.awaited_replies.as_ref().is_some_and(|replies| replies.include(headers, body))
    }

    /// The vendor's name.
    pub fn vendor(&self) -> &'static str {
        self.declared.name
    }

    /// Whether events have types that this vendor itself has named.
    pub fn has_vendor_types(&self) -> bool {
        let vendor = &self.declared;
        !(vendor.is_generic || vendor.is_protocol || vendor.naming.event_type.is_empty())
    }

    /// Whether a source needs `secrets`. One whose vendor publishes its keys has none.
    pub fn needs_secret(&self) -> bool {
        self.declared.proofs.iter().any(|proof| !matches!(proof.key_form(), KeyForm::None))
    }

    /// Whether the vendor signs for all its customers with one key, so that the source's settings name its account.
    pub fn names_account(&self) -> bool {
        !self.declared.account.is_empty()
    }

    /// Whether the vendor uses this method, for events or for its handshake.
    pub fn allows(&self, method: &Method) -> bool {
        let gets = self.declared.sends_by_get || self.declared.handshake.uses_get;
        method == Method::POST || method == Method::HEAD || (method == Method::GET && gets)
    }

    /// Whether the vendor's handshake needs [`Keys::verify_token`](crate::Keys::verify_token).
    pub fn needs_verify_token(&self) -> bool {
        self.declared.handshake.needs_verify_token
    }

    /// Whether the secret has a form that this vendor uses. The error says what that form is.
    pub fn check_secret(&self, secret: &Secret) -> Result<(), String> {
        let usable = self.declared.proofs.iter().any(|proof| proof.key_form().key(secret).is_some());
        if usable { Ok(()) } else { Err(self.secret_rule()) }
    }

    /// Keeps a header with each event, for a rule that reads it later. A part of the proof is refused.
    pub fn keep_header(&mut self, name: &str) -> Result<(), &'static str> {
        self.selection.keep(&self.declared, name)
    }

    /// The answer to a sender's bare check that the URL is there, if the request is one. It needs no secret.
    pub fn url_check(&self, request: &Request) -> Option<Reply> {
        self.declared.handshake.url_check(&Request { query: &self.without_token(request.query), ..*request })
    }

    /// Whether the token is the end of the request's path. The server then hands it on in the header [`PATH_TOKEN`].
    pub fn has_token_in_path(&self) -> bool {
        self.declared.proofs.iter().any(|proof| proof.header() == Some(PATH_TOKEN))
    }

    /// What follows the source's path in the URL that the sender is given, with `TOKEN` for the secret. It is mostly empty.
    pub fn token_in_url(&self) -> String {
        let in_path = if self.has_token_in_path() { "/TOKEN" } else { "" };
        self.token_parameter().map_or_else(|| in_path.to_owned(), |name| format!("?{name}=TOKEN"))
    }

    /// The query's parameter that holds the token, if one does.
    pub(crate) fn token_parameter(&self) -> Option<&str> {
        self.declared.proofs.iter().find_map(|proof| proof.parameter())
    }

    pub(crate) fn without_token<'a>(&self, query: &'a str) -> Cow<'a, str> {
        self.token_parameter().map_or(query.into(), |name| form::replace(query, name, |_| None).into())
    }

    /// The members of a JSON body that hold the secret itself.
    pub(crate) fn token_keys(&self) -> impl Iterator<Item = &'static str> {
        self.declared.proofs.iter().filter(|proof| proof.is_token()).flat_map(|proof| proof.body_keys().iter().copied())
    }

    /// The vendor's own form of success.
    pub fn success(&self) -> Reply {
        self.declared.success.clone()
    }

    /// A 401 that gives no reason.
    pub fn refusal(&self) -> Reply {
        self.declared.refusal.clone()
    }

    /// The identity of an event that is known to be authentic without a signature.
    pub fn identify(&self, headers: &HeaderMap, body: &[u8]) -> Identity {
        self.declared.naming.identify(&self.declared.naming.read(&self.fields, headers, body), body)
    }

    /// What tells this event from another with the same identity, for a vendor that can give two events one id. An event
    /// and its resend have the same variant.
    pub fn variant(&self, headers: &HeaderMap, body: &[u8]) -> Option<String> {
        self.declared.naming.variant(headers, body)
    }

    /// What an event is about, for a vendor whose missed events can only be found by comparing resources.
    pub fn resource(&self, event_type: &str, headers: &[(String, String)], body: &[u8]) -> Option<Resource> {
        self.declared.resource?(event_type, headers, body)
    }

    pub(crate) fn secret_rule(&self) -> String {
        format!("a secret for {} must be {}", self.vendor(), self.declared.secret_forms())
    }
}
