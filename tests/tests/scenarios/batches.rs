//! Requests that hold many events.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_tests::{Fault, Response, World, lock, minutes};
use hookhaven_vendors::SignedRequest;

use crate::setup::{API, destination, each, event_ids, source};

/// A gateway with a SendGrid source, and the private key that SendGrid would hold.
struct SendGrid(World, EcdsaKeyPair);

impl SendGrid {
    async fn new(source_settings: &str, destination_settings: &str) -> Self {
        let world =
            World::new(&(source("sendgrid", source_settings) + &destination("app", destination_settings))).await;
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap();
        world.set_secret("sendgrid", &BASE64_STANDARD.encode(pair.public_key().as_der().unwrap().as_ref())).await;
        Self(world, pair)
    }

    async fn post(&self, items: &[String]) -> Vec<u8> {
        self.post_body("", format!("[{}]\r\n", items.join(",\r\n"))).await
    }

    async fn post_body(&self, query: &str, body: String) -> Vec<u8> {
        let time = self.0.now().as_second().to_string();
        let signature = self.1.sign(&SystemRandom::new(), format!("{time}{body}").as_bytes()).unwrap();
        let headers = vec![
            ("x-twilio-email-event-webhook-timestamp".into(), time),
            ("x-twilio-email-event-webhook-signature".into(), BASE64_STANDARD.encode(signature)),
        ];
        let request = SignedRequest { query: query.to_owned(), headers, body: body.into() };
        assert_eq!(self.0.post("sendgrid", &request).await.status, 200);
        request.body
    }
}

fn item(id: impl std::fmt::Display, event: &str) -> String {
    format!(r#"{{"sg_event_id":"{id}","event":"{event}"}}"#)
}

#[tokio::test(start_paused = true)]
async fn batch_of_768_kb_costs_the_calls_of_one_large_event_and_every_item_is_delivered() {
    let sendgrid = SendGrid::new("", "").await;
    let world = &sendgrid.0;
    let item = |number| format!(r#"{{"sg_event_id":"{number}","event":"open","useragent":"{}"}}"#, "x".repeat(720));
    let mut items: Vec<_> = (0..1_024).map(item).collect();
    world.table.record();
    assert!(sendgrid.post(&items).await.len() > 768 * 1024);
    assert_eq!([lock(&world.bucket.0).len(), world.table.calls().len(), world.queue.bodies().len()], [1, 1, 1]);

    world.finish().await;
    let mut delivered: Vec<_> =
        world.network.seen().iter().map(|seen| String::from_utf8(seen.call.body.to_vec()).unwrap()).collect();
    delivered.sort();
    items.sort();
    assert!(delivered == items);
}

#[tokio::test(start_paused = true)]
async fn items_are_deduplicated_filtered_and_retried_alone() {
    let sendgrid = SendGrid::new(r#"ignore = ["open"]"#, r#"types = ["bounce"]"#).await;
    let world = &sendgrid.0;
    let is_unlucky = |seen: &hookhaven_tests::Seen| {
        [seen.header("hookhaven-event-id"), seen.header("hookhaven-attempt")] == ["b", "1"]
    };
    world.network.answer(move |seen| Response::status(if is_unlucky(seen) { 500 } else { 200 }));
    sendgrid.post(&[item("a", "bounce"), item("b", "bounce"), item("c", "open")]).await;
    sendgrid.post(&[item("a", "bounce"), item("d", "bounce")]).await;
    world.finish().await;
    assert_eq!(event_ids(&world.network.seen()), ["a", "b", "b", "d"]);
}

#[tokio::test(start_paused = true)]
async fn split_that_is_interrupted_doubles_no_item_even_one_without_an_id() {
    let sendgrid = SendGrid::new("", "").await;
    let world = &sendgrid.0;
    sendgrid.post(&[r#"{"event":"open"}"#.into(), r#"{"event":"open"}"#.into(), item("a", "open")]).await;
    world.table.sabotage(|call| String::from_utf8_lossy(&call.json).contains("split").then_some(Fault::ErrorBefore));
    world.process().await;
    world.table.heal();
    world.finish().await;
    assert_eq!(world.network.seen().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn source_can_keep_its_batches_whole() {
    let sendgrid = SendGrid::new("split = false", "").await;
    let body = sendgrid.post(&[item("a", "open"), item("b", "open")]).await;
    sendgrid.0.finish().await;
    assert_eq!(sendgrid.0.network.seen().iter().map(|seen| &seen.call.body).collect::<Vec<_>>(), [&body]);
}

#[tokio::test(start_paused = true)]
async fn erased_item_does_not_come_back_in_another_batch() {
    let sendgrid = SendGrid::new(API, "").await;
    let world = &sendgrid.0;
    sendgrid.post(&[item("a", "open")]).await;
    world.finish().await;
    world.api("POST /erase", r#"{"source": "sendgrid", "id": "a"}"#).await.ok();

    sendgrid.post(&[item("a", "open"), item("b", "open")]).await;
    world.finish().await;
    assert_eq!(event_ids(&world.network.seen()), ["a", "b"]);
    let with_body = world.table.items().into_iter().filter(|item| item.get("blob").is_some());
    assert_eq!(with_body.count(), 1, "only b should have its body");
}

#[tokio::test(start_paused = true)]
async fn items_keep_the_query_of_their_batch() {
    let sendgrid = SendGrid::new("", "").await;
    sendgrid.post_body("shop=7", format!("[{} , {}]", item("a", "open"), item("b", "open"))).await;
    sendgrid.0.finish().await;
    let seen = sendgrid.0.network.seen();
    assert_eq!(seen.iter().map(|seen| seen.call.url.query()).collect::<Vec<_>>(), [Some("shop=7"); 2]);
}

#[tokio::test(start_paused = true)]
async fn batch_above_the_limit_on_items_is_dead_with_the_reason_until_it_is_replayed_whole() {
    let mut sendgrid = SendGrid::new(API, "").await;
    let body = sendgrid.post_body("", format!("[{}{{}}]", "{},".repeat(1_398_000))).await;
    let world = &mut sendgrid.0;
    world.finish().await;
    let letters = world.dead_letters.bodies();
    assert_eq!((letters.len(), world.network.seen().len()), (1, 0));
    assert!(letters[0].contains("not split: it has 1398001 items, and the limit is 10000"), "{letters:?}");

    world.deploy(&[API, &source("sendgrid", "split = false"), &destination("app", "")].concat()).await;
    world.api("POST /replay", r#"{"dead": true}"#).await.ok();
    world.finish().await;
    assert!(world.network.seen().iter().map(|seen| &seen.call.body).eq([&body]));
}

#[tokio::test(start_paused = true)]
async fn batch_of_ten_thousand_items_is_split_and_one_of_ten_thousand_and_one_is_not() {
    for (count, queued, letters) in [(10_000, 10_000, 0), (10_001, 0, 1)] {
        let sendgrid = SendGrid::new("", "").await;
        let world = &sendgrid.0;
        sendgrid.post(&(0..count).map(|number| item(number, "open")).collect::<Vec<_>>()).await;
        world.invoke(&world.processor(), world.queue.take(1)).await;
        assert_eq!((world.queue.bodies().len(), world.dead_letters.bodies().len()), (queued, letters));
    }
}

#[tokio::test(start_paused = true)]
async fn dedupe_compares_items_by_when_their_batches_arrived() {
    let sendgrid = SendGrid::new("dedupe = { fields = ['/event'] }", "").await;
    for id in ["a", "b"] {
        sendgrid.post(&[item(id, "open")]).await;
        tokio::time::sleep(minutes(90)).await;
    }
    sendgrid.0.finish().await;
    assert_eq!(event_ids(&sendgrid.0.network.seen()), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn erasure_by_field_looks_into_every_item_of_a_batch_that_is_too_long_to_split() {
    let sendgrid = SendGrid::new(API, "").await;
    let world = &sendgrid.0;
    sendgrid.post_body("", format!(r#"[{}{{"email":"ada@example.com"}}]"#, "{},".repeat(10_000))).await;
    world.finish().await;
    let step = world.api("POST /erase", r#"{"fields": ["/email"], "values": ["ada@example.com"]}"#).await.ok();
    assert_eq!(step["erased"].as_array().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn split_that_stops_after_erasing_its_batch_ends_with_no_dead_letter() {
    let sendgrid = SendGrid::new(API, "").await;
    let world = &sendgrid.0;
    sendgrid.post(&[item("a", "open")]).await;
    world.finish().await;
    world.api("POST /erase", r#"{"source": "sendgrid", "id": "a"}"#).await.ok();

    sendgrid.post(&[item("a", "open"), item("b", "open")]).await;
    world.table.sabotage(|call| String::from_utf8_lossy(&call.json).contains("split").then_some(Fault::ErrorBefore));
    world.process().await;
    world.table.heal();
    let sent = world.dead_letters.bodies();
    world.finish().await;

    assert_eq!((sent, world.get("/dead").await["items"].as_array().unwrap().len()), (vec![], 0));
    let mut states: Vec<_> = each(&world.get("/events").await, "state").into_iter().map(str::to_owned).collect();
    states.sort();
    assert_eq!(states, ["delivered", "delivered", "split", "split"]);
}

#[tokio::test(start_paused = true)]
async fn item_that_is_erased_before_it_is_routed_gives_no_dead_letter() {
    let sendgrid = SendGrid::new(API, "").await;
    let world = &sendgrid.0;
    sendgrid.post(&[item("a", "open"), item("b", "open")]).await;
    world.invoke(&world.processor(), world.queue.take(1)).await;
    world.api("POST /erase", r#"{"source": "sendgrid", "id": "a"}"#).await.ok();
    world.process().await;
    assert_eq!((world.dead_letters.bodies(), event_ids(&world.network.seen())), (vec![], vec!["b".to_owned()]));
}
