//! A JSON Web Token in a header. Its algorithm is fixed for each vendor, and is never taken from the token.

use jiff::Timestamp;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::interface::{Check, Keyring, PRIVATE_KEY, Passed, Proof};
use crate::account::Account;
use crate::encoding::Encoding;
use crate::exchange::Request;
use crate::key::{Key, KeyForm};
use crate::message::{Headers, Message, SignError};
use crate::refusal::Refusal;

/// How long a token that the gateway makes is valid, in seconds.
const LIFE: i64 = 300;

/// The claim that holds the URL, and what the URL becomes there.
type UrlClaim = (&'static str, fn(&str) -> String);

pub(crate) struct Jwt {
    pub header: &'static str,
    /// What the vendor writes before the token.
    pub prefix: &'static str,
    pub algorithms: &'static [Algorithm],
    /// Where the vendor publishes its keys. Without this, the source's secret is the key.
    pub key_set: Option<&'static str>,
    /// With none, the issuer is the customer's own API key, and the secret vouches for it.
    pub issuers: &'static [&'static str],
    /// The claim that holds the body's SHA-256.
    pub body_claim: Option<(&'static str, Encoding)>,
    pub url_claim: Option<UrlClaim>,
    pub time: JwtTime,
    /// Checks the claims that name the account.
    pub admit: fn(&Value, &Account) -> Result<(), Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JwtTime {
    None,
    /// `iat` is the signed time.
    Issued,
    /// It is valid from `nbf` or `iat` until `exp`, and the tolerance is added at both ends.
    Expiry,
}

impl Jwt {
    /// HS256 under the source's secret, over claims that hold the body's digest.
    pub fn new(
        header: &'static str,
        issuers: &'static [&'static str],
        body_claim: &'static str,
        encoding: Encoding,
    ) -> Jwt {
        Jwt {
            header,
            prefix: "",
            algorithms: &[Algorithm::HS256],
            key_set: None,
            issuers,
            body_claim: Some((body_claim, encoding)),
            url_claim: None,
            time: JwtTime::Expiry,
            admit: |_, _| Ok(()),
        }
    }

    /// The token, and its header, which nothing has verified yet.
    fn token<'a>(&self, request: &Request<'a>) -> Result<(&'a str, Header), Refusal> {
        let value = request.required(self.header)?;
        let after_bearer = value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = after_bearer.map_or(value, |(_, token)| token.trim_start());
        let header = jsonwebtoken::decode_header(token).ok().filter(|header| self.algorithms.contains(&header.alg));
        let fault = || format!("the {} header holds no {:?} token", self.header, self.algorithms[0]);
        Ok((token, header.ok_or_else(|| Refusal::malformed(fault()))?))
    }

    /// A digest may be absent only where there is no body.
    fn covers(&self, claims: &Value, check: &Check) -> bool {
        let body = check.request.body;
        let covers_body = self.body_claim.is_none_or(|(name, encoding)| match claims[name].as_str() {
            Some(digest) if !digest.is_empty() => {
                encoding.decode(digest).is_some_and(|digest| digest == Sha256::digest(body)[..])
            }
            _ => body.is_empty(),
        });
        covers_body && self.url_claim.is_none_or(|(name, write)| claims[name] == write(&check.request.url(check.url)))
    }

    /// The moment of the token's validity that is nearest to `now`.
    fn signed_at(&self, claims: &Value, now: Timestamp) -> Result<Option<Timestamp>, Refusal> {
        let time = |name: &str| Timestamp::from_second(claims[name].as_f64()? as i64).ok();
        let required = |name| time(name).ok_or_else(|| Refusal::malformed(format!("the token has no `{name}`")));
        Ok(match self.time {
            JwtTime::None => None,
            JwtTime::Issued => Some(required("iat")?),
            JwtTime::Expiry => Some(now.max(time("nbf").or(time("iat")).unwrap_or(now)).min(required("exp")?)),
        })
    }
}

impl Proof for Jwt {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let (token, header) = self.token(check.request)?;
        let (passed, claims) = if self.key_set.is_some() {
            let key = check.public_keys.zip(header.kid.as_deref()).and_then(|(keys, id)| keys.with_id(id));
            (Passed::default(), claims(token, key.ok_or(Refusal::UnknownKey)?, header.alg)?)
        } else {
            keys.find_map(|key| claims(token, &DecodingKey::from_secret(&key.bytes).ok()?, header.alg).ok())?
        };
        if !self.issuers.is_empty() && !self.issuers.iter().any(|issuer| claims["iss"] == *issuer) {
            return Err(Refusal::malformed(format!("the token's issuer is not {}", self.issuers[0])));
        }
        if !self.covers(&claims, check) {
            return Err(Refusal::WrongSignature);
        }
        (self.admit)(&claims, check.account)?;
        match self.signed_at(&claims, check.window.now)? {
            Some(time) => Ok(passed.at(check.window.admit_time(time)?)),
            None => Ok(passed),
        }
    }

    fn describe(&self) -> String {
        let mut text = format!("A JSON Web Token ({:?}) in `{}`", self.algorithms[0], self.header);
        text.extend(self.body_claim.map(|(name, _)| format!(", with the body's SHA-256 as `{name}`")));
        text.extend(self.url_claim.map(|(name, _)| format!(" and the URL as `{name}`")));
        text.extend(self.key_set.map(|url| format!(", under a key from `{url}`")));
        text
    }

    fn unsigned(&self) -> Option<&'static str> {
        self.body_claim.is_none().then_some("The body, so whoever sees a token can send any event until it expires")
    }

    fn key_form(&self) -> KeyForm {
        if self.key_set.is_some() { KeyForm::None } else { KeyForm::Text }
    }

    fn key_url(&self, request: &Request, _: &Account) -> Option<String> {
        self.key_id(request).and(self.key_set).map(str::to_owned)
    }

    fn key_id(&self, request: &Request) -> Option<String> {
        self.key_set.and_then(|_| self.token(request).ok()?.1.kid)
    }

    fn header(&self) -> Option<&str> {
        Some(self.header)
    }

    fn signs_url(&self) -> bool {
        self.url_claim.is_some()
    }

    fn signs_time(&self) -> bool {
        self.time != JwtTime::None
    }

    fn sign(&self, key: &Key, message: &Message) -> Result<Headers, SignError> {
        let now = message.now.as_second();
        let mut claims = match self.time {
            JwtTime::None => json!({}),
            JwtTime::Issued => json!({ "iat": now }),
            JwtTime::Expiry => json!({ "iat": now, "nbf": now, "exp": now + LIFE }),
        };
        if let Some(issuer) = self.issuers.first() {
            claims["iss"] = json!(issuer);
        }
        if let Some((name, encoding)) = self.body_claim {
            claims[name] = encoding.encode(&Sha256::digest(message.body)).into();
        }
        if let Some((name, write)) = self.url_claim {
            claims[name] = write(message.url).into();
        }
        let key = EncodingKey::from_secret(&key.bytes);
        let token = key.and_then(|key| jsonwebtoken::encode(&Header::new(self.algorithms[0]), &claims, &key));
        Ok(vec![(self.header.to_owned(), format!("{}{}", self.prefix, token.map_err(|_| SignError::PublicKey)?))])
    }

    fn can_sign_again(&self) -> Result<(), &'static str> {
        match (self.key_set, self.issuers) {
            (Some(_), _) => Err(PRIVATE_KEY),
            (None, []) => Err("its token names an API key, which the gateway is not given"),
            (None, _) => Ok(()),
        }
    }
}

/// The claims of a token that this key has signed. The caller checks them, since the library would read the clock.
pub(crate) fn claims(token: &str, key: &DecodingKey, algorithm: Algorithm) -> Result<Value, Refusal> {
    let mut validation = Validation::new(algorithm);
    validation.required_spec_claims.clear();
    (validation.validate_exp, validation.validate_nbf, validation.validate_aud) = (false, false, false);
    match jsonwebtoken::decode(token, key, &validation) {
        Ok(token) => Ok(token.claims),
        Err(error) if *error.kind() == ErrorKind::InvalidSignature => Err(Refusal::WrongSignature),
        Err(_) => Err(Refusal::malformed("the token cannot be decoded")),
    }
}
