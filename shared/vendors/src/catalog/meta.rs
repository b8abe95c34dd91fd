//! Meta (Facebook, Instagram, WhatsApp).

use super::github::hub_sha1;
use super::prelude::*;
use crate::batch::{Bodies, envelopes};
use crate::form;
use crate::handshake::echo;
use crate::json::json_at;

/// Meta's own limit. A request with more stays whole.
const MOST_UPDATES: usize = 1000;
const BATCHES: &str = "Several entries, changes or messages are split. Each is sent in the same envelope";
const HANDSHAKE: &str = "The GET's `hub.challenge` is echoed if its token is the source's `verify_token`";

pub(super) fn declare(v: Vendor) -> Vendor {
    v.proof(Scheme::new("x-hub-signature-256", "sha256=", Hex))
        .older_signature(|secret, message| hub_sha1().sign_if_able(secret, message))
        .maybe_id(Rule::digest_with("/entry/0/changes/0/value/messages/0/id"))
        .maybe_id(Rule::digest_with("/entry/0/changes/0/value/statuses/0/id"))
        .maybe_id(Rule::digest_with("/entry/0/messaging/0/timestamp"))
        .maybe_id(Rule::digest_with("/entry/0/standby/0/timestamp"))
        // The time is in seconds, so a body that only names the changed fields could stand for two changes.
        .maybe_id(Rule::digest_with("/entry/0/time").when("/entry/0/changes/0/value", ""))
        .event_type("/object")
        .batch(Batch::Custom { about: BATCHES, split })
        .handshake(Handshake::new(HANDSHAKE).on_get(subscribe).with_verify_token())
        .headers(&["facebook-*", "instagram-*"])
        .example(
            "whatsapp_business_account",
            r#"{"entry":[{"id":"1001","changes":[{"field":"messages","value":{"messages":[{"id":"$ID"}]}}]}]}"#,
        )
        .about("Meta (Facebook, Instagram, WhatsApp)", Library("npm `whatsapp` 0.0.5-Alpha"))
        .secret("The app secret. Also set `verify_token` to the token that you typed in at Meta")
        .retries("For 36 hours; WhatsApp for 7 days")
        .tools("Test, beside each field in the App Dashboard")
        .remarks(
            "Meta gives an update no id, so only an equal update is a resend. One that only names the changed fields is \
             always a new event. The messages and statuses of one WhatsApp change stay together, with their contacts.",
        )
}

fn subscribe(request: &Request, keys: &Keys) -> Result<Reply, Refusal> {
    let parameter = |name| form::value(request.query.as_bytes(), name).unwrap_or_default();
    if parameter("hub.mode") != b"subscribe" {
        return Err(Refusal::BadHandshake("a GET must have hub.mode=subscribe"));
    }
    let token = keys.verify_token.ok_or(Refusal::BadHandshake("the source has no `verify_token` to compare with"))?;
    if !token.matches(&parameter("hub.verify_token")) {
        return Err(Refusal::BadHandshake("hub.verify_token is not the source's `verify_token`"));
    }
    echo(request, "hub.challenge")
}

fn split(body: &[u8]) -> Option<Bodies<'_>> {
    let entries = envelopes(body, "/entry").unwrap_or_else(|| Box::new(std::iter::once(body.to_vec())));
    let updates: Vec<_> = entries.flat_map(updates_of).take(MOST_UPDATES + 1).collect();
    (2..=MOST_UPDATES).contains(&updates.len()).then(|| Box::new(updates.into_iter()) as Bodies)
}

/// An entry with two kinds of list stays whole, since each copy of one list's envelope would repeat the other.
fn updates_of(body: Vec<u8>) -> Vec<Vec<u8>> {
    let lists = ["/entry/0/changes", "/entry/0/messaging", "/entry/0/standby"];
    let present: Vec<_> = lists.into_iter().filter(|list| json_at(&body, list).is_some()).collect();
    let updates: Option<Vec<_>> = match present[..] {
        [list] if json_at(&body, "/entry/1").is_none() => {
            envelopes(&body, list).map(|updates| updates.take(MOST_UPDATES + 1).collect())
        }
        _ => None,
    };
    updates.unwrap_or_else(|| vec![body])
}
