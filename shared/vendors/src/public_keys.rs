//! The keys that a vendor publishes at a URL. The caller fetches them, and this reads them.

use jiff::Timestamp;
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk};
use serde::Deserialize;
use serde_json::Value;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use crate::key::Key;
use crate::refusal::Refusal;

/// The most bytes of a certificate chain or a key set. Real ones have a few thousand.
pub const LARGEST_KEY_DOCUMENT: usize = 64 * 1024;

/// A certificate, or a set of keys with ids.
pub struct PublicKeys(Kind);

enum Kind {
    Certificate { key: Key, not_before: i64, not_after: i64 },
    Set(Vec<(String, DecodingKey)>),
}

/// A document that holds no usable key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is neither a certificate in PEM nor a set of public keys, or it is larger than 64 KiB")]
pub struct NoPublicKeys;

impl PublicKeys {
    /// Reads a JSON Web Key Set, or the first certificate of a chain in PEM.
    pub fn parse(document: &[u8]) -> Result<PublicKeys, NoPublicKeys> {
        let document = Some(document).filter(|document| document.len() <= LARGEST_KEY_DOCUMENT).ok_or(NoPublicKeys)?;
        key_set(document).or_else(|| certificate(document)).map(PublicKeys).ok_or(NoPublicKeys)
    }

    /// The certificate's key, if the certificate was valid at that time.
    pub(crate) fn certified_at(&self, time: Timestamp) -> Result<&Key, Refusal> {
        match &self.0 {
            Kind::Certificate { key, not_before, not_after }
                if (*not_before..=*not_after).contains(&time.as_second()) =>
            {
                Ok(key)
            }
            Kind::Certificate { .. } => Err(Refusal::malformed("its certificate was not valid at the signed time")),
            Kind::Set(_) => Err(Refusal::UnknownKey),
        }
    }

    pub(crate) fn with_id(&self, id: &str) -> Option<&DecodingKey> {
        let Kind::Set(keys) = &self.0 else { return None };
        keys.iter().find(|(known, _)| known == id).map(|(_, key)| key)
    }
}

/// A key of an unknown kind is skipped, since a vendor may add one. So is a shared key, which is no secret once published.
fn key_set(document: &[u8]) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Set {
        keys: Vec<Value>,
    }

    let read = |key: Value| {
        let key: Jwk = serde_json::from_value(key).ok()?;
        let is_public = !matches!(key.algorithm, AlgorithmParameters::OctetKey(_));
        Some((key.common.key_id.clone().filter(|_| is_public)?, DecodingKey::from_jwk(&key).ok()?))
    };
    let keys: Vec<_> = serde_json::from_slice::<Set>(document).ok()?.keys.into_iter().filter_map(read).collect();
    (!keys.is_empty()).then_some(Kind::Set(keys))
}

fn certificate(document: &[u8]) -> Option<Kind> {
    let certificate = Certificate::from_der(pem::parse(document).ok()?.contents()).ok()?;
    let signed = certificate.tbs_certificate();
    let seconds = |time: x509_cert::time::Time| i64::try_from(time.to_unix_duration().as_secs()).ok();
    Some(Kind::Certificate {
        key: Key { bytes: signed.subject_public_key_info().to_der().ok()?, pair: None },
        not_before: seconds(signed.validity().not_before)?,
        not_after: seconds(signed.validity().not_after)?,
    })
}

/// Whether the text can stand in a URL's path as one plain segment.
pub(crate) fn is_plain_name(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
