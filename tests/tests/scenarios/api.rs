//! What the API tells an operator: events, mistakes and status.

use hookhaven_tests::{Fault, Response, World, minutes, seconds};
use serde_json::json;
use tokio::time::sleep;

use crate::setup::{API, destination, each, large_event, send_many, source, stripe_to_app};

#[tokio::test(start_paused = true)]
async fn events_are_found_by_source_type_state_id_and_time_without_a_scan() {
    let world = World::new(
        &[
            API,
            &source("stripe", "ignore = ['noise']"),
            &source("github", ""),
            &destination("app", "types = ['i*', 'push']"),
        ]
        .concat(),
    )
    .await;
    world.network.answer(|seen| Response::status(if seen.header("hookhaven-event-id") == "b" { 400 } else { 200 }));
    for (source, id, event_type) in [
        ("stripe", "a", "invoice.paid"),
        ("stripe", "b", "invoice.void"),
        ("github", "a", "push"),
        ("stripe", "c/é d", "noise"),
    ] {
        world.send(source, id, event_type).await;
        sleep(minutes(1)).await;
    }
    world.process().await;
    world.table.sabotage(|call| (call.operation == "Scan").then_some(Fault::ErrorBefore));
    for (query, types) in [
        ("", &["noise", "push", "invoice.void", "invoice.paid"][..]),
        ("order=oldest&limit=1", &["invoice.paid"]),
        ("source=GitHub", &["push"]),
        ("type=invoice.*", &["invoice.void", "invoice.paid"]),
        ("state=dead", &["invoice.void"]),
        ("state=ignored", &["noise"]),
        ("destination=app&state=delivered", &["push", "invoice.paid"]),
        ("id=a", &["push", "invoice.paid"]),
        ("id=c%2F%C3%A9+d", &["noise"]),
        ("since=2026-12-07T12:01:00Z&until=2026-12-07T12:02:00Z", &["push", "invoice.void"]),
    ] {
        assert_eq!(each(&world.get(&format!("/events?{query}")).await, "event_type"), types, "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn mistaken_request_is_told_the_cause() {
    let world = stripe_to_app("").await;
    for (route, body, status, cause) in [
        ("GET /events?sorce=stripe", "", 400, "sorce"),
        ("GET /events?source=strpie", "", 404, "It has: stripe"),
        ("GET /events?state=lost", "", 400, "delivered"),
        ("GET /events?limit=251", "", 400, "250"),
        ("GET /events?cursor=x", "", 400, "cursor"),
        ("GET /events/evt_1", "", 400, "msg_"),
        ("POST /replay", r#"{"filter":{"destination":"ap"}}"#, 404, "It has: app"),
        ("POST /destinations/ap/pause", "", 404, "It has: app"),
        ("POST /erase", r#"{"source":"stripe"}"#, 400, "`id`"),
        ("POST /sources/stripe/reconcile", "{}", 400, "`reconcile`"),
    ] {
        let reply = world.api(route, body).await;
        assert!(
            reply.status == status && reply.json()["error"]["message"].as_str().unwrap().contains(cause),
            "{route}: {reply:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn wrong_field_gets_a_plain_message() {
    let world = stripe_to_app("").await;
    for (route, body, start) in [
        ("POST /replay", r#"{"filter":"#, "the body is not JSON: it is empty, or ends too early"),
        ("POST /replay", r#"{"all":true,}"#, "the body is not JSON: the mistake is at line 1 column 13"),
        ("POST /replay", r#"{"filter":{"sorce":"a"}}"#, "there is no field `sorce`. Use one of `source`, "),
        ("POST /replay", r#"{"all":"yes"}"#, "`all` must be true or false"),
        ("POST /replay", r#"{"limit":-1}"#, "`limit` must be a whole number"),
        ("POST /replay", r#"{"filter":7}"#, "`filter` must be an object"),
        ("POST /replay", r#"{"filter":{"since":"today"}}"#, "`filter.since` must be a time such as 2026-"),
        ("POST /replay", "7", "the request must be an object"),
        ("POST /erase", r#"{"fields":"/id"}"#, "`fields` must be a list"),
        ("POST /tenants/acme/endpoints", "{}", "`url` is missing"),
        ("GET /events?state=lost", "", "`state` cannot be `lost`. Use one of `dead`, "),
        ("GET /events?limit=many", "", "`limit` must be a whole number"),
        ("GET /events?id=1&id=2", "", "`id` is given twice"),
        ("GET /events?cursor=x", "", "`cursor`: not a cursor that this gateway gave out"),
    ] {
        let reply = world.api(route, body).await;
        let message = reply.json()["error"]["message"].as_str().unwrap().to_owned();
        assert!(reply.status == 400 && message.starts_with(start), "{route} {body}: {message}");
    }
}

#[tokio::test(start_paused = true)]
async fn pages_give_each_event_once_and_cost_the_same_however_many_are_stored() {
    let world = stripe_to_app("").await;
    let mut costs = Vec::new();
    for count in [12, 60] {
        send_many(&world, count).await;
        world.table.record();
        world.get("/events?limit=7").await;
        costs.push(world.table.calls().len());
    }
    assert_eq!(costs[0], costs[1]);

    let (mut ids, mut query) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = query {
        let page = world.get(&format!("/events?limit=7{cursor}")).await;
        ids.extend(each(&page, "event_id").into_iter().map(str::to_owned));
        query = page["next"].as_str().map(|next| format!("&cursor={next}"));
    }
    ids.sort();
    assert_eq!(ids, crate::setup::sent_ids(60));
}

#[tokio::test(start_paused = true)]
async fn event_shows_its_body_its_safe_headers_and_each_attempt() {
    let world = stripe_to_app("").await;
    world.network.answer(|seen| match seen.header("hookhaven-attempt") {
        // No signing key starts with a dot, so the end of what is kept is never masked as the start of one.
        "1" => Response::status(503).body(".".repeat(5_000)).after(seconds(2)),
        _ => Response::status(200),
    });
    let body = large_event("evt_1", 300_000);
    world.send_body("stripe", &body).await;
    world.finish().await;

    let path = format!("/events/{}", world.stored("stripe", "evt_1").await.0.webhook_id);
    let event = world.get(&path).await;
    assert_eq!(event["headers"], json!({"content-type": "application/json"}));
    let first = &event["deliveries"][0]["attempts"][0];
    assert_eq!(
        (&first["status"], &first["duration_ms"], &first["reply"]),
        (&json!(503), &json!(2000), &json!(".".repeat(1024)))
    );
    assert_eq!(event["deliveries"][0]["attempts"][1]["status"], 200);
    let raw = world.api(&format!("GET {path}/body"), "").await;
    assert!(raw.body == body && raw.headers["content-type"] == "application/octet-stream");
}

#[tokio::test(start_paused = true)]
async fn status_names_what_needs_attention() {
    let world = stripe_to_app("").await;
    world.sweep().await;
    assert_eq!(world.get("/status").await["problems"], json!([]));
    world.api("POST /destinations/app/pause", "").await.ok();
    send_many(&world, 2).await;
    world.process().await;
    let status = world.get("/status").await;
    assert_eq!((&status["healthy"], &status["destinations"][0]["held"]), (&json!(false), &json!(2)));
    let paused = "The destination app is paused, with 2 deliveries held since 2026-12-07T12:00:00Z";
    assert_eq!(status["problems"], json!([format!("{paused}. Run `hookhaven resume app`")]));

    world.api("POST /destinations/app/resume", "").await.ok();
    world.process().await;
    assert_eq!((world.get("/status").await["healthy"].as_bool(), world.network.seen().len()), (Some(true), 2));
}
