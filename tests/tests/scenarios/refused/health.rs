//! When refusals make a source unhealthy, and when they do not.

use std::sync::atomic::Ordering;

use hookhaven_gateway::inbound::intake::REPLY_WITHIN;
use hookhaven_gateway::inbound::refused::Cause;
use hookhaven_model::time::days;
use hookhaven_tests::{Fault, lock, minutes, seconds};
use hookhaven_vendors::LARGEST_BODY;
use http::Method;
use serde_json::json;
use tokio::time::sleep;

use super::*;
use crate::setup::{large_event, send_many, with_header};

async fn causes(world: &World, source: &str) -> Vec<Cause> {
    refusals(world, source).await.problems.iter().map(|problem| problem.cause).collect()
}

#[tokio::test(start_paused = true)]
async fn one_good_request_then_fifty_under_a_wrong_secret_is_unhealthy_until_the_secret_is_mended() {
    let world = world_of("github", "").await;
    world.send("github", "good", "push").await;
    let requests = signed_many(&world, "github", 50).await;
    let right = break_secret(&world, "github").await;
    post_each(&world, "github", &requests, 401).await;
    post_each(&world, "github", &[forged(&requests[0])], 401).await;
    for wait in [seconds(0), days(3)] {
        sleep(wait).await;
        recover(&world).await;
        let found = refusals(&world, "github").await;
        assert_eq!((found.kept, found.problems.len()), (51, 1));
        assert!(found.problems[0].problem.contains("51 requests") && found.problems[0].problem.contains("signature"));
        assert!(found.problems[0].fix.contains("`hookhaven secret set github`"));
    }

    set_secret(&world, "github", &right).await;
    for wait in [seconds(0), days(3)] {
        sleep(wait).await;
        recover(&world).await;
        assert_eq!((causes(&world, "github").await, refusals(&world, "github").await.kept), (vec![], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn busy_source_stays_healthy_beside_some_forgeries_and_fails_soon_after_its_secret_does() {
    let world = world_of("stripe", "").await;
    send_many(&world, 200).await;
    sleep(seconds(1)).await;
    let requests = signed_many(&world, "stripe", 50).await;
    post_each(&world, "stripe", &vec![forged(&requests[0]); 5], 401).await;
    world.send("stripe", "evt_next", "invoice.paid").await;
    assert_eq!(causes(&world, "stripe").await, []);
    sleep(seconds(1)).await;
    break_secret(&world, "stripe").await;
    post_each(&world, "stripe", &requests, 401).await;
    assert!(refusals(&world, "stripe").await.problems[0].problem.contains("more than it lately accepted"));
}

#[tokio::test(start_paused = true)]
async fn junk_without_a_proof_makes_nothing_unhealthy_whatever_it_is_answered() {
    let world = world_of("stripe", "").await;
    let junk = with_header(&world.signed("stripe", "evt_1", "a", None).await, "stripe-signature", None);
    post_each(&world, "stripe", &vec![junk.clone(); 5], 401).await;
    post_each(&world, "stripe", &[SignedRequest { body: vec![0; LARGEST_BODY + 1], ..junk.clone() }], 413).await;
    std::fs::remove_file(world.folder.path().join("secrets/stripe")).unwrap();
    post_each(&world, "stripe", &[junk], 503).await;
    assert!(refused::health(&world.gateway.context(), None).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn refusals_that_are_not_kept_count_until_they_are_dismissed() {
    let world = world_of("github", "keep_refused = false").await;
    world.send("github", "good", "push").await;
    let requests = signed_many(&world, "github", 50).await;
    break_secret(&world, "github").await;
    post_each(&world, "github", &requests, 401).await;
    let found = refusals(&world, "github").await;
    assert_eq!((found.kept, found.not_kept), (0, 50));
    assert!(found.problems[0].fix.contains("50 requests could not be kept"), "{found:?}");
    assert_eq!(world.api("POST /refused/dismiss", json!({})).await.ok()["not_kept"], 50);
    assert_eq!(causes(&world, "github").await, []);
}

#[tokio::test(start_paused = true)]
async fn answers_of_503_while_nothing_could_be_written_are_recorded_at_the_next_request() {
    let world = world_of("stripe", "").await;
    send_many(&world, 20).await;
    let intake = world.gateway.intake(REPLY_WITHIN);
    let signed = world.signed("stripe", "evt_late", "invoice.paid", None).await;
    world.table.sabotage(|_| Some(Fault::ErrorBefore));
    for _ in 0..3 {
        assert_eq!(world.post_to(&intake, "stripe", &signed).await.status, 503);
    }
    world.table.heal();
    assert_eq!(world.post_to(&intake, "stripe", &signed).await.status, 200);
    let found = refusals(&world, "stripe").await;
    assert!(found.problems[0].problem.contains("503 or 429 to 3 requests"), "{found:?}");
    sleep(minutes(6)).await;
    assert_eq!(causes(&world, "stripe").await, []);
}

#[tokio::test(start_paused = true)]
async fn event_that_is_stored_and_not_queued_is_not_kept_and_its_503_is_reported() {
    let world = world_of("stripe", "").await;
    world.queue.is_down.store(true, Ordering::Relaxed);
    post_each(&world, "stripe", &signed_many(&world, "stripe", 1).await, 503).await;
    assert_eq!((causes(&world, "stripe").await, kept(&world).len()), (vec![Cause::NotQueued], 0));
}

#[tokio::test(start_paused = true)]
async fn one_authentic_request_that_waits_is_unhealthy_among_many_events() {
    let world = world_of("stripe", "").await;
    send_many(&world, 20).await;
    post_each(&world, "stripe", &[world.signed("stripe", "", "", Some(b"{}")).await], 400).await;
    let found = refusals(&world, "stripe").await;
    assert!(found.waiting == 1 && found.problems[0].fix.contains("`hookhaven refused retry --source stripe`"));
    world.api("POST /refused/retry", json!({})).await.ok();
    assert_eq!(causes(&world, "stripe").await, []);
}

#[tokio::test(start_paused = true)]
async fn one_authentic_request_turned_away_for_its_address_method_or_size_is_unhealthy() {
    let small = br#"{"id":"evt_x"}"#.to_vec();
    let cases = [
        (Method::POST, "198.51.100.1", small.clone(), 403, Cause::WrongAddress),
        (Method::PUT, "192.0.2.1", small, 405, Cause::WrongMethod),
        (Method::POST, "192.0.2.1", large_event("evt_x", LARGEST_BODY), 413, Cause::TooLarge),
    ];
    for (method, peer, body, status, cause) in cases {
        let world = world_of("stripe", "allow_ips = [\"192.0.2.0/24\"]").await;
        send_many(&world, 5).await;
        let request = world.signed("stripe", "", "", Some(&body)).await;
        let altered = SignedRequest { body: [&body[..], b" "].concat(), ..request.clone() };
        for (request, expected) in [(altered, vec![]), (request, vec![cause])] {
            assert_eq!(world.request(&method, peer, "stripe", &request).await.status, status);
            assert_eq!(causes(&world, "stripe").await, expected);
        }
        assert!(kept(&world).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn kept_request_is_noted_a_run_of_them_is_a_warning_and_each_that_expires_is_logged() {
    let world = world_of("stripe", "").await;
    send_many(&world, 10).await;
    world.run_for(minutes(1)).await;
    let requests = signed_many(&world, "stripe", 9).await;
    break_secret(&world, "stripe").await;
    post_each(&world, "stripe", &requests[..1], 401).await;
    let status = world.get("/status").await;
    assert_eq!(status["healthy"], true);
    assert!(status["notes"][0].as_str().unwrap().contains("stripe keeps 1 refused request."));

    post_each(&world, "stripe", &requests[1..], 401).await;
    let status = world.get("/status").await;
    assert_eq!((&status["healthy"], &status["findings"][0]["severity"]), (&json!(false), &json!("warning")));
    assert!(status["problems"][0].as_str().unwrap().contains("has refused its last 9 requests"));

    sleep(days(7)).await;
    world.sweep().await;
    assert_eq!(lock(&world.log.lines).iter().filter(|line| line.json.contains("never passed")).count(), 9);
}

#[tokio::test(start_paused = true)]
async fn dismissal_that_health_advises_leaves_the_authentic_requests_that_wait() {
    let world = world_of("stripe", "allow_ips = [\"192.0.2.0/24\"]").await;
    let request = world.signed("stripe", "evt_1", "invoice.paid", None).await;
    post_each(&world, "stripe", &[world.signed("stripe", "", "", Some(b"{}")).await], 400).await;
    post_each(&world, "stripe", &[forged(&request)], 401).await;
    assert_eq!(world.post_from("198.51.100.1", "stripe", &request).await.status, 403);
    let problems = refusals(&world, "stripe").await.problems;
    assert_eq!(problems.len(), 3);
    for problem in problems.iter().filter(|problem| problem.cause != Cause::MissingId) {
        let advised = problem.fix.split_once("`hookhaven refused dismiss --source stripe --cause ").unwrap().1;
        let filter = json!({"source": "stripe", "cause": advised.split_once('`').unwrap().0});
        world.api("POST /refused/dismiss", json!({"filter": filter})).await.ok();
    }
    assert_eq!((causes(&world, "stripe").await, kept(&world).len()), (vec![Cause::MissingId], 1));
}
