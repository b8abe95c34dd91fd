//! The order guard.

use std::collections::HashMap;

use hookhaven_model::Target;
use hookhaven_tests::{Fault, Response, Seen, World, reseed, seconds};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::time::Duration;

use crate::replay::outcome;
use crate::setup::{API, destination, event_ids, source, stripe_to_app};

const ORDER: &str = r#"order = { key = "/key", version = "/version" }"#;
const PER_TYPE: &str = r#"order = { key = "/key", version = "/version", per_type = true }"#;
/// Versions start where a double can no longer tell them apart.
const BASE: u64 = 1 << 53;

async fn send(world: &World, id: &str, key: &str, version: impl std::fmt::Display) {
    world
        .send_body("stripe", format!(r#"{{"id":"{id}","type":"loan.updated","key":"{key}","version":{version}}}"#))
        .await;
}

fn resource(seen: &Seen) -> (String, u64) {
    let body: serde_json::Value = serde_json::from_slice(&seen.call.body).unwrap();
    (body["key"].to_string(), seen.header("hookhaven-version").parse().unwrap())
}

/// Makes a claim of the event `newest` take this long to land.
fn stall_the_claim(world: &World, takes: Duration) {
    world.table.sabotage(move |call| {
        let json = String::from_utf8_lossy(&call.json);
        (json.contains("newest") && json.contains("lease")).then_some(Fault::Stall(takes))
    });
}

#[tokio::test(start_paused = true)]
async fn version_that_is_cancelled_just_before_its_attempt_supersedes_nothing() {
    for earlier in [vec![], vec!["first"]] {
        let world = stripe_to_app(ORDER).await;
        for id in &earlier {
            send(&world, id, "a", 1).await;
            world.process().await;
        }
        world.api("POST /destinations/app/pause", "").await.ok();
        send(&world, "newest", "a", 3).await;
        world.process().await;
        // Its claim is slow to land, so that the cancel comes after it has taken the guard.
        stall_the_claim(&world, seconds(5));
        world.api("POST /destinations/app/resume", "").await.ok();
        let cancel = async {
            tokio::time::sleep(seconds(3)).await;
            world.api("POST /cancel", json!({"filter": {"source": "stripe", "id": "newest"}})).await.ok();
        };
        tokio::join!(world.process(), cancel);
        world.table.heal();

        send(&world, "older", "a", 2).await;
        world.finish().await;
        assert_eq!(world.states("stripe", "newest").await, ["cancelled"]);
        assert_eq!(event_ids(&world.network.seen()), [earlier, vec!["older"]].concat());
    }
}

/// Drops the worker of the event `newest` while it waits for its claim or for the receiver, and lets its leases end.
async fn crash_with_the_guard(world: &World, claim_takes: Duration) {
    world.network.answer(|_| Response::status(200).after(seconds(5)));
    stall_the_claim(world, claim_takes);
    tokio::time::timeout(seconds(3), world.process()).await.unwrap_err();
    world.table.heal();
    tokio::time::sleep(seconds(1_000)).await;
}

#[tokio::test(start_paused = true)]
async fn version_whose_worker_crashed_before_its_first_claim_supersedes_nothing() {
    let world = stripe_to_app(ORDER).await;
    send(&world, "newest", "a", 3).await;
    crash_with_the_guard(&world, seconds(5)).await;
    send(&world, "older", "a", 2).await;
    world.finish().await;
    assert_eq!(Vec::from_iter(world.network.seen().iter().map(|seen| resource(seen).1)), [2, 3]);
}

#[tokio::test(start_paused = true)]
async fn cancelled_version_whose_worker_crashed_supersedes_only_if_it_had_an_attempt() {
    for (claim_takes, sent, older_ends) in [(seconds(5), "older", "delivered"), (seconds(0), "newest", "superseded")] {
        let world = stripe_to_app(ORDER).await;
        world.api("POST /destinations/app/pause", "").await.ok();
        send(&world, "newest", "a", 3).await;
        world.process().await;
        world.api("POST /destinations/app/resume", "").await.ok();
        crash_with_the_guard(&world, claim_takes).await;
        world.api("POST /cancel", json!({"filter": {"source": "stripe", "id": "newest"}})).await.ok();

        send(&world, "older", "a", 2).await;
        world.finish().await;
        assert_eq!(world.states("stripe", "newest").await, ["cancelled"]);
        assert_eq!(world.states("stripe", "older").await, [older_ends]);
        assert_eq!(event_ids(&world.network.seen()), [sent]);
    }
}

#[tokio::test(start_paused = true)]
async fn receiver_never_steps_back_and_ends_on_the_newest_however_versions_arrive() {
    const TAKES: Duration = Duration::from_millis(300);
    for seed in 0..12 {
        reseed(seed);
        let mut random = StdRng::seed_from_u64(seed);
        let mut world =
            stripe_to_app(&format!("{ORDER}\nretry = {{ attempts = 40, base = \"1s\", max = \"4s\" }}")).await;
        world.processors = 3;
        let mut jitter = StdRng::seed_from_u64(seed);
        world.network.answer(move |_| Response::status(if jitter.random_bool(0.3) { 500 } else { 200 }).after(TAKES));
        let mut versions: Vec<_> =
            ["a", "b"].into_iter().flat_map(|key| (0..6).chain(0..6).map(move |n| (key, BASE + n))).collect();
        versions.shuffle(&mut random);
        for (key, version) in versions {
            send(&world, &format!("{key}{version}"), key, version).await;
            if random.random_bool(0.2) {
                world.process().await;
            }
        }
        world.finish().await;
        for n in 0..6 {
            let event = world.stored("stripe", &format!("a{}", BASE + n)).await.0;
            world.replay(&event, &Target::Destination("app".into())).await;
        }
        world.finish().await;

        let mut latest: HashMap<String, Seen> = HashMap::new();
        for seen in world.network.seen() {
            let (key, version) = resource(&seen);
            if let Some(before) = latest.insert(key, seen.clone()) {
                assert!(resource(&before).1 <= version, "seed {seed} stepped back");
                assert!(seen.at >= before.at + TAKES, "seed {seed} sent one resource twice at once");
            }
        }
        for key in ["a", "b"] {
            assert_eq!(world.states("stripe", &format!("{key}{}", BASE + 5)).await, ["delivered"], "seed {seed}");
        }
        assert!(world.dead_letters.bodies().is_empty(), "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn equal_versions_are_all_delivered_unless_strict() {
    for (strict, expected) in [(false, &["equal", "first", "unversioned"][..]), (true, &["first", "unversioned"])] {
        let world =
            stripe_to_app(&format!(r#"order = {{ key = "/key", version = "/version", strict = {strict} }}"#)).await;
        let versions = [
            ("first", r#""2026-01-01T12:00:00Z""#),
            ("equal", r#""2026-01-01T13:00:00+01:00""#),
            ("older", r#""2026-01-01T11:59:59.9Z""#),
            ("unversioned", "null"),
        ];
        for (id, version) in versions {
            send(&world, id, "a", version).await;
            world.finish().await;
        }
        assert_eq!(event_ids(&world.network.seen()), expected);
        assert_eq!(world.states("stripe", "older").await, ["superseded"]);
    }
}

#[tokio::test(start_paused = true)]
async fn resources_do_not_wait_for_each_other() {
    let world = stripe_to_app(ORDER).await;
    world.network.answer(|_| Response::status(200).after(seconds(5)));
    for key in ["a", "b", "c"] {
        send(&world, key, key, 1).await;
    }
    world.finish().await;
    let seen = world.network.seen();
    assert_eq!((seen.len(), seen[0].at), (3, seen[2].at));
}

#[tokio::test(start_paused = true)]
async fn stale_versions_do_not_use_up_the_breakers_probes() {
    let world = stripe_to_app(&format!("{ORDER}\nbreaker = {{ after = 1, cooldown = '1m' }}")).await;
    world.network.answer(|_| Response::hang());
    send(&world, "newest", "a", 100).await;
    world.process().await;
    for version in 0..10 {
        send(&world, &format!("stale{version}"), "a", version).await;
    }
    world.process().await;
    world.network.answer(|_| Response::status(200));
    // The newest was held first, so it would be the first probe. Erasing it leaves that to the stale ones.
    world.api("POST /erase", r#"{"source": "stripe", "id": "newest"}"#).await.ok();
    tokio::time::sleep(seconds(1)).await;
    send(&world, "other", "b", 1).await;
    world.run_for(seconds(150)).await;
    assert_eq!(world.states("stripe", "other").await, ["delivered"]);
}

async fn send_typed(world: &World, id: &str, event_type: &str, version: u32) {
    world
        .send_body("stripe", json!({"id": id, "type": event_type, "key": "in_1", "version": version}).to_string())
        .await;
    world.process().await;
}

/// `invoice.paid` fails once, and `invoice.updated` overtakes it.
async fn overtaken(order: &str) -> World {
    let world = stripe_to_app(order).await;
    world.network.answer(|_| Response::status(500));
    send_typed(&world, "paid", "invoice.paid", 1).await;
    world.network.answer(|_| Response::status(200));
    send_typed(&world, "updated", "invoice.updated", 3).await;
    world.finish().await;
    world
}

#[tokio::test(start_paused = true)]
async fn per_type_lets_no_type_supersede_another() {
    let world = overtaken(PER_TYPE).await;
    assert_eq!(world.states("stripe", "paid").await, ["delivered"]);
    send_typed(&world, "older", "invoice.updated", 2).await;
    assert_eq!(world.states("stripe", "older").await, ["superseded"]);
}

#[tokio::test(start_paused = true)]
async fn turning_per_type_on_keeps_the_guard_for_the_type_that_set_it_and_frees_the_others() {
    let mut world = overtaken(ORDER).await;
    world.deploy(&[API, &source("stripe", ""), &destination("app", PER_TYPE)].concat()).await;
    send_typed(&world, "older", "invoice.updated", 2).await;
    assert_eq!(
        outcome(&world, json!({"filter": {"state": "superseded"}})).await,
        json!({"started": 1, "superseded": 1})
    );
    assert_eq!(world.states("stripe", "paid").await, ["delivered"]);
}

#[tokio::test(start_paused = true)]
async fn superseded_delivery_is_sent_only_by_force_and_the_guard_does_not_step_back() {
    let world = overtaken(ORDER).await;
    let filter = json!({"id": "paid"});
    assert_eq!(outcome(&world, json!({"filter": filter})).await, json!({"started": 0, "superseded": 1}));
    assert_eq!(outcome(&world, json!({"filter": filter, "force": true})).await, json!({"started": 1}));
    assert_eq!(world.network.seen().last().unwrap().header("hookhaven-version"), "1");
    send_typed(&world, "between", "invoice.updated", 2).await;
    assert_eq!(world.states("stripe", "between").await, ["superseded"]);

    // The force ended with its replay, and a skip leaves a success on record.
    assert_eq!(outcome(&world, json!({"filter": filter})).await, json!({"started": 0, "superseded": 1}));
    assert_eq!(world.states("stripe", "paid").await, ["delivered"]);
}

#[tokio::test(start_paused = true)]
async fn forced_replay_keeps_its_force_through_its_retries() {
    let world = overtaken(ORDER).await;
    let mut statuses = [500, 200].into_iter();
    world.network.answer(move |_| Response::status(statuses.next().unwrap()));
    world.api("POST /replay", json!({"filter": {"id": "paid"}, "force": true})).await.ok();
    world.finish().await;
    assert_eq!(world.states("stripe", "paid").await, ["delivered"]);
}

#[tokio::test(start_paused = true)]
async fn dead_delivery_that_is_stale_is_reported_and_leaves_the_dead_list() {
    let world = stripe_to_app(ORDER).await;
    world.network.answer(|_| Response::status(400));
    send_typed(&world, "old", "loan.updated", 1).await;
    send_typed(&world, "new", "loan.updated", 2).await;
    world.network.answer(|_| Response::status(200));
    assert_eq!(outcome(&world, json!({"dead": true})).await, json!({"started": 1, "superseded": 1}));
    assert_eq!((world.states("stripe", "old").await, world.dead_letters.bodies()), (vec!["superseded"], vec![]));
}

#[tokio::test(start_paused = true)]
async fn replay_of_versions_that_the_guard_has_never_seen_counts_only_what_arrives() {
    let mut world = stripe_to_app("").await;
    for version in [2, 5, 1, 4, 3] {
        send_typed(&world, &format!("v{version}"), "loan.updated", version).await;
    }
    world.deploy(&[API, &source("stripe", ""), &destination("late", ORDER)].concat()).await;
    assert_eq!(
        outcome(&world, json!({"filter": {"destination": "late"}})).await,
        json!({"started": 1, "superseded": 4})
    );
    assert_eq!(event_ids(&world.network.seen_by("late")), ["v5"]);
}

#[tokio::test(start_paused = true)]
async fn guard_reads_gitlabs_times_and_passes_them_on_in_rfc_3339() {
    let world = stripe_to_app(ORDER).await;
    for (id, time) in [("new", r#""2026-03-05 10:05:00 UTC""#), ("old", r#""2026-03-05 11:04:00 +0100""#)] {
        send(&world, id, "a", time).await;
        world.process().await;
    }
    assert_eq!(world.states("stripe", "old").await, ["superseded"]);
    assert_eq!(world.network.seen()[0].header("hookhaven-version"), "2026-03-05T10:05:00Z");
}

#[tokio::test(start_paused = true)]
async fn events_that_share_only_an_empty_key_are_both_delivered() {
    let world = stripe_to_app(ORDER).await;
    for version in [2, 1] {
        send(&world, &format!("v{version}"), "", version).await;
        world.process().await;
    }
    assert_eq!(event_ids(&world.network.seen()), ["v1", "v2"]);
}
