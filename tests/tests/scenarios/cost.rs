//! What an event, a sweep and a status request ask of the table, which is most of their cost.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{World, lock, minutes, seconds};
use serde_json::Value;

use crate::setup::{API, destination, large_event, send_many, source, stripe_to_app};

/// An item's size as DynamoDB bills it, in units of 1 KiB.
fn kibibytes(item: &Value) -> usize {
    let size = |(name, typed): (&String, &Value)| {
        let (kind, value) = typed.as_object().unwrap().iter().next().unwrap();
        let value = value.as_str().unwrap();
        name.len() + if kind == "B" { BASE64_STANDARD.decode(value).unwrap().len() } else { value.len() }
    };
    item.as_object().unwrap().iter().map(size).sum::<usize>().div_ceil(1024)
}

/// The write units of these puts, with one for each index entry that comes or goes.
fn write_units(puts: &[Value]) -> usize {
    let units = |(place, new): (usize, &Value)| {
        let old = puts[..place].iter().rfind(|old| old["sk"] == new["sk"]);
        let moves = ["work_at", "list_at", "group_at"].map(|order| {
            match (old.and_then(|old| old.get(order)), new.get(order)) {
                (before, after) if before == after => 0,
                (Some(_), Some(_)) => 2,
                _ => 1,
            }
        });
        kibibytes(new).max(old.map_or(0, kibibytes)) + moves.iter().sum::<usize>()
    };
    puts.iter().enumerate().map(units).sum()
}

#[tokio::test(start_paused = true)]
async fn one_event_costs_two_calls_before_the_reply_and_few_write_units() {
    for (body, most) in
        [(include_str!("../../bench/events/2kb.json"), 9), (include_str!("../../bench/events/10kb.json"), 11)]
    {
        let world = stripe_to_app("").await;
        world.table.record();
        world.send_body("stripe", body).await;
        assert_eq!([world.table.calls().len(), world.queue.bodies().len(), lock(&world.bucket.0).len()], [1, 1, 0]);

        world.process().await;
        assert_eq!(world.network.seen().len(), 1);
        let puts: Vec<_> = world.table.calls().iter().filter_map(|(_, call)| call.get("Item").cloned()).collect();
        assert_eq!(puts.len(), 4);
        assert!(write_units(&puts) <= most, "{} units for {} bytes", write_units(&puts), body.len());
    }
}

#[tokio::test(start_paused = true)]
async fn search_filter_adds_no_write_unit_to_an_event_of_any_size() {
    let world = stripe_to_app("").await;
    let values: Vec<_> = (0..60).map(|number| format!("value{number}")).collect();
    world.table.record();
    for size in (1..1_800).step_by(17) {
        let mut body: Value = serde_json::from_slice(&large_event(&format!("evt_{size}"), size)).unwrap();
        body["values"] = values.clone().into();
        world.send_body("stripe", body.to_string()).await;
    }
    world.process().await;
    let (mut writes, mut lengths) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for item in world.table.calls().iter().filter_map(|(_, call)| call.get("Item")) {
        writes.entry(item["pk"].to_string()).or_default().extend((item["sk"]["S"] == "event").then(|| item.clone()));
    }
    for puts in writes.values().filter(|puts| !puts.is_empty()) {
        let mut plain = puts.clone();
        plain.iter_mut().for_each(|item| item["tag"]["S"] = "invoice.paid".into());
        assert_eq!(write_units(puts), write_units(&plain));
        // A tag that changed would be one more write to the index.
        assert_eq!((puts.len(), &puts[0]["tag"]), (2, &puts[1]["tag"]));
        lengths.insert(puts[0]["tag"]["S"].as_str().unwrap().len());
    }
    assert!(lengths.len() > 4, "too few events were short of room: {lengths:?}");
}

const RULES: &str = "filters = [{ field = '/id', exists = true }]\norder = { key = '/id', version = '/created' }";

/// How many calls `work` makes, and how many of those are writes.
async fn calls<T>(world: &World, work: impl Future<Output = T>) -> (usize, usize) {
    world.table.record();
    work.await;
    let calls = world.table.calls();
    (calls.len(), calls.iter().filter(|(operation, _)| operation == "PutItem").count())
}

#[tokio::test(start_paused = true)]
async fn a_filter_adds_no_write_to_an_event_whether_its_field_is_there_or_not() {
    for field in ["/id", "/mistyped"] {
        let world = stripe_to_app(&format!("filters = [{{ field = '{field}', not_equals = 'x' }}]")).await;
        let work = async {
            send_many(&world, 25).await;
            world.process().await;
        };
        assert_eq!(calls(&world, work).await.1, 4 * 25, "{field}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_sweep_makes_few_calls_and_writes_only_its_heartbeat_and_progress() {
    for (rules, most) in [("", 60), (RULES, 70)] {
        let world = stripe_to_app(rules).await;
        world.run_for(minutes(2)).await;
        tokio::time::sleep(minutes(1)).await;
        let (all, writes) = calls(&world, world.sweep()).await;
        assert!(all <= most && writes == 2, "{all} calls and {writes} writes");
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_sweep_feeds_only_the_heartbeats_metric() {
    let world = stripe_to_app("").await;
    world.sweep().await;
    let lines = lock(&world.log.lines);
    assert_eq!(lines.iter().flat_map(|line| &line.metrics).collect::<Vec<_>>(), [&(Metric::SweeperHeartbeat, 1.0)]);
}

#[tokio::test(start_paused = true)]
async fn a_minute_that_is_changed_again_and_again_rests_between_recounts() {
    let world = stripe_to_app("").await;
    send_many(&world, 50).await;
    world.run_for(minutes(3)).await;
    let recounts_in_a_sweep = async || {
        world.table.record();
        world.sweep().await;
        let is_taken =
            |(operation, call): &&(String, Value)| operation == "DeleteItem" && call["Key"]["sk"]["S"] == "recount";
        world.table.calls().iter().filter(is_taken).count()
    };
    world.api("POST /replay", r#"{"all": true}"#).await.ok();
    assert_eq!(recounts_in_a_sweep().await, 1);
    world.api("POST /cancel", r#"{"filter": {"source": "stripe"}}"#).await.ok();
    assert_eq!(recounts_in_a_sweep().await, 0);
    tokio::time::sleep(seconds(1)).await;
    assert_eq!(recounts_in_a_sweep().await, 1);
}

#[tokio::test(start_paused = true)]
async fn status_with_500_sources_makes_few_calls_and_still_knows_each() {
    let more = |number| format!("[sources.s{number}]\nvendor = 'stripe'\nsecrets = ['secret:stripe']\n");
    let more: String = (1..500).map(more).collect();
    let stripe = source("stripe", "expect = [{ types = ['never'], every = '1m' }]");
    let world = World::new(&[API, &stripe, &more, &destination("app", RULES)].concat()).await;
    world.sweep().await;
    for number in 0..20 {
        world.send_body(&format!("s{}", 1 + number % 2), format!(r#"{{"id":"evt_{number}","type":"a"}}"#)).await;
    }
    world.run_for(minutes(2)).await;

    world.table.record();
    let status = world.get("/status").await;
    assert!(world.table.calls().len() <= 30, "{} calls", world.table.calls().len());
    assert!(calls(&world, world.get("/stats")).await.0 <= 2);
    let sources = status["sources"].as_array().unwrap();
    let with = |condition| sources.iter().filter(|source| source["health"]["condition"] == condition).count();
    assert_eq!([with("receiving"), with("silent"), with("waiting")], [2, 1, 497]);
    assert_eq!(status["findings"][0]["sources"], serde_json::json!(["s1", "s2"]), "{}", status["problems"]);

    world.run_for(minutes(1)).await;
    tokio::time::sleep(minutes(1)).await;
    let (all, _) = calls(&world, world.sweep()).await;
    assert!(all <= 9 * 500 + 80, "{all} calls in an idle sweep");
}

#[tokio::test(start_paused = true)]
async fn status_makes_no_more_calls_for_a_longer_backlog() {
    let world = stripe_to_app("").await;
    world.api("POST /destinations/app/pause", "").await.ok();
    let mut costs = Vec::new();
    for count in [10, 200] {
        send_many(&world, count).await;
        world.run_for(minutes(2)).await;
        costs.push(calls(&world, world.get("/status")).await);
    }
    assert_eq!(costs[0], costs[1]);
}
