//! A request names the URL of its own key, and only the vendor's own is ever handed to a caller.

use hookhaven_vendors::{LARGEST_KEY_DOCUMENT, PublicKeys, Verifier};
use serde_json::Value;

use crate::support::*;

fn key_url(call: &Call) -> Option<String> {
    call.verifier.key_url(&call.request()).map(String::from)
}

fn sns_with(url: &str) -> Call {
    let call = Call::vector("aws-sns/plain");
    let mut body: Value = serde_json::from_slice(&call.body).unwrap();
    body["SigningCertURL"] = url.into();
    call.with_body(body.to_string())
}

#[test]
fn vendors_own_urls_are_given_as_they_were_sent() {
    for host in ["eu-west-1.amazonaws.com", "us-gov-west-1.amazonaws.com", "cn-north-1.amazonaws.com.cn"] {
        let url = format!("https://sns.{host}/SimpleNotificationService-0a1b.pem");
        assert_eq!((key_url(&sns_with(&url)), sns_with(&url).verdict()), (Some(url), "event"));
    }
    for host in ["api.paypal.com", "api.sandbox.paypal.com", "api-m.paypal.com"] {
        let url = format!("https://{host}/v1/notifications/certs/CERT-1a-2b");
        assert_eq!(key_url(&Call::vector("paypal/plain").with("paypal-cert-url", &url)), Some(url));
    }
    assert_eq!(key_url(&Call::vector("google-pubsub/plain")), some("https://www.googleapis.com/oauth2/v3/certs"));
}

#[test]
fn look_alike_url_is_never_given_and_its_request_is_refused() {
    let changes = |host: &str, path: &str| {
        [
            format!("http://{host}{path}"),
            format!("https://{host}.example.com{path}"),
            format!("https://x{host}{path}"),
            format!("https://x.{host}{path}"),
            format!("https://{host}.{path}"),
            format!("https://{host}:8443{path}"),
            format!("https://{host}@example.com{path}"),
            format!("https://user@{host}{path}"),
            format!("https://{host}\\@example.com{path}"),
            format!("https://example.com/{host}{path}"),
            format!("https://example.com#{host}{path}"),
            format!("https://example.com?https://{host}{path}"),
            format!("https://{host}/other/..{path}"),
            format!("https://{host}{path}/../../other"),
            format!("https://{host}{path}?next={path}"),
            format!("https://{host}{}", path.replace("a1", "%2e%2e")),
            format!("https://{}{path}", host.replace('a', "\u{430}")),
        ]
    };
    let buckets =
        ["s3-us-west-2", "s3.us-west-2", "s3", "s3-website-us-east-1", "s3-external-1", "a.eu-west-1", "a/b-c-1"];
    let buckets = buckets.map(|region| format!("https://sns.{region}.amazonaws.com/a1.pem"));
    let sns =
        changes("sns.eu-west-1.amazonaws.com", "/a1.pem").into_iter().chain(buckets).map(|url| (sns_with(&url), url));
    let paypal = changes("api.paypal.com", "/v1/notifications/certs/a1")
        .map(|url| (Call::vector("paypal/plain").with("paypal-cert-url", &url), url));
    for (call, url) in sns.chain(paypal) {
        assert_eq!((key_url(&call), call.verdict()), (None, "malformed_signature"), "{url}");
    }
}

#[test]
fn nothing_is_fetched_for_another_topic_or_for_a_vendor_with_secrets() {
    for name in ["aws-sns/another_account", "google-pubsub/shared_key_algorithm", "netlify/plain", "stripe/plain"] {
        assert_eq!(key_url(&Call::vector(name)), None, "{name}");
    }
}

#[test]
fn request_is_refused_until_its_key_is_given() {
    for vendor in ["aws-sns", "paypal", "google-pubsub"] {
        let plain = vector(&format!("{vendor}/plain"));
        let verifier = Verifier::new(vendor, options(vendor, URL, &plain["config"])).unwrap();
        assert_eq!(Call { verifier, ..Call::of(plain) }.verdict(), "unknown_key", "{vendor}");
    }
    let lacks_key = |name| {
        let call = Call::vector(name);
        call.verifier.lacks_key(&call.request())
    };
    assert_eq!(
        ["google-pubsub/unknown_key", "google-pubsub/rotated_key", "paypal/plain"].map(lacks_key),
        [true, false, false]
    );
}

#[test]
fn only_a_verified_subscription_to_the_sources_topic_is_confirmed() {
    let url = |call: Call| call.verifier.confirmation_url(&call.request(), call.now).map(String::from);
    let subscription = Call::vector("aws-sns/subscription");
    assert!(url(subscription.clone()).unwrap().starts_with("https://sns.eu-west-1.amazonaws.com/?Action=Confirm"));
    assert_eq!(url(subscription.clone().with_body(subscription.text().replace("faketoken", "other"))), None);
    for name in ["plain", "unsubscribed", "subscription_of_another_account", "subscription_at_another_host"] {
        assert_eq!(url(Call::vector(&format!("aws-sns/{name}"))), None, "{name}");
    }
}

#[test]
fn document_without_a_public_key_or_past_the_limit_is_refused() {
    let certificate = vector("paypal/plain")["key_document"].as_str().unwrap();
    assert!(PublicKeys::parse(certificate.repeat(2).replace('\n', "\r\n").as_bytes()).is_ok());
    let too_long = certificate.to_owned() + &" ".repeat(LARGEST_KEY_DOCUMENT);
    let shared = r#"{"keys":[{"kty":"oct","kid":"k1","k":"c2VjcmV0"}]}"#;
    for document in ["", "<html>", r#"{"keys":[]}"#, shared, &certificate[..300], &too_long] {
        assert!(PublicKeys::parse(document.as_bytes()).is_err(), "{document:.40}");
    }
}
