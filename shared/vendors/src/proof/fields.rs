//! A signature in hex inside the body, over a few of the body's fields, joined. The other fields are not signed.

use std::borrow::Cow;

use jiff::Timestamp;

use super::interface::{Check, Keyring, Passed, Proof};
use crate::clock::TimeFormat::Seconds;
use crate::crypto::Algorithm;
use crate::encoding::Encoding::Hex;
use crate::field::Field;
use crate::identity::Unwrap;
use crate::key::Key;
use crate::message::SignError;
use crate::refusal::Refusal;
use crate::{broken_json, edit, json};

pub(crate) struct SignedFields {
    /// Where the signature is, and the last step of that pointer.
    pub signature: (&'static str, &'static [&'static str; 1]),
    pub fields: &'static [&'static str],
    pub algorithm: Algorithm,
    /// The first field is a time, in Unix seconds.
    pub starts_with_time: bool,
    /// Finds the JSON, where the body is more than that.
    pub unwrap: Option<Unwrap>,
}

impl SignedFields {
    /// A repeated field is refused, since a destination's parser might read the copy that was not verified.
    fn read(pointers: &[&'static str], json: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
        let fields: Vec<_> = pointers.iter().copied().map(Field::declared).collect();
        let picked = json::pick(json, &fields.iter().map(Field::steps).collect::<Vec<_>>());
        if picked.ambiguous {
            return Err(Refusal::malformed("the body repeats a signed field"));
        }
        let values = picked.values.into_iter().zip(pointers).map(|(value, pointer)| {
            value
                .and_then(json::bytes_of)
                .map(Vec::from)
                .ok_or_else(|| Refusal::MissingSignature(format!("{pointer} in its body")))
        });
        values.collect()
    }
}

impl Proof for SignedFields {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let request = check.request;
        let unwrapped = self.unwrap.and_then(|unwrap| unwrap(request.headers, request.body));
        let json = unwrapped.map_or(Cow::Borrowed(request.body), Cow::Owned);
        let values = Self::read(&[&[self.signature.0][..], self.fields].concat(), &broken_json::readable(&json))?;
        let (place, name) = (self.signature.0, self.algorithm.name());
        let malformed = || Refusal::malformed(format!("{place} is no {name} signature in hex"));
        let signature = [self.algorithm.decode(Hex, &values[0]).ok_or_else(malformed)?];
        let passed = keys.find(|key| self.algorithm.verify(key, &values[1..], &signature))?;
        if !self.starts_with_time {
            return Ok(passed);
        }
        Ok(passed.at(check.window.admit(&String::from_utf8_lossy(&values[1]), Seconds)?))
    }

    fn describe(&self) -> String {
        format!("{} of `{}`, at `{}`", self.algorithm.name(), self.fields.join("`, `"), self.signature.0)
    }

    fn unsigned(&self) -> Option<&'static str> {
        Some("Every other field")
    }

    fn body_keys(&self) -> &'static [&'static str] {
        self.signature.1
    }

    fn signs_time(&self) -> bool {
        self.starts_with_time
    }

    fn sign_inside(&self, key: &Key, body: Vec<u8>, now: Timestamp) -> Result<Vec<u8>, SignError> {
        edit::object(&body, |object| {
            if self.starts_with_time {
                *edit::value_at(object, &Field::declared(self.fields[0])) = Seconds.write(now).into();
            }
            let values = Self::read(self.fields, object.to_string().as_bytes())
                .map_err(|_| SignError::Unsupported("the body lacks a field that this vendor signs"))?;
            let signature = self.algorithm.sign(key, &values).ok_or(SignError::PublicKey)?;
            *edit::value_at(object, &Field::declared(self.signature.0)) = Hex.encode(&signature).into();
            Ok(())
        })
    }
}
