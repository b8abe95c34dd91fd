//! Decides what a request is: an event, a handshake, or something to refuse.

use std::borrow::Cow;
use std::time::Duration;

use http::{HeaderMap, Method};
use jiff::Timestamp;

use crate::clock::Window;
use crate::exchange::Request;
use crate::field::{Field, Values};
use crate::gzip::{self, Gzip};
use crate::identity::{Identity, digest_id};
use crate::proof::interface::{Check, Keyring, Passed, Proof};
use crate::refusal::Refusal;
use crate::secret::{Keys, Secret};
use crate::unsigned_id::{self, Signed};
use crate::verified::{Outcome, Verified};
use crate::verifier::Verifier;
use crate::{broken_json, json};

/// The longest query that is stored with an event. API Gateway passes no more than 10 KiB.
const LONGEST_QUERY: usize = 16 * 1024;

impl Verifier {
    /// Verifies a request and finds its identity. `now` is the time at which it arrived.
    pub fn receive<'a>(&self, request: &Request<'a>, keys: &Keys, now: Timestamp) -> Outcome<'a> {
        let vendor = &*self.declared;
        let query = self.without_token(request.query);
        if let Some(answer) = vendor.handshake.answer_unsigned(&Request { query: &query, ..*request }, keys) {
            return answer.map_or_else(Outcome::Refused, Outcome::Handshake);
        }
        let (passed, mut body) = match self.open(request, keys.secrets, now) {
            Ok(opened) => opened,
            Err(refusal) => return Outcome::Refused(refusal),
        };
        let Passed { secret: secret_index, signed_at, mut nonce } = passed;
        let mut headers = self.selection.read(vendor, request);
        headers.extend(gzip::encoding_left(request, &body));
        for key in self.token_keys() {
            body = broken_json::replace_strings(&body, key, |_| Vec::new()).into();
        }
        let batch = self.batch_identity(&body);
        let is_batch = batch.is_some();
        let identity = if let Some(identity) = batch {
            identity
        } else if vendor.batch.is_some_and(|batch| batch.holds_several(&body)) {
            Identity::default()
        } else {
            let unused = Secret::unused();
            let secret = secret_index.map_or(&unused, |index| &keys.secrets[index]);
            let values = match request.method == Method::GET && body.is_empty() {
                true => Values::read_query(&self.fields, request.headers, &query),
                false => vendor.naming.read(&self.fields, request.headers, &body),
            };
            if let Some(reply) = vendor.handshake.answer_signed(&values, secret) {
                return Outcome::Handshake(reply);
            }
            let identity = vendor.naming.identify(&values, &body);
            if let (None, Some(at)) = (&nonce, signed_at) {
                let body = if self.gzip == Some(Gzip::SignedPlain) { &*body } else { request.body };
                let signed = Signed { secret, at, body };
                nonce = unsigned_id::nonce(vendor, &values, identity.id.as_deref(), signed, now);
            }
            identity
        };
        let query = Some(query).filter(|query| !query.is_empty());
        let event = Verified { body, identity, secret_index, headers, query, is_batch, nonce };
        match self.fault(&event) {
            Some((cause, reason)) => Outcome::Unidentified { cause, reason, event },
            None => Outcome::Event(event),
        }
    }

    /// Tries each of the vendor's proofs on the body as given.
    pub(crate) fn authenticate(
        &self,
        request: &Request,
        secrets: &[Secret],
        now: Timestamp,
    ) -> Result<Passed, Refusal> {
        let window = Window { now, tolerance: self.declared.tolerance, retries: self.retry_window(request) };
        let (account, public_keys) = (&self.options.account, self.public_keys.as_deref());
        let check = Check { request, url: &self.url, window, account, public_keys, reads_digests: self.reads_digests };
        let mut furthest: Option<Refusal> = None;
        for proof in &self.declared.proofs {
            // Svix has two sets of headers. The id that names the event must be the one that was signed.
            if proof.id_header().is_some_and(|name| self.has_other_id(request, name)) {
                furthest.get_or_insert(Refusal::malformed("the request has two different ids"));
                continue;
            }
            let Some(keys) = Keyring::of(proof.key_form(), secrets) else { continue };
            match proof.verify(&check, &keys).map_err(|refusal| name_broken_json(&**proof, request, refusal)) {
                Ok(passed) => return self.admit_body(request).map(|()| passed),
                Err(refusal) if furthest.as_ref().is_none_or(|f| refusal.progress() > f.progress()) => {
                    furthest = Some(refusal);
                }
                Err(_) => {}
            }
        }
        Err(furthest.unwrap_or_else(|| Refusal::UnusableSecret(self.secret_rule())))
    }

    /// Refuses a signed body that names another account, or that a handshake could have been made to sign.
    fn admit_body(&self, request: &Request) -> Result<(), Refusal> {
        if self.declared.sends_only_json && !json::is_container(request.body) {
            return Err(Refusal::malformed("the body is not JSON, as this vendor's always is"));
        }
        for setting in &self.declared.account {
            let Some(field) = setting.field else { continue };
            let named = Field::declared(field).read(request.headers, &broken_json::readable(request.body));
            self.options.account.admit(setting.key, named.as_deref())?;
        }
        Ok(())
    }

    /// How old this request's signed time may be on account of the vendor's retries.
    fn retry_window(&self, request: &Request) -> Duration {
        let may_be_retry = self.declared.retry_mark.as_ref().is_none_or(|mark| {
            let fields: Vec<_> = mark.reads().cloned().collect();
            mark.holds(&Values::read(&fields, request.headers, request.body))
        });
        if may_be_retry { self.declared.retry_window } else { Duration::ZERO }
    }

    /// Whether another of the vendor's signed id headers disagrees with this one.
    fn has_other_id(&self, request: &Request, name: &str) -> bool {
        let Some(id) = request.headers.get(name) else { return false };
        let mut others = self.declared.proofs.iter().filter_map(|proof| proof.id_header());
        others.any(|other| request.headers.get(other).is_some_and(|other| other != id))
    }

    /// Authenticates the request, and inflates its body before or after that as the source says.
    fn open<'a>(
        &self,
        request: &Request<'a>,
        secrets: &[Secret],
        now: Timestamp,
    ) -> Result<(Passed, Cow<'a, [u8]>), Refusal> {
        if !gzip::is_compressed(request) {
            return Ok((self.authenticate(request, secrets, now)?, request.body.into()));
        }
        if self.gzip == Some(Gzip::SignedPlain) {
            let plain = gzip::inflate(request.body)?;
            return Ok((self.authenticate(&Request { body: &plain, ..*request }, secrets, now)?, plain.into()));
        }
        match self.authenticate(request, secrets, now) {
            Ok(passed) => Ok((passed, gzip::inflate(request.body)?.into())),
            Err(Refusal::WrongSignature) if self.gzip.is_none() => Err(Refusal::Gzip(
                "the body is compressed, and the signature does not match its compressed bytes: \
                 if the sender signs before compressing, set gzip = \"signed-plain\"",
            )),
            Err(refusal) => Err(refusal),
        }
    }

    /// A batch's own identity, or `None` if this body is a single event.
    ///
    /// Equal bodies are the same events only if every item has an id. An item's qualifier is absent or a JSON array, so
    /// none can equal this one.
    fn batch_identity(&self, body: &[u8]) -> Option<Identity> {
        let mut identity = Identity::default();
        if self.items(body)?.all(|item| item.identity.id.is_some()) {
            (identity.id, identity.qualifier) = (Some(digest_id(body)), Some("batch".to_owned()));
        }
        // A type that is in the envelope is the whole batch's too.
        let types = &self.declared.naming.event_type;
        if json::content(body).starts_with(b"{")
            && types.iter().flat_map(|rule| &rule.fields).all(|field| field.steps().len() == 1)
        {
            identity.event_type = self.identify(&HeaderMap::new(), body).event_type;
        }
        Some(identity)
    }

    /// Why an authentic request cannot be taken as it is: a fixed word, and the reason.
    fn fault(&self, event: &Verified) -> Option<(&'static str, String)> {
        if event.query().is_some_and(|query| query.len() > LONGEST_QUERY) {
            return Some(("long_query", "the request is authentic, but its query is longer than 16 KiB".to_owned()));
        }
        let naming = &self.declared.naming;
        if event.identity.id.is_some() || event.is_batch || !naming.id_required {
            return None;
        }
        let places: Vec<_> = naming.id.iter().flat_map(|rule| &rule.fields).collect();
        let is_in_body = places.iter().any(|field| field.header().is_none());
        if let Some(fault) = broken_json::fault(&event.body).filter(|_| is_in_body) {
            return Some(("broken_json", format!("the request is authentic, but its body is broken JSON: {fault}")));
        }
        let places: Vec<_> = places.into_iter().map(Field::to_string).collect();
        Some(("missing_id", format!("the request is authentic, but has no event id at {}", places.join(", "))))
    }
}

/// If a proof inside the body cannot be read because the JSON is broken, that is the reason to give.
fn name_broken_json(proof: &dyn Proof, request: &Request, refusal: Refusal) -> Refusal {
    match refusal {
        Refusal::MissingSignature(_) | Refusal::MalformedSignature(_) if !proof.body_keys().is_empty() => {
            broken_json::fault(request.body).map_or(refusal, Refusal::BrokenJson)
        }
        refusal => refusal,
    }
}
