//! Senders that cannot sign, and send the secret itself.

use percent_encoding::percent_decode;

use super::interface::{Check, Keyring, Passed, Proof};
use crate::crypto::{hmac_sha256, sha256_hex};
use crate::encoding::Encoding::{Base64, Hex};
use crate::form;
use crate::key::{Key, KeyForm};
use crate::message::{Headers, Message, SignError};
use crate::refusal::Refusal;
use crate::secret::same_secret;

const AUTHORIZATION: &str = "authorization";
/// The header in which a server hands on the token that it has taken from the end of a request's path.
pub const PATH_TOKEN: &str = "hookhaven-path-token";
/// How a value starts once [`digests`] has replaced it.
const DIGESTS: &str = "salted-digests ";

/// What a request presents, in each way that it can be read: the secret itself, or else its digest.
pub(crate) struct Presented {
    whole: Option<Vec<u8>>,
    bearer: Option<Vec<u8>>,
    basic: Option<Vec<u8>>,
    /// Present when the readings are digests.
    salt: Option<Vec<u8>>,
}

impl Presented {
    /// The flag says that the request was kept, so that the value may be digests.
    pub fn of(value: &str, reads_digests: bool) -> Presented {
        let Some(digests) = value.strip_prefix(DIGESTS).filter(|_| reads_digests) else {
            return Presented::plain(value);
        };
        let mut parts = digests.split(' ').map(|part| Hex.decode(part));
        let mut next = || parts.next().flatten();
        Presented { salt: Some(next().unwrap_or_default()), whole: next(), bearer: next(), basic: next() }
    }

    /// Whether the whole value is this secret.
    pub fn is(&self, secret: &[u8]) -> bool {
        self.matches(self.whole.as_deref(), secret)
    }

    fn plain(value: &str) -> Presented {
        let after = |scheme: &str| {
            let (given, rest) = value.split_once(' ')?;
            given.eq_ignore_ascii_case(scheme).then(|| rest.trim_start())
        };
        Presented {
            whole: Some(value.into()),
            bearer: after("Bearer").map(Vec::from),
            basic: after("Basic").and_then(|encoded| Base64.decode(encoded)),
            salt: None,
        }
    }

    fn matches(&self, reading: Option<&[u8]>, secret: &[u8]) -> bool {
        reading.is_some_and(|reading| match &self.salt {
            Some(salt) => same_secret(&hmac_sha256(salt, &[secret]), reading),
            None => same_secret(secret, reading),
        })
    }
}

/// Where the secret is.
pub(crate) enum Token {
    /// In `Authorization`, after `Bearer`.
    Bearer,
    /// In this header, bare or after `Bearer`.
    Header(String),
    /// In `Authorization`, as a user name and a password.
    Basic,
    /// In this parameter of the query.
    Query(String),
}

impl Token {
    pub fn in_header(name: &str) -> Token {
        Token::Header(name.to_owned())
    }

    fn header_name(&self) -> &str {
        if let Token::Header(name) = self { name } else { AUTHORIZATION }
    }
}

impl Proof for Token {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let request = check.request;
        let value = match self {
            Token::Query(name) => form::encoded_value(request.query.as_bytes(), name)
                .map(unescaped)
                .ok_or_else(|| Refusal::MissingSignature(format!("`{name}` in its query")))?,
            Token::Header(name) if name == PATH_TOKEN => request
                .header(name)
                .map(str::to_owned)
                .ok_or_else(|| Refusal::MissingSignature("token at the end of its path".to_owned()))?,
            _ => request.required(self.header_name())?.to_owned(),
        };
        let presented = Presented::of(&value, check.reads_digests);
        let (readings, fault) = match self {
            Token::Bearer => ([&presented.bearer, &None], "does not start with `Bearer`"),
            Token::Header(_) | Token::Query(_) => ([&presented.bearer, &presented.whole], "holds no token"),
            Token::Basic => ([&presented.basic, &None], "is not `Basic` and base64"),
        };
        if readings == [&None, &None] {
            return Err(Refusal::malformed(format!("the {} header {fault}", self.header_name())));
        }
        keys.find(|key| readings.iter().any(|reading| presented.matches(reading.as_deref(), &key.bytes)))
    }

    fn describe(&self) -> String {
        match self {
            Token::Bearer => "The secret itself, in `authorization` after `Bearer`".into(),
            Token::Header(name) | Token::Query(name) => format!("The secret itself, in `{name}`"),
            Token::Basic => "The user name and password themselves, in `authorization`".into(),
        }
    }

    fn key_form(&self) -> KeyForm {
        if let Token::Basic = self { KeyForm::UserAndPassword } else { KeyForm::Text }
    }

    fn header(&self) -> Option<&str> {
        self.parameter().is_none().then(|| self.header_name())
    }

    fn parameter(&self) -> Option<&str> {
        if let Token::Query(name) = self { Some(name) } else { None }
    }

    fn is_token(&self) -> bool {
        true
    }

    fn sign(&self, key: &Key, _: &Message) -> Result<Headers, SignError> {
        let text = String::from_utf8_lossy(&key.bytes);
        let value = match self {
            Token::Bearer => format!("Bearer {text}"),
            Token::Query(_) => return Ok(Vec::new()),
            Token::Header(_) => text.into_owned(),
            Token::Basic => format!("Basic {}", Base64.encode(&key.bytes)),
        };
        Ok(vec![(self.header_name().to_owned(), value)])
    }
}

/// A token as a URL holds it. A `+` stays one, since tokens in base64 are pasted into URLs as they are.
pub(crate) fn unescaped(value: &[u8]) -> String {
    percent_decode(value).decode_utf8_lossy().into_owned()
}

/// What is stored in place of a token. It has every reading, since the source's settings may be what is wrong.
pub(crate) fn digests(value: &str, salt: &str) -> String {
    let salt = &sha256_hex(salt.as_bytes()).into_bytes()[..16];
    let Presented { whole, bearer, basic, .. } = Presented::plain(value);
    let digest = |reading: Option<Vec<u8>>| reading.map_or("-".into(), |text| Hex.encode(&hmac_sha256(salt, &[&text])));
    format!("{DIGESTS}{} {}", Hex.encode(salt), [whole, bearer, basic].map(digest).join(" "))
}

pub(crate) fn is_digests(value: &str) -> bool {
    value.starts_with(DIGESTS.trim_end())
}
