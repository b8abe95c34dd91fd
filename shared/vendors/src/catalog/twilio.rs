//! Twilio signs the URL and a form's sorted fields. Any other body is vouched for by its digest in the URL.

use http::HeaderMap;

use super::prelude::*;
use crate::crypto::sha256_hex;
use crate::exchange::url_parts;
use crate::{form, json};

const HEADER: &str = "x-twilio-signature";
const DIGEST_PARAMETER: &str = "bodySHA256";
const SETTINGS: &str = "x-twilio-webhooks-signature-settings";

const REQUEST_FIELDS: [&str; 4] = ["/SmsStatus", "/MessageSid", "/Body", "/CallStatus"];
/// Each is only in a callback that reports something.
const CALLBACK_FIELDS: [&str; 5] =
    ["/MessageStatus", "/EventType", "/CallbackSource", "/StatusCallbackEvent", "/TranscriptionStatus"];

pub(super) fn declare(v: Vendor) -> Vendor {
    Vendor { sends_by_get: true, ..v }
        .proof(SignedUrl)
        .maybe_id("header:i-twilio-idempotency-token")
        .maybe_id(Rule::join(&["/MessageSid", "/MessageStatus"]))
        .maybe_id(Rule::join(&["/MessageSid", "/SmsStatus"]))
        .awaits_reply(15, &[&REQUEST_FIELDS[..], &CALLBACK_FIELDS].concat(), asks_for_twiml)
        .success(Reply::ok("text/xml", r#"<?xml version="1.0" encoding="UTF-8"?><Response/>"#))
        .headers(&["x-twilio-*", "i-twilio-*", "x-home-region", SETTINGS])
        .example_form("delivered", r#"{"MessageSid":"SM$ID","MessageStatus":"$TYPE","To":"+15005550006"}"#)
        .about("Twilio", Library("npm `twilio` 6.3.1"))
        .secret("The account's auth token, or a shared key")
        .retries(
            "One, if the connection fails. **A 5xx is not retried** unless the URL at Twilio ends in \
             `#rc=3&rp=ct,rt,5xx`",
        )
        .remarks(
            "Set [`reply_from`](replies.md) to answer messages and steer calls. Without it the reply is empty TwiML. A \
             GET is an event too, whose content is its query.",
        )
}

/// An incoming message does, and so does each step of a call that is going on.
fn asks_for_twiml(values: &Values) -> bool {
    let has = |field: &&str| values.at(field).is_some();
    let is_in_call = matches!(values.at("/CallStatus"), Some("queued" | "ringing" | "in-progress"));
    matches!(values.at("/SmsStatus"), Some("receiving" | "received"))
        || ((is_in_call || ["/MessageSid", "/Body"].iter().all(has)) && !CALLBACK_FIELDS.iter().any(has))
}

struct SignedUrl;

impl Proof for SignedUrl {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let request = check.request;
        let given = request.required(HEADER)?;
        let algorithm = algorithm(request.header(SETTINGS).unwrap_or_default())?;
        let name = algorithm.name();
        let malformed = || Refusal::malformed(format!("the {HEADER} header holds no {name} signature in base64"));
        let signature = [algorithm.decode(Base64, given).ok_or_else(malformed)?];
        let fields = signed_fields(request)?;
        let urls = with_and_without_port(check.url).map(|base| request.url(&base));
        keys.find(|key| urls.iter().any(|url| algorithm.verify(key, &[url.as_bytes(), &fields], &signature)))
    }

    fn describe(&self) -> String {
        format!("HMAC-SHA1 or HMAC-SHA256 of the URL and a form's sorted fields, in `{HEADER}`")
    }

    fn unsigned(&self) -> Option<&'static str> {
        Some("The order of a form's fields")
    }

    fn header(&self) -> Option<&str> {
        Some(HEADER)
    }

    fn signs_url(&self) -> bool {
        true
    }

    fn sign(&self, key: &Key, message: &Message) -> Result<Headers, SignError> {
        let (_, request) = message.as_received();
        let fields = signed_fields(&request).map_err(|_| {
            SignError::Unsupported("Twilio signs only a form, or a body whose SHA-256 is in the URL as `bodySHA256`")
        })?;
        let algorithm = algorithm(request.header(SETTINGS).unwrap_or_default())
            .map_err(|_| SignError::Unsupported("Twilio named an unknown algorithm"))?;
        let signature = algorithm.sign(key, &[message.url.as_bytes(), &fields]).ok_or(SignError::PublicKey)?;
        Ok(vec![(HEADER.to_owned(), Base64.encode(&signature))])
    }

    fn query_to_sign(&self, query: &str, headers: &HeaderMap, body: &[u8]) -> Option<String> {
        let is_digest = |pair: &str| form::value(pair.as_bytes(), DIGEST_PARAMETER).is_some();
        let is_form = body.is_empty() || (form::is_form(headers) && !json::is_container(body));
        if is_form && !query.split('&').any(is_digest) {
            return None;
        }
        // The digest that came with the event is that of the bytes before they were inflated.
        let digest = format!("{DIGEST_PARAMETER}={}", sha256_hex(body));
        let others = query.split('&').filter(|pair| !pair.is_empty() && !is_digest(pair));
        Some(others.chain([digest.as_str()]).collect::<Vec<_>>().join("&"))
    }
}

fn algorithm(settings: &str) -> Result<Algorithm, Refusal> {
    match settings.split(',').find_map(|item| item.trim().strip_prefix("algorithm=")) {
        None | Some("HMAC_SHA1") => Ok(HmacSha1),
        Some("HMAC_SHA256") => Ok(HmacSha256),
        Some(_) => Err(Refusal::malformed(format!("the {SETTINGS} header names an unknown algorithm"))),
    }
}

/// What follows the URL in the signed content.
fn signed_fields(&Request { query, headers, body, .. }: &Request) -> Result<Vec<u8>, Refusal> {
    if let Some(digest) = form::value(query.as_bytes(), DIGEST_PARAMETER) {
        let intact = digest.eq_ignore_ascii_case(sha256_hex(body).as_bytes());
        return if intact { Ok(Vec::new()) } else { Err(Refusal::WrongSignature) };
    }
    if !body.is_empty() && !form::is_form(headers) {
        let fault = format!("the body is not a form, and the URL has no {DIGEST_PARAMETER} to vouch for it");
        return Err(Refusal::malformed(fault));
    }
    let too_many = || Refusal::malformed(format!("the form has more than {} fields", form::MOST_FIELDS));
    let mut fields = form::sorted(body).ok_or_else(too_many)?;
    fields.dedup();
    Ok(form::joined(fields))
}

/// Twilio signs the port for some callbacks and not for others.
fn with_and_without_port(url: &str) -> [String; 2] {
    let (scheme, authority, path) = url_parts(url);
    let (host, port) = (authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()))
        .unwrap_or((authority, if scheme == "http" { "80" } else { "443" }));
    [format!("{scheme}://{host}{path}"), format!("{scheme}://{host}:{port}{path}")]
}
