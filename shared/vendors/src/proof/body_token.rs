//! Senders that cannot sign, and put the secret itself into a JSON body. It is removed before anything is stored.

use jiff::Timestamp;
use serde_json::Value;

use super::interface::{Check, Keyring, Passed, Proof};
use super::token::Presented;
use crate::json::{self, elements, json_at};
use crate::key::Key;
use crate::message::SignError;
use crate::refusal::Refusal;
use crate::{broken_json, edit};

pub(crate) struct BodyToken {
    /// The one member that holds the secret.
    pub key: &'static [&'static str; 1],
    /// The list whose every element has that member. Without this, the body itself has it.
    pub list: Option<&'static str>,
}

impl Proof for BodyToken {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let [name] = self.key;
        let missing = || Refusal::MissingSignature(format!("`{name}` in its body"));
        let body = broken_json::readable(check.request.body);
        let holders: Box<dyn Iterator<Item = &[u8]>> = match self.list {
            Some(list) => {
                Box::new(json_at(&body, list).into_iter().flat_map(elements).map(|item| item.get().as_bytes()))
            }
            None => Box::new(std::iter::once(&*body)),
        };
        let (pointer, mut passed) = (format!("/{name}"), None);
        for holder in holders {
            let token = json_at(holder, &pointer).filter(|token| token.get().starts_with('"')).and_then(json::bytes_of);
            let presented = Presented::of(&String::from_utf8_lossy(&token.ok_or_else(missing)?), check.reads_digests);
            passed = Some(keys.find(|key| presented.is(&key.bytes))?);
        }
        passed.ok_or_else(missing)
    }

    fn describe(&self) -> String {
        format!("The secret itself, as `{}` in the body. The handler gets that member as an empty string", self.key[0])
    }

    fn body_keys(&self) -> &'static [&'static str] {
        self.key
    }

    fn is_token(&self) -> bool {
        true
    }

    fn sign_inside(&self, key: &Key, body: Vec<u8>, _: Timestamp) -> Result<Vec<u8>, SignError> {
        edit::object(&body, |object| {
            let holders = match self.list {
                Some(list) => object.pointer_mut(list).and_then(Value::as_array_mut).map(Vec::as_mut_slice),
                None => Some(std::slice::from_mut(object)),
            };
            let holders = holders.ok_or(SignError::Unsupported("the body lacks this vendor's list of events"))?;
            for holder in holders.iter_mut().filter(|holder| holder.is_object()) {
                holder[self.key[0]] = String::from_utf8_lossy(&key.bytes).into();
            }
            Ok(())
        })
    }
}
