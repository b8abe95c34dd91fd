//! Sources whose tenants each have their own account at the vendor.

use hookhaven_gateway::inbound::intake::{Intake, REPLY_WITHIN};
use hookhaven_gateway::inbound::refused::TENANT_DAILY_LIMIT;
use hookhaven_model::time::days;
use hookhaven_services::store::{Key, Update};
use hookhaven_tests::{Fault, World, minutes, seconds};
use hookhaven_vendors::{Sample, Secret, SignedRequest};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::setup::{API, destination, each, source};

/// The source `shops`, the ordinary source `stripe`, and the destination `app`. The texts continue `shops` and `app`.
async fn world_of(vendor: &str, shops: &str, app: &str) -> World {
    let shops = format!("[sources.shops]\nvendor = '{vendor}'\ntenants = true\n{shops}\n");
    World::new(&[API, &shops, &source("stripe", ""), &destination("app", app)].concat()).await
}

/// The same with Stripe, and with the tenants `acme` and `globex`.
async fn two_tenants(shops: &str, app: &str) -> World {
    let world = world_of("stripe", shops, app).await;
    for tenant in ["acme", "globex"] {
        set(&world, tenant, json!({"secrets": [secret_of(tenant)]})).await;
    }
    world
}

fn secret_of(owner: &str) -> String {
    format!("whsec_only_{owner}_knows_this")
}

async fn set(world: &World, tenant: &str, request: Value) -> Value {
    world.api(&format!("PUT /tenants/{tenant}/sources/shops"), request).await.ok()
}

/// An event that is signed with the secret of `owner`.
fn signed(world: &World, owner: &str, id: &str, more: &str) -> SignedRequest {
    let body = format!(r#"{{"id":"{id}","type":"invoice.paid"{more}}}"#);
    let sample = Sample { id, event_type: Some("invoice.paid"), body: Some(body.as_bytes()), now: world.now() };
    let verifier = world.gateway.config.sources["shops"].verifier.for_tenant(owner);
    verifier.sample(&Secret::new(&secret_of(owner)).unwrap(), &sample).unwrap()
}

/// The answer to an event for `tenant` that is signed with the secret of `owner`.
async fn post(world: &World, tenant: &str, owner: &str, id: &str) -> u16 {
    world.post(&format!("shops/{tenant}"), &signed(world, owner, id, "")).await.status
}

/// The same for `acme`, from an intake that keeps its cache.
async fn post_to(intake: &Intake, world: &World, owner: &str, id: &str) -> u16 {
    world.post_to(intake, "shops/acme", &signed(world, owner, id, "")).await.status
}

/// Sweeps, and gives each delivery so far as `tenant/id`, sorted.
async fn delivered(world: &World) -> Vec<String> {
    world.run_for(minutes(2)).await;
    let name =
        |seen: &hookhaven_tests::Seen| [seen.header("hookhaven-tenant"), seen.header("hookhaven-event-id")].join("/");
    let mut names: Vec<_> = world.network.seen().iter().map(name).collect();
    names.sort();
    names
}

#[tokio::test(start_paused = true)]
async fn same_id_from_two_tenants_is_two_events_and_from_one_tenant_is_one() {
    let world = two_tenants("", "").await;
    for tenant in ["acme", "globex", "acme"] {
        assert_eq!(post(&world, tenant, tenant, "evt_1").await, 200);
    }
    assert_eq!(delivered(&world).await, ["acme/evt_1", "globex/evt_1"]);
    let seen = world.network.seen();
    assert_ne!(seen[0].header("webhook-id"), seen[1].header("webhook-id"));
}

#[tokio::test(start_paused = true)]
async fn one_tenants_secret_admits_nothing_for_another_at_once_or_later() {
    let world = two_tenants("", "").await;
    for tenant in ["globex", "Acme", "stranger"] {
        assert_eq!(post(&world, tenant, "acme", "evt_1").await, 401, "{tenant}");
    }
    for path in ["shops", "shops/", "shops/acme/globex", "shops/acme%2Fglobex", "stripe/acme"] {
        assert_eq!(world.post(path, &signed(&world, "acme", "evt_1", "")).await.status, 404, "{path}");
    }
    set(&world, "stranger", json!({"secrets": [secret_of("stranger")]})).await;
    set(&world, "acme", json!({"secrets": [secret_of("acme")]})).await;
    world.api("POST /refused/retry", json!({"filter": {"source": "shops"}})).await.ok();
    assert_eq!(delivered(&world).await, [""; 0]);
    assert_eq!(each(&world.get("/refused").await, "tenant").len(), 3);
}

#[tokio::test(start_paused = true)]
async fn signed_url_ends_in_the_tenant() {
    let world = world_of("square", "url = 'https://hooks.example.com/in/shops'", "").await;
    for tenant in ["acme", "globex"] {
        set(&world, tenant, json!({"secrets": [secret_of("acme")]})).await;
    }
    let request = signed(&world, "acme", "evt_1", r#","event_id":"evt_1""#);
    assert_eq!(world.post("shops/acme", &request).await.status, 200);
    assert_eq!(world.post("shops/globex", &request).await.status, 401);
}

#[tokio::test(start_paused = true)]
async fn dedupe_and_order_compare_only_one_tenants_events() {
    let world = two_tenants("dedupe = { fields = ['/twin'] }", "order = { key = '/key', version = '/version' }").await;
    let events = [("acme", "a", 1, 9), ("globex", "b", 1, 2), ("acme", "twin", 1, 10), ("acme", "older", 2, 3)];
    for (tenant, id, twin, version) in events {
        let request = signed(&world, tenant, id, &format!(r#","twin":{twin},"key":"order_1","version":{version}"#));
        assert_eq!(world.post(&format!("shops/{tenant}"), &request).await.status, 200);
        world.process().await;
    }
    assert_eq!(delivered(&world).await, ["acme/a", "globex/b"]);
}

#[tokio::test(start_paused = true)]
async fn new_secret_works_at_once_and_an_old_or_deleted_one_ends_within_ten_seconds() {
    let world = two_tenants("keep_refused = false", "").await;
    let intake = world.gateway.intake(REPLY_WITHIN);
    assert_eq!(post_to(&intake, &world, "acme", "a").await, 200);
    for _repeat in 0..2 {
        let account = set(&world, "acme", json!({"secrets": [secret_of("new")], "keep_previous": true})).await;
        assert_eq!(account["secret_count"], 2);
    }
    assert_eq!([post_to(&intake, &world, "new", "b").await, post_to(&intake, &world, "acme", "c").await], [200, 200]);

    set(&world, "acme", json!({"secrets": [secret_of("new")]})).await;
    sleep(seconds(11)).await;
    assert_eq!([post_to(&intake, &world, "new", "d").await, post_to(&intake, &world, "acme", "e").await], [200, 401]);

    world.api("DELETE /tenants/acme/sources/shops", "").await.ok();
    sleep(seconds(11)).await;
    assert_eq!(post_to(&intake, &world, "new", "f").await, 401);
    assert_eq!(world.api("GET /tenants/acme/sources/shops", "").await.status, 404);
    assert_eq!(each(&world.get("/sources/shops/tenants").await, "tenant"), ["globex"]);
    assert_eq!(delivered(&world).await, ["acme/a", "acme/b", "acme/c", "acme/d"]);
}

#[tokio::test(start_paused = true)]
async fn tenant_costs_one_read_which_is_cached_also_against_forgeries() {
    let world = two_tenants("keep_refused = false", "").await;
    let intake = world.gateway.intake(REPLY_WITHIN);
    let reads = || {
        world.table.calls().iter().filter(|(operation, _)| operation != "PutItem" && operation != "UpdateItem").count()
    };
    world.table.record();
    for number in 0..5 {
        assert_eq!(post_to(&intake, &world, "acme", &format!("evt_{number}")).await, 200);
    }
    assert_eq!((reads(), world.table.calls().len()), (1, 6));
    for _ in 0..20 {
        assert_eq!(post_to(&intake, &world, "globex", "forged").await, 401);
    }
    assert_eq!(reads(), 2);
}

#[tokio::test(start_paused = true)]
async fn secret_is_in_no_item_reply_or_log_line() {
    let world = two_tenants("", "").await;
    assert_eq!([post(&world, "acme", "acme", "a").await, post(&world, "acme", "globex", "b").await], [200, 401]);
    let mut texts: Vec<_> = world.table.items().iter().map(Value::to_string).collect();
    for path in ["/tenants/acme/sources/shops", "/sources/shops/tenants", "/activity", "/refused", "/status"] {
        texts.push(world.get(path).await.to_string());
    }
    for secrets in [json!([]), json!([secret_of("acme"), " "]), json!([secret_of("acme").repeat(200)])] {
        let reply = world.api("PUT /tenants/acme/sources/shops", json!({"secrets": secrets})).await;
        assert_eq!(reply.status, 400);
        texts.push(reply.json().to_string());
    }
    texts.push(world.log.text());
    assert_eq!(texts.iter().find(|text| text.contains("knows_this")), None);
    assert_eq!(each(&world.get("/activity?tenant=acme").await, "action"), ["set_tenant_source"]);
}

#[tokio::test(start_paused = true)]
async fn requests_that_came_before_the_right_secret_are_named_and_then_delivered() {
    let world = world_of("stripe", "", "").await;
    set(&world, "globex", json!({"secrets": [secret_of("wrong")]})).await;
    set(&world, "busy", json!({"secrets": [secret_of("busy")]})).await;
    for id in ["a", "b", "c"] {
        assert_eq!([post(&world, "acme", "acme", id).await, post(&world, "globex", "globex", id).await], [401, 401]);
    }
    assert_eq!(post(&world, "busy", "busy", "a").await, 200);
    assert_eq!(delivered(&world).await, ["busy/a"]);
    let status = world.get("/status").await["findings"].to_string();
    assert!(status.contains("tenants such as acme") && status.contains("tenants set shops 'globex'"), "{status}");
    assert_eq!(each(&world.get("/refused?tenant=acme").await, "cause"), ["unknown_tenant"; 3]);

    for tenant in ["acme", "globex"] {
        set(&world, tenant, json!({"secrets": [secret_of(tenant)]})).await;
    }
    assert_eq!(delivered(&world).await, ["acme/a", "acme/b", "acme/c", "busy/a", "globex/a", "globex/b", "globex/c"]);
    assert_eq!(world.get("/refused").await["items"], json!([]));
    assert_eq!(world.get("/status").await["healthy"], true);
}

#[tokio::test(start_paused = true)]
async fn request_whose_tenant_could_not_be_read_gets_503_and_is_delivered_later() {
    let world = two_tenants("", "").await;
    world.table.sabotage(|call| (call.operation == "GetItem").then_some(Fault::ErrorBefore));
    assert_eq!(post(&world, "acme", "acme", "a").await, 503);
    world.table.heal();
    assert_eq!(delivered(&world).await, ["acme/a"]);
}

#[tokio::test(start_paused = true)]
async fn junk_for_one_tenant_leaves_room_for_the_others() {
    let world = two_tenants("", "").await;
    let today = Key::new("refused-room#shops#tenant#acme", "2026-12-07");
    world.gateway.table.update(&today, &[("requests", Update::Set(TENANT_DAILY_LIMIT.requests - 1))]).await.unwrap();
    for tenant in ["acme", "acme", "acme", "globex"] {
        assert_eq!(post(&world, tenant, "forger", "a").await, 401);
        sleep(seconds(1)).await;
    }
    assert_eq!(each(&world.get("/refused").await, "tenant"), ["globex", "acme"]);
    sleep(days(1)).await;
    post(&world, "acme", "forger", "a").await;
    assert_eq!(each(&world.get("/refused").await, "tenant"), ["acme", "globex", "acme"]);
}

#[tokio::test(start_paused = true)]
async fn events_are_found_by_tenant_and_id_also_where_the_key_holds_more_than_the_id() {
    for vendor in ["stripe", "github"] {
        let world = world_of(vendor, "", "").await;
        for tenant in ["acme", "globex"] {
            set(&world, tenant, json!({"secrets": [secret_of(tenant)]})).await;
            assert_eq!(post(&world, tenant, tenant, "evt_1").await, 200);
        }
        for query in ["tenant=acme", "source=shops&tenant=acme", "tenant=acme&id=evt_1"] {
            assert_eq!(each(&world.get(&format!("/events?{query}")).await, "tenant"), ["acme"], "{vendor}: {query}");
        }
        assert_eq!(each(&world.get("/events?source=shops").await, "tenant").len(), 2);
        let vague = world.api("GET /events?source=shops&id=evt_1", "").await;
        assert!(vague.json()["error"]["message"].as_str().unwrap().contains("Give the tenant"));
    }
}

#[tokio::test(start_paused = true)]
async fn erasing_a_tenant_takes_its_events_and_refused_requests_and_no_others() {
    let world = two_tenants("", "").await;
    for tenant in ["acme", "globex"] {
        assert_eq!([post(&world, tenant, tenant, tenant).await, post(&world, tenant, "wrong", "b").await], [200, 401]);
    }
    let (mut erased, mut request) = (Vec::new(), json!({"tenant": "acme"}));
    for _ in 0..5 {
        let step = world.api("POST /erase", &request).await.ok();
        erased.extend(step["erased"].as_array().unwrap().iter().map(|one| one["event_id"].clone()));
        if step["next"].is_null() {
            break;
        }
        request["cursor"] = step["next"].clone();
    }
    assert_eq!(erased, ["acme"]);
    assert_eq!(each(&world.get("/refused").await, "tenant"), ["globex"]);
    assert_eq!(delivered(&world).await, ["globex/globex"]);
}

#[tokio::test(start_paused = true)]
async fn source_without_tenants_takes_no_tenants_secret() {
    let world = two_tenants("", "").await;
    let reply = world.api("PUT /tenants/acme/sources/stripe", json!({"secrets": [secret_of("acme")]})).await;
    assert!(reply.json()["error"]["message"].as_str().unwrap().contains("`tenants = true`"));
    assert_eq!(world.api("GET /sources/shop/tenants", "").await.status, 404);
}
