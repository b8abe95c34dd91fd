//! A signature in a header, over a template of the request's parts. The `hmac` vendor exposes this in the config.

use http::HeaderMap;
use jiff::Timestamp;

use super::interface::{Check, Keyring, PRIVATE_KEY, Passed, Proof};
use super::template::{Build, Content, Part, Template};
use crate::clock::TimeFormat;
use crate::crypto::{Algorithm, sha256_hex};
use crate::encoding::Encoding;
use crate::exchange::Request;
use crate::field::Field;
use crate::identity::Nonce;
use crate::key::{Key, KeyForm};
use crate::message::{Headers, Message, SignError};
use crate::refusal::Refusal;
use crate::secret::Secret;
use crate::{broken_json, edit};

/// DocuSign sends up to 100. Each costs only a comparison.
const MOST_MACS: usize = 128;
/// Each of these costs a pass over the body.
const MOST_PUBLIC_KEY_SIGNATURES: usize = 8;

#[derive(Clone)]
pub(crate) struct Scheme {
    pub header: String,
    /// The header's name ends in `-1`, and further signatures come in `-2` and so on.
    pub numbered: bool,
    /// What precedes each signature in the header.
    pub prefix: String,
    pub encoding: Encoding,
    pub algorithm: Algorithm,
    pub key: KeyForm,
    pub signed: Template,
    pub time: Option<(TimePlace, TimeFormat)>,
    /// The header that holds [`Part::Id`].
    pub id_header: Option<String>,
    /// The header that holds [`Part::Salt`].
    pub salt_header: Option<&'static str>,
    /// Whether a request with these headers has this signature too, beside an earlier one of its vendor.
    pub is_sent_too: fn(&HeaderMap) -> bool,
}

#[derive(Clone)]
pub(crate) enum TimePlace {
    Header(String),
    /// An item of the signature header, which is written as `name`, the time, `separator` and the signature.
    Item {
        name: &'static str,
        separator: &'static str,
    },
    /// An item that follows the signature, and is written after `separator` and `name`.
    LastItem {
        name: &'static str,
        separator: &'static str,
    },
    /// A number in the body, which is signed as a whole.
    Body(Field),
}

impl Scheme {
    /// HMAC-SHA256 of the body, keyed with the secret's text: what most vendors do, and what the rest vary.
    pub fn new(header: &str, prefix: &str, encoding: Encoding) -> Scheme {
        Scheme {
            header: header.to_owned(),
            numbered: false,
            prefix: prefix.to_owned(),
            encoding,
            algorithm: Algorithm::HmacSha256,
            key: KeyForm::Text,
            signed: Template { parts: vec![Part::Body], build: None },
            time: None,
            id_header: None,
            salt_header: None,
            is_sent_too: |_| false,
        }
    }

    pub fn signs(self, template: &'static str) -> Scheme {
        Scheme { signed: Template::parse(template).expect("a declared template is well formed"), ..self }
    }

    /// Has `build` make the signed content from the parts that the template names.
    pub fn built_by(mut self, build: Build) -> Scheme {
        self.signed.build = Some(build);
        self
    }

    pub fn time_in(self, header: &str, format: TimeFormat) -> Scheme {
        Scheme { time: Some((TimePlace::Header(header.to_owned()), format)), ..self }
    }

    pub fn time_item(self, name: &'static str, separator: &'static str, format: TimeFormat) -> Scheme {
        Scheme { time: Some((TimePlace::Item { name, separator }, format)), ..self }
    }

    pub fn id_in(self, header: &str) -> Scheme {
        Scheme { id_header: Some(header.to_owned()), ..self }
    }

    pub fn nonce_in(self, header: &'static str) -> Scheme {
        Scheme { salt_header: Some(header), ..self }
    }

    pub fn keyed(self, algorithm: Algorithm, key: KeyForm) -> Scheme {
        Scheme { algorithm, key, ..self }
    }

    /// One signature with its prefix.
    pub fn signature(&self, key: &Key, content: &Content) -> Result<String, SignError> {
        if !self.algorithm.is_shared_key() && key.pair.is_none() {
            return Err(SignError::PublicKey);
        }
        let pieces = self.signed.fill(content).ok_or(SignError::Unsupported("this vendor signs no such body"))?;
        let signature = self.algorithm.sign(key, &pieces).ok_or(SignError::PublicKey)?;
        Ok(format!("{}{}", self.prefix, self.encoding.encode(&signature)))
    }

    /// The headers of [`Proof::sign`], or none if the secret cannot make them.
    pub fn sign_if_able(&self, secret: &Secret, message: &Message) -> Headers {
        self.key.key(secret).and_then(|key| self.sign(&key, message).ok()).unwrap_or_default()
    }

    /// Every well-formed signature. Anything else in the header is ignored, since vendors add items over time.
    fn signatures(&self, request: &Request) -> Result<Vec<Vec<u8>>, Refusal> {
        let most = if self.algorithm.is_shared_key() { MOST_MACS } else { MOST_PUBLIC_KEY_SIGNATURES };
        let further = request.headers.keys().map(|name| name.as_str());
        let further = further.filter(|name| self.is_numbered(name) && *name != self.header);
        let signatures: Vec<_> = (std::iter::once(self.header.as_str()).chain(further))
            .flat_map(|name| self.items(request, name, &self.prefix))
            .filter_map(|text| self.algorithm.decode(self.encoding, text))
            .take(most + 1)
            .collect();
        if signatures.is_empty() {
            let (algorithm, encoding) = (self.algorithm.name(), self.encoding.name());
            let after = if self.prefix.is_empty() { String::new() } else { format!(" after `{}`", self.prefix) };
            return Err(self.malformed(&format!("holds no {algorithm} signature in {encoding}{after}")));
        }
        if signatures.len() > most {
            return Err(self.malformed(&format!("holds more than {most} signatures")));
        }
        Ok(signatures)
    }

    fn is_numbered(&self, name: &str) -> bool {
        self.numbered && name.starts_with(self.header.trim_end_matches('1'))
    }

    /// The items of a header that start with `prefix`, without it. Proxies split, join and pad these lists, so any of
    /// the usual separators divides items, unless the signature's prefix has it (as `v1,` does).
    fn items<'a>(&'a self, request: &Request<'a>, header: &str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let divides = |c: char| matches!(c, ',' | ';' | ' ' | '\t');
        (request.headers.get_all(header).into_iter())
            .filter_map(|value| str::from_utf8(value.as_bytes()).ok())
            .flat_map(move |value| value.split(move |c| divides(c) && !self.prefix.contains(c)))
            .filter_map(move |item| item.trim().strip_prefix(prefix)?.split(divides).next())
    }

    fn malformed(&self, fault: &str) -> Refusal {
        Refusal::malformed(format!("the {} header {fault}", self.header))
    }
}

impl Proof for Scheme {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let request = check.request;
        request.required(&self.header)?;
        let signatures = self.signatures(request)?;
        let time = match &self.time {
            Some((TimePlace::Header(name), _)) => request.required(name)?,
            Some((TimePlace::Item { name, .. } | TimePlace::LastItem { name, .. }, _)) => {
                (self.items(request, &self.header, name).next())
                    .ok_or_else(|| self.malformed(&format!("has no `{name}` timestamp")))?
            }
            Some((TimePlace::Body(_), _)) | None => "",
        };
        let id = self.id_header.as_deref().map_or(Ok(""), |name| request.required(name))?;
        let salt = self.salt_header.map_or(Ok(""), |name| request.required(name))?;
        let pieces = self.signed.fill(&Content { request, url: check.url, time, id, salt });
        let pieces = pieces.ok_or_else(|| self.malformed("cannot vouch for a request of this form"))?;
        let passed = keys.find(|key| self.algorithm.verify(key, &pieces, &signatures))?;
        let signed_at = match &self.time {
            Some((TimePlace::Body(field), format)) => check.window.admit(&time_in_body(field, request)?, *format)?,
            Some((_, format)) => check.window.admit(time, *format)?,
            None => return Ok(passed),
        };
        let nonce = (!self.signed.has(Part::Body)).then(|| {
            Nonce::of(&pieces.iter().map(AsRef::as_ref).collect::<Vec<&[u8]>>().concat(), request.body)
                .shared_if_fresh(signed_at, check.window.now)
        });
        Ok(Passed { nonce, ..passed.at(signed_at) })
    }

    fn unsigned(&self) -> Option<&'static str> {
        (!self.signed.has(Part::Body)).then_some("The body, so after a minute a signature is bound to its first body")
    }

    fn describe(&self) -> String {
        let inside = match &self.time {
            Some((TimePlace::Body(field), _)) => format!(", with its time at `{field}`"),
            _ => String::new(),
        };
        let (algorithm, signed, key) = (self.algorithm.name(), self.signed.describe(), self.key.describe());
        format!("{algorithm} of `{signed}`{inside}, in `{}`; the secret is {key}", self.header)
    }

    fn key_form(&self) -> KeyForm {
        self.key
    }

    fn header(&self) -> Option<&str> {
        Some(&self.header)
    }

    fn time_header(&self) -> Option<&str> {
        if let Some((TimePlace::Header(name), _)) = &self.time { Some(name) } else { None }
    }

    fn id_header(&self) -> Option<&str> {
        self.id_header.as_deref()
    }

    fn reads(&self, name: &str) -> bool {
        self.header == name
            || self.time_header() == Some(name)
            || self.salt_header == Some(name)
            || self.is_numbered(name)
    }

    fn signs_url(&self) -> bool {
        self.signed.has(Part::Url)
    }

    fn signs_time(&self) -> bool {
        self.time.is_some()
    }

    fn sign(&self, key: &Key, message: &Message) -> Result<Headers, SignError> {
        let time = self.time.as_ref().map(|(_, format)| format.write(message.now)).unwrap_or_default();
        let (url, request) = message.as_received();
        let salt =
            self.salt_header.map(|_| sha256_hex(format!("{}{}", message.id, message.now).as_bytes())[..20].to_owned());
        let content =
            Content { request: &request, url, time: &time, id: message.id, salt: salt.as_deref().unwrap_or_default() };
        let mut value = self.signature(key, &content)?;
        let mut headers = Vec::from_iter(self.id_header.clone().map(|name| (name, message.id.to_owned())));
        headers.extend(self.salt_header.map(str::to_owned).zip(salt));
        match &self.time {
            Some((TimePlace::Header(name), _)) => headers.push((name.clone(), time)),
            Some((TimePlace::Item { name, separator }, _)) => value = format!("{name}{time}{separator}{value}"),
            Some((TimePlace::LastItem { name, separator }, _)) => value = format!("{value}{separator}{name}{time}"),
            Some((TimePlace::Body(_), _)) | None => {}
        }
        headers.push((self.header.clone(), value));
        Ok(headers)
    }

    fn sign_inside(&self, _: &Key, body: Vec<u8>, now: Timestamp) -> Result<Vec<u8>, SignError> {
        let Some((TimePlace::Body(field), _)) = &self.time else { return Ok(body) };
        edit::object(&body, |object| {
            *edit::value_at(object, field) = now.as_millisecond().into();
            Ok(())
        })
    }

    fn can_sign_again(&self) -> Result<(), &'static str> {
        match &self.time {
            Some((TimePlace::Body(_), _)) => Err("its signed time is inside the body"),
            _ if !self.algorithm.is_shared_key() => Err(PRIVATE_KEY),
            _ => Ok(()),
        }
    }

    fn is_sent_too(&self, headers: &HeaderMap) -> bool {
        (self.is_sent_too)(headers)
    }
}

/// The body has been verified, so if its JSON is broken, the last value under the field's name will do.
fn time_in_body(field: &Field, request: &Request) -> Result<String, Refusal> {
    if let Some(time) = field.read(request.headers, request.body) {
        return Ok(time);
    }
    let missing = || Refusal::malformed(format!("the body has no timestamp at {field}"));
    let fault = broken_json::fault(request.body).ok_or_else(missing)?;
    let found = field.steps().last().and_then(|key| broken_json::after_key(request.body, key).last());
    found.and_then(broken_json::first_value).map(|time| time.get().to_owned()).ok_or(Refusal::BrokenJson(fault))
}
