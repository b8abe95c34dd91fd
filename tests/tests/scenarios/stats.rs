//! The figures behind the console's charts.

use std::time::Duration;

use hookhaven_gateway::Caller;
use hookhaven_gateway::operate::stats::{Range, StatsQuery, report};
use hookhaven_model::Target;
use hookhaven_tests::{Fault, Response, World, minutes, seconds};
use serde_json::{Value, json};
use tokio::time::sleep;

const CONFIG: &str = r#"
[sources.stripe]
vendor = "stripe"
secrets = ["secret:stripe"]

[sources.github]
vendor = "github"
secrets = ["secret:github"]

[destinations.app]
url = "https://app.example.com/hooks"
secrets = ["secret:app"]
retry = ["10m"]
"#;
const RANGES: [Range; 3] = [Range::Hour, Range::Day, Range::Week];

async fn stats(world: &World, range: Range) -> Value {
    serde_json::to_value(
        report(
            &world.gateway.context(),
            &Caller::admin("test"),
            &StatsQuery { range: Some(range), ..StatsQuery::default() },
        )
        .await
        .unwrap(),
    )
    .unwrap()
}

async fn send_some(world: &World, source: &str, count: usize) {
    for index in 0..count {
        world.send(source, &format!("evt_{}_{index}", world.now().as_second()), "invoice.paid").await;
    }
}

/// The points that have events, by their start.
fn traffic(stats: &Value) -> Value {
    let busy = stats["points"].as_array().unwrap().iter().filter(|point| point["events"] != json!({}));
    busy.map(|point| (point["at"].as_str().unwrap(), point["events"].clone())).collect()
}

/// The counts that are not zero.
fn nonzero(deliveries: &Value) -> Value {
    let counts = deliveries.as_object().unwrap().iter().filter(|(name, count)| !name.ends_with("_ms") && **count != 0);
    counts.map(|(name, count)| (name, count.clone())).collect()
}

#[tokio::test(start_paused = true)]
async fn each_event_counts_once_before_and_after_its_minute_is_rolled_up() {
    let world = World::new(CONFIG).await;
    send_some(&world, "stripe", 3).await;
    world.run_for(minutes(1)).await;
    send_some(&world, "stripe", 1).await;
    send_some(&world, "github", 2).await;
    send_some(&world, "github", 2).await;
    world.process().await;

    for _ in 0..4 {
        let by_minute =
            json!({"2026-12-07T12:00:00Z": {"stripe": 3}, "2026-12-07T12:01:00Z": {"stripe": 1, "github": 2}});
        assert_eq!(traffic(&stats(&world, Range::Hour).await), by_minute);
        for range in [Range::Day, Range::Week] {
            let stats = stats(&world, range).await;
            assert_eq!(traffic(&stats), json!({"2026-12-07T12:00:00Z": {"stripe": 4, "github": 2}}));
            assert_eq!(nonzero(&stats["destinations"]["app"]), json!({"delivered": 6}));
            assert_eq!((&stats["sampled"], &stats["uncounted_since"]), (&json!(false), &Value::Null));
        }
        world.run_for(minutes(1)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_range_leaves_out_what_is_older() {
    let world = World::new(CONFIG).await;
    send_some(&world, "stripe", 1).await;
    world.process().await;
    for (wait, expected) in [(59, [1, 1, 1]), (1, [0, 1, 1]), (23 * 60, [0, 0, 1]), (6 * 24 * 60, [0, 0, 0])] {
        sleep(minutes(wait)).await;
        world.sweep().await;
        for (range, expected) in RANGES.into_iter().zip(expected) {
            assert_eq!(stats(&world, range).await["deliveries"]["delivered"], expected, "{range:?} after {wait} more");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_death_and_a_replay_correct_the_minute_that_the_event_arrived_in() {
    let world = World::new(CONFIG).await;
    let expect = async |expected: Value| {
        for range in RANGES {
            assert_eq!(nonzero(&stats(&world, range).await["deliveries"]), expected, "{range:?}");
        }
    };
    world.network.answer(|_| Response::status(500));
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.run_for(minutes(3)).await;
    expect(json!({"retrying": 1})).await;

    world.run_for(minutes(12)).await;
    expect(json!({"dead": 1})).await;

    world.network.answer(|_| Response::status(200));
    let (event, _) = world.stored("stripe", "evt_1").await;
    world.replay(&event, &Target::Destination("app".into())).await;
    world.run_for(minutes(2)).await;
    expect(json!({"retried": 1})).await;
    assert_eq!(stats(&world, Range::Hour).await["deliveries"]["p50_ms"], Value::Null);
}

#[tokio::test(start_paused = true)]
async fn latency_is_from_receipt_to_delivery_within_five_percent() {
    let world = World::new(CONFIG).await;
    for (index, takes) in [200; 9].into_iter().chain([3_000]).enumerate() {
        world.network.answer(move |_| Response::status(200).after(Duration::from_millis(takes)));
        world.send("stripe", &format!("evt_{index}"), "invoice.paid").await;
        sleep(Duration::from_millis(100)).await;
        world.process().await;
    }
    world.run_for(minutes(2)).await;

    let deliveries = &stats(&world, Range::Day).await["deliveries"];
    for (name, expected) in [("p50_ms", 300.0), ("p95_ms", 3_100.0)] {
        assert!((deliveries[name].as_f64().unwrap() / expected - 1.0).abs() < 0.05, "{name} of {deliveries}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_minute_counts_every_event_and_does_not_crowd_out_a_quiet_source() {
    let world = World::new(CONFIG).await;
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-source") == "github" { 400 } else { 200 }));
    send_some(&world, "stripe", 250).await;
    send_some(&world, "github", 1).await;
    world.run_for(minutes(2)).await;

    world.table.record();
    let stats = stats(&world, Range::Hour).await;
    assert_eq!(traffic(&stats), json!({"2026-12-07T12:00:00Z": {"stripe": 250, "github": 1}}));
    assert_eq!(nonzero(&stats["deliveries"]), json!({"delivered": 250, "dead": 1}));
    assert_eq!(stats["sampled"], true);
    let calls = world.table.calls();
    assert!(calls.iter().all(|(operation, _)| ["GetItem", "Query"].contains(&operation.as_str())));
    assert!(calls.len() <= 40, "a request read events that were rolled up");
}

#[tokio::test(start_paused = true)]
async fn a_minute_with_several_pages_in_each_shard_is_counted_whole() {
    let world = World::new(CONFIG).await;
    send_some(&world, "stripe", 1_200).await;
    sleep(seconds(61)).await;
    world.sweep().await;
    assert_eq!(traffic(&stats(&world, Range::Hour).await), json!({"2026-12-07T12:00:00Z": {"stripe": 1_200}}));
}

#[tokio::test(start_paused = true)]
async fn only_the_sweeper_writes_figures_and_their_absence_is_reported() {
    let world = World::new(CONFIG).await;
    world.sweep().await;
    for _ in 0..12 {
        send_some(&world, "stripe", 1).await;
        world.process().await;
        sleep(minutes(1)).await;
    }
    assert!(!world.table.items().iter().any(|item| item["pk"]["S"].as_str().unwrap().starts_with("stats")));
    assert_eq!(stats(&world, Range::Hour).await["uncounted_since"], "2026-12-07T12:00:00Z");

    world.run_for(minutes(2)).await;
    let stats = stats(&world, Range::Hour).await;
    assert_eq!((&stats["uncounted_since"], nonzero(&stats["deliveries"])), (&Value::Null, json!({"delivered": 12})));
}

#[tokio::test(start_paused = true)]
async fn a_sweep_that_fails_at_any_write_neither_loses_nor_doubles_a_count() {
    for (written, fault) in (0..4).flat_map(|written| [(written, Fault::ErrorBefore), (written, Fault::ErrorAfter)]) {
        let world = World::new(CONFIG).await;
        for _ in 0..2 {
            send_some(&world, "stripe", 2).await;
            world.process().await;
            sleep(seconds(61)).await;
        }
        let mut writes = 0;
        world.table.sabotage(move |call| {
            let is_ours = call.operation == "PutItem" && String::from_utf8_lossy(&call.json).contains("\"stats");
            writes += usize::from(is_ours);
            (is_ours && writes > written).then_some(fault)
        });
        world.sweep().await;
        world.table.heal();
        world.run_for(minutes(2)).await;
        for range in RANGES {
            let stats = stats(&world, range).await;
            assert_eq!(nonzero(&stats["deliveries"]), json!({"delivered": 4}), "{fault:?} after {written}, {range:?}");
        }
    }
}
