//! A secret that comes in a URL or a body reaches no log, record, reply of the API or handler.

use hookhaven_tests::{Response, World, minutes};
use hookhaven_vendors::SignedRequest;
use serde_json::{Value, json};

use crate::setup::{API, destination};
use crate::vectors::named;

const TOKEN: &str = "t0kenOfTheTool";

async fn world(settings: &str) -> World {
    World::new(&format!("{API}[sources.tool]\n{settings}\nid = \"/id\"\n{}", destination("app", ""))).await
}

fn request(query: &str, body: Value) -> SignedRequest {
    let headers = vec![("content-type".to_owned(), "application/json".to_owned())];
    SignedRequest { query: query.to_owned(), headers, body: body.to_string().into() }
}

/// All that anyone but the sender gets to see.
async fn everything(world: &World) -> String {
    let mut text = format!("{} {:?} {:?}", world.log.text(), world.table.items(), world.network.seen());
    for (list, id) in [("/refused", "id"), ("/events", "webhook_id")] {
        for item in world.get(list).await["items"].as_array().unwrap() {
            text += &format!("{item} {}", world.get(&format!("{list}/{}", item[id].as_str().unwrap())).await);
        }
    }
    text
}

#[tokio::test(start_paused = true)]
async fn token_is_nowhere_whether_its_request_is_taken_or_kept_and_recovered() {
    let in_query = format!("a=1&pin={TOKEN}");
    for (settings, path, query, passcode) in [
        ("vendor = \"token\"\ntoken_in = \"query:pin\"", "tool".to_owned(), &in_query[..], ""),
        ("vendor = \"token\"\ntoken_in = \"path\"", format!("Tool/{TOKEN}/"), "a=1", ""),
        ("vendor = \"figma\"", "tool".to_owned(), "a=1", TOKEN),
    ] {
        let world = world(&format!("{settings}\nsecrets = [\"secret:tool\"]")).await;
        let post = async |id| world.post(&path, &request(query, json!({"id": id, "passcode": passcode}))).await.status;
        assert_eq!(post("kept").await, 401);
        assert!(!everything(&world).await.contains(TOKEN), "{settings}");

        world.set_secret("tool", TOKEN).await;
        assert_eq!(post("taken").await, 200);
        world.run_for(minutes(2)).await;
        let queries: Vec<_> =
            world.network.seen().iter().map(|seen| seen.call.url.query().map(str::to_owned)).collect();
        assert_eq!(queries, [Some("a=1".to_owned()), Some("a=1".to_owned())], "{settings}");
        assert!(!everything(&world).await.contains(TOKEN), "{settings}");
    }
}

#[tokio::test(start_paused = true)]
async fn token_in_a_mistyped_path_is_not_logged() {
    let plain = world("vendor = \"token\"\nsecrets = [\"secret:tool\"]").await;
    for path in [format!("tol/{TOKEN}"), format!("tool/{TOKEN}")] {
        assert_eq!(plain.post(&path, &request("", json!({"id": 1}))).await.status, 404);
    }
    assert!(plain.log.text().contains("tol") && !everything(&plain).await.contains(TOKEN));
}

#[tokio::test(start_paused = true)]
async fn tenants_token_follows_its_name_and_is_never_taken_for_it() {
    let world = world("vendor = \"token\"\ntoken_in = \"path\"\ntenants = true").await;
    world.api("PUT /tenants/acme/sources/tool", json!({"secrets": [TOKEN]})).await.ok();
    for (path, status) in
        [(format!("tool/acme/{TOKEN}"), 200), (format!("tool/other/{TOKEN}"), 401), (format!("tool/{TOKEN}"), 404)]
    {
        assert_eq!(world.post(&path, &request("", json!({"id": 1}))).await.status, status, "{path}");
    }
    world.run_for(minutes(2)).await;
    assert!(world.network.seen().len() == 1 && !everything(&world).await.contains(TOKEN));
}

#[tokio::test(start_paused = true)]
async fn notions_token_gets_200_and_waits_for_the_operator_and_sets_no_secret() {
    let (handshake, event) = (named("notion/verification_token"), named("notion/plain"));
    let world = handshake.world().await;
    let token = world.secret("in").await;
    world.set_secret("in", "not yet known").await;
    assert_eq!(world.post("in", &handshake.request()).await.status, 200);
    assert_eq!(world.post("in", &event.request()).await.status, 401);
    world.run_for(minutes(2)).await;
    assert!(world.network.seen().is_empty() && everything(&world).await.contains("brings_secret"));

    world.set_secret("in", token.expose()).await;
    world.run_for(minutes(2)).await;
    assert_eq!((world.network.seen().len(), &world.get("/refused").await["items"]), (1, &json!([])));
}

#[tokio::test(start_paused = true)]
async fn tenants_url_shows_where_its_token_goes() {
    for (place, path) in [("path", "/in/tool/acme/TOKEN"), ("query:pin", "/in/tool/acme?pin=TOKEN")] {
        let world = world(&format!("vendor = \"token\"\ntoken_in = \"{place}\"\ntenants = true")).await;
        assert_eq!(world.api("PUT /tenants/acme/sources/tool", json!({"secrets": [TOKEN]})).await.ok()["path"], path);
        assert_eq!(world.get("/sources/tool/tenants").await["items"][0]["path"], path);
    }
}

#[tokio::test(start_paused = true)]
async fn relayed_attempt_names_its_tenant_and_holds_no_token() {
    let relays = "tenants = true\nreply_from = \"app\"\nreply_types = [\"*\"]";
    for (place, path, query) in [
        ("path", format!("tool/acme/{TOKEN}"), "a=1".to_owned()),
        ("query:pin", "tool/acme".to_owned(), format!("a=1&pin={TOKEN}")),
    ] {
        let world = world(&format!("vendor = \"token\"\ntoken_in = \"{place}\"\n{relays}")).await;
        world.network.answer(|_| Response::status(200).body("done"));
        world.api("PUT /tenants/acme/sources/tool", json!({"secrets": [TOKEN]})).await.ok();
        assert_eq!(world.post(&path, &request(&query, json!({"id": 1}))).await.body, b"done");
        world.run_for(minutes(2)).await;
        let seen = world.network.seen();
        assert_eq!(
            (seen.len(), seen[0].header("hookhaven-tenant"), seen[0].call.url.query()),
            (1, "acme", Some("a=1"))
        );
        assert!(!everything(&world).await.contains(TOKEN), "{place}");
    }
}
