//! Ways in which receivers have mishandled requests, and the handshakes that the fixtures lack.

use std::time::Duration;

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use hookhaven_vendors::{BlankSecret, Context, Diagnosis, Options, Secret, Verifier, vendor_names};
use http::Method;
use sha2::Sha256;

use crate::support::*;

const EVENT: &[u8] = br#"{"id":"e1"}"#;

fn gzip_source(mode: Option<&str>) -> Verifier {
    Verifier::new("hmac", Options { gzip: mode.map(str::to_owned), ..lender() }).unwrap()
}

fn compressed(mode: Option<&str>, signed: &[u8], sent: &[u8]) -> Call {
    Call::signed_by(gzip_source(mode), SECRET, signed).with_body(sent).with("content-encoding", "GZIP")
}

#[test]
fn gzip_setting_says_which_bytes_are_signed() {
    let packed = gzip(EVENT);
    for (mode, signed) in [(Some("signed-plain"), EVENT), (Some("Signed-Compressed"), &packed), (None, &packed)] {
        let call = compressed(mode, signed, &packed);
        assert_eq!((call.event().body(), call.identity().id), (EVENT, some("e1")));
    }
    assert_eq!(compressed(None, EVENT, &packed).verdict(), "gzip");
    assert_eq!(compressed(Some("signed-compressed"), EVENT, &packed).verdict(), "wrong_signature");
    assert_eq!(compressed(Some("signed-plain"), &packed, &packed).verdict(), "wrong_signature");
}

#[test]
fn body_inflated_on_the_way_verifies_with_its_header_left_on() {
    for mode in [None, Some("signed-plain")] {
        assert_eq!(compressed(mode, EVENT, EVENT).event().body(), EVENT);
    }
}

#[test]
fn inflation_is_bounded_and_a_broken_stream_is_refused() {
    let verdict = |plain: &[u8]| compressed(Some("signed-plain"), plain, &gzip(plain)).verdict();
    assert_eq!(verdict(&vec![b' '; 4 << 20]), "unidentified");
    assert_eq!(verdict(&vec![b' '; (4 << 20) + 1]), "gzip");
    assert_eq!(compressed(Some("signed-plain"), EVENT, &gzip(EVENT)[..15]).verdict(), "gzip");
}

#[test]
fn large_body_comes_through_intact() {
    let body = format!(r#"{{"data":"{}","id":"evt_1"}}"#, "x".repeat(4_000_000));
    let call = Call::signed("stripe", &body);
    assert!(call.event().body() == body.as_bytes());
    assert_eq!(call.identity().id, some("evt_1"));
}

#[test]
fn secret_is_trimmed_never_blank_and_never_printed() {
    let secret = secret("\u{feff} hunter2\r\n");
    assert!(secret.matches(b"hunter2") && !secret.matches(b"hunter") && !secret.matches(b"hunter22"));
    assert_eq!(format!("{secret:?}"), "Secret(..)");
    assert_eq!(Secret::new("\u{feff}\n").unwrap_err(), BlankSecret);
}

#[test]
fn any_listed_secret_verifies_and_is_named_by_its_place() {
    for name in ["stripe/plain", "svix/plain", "adyen/plain", "discord/plain", "mailgun/plain"] {
        let mut call = Call::vector(name);
        call.secrets.splice(0..0, [secret("not a key!"), secret(SECRET)]);
        assert_eq!(call.event().secret_index(), Some(2), "{name}");
    }
}

#[test]
fn secret_of_the_wrong_form_is_told_from_a_wrong_signature() {
    for name in ["svix/plain", "adyen/plain", "discord/plain", "sendgrid/plain"] {
        let call = Call { secrets: vec![secret("not a key!")], ..Call::vector(name) };
        assert_eq!(call.verdict(), "unusable_secret", "{name}");
        assert!(call.verifier.check_secret(&call.secrets[0]).unwrap_err().contains("must be"));
    }
}

#[test]
fn keys_work_as_their_vendors_show_them() {
    let sendgrid = Call::vector("sendgrid/plain");
    let (first, second) = sendgrid.secrets[0].expose().split_at(64);
    let pem = format!("-----BEGIN PUBLIC KEY-----\r\n{first}\r\n{second}\r\n-----END PUBLIC KEY-----\r\n");
    assert_eq!(Call { secrets: vec![secret(&pem)], ..sendgrid }.verdict(), "event");
    let woocommerce = Call::signed_by(verifier("woocommerce"), "a&b<'", "{}");
    assert_eq!(Call { secrets: vec![secret("a&amp;b&lt;&#039;")], ..woocommerce }.verdict(), "event");
}

#[test]
fn tolerance_can_be_widened() {
    let late = Call::vector("paddle/stale");
    let options = Options { tolerance: Some(Duration::from_secs(30)), ..Options::default() };
    assert_eq!(late.verdict(), "stale");
    assert_eq!(Call { verifier: Verifier::new("paddle", options).unwrap(), ..late }.verdict(), "event");
}

#[test]
fn signatures_past_the_limit_are_refused() {
    let call = Call::vector("pagerduty/plain");
    let listed = |wrong| format!("v1={},", "0".repeat(64)).repeat(wrong) + &call.header("x-pagerduty-signature");
    assert_eq!(call.clone().with("x-pagerduty-signature", &listed(127)).verdict(), "event");
    assert_eq!(call.clone().with("x-pagerduty-signature", &listed(128)).verdict(), "malformed_signature");
}

#[test]
fn svix_event_cannot_be_renamed_through_the_other_id_header() {
    assert_eq!(Call::vector("svix/webhook_prefixed_headers").with("svix-id", "other").verdict(), "malformed_signature");
}

#[test]
fn signed_id_cannot_be_renamed_with_a_space_that_is_not_ascii() {
    let call = Call::vector("svix/plain");
    for space in ['\u{a0}', '\u{2003}', '\u{85}'] {
        let id = format!("{}{space}", call.header("svix-id"));
        assert_eq!(call.clone().with("svix-id", &id).verdict(), "wrong_signature");
    }
}

#[test]
fn adyen_body_that_parsers_could_read_differently_is_refused() {
    let call = Call::vector("adyen/plain");
    for (from, to) in [(r#""value":"#, r#""value":1,"value":"#), (r#"{"live""#, r#"{"notificationItems":[],"live""#)] {
        assert!(call.clone().with_body(call.text().replace(from, to)).verdict().ends_with("_signature"));
    }
    assert_eq!(call.with_body(r#"{"notificationItems":[]}"#).verdict(), "missing_signature");
}

#[test]
fn only_woocommerces_own_ping_goes_unsigned() {
    for body in ["webhook_id=1&x=2", "webhook_id=", "{}", ""] {
        assert_eq!(Call::vector("woocommerce/ping_unsigned").with_body(body).verdict(), "missing_signature");
    }
}

#[test]
fn get_handshakes_echo_their_challenge_as_plain_text() {
    let get = |vendor, query: &str, token: Option<&str>| Call {
        method: Method::GET,
        query: query.to_owned(),
        verify_token: token.map(secret),
        ..Call::unsigned(verifier(vendor), SECRET, "")
    };
    let subscribe = "hub.mode=subscribe&hub.verify_token=t+1&hub.challenge=%3Cb%3E";
    for call in [get("meta", subscribe, Some("t 1")), get("dropbox", "challenge=%3Cb%3E", None)] {
        let reply = call.reply();
        assert!(call.verifier.allows(&Method::GET));
        assert_eq!((reply.status, &reply.body[..]), (200, &b"<b>"[..]));
        assert_eq!(
            reply.headers,
            [("content-type", "text/plain".into()), ("x-content-type-options", "nosniff".into())]
        );
    }
    for call in [get("meta", subscribe, Some("t 2")), get("meta", subscribe, None), get("dropbox", "", None)] {
        assert_eq!(call.verdict(), "bad_handshake");
    }
    assert!(verifier("meta").needs_verify_token() && !verifier("stripe").allows(&Method::GET));
}

#[test]
fn standard_challenge_is_answered_with_a_derived_key() {
    let mac = |key: &[u8], text: &str| {
        Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes()
    };
    for (name, version, suffix) in
        [("standard-webhooks/plain", "v1", ""), ("standard-webhooks-v2a/plain", "v2a", ".ep_fake1")]
    {
        let call = Call::vector(name).with("webhook-challenge", "abc");
        let key = [BASE64_STANDARD.decode(call.secrets[0].expose().split_once('_').unwrap().1).unwrap(), suffix.into()];
        let answer = BASE64_STANDARD.encode(mac(&mac(&key.concat(), "wev-v1"), "abc"));
        assert_eq!(call.reply().headers, [("webhook-challenge-response", format!("{version},{answer}"))]);
    }
}

#[test]
fn each_vendor_gets_its_own_form_of_success() {
    assert_eq!(verifier("discord").success().status, 204);
    assert_eq!(verifier("adyen").success().body, b"[accepted]");
    assert!(verifier("twilio").success().body.ends_with(b"<Response/>"));
    // Slack would show a command's reply to the user.
    assert_eq!(verifier("slack").success().body, b"");
}

#[test]
fn static_credentials_are_read_as_senders_write_them() {
    let bearer = |value| Call::unsigned(verifier("token"), "t0ken", "{}").with("authorization", value).verdict();
    assert_eq!(
        ["bearer  t0ken", "Bearer t0ke", "t0ken"].map(bearer),
        ["event", "wrong_signature", "malformed_signature"]
    );
    let named = Verifier::new("token", Options { token_header: some("X-Api-Key"), ..Options::default() }).unwrap();
    assert_eq!(Call::unsigned(named, "t0ken", "{}").with("x-api-key", "t0ken").verdict(), "event");
    let basic = Call::unsigned(verifier("basic"), "Aladdin:open sesame", "{}");
    assert_eq!(basic.reply().headers[0].0, "www-authenticate");
    assert_eq!(basic.with("authorization", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==").verdict(), "event");
}

#[test]
fn head_request_to_any_vendor_gets_200_and_is_no_event() {
    for vendor in vendor_names() {
        let call = Call { method: Method::HEAD, query: "a=1".into(), ..Call::unsigned(verifier(vendor), SECRET, "") };
        assert!(call.verifier.allows(&Method::HEAD), "{vendor}");
        assert_eq!((call.verdict(), call.reply().status), ("handshake", 200), "{vendor}");
    }
}

#[test]
fn unlisted_sender_can_check_its_url_by_get_but_not_lose_an_event_in_one() {
    for vendor in ["hmac", "token", "basic"] {
        let bare = Call { method: Method::GET, ..Call::unsigned(verifier(vendor), "user:password", "") };
        assert!(bare.verifier.allows(&Method::GET));
        assert_eq!((bare.verdict(), bare.reply().status), ("handshake", 200));
        assert_eq!(Call { query: "order=1".into(), ..bare.clone() }.verdict(), "bad_handshake");
        assert_eq!(bare.with_body("{}").verdict(), "bad_handshake");
    }
}

#[test]
fn discords_ping_is_answered_with_a_content_type() {
    let reply = Call::vector("discord/events_ping").reply();
    assert_eq!((reply.status, reply.headers), (204, vec![("content-type", "application/json".into())]));
}

#[test]
fn mailgun_subaccounts_event_verifies_by_either_key() {
    let mac = |key| hmac_sha256(key, b"1790000000t0ken");
    let body = serde_json::json!({
        "signature": {"timestamp": "1790000000", "token": "t0ken", "signature": mac("sub"), "parent-signature": mac("primary")},
        "event-data": {"id": "e1"},
    });
    let verdict = |key| Call::unsigned(verifier("mailgun"), key, body.to_string()).verdict();
    assert_eq!(["primary", "sub", "other"].map(verdict), ["event", "event", "wrong_signature"]);
}

#[test]
fn broken_json_is_named_with_its_place() {
    let cases = [
        ("{\"id\":\"n\",\"text\":\"one\ntwo\"}", "control character", "line 1 column"),
        ("{\"id\":\"n\",\n\"a\":1,}", "trailing comma", "line 2 column 7"),
        ("{\"id\":\"n\",\"a\":[1, ]}", "trailing comma", "line 1 column 19"),
        ("{\"id\":\"n", "EOF", "line 1 column 8"),
    ];
    for (body, what, place) in cases {
        // These keep their proof in the body, so nothing can be verified.
        let unverifiable = ["mailgun", "adyen"].map(|vendor| Call::unsigned(verifier(vendor), SECRET, body));
        for call in unverifiable.into_iter().chain([Call::signed("stripe", body)]) {
            let Diagnosis { cause, message } = call.diagnose(&Context::default());
            assert!(cause == "broken_json" && message.contains(what) && message.contains(place), "{message}");
        }
    }
    assert_eq!(Call::signed("github", cases[0].0).verdict(), "event", "its id is in a header");
}
