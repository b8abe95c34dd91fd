//! The breaker, 410, and what happens when a destination or endpoint comes back.

use std::time::Duration;

use hookhaven_services::telemetry::Metric;
use hookhaven_tests::cloud::at_rate;
use hookhaven_tests::{Response, Seen, World, minutes, seconds};
use tokio::time::{Instant, sleep};

use super::{in_order, with_processors};
use crate::setup::{event_ids, send_many, sent_ids, stripe_to_app};

fn hang_if_bad(seen: &Seen) -> Response {
    if seen.header("hookhaven-event-id").starts_with("bad") { Response::hang() } else { Response::status(200) }
}

/// A gateway whose `count` events have each failed with this response for 40 minutes, and wait two hours for a retry.
async fn after_an_outage(count: usize, response: Response) -> World {
    let world = stripe_to_app("retry = ['5m', '30m', '2h']").await;
    world.network.answer(move |_| response.clone());
    send_many(&world, count).await;
    world.run_sweeping_every(minutes(15), minutes(35)).await;
    world.run_for(minutes(10)).await;
    assert_eq!(world.network.count(), 3 * count);
    world
}

#[tokio::test(start_paused = true)]
async fn five_events_that_always_time_out_do_not_open_the_breaker_among_many_that_succeed() {
    let world = stripe_to_app("").await;
    world.network.answer(hang_if_bad);
    let cloud = with_processors(world, 10).await;
    let id = |number: usize| if (20..25).contains(&number) { format!("bad_{number}") } else { format!("evt_{number}") };
    let send = async |number: usize| assert_eq!(cloud.send("stripe", &id(number), "invoice.paid").await, 200);
    at_rate(5.0, 200, send).await;
    sleep(seconds(10)).await;
    assert_eq!(cloud.world.log.values(Metric::Delivered).len(), 195);
    assert_eq!(cloud.world.log.stage("breaker"), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn breaker_that_bad_events_opened_probes_with_one_that_has_not_failed() {
    let world = stripe_to_app("").await;
    world.network.answer(hang_if_bad);
    for number in 0..5 {
        world.send("stripe", &format!("bad_{number}"), "invoice.paid").await;
    }
    world.run_for(seconds(20)).await;
    send_many(&world, 20).await;
    world.process().await;
    assert_eq!(world.network.count(), 5, "the breaker is open");

    world.run_for(minutes(1)).await;
    assert!(in_order(&world.network.seen())[5].starts_with("evt_"));
    assert_eq!(world.log.values(Metric::Delivered).len(), 20);
    world.run_for(minutes(10)).await;
    assert_eq!(world.log.stage("breaker").len(), 2, "their retries do not open it again");
}

#[tokio::test(start_paused = true)]
async fn probe_that_turns_out_to_be_stale_is_followed_by_another_at_once() {
    let world = stripe_to_app("retry = []\norder = { key = '/key', version = '/version' }").await;
    let send = async |id: &str, key: usize, version: usize| {
        world.send_body("stripe", format!(r#"{{"id":"{id}","type":"a","key":{key},"version":{version}}}"#)).await;
        sleep(Duration::from_millis(1)).await;
    };
    world.network.answer(hang_if_bad);
    for key in 0..5 {
        send(&format!("bad_{key}"), key, 2).await;
    }
    world.process().await;
    send("stale", 0, 1).await;
    send("fresh", 9, 1).await;
    world.run_for(seconds(40)).await;
    assert_eq!(
        [world.states("stripe", "stale").await, world.states("stripe", "fresh").await],
        [["superseded"], ["delivered"]]
    );
}

#[tokio::test(start_paused = true)]
async fn delivery_dies_on_its_second_410_and_the_rest_go_on() {
    let world = stripe_to_app("").await;
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-event-id") == "gone" { 410 } else { 200 }));
    world.send("stripe", "gone", "invoice.paid").await;
    world.process().await;
    sleep(seconds(1)).await;
    send_many(&world, 10).await;
    world.process().await;
    assert_eq!(world.network.count(), 1);

    world.resume("app").await;
    world.process().await;
    assert_eq!(world.states("stripe", "gone").await, ["dead"]);
    assert_eq!(world.log.values(Metric::Delivered).len(), 10);
    assert!(world.dead_letters.bodies()[0].contains("410 twice"));
}

#[tokio::test(start_paused = true)]
async fn waiting_retries_are_brought_forward_gradually_when_their_destination_is_back() {
    let world = after_an_outage(60, Response::status(500)).await;
    world.network.answer(|_| Response::status(200));
    world.send("stripe", "fresh", "invoice.paid").await;
    world.process_until(Instant::now() + seconds(10)).await;

    let again = &world.network.seen()[181..];
    assert_eq!(event_ids(again), sent_ids(60));
    let by = |second| again.iter().filter(|seen| seen.at < again[0].at + Duration::from_secs_f64(second)).count();
    assert_eq!([0.5, 1.5, 2.5, 3.5].map(by), [4, 12, 28, 60]);
}

#[tokio::test(start_paused = true)]
async fn recovery_stops_if_the_outage_returns_and_has_used_up_no_attempt() {
    let world = after_an_outage(30, Response::status(500)).await;
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-event-id") == "fresh" { 200 } else { 500 }));
    world.send("stripe", "fresh", "invoice.paid").await;
    world.run_for(minutes(5)).await;
    assert!((4..=12).contains(&(world.network.count() - 91)), "{}", world.network.count());

    // Each still has its last attempt, at the time that the schedule gave it.
    let early = world.network.count();
    world.run_sweeping_every(minutes(10), minutes(90)).await;
    assert_eq!((world.network.count(), world.dead_letters.bodies().len()), (early, 0));
    world.finish().await;
    assert_eq!((world.network.count(), world.dead_letters.bodies().len()), (early + 30, 30));
}

#[tokio::test(start_paused = true)]
async fn recovery_never_comes_before_a_retry_after() {
    let world = stripe_to_app("retry = ['2h']").await;
    world.network.answer(|_| Response::status(503).header("retry-after", "600"));
    send_many(&world, 5).await;
    world.process().await;
    sleep(minutes(1)).await;
    world.network.answer(|_| Response::status(200));
    world.send("stripe", "fresh", "invoice.paid").await;
    world.run_for(minutes(10)).await;

    let seen = world.network.seen();
    assert_eq!(event_ids(&seen[6..]), sent_ids(5));
    assert!(seen[6].at - seen[0].at >= seconds(600));
}

#[tokio::test(start_paused = true)]
async fn endpoint_that_is_back_gets_its_waiting_retries_and_no_other_endpoint_does() {
    let world = World::new("[outbound]\nretry = ['2h']").await;
    world.network.answer(|_| Response::status(500));
    for tenant in ["back", "down"] {
        world.add_endpoint(tenant, &format!("{tenant}.example.com")).await;
        for number in 0..10 {
            world.publish(tenant, &format!("evt_{number}"), "note").await;
        }
    }
    world.run_for(minutes(2)).await;
    world.network.answer(|_| Response::status(200));
    world.publish("back", "fresh", "note").await;
    world.run_for(minutes(1)).await;
    assert_eq!(event_ids(&world.network.seen_by("back.example.com")[11..]), sent_ids(10));
    assert_eq!(world.network.seen_by("down.example.com").len(), 10);
}
