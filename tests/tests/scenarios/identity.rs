//! Two events with one id are both delivered, once each, and a signature that leaves out its event passes no other.

use futures::future::join_all;
use hookhaven_model::time::days;
use hookhaven_model::{Body, Event, EventFields, WebhookId};
use hookhaven_services::store::Key;
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Fault, World, lock, minutes};
use hookhaven_vendors::SignedRequest;
use http::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::setup::{API, destination, each, large_event, source, with_header};

async fn world(vendor: &str) -> World {
    World::new(&[API, &source(vendor, ""), &destination("app", "")].concat()).await
}

fn bodies(world: &World) -> Vec<Vec<u8>> {
    world.network.seen().iter().map(|seen| seen.call.body.to_vec()).collect()
}

/// A body of about `size` bytes for the GitHub App with this installation.
fn for_app(installation: u32, size: usize) -> Vec<u8> {
    let event: Value = serde_json::from_slice(&large_event("", size)).unwrap();
    json!({"installation": {"id": installation}, "event": event}).to_string().into()
}

async fn send_with_one_guid(world: &World, body: &[u8]) {
    assert_eq!(world.post("github", &world.signed("github", "guid", "push", Some(body)).await).await.status, 200);
    world.finish().await;
}

/// Rewrites the first event as a release that knew no variants would have left it.
async fn forget_variant(world: &World, change: fn(EventFields) -> EventFields) {
    let key = Key::event(&WebhookId::of("github", "guid", None));
    let event = world.gateway.table.get::<Event>(&key).await.unwrap().unwrap().into_inner();
    world.gateway.table.replace(Event::new(change(EventFields { variant: None, ..(*event).clone() }))).await.unwrap();
}

async fn erase_first(world: &World) {
    let first = json!({"source": "github", "id": WebhookId::of("github", "guid", None)});
    assert_eq!(world.api("POST /erase", first).await.ok()["erased"].as_array().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn github_apps_that_share_a_guid_each_get_their_event_once() {
    for (size, has_variant) in [(10, true), (10, false), (300_000, true), (300_000, false)] {
        let world = world("github").await;
        let apps = [1, 2, 3].map(|installation| for_app(installation, size));
        send_with_one_guid(&world, &apps[0]).await;
        if !has_variant {
            forget_variant(&world, |event| event).await;
        }
        for body in apps.iter().chain(&apps) {
            send_with_one_guid(&world, body).await;
        }
        assert!(bodies(&world) == apps, "{size} {has_variant}");
        assert_eq!(world.network.seen()[0].header("webhook-id"), WebhookId::of("github", "guid", None).as_str());
        assert_eq!(each(&world.get("/events?source=github&id=guid").await, "webhook_id").len(), 3);
        assert_eq!(lock(&world.bucket.0).len(), if size > 10 { 3 } else { 0 }, "no stray copy is left");
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_copies_for_two_github_apps_are_two_events() {
    let world = world("github").await;
    let apps = [for_app(1, 10), for_app(2, 10)];
    let requests = join_all(apps.iter().map(|body| world.signed("github", "guid", "push", Some(body)))).await;
    join_all(requests.iter().cycle().take(16).map(|request| world.post("github", request))).await;
    world.finish().await;
    let mut delivered = bodies(&world);
    delivered.sort();
    assert_eq!(delivered, apps);
}

#[tokio::test(start_paused = true)]
async fn erased_event_still_tells_its_resend_from_another_apps_event() {
    for (size, has_variant) in [(10, true), (10, false), (300_000, false)] {
        let world = world("github").await;
        let apps = [for_app(1, size), for_app(2, size)];
        send_with_one_guid(&world, &apps[0]).await;
        if !has_variant {
            forget_variant(&world, |event| event).await;
        }
        erase_first(&world).await;
        for body in apps.iter().chain(&apps) {
            send_with_one_guid(&world, body).await;
        }
        assert!(bodies(&world) == apps, "{size} {has_variant}");
    }
}

#[tokio::test(start_paused = true)]
async fn event_erased_by_an_earlier_release_is_not_brought_back_by_its_resend() {
    let world = world("github").await;
    let apps = [for_app(1, 10), for_app(20, 10)];
    send_with_one_guid(&world, &apps[0]).await;
    forget_variant(&world, |event| EventFields { body: Body::Erased { at: event.received_at }, ..event }).await;
    for body in &apps {
        send_with_one_guid(&world, body).await;
    }
    assert_eq!(bodies(&world), apps);
}

#[tokio::test(start_paused = true)]
async fn adyen_codes_that_recur_are_told_apart_by_date_and_a_payments_resend_is_not() {
    for (code, events) in [("ISSUER_COMMENTS", 2), ("AUTHORISATION", 1)] {
        let world = world("adyen").await;
        std::fs::write(world.folder.path().join("secrets/adyen"), "00112233").unwrap();
        let item =
            |date| json!({"NotificationRequestItem": {"pspReference": "P1", "eventCode": code, "eventDate": date}});
        let (first, second) = (item("2026-11-01T10:00:00Z"), item("2026-11-20T10:00:00Z"));
        for items in [vec![&first], vec![&second], vec![&second], vec![&first], vec![&second, &first]] {
            world.send_body("adyen", json!({"live": "true", "notificationItems": items}).to_string()).await;
            world.finish().await;
        }
        assert_eq!(world.network.seen().len(), events, "{code}");
    }
}

#[tokio::test(start_paused = true)]
async fn later_event_with_a_used_id_is_recognised_for_its_whole_retention() {
    let world = world("adyen").await;
    std::fs::write(world.folder.path().join("secrets/adyen"), "00112233").unwrap();
    let send = async |date: &str| {
        let item = json!({"pspReference": "P1", "eventCode": "ISSUER_COMMENTS", "eventDate": date});
        world.send_body("adyen", json!({"notificationItems": [{"NotificationRequestItem": item}]}).to_string()).await;
        world.finish().await;
    };
    send("2026-11-01T10:00:00Z").await;
    sleep(days(30)).await;
    send("2026-12-01T10:00:00Z").await;
    sleep(days(30)).await;
    // As DynamoDB's TTL does.
    let has_ended = |item: &&Value| {
        item["ttl"]["N"].as_str().is_some_and(|ttl| ttl.parse::<i64>().unwrap() < world.now().as_second())
    };
    let items = world.table.items();
    let ended: Vec<_> = items.iter().filter(has_ended).collect();
    assert!(!ended.is_empty(), "the first event's delivery has ended");
    for item in ended {
        world.table.call("DeleteItem", json!({"Key": {"pk": item["pk"], "sk": item["sk"]}}));
    }
    send("2026-12-01T10:00:00Z").await;
    assert_eq!(world.network.seen().len(), 2);
}

/// The request with its signature, and another event in its body.
fn with_event(request: &SignedRequest, event: Value) -> SignedRequest {
    let mut body: Value = serde_json::from_slice(&request.body).unwrap();
    body["event-data"] = event;
    SignedRequest { body: body.to_string().into(), ..request.clone() }
}

#[tokio::test(start_paused = true)]
async fn mailgun_token_passes_only_the_event_that_it_first_came_with() {
    let world = world("mailgun").await;
    let first = world.signed("mailgun", "e1", "delivered", None).await;
    world.table.record();
    assert_eq!(world.post("mailgun", &first).await.status, 200);
    assert_eq!([world.table.calls().len(), world.queue.bodies().len()], [1, 1]);

    sleep(minutes(10)).await;
    let signed_afresh = world.signed("mailgun", "e1", "delivered", None).await;
    let large: Value = serde_json::from_slice(&large_event("e3", 300_000)).unwrap();
    for retry in [&first, &signed_afresh] {
        assert_eq!(world.post("mailgun", retry).await.status, 200);
        for other in [json!({"id": "e2", "event": "failed"}), json!({"id": "e1", "event": "failed"}), large.clone()] {
            assert_eq!(world.post("mailgun", &with_event(retry, other)).await.status, 401);
        }
    }
    world.finish().await;
    assert_eq!(bodies(&world), [first.body]);
    assert_eq!(each(&world.get("/events").await, "webhook_id").len(), 1);
    assert!(lock(&world.bucket.0).is_empty());
}

#[tokio::test(start_paused = true)]
async fn mailgun_event_whose_write_was_retried_is_accepted_once() {
    for fault in [Fault::ErrorBefore, Fault::ErrorAfter, Fault::Throttle] {
        let world = world("mailgun").await;
        let mut faults = [fault].into_iter();
        world.table.sabotage(move |_| faults.next());
        world.send("mailgun", "e1", "delivered").await;
        world.table.heal();
        world.finish().await;
        assert_eq!((world.log.values(Metric::Accepted).len(), world.network.seen().len()), (1, 1), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn captured_request_with_a_new_unsigned_id_makes_no_event() {
    for (vendor, header) in [("linear", "linear-delivery"), ("zendesk", "x-zendesk-webhook-invocation-id")] {
        let world = world(vendor).await;
        let first = world.signed(vendor, "d1", "Issue", Some(b"{}")).await;
        world.table.record();
        assert_eq!(world.post(vendor, &first).await.status, 200);
        assert_eq!([world.table.calls().len(), world.queue.bodies().len()], [1, 1]);

        sleep(minutes(30)).await;
        for (id, status) in [(Some("d1"), 200), (Some("d2"), 401), (None, 401)] {
            assert_eq!(world.post(vendor, &with_header(&first, header, id)).await.status, status, "{vendor} {id:?}");
        }
        world.finish().await;
        assert_eq!(bodies(&world), [first.body]);
    }
}

#[tokio::test(start_paused = true)]
async fn zendesk_triggers_with_equal_bodies_in_one_second_are_two_events() {
    let world = world("zendesk").await;
    for id in ["d1", "d2", "d2"] {
        assert_eq!(world.post("zendesk", &world.signed("zendesk", id, "", Some(b"{}")).await).await.status, 200);
    }
    world.finish().await;
    assert_eq!(bodies(&world).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn check_of_the_url_gets_200_and_stores_nothing() {
    let world = world("intercom").await;
    let bare = SignedRequest { query: String::new(), headers: Vec::new(), body: Vec::new() };
    assert_eq!(world.request(&Method::HEAD, "192.0.2.1", "intercom", &bare).await.status, 200);
    assert!(world.table.items().is_empty() && world.queue.bodies().is_empty());
}
