//! A refused request can be kept, shown and verified again, and gives away no secret or signature meanwhile.

use hookhaven_vendors::{Options, Verifier, json_at, without_proof};
use http::Method;

use crate::support::*;

fn is_worth_keeping(call: &Call) -> bool {
    call.verifier.is_worth_keeping(&call.request())
}

fn events() -> impl Iterator<Item = (String, Call)> {
    let authentic = VECTORS.iter().filter(|vector| vector["recommended"] == true && vector["reply"].is_null());
    authentic.map(|vector| (name_of(vector), Call::of(vector)))
}

#[test]
fn every_authentic_request_is_worth_keeping_and_is_the_same_event_afterwards() {
    for (name, call) in events() {
        assert!(is_worth_keeping(&call), "{name}");
        let again = call.kept();
        assert_eq!((again.identity(), again.event().headers()), (call.identity(), call.event().headers()), "{name}");
        assert_eq!(again.event().body(), call.event().body(), "{name}");
    }
}

#[test]
fn junk_and_probes_are_not_worth_keeping() {
    for vendor in hookhaven_vendors::vendor_names() {
        assert!(!is_worth_keeping(&Call::unsigned(verifier(vendor), SECRET, "{}")), "{vendor}");
    }
    for name in ["xero/intent_to_receive_bad_signature", "discord/events_ping"] {
        assert!(!is_worth_keeping(&Call::vector(name)), "{name}");
    }
    assert!(!is_worth_keeping(&Call { method: Method::HEAD, ..Call::vector("github/plain") }));
}

#[test]
fn token_or_password_is_kept_as_a_digest_that_only_the_mended_secret_matches() {
    for (vendor, right) in [("token", "t0ken-1"), ("gitlab", "t0ken-1"), ("basic", "user:passw0rd")] {
        let call = Call::signed_by(verifier(vendor), right, "{}").with("cookie", "a=b").with("x-api-key", "k");
        let header = if vendor == "gitlab" { "x-gitlab-token" } else { "authorization" };
        let again = call.kept();
        assert!(!again.header(header).contains(call.header(header).rsplit(' ').next().unwrap()));
        assert!(!again.headers.contains_key("cookie") && !again.headers.contains_key("x-api-key"));
        assert_eq!(again.verdict(), "event", "{vendor}");
        assert_eq!(Call { secrets: vec![secret("user:other")], ..again.clone() }.verdict(), "wrong_signature");

        let live = Call { verifier: verifier(vendor), ..again.clone() };
        assert!(live.verdict().ends_with("_signature"), "a live request cannot use a digest as its token");
        let other_salt = call.verifier.headers_to_keep(&call.request(), "other");
        assert!(!other_salt.contains(&(header.into(), again.header(header))));
    }
}

#[test]
fn kept_token_verifies_once_the_settings_are_mended() {
    let refused = Call::unsigned(verifier("token"), "t0ken", "{}").with("authorization", "t0ken").kept();
    assert_eq!(refused.verdict(), "malformed_signature");
    let mended = Verifier::new("token", Options { token_header: some("authorization"), ..Options::default() });
    assert_eq!(Call { verifier: mended.unwrap().for_kept(), ..refused }.verdict(), "event");
}

#[test]
fn no_vendors_request_verifies_as_it_is_shown() {
    for (name, call) in events() {
        let call = call.kept();
        for shown in [call.verifier.without_proof(&call.request()), without_proof(&call.request())] {
            let copy = Call { query: shown.query, ..call.clone() }.with_all(&shown.headers).with_body(shown.body);
            assert!(copy.verdict().ends_with("_signature"), "{name}: {}", copy.verdict());
        }
    }
}

#[test]
fn only_the_proof_is_hidden_even_in_broken_json() {
    let call = Call::vector("mailgun/plain");
    let signature = json_at(&call.body, "/signature/signature").unwrap().get().trim_matches('"');
    let broken = Call { query: "order=1&API_key=k".into(), ..call.clone().with_body(call.text() + "}") };
    let shown = without_proof(&broken.request());
    assert_eq!(shown.body, broken.text().replace(signature, "(hidden)").as_bytes());
    assert_eq!(shown.query, "order=1&API_key=(hidden)");
    assert_eq!(shown.headers, [("content-type".into(), "application/json".into())]);

    let options = Options { signature_header: some("x-check"), ..Options::default() };
    let call = Call::signed_by(Verifier::new("hmac", options).unwrap(), SECRET, "{}");
    assert!(call.verifier.without_proof(&call.request()).headers.contains(&("x-check".into(), "(hidden)".into())));
}

#[test]
fn notions_token_is_kept_and_shown_and_never_taken_for_the_secret() {
    let call = Call::vector("notion/verification_token");
    for secrets in [vec![], vec![secret("earlier")]] {
        let unset = Call { secrets, ..call.clone() };
        assert!(matches!(unset.outcome(), hookhaven_vendors::Outcome::Refused(_)) && is_worth_keeping(&unset));
        assert_eq!(unset.verifier.reply_when_kept(&unset.request()).unwrap().status, 200);
        assert_eq!(without_proof(&unset.kept().request()).body, call.body);
    }
    assert!(call.verifier.reply_when_kept(&Call::vector("notion/plain").request()).is_none());
}
