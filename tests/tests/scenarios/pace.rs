//! Rate and concurrency limits, the breaker, and pausing.

use hookhaven_model::time::days;
use hookhaven_model::{Delivery, Event, EventFields, Target, Tracking, WebhookId};
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Fault, Response, World, minutes, seconds};
use tokio::time::{Duration, Instant, sleep};

use crate::setup::{destination, event_ids, send_many, sent_ids, source, stripe_to_app};

#[tokio::test(start_paused = true)]
async fn hanging_destination_holds_up_another_for_only_a_few_timeouts() {
    let world =
        World::new(&[source("stripe", ""), destination("hanging", ""), destination("healthy", "")].concat()).await;
    world.network.answer(|seen| if seen.host() == "hanging" { Response::hang() } else { Response::status(200) });
    let started = Instant::now();
    send_many(&world, 500).await;
    world.process().await;

    let healthy = world.network.seen_by("healthy");
    assert_eq!(event_ids(&healthy), sent_ids(500));
    assert!(healthy[499].at - started <= 2 * seconds(10), "{:?}", healthy[499].at - started);
    assert!(world.network.seen_by("hanging").len() <= 40);
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_held_deliveries_hide_no_other_destinations_retry() {
    let world = World::new(
        &[source("stripe", ""), destination("app", r#"retry = ["20m"]"#), destination("paused", "")].concat(),
    )
    .await;
    world.pause("paused").await;
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-attempt") == "1" { 500 } else { 200 }));
    send_many(&world, 1).await;
    world.process().await;
    let (event, deliveries) = world.stored("stripe", "evt_0").await;
    assert_eq!(deliveries[1].pending().unwrap().tracking, Tracking::Held);
    for number in 1..10_000 {
        let event = Event::new(EventFields {
            webhook_id: WebhookId::of("stripe", &number.to_string(), None),
            ..(*event).clone()
        });
        let held = Delivery::new(&event, Target::Destination("paused".into()), world.now());
        world.gateway.table.create(held.held(world.gateway.context().moment()).unwrap()).await.unwrap();
    }
    world.run_sweeping_every(minutes(5), minutes(25)).await;
    assert_eq!(world.states("stripe", "evt_0").await, ["delivered", "pending"]);
    assert_eq!(world.log.stage("woken").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn several_processors_together_keep_to_the_rate_and_nearly_reach_it() {
    for (rate, count, spacing) in [("20/s", 200, Duration::from_millis(50)), ("6/m", 12, seconds(10))] {
        let mut world = stripe_to_app(&format!("rate = \"{rate}\"\nretry = []")).await;
        world.processors = 4;
        send_many(&world, count).await;
        world.run_for(minutes(3)).await;

        let seen = world.network.seen();
        assert_eq!(event_ids(&seen), sent_ids(count));
        assert!(seen.windows(2).all(|pair| pair[1].at - pair[0].at >= spacing), "{rate}");
        assert!(
            seen[count - 1].at - seen[0].at <= spacing * count as u32 * 3 / 2,
            "{rate}: {:?}",
            seen[count - 1].at - seen[0].at
        );
    }
}

#[tokio::test(start_paused = true)]
async fn throttled_release_record_holds_the_delivery_and_costs_no_attempt() {
    let world = stripe_to_app("rate = '20/s'\nretry = []").await;
    world.table.sabotage(|call| {
        let is_release = String::from_utf8_lossy(&call.json).contains("release#");
        (is_release && call.operation == "PutItem").then_some(Fault::Throttle)
    });
    send_many(&world, 1).await;
    world.process().await;
    let (_, deliveries) = world.stored("stripe", "evt_0").await;
    assert_eq!((&deliveries[0].pending().unwrap().tracking, deliveries[0].attempts.len()), (&Tracking::Held, 0));

    world.table.heal();
    world.run_for(minutes(2)).await;
    assert_eq!(world.states("stripe", "evt_0").await, ["delivered"]);
}

#[tokio::test(start_paused = true)]
async fn several_processors_together_keep_to_the_concurrency() {
    let mut world = stripe_to_app("concurrency = 3\nretry = []").await;
    world.processors = 4;
    world.network.answer(|_| Response::status(200).after(seconds(1)));
    send_many(&world, 45).await;
    world.process().await;

    let seen = world.network.seen();
    assert_eq!(event_ids(&seen), sent_ids(45));
    assert!(seen.windows(4).all(|four| four[3].at - four[0].at >= seconds(1)));
    assert!(seen[44].at - seen[0].at < seconds(25));
}

#[tokio::test(start_paused = true)]
async fn pause_then_resume_delivers_everything_once_and_uses_no_attempts() {
    let world = stripe_to_app("retry = []").await;
    world.pause("app").await;
    send_many(&world, 150).await;
    world.run_for(minutes(3)).await;
    assert!(world.network.seen().is_empty());

    world.resume("app").await;
    world.process().await;
    assert_eq!(event_ids(&world.network.seen()), sent_ids(150));
}

#[tokio::test(start_paused = true)]
async fn breaker_holds_probes_and_then_releases_gradually() {
    let world = stripe_to_app("retry = { attempts = 20, base = \"5s\", max = \"5s\" }").await;
    world.network.answer(|_| Response::hang());
    send_many(&world, 100).await;
    world.process().await;
    let before = world.network.seen().len();
    world.run_for(minutes(5)).await;
    assert!((3..=8).contains(&(world.network.seen().len() - before)), "only probes go out");

    world.network.answer(|_| Response::status(200).after(seconds(1)));
    let before = world.network.seen().len();
    world.run_for(minutes(3)).await;
    let released = &world.network.seen()[before..];
    assert_eq!(event_ids(released), sent_ids(100));
    assert!(released.iter().filter(|seen| seen.at < released[0].at + seconds(3)).count() <= 10);
}

#[tokio::test(start_paused = true)]
async fn gone_pauses_the_destination_with_an_alarm_until_resume() {
    let world = stripe_to_app("retry = []").await;
    world.network.answer(|_| Response::status(410));
    for id in ["evt_0", "evt_1"] {
        world.send("stripe", id, "invoice.paid").await;
        world.run_for(minutes(1)).await;
    }
    assert_eq!((world.network.seen().len(), world.log.values(Metric::DestinationsPaused).len()), (1, 3));

    world.network.answer(|_| Response::status(200));
    world.resume("app").await;
    world.process().await;
    assert_eq!(world.log.values(Metric::Delivered).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn work_still_held_near_its_bodys_end_becomes_dead_visibly() {
    let world = stripe_to_app("").await;
    world.pause("app").await;
    send_many(&world, 1).await;
    world.process().await;
    for (wait, state) in [(days(38), "pending"), (days(1), "dead")] {
        sleep(wait).await;
        world.run_for(minutes(1)).await;
        assert_eq!(world.states("stripe", "evt_0").await, [state]);
    }
    assert!(world.now() < world.stored("stripe", "evt_0").await.0.expires_at);
    assert!(world.dead_letters.bodies()[0].contains(r#""payload":"#));
}

#[tokio::test(start_paused = true)]
async fn destination_without_limits_writes_nothing_but_its_deliveries() {
    let world = stripe_to_app("").await;
    send_many(&world, 3).await;
    world.process().await;
    assert_eq!(world.table.items().len(), 6);
}
