//! Adyen. Its payment webhooks sign eight fields of each item, and put the signature in the item.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::Value;

use super::prelude::*;
use crate::batch::Bodies;
use crate::crypto::hmac_sha256;
use crate::json::{self, elements, json_at};
use crate::{broken_json, edit};

const RECURRING_CODES: [&str; 5] =
    ["ISSUER_COMMENTS", "INFORMATION_SUPPLIED", "REQUEST_FOR_INFORMATION", "NOTIFICATION_OF_", "REPORT_AVAILABLE"];
const ITEMS: &str = "/notificationItems";
const SIGNATURE: &str = "/NotificationRequestItem/additionalData/hmacSignature";

/// The signed fields in order, and then the signature.
static FIELDS: LazyLock<[Field; 9]> = LazyLock::new(|| {
    [
        "/NotificationRequestItem/pspReference",
        "/NotificationRequestItem/originalReference",
        "/NotificationRequestItem/merchantAccountCode",
        "/NotificationRequestItem/merchantReference",
        "/NotificationRequestItem/amount/value",
        "/NotificationRequestItem/amount/currency",
        "/NotificationRequestItem/eventCode",
        "/NotificationRequestItem/success",
        SIGNATURE,
    ]
    .map(Field::declared)
});

pub(super) fn declare(v: Vendor) -> Vendor {
    macro_rules! item {
        ($field:literal) => {
            concat!("/notificationItems/0/NotificationRequestItem/", $field)
        };
    }
    const CODE: &str = item!("eventCode");
    // A resend may have another date, so the date only counts for the codes that recur on one reference.
    let dated = |code| Rule::join(&[item!("eventDate"), item!("reason"), item!("additionalData")]).when(CODE, code);
    RECURRING_CODES
        .into_iter()
        .fold(v, |v, code| v.variant(dated(code)))
        .variant(Rule::join(&[item!("originalReference"), item!("amount/value"), item!("amount/currency")]))
        .proof(SignedItems)
        .id(Rule::join(&[CODE, item!("pspReference")]))
        .qualifier(&[item!("success"), item!("merchantAccountCode")])
        .event_type(CODE)
        .headers(&["is-test-event"])
        .batch(Batch::Custom {
            about: "Several items are split. Each is an event, sent in an envelope with that one item",
            split,
        })
        .success(Reply::ok("text/plain", "[accepted]"))
        .example(
            "AUTHORISATION",
            r#"{"live":"false","notificationItems":[{"NotificationRequestItem":{"merchantAccountCode":"Shop",
            "merchantReference":"1001","amount":{"value":2000,"currency":"EUR"},"success":"true"}}]}"#,
        )
        .about("Adyen payments", Library("npm `@adyen/api-library` 32.3.0"))
        .secret("The HMAC key of a payments webhook that sends JSON")
        .deadline("10 s")
        .retries("Three quick tries, then for up to 30 days")
        .tools("Test configuration, and the event log's retry, in the Customer Area")
        .remarks(
            "Every item must verify. Adyen calls an item with the same code and reference a duplicate, even if its \
             unsigned fields differ, so the first copy is the one delivered. Codes that recur on one reference are \
             told apart by fields that Adyen does not sign.",
        )
}

pub(super) fn declare_adyen_header(v: Vendor) -> Vendor {
    v.proof(Scheme::new("hmacsignature", "", Base64).keyed(HmacSha256, KeyForm::Hex))
        .maybe_id(Rule::digest_with("/data/sequenceNumber"))
        .maybe_id(Rule::digest_with("/timestamp"))
        .maybe_id(Rule::digest_with("/createdAt"))
        .event_type("/type")
        .event_type("/eventType")
        .headers(&["protocol"])
        .success(Reply::ok("text/plain", "[accepted]"))
        .example("balancePlatform.transfer.created", r#"{"environment":"test","data":{"id":"$ID","sequenceNumber":1}}"#)
        .about("Adyen platforms and management", Library("npm `@adyen/api-library` 32.3.0"))
        .secret("The HMAC key of a platform or management webhook")
        .deadline("10 s")
        .retries("Three quick tries, then for up to 30 days")
        .tools("Test configuration in the Customer Area")
        .remarks(
            "A relayed authorisation needs a decision in the reply within 2 seconds. Give it a source of its own, \
             with [`reply_from`](replies.md), `reply_types = [\"*\"]` and `reply_within = \"1500ms\"`. If Adyen sends it \
             with only a password, use `basic` as that source's vendor.",
        )
}

/// A body with one item, which is what Adyen nearly always sends, needs no splitting.
fn split(body: &[u8]) -> Option<Bodies<'_>> {
    let list = json_at(body, ITEMS).filter(|list| elements(list).nth(1).is_some())?;
    // The envelope is unsigned and is copied for each item, so only its one short field is kept.
    let live = json_at(body, "/live").filter(|live| live.get().len() <= r#""false""#.len());
    let live = live.map(|live| format!(r#""live":{live},"#)).unwrap_or_default();
    Some(Box::new(elements(list).map(move |item| format!(r#"{{{live}"notificationItems":[{item}]}}"#).into())))
}

struct SignedItems;

impl Proof for SignedItems {
    fn verify(&self, check: &Check, keys: &Keyring) -> Result<Passed, Refusal> {
        let body = check.request.body;
        match verify_items(body, keys) {
            Err(_) if broken_json::fault(body).is_some() => verify_items(&broken_json::repaired(body), keys),
            result => result,
        }
    }

    fn describe(&self) -> String {
        "HMAC-SHA256 of eight fields of each item, in the item; the secret is a key in hex".into()
    }

    fn unsigned(&self) -> Option<&'static str> {
        Some("Every field but the references, merchant, amount, code and success")
    }

    fn key_form(&self) -> KeyForm {
        KeyForm::Hex
    }

    fn body_keys(&self) -> &'static [&'static str] {
        &["hmacSignature"]
    }

    fn sign_inside(&self, key: &Key, body: Vec<u8>, _: Timestamp) -> Result<Vec<u8>, SignError> {
        edit::object(&body, |object| {
            let items = object.pointer_mut(ITEMS).and_then(Value::as_array_mut);
            for item in items.ok_or(SignError::Unsupported("an Adyen body needs a `notificationItems` list"))? {
                let signature =
                    read(item.to_string().as_bytes()).ok().map(|(content, _)| hmac_sha256(&key.bytes, &[&content]));
                *edit::value_at(item, &Field::declared(SIGNATURE)) = signature.map(|mac| Base64.encode(&mac)).into();
            }
            Ok(())
        })
    }
}

/// Every item must verify. It passes with the latest secret in the list that any item needed.
fn verify_items(body: &[u8], keys: &Keyring) -> Result<Passed, Refusal> {
    let mut latest: Option<Passed> = None;
    for item in json::unambiguous_at(body, ITEMS).into_iter().flat_map(elements) {
        let (content, signature) = read(item.get().as_bytes())?;
        let signature =
            signature.ok_or_else(|| Refusal::MissingSignature("hmacSignature in one of its items".into()))?;
        let fault = "an item's hmacSignature is no HMAC-SHA256 signature in base64";
        let signature = [HmacSha256.decode(Base64, signature).ok_or_else(|| Refusal::malformed(fault))?];
        let passed = keys.find(|key| HmacSha256.verify(key, &[&content], &signature))?;
        latest = latest.filter(|latest| latest.secret > passed.secret).or(Some(passed));
    }
    latest.ok_or_else(|| Refusal::MissingSignature(format!("single list of signed items at {ITEMS}")))
}

/// An item's signed content and its signature. A repeated field is refused, since the JSON itself is not signed and a
/// destination's parser might read the copy that was not verified.
fn read(item: &[u8]) -> Result<(Vec<u8>, Option<Vec<u8>>), Refusal> {
    let picked = json::pick(item, &FIELDS.each_ref().map(Field::steps));
    if picked.ambiguous {
        return Err(Refusal::malformed("an item repeats a signed field"));
    }
    let mut values: Vec<_> = picked.values.into_iter().map(|raw| raw.and_then(json::bytes_of)).collect();
    let signature = values.pop().flatten().map(Vec::from);
    let signed: Vec<_> = values.into_iter().map(Option::unwrap_or_default).collect();
    Ok((signed.join(&b':'), signature))
}
