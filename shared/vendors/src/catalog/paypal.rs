//! PayPal. One certificate signs for every customer, over text that holds the id of the customer's own webhook.

use flate2::Crc;

use super::prelude::*;
use crate::identity::Nonce;
use crate::proof::interface::PRIVATE_KEY;
use crate::public_keys::is_plain_name;

const WEBHOOK: &str = "webhook_id";
const SIGNATURE: &str = "paypal-transmission-sig";
const TIME: &str = "paypal-transmission-time";
const HOSTS: [&str; 4] = ["api.paypal.com", "api-m.paypal.com", "api.sandbox.paypal.com", "api-m.sandbox.paypal.com"];

pub(super) fn declare(v: Vendor) -> Vendor {
    v.proof(SignedTransmission)
        .account(Setting::required(WEBHOOK, "1AB23456CD789012E", "the id that PayPal shows beside the webhook's URL"))
        .retry_window(73 * HOUR)
        .id("/id")
        .event_type("/event_type")
        .headers(&["paypal-*"])
        .about("PayPal", Library("PyPI `paypalrestsdk` 1.13.3, without its check of the certificate's issuer"))
        .secret("None: the gateway fetches PayPal's certificate")
        .retries("Up to 25 in 3 days")
        .wrong_secret_hint("The source's `webhook_id` is signed too, and the sandbox's webhooks have ids of their own.")
        .remarks(
            "Only a CRC-32 of the body is signed, and another body with the same CRC is easy to make. So the gateway \
             records each signature with its first body, and answers 401 to any other. IPN messages are not supported.",
        )
}

fn certificate_url<'a>(request: &Request<'a>) -> Result<&'a str, Refusal> {
    request.required(SIGNATURE)?;
    let url = request.required("paypal-cert-url")?;
    match url.strip_prefix("https://").and_then(|rest| rest.split_once("/v1/notifications/certs/")) {
        Some((host, name)) if HOSTS.contains(&host) && is_plain_name(name) => Ok(url),
        _ => Err(Refusal::malformed("the paypal-cert-url header is not a certificate on PayPal's own host")),
    }
}

struct SignedTransmission;

impl Proof for SignedTransmission {
    fn verify(&self, check: &Check, _: &Keyring) -> Result<Passed, Refusal> {
        let request = check.request;
        certificate_url(request)?;
        let malformed = || Refusal::malformed(format!("the {SIGNATURE} header holds no RSA signature in base64"));
        let signature = [RsaSha256.decode(Base64, request.required(SIGNATURE)?).ok_or_else(malformed)?];
        let (id, sent) = (request.required("paypal-transmission-id")?, request.required(TIME)?);
        let time = Rfc3339.read(sent)?;
        let key = check.public_keys.ok_or(Refusal::UnknownKey)?.certified_at(time)?;
        let mut crc = Crc::new();
        crc.update(request.body);
        let mut texts =
            check.account.values(WEBHOOK).iter().map(|webhook| format!("{id}|{sent}|{webhook}|{}", crc.sum()));
        let signed = texts.find(|text| RsaSha256.verify(key, &[text], &signature)).ok_or(Refusal::WrongSignature)?;
        let nonce = Some(Nonce::of(signed.as_bytes(), request.body));
        Ok(Passed { nonce, ..Passed::default().at(check.window.admit_time(time)?) })
    }

    fn describe(&self) -> String {
        format!(
            "RSA-SHA256 of the transmission's id and time, the webhook's id and the body's CRC-32, in `{SIGNATURE}`, \
             under a certificate from `https://api.paypal.com` or its sandbox"
        )
    }

    fn unsigned(&self) -> Option<&'static str> {
        Some("The body, but for its CRC-32, so a signature is bound to its first body")
    }

    fn key_form(&self) -> KeyForm {
        KeyForm::None
    }

    fn key_url(&self, request: &Request, _: &Account) -> Option<String> {
        certificate_url(request).ok().map(str::to_owned)
    }

    fn header(&self) -> Option<&str> {
        Some(SIGNATURE)
    }

    fn time_header(&self) -> Option<&str> {
        Some(TIME)
    }

    fn signs_time(&self) -> bool {
        true
    }

    fn can_sign_again(&self) -> Result<(), &'static str> {
        Err(PRIVATE_KEY)
    }
}
