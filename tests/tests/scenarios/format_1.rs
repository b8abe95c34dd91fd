//! What format 1 stored opens whole, and its unfinished work is finished.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_gateway::inbound::reconcile::on_schedule;
use hookhaven_local::table::Embedded;
use hookhaven_model::time::between;
use hookhaven_services::secrets::LOCAL_ENCRYPTION_KEY;
use hookhaven_tests::{FakeTable, Response, World, lock, minutes, seconds};
use hookhaven_vendors::{Keys, Options, Outcome, Request, Secret, Verifier};
use serde_json::{Value, json};

use crate::setup::{each, event_ids, is_signed_by};

pub fn file(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1").join(name)).unwrap()
}

pub fn table_of_a_stack() -> FakeTable {
    let table = FakeTable::default();
    for line in str::from_utf8(&file("table.jsonl")).unwrap().lines() {
        table.call("PutItem", json!({"Item": serde_json::from_str::<Value>(line).unwrap()}));
    }
    table
}

#[tokio::test(start_paused = true)]
async fn table_of_a_stack_is_finished() {
    finish(table_of_a_stack()).await;
}

#[tokio::test(start_paused = true)]
async fn table_of_a_local_data_folder_is_finished() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.sqlite");
    std::fs::write(&path, zstd::decode_all(&file("table.sqlite.zst")[..]).unwrap()).unwrap();
    finish(FakeTable::over(Embedded::open(&path).unwrap())).await;
}

#[tokio::test(start_paused = true)]
async fn endpoint_keeps_its_settings_and_both_keys_and_its_tenant_resends_an_old_message() {
    let (world, rest) = restore(table_of_a_stack()).await;
    world.network.answer(|_| Response::status(200));
    let path = "/tenants/acme/endpoints/ep_c11800d120f44b4a49b4";
    let shown = world.get(path).await;
    let settings =
        ["url", "types", "enabled", "public_key", "header_names", "rate", "metadata"].map(|name| &shown[name]);
    assert_eq!(
        json!(settings),
        json!(["https://busy.example.com/hooks", ["*"], true, rest["endpoint_public_key"], [], null, {}])
    );

    let access = world.api("POST /tenants/acme/portal", "").await.ok();
    let resend = format!("POST {path}/deliveries/msg_8176f14200cbeb9578dc87392d459e69d1b8ef68/resend");
    assert_eq!(world.api_as(access["token"].as_str(), &resend, "").await.ok()["started"], true);
    world.api(&format!("PATCH {path}"), json!({"description": "Changed since"})).await.ok();
    world.publish("acme", "new", "note").await;
    world.run_for(minutes(2)).await;

    let sent = world.network.seen_by("busy.example.com");
    assert_eq!(event_ids(&sent), ["message", "new"]);
    for seen in &sent {
        let request =
            Request { method: &seen.call.method, query: "", headers: &seen.call.headers, body: &seen.call.body };
        let keys = Keys { secrets: &[secret(&rest["endpoint_public_key"])], verify_token: None };
        let verifier = Verifier::new("standard-webhooks", Options::default()).unwrap();
        assert!(matches!(verifier.receive(&request, &keys, world.now()), Outcome::Event(_)));
        assert!(is_signed_by(seen, &secret(&rest["endpoint_old_secret"])));
    }
}

#[tokio::test(start_paused = true)]
async fn disabled_endpoint_stays_disabled_and_gets_what_it_missed_once_it_is_enabled() {
    let (world, _) = restore(table_of_a_stack()).await;
    world.network.answer(|_| Response::status(200));
    let path = "/tenants/gone/endpoints/ep_b3ba4e8672c87acc64cb";
    world.publish("gone", "unsent", "note").await;
    world.run_for(minutes(1)).await;
    assert_eq!(each(&world.get("/endpoints?state=disabled").await, "tenant"), ["gone"]);
    assert_eq!(world.get(path).await["missed"], 2);
    assert!(world.network.seen_by("gone.example.com").is_empty());

    world.api(&format!("PATCH {path}"), json!({"enabled": true})).await.ok();
    assert_eq!(world.api(&format!("POST {path}/replay"), "").await.ok()["started"], 2);
    world.run_for(minutes(1)).await;
    assert_eq!(event_ids(&world.network.seen_by("gone.example.com")), ["refused", "unsent"]);
}

/// The world as the fixture left it, and the fixture's `rest.json`.
pub async fn restore(table: FakeTable) -> (World, Value) {
    let world = World::with_table(str::from_utf8(&file("hookhaven.toml")).unwrap(), table).await;
    let rest: Value = serde_json::from_slice(&file("rest.json")).unwrap();
    tokio::time::sleep(between(world.now(), rest["now"].as_str().unwrap().parse().unwrap())).await;
    world.gateway.secrets.set(LOCAL_ENCRYPTION_KEY, &secret(&rest["encryption_key"])).await.unwrap();
    for (name, queue) in [("queue", &world.queue), ("dead_letters", &world.dead_letters)] {
        for body in rest[name].as_array().unwrap() {
            queue.push(body.as_str().unwrap().to_owned(), seconds(0), 0);
        }
    }
    for (key, packed) in rest["bucket_zstd_base64"].as_object().unwrap() {
        let body = zstd::decode_all(&BASE64_STANDARD.decode(packed.as_str().unwrap()).unwrap()[..]).unwrap();
        lock(&world.bucket.0).insert(key.clone(), body.into());
    }
    (world, rest)
}

fn secret(text: &Value) -> Secret {
    Secret::new(text.as_str().unwrap()).unwrap()
}

async fn finish(table: FakeTable) {
    let (world, rest) = restore(table).await;
    assert_all_is_shown(&world).await;
    assert_work_resumes(&world, &rest).await;
    assert_all_is_accounted_for(&world).await;
}

async fn assert_all_is_shown(world: &World) {
    let (events, mut searched) = (world.get("/events").await, 0);
    assert_eq!(each(&events, "webhook_id").len(), 23);
    for event in world.get("/export").await["items"].as_array().unwrap() {
        let body = serde_json::from_str::<Value>(event["body"].as_str().unwrap_or("null")).unwrap_or_default();
        let Some(value) = body["type"].as_str() else { continue };
        let found = world.get(&format!("/events?search={value}")).await;
        assert!(each(&found, "webhook_id").contains(&event["webhook_id"].as_str().unwrap()), "{event}");
        searched += 1;
    }
    assert!(searched > 5, "{searched}");
    for id in each(&events, "webhook_id") {
        world.get(&format!("/events/{id}")).await;
    }
    assert_eq!(world.get("/status").await["silent"][0]["source"], "stripe");
    let stats = world.get("/stats").await;
    let noon = stats["points"].as_array().unwrap().iter().find(|point| point["at"] == "2026-12-07T12:00:00Z");
    assert_eq!(noon.unwrap()["events"]["stripe"], 13);
}

async fn assert_work_resumes(world: &World, rest: &Value) {
    world.network.answer(|_| Response::status(200).body(r#"{"data":[]}"#));
    // Its markers still tell a resend, a twin and a stale version, and its list of addresses still holds.
    for body in [
        r#"{"id":"delivered","type":"plain"}"#,
        r#"{"id":"a","type":"plain","twin":1}"#,
        r#"{"id":"b","type":"plain","key":1,"version":1}"#,
    ] {
        let signed = world.signed("stripe", "", "", Some(body.as_bytes())).await;
        assert_eq!(world.post_from("198.51.100.7", "stripe", &signed).await.status, 200);
    }
    // Each dead letter is moved back, which replays it.
    for (body, _) in world.dead_letters.take(usize::MAX) {
        if body.starts_with('{') { &world.queue } else { &world.dead_letters }.push(body, seconds(0), 0);
    }
    world.api("POST /destinations/paused/resume", "").await.ok();
    world.finish().await;
    on_schedule(&world.gateway.reconciler(), world.now() + seconds(55)).await;
    world.run_for(minutes(1)).await;

    let finished = ["dead", "dead_binary", "dead_large", "leased", "lost_message", "queued", "replayed", "retrying"];
    assert_eq!(event_ids(&world.network.seen_by("app")), finished);
    assert_eq!(event_ids(&world.network.seen_by("paused")), ["held"]);
    assert!(is_signed_by(&world.network.seen_by("busy.example.com")[0], &secret(&rest["endpoint_old_secret"])));
    assert!(world.network.seen_by("api.stripe.com")[0].call.url.as_str().contains("starting_after=recovered"));
    assert_eq!(lock(&world.log.notices)[0].0, "Hookhaven: an endpoint of gone was disabled");
}

async fn assert_all_is_accounted_for(world: &World) {
    let links = json!({"source": "stripe", "id": "delivered", "dry_run": true});
    assert_eq!(world.api("POST /erase", links).await.ok()["erased"].as_array().unwrap().len(), 3);
    let account = world.get(&format!("/audit?since=2026-12-07T00:00:00Z&until={}", world.now())).await;
    assert_eq!((&account["problems"], &account["counts"]["pending"]), (&json!([]), &Value::Null));
    let lines = lock(&world.log.lines);
    assert_eq!(lines.iter().find(|line| line.json.contains("cannot be read")).map(|line| &line.json), None);
}
