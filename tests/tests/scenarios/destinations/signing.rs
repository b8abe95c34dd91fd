//! A receiver's own library accepts what the gateway signs: the vendor's with `sign = "vendor"`, or Standard Webhooks'.

use hookhaven_gateway::outbound::endpoints::{NewKey, Registration, Settings, Signing};
use hookhaven_services::transport::HttpRequest;
use hookhaven_tests::{Response, World, minutes};
use hookhaven_vendors::{Keys, Message, Options, Outcome, Request, Secret, SignedRequest, Verifier, standard};
use http::{HeaderMap, Method};
use serde_json::json;

use crate::setup::{destination, source};

const AS_VENDOR: &str = "[destinations.app]\nurl = 'https://app/hooks'\nsign = 'vendor'\n";
const PUBLIC_URL: &str = "url = 'https://gateway/in'";

/// Whether a receiver that verifies as `vendor` would accept the call.
fn verifies(world: &World, call: &HttpRequest, vendor: &str, options: Options, secret: Secret) -> bool {
    let query = call.url.query().unwrap_or_default();
    let request = Request { method: &call.method, query, headers: &call.headers, body: &call.body };
    let keys = Keys { secrets: &[secret], verify_token: None };
    matches!(Verifier::new(vendor, options).unwrap().receive(&request, &keys, world.now()), Outcome::Event(_))
}

fn at_the_handlers_url() -> Options {
    Options { url: Some("https://app/hooks".into()), ..Options::default() }
}

#[tokio::test(start_paused = true)]
async fn twilios_signature_covers_the_url_that_the_handler_sees() {
    let form = ("application/x-www-form-urlencoded", "MessageSid=SM1&MessageStatus=sent");
    let digest = "bodySHA256=44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";
    let with_digest = format!("order=42&{digest}");
    for (url, more, (content_type, body), sent, forwarded) in [
        ("https://app/hooks", "", form, "order=42&name=o'neil", "order=42&name=o%27neil"),
        ("https://app:443/hooks?order=1#top", "", form, "order=42&to=%2B1", "order=1&to=%2B1"),
        ("https://app/hooks", "forward_query = false", form, "order=42", ""),
        ("https://app/hooks", "", ("application/json", "{}"), &with_digest, &with_digest),
        ("https://app/hooks", "forward_query = false", ("application/json", "{}"), &with_digest, digest),
    ] {
        let app = format!("[destinations.app]\nurl = '{url}'\nsign = 'vendor'\n{more}");
        let world = World::new(&(source("twilio", PUBLIC_URL) + &app)).await;
        let secret = world.secret("twilio").await;
        let described = HeaderMap::from_iter([(http::header::CONTENT_TYPE, content_type.parse().unwrap())]);
        let called = format!("https://gateway/in?{sent}");
        let message = Message { url: &called, id: "", headers: &described, body: body.as_bytes(), now: world.now() };
        let mut headers = world.gateway.config.sources["twilio"].verifier.sign_again(&secret, &message).unwrap();
        headers.push(("content-type".into(), content_type.into()));
        let request = SignedRequest { query: sent.into(), headers, body: body.into() };
        assert_eq!(world.post("twilio", &request).await.status, 200);
        world.finish().await;

        let call = world.network.seen().remove(0).call;
        assert_eq!(call.url.query().unwrap_or_default(), forwarded);
        assert!(verifies(&world, &call, "twilio", at_the_handlers_url(), secret), "{url} {more} {sent}");
    }
}

#[tokio::test(start_paused = true)]
async fn twilios_callback_by_get_stays_a_get_only_where_it_is_signed_as_the_vendor() {
    let world = World::new(&[&source("twilio", PUBLIC_URL), AS_VENDOR, &destination("plain", "")].concat()).await;
    let (secret, query) = (world.secret("twilio").await, "MessageSid=SM1&MessageStatus=sent");
    let called = format!("https://gateway/in?{query}");
    let message = Message { url: &called, id: "", headers: &HeaderMap::new(), body: b"", now: world.now() };
    let headers = world.gateway.config.sources["twilio"].verifier.sign_again(&secret, &message).unwrap();
    let request = SignedRequest { query: query.into(), headers, body: Vec::new() };
    assert_eq!(world.request(&Method::GET, "192.0.2.1", "twilio", &request).await.status, 200);
    world.finish().await;

    let call = world.network.seen_by("app").remove(0).call;
    assert_eq!((&call.method, call.url.query()), (&Method::GET, Some(query)));
    assert!(verifies(&world, &call, "twilio", at_the_handlers_url(), secret));
    assert_eq!(world.network.seen_by("plain")[0].call.method, Method::POST);
}

#[tokio::test(start_paused = true)]
async fn item_of_a_batch_goes_in_the_vendors_shape_only_where_it_is_signed_as_the_vendor() {
    let world = World::new(&[&source("hubspot", PUBLIC_URL), AS_VENDOR, &destination("plain", "")].concat()).await;
    let items = [1, 2].map(|id| json!({"eventId": id, "subscriptionType": "contact.creation"}).to_string());
    world.send_body("hubspot", format!("[{}]", items.join(","))).await;
    world.finish().await;

    let bodies = |host| {
        let mut bodies: Vec<_> = world.network.seen_by(host).into_iter().map(|seen| seen.call.body).collect();
        bodies.sort();
        bodies
    };
    assert_eq!(bodies("plain"), items);
    assert_eq!(bodies("app"), items.map(|item| format!("[{item}]")));
    for seen in world.network.seen_by("app") {
        assert!(verifies(&world, &seen.call, "hubspot", at_the_handlers_url(), world.secret("hubspot").await));
    }
}

#[tokio::test(start_paused = true)]
async fn handler_written_for_the_vendor_is_retried_after_any_refusal_unless_the_config_names_it() {
    let cases = [400, 413, 415, 422].map(|status| (status, "", "delivered"));
    for (status, more, state) in cases.into_iter().chain([(400, "permanent_statuses = [400]", "dead")]) {
        let world = World::new(&[&source("stripe", ""), AS_VENDOR, more].concat()).await;
        world
            .network
            .answer(move |seen| Response::status(if seen.header("hookhaven-attempt") == "1" { status } else { 200 }));
        world.send("stripe", "evt_1", "invoice.paid").await;
        world.finish().await;
        assert_eq!(world.states("stripe", "evt_1").await, [state], "{status} {more}");
    }
}

#[tokio::test(start_paused = true)]
async fn doctor_finds_a_public_key_that_is_to_sign_as_its_vendor() {
    let world = World::new(&(source("svix", "") + AS_VENDOR)).await;
    let findings = async || world.processor().examine(world.now() + minutes(2)).await;
    assert_eq!(findings().await.len(), 0);

    world.set_secret("svix", &standard::key_pair_from([7; 32]).1).await;
    tokio::time::sleep(minutes(10)).await;
    let found = format!("{:?}", findings().await);
    assert!(
        found.contains("Error") && found.contains("destinations.app.sign: cannot sign as source `svix`"),
        "{found}"
    );
}

#[tokio::test(start_paused = true)]
async fn ed25519_endpoint_gets_v1a_first_and_then_v2a_for_its_own_id() {
    let world = World::new("").await;
    let settings = Settings { url: Some("https://acme.example.com/hooks".into()), ..Settings::default() };
    let key = NewKey::Random(Signing::Ed25519);
    let endpoint = world.register("acme", Registration { settings, key: Some(key), idempotency: None }).await.endpoint;
    world.publish("acme", "a", "note").await;
    world.finish().await;

    let seen = world.network.seen().remove(0);
    assert!(seen.header("webhook-signature").starts_with("v1a,"));
    let accepted_by = |endpoint_id: Option<&str>| {
        let options = Options { endpoint_id: endpoint_id.map(str::to_owned), ..Options::default() };
        let public = Secret::new(endpoint.key.public.as_deref().unwrap()).unwrap();
        verifies(&world, &seen.call, "standard-webhooks", options, public)
    };
    assert_eq!([None, Some(endpoint.id.as_str()), Some("ep_other")].map(accepted_by), [true, true, false]);
}
