//! Routing, signing and the retry schedule.

use hookhaven_model::Routing;
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Response, World, lock, minutes, seconds};
use hookhaven_vendors::standard;

use crate::setup::{destination, event_ids, source, stripe_to_app};

#[tokio::test(start_paused = true)]
async fn each_destination_gets_its_types_and_keeps_its_own_state() {
    let config = [
        source("stripe", r#"ignore = ["balance.*"]"#),
        source("github", ""),
        destination("billing", "sources = [\"stripe\"]\ntypes = [\"invoice.*\"]"),
        destination("broken", "sources = [\"stripe\"]\ntypes = [\"invoice.paid\"]\nretry = [\"1s\"]"),
        destination("ci", r#"sources = ["github"]"#),
    ];
    let world = World::new(&config.concat()).await;
    world.network.answer(|seen| Response::status(if seen.host() == "broken" { 500 } else { 204 }));
    for (source, id, event_type) in
        [("stripe", "a", "invoice.paid"), ("stripe", "b", "balance.available"), ("github", "a", "push")]
    {
        world.send(source, id, event_type).await;
    }
    world.finish().await;

    assert_eq!(world.states("stripe", "a").await, ["delivered", "dead"]);
    assert_eq!(world.stored("stripe", "b").await.0.routing, Routing::Ignored);
    let [billing, broken, ci] = ["billing", "broken", "ci"].map(|host| world.network.seen_by(host));
    assert_eq!([billing.len(), broken.len(), ci.len()], [1, 2, 1]);
    assert_ne!(billing[0].header("webhook-id"), ci[0].header("webhook-id"));
    assert_eq!((ci[0].header("x-github-event"), ci[0].header("x-hub-signature-256")), ("push", ""));
}

#[tokio::test(start_paused = true)]
async fn many_destinations_are_each_delivered_once() {
    let destinations: String = (0..30).map(|number| destination(&format!("app{number}"), "")).collect();
    let world = World::new(&(source("stripe", "") + &destinations)).await;
    for _ in 0..2 {
        world.send("stripe", "evt_1", "invoice.paid").await;
    }
    world.finish().await;
    assert_eq!((world.states("stripe", "evt_1").await, world.network.seen().len()), (vec!["delivered"; 30], 30));
}

#[tokio::test(start_paused = true)]
async fn default_schedule_runs_for_days_with_one_id_and_a_fresh_signature() {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(503));
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.finish().await;

    let seen = world.network.seen();
    let waits = [5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400].map(seconds);
    assert_eq!(seen.len(), waits.len() + 1);
    for (pair, wait) in seen.windows(2).zip(waits) {
        assert!((wait..=wait.mul_f64(1.2) + seconds(2)).contains(&(pair[1].at - pair[0].at)), "{wait:?}");
        assert_ne!(pair[0].header("webhook-timestamp"), pair[1].header("webhook-timestamp"));
    }
    let (id, secret) = (seen[0].header("webhook-id"), world.secret("app").await);
    for (number, seen) in (1..).zip(&seen) {
        let signature = standard::sign(&secret, id, seen.header("webhook-timestamp").parse().unwrap(), &seen.call.body);
        assert_eq!(seen.header("webhook-signature"), signature.unwrap());
        assert_eq!([seen.header("webhook-id"), seen.header("idempotency-key")], [id, id]);
        assert_eq!(seen.header("hookhaven-attempt"), number.to_string());
    }
    assert_eq!(world.states("stripe", "evt_1").await, ["dead"]);
    assert!(world.log.values(Metric::OldestFailingSeconds).last().unwrap() > &(3.0 * 86_400.0));
}

#[tokio::test(start_paused = true)]
async fn retry_waits_for_retry_after() {
    let world = stripe_to_app(r#"retry = ["1s"]"#).await;
    let mut replies = [Response::status(429).header("retry-after", "3600"), Response::status(200)].into_iter();
    world.network.answer(move |_| replies.next().unwrap());
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.finish().await;
    let seen = world.network.seen();
    assert!(seen[1].at - seen[0].at >= minutes(60));
}

#[tokio::test(start_paused = true)]
async fn doubled_message_brings_no_retry_forward() {
    let world = stripe_to_app(r#"retry = ["10m"]"#).await;
    world.network.answer(|_| Response::status(500));
    world.send("stripe", "evt_1", "invoice.paid").await;
    let routing = world.queue.bodies();
    world.process().await;
    for body in routing.into_iter().chain(world.queue.bodies()) {
        world.queue.push(body.clone(), seconds(1), 0);
        world.queue.push(body, minutes(11), 0);
    }
    world.run_for(minutes(9)).await;
    assert_eq!(world.network.seen().len(), 1);
    world.finish().await;
    assert_eq!(world.network.seen().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn filters_on_body_and_header_choose_destinations_without_a_dead_letter() {
    let config = [
        source("github", ""),
        destination("main", r#"filters = [{ field = "/ref", equals = "main" }]"#),
        destination("tags", r#"filters = [{ field = "header:x-github-event", equals = "create" }]"#),
    ];
    let world = World::new(&config.concat()).await;
    for (id, event_type, body) in
        [("a", "push", r#"{"ref":"main"}"#), ("b", "create", r#"{"ref":"v1"}"#), ("c", "push", "{}")]
    {
        world.post("github", &world.signed("github", id, event_type, Some(body.as_bytes())).await).await;
    }
    world.finish().await;
    assert_eq!(["main", "tags"].map(|host| event_ids(&world.network.seen_by(host))), [["a"], ["b"]]);
    assert_eq!(world.stored("github", "c").await.0.routing, Routing::Ignored);
    assert!(world.dead_letters.bodies().is_empty());
}

#[tokio::test(start_paused = true)]
async fn log_has_each_stage_without_a_body_a_reply_or_a_secret() {
    let world = stripe_to_app(r#"retry = ["1s"]"#).await;
    world.network.answer(|_| Response::status(500).body("private reply"));
    world.send_body("stripe", r#"{"id":"evt_1","type":"invoice.paid","note":"private body"}"#).await;
    world.finish().await;
    let secrets = [world.secret("stripe").await, world.secret("app").await];
    let lines = lock(&world.log.lines);
    let records = lines.iter().filter(|line| line.json.contains(r#""source":"stripe","event_id":"evt_1""#));
    let stages: Vec<_> = records.map(|line| line.stage).collect();
    assert_eq!(stages, ["verified", "claimed", "failed", "claimed", "failed", "dead"]);
    for private in ["private", secrets[0].expose(), secrets[1].expose()] {
        assert!(lines.iter().all(|line| !line.json.contains(private)));
    }
}
