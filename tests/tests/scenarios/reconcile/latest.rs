//! `fetch_latest`, against a mock that refuses what Stripe's API refuses.

use hookhaven_tests::{Response, Seen, World};
use serde_json::{Value, json};

use crate::setup::{destination, source};

fn stripe(seen: &Seen) -> Response {
    let error = |status, code: &str| Response::status(status).body(json!({"error": {"code": code}}).to_string());
    let (path, account, context) = (seen.call.url.path(), seen.header("stripe-account"), seen.header("stripe-context"));
    if path.starts_with("/v2/") && seen.header("stripe-version").is_empty() {
        error(400, "missing_api_version")
    } else if !account.is_empty() && !context.is_empty() {
        error(400, "invalid_request")
    } else if [account, context].contains(&"acct_gone") {
        error(403, "account_invalid")
    } else if path.starts_with("/v1/payouts/") {
        error(403, "more_permissions_required")
    } else if seen.header("authorization").contains("_test_") {
        error(404, "resource_missing")
    } else {
        Response::status(200).body(json!({"path": path, "version": seen.header("stripe-version")}).to_string())
    }
}

/// The `latest` that the handler gets for a live event with these fields, or else why the attempt failed.
async fn latest(key: &str, mut event: Value) -> Result<Value, String> {
    let config = source("stripe", "api_key = 'secret:api'") + &destination("app", "fetch_latest = true");
    let world = World::new(&config).await;
    world.set_secret("api", key).await;
    world.network.answer(|seen| if seen.host() == "app" { Response::status(200) } else { stripe(seen) });
    (event["id"], event["livemode"]) = (json!("evt_1"), json!(true));
    world.send_body("stripe", event.to_string()).await;
    world.process().await;
    if let Some(seen) = world.network.seen_by("app").first() {
        return Ok(serde_json::from_slice::<Value>(&seen.call.body).unwrap().get("latest").unwrap().clone());
    }
    assert_eq!(world.states("stripe", "evt_1").await, ["pending"]);
    Err(world.stored("stripe", "evt_1").await.1[0].attempts[0].result.clone().unwrap().error.unwrap())
}

fn snapshot(object: &str, account: &str) -> Value {
    json!({"api_version": "2020-08-27", "account": account, "data": {"object": {"object": object, "id": "x_1"}}})
}

#[tokio::test(start_paused = true)]
async fn each_object_is_fetched_in_a_version_that_stripe_accepts() {
    let thin = |url: &str| json!({"related_object": {"url": url}});
    let mut with_context = snapshot("invoice", "acct_1");
    with_context["context"] = "acct_1".into();
    for (event, path, version) in [
        (thin("/v2/core/accounts/acct_1"), "/v2/core/accounts/acct_1", "2026-08-26.dahlia"),
        (thin("/v1/billing/meters/mtr_1"), "/v1/billing/meters/mtr_1", ""),
        (with_context, "/v1/invoices/x_1", "2020-08-27"),
    ] {
        assert_eq!(latest("rk_live_1", event).await, Ok(json!({"path": path, "version": version})));
    }
}

#[tokio::test(start_paused = true)]
async fn event_of_a_disconnected_account_is_delivered_with_no_latest_state() {
    let thin = json!({"context": "acct_gone", "related_object": {"url": "/v2/core/accounts/acct_gone"}});
    for event in [snapshot("invoice", "acct_gone"), thin] {
        assert_eq!(latest("rk_live_1", event).await, Ok(Value::Null));
    }
}

#[tokio::test(start_paused = true)]
async fn key_that_lacks_a_permission_or_is_of_the_other_mode_does_not_pass_for_an_object_that_is_gone() {
    for (key, object, cause) in
        [("rk_live_1", "payout", "(more_permissions_required)"), ("rk_test_1", "invoice", "secret:api is a test key")]
    {
        let error = latest(key, snapshot(object, "acct_1")).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
