//! What the gateway signs is what the vendor would have sent.

use std::collections::BTreeSet;

use hookhaven_vendors::{Message, Sample, SignError, standard, vendor_names};
use http::HeaderMap;
use jiff::SignedDuration;

use crate::support::*;

fn sign_again(call: &Call, url: &str) -> Result<Vec<(String, String)>, SignError> {
    let id = call.identity().id.unwrap_or_default();
    let headers = Call::unsigned(call.verifier.clone(), SECRET, "").with_all(&call.event().headers()).headers;
    call.verifier
        .sign_again(&call.secrets[0], &Message { url, id: &id, headers: &headers, body: &call.body, now: now() })
}

#[test]
fn signing_again_gives_the_vendors_own_headers() {
    let plain = |v: &&serde_json::Value| v["name"] == "plain" || name_of(v) == "twilio/names_sort_by_byte";
    // These write their time in another form, have only public keys here, or sign a nonce, an id or claims of their own.
    let differs = "twitch klaviyo orb metronome standard-webhooks-v1a standard-webhooks-v2a sinch plivo openai anthropic \
                   increase imagekit vonage messagebird netlify qstash";
    let is_compared =
        |v: &&serde_json::Value| v["secret"].is_string() && !differs.split(' ').any(|name| v["vendor"] == name);
    for vector in VECTORS.iter().filter(plain).filter(is_compared) {
        let call = Call::of(vector);
        let signed = sign_again(&call, vector["url"].as_str().unwrap());
        assert_eq!(signed.is_ok(), call.verifier.can_sign_again().is_ok(), "{}", name_of(vector));
        // The vectors have only the signature that is verified.
        let older = [
            "x-mailersend-signature",
            "x-hub-signature",
            "x-square-signature",
            "x-hubspot-signature",
            "x-hubspot-signature-version",
        ];
        let is_in_vector = |name: &str| call.headers.contains_key(name) || !older.contains(&name);
        for (name, value) in signed.into_iter().flatten().filter(|(name, _)| is_in_vector(name)) {
            // Svix's signature also goes under its standard name, and Polar's under both forms of its key.
            let original =
                call.header(&if vector["vendor"] == "svix" { name.replace("webhook", "svix") } else { name });
            assert!(
                value == original || (vector["vendor"] == "polar" && value.ends_with(&format!(" {original}"))),
                "{}",
                name_of(vector)
            );
        }
    }
}

#[test]
fn what_is_signed_again_for_another_url_and_time_verifies_there() {
    let later = now() + SignedDuration::from_hours(24 * 30);
    for vendor in
        vendor_names().filter(|name| !["hmac", "twilio"].contains(name) && verifier(name).can_sign_again().is_ok())
    {
        let call = Call::vector(&format!("{vendor}/plain"));
        let passed_on =
            Call { secrets: call.secrets.clone(), now: later, ..Call::unsigned(verifier(vendor), SECRET, &*call.body) };
        let passed_on = passed_on.with_all(&call.event().headers());
        let message = Message { url: URL, id: "id-1", headers: &passed_on.headers, body: &call.body, now: later };
        let headers = call.verifier.sign_again(&call.secrets[0], &message).unwrap();
        assert_eq!(passed_on.with_all(&headers).verdict(), "event", "{vendor}");
    }
}

/// The expected values were made with Python's `hmac` and `hashlib`.
#[test]
fn older_signature_that_a_vendor_also_sends_is_made_again() {
    let sha1 = "sha1=c3050b8e67de840478359a2d7217a066917d0710";
    for (vendor, version, name, expected) in [
        ("github", "", "x-hub-signature", sha1),
        ("meta", "", "x-hub-signature", sha1),
        ("square", "", "x-square-signature", "y1gu7MhLMGNO4bnwM74cv/grlRc="),
        ("hubspot", "v1", "x-hubspot-signature", "be6dd9e6f65f1095289896582785702dd0659a949ecaea4ddec5e72871a265fc"),
        ("hubspot", "v2", "x-hubspot-signature", "b8f9ff9cf716013e4c2f40747e0c034a09e80fb2ce22b6344e452dc2c6e06b4a"),
        ("hubspot", "", "x-hubspot-signature-version", "v1"),
    ] {
        let call = Call::unsigned(verifier(vendor), SECRET, r#"{"id":1}"#).with("x-hubspot-signature-version", version);
        let message = Message { url: URL, id: "1", headers: &call.headers, body: &call.body, now: now() };
        let signed = call.verifier.sign_again(&call.secrets[0], &message).unwrap();
        assert!(signed.contains(&(name.to_owned(), expected.to_owned())), "{vendor} {version}: {signed:?}");
    }
}

#[test]
fn retry_four_days_later_verifies() {
    let later = now() + SignedDuration::from_hours(96);
    for name in ["stripe/plain", "slack/slash_command", "twitch/plain", "svix/plain", "paddle/plain"] {
        let call = Call::vector(name);
        let message = Message { url: URL, id: "id-1", headers: &call.headers, body: &call.body, now: later };
        let headers = call.verifier.sign_again(&call.secrets[0], &message).unwrap();
        let late = Call { now: later, ..call };
        assert_eq!((late.verdict(), late.clone().with_all(&headers).verdict()), ("stale", "event"), "{name}");
    }
}

#[test]
fn schemes_that_cannot_be_signed_again_say_so() {
    let refused: Vec<_> = vendor_names().filter(|name| verifier(name).can_sign_again().is_err()).collect();
    let inside_the_body = "adyen app-store aws-ses aws-sns braintree dropbox-sign linear mailgun midtrans pusher";
    let private_key = "discord google-pubsub kick livekit paypal sendgrid sendgrid-inbound telnyx wise";
    let token = "auth0 basic buildkite chargebee figma flutterwave gitlab huggingface microsoft-graph okta pipedrive \
                 postmark revenuecat ringcentral telegram token vapi";
    let expected = [inside_the_body, private_key, token].into_iter().flat_map(|names| names.split(' '));
    assert_eq!(BTreeSet::from_iter(refused), expected.collect());
    assert_eq!(sign_again(&Call::vector("standard-webhooks-v1a/plain"), URL), Err(SignError::PublicKey));
    assert!(matches!(sign_again(&Call::vector("twilio/json_body"), URL), Err(SignError::Unsupported(_))));
    let message = Message { url: URL, id: "a\r\nb: c", headers: &HeaderMap::new(), body: b"", now: now() };
    assert!(verifier("svix").sign_again(&secret(SECRET), &message).is_err());
}

#[test]
fn sample_carries_its_id_and_type_for_every_vendor_with_a_shared_key() {
    // Their ids are in fields that a sample lacks.
    let lacks_id = ["docusign", "lemonsqueezy", "sentry", "woocommerce"];
    for name in vendor_names().filter(|name| !PUBLIC_KEY.contains(name)) {
        let has = |label| name == "hmac" || !(fact(name, label).is_empty() || fact(name, label).starts_with("None"));
        let identity = |id, event_type| {
            let key = if verifier(name).check_secret(&secret(SECRET)).is_ok() { SECRET } else { "user:password" };
            let call = Call::sampled(verifier(name), key, &Sample { id, event_type, body: None, now: now() });
            call.items().pop().map_or(call.identity(), |item| item.identity)
        };
        let (first, second) = (identity("first \"1\"", Some("a.b")), identity("2", None));
        assert_eq!(first.event_type.is_some_and(|given| given.ends_with("a.b")), has("Type"), "{name}");
        assert_eq!(second.event_type.is_some(), has("Type"), "{name}");
        match first.id {
            Some(id) if id.starts_with("sha256:") => assert_ne!(Some(id), identity("2", Some("a.b")).id, "{name}"),
            Some(id) => assert!(id.ends_with("first \"1\""), "{name}: {id}"),
            None => assert!(!has("Id") || lacks_id.contains(&name), "{name}"),
        }
    }
}

#[test]
fn public_key_cannot_sign_a_sample() {
    for name in PUBLIC_KEY.iter().chain(&["standard-webhooks-v2a"]) {
        let call = Call::vector(&format!("{name}/plain"));
        let (key, sample) = (
            call.secrets.first().cloned().unwrap_or(secret(SECRET)),
            Sample { id: "1", event_type: None, body: None, now: now() },
        );
        assert_eq!(call.verifier.sample(&key, &sample).err(), Some(SignError::PublicKey), "{name}");
    }
}

#[test]
fn standard_signatures_verify_under_generated_keys() {
    let call = Call::vector("standard-webhooks/plain");
    let sign = |key| standard::sign(key, "msg_fake0001", now().as_second(), &call.body);
    assert_eq!(sign(&call.secrets[0]).unwrap(), call.header("webhook-signature"));
    let (shared, (private, public)) = (standard::secret_from([7; 32]), standard::key_pair_from([7; 32]));
    let (public, unusable) = (secret(&public), secret("not base64!"));
    for (signer, receiver, version) in [(&shared, &shared, "v1,"), (&private, &public, "v1a,")] {
        let signature = sign(signer).unwrap();
        assert!(signature.starts_with(version));
        let received = Call { secrets: vec![receiver.clone()], ..call.clone() };
        assert_eq!(received.with("webhook-signature", &signature).verdict(), "event");
    }
    assert_eq!(sign(&public), Err(SignError::PublicKey));
    assert!(matches!(sign(&unusable), Err(SignError::UnusableSecret(_))));
}

#[test]
fn only_a_public_key_is_said_to_only_verify() {
    let (private, public) = standard::key_pair_from([7; 32]);
    let keys = [secret(&public), private, standard::secret_from([7; 32])];
    for vendor in ["standard-webhooks", "svix"] {
        assert_eq!(keys.each_ref().map(|key| verifier(vendor).only_verifies(key)), [true, false, false], "{vendor}");
    }
    assert!(!verifier("github").only_verifies(&keys[0]));
}
