//! Encrypts tenants' secrets with AES-256-GCM, under a key that the table does not hold.
//!
//! A sealed secret is a random nonce, the ciphertext and its tag, in base64. It is bound to its owner, so
//! one that is copied into another record does not open.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_model::{Endpoint, EndpointId, Tenant};
use hookhaven_vendors::Secret;
use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::secrets::Secrets;

/// The key that seals and opens.
pub struct Cipher(LessSafeKey);

impl Cipher {
    /// With the gateway's encryption key.
    pub async fn of(secrets: &Secrets) -> Result<Self> {
        let secret = secrets.encryption_key().await;
        Ok(Self::new(&secret.map_err(|error| Error::unavailable("read the encryption key", error))?))
    }

    fn new(secret: &Secret) -> Self {
        let material = Salt::new(HKDF_SHA256, b"hookhaven").extract(secret.expose().as_bytes());
        let key = material.expand(&[b"endpoint secrets"], &AES_256_GCM).expect("HKDF can give 32 bytes");
        Self(LessSafeKey::new(UnboundKey::from(key)))
    }

    /// Encrypts a secret so that it opens only for `owner`.
    pub fn seal(&self, secret: &Secret, owner: &Owner) -> String {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let mut text = secret.expose().as_bytes().to_vec();
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(&owner.0), &mut text)
            .expect("a secret is far shorter than the cipher's limit");
        BASE64_STANDARD.encode([&nonce[..], &text].concat())
    }

    /// Decrypts what [`Self::seal`] made for the same `owner`.
    pub fn open(&self, sealed: &str, owner: &Owner) -> Result<Secret> {
        let open = || {
            let mut sealed = BASE64_STANDARD.decode(sealed).ok()?;
            let (nonce, text) = sealed.split_first_chunk_mut()?;
            let opened = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(&owner.0), text).ok()?;
            Secret::new(str::from_utf8(opened).ok()?).ok()
        };
        open().ok_or_else(|| {
            Error::unreadable(format!("the secret of {}", owner.0), "it was encrypted under another key")
        })
    }

    /// What a request to `endpoint` needs now.
    pub fn secrets(&self, endpoint: &Endpoint, now: Timestamp) -> Result<EndpointSecrets> {
        let (tenant, id) = (&endpoint.tenant, &endpoint.id);
        let keys = std::iter::once(&endpoint.key).chain(endpoint.overlapping(now).map(|old| &old.key));
        let header = |(name, sealed): (&String, &String)| {
            Ok((name.clone(), self.open(sealed, &Owner::header(tenant, id, name))?))
        };
        Ok(EndpointSecrets {
            keys: keys.map(|key| self.open(&key.sealed, &Owner::endpoint(tenant, id))).collect::<Result<_>>()?,
            headers: endpoint.headers.iter().map(header).collect::<Result<_>>()?,
        })
    }
}

/// An endpoint's secrets, decrypted.
pub struct EndpointSecrets {
    /// Each key that signs, newest first.
    pub keys: Vec<Secret>,
    pub headers: Vec<(String, Secret)>,
}

/// Whose a secret is. No tenant's name has a slash, so no two owners are spelt alike.
pub struct Owner(String);

impl Owner {
    pub fn endpoint(tenant: &Tenant, id: &EndpointId) -> Self {
        Self(format!("{tenant}/{id}"))
    }

    pub fn header(tenant: &Tenant, id: &EndpointId, name: &str) -> Self {
        Self(format!("{tenant}/{id}/{name}"))
    }

    pub fn source(tenant: &Tenant, source: &str) -> Self {
        Self(format!("{tenant}/source/{source}"))
    }

    pub fn portal_token(tenant: &Tenant, id: &str) -> Self {
        Self(format!("{tenant}/portal/{id}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_secret_opens_only_under_its_key_and_for_its_owner() {
        let cipher = |key| Cipher::new(&Secret::new(key).unwrap());
        let (acme, other, id) = ("acme".parse().unwrap(), "other".parse().unwrap(), EndpointId::random());
        let owner = Owner::endpoint(&acme, &id);
        let sealed = cipher("key").seal(&Secret::new("whsec_c2VjcmV0").unwrap(), &owner);
        assert_eq!(cipher("key").open(&sealed, &owner).unwrap().expose(), "whsec_c2VjcmV0");
        assert!(cipher("another key").open(&sealed, &owner).is_err());
        let strangers = [
            Owner::endpoint(&other, &id),
            Owner::endpoint(&acme, &EndpointId::random()),
            Owner::header(&acme, &id, "x"),
        ];
        assert!(strangers.iter().all(|stranger| cipher("key").open(&sealed, stranger).is_err()));
    }
}
