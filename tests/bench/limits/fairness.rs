//! What one destination or tenant does to the others, with default settings, from a cold stack.

use std::collections::HashMap;
use std::time::Duration;

use hookhaven_tests::cloud::{Cloud, Limits, at_rate};
use hookhaven_tests::{Response, World, minutes, seconds};
use tokio::time::{Instant, sleep};

use crate::setup::{HEALTHY, Row, figure, queue_events, rate_between, world};

const TIMEOUT: Duration = seconds(10);
/// A cold processor takes nearly half of this, with nothing else to do.
const NOT_DELAYED: Duration = seconds(1);
const BUSY_ENDPOINT: &str = "busy.example.com";
const OTHER_ENDPOINT: &str = "other.example.com";

/// Each way to be a bad neighbour: its description, its backlog, and how long each answer takes.
const NEIGHBOURS: [(&str, usize, Duration); 3] = [
    ("answers in 9 s", 1_500, seconds(9)),
    ("never answers", 1_500, Duration::MAX),
    ("answers in 2 s", 4_000, seconds(2)),
];

/// `busy` and its endpoint take this long to answer, and all others are healthy.
async fn with_tenants(takes: Duration) -> World {
    let world = world("").await;
    world.add_endpoint("busy", BUSY_ENDPOINT).await;
    world.add_endpoint("other", OTHER_ENDPOINT).await;
    world
        .network
        .answer(move |seen| Response::status(200).after(if seen.host().starts_with("busy") { takes } else { HEALTHY }));
    world
}

async fn queue_messages(world: &World, count: usize) {
    for number in 0..count {
        world.publish("busy", &format!("msg_{number}"), "note").await;
    }
}

/// Sends the other destination and the other tenant two a second for 15 s. It gives the longest that each of them waited
/// from acceptance to the first attempt.
async fn longest_waits(cloud: &Cloud) -> [Duration; 2] {
    const COUNT: usize = 30;
    let send = async |number: usize| {
        let id = format!("other_{number}");
        assert_eq!(cloud.send("stripe", &id, "other").await, 200);
        (id, Instant::now())
    };
    let publish = async |number: usize| {
        let id = format!("other_{number}");
        assert!(cloud.publish("other", &id, "note").await);
        (id, Instant::now())
    };
    let (events, messages) = tokio::join!(at_rate(2.0, COUNT, send), at_rate(2.0, COUNT, publish));
    let network = &cloud.world.network;
    let _ = cloud
        .until(minutes(2), || network.seen_by("other").len() + network.seen_by(OTHER_ENDPOINT).len() >= 2 * COUNT)
        .await;
    [("other", events), (OTHER_ENDPOINT, messages)].map(|(host, accepted)| {
        let id =
            |body: &[u8]| serde_json::from_slice::<serde_json::Value>(body).unwrap()["id"].as_str().unwrap().to_owned();
        let started: HashMap<_, _> =
            network.seen_by(host).iter().rev().map(|seen| (id(&seen.call.body), seen.at)).collect();
        accepted.iter().map(|(id, at)| started.get(id).copied().unwrap_or_else(Instant::now) - *at).max().unwrap()
    })
}

fn waits([destination, tenant]: [Duration; 2]) -> String {
    format!(
        "Another destination waits at most {:.1} s, and another tenant {:.1} s",
        destination.as_secs_f64(),
        tenant.as_secs_f64()
    )
}

pub async fn destinations() -> Vec<Row> {
    let mut rows = Vec::new();
    for (description, backlog, takes) in NEIGHBOURS {
        let world = with_tenants(takes).await;
        queue_events(&world, backlog).await;
        let longest = longest_waits(&Cloud::start(world, Limits::default()).await).await;
        rows.push(Row {
            case: format!("A destination {description}, and gets {} events at once", figure(backlog as f64)),
            target: "Others' first attempts within the 10 s timeout",
            result: waits(longest),
            is_met: longest.iter().all(|&wait| wait <= TIMEOUT),
        });
    }
    rows
}

pub async fn tenants() -> Vec<Row> {
    let mut rows = Vec::new();
    for (description, backlog, takes) in NEIGHBOURS {
        let world = with_tenants(takes).await;
        queue_messages(&world, backlog).await;
        let longest @ [inbound, tenant] = longest_waits(&Cloud::start(world, Limits::default()).await).await;
        rows.push(Row {
            case: format!("A tenant {description}, and gets {} messages at once", figure(backlog as f64)),
            target: "Other tenants within the timeout, and inbound events within 1 s",
            result: waits(longest),
            is_met: inbound <= NOT_DELAYED && tenant <= TIMEOUT,
        });
    }
    rows
}

pub async fn alone() -> Vec<Row> {
    const TAKES: Duration = seconds(8);
    let (world, limits) = (with_tenants(TAKES).await, Limits::default());
    queue_events(&world, 2_600).await;
    let (cloud, from) = (Cloud::start(world, limits).await, Instant::now() + 2 * TAKES);
    sleep(4 * TAKES).await;
    let at_once = rate_between(&cloud.world.network.seen(), from, Instant::now()) * TAKES.as_secs_f64();
    let capacity = 10.0 * limits.processors as f64;
    vec![Row {
        case: "A destination answers in 8 s, and nobody else waits".into(),
        target: "At least half of the processors' capacity",
        result: format!("{} attempts at once, where full batches would make {}", figure(at_once), figure(capacity)),
        is_met: at_once >= capacity / 2.0,
    }]
}

pub async fn small_account() -> Vec<Row> {
    const ACCOUNT: usize = 10;
    const PER_SECOND: usize = 10;
    const SECONDS: usize = 70;
    let world = with_tenants(seconds(5)).await;
    queue_events(&world, 500).await;
    queue_messages(&world, 500).await;
    let cloud = Cloud::start(world, Limits::as_deployed(ACCOUNT)).await;
    let send = async |number: usize| cloud.send("stripe", &format!("later_{number}"), "busy").await;
    let publish = async |number: usize| cloud.publish("busy", &format!("later_{number}"), "note").await;
    let (statuses, _) =
        tokio::join!(at_rate(PER_SECOND as f64, PER_SECOND * SECONDS, send), at_rate(1.0, SECONDS, publish));

    let usage = cloud.usage();
    vec![Row {
        case: format!(
            "An account with a Lambda concurrency of {ACCOUNT}, a backlog in both directions, and {PER_SECOND} requests a second"
        ),
        target: "Intake is never throttled, at the settings that `deploy` chooses",
        result: format!(
            "{} of {} requests throttled, with {} processors busy",
            usage.intake.throttles,
            statuses.len(),
            usage.processor.most_at_once
        ),
        is_met: statuses.iter().all(|&status| status == 200),
    }]
}
