//! The key pair of a GitHub or Shopify app.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use hookhaven_tests::World;
use serde_json::Value;

/// The public half, which the vendor holds.
pub struct AppKey(Vec<u8>);

impl AppKey {
    /// A new pair, whose private half becomes `secret:key`.
    pub async fn stored_in(world: &World) -> Self {
        let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
        let base64 = BASE64_STANDARD.encode(pair.as_der().unwrap().as_ref());
        world.set_secret("key", &format!("-----BEGIN KEY-----\r\n{base64}\r\n-----END KEY-----\r\n")).await;
        Self(pair.public_key().as_ref().to_vec())
    }

    /// The header and the claims of a JSON Web Token, which this key must have signed.
    pub fn verify(&self, token: &str) -> [Value; 2] {
        let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
        let (signed, signature) = token.rsplit_once('.').unwrap();
        let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.0);
        public.verify(signed.as_bytes(), &decode(signature)).unwrap();
        let (header, claims) = signed.split_once('.').unwrap();
        [header, claims].map(|part| serde_json::from_slice(&decode(part)).unwrap())
    }
}
