//! Stripe's own webhook, arriving after a copy of its event was recovered.

use hookhaven_services::store::Key;
use hookhaven_tests::{Fault, Response, Seen, World, lock, minutes, seconds};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::stripe_api::{ACCOUNT_VERSION, Stripe, endpoint, event};
use super::{failure, run_after, stripe_config, warnings};
use crate::setup::{destination, large_event};

const ENDPOINT_VERSION: &str = "2026-08-26.dahlia";

struct Scene {
    world: World,
    webhook: String,
}

fn is_copy(seen: &Seen) -> bool {
    serde_json::from_slice::<Value>(&seen.call.body).unwrap()["api_version"] == ACCOUNT_VERSION
}

impl Scene {
    /// A copy of `evt_1`, with `size` bytes of filler, has been recovered and not yet routed. The destination `app`
    /// answers a copy with `to_copy`, and any other request succeeds.
    async fn new(app: &str, to_copy: Response, size: usize) -> Self {
        let world = World::new(&stripe_config("reconcile = {}", app)).await;
        world.sweep().await;
        let mut body = event("evt_1", "invoice.paid", world.now() + minutes(1));
        body["filler"] = serde_json::from_slice::<Value>(&large_event("", size)).unwrap()["filler"].take();
        let endpoint = endpoint("we_1", json!({"snapshot_api_version": ENDPOINT_VERSION}));
        let mut stripe = Stripe::with([endpoint], [body.clone()]);
        world.network.answer(
            move |seen| if seen.host() == "app" && is_copy(seen) { to_copy.clone() } else { stripe.answer(seen) },
        );
        run_after(&world, 20).await;
        body["api_version"] = ENDPOINT_VERSION.into();
        Self { world, webhook: body.to_string() }
    }

    async fn send_webhook(&self) {
        self.world.send_body("stripe", &self.webhook).await;
    }

    /// What `host` has been sent, once the sweeper has made its last check of a replacement, after 16 minutes.
    async fn sent_in_the_end(&self, host: &str) -> Vec<&'static str> {
        self.world.run_for(minutes(3)).await;
        self.world.run_sweeping_every(minutes(13), minutes(15)).await;
        let name = |seen: &Seen| if is_copy(seen) { "copy" } else { "webhook" };
        self.world.network.seen_by(host).iter().map(name).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn webhook_replaces_a_copy_that_is_dead_or_waiting_and_keeps_its_webhook_id() {
    for (status, state) in [(400, "dead"), (500, "pending")] {
        let scene = Scene::new("retry = ['1d']\npermanent_statuses = [400]", Response::status(status), 100_000).await;
        let world = &scene.world;
        world.process().await;
        assert_eq!(world.states("stripe", "evt_1").await, [state]);
        scene.send_webhook().await;
        scene.send_webhook().await;

        assert_eq!(scene.sent_in_the_end("app").await, ["copy", "webhook"]);
        let seen = world.network.seen_by("app");
        assert_eq!(seen[0].header("webhook-id"), seen[1].header("webhook-id"));
        assert_eq!((&seen[1].call.body[..], seen[1].header("hookhaven-recovered")), (scene.webhook.as_bytes(), ""));
        assert_eq!(world.states("stripe", "evt_1").await, ["delivered"]);
        assert_eq!((lock(&world.bucket.0).len(), world.dead_letters.bodies().len()), (1, 0));
        assert!(!json!(world.table.items()).to_string().contains("replacement#"));
    }
}

#[tokio::test(start_paused = true)]
async fn webhook_that_comes_before_the_first_attempt_is_all_that_the_handler_gets() {
    let scene = Scene::new("", Response::status(400), 10).await;
    scene.send_webhook().await;
    assert_eq!(scene.sent_in_the_end("app").await, ["webhook"]);
}

#[tokio::test(start_paused = true)]
async fn copy_that_was_delivered_is_not_doubled() {
    let scene = Scene::new("", Response::status(200), 10).await;
    scene.world.process().await;
    scene.send_webhook().await;
    assert_eq!(scene.sent_in_the_end("app").await, ["copy"]);
    assert!(scene.world.stored("stripe", "evt_1").await.0.is_recovered());

    let scene =
        Scene::new(&format!("permanent_statuses = [400]\n{}", destination("audit", "")), Response::status(400), 10)
            .await;
    scene.world.process().await;
    scene.send_webhook().await;
    assert_eq!(scene.sent_in_the_end("app").await, ["copy", "webhook"]);
    assert_eq!(scene.sent_in_the_end("audit").await, ["copy"]);
}

#[tokio::test(start_paused = true)]
async fn webhook_during_the_copys_attempt_is_sent_only_if_that_attempt_fails() {
    for (status, expected) in [(200, vec!["copy"]), (400, vec!["copy", "webhook"])] {
        let scene = Scene::new("permanent_statuses = [400]", Response::status(status).after(seconds(5)), 10).await;
        tokio::join!(scene.world.process(), async {
            sleep(seconds(2)).await;
            scene.send_webhook().await;
            scene.world.sweep().await;
        });
        assert_eq!(scene.sent_in_the_end("app").await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn webhook_that_the_handler_refuses_too_is_tried_once() {
    let scene = Scene::new("permanent_statuses = [400]", Response::status(400), 10).await;
    scene.world.network.answer(|_| Response::status(400));
    scene.world.process().await;
    scene.send_webhook().await;
    assert_eq!(scene.sent_in_the_end("app").await, ["copy", "webhook"]);
    assert_eq!(scene.world.states("stripe", "evt_1").await, ["dead"]);
}

#[tokio::test(start_paused = true)]
async fn webhook_passes_a_filter_that_turned_its_copy_down() {
    let filter = format!("filters = [{{ field = '/api_version', equals = '{ENDPOINT_VERSION}' }}]");
    let scene = Scene::new(&filter, Response::status(400), 10).await;
    scene.world.process().await;
    scene.send_webhook().await;
    assert_eq!(scene.sent_in_the_end("app").await, ["webhook"]);
}

#[tokio::test(start_paused = true)]
async fn webhook_does_not_bring_back_a_copy_that_was_erased() {
    for is_erased_first in [true, false] {
        let scene = Scene::new("permanent_statuses = [400]", Response::status(400), 100_000).await;
        let world = &scene.world;
        world.process().await;
        if !is_erased_first {
            scene.send_webhook().await;
        }
        world.api("POST /erase", json!({"source": "stripe", "id": "evt_1"})).await.ok();
        scene.send_webhook().await;
        assert_eq!(scene.sent_in_the_end("app").await, ["copy"]);
        assert!(world.stored("stripe", "evt_1").await.0.is_erased() && lock(&world.bucket.0).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn acknowledged_webhook_is_delivered_once_whichever_write_fails_and_although_the_queue_loses_it() {
    for fault in [Fault::ErrorBefore, Fault::ErrorAfter] {
        for failing in ["replacement", "event", "to#destination:app"] {
            let scene = Scene::new("permanent_statuses = [400]", Response::status(400), 10).await;
            let world = &scene.world;
            world.process().await;
            let event = Key::event(&world.stored("stripe", "evt_1").await.0.webhook_id);
            world.table.sabotage(move |call| {
                let request: Value = serde_json::from_slice(&call.json).unwrap();
                let is_about_it = request["Item"]["pk"]["S"].as_str().is_some_and(|pk| pk.ends_with(&event.pk));
                let is_create = request["ConditionExpression"] == "attribute_not_exists(pk)";
                (is_about_it && !is_create && request["Item"]["sk"]["S"] == failing).then_some(fault)
            });
            let signed = world.signed("stripe", "", "", Some(scene.webhook.as_bytes())).await;
            let status = world.post("stripe", &signed).await.status;
            world.sweep().await;
            world.table.heal();
            world.queue.purge();
            if status != 200 {
                scene.send_webhook().await;
            }
            assert_eq!(scene.sent_in_the_end("app").await, ["copy", "webhook"], "{fault:?} at {failing}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn copy_in_another_api_version_is_reported_for_three_days() {
    let world = Scene::new("", Response::status(200), 10).await.world;
    run_after(&world, 2 * 24 * 60).await;
    let warning = warnings(&world).await;
    assert!([ACCOUNT_VERSION, ENDPOINT_VERSION, "we_1"].iter().all(|part| warning.contains(part)), "{warning}");
    run_after(&world, 2 * 24 * 60).await;
    assert_eq!((warnings(&world).await, failure(&world).await), (String::new(), String::new()));
}
