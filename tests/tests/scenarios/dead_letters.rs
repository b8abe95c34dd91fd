//! How failures end, and how they are mended.

use std::sync::atomic::Ordering;

use hookhaven_gateway::delivery::dead_letters::Redriven;
use hookhaven_gateway::operate::replay::{ReplayId, Skip};
use hookhaven_model::Target;
use hookhaven_services::store::Search;
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Response, World, minutes, replay_one, seconds};
use serde_json::{Value, json};

use crate::setup::{destination, large_event, source, stripe_to_app};

const BODY: &str = r#"{"id":"evt_1","type":"invoice.paid"}"#;

async fn with_a_dead_delivery() -> World {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(422));
    world.send_body("stripe", BODY).await;
    world.finish().await;
    world
}

/// Runs the replay with this number. It gives how many deliveries it started, and why it left any.
async fn replay(world: &World, target: Target, number: u32) -> (u64, Vec<Skip>) {
    let event = world.stored("stripe", "evt_1").await.0;
    let id: ReplayId = format!("{}-{number:020}", event.received_at.as_millisecond()).parse().unwrap();
    let tally = replay_one(&world.gateway, &event, &target, Some(id)).await.unwrap();
    world.finish().await;
    world.sweep().await;
    (tally.started, tally.reasons.iter().map(|one| one.reason).collect())
}

fn app() -> Target {
    Target::Destination("app".into())
}

fn letters(world: &World) -> Vec<Value> {
    world.dead_letters.bodies().iter().map(|body| serde_json::from_str::<Value>(body).unwrap()["dead"].take()).collect()
}

#[tokio::test(start_paused = true)]
async fn permanent_failure_goes_straight_to_the_dlq_with_a_full_record() {
    let world = with_a_dead_delivery().await;
    let letter = json!({
        "source": "stripe", "event_id": "evt_1", "event_type": "invoice.paid", "destination": "app", "generation": 0,
        "attempts": 1, "last_attempt_at": "2026-12-07T12:00:00Z", "error": "it answered 422 Unprocessable Entity", "payload": BODY,
    });
    assert_eq!(letters(&world), [letter]);
    assert_eq!(world.log.values(Metric::DeadDeliveries), [1.0]);
}

#[tokio::test(start_paused = true)]
async fn letter_points_to_a_body_that_is_in_the_bucket() {
    let world = with_a_dead_delivery().await;
    world.send_body("stripe", large_event("evt_2", 2_000_000)).await;
    world.finish().await;
    assert!(letters(&world)[1]["payload_location"].as_str().unwrap().starts_with("s3://bodies/bodies/45/msg_"));
}

#[tokio::test(start_paused = true)]
async fn delivery_is_not_marked_dead_until_its_letter_is_sent() {
    let world = stripe_to_app("retry = []").await;
    world.network.answer(|_| Response::status(500));
    world.dead_letters.is_down.store(true, Ordering::Relaxed);
    world.send_body("stripe", BODY).await;
    world.run_for(minutes(5)).await;
    assert_eq!(world.states("stripe", "evt_1").await, ["pending"]);
    world.dead_letters.is_down.store(false, Ordering::Relaxed);
    world.finish().await;
    assert_eq!(
        (world.states("stripe", "evt_1").await, letters(&world).len(), world.network.seen().len()),
        (vec!["dead"], 1, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn replay_delivers_once_under_the_same_id_and_clears_the_letter() {
    let world = with_a_dead_delivery().await;
    world.sweep().await;
    assert_eq!(letters(&world).len(), 1);
    world.network.answer(|_| Response::status(200));
    assert_eq!(replay(&world, app(), 1).await, (1, vec![]));
    assert_eq!(replay(&world, app(), 1).await, (0, vec![Skip::AlreadyReplayed]));

    let seen = world.network.seen();
    assert_eq!((seen.len(), seen[0].header("webhook-id")), (2, seen[1].header("webhook-id")));
    assert_eq!((world.states("stripe", "evt_1").await, letters(&world).len()), (vec!["delivered"], 0));
}

#[tokio::test(start_paused = true)]
async fn letter_that_is_moved_back_replays_its_own_generation_only() {
    let world = with_a_dead_delivery().await;
    let first = world.dead_letters.take(1).remove(0).0;
    for _ in 0..3 {
        world.queue.push(first.clone(), seconds(0), 0);
        world.finish().await;
    }
    assert_eq!(world.network.seen().len(), 2);
    assert_eq!(letters(&world).iter().map(|letter| &letter["generation"]).collect::<Vec<_>>(), [1]);
}

#[tokio::test(start_paused = true)]
async fn dismissing_clears_the_letter() {
    let world = with_a_dead_delivery().await;
    assert_eq!(world.api("POST /dead/dismiss", "{}").await.ok()["dismissed"], 1);
    world.sweep().await;
    assert!(letters(&world).is_empty());
}

#[tokio::test(start_paused = true)]
async fn type_that_no_destination_takes_is_dead_until_one_does() {
    let mut world = stripe_to_app(r#"types = ["invoice.payed"]"#).await;
    world.send_body("stripe", BODY).await;
    world.finish().await;
    assert!(letters(&world)[0]["error"].as_str().unwrap().starts_with(r#"no destination takes "invoice.paid""#));
    assert_eq!(replay(&world, Target::Routing, 1).await, (0, vec![Skip::NoDestination]));
    assert_eq!((world.states("stripe", "evt_1").await, letters(&world).len()), (vec!["dead"], 1));

    world.deploy(&(source("stripe", "") + &destination("app", r#"types = ["invoice.paid"]"#))).await;
    assert_eq!(replay(&world, Target::Routing, 2).await, (1, vec![]));
    assert_eq!((world.states("stripe", "evt_1").await, letters(&world).len()), (vec!["delivered", "superseded"], 0));
}

#[tokio::test(start_paused = true)]
async fn work_for_a_destination_that_left_the_config_ends_dead_whether_waiting_or_held() {
    let mut world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(500));
    world.send("stripe", "evt_waiting", "invoice.paid").await;
    world.process().await;
    world.pause("app").await;
    world.send("stripe", "evt_held", "invoice.paid").await;
    world.process().await;
    world.deploy(&(source("stripe", "") + &destination("other", ""))).await;
    world.run_for(minutes(1)).await;
    assert_eq!(
        letters(&world).iter().map(|letter| &letter["error"]).collect::<Vec<_>>(),
        ["the destination app has left the config"; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn unreadable_message_is_redriven_noted_and_kept_until_dismissed() {
    let world = stripe_to_app("").await;
    world.queue.push("not a message".into(), seconds(0), 0);
    world.finish().await;
    world.run_sweeping_every(minutes(10), minutes(40)).await;
    assert_eq!(world.dead_letters.bodies(), ["not a message"]);

    let table = &world.gateway.table;
    let noted = table.search(&Search::oldest(Redriven::listing(), 10)).await.unwrap().hits;
    let mut note = table.get::<Redriven>(&noted[0].key).await.unwrap().unwrap();
    assert_eq!((noted.len(), note.unreadable.as_deref()), (1, Some("not a message")));
    table.modify(&mut note, |note| Some(Redriven { dismissed: true, ..note.clone() })).await.unwrap();
    world.sweep().await;
    assert!(world.dead_letters.bodies().is_empty());
}
