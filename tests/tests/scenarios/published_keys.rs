//! Vendors that publish their keys: what is fetched, how often, and what a failure or a stranger can cause.

use std::time::Duration;

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures::future::join_all;
use hookhaven_gateway::inbound::intake::Intake;
use hookhaven_gateway::inbound::keys::{FetchError, fetch_keys};
use hookhaven_services::transport::Network;
use hookhaven_tests::{Response, Seen, World, minutes, seconds};
use hookhaven_vendors::{LARGEST_KEY_DOCUMENT, SignedRequest};
use serde_json::json;
use tokio::time::sleep;

use crate::vectors::named;

/// Posts to an intake that outlives the request, as a warm Lambda instance does.
async fn post(world: &World, intake: &Intake, signed: &SignedRequest) -> u16 {
    world.post_to(intake, "in", signed).await.status
}

fn intake(world: &World) -> Intake {
    world.gateway.intake(world.time_limit)
}

fn fetches(world: &World) -> Vec<Seen> {
    world.network.seen().into_iter().filter(|seen| seen.host() != "app").collect()
}

fn deliveries(world: &World) -> usize {
    world.network.seen_by("app").len()
}

/// The vendor's hosts give this answer, and the destination 200.
fn vendor_answers(world: &World, answer: Response) {
    world.network.answer(move |seen| if seen.host() == "app" { Response::status(200) } else { answer.clone() });
}

fn replaced(request: &SignedRequest, from: &str, to: &str) -> SignedRequest {
    let headers = request.headers.iter().map(|(name, value)| (name.clone(), value.replace(from, to))).collect();
    SignedRequest {
        headers,
        body: String::from_utf8_lossy(&request.body).replace(from, to).into(),
        query: String::new(),
    }
}

#[tokio::test(start_paused = true)]
async fn key_is_fetched_once_and_then_costs_no_call_and_a_new_instance_reads_the_table() {
    for vendor in ["aws-sns", "paypal", "google-pubsub"] {
        let vector = named(&format!("{vendor}/plain"));
        let (world, request) = (vector.world().await, vector.request());
        vendor_answers(&world, Response::status(200).body(vector.key_document()).after(Duration::from_millis(100)));
        let warm = intake(&world);
        assert_eq!(join_all((0..8).map(|_| post(&world, &warm, &request))).await, [200; 8], "{vendor}");
        world.table.record();
        assert_eq!(post(&world, &warm, &request).await, 200);
        assert!(!format!("{:?}", world.table.calls()).contains("public-keys"));
        assert_eq!(post(&world, &intake(&world), &request).await, 200);
        world.finish().await;
        assert_eq!((fetches(&world).len(), deliveries(&world)), (1, 1), "{vendor}");
        world.sweep().await;
        let status = world.get("/status").await;
        assert_eq!(status["healthy"], true, "{vendor}: {}", status["findings"]);
    }
}

#[tokio::test(start_paused = true)]
async fn failed_fetch_is_a_503_and_the_kept_request_is_delivered_once_the_vendor_answers() {
    let vector = named("paypal/plain");
    let elsewhere = Response::status(302).header("location", "https://example.com/key.pem").body(vector.key_document());
    let too_long = Response::status(200).body(vector.key_document().to_owned() + &" ".repeat(LARGEST_KEY_DOCUMENT));
    for answer in [
        Response::status(500),
        Response::status(403),
        Response::hang(),
        Response::status(200).body("<html>"),
        elsewhere,
        too_long,
    ] {
        let world = vector.world().await;
        vendor_answers(&world, answer);
        assert_eq!(world.post("in", &vector.request()).await.status, 503);
        world.run_for(minutes(2)).await;
        let page = world.get("/refused").await;
        assert_eq!((&page["items"][0]["cause"], deliveries(&world)), (&json!("unavailable"), 0));
        assert!(page.to_string().contains("could not be fetched"), "{page}");
        assert!(fetches(&world).iter().all(|seen| seen.host() == "api.paypal.com"));

        vendor_answers(&world, Response::status(200).body(vector.key_document()));
        world.run_for(minutes(2)).await;
        assert_eq!((deliveries(&world), &world.get("/refused").await["items"]), (1, &json!([])));
    }
}

#[tokio::test(start_paused = true)]
async fn old_copy_is_refreshed_and_stands_in_while_the_vendor_is_down() {
    let vector = named("aws-sns/plain");
    let (world, request) = (vector.world().await, vector.request());
    assert_eq!(world.post("in", &request).await.status, 200);
    sleep(minutes(61)).await;
    vendor_answers(&world, Response::hang());
    let cold = intake(&world);
    assert_eq!([post(&world, &cold, &request).await, post(&world, &cold, &request).await], [200; 2]);
    assert_eq!(fetches(&world).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn look_alike_host_gets_401_and_no_call() {
    for (name, own, other) in [
        ("aws-sns/plain", "sns.eu-west-1.amazonaws.com", "sns.s3-us-west-2.amazonaws.com"),
        ("paypal/plain", "api.paypal.com", "api.paypal.com.example.com"),
    ] {
        let world = named(name).world().await;
        assert_eq!(world.post("in", &replaced(&named(name).request(), own, other)).await.status, 401);
        world.run_for(minutes(2)).await;
        assert!(world.network.seen().is_empty(), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_accounts_valid_signature_is_refused_until_the_source_names_that_account() {
    for (name, own, other) in [
        ("aws-sns/another_account", "111122223333", "999922223333"),
        ("paypal/another_webhook", "WH2", "WH1"),
        ("google-pubsub/another_account", "push@", "xpush@"),
        ("app-store/another_account", "com.example.app", "com.example.other"),
    ] {
        let vector = named(name);
        let mut world = vector.world().await;
        assert_eq!(world.post("in", &vector.request()).await.status, 401, "{name}");
        world.run_sweeping_every(minutes(4), minutes(20)).await;
        assert_eq!(deliveries(&world), 0);
        assert_eq!(world.get("/status").await["healthy"], false);

        world.deploy(&vector.config().replace(own, other)).await;
        world.run_for(minutes(2)).await;
        assert_eq!(deliveries(&world), 1, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn rotated_key_is_fetched_and_a_request_that_came_too_soon_is_recovered() {
    let (first, rotated) = (named("google-pubsub/plain"), named("google-pubsub/rotated_key"));
    for (wait, status) in [(61, 200), (1, 401)] {
        let world = first.world().await;
        let warm = intake(&world);
        assert_eq!(post(&world, &warm, &first.request()).await, 200);
        vendor_answers(&world, Response::status(200).body(rotated.key_document()));
        sleep(seconds(wait)).await;
        assert_eq!(post(&world, &warm, &replaced(&rotated.request(), "evt_fake1", "evt_fake2")).await, status);
        world.run_for(minutes(2)).await;
        assert_eq!((fetches(&world).len(), deliveries(&world)), (2, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn flood_of_unknown_key_ids_causes_one_fetch_a_minute_and_holds_up_no_event() {
    let vector = named("google-pubsub/plain");
    let (world, request) = (vector.world().await, vector.request());
    let warm = intake(&world);
    let header = |id: &str| BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"alg":"RS256","kid":"{id}","typ":"JWT"}}"#));
    for number in 0..90 {
        assert_eq!(post(&world, &warm, &replaced(&request, &header("k1"), &header(&format!("x{number}")))).await, 401);
        sleep(seconds(1)).await;
    }
    assert_eq!((post(&world, &warm, &request).await, fetches(&world).len()), (200, 2));
}

#[tokio::test(start_paused = true)]
async fn flood_of_unknown_certificates_causes_ten_fetches_and_holds_up_no_known_one() {
    let vector = named("aws-sns/plain");
    let (world, request) = (vector.world().await, vector.request());
    assert_eq!(world.post("in", &request).await.status, 200);
    vendor_answers(&world, Response::status(404));
    let cold = intake(&world);
    for number in 0..40 {
        let status = post(&world, &cold, &replaced(&request, "Service-fake1", &format!("Service-{number}"))).await;
        assert_eq!(status, if number < 10 { 401 } else { 503 });
    }
    assert_eq!((post(&world, &cold, &request).await, fetches(&world).len()), (200, 11));

    // The sweeper settles each of them once.
    world.run_for(minutes(20)).await;
    let settled = fetches(&world).len();
    world.run_for(minutes(20)).await;
    assert_eq!((fetches(&world).len(), deliveries(&world)), (settled, 1));
}

#[tokio::test(start_paused = true)]
async fn sns_subscription_is_confirmed_only_if_it_verifies_and_a_failure_is_a_503() {
    let confirmations = |world: &World| fetches(world).iter().filter(|seen| seen.call.url.query().is_some()).count();
    for (name, status, count) in [
        ("subscription", 200, 1),
        ("subscription_of_another_account", 401, 0),
        ("subscription_at_another_host", 401, 0),
        ("unsubscribed", 200, 0),
    ] {
        let vector = named(&format!("aws-sns/{name}"));
        let world = vector.world().await;
        assert_eq!(
            (world.post("in", &vector.request()).await.status, confirmations(&world)),
            (status, count),
            "{name}"
        );
        if count == 1 {
            assert_eq!(world.post("in", &replaced(&vector.request(), "faketoken", "other")).await.status, 401);
            vendor_answers(&world, Response::status(500));
            assert_eq!((world.post("in", &vector.request()).await.status, confirmations(&world)), (503, 2));
            world.finish().await;
            assert!(deliveries(&world) == 0 && !world.log.text().contains("faketoken"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn paypal_signature_passes_only_the_body_that_it_first_came_with() {
    let vector = named("paypal/plain");
    let (world, request) = (vector.world().await, vector.request());
    let mut forged = request.clone();
    // Adding CRC-32's polynomial to the id leaves the checksum as it was, and this multiple of it leaves the id plain text.
    let at = request.body.windows(9).position(|text| text == b"evt_fake1").unwrap();
    forged.body[at..].iter_mut().zip([10, 2, 10, 11, 8, 5, 4, 1]).for_each(|(byte, change)| *byte ^= change);
    let alone = vector.world().await;
    assert_eq!(alone.post("in", &forged).await.status, 200, "the signature itself cannot tell");
    assert_eq!([world.post("in", &request).await.status, world.post("in", &forged).await.status], [200, 401]);
}

#[tokio::test]
async fn real_client_follows_no_redirect_and_reads_no_more_than_the_limit() {
    let document = named("paypal/plain").key_document().to_owned();
    let long = document.clone() + &" ".repeat(4 * LARGEST_KEY_DOCUMENT);
    let server = Router::new()
        .route("/key", get(move || std::future::ready(document.clone())))
        .route("/long", get(move || std::future::ready(long.clone())))
        .route("/moved", get(async || Redirect::temporary("/key")));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let serving = tokio::spawn(async move { axum::serve(listener, server).await });
    let network = Network::default();
    let fetch =
        async |path| fetch_keys(&network, &format!("http://{address}/{path}").parse().unwrap(), seconds(60)).await;
    assert!(fetch("key").await.is_ok());
    assert!(matches!(fetch("moved").await, Err(FetchError::Status(status)) if status == 307));
    assert!(matches!(fetch("long").await, Err(FetchError::Document(_))));
    serving.abort();
}
