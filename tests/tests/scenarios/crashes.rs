//! Workers that die, stall or cannot reach the table, and work that kills them.

use hookhaven_gateway::delivery::wake::resume_after_restart;
use hookhaven_model::{Message, State, Target, WebhookId};
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Fault, Response, TURN, World, minutes, seconds};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::setup::{event_ids, send_many, stripe_to_app};

/// Kills a worker while it waits for its destination. Its messages are lost with it.
async fn crash_during_attempt(world: &World) {
    world.network.answer(|_| Response::hang());
    assert!(timeout(seconds(1), world.invoke(&world.processor(), world.queue.take(10))).await.is_err());
    world.network.answer(|_| Response::status(200));
}

#[tokio::test(start_paused = true)]
async fn delivery_survives_a_worker_that_dies_holding_its_claim() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    crash_during_attempt(&world).await;
    world.finish().await;

    let seen = world.network.seen();
    assert!(seen[1].at - seen[0].at > TURN, "the lease outlasts the worker's invocation");
    let delivery = world.stored("stripe", "evt_1").await.1.remove(0);
    assert!(matches!(delivery.state, State::Delivered { .. }));
    assert_eq!(delivery.attempts.iter().map(|attempt| attempt.result.is_some()).collect::<Vec<_>>(), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn crash_in_the_last_attempt_ends_dead_without_another() {
    let world = stripe_to_app("retry = []").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    crash_during_attempt(&world).await;
    world.finish().await;
    assert_eq!((world.states("stripe", "evt_1").await, world.network.seen().len()), (vec!["dead"], 1));
    assert!(world.dead_letters.bodies()[0].contains("worker stopped"));
}

#[tokio::test(start_paused = true)]
async fn worker_whose_lease_expired_cannot_overwrite_its_successor() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.network.answer(|_| Response::status(500).after(seconds(5)));
    // The first worker is frozen in its attempt: it is not polled until its successor has begun.
    let processor = world.processor();
    let mut frozen = Box::pin(world.invoke(&processor, world.queue.take(1)));
    assert!(timeout(seconds(1), &mut frozen).await.is_err());
    sleep(minutes(2)).await;
    world.sweep().await;
    world.network.answer(|_| Response::status(200).after(seconds(5)));
    tokio::join!(world.process(), async {
        sleep(seconds(1)).await;
        frozen.await;
    });

    assert_eq!(world.states("stripe", "evt_1").await, ["delivered"]);
    world.finish().await;
    assert_eq!(world.network.seen().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn worker_whose_claim_took_until_its_deadline_sends_nothing() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.table.sabotage(|call| (call.operation == "PutItem").then_some(Fault::Stall(TURN - seconds(5))));
    world.invoke(&world.processor(), world.queue.take(1)).await;
    world.table.heal();
    assert_eq!((world.stored("stripe", "evt_1").await.1[0].attempts.len(), world.network.seen().len()), (1, 0));

    world.finish().await;
    assert_eq!((world.states("stripe", "evt_1").await, world.network.seen().len()), (vec!["delivered"], 1));
}

#[tokio::test(start_paused = true)]
async fn write_that_lands_after_its_lease_cannot_undo_a_success() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    let (table, late) = (world.table.clone(), std::sync::Arc::new(std::sync::Mutex::new(None)));
    let held_back = late.clone();
    table.sabotage(move |call| {
        let is_failure = String::from_utf8_lossy(&call.json).contains("failing_since");
        is_failure.then(|| *held_back.lock().unwrap() = Some(call.json.clone())).map(|()| Fault::ErrorBefore)
    });
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-attempt") == "1" { 500 } else { 200 }));
    world.finish().await;

    let json = late.lock().unwrap().take().unwrap();
    let (status, reply) = table.database.answer(&hookhaven_local::table::Call { operation: "PutItem".into(), json });
    assert!(status == 400 && reply.contains("ConditionalCheckFailed"));
    assert_eq!(world.states("stripe", "evt_1").await, ["delivered"]);
}

#[tokio::test(start_paused = true)]
async fn record_that_cannot_be_settled_fails_alone() {
    let world = stripe_to_app("").await;
    send_many(&world, 3).await;
    let unlucky = WebhookId::of("stripe", "evt_1", None);
    world.table.sabotage(move |call| {
        String::from_utf8_lossy(&call.json).contains(unlucky.as_str()).then_some(Fault::ErrorBefore)
    });
    world.process().await;
    assert_eq!(
        (event_ids(&world.network.seen()), world.queue.bodies().len()),
        (vec!["evt_0".into(), "evt_2".into()], 1)
    );
    world.table.heal();
    world.finish().await;
    assert_eq!(event_ids(&world.network.seen()), ["evt_0", "evt_1", "evt_2"]);
}

/// Puts `suspect`, the message of `evt_1`, at the head of a batch of another gateway.
async fn assert_others_end_before_it_starts(suspect: &str) {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(200).after(seconds(1)));
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.queue.purge();
    world.queue.push(suspect.to_owned(), seconds(0), 0);
    for id in ["evt_2", "evt_3"] {
        world.send("stripe", id, "invoice.paid").await;
    }
    world.invoke(&world.processor(), world.queue.take(10)).await;

    let seen = world.network.seen();
    assert_eq!((seen.len(), seen[2].header("hookhaven-event-id")), (3, "evt_1"));
    assert!(seen[0].at == seen[1].at && seen[2].at >= seen[1].at + seconds(1));
}

#[tokio::test(start_paused = true)]
async fn poison_event_is_tried_alone_then_ends_dead_and_can_be_replayed() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    // Each processor that takes its message dies before it can write anything.
    let mut messages = Vec::new();
    for _ in 0..20 {
        messages.extend(world.queue.bodies());
        world.queue.purge();
        sleep(minutes(6 * 60)).await;
        world.sweep().await;
    }
    let was_alone: Vec<_> = messages.iter().map(|body| Message::decode(body).unwrap().alone).collect();
    assert_eq!(was_alone, [vec![false; 3], vec![true; 10]].concat());
    assert_others_end_before_it_starts(&messages[3]).await;
    assert_eq!(world.states("stripe", "evt_1").await, ["dead"]);
    assert!(world.dead_letters.bodies()[0].contains("without progress"));

    world.replay(&world.stored("stripe", "evt_1").await.0, &Target::Routing).await;
    world.finish().await;
    assert_eq!(world.states("stripe", "evt_1").await, ["delivered", "superseded"]);
}

#[tokio::test(start_paused = true)]
async fn poison_delivery_ends_dead() {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(500));
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.process().await;
    for _ in 0..14 {
        world.queue.purge();
        sleep(minutes(6 * 60)).await;
        world.sweep().await;
    }
    assert_eq!((world.states("stripe", "evt_1").await, world.dead_letters.bodies().len()), (vec!["dead"], 1));
    assert!(world.log.values(Metric::OldestOverdueSeconds).iter().any(|&age| age > 86_400.0));
}

#[tokio::test(start_paused = true)]
async fn restart_of_a_gateway_that_has_the_table_to_itself_voids_old_leases() {
    let mut world = stripe_to_app("").await;
    send_many(&world, 12).await;
    crash_during_attempt(&world).await;
    world.queue.purge();
    world.gateway.leases_from = world.now();
    resume_after_restart(&world.gateway.context(), &*world.gateway.queue).await.unwrap();
    world.process().await;
    assert_eq!(world.log.values(Metric::Delivered).len(), 12);
}

#[tokio::test(start_paused = true)]
async fn newer_format_is_left_pending_raises_its_alarm_and_hides_nothing() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_newer", "invoice.paid").await;
    let mut item = world.table.items().remove(0);
    item["v"] = json!({"N": "2"});
    world.table.call("PutItem", json!({"Item": item}));
    world.queue.push(r#"{"v":2,"shape":"unknown"}"#.into(), seconds(0), 0);
    world.process().await;
    assert_eq!((world.queue.bodies().len(), world.log.values(Metric::NewerFormat).len()), (2, 2));

    world.send("stripe", "evt_later", "invoice.paid").await;
    world.queue.purge();
    world.run_for(minutes(2)).await;
    assert_eq!(event_ids(&world.network.seen()), ["evt_later"]);
    assert!(world.table.items().contains(&item));
}

#[tokio::test(start_paused = true)]
async fn table_that_throttles_for_seconds_after_a_success_causes_no_second_copy() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    let until = tokio::time::Instant::now() + seconds(5);
    world.table.sabotage(move |call| {
        let is_success = String::from_utf8_lossy(&call.json).contains("delivered");
        (is_success && tokio::time::Instant::now() < until).then_some(Fault::Throttle)
    });
    world.finish().await;
    world.table.heal();
    assert_eq!((world.network.seen().len(), world.states("stripe", "evt_1").await), (1, vec!["delivered"]));
}
