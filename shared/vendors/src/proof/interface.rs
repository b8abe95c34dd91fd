//! What the verifier asks of every kind of proof.

use http::HeaderMap;
use jiff::Timestamp;

use crate::account::Account;
use crate::clock::Window;
use crate::exchange::Request;
use crate::identity::Nonce;
use crate::key::{Key, KeyForm};
use crate::message::{Headers, Message, SignError};
use crate::public_keys::PublicKeys;
use crate::refusal::Refusal;
use crate::secret::Secret;
use crate::{broken_json, form};

/// A signature or a token: how it is found, verified and made.
pub(crate) trait Proof: Send + Sync {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal>;

    /// What is signed and where the proof is, for the manual.
    fn describe(&self) -> String;

    /// What the proof leaves open, for the manual, if that is more than a header or the time.
    fn unsigned(&self) -> Option<&'static str> {
        self.is_token().then_some("Everything, where the secret itself is sent")
    }

    fn key_form(&self) -> KeyForm {
        KeyForm::Text
    }

    /// The vendor's own URL for the key that this request needs, if it needs one and could be this account's.
    fn key_url(&self, _request: &Request, _account: &Account) -> Option<String> {
        None
    }

    /// Which of the keys at that URL the request names, if there are several.
    fn key_id(&self, _request: &Request) -> Option<String> {
        None
    }

    /// The query's parameter that holds the token.
    fn parameter(&self) -> Option<&str> {
        None
    }

    /// The header that holds the signature or token.
    fn header(&self) -> Option<&str> {
        None
    }

    /// The header that holds a signed time, if that has one of its own.
    fn time_header(&self) -> Option<&str> {
        None
    }

    /// The header that holds a signed id.
    fn id_header(&self) -> Option<&str> {
        None
    }

    /// The keys under which a body holds the signature or token, as a JSON member or a form's field.
    fn body_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether this header holds a signature, a token or a signed time.
    fn reads(&self, name: &str) -> bool {
        self.header() == Some(name) || self.time_header() == Some(name)
    }

    /// Whether the request has a proof of this kind, right or wrong. Its JSON may be broken.
    fn is_carried(&self, request: &Request) -> bool {
        let in_body = |key: &&str| {
            broken_json::after_key(request.body, key).next().is_some()
                || form::field(request.headers, request.body, key).is_some()
        };
        self.header().is_some_and(|name| request.header(name).is_some())
            || self.parameter().is_some_and(|name| form::value(request.query.as_bytes(), name).is_some())
            || self.body_keys().iter().any(in_body)
    }

    /// Whether the request holds the secret itself.
    fn is_token(&self) -> bool {
        false
    }

    fn signs_url(&self) -> bool {
        false
    }

    fn signs_time(&self) -> bool {
        false
    }

    /// The headers that prove the message.
    fn sign(&self, _key: &Key, _message: &Message) -> Result<Headers, SignError> {
        Ok(Vec::new())
    }

    /// A sample's body, with whatever part of the proof belongs inside it.
    fn sign_inside(&self, _key: &Key, body: Vec<u8>, _now: Timestamp) -> Result<Vec<u8>, SignError> {
        Ok(body)
    }

    /// Whether an unchanged body can be given a fresh proof of this kind, or why not.
    fn can_sign_again(&self) -> Result<(), &'static str> {
        if self.is_token() {
            return Err("it sends a static token, which signs nothing");
        }
        if self.body_keys().is_empty() { Ok(()) } else { Err("its signature is inside the body") }
    }

    /// Whether a request with these headers has this proof too, beside an earlier one of its vendor.
    fn is_sent_too(&self, _headers: &HeaderMap) -> bool {
        false
    }

    /// What the URL's query must become before this body can be signed, if it must change.
    fn query_to_sign(&self, _query: &str, _headers: &HeaderMap, _body: &[u8]) -> Option<String> {
        None
    }
}

/// Why a proof cannot be made again.
pub(crate) const PRIVATE_KEY: &str = "it signs with a private key that only the vendor has";

/// A request to be verified, with what the source knows about it.
pub(crate) struct Check<'a> {
    pub request: &'a Request<'a>,
    /// The source's public URL; empty unless the vendor signs it.
    pub url: &'a str,
    pub window: Window,
    pub account: &'a Account,
    /// What has been fetched from [`Proof::key_url`].
    pub public_keys: Option<&'a PublicKeys>,
    /// The request was kept, so a token or password in it has been replaced by its digests.
    pub reads_digests: bool,
}

/// What a proof has shown.
#[derive(Default)]
pub(crate) struct Passed {
    /// The matching secret's place in the source's list, unless the key was the vendor's own.
    pub secret: Option<usize>,
    pub signed_at: Option<Timestamp>,
    /// Present if the signature leaves the event out.
    pub nonce: Option<Nonce>,
}

impl Passed {
    pub fn at(self, signed_at: Timestamp) -> Passed {
        Passed { signed_at: Some(signed_at), ..self }
    }
}

/// Those of a source's secrets that have the form a proof needs, each with its place in the source's list.
pub(crate) struct Keyring(Vec<(usize, Key)>);

impl Keyring {
    /// `None` if the proof needs a secret, and none has this form.
    pub fn of(form: KeyForm, secrets: &[Secret]) -> Option<Keyring> {
        let keys = secrets.iter().enumerate().filter_map(|(place, secret)| Some((place, form.key(secret)?)));
        Some(Keyring(keys.collect())).filter(|keys| !keys.0.is_empty() || matches!(form, KeyForm::None))
    }

    /// Passes with the first secret for which `test` holds.
    pub fn find(&self, test: impl Fn(&Key) -> bool) -> Result<Passed, Refusal> {
        self.find_map(|key| test(key).then_some(())).map(|(passed, ())| passed)
    }

    /// Passes with the first secret for which `open` gives something.
    pub fn find_map<T>(&self, open: impl Fn(&Key) -> Option<T>) -> Result<(Passed, T), Refusal> {
        let passed =
            |(place, key): &(usize, Key)| Some((Passed { secret: Some(*place), ..Passed::default() }, open(key)?));
        self.0.iter().find_map(passed).ok_or(Refusal::WrongSignature)
    }
}
