//! Erasure.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_model::WebhookId;
use hookhaven_tests::{Fault, Response, World, lock, minutes, seconds};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::setup::{API, destination, each, source, stripe_to_app};

const NAME: &str = "ada@example.com";

/// Where `NAME` can still be found: in the table, the bucket, the queues, or a reply of the API.
async fn traces(world: &World) -> Vec<String> {
    let mut texts: Vec<_> = world.table.items().iter().map(Value::to_string).collect();
    let blobs =
        world.table.items().into_iter().filter_map(|item| BASE64_STANDARD.decode(item["blob"]["B"].as_str()?).ok());
    texts.extend(blobs.map(|blob| String::from_utf8(zstd::decode_all(&blob[..]).unwrap()).unwrap()));
    texts.extend(lock(&world.bucket.0).values().map(|body| String::from_utf8_lossy(body).into_owned()));
    texts.extend([world.queue.bodies(), world.dead_letters.bodies()].concat());
    texts.push(world.get("/dead").await.to_string());
    for id in each(&world.get("/events").await, "webhook_id") {
        texts.push(world.get(&format!("/events/{id}")).await.to_string());
    }
    texts.into_iter().filter(|text| text.contains(NAME)).map(|text| text.chars().take(200).collect()).collect()
}

async fn erase(world: &World, request: Value) -> Vec<String> {
    let step = world.api("POST /erase", request).await.ok();
    let mut ids: Vec<_> =
        step["erased"].as_array().unwrap().iter().map(|one| one["event_id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

fn about(id: &str, email: &str, size: usize) -> String {
    json!({"id": id, "type": "customer.updated", "email": email, "filler": "x".repeat(size)}).to_string()
}

#[tokio::test(start_paused = true)]
async fn erased_content_is_nowhere_and_a_resend_is_still_a_duplicate() {
    for size in [10, 200_000] {
        let world =
            World::new(&[API, &source("stripe", ""), &destination("dead", ""), &destination("failing", "")].concat())
                .await;
        world.network.answer(|seen| Response::status(if seen.host() == "dead" { 400 } else { 500 }).body(NAME));
        world.send_body("stripe", about("evt_1", NAME, size)).await;
        world.process().await;
        let request = json!({"source": "stripe", "id": "evt_1"});
        assert_eq!(erase(&world, json!({"source": "stripe", "id": "evt_1", "dry_run": true})).await, ["evt_1"]);
        assert!(traces(&world).await.len() >= 4);

        assert_eq!(erase(&world, request).await, ["evt_1"]);
        assert_eq!(traces(&world).await, [""; 0]);
        assert_eq!(
            (world.states("stripe", "evt_1").await, world.dead_letters.bodies().len()),
            (vec!["dead", "dead"], 0)
        );

        world.send_body("stripe", about("evt_1", NAME, size)).await;
        assert_eq!(world.api("POST /replay", json!({"all": true})).await.ok()["refused"], 2);
        world.finish().await;
        assert_eq!((traces(&world).await, world.network.seen().len()), (vec![], 2));
    }
}

#[tokio::test(start_paused = true)]
async fn erasure_that_fails_after_its_first_write_is_finished_by_the_sweeper() {
    let world = stripe_to_app("").await;
    world.send_body("stripe", about("evt_1", NAME, 200_000)).await;
    world.process().await;
    world.table.sabotage(|call| {
        let is_event = String::from_utf8_lossy(&call.json).contains(r#""sk":{"S":"event"}"#);
        (call.operation == "PutItem" && is_event).then_some(Fault::ErrorBefore)
    });
    world.api("POST /erase", json!({"source": "stripe", "id": "evt_1"})).await;
    world.table.heal();
    assert!(!traces(&world).await.is_empty());

    world.run_for(minutes(3)).await;
    assert_eq!(traces(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn field_value_picks_only_its_events_and_reports_another_letter_case() {
    let world = stripe_to_app("").await;
    for (id, email) in [("a", NAME), ("b", "bob@example.com"), ("c", NAME), ("d", "Ada@example.com")] {
        world.send_body("stripe", about(id, email, 0)).await;
    }
    world.process().await;
    let request = json!({"fields": ["/email"], "values": [NAME]});
    assert_eq!(erase(&world, request.clone()).await, ["a", "c"]);
    assert_eq!(traces(&world).await, [""; 0]);
    assert_eq!(world.api("POST /erase", request).await.ok()["other_case"], 1);
}

#[tokio::test(start_paused = true)]
async fn erasing_an_item_or_a_twin_takes_its_batch_and_its_copies_too() {
    let sources = [
        source("hubspot", "url = 'https://hooks.example.com/in/hubspot'"),
        source("stripe", "dedupe = { fields = ['/email'] }"),
    ];
    let world = World::new(&[API, &sources.concat(), &destination("app", "")].concat()).await;
    let item = |id: u32, email: &str| json!({"eventId": id, "subscriptionId": 1, "portalId": 1, "subscriptionType": "a", "email": email});
    world.send_body("hubspot", json!([item(1, NAME), item(2, "bob@example.com")]).to_string()).await;
    world.send_body("hubspot", json!([item(1, NAME)]).to_string()).await;
    for id in ["evt_1", "evt_2"] {
        world.send_body("stripe", about(id, NAME, 0)).await;
        world.process().await;
    }
    let seen = world.network.seen().into_iter().find(|seen| seen.call.body == item(1, NAME).to_string()).unwrap();
    assert_eq!(erase(&world, json!({"source": "hubspot", "id": seen.header("webhook-id")})).await.len(), 3);
    assert_eq!(erase(&world, json!({"source": "stripe", "id": "evt_1"})).await, ["evt_1", "evt_2"]);
    assert_eq!(traces(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn tenants_messages_are_erased_and_no_others() {
    let world = stripe_to_app("").await;
    for tenant in ["acme", "other"] {
        world.publish(tenant, tenant, "note").await;
    }
    assert_eq!(erase(&world, json!({"tenant": "acme"})).await, ["acme"]);
    assert!(!world.message("other", "other").await.0.is_erased());
}

#[tokio::test(start_paused = true)]
async fn attempt_in_flight_during_an_erasure_leaves_no_trace() {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(400).body(NAME).after(seconds(5)));
    world.send_body("stripe", about("evt_1", NAME, 0)).await;
    tokio::join!(world.process(), async {
        sleep(seconds(1)).await;
        erase(&world, json!({"source": "stripe", "id": "evt_1"})).await;
    });
    world.run_for(minutes(2)).await;
    assert_eq!((traces(&world).await, world.dead_letters.bodies()), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn pointer_of_too_many_steps_is_refused_in_a_few_words() {
    let world = stripe_to_app("").await;
    let deep = format!(r#"{{"id":"evt_1","a":{}"x"{}}}"#, r#"{"a":"#.repeat(63), "}".repeat(63));
    world.send_body("stripe", deep).await;
    let request = |steps| json!({"fields": ["/a".repeat(steps)], "values": ["x"]});
    for steps in [65, 19_000] {
        let reply = world.api("POST /erase", request(steps)).await;
        assert!(reply.status == 400 && reply.body.len() < 300, "{reply:?}");
        assert!(reply.json()["error"]["message"].as_str().unwrap().contains("64 steps"), "{reply:?}");
    }
    assert_eq!(erase(&world, request(64)).await, ["evt_1"]);
}

/// Overwrites one attribute of an event's record, or of one of its deliveries.
fn damage(world: &World, id: &str, sk: &str, name: &str, value: Value) -> String {
    let pk = WebhookId::of("stripe", id, None).to_string();
    let mut item = world.table.items().into_iter().find(|item| item["pk"]["S"] == pk && item["sk"]["S"] == sk).unwrap();
    item[name] = value;
    world.table.call("PutItem", json!({"Item": item}));
    pk
}

#[tokio::test(start_paused = true)]
async fn unreadable_records_are_reported_and_the_rest_is_erased() {
    let world = World::new(&[API, &source("stripe", ""), &destination("a", ""), &destination("b", "")].concat()).await;
    world.network.answer(|_| Response::status(200).body(NAME));
    for id in ["garbled", "newer", "body", "delivery", "sound"] {
        world.send_body("stripe", about(id, NAME, 0)).await;
    }
    world.process().await;
    let damaged = [
        damage(&world, "garbled", "event", "data", json!({"S": "{"})),
        damage(&world, "newer", "event", "v", json!({"N": "2"})),
        damage(&world, "body", "event", "blob", json!({"B": "AAAA"})),
        damage(&world, "delivery", "to#destination:a", "data", json!({"S": json!(NAME).to_string()})),
    ];
    for dry_run in [true, false] {
        let step =
            world.api("POST /erase", json!({"fields": ["/email"], "values": [NAME], "dry_run": dry_run})).await.ok();
        let report = step["unreadable"].to_string();
        assert_eq!((step["erased"].as_array().unwrap().len(), step["unreadable"].as_array().unwrap().len()), (2, 4));
        assert!(damaged.iter().all(|id| report.contains(id)) && !report.contains(NAME), "{report}");
    }
    assert!(world.stored("stripe", "sound").await.0.is_erased());
    let holds_it = |item: &Value| item["pk"]["S"] == damaged[3] && item.to_string().contains(NAME);
    let left: Vec<_> = world.table.items().into_iter().filter(holds_it).map(|item| item["sk"]["S"].clone()).collect();
    assert_eq!(left, ["to#destination:a"]);
}

#[tokio::test(start_paused = true)]
async fn erasure_by_id_goes_past_an_unreadable_twin_and_an_unreadable_delivery() {
    let world =
        World::new(&[API, &source("stripe", "dedupe = { fields = ['/email'] }"), &destination("app", "")].concat())
            .await;
    for id in ["first", "newer", "twin"] {
        world.send_body("stripe", about(id, NAME, 0)).await;
        world.process().await;
    }
    damage(&world, "newer", "event", "v", json!({"N": "2"}));
    damage(&world, "first", "to#destination:app", "v", json!({"N": "2"}));
    let step = world.api("POST /erase", json!({"source": "stripe", "id": "first"})).await.ok();
    assert_eq!((step["erased"].as_array().unwrap().len(), step["unreadable"].as_array().unwrap().len()), (2, 2));
    let step = world.api("POST /erase", json!({"source": "stripe", "id": "newer"})).await.ok();
    assert!(step["unreadable"][0].as_str().unwrap().contains("format 2"), "{step}");
}
