//! How many deliveries a second the gateway makes, in an account whose quotas are raised.

use std::time::Duration;

use hookhaven_tests::cloud::{Cloud, Limits, at_rate};
use hookhaven_tests::{Response, World, minutes, seconds};
use tokio::time::{Instant, sleep};

use crate::setup::{HEALTHY, Row, figure, queue_events, rate_between, steady_rate, throttles, world};

/// How much more each delivery of the larger backlog may cost.
const COST_GROWTH: f64 = 1.2;

async fn start(world: World, processors: usize) -> Cloud {
    world.network.answer(|_| Response::status(200).after(HEALTHY));
    Cloud::start(world, Limits { processors, ..Limits::raised() }).await
}

pub async fn events() -> Vec<Row> {
    const OFFERED: f64 = 5_200.0;
    const COUNT: usize = 13_000;
    let cloud = start(world("").await, 200).await;
    let mut body: serde_json::Value = serde_json::from_str(include_str!("../events/2kb.json")).unwrap();
    body["type"] = "busy".into();
    let (body, started) = (serde_json::to_string_pretty(&body).unwrap(), Instant::now());
    let post = async |number: usize| {
        let body = body.replacen(&"0".repeat(24), &format!("{number:024}"), 1);
        cloud.post("stripe", &cloud.world.signed("stripe", "", "", Some(body.as_bytes())).await).await
    };
    let sweep = async {
        sleep(seconds(1)).await;
        cloud.sweep().await;
    };
    let (statuses, ()) = tokio::join!(at_rate(OFFERED, COUNT, post), sweep);
    let is_done = cloud.until(seconds(5), || cloud.world.network.count() >= COUNT).await;

    let ended = started + Duration::from_secs_f64(COUNT as f64 / OFFERED);
    let (rate, usage) = (rate_between(&cloud.world.network.seen(), started + seconds(1), ended), cloud.usage());
    eprintln!("events: the busiest key was {}", usage.table.busiest_key.0);
    vec![Row {
        case: format!("One source to one destination, offered {} events a second, 200 processors", figure(OFFERED)),
        target: "5,000 a second, with no throttled key",
        result: format!(
            "{} a second, {}, the busiest key at {:.0}% of its limit",
            figure(rate),
            throttles(&usage),
            100.0 * usage.table.busiest_key.1
        ),
        is_met: rate >= 5_000.0
            && is_done
            && usage.table.throttled.is_empty()
            && statuses.iter().all(|&status| status == 200),
    }]
}

pub async fn rate() -> Vec<Row> {
    // Enough to outlast one turn of each processor that releases them.
    const COUNT: usize = 7_000;
    let world = world("rate = '1000/s'").await;
    queue_events(&world, COUNT).await;
    let cloud = start(world, 50).await;
    let is_done = cloud.until(minutes(2), || cloud.world.network.count() >= COUNT).await;

    let seen = cloud.world.network.seen();
    let in_second_from = |first: usize| seen[first..].partition_point(|next| next.at < seen[first].at + seconds(1));
    let most = (0..seen.len()).map(in_second_from).max().unwrap_or(0);
    let rate = rate_between(&seen, seen[0].at + seconds(1), seen[0].at + seconds(6));
    vec![Row {
        case: format!("`rate = \"1000/s\"`, {} events, 50 processors", figure(COUNT as f64)),
        target: "Within 10% below it, and never above",
        result: format!(
            "{} a second, at most {} in any one second, {}",
            figure(rate),
            figure(most as f64),
            throttles(&cloud.usage())
        ),
        is_met: is_done && rate >= 900.0 && most <= 1_000,
    }]
}

pub async fn held() -> Vec<Row> {
    let drain = async |count| {
        let world = world("").await;
        world.api("POST /destinations/busy/pause", "").await.ok();
        queue_events(&world, count).await;
        world.process().await;
        let cloud = start(world, 50).await;
        cloud.world.api("POST /destinations/busy/resume", "").await.ok();
        Drained::of(&cloud, count).await
    };
    let target = "1,000 a second, at a cost for each that does not grow";
    vec![compare("A held backlog is resumed, 50 processors", target, 1_000.0, [drain(600).await, drain(6_000).await])]
}

pub async fn retries() -> Vec<Row> {
    let drain = async |count| {
        let world = world("retry = ['1h']\nbreaker = false").await;
        world.network.answer(|_| Response::status(500));
        queue_events(&world, count).await;
        world.process().await;
        // With no sweep meanwhile, all of them are due at the first.
        sleep(minutes(120)).await;
        Drained::of(&start(world, 100).await, count).await
    };
    let target = "2,000 a second, at a cost for each that does not grow";
    vec![compare(
        "Many long retries fall due at once, 100 processors",
        target,
        2_000.0,
        [drain(600).await, drain(6_000).await],
    )]
}

/// How a backlog went.
struct Drained {
    count: usize,
    is_done: bool,
    rate: f64,
    /// From the first request to the last.
    took: Duration,
    /// Calls to the table, and its read and write units, for each delivery.
    calls: f64,
    units: f64,
    throttles: String,
}

impl Drained {
    async fn of(cloud: &Cloud, count: usize) -> Self {
        let network = &cloud.world.network;
        let before = network.count();
        let is_done = cloud.until(minutes(5), || network.count() >= before + count && cloud.queued() == 0).await;
        let (seen, usage) = (network.seen().split_off(before), cloud.usage());
        Self {
            count,
            is_done,
            rate: steady_rate(&seen),
            took: seen.last().map_or(Duration::ZERO, |last| last.at - seen[0].at),
            calls: usage.table.calls as f64 / count as f64,
            units: (usage.table.read_units + usage.table.write_units) / count as f64,
            throttles: throttles(&usage),
        }
    }
}

fn compare(case: &str, target: &'static str, least: f64, [small, large]: [Drained; 2]) -> Row {
    let is_flat = large.calls <= COST_GROWTH * small.calls && large.units <= COST_GROWTH * small.units;
    let [few, many] = [small.count, large.count].map(|count| figure(count as f64));
    Row {
        case: case.into(),
        target,
        result: format!(
            "{} a second, {many} in {:.1} s, {}. From {few} to {many}, each takes {:.1} → {:.1} calls and {:.1} → {:.1} units",
            figure(large.rate),
            large.took.as_secs_f64(),
            large.throttles,
            small.calls,
            large.calls,
            small.units,
            large.units
        ),
        is_met: small.is_done && large.is_done && large.rate >= least && is_flat,
    }
}
