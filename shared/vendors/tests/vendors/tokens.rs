//! A secret in a URL or a body is taken out of all that is stored, shown or passed on.

use hookhaven_vendors::{Options, PATH_TOKEN, Verifier, without_proof};
use http::Method;

use crate::support::*;

const TOKEN: &str = "t0+ken/1=";

fn source(place: &str) -> Verifier {
    Verifier::new("token", Options { token_in: some(place), ..Options::default() }).unwrap()
}

fn with_query(query: &str) -> Call {
    Call { query: query.to_owned(), ..Call::unsigned(source("Query: pin"), TOKEN, "{}") }
}

#[test]
fn token_in_the_query_is_verified_and_only_the_other_parameters_are_passed_on() {
    for (query, rest) in [
        ("pin=t0+ken/1=", None),
        ("a=x+y&pin=t0%2Bken%2F1%3D&b", Some("a=x+y&b")),
        ("p%69n=t0+ken/1=&pin=t0+ken/1=&pins=1", Some("pins=1")),
    ] {
        assert_eq!(with_query(query).event().query(), rest);
        assert_eq!(with_query(query).kept().event().query(), rest);
    }
    let verdicts = ["", "PIN=t0+ken/1=", "pin=", "pin=t0"].map(|query| with_query(query).verdict());
    assert_eq!(verdicts, ["missing_signature", "missing_signature", "wrong_signature", "wrong_signature"]);
    assert_eq!(Call::signed_by(source("query:pin"), TOKEN, "{}").verdict(), "event");
}

#[test]
fn token_in_the_url_is_kept_as_a_digest_that_a_live_request_cannot_use() {
    let in_path = Call::unsigned(source("path"), TOKEN, "{}").with(PATH_TOKEN, TOKEN);
    assert!(in_path.verifier.has_token_in_path() && in_path.event().headers().is_empty());
    for call in [with_query("pin=t0+ken/1=&a=1"), in_path] {
        let kept = call.clone().with("x-original-url", "/in/tool/t0+ken/1=").kept();
        assert!(!format!("{} {:?}", kept.query, kept.headers).contains("t0+ken"));
        assert_eq!(kept.verdict(), "event");
        assert_eq!(Call { secrets: vec![secret("other")], ..kept.clone() }.verdict(), "wrong_signature");
        assert_eq!(Call { verifier: call.verifier, ..kept.clone() }.verdict(), "wrong_signature");
        let shown = without_proof(&kept.request());
        assert!(!format!("{} {:?}", shown.query, shown.headers).contains("digests"));
    }
}

#[test]
fn sender_can_check_a_url_that_has_its_token() {
    let get = |query| Call { method: Method::GET, ..with_query(query).with_body("") }.verdict();
    assert_eq!([get("pin=t0+ken/1="), get("pin=t0+ken/1=&order=1")], ["handshake", "bad_handshake"]);
}

#[test]
fn mistaken_place_is_named() {
    let error = |vendor, place, header: Option<&str>| {
        Verifier::new(
            vendor,
            Options { token_in: some(place), token_header: header.map(Into::into), ..Options::default() },
        )
        .unwrap_err()
        .key
    };
    for place in ["query", "query:", "query:a&b", "header:x", "url"] {
        assert_eq!(error("token", place, None), "token_in", "{place}");
    }
    assert_eq!([error("token", "path", Some("x-key")), error("stripe", "path", None)], ["token_in"; 2]);
}

#[test]
fn secret_in_a_body_is_in_no_event_and_no_kept_request() {
    let key = "pass\"code\\1";
    let graph = Call::signed_by(verifier("microsoft-graph"), key, r#"{"value":[{"n":1},{"n":2}],"note":"a b"}"#);
    let figma = Call::signed_by(verifier("figma"), key, r#"{"note":"a b"}"#);
    let broken = figma.clone().with_body(figma.text().replace("a b", "a\nb"));
    let packed = Call {
        verifier: Verifier::new("figma", Options { gzip: some("signed-plain"), ..Options::default() }).unwrap(),
        ..figma.clone()
    };
    let packed = packed.with_body(gzip(&figma.body)).with("content-encoding", "gzip");
    for call in [graph, figma, broken, packed] {
        let (kept, body) = (call.kept(), call.event().body().to_vec());
        assert!(!kept.text().contains("pass\\\"") && !String::from_utf8_lossy(&body).contains("pass\\\""));
        assert_eq!(kept.event().body(), body);
        assert_eq!(Call { verifier: call.verifier, ..kept }.verdict(), "wrong_signature");
    }
}
