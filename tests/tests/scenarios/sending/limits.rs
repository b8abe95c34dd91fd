//! What a tenant can make the gateway send is bounded.

use hookhaven_services::store::{Key, Update};
use hookhaven_tests::{Response, World, minutes};
use serde_json::json;

use super::{endpoint, message, nothing, publish, token};
use crate::setup::API;

/// Leaves acme only `left` of an allowance of `most` in this hour.
async fn use_up(world: &World, counter: &str, most: i64, left: i64) {
    let key = Key::new("allowance#acme", (world.now().as_second() / 3600).to_string());
    world.gateway.table.update(&key, &[(counter, Update::Set(most - left))]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn first_use_of_a_counter_is_held_to_its_limit_too() {
    let (world, key) = (World::new(API).await, Key::new("allowance#acme", "0"));
    for (amount, fits) in [(11, false), (10, true), (1, false)] {
        assert_eq!(world.gateway.table.update(&key, &[("missed", Update::AddUpTo(amount, 10))]).await.unwrap(), fits);
    }
}

#[tokio::test(start_paused = true)]
async fn tests_and_resends_share_an_hourly_allowance_that_binds_neither_the_operator_nor_another_tenant() {
    let world = World::new(API).await;
    let (path, other) =
        (endpoint(&world, "acme", "a.example.com").await, endpoint(&world, "globex", "b.example.com").await);
    let id = publish(&world, "acme", "a").await;
    world.process().await;
    let (key, other_key) =
        (token(&world, "acme", json!({"life_seconds": 7200})).await, token(&world, "globex", nothing()).await);
    let (test, resend) = (format!("POST {path}/test"), format!("POST {path}/deliveries/{id}/resend"));
    use_up(&world, "single", 100, 2).await;
    for (route, status) in [(&test, 202), (&resend, 202), (&test, 429), (&resend, 429)] {
        assert_eq!(world.api_as(Some(&key), route, "").await.status, status, "{route}");
    }
    let refused = world.api_as(Some(&key), &test, "").await;
    assert_eq!(message(&refused), "you can send 100 tests and resends an hour. Try again in 60 min");
    assert!(refused.headers["retry-after"].to_str().unwrap().parse::<u64>().unwrap() > 3500);
    world.api(&test, "").await.ok();
    world.api_as(Some(&other_key), &format!("POST {other}/test"), "").await.ok();
    tokio::time::sleep(minutes(60)).await;
    world.api_as(Some(&key), &test, "").await.ok();
    assert_eq!(world.api_as(Some(&key), &test, json!({"payload": {"to": "anyone"}})).await.status, 403);
}

#[tokio::test(start_paused = true)]
async fn catching_up_is_counted_by_the_messages_that_it_sends() {
    let world = World::new(&format!("{API}[outbound]\nretry = []")).await;
    let replay = format!("POST {}/replay", endpoint(&world, "acme", "a.example.com").await);
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-event-id") == "a" { 200 } else { 500 }));
    for id in ["a", "b", "c"] {
        publish(&world, "acme", id).await;
    }
    let key = token(&world, "acme", nothing()).await;
    use_up(&world, "missed", 10_000, 5).await;
    for status in [200, 200, 429] {
        world.process().await;
        assert_eq!(world.api_as(Some(&key), &replay, "").await.status, status);
    }
    assert_eq!(world.api_as(Some(&key), &replay, json!({"dry_run": true})).await.ok()["started"], 2);
    assert_eq!(world.network.count(), 3 + 2 + 2);
}

#[tokio::test(start_paused = true)]
async fn tenant_adds_up_to_fifty_endpoints_itself() {
    let world = World::new(API).await;
    let (key, body) = (token(&world, "acme", nothing()).await, json!({"url": "https://a.example.com"}));
    for count in 0..=50 {
        let status = world.api_as(Some(&key), "POST /tenants/acme/endpoints", &body).await.status;
        assert_eq!(status, if count < 50 { 201 } else { 409 });
    }
    world.api("POST /tenants/acme/endpoints", &body).await.ok();
}
