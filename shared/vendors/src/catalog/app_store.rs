//! App Store Server Notifications, version 2. The body is one signed token, which carries its own certificate chain.
//! Apple signs for every developer with that chain, so the app must be the source's own.

use http::HeaderMap;
use jiff::Timestamp;
use jsonwebtoken::Algorithm::ES256;
use jsonwebtoken::DecodingKey;
use rustls_pki_types::{CertificateDer, UnixTime};
use serde_json::Value;
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::Certificate;
use x509_cert::der::Decode;

use super::prelude::*;
use crate::crypto::sha256_hex;
use crate::json;
use crate::proof::jwt::claims;

const BUNDLE: &str = "bundle_id";
const ENVIRONMENT: &str = "environment";
const APP: &str = "app_apple_id";
const ROOT: &str = "root_sha256";

/// The SHA-256 of the certificate "Apple Root CA - G3", which is valid until 2039.
const APPLE_ROOT: &str = "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179";
/// The extensions by which Apple marks the leaf and the intermediate that may sign for the App Store.
const MARKS: [&str; 2] = ["1.2.840.113635.100.6.11.1", "1.2.840.113635.100.6.2.1"];
/// Apple's leaf names no purpose. One that does must name code signing, 1.3.6.1.5.5.7.3.3.
const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];

pub(super) fn declare(v: Vendor) -> Vendor {
    let is_environment = |text: &str| ["Production", "Sandbox"].iter().any(|name| name.eq_ignore_ascii_case(text));
    let is_digest = |text: &str| Hex.decode(text).is_some_and(|digest| digest.len() == 32);
    let root = "the SHA-256 of a root certificate to trust in place of Apple's G3";
    v.proof(SignedPayload)
        .account(Setting::required(BUNDLE, "com.example.app", "your app's bundle id"))
        .account(Setting::required(ENVIRONMENT, "Production", "`Production` or `Sandbox`").checked_by(is_environment))
        .account(Setting::optional(APP, "1234567890", "your app's Apple ID, which production then must match"))
        .account(Setting::optional(ROOT, APPLE_ROOT, root).checked_by(is_digest))
        // The five retries take 157 hours.
        .retry_window(8 * 24 * HOUR)
        .unwrapped_by(payload)
        .id("/notificationUUID")
        .event_type(Rule::dotted(&["/notificationType", "/subtype"]))
        .event_type("/notificationType")
        .about("App Store Server Notifications", Library("PyPI `app-store-server-library` 3.1.2"))
        .secret("None: the request carries Apple's certificates")
        .retries("In production, after 1, 12, 24, 48 and 72 hours. In the sandbox, **none**")
        .remarks(
            "The handler gets `signedPayload` as Apple sent it, so Apple's library can decode it. The id and type are read \
             from inside it, and a type has its subtype, as in `SUBSCRIBED.INITIAL_BUY`. Filters, searches and erasure by \
             value cannot see inside it. The chain is not checked for revocation.",
        )
}

fn token(body: &[u8]) -> Result<String, Refusal> {
    let token = json::unambiguous_at(body, "/signedPayload").and_then(|token| serde_json::from_str(token.get()).ok());
    token.ok_or_else(|| Refusal::MissingSignature("single `signedPayload` in its body".into()))
}

fn payload(_: &HeaderMap, body: &[u8]) -> Option<Vec<u8>> {
    Base64Url.decode(token(body).ok()?.split('.').nth(1)?)
}

struct SignedPayload;

impl Proof for SignedPayload {
    fn verify(&self, check: &Check, _: &Keyring) -> Result<Passed, Refusal> {
        let malformed = |fault: &str| Refusal::malformed(format!("`signedPayload` {fault}"));
        let token = token(check.request.body)?;
        let header = jsonwebtoken::decode_header(&token).ok().filter(|header| header.alg == ES256);
        let chain = header.and_then(|header| <[Vec<u8>; 3]>::try_from(header.x5c_der().ok()??).ok());
        let chain = chain.ok_or_else(|| malformed("is no ES256 token with three certificates"))?;
        let leaf = Certificate::from_der(&chain[0]).map_err(|_| malformed("has an unreadable certificate"))?;
        let point = leaf.tbs_certificate().subject_public_key_info().subject_public_key.raw_bytes();
        let claims = claims(&token, &DecodingKey::from_ec_der(point), ES256)?;
        let time = claims["signedDate"].as_i64().and_then(|time| Timestamp::from_millisecond(time).ok());
        let time = time.ok_or_else(|| malformed("has no `signedDate`"))?;
        if !is_trusted(&chain, time, check.account) {
            return Err(malformed(
                "has a chain that does not lead to Apple's root, or was not valid at the signed time",
            ));
        }
        admit(&claims, check.account)?;
        Ok(Passed::default().at(check.window.admit_time(time)?))
    }

    fn describe(&self) -> String {
        "An ES256 token in the body's `signedPayload`, whose certificates must lead to Apple's root".into()
    }

    fn key_form(&self) -> KeyForm {
        KeyForm::None
    }

    fn body_keys(&self) -> &'static [&'static str] {
        &["signedPayload"]
    }

    fn signs_time(&self) -> bool {
        true
    }
}

/// The third certificate is trusted for its digest, and never for being there.
fn is_trusted(chain: &[Vec<u8>; 3], time: Timestamp, account: &Account) -> bool {
    let digest = sha256_hex(&chain[2]);
    let is_known_root = match account.values(ROOT) {
        [] => digest == APPLE_ROOT,
        roots => roots.iter().any(|root| root.eq_ignore_ascii_case(&digest)),
    };
    let is_marked = |(der, mark): (&Vec<u8>, &str)| {
        Certificate::from_der(der).is_ok_and(|certificate| {
            certificate
                .tbs_certificate()
                .extensions()
                .into_iter()
                .flatten()
                .any(|found| found.extn_id.to_string() == mark)
        })
    };
    is_known_root && chain.iter().zip(MARKS).all(is_marked) && leads_to_root(chain, time).is_some()
}

fn leads_to_root(chain: &[Vec<u8>; 3], time: Timestamp) -> Option<()> {
    let [leaf, intermediate, root] = chain.each_ref().map(|der| CertificateDer::from(&der[..]));
    let (leaf, roots, intermediates) =
        (EndEntityCert::try_from(&leaf).ok()?, [anchor_from_trusted_cert(&root).ok()?], [intermediate]);
    let time = UnixTime::since_unix_epoch(time.as_duration().try_into().ok()?);
    let usage = KeyUsage::required_if_present(CODE_SIGNING);
    let path = leaf.verify_for_usage(ALL_VERIFICATION_ALGS, &roots, &intermediates, time, usage, None, None).ok()?;
    // The marked intermediate must be on the path, and not merely beside it.
    (path.intermediate_certificates().count() == 1).then_some(())
}

fn admit(claims: &Value, account: &Account) -> Result<(), Refusal> {
    let holders = ["data", "summary", "externalPurchaseToken", "appData"].map(|name| &claims[name]);
    let app = holders.into_iter().find(|holder| holder.is_object()).ok_or(Refusal::WrongAccount(BUNDLE))?;
    account.admit(BUNDLE, app["bundleId"].as_str())?;
    let environment = match app["externalPurchaseId"].as_str() {
        Some(id) if id.starts_with("SANDBOX") => "Sandbox",
        Some(_) => "Production",
        None => app["environment"].as_str().unwrap_or_default(),
    };
    if !account.values(ENVIRONMENT).iter().any(|allowed| allowed.eq_ignore_ascii_case(environment)) {
        return Err(Refusal::WrongAccount(ENVIRONMENT));
    }
    if environment == "Production" && !account.values(APP).is_empty() {
        account.admit(APP, Some(&app["appAppleId"].to_string()))?;
    }
    Ok(())
}
