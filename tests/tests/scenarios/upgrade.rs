//! What a stack of format 1 had queued and held is finished after the upgrade, at AWS's limits.
//!
//! Such a stack had one queue, four shards of held deliveries, and messages with no group. The fixture has one held
//! delivery, so the backlogs here are copies of its text.

use hookhaven_model::WebhookId;
use hookhaven_model::text::digest;
use hookhaven_tests::cloud::{Cloud, Limits};
use hookhaven_tests::{FakeTable, minutes, seconds};
use serde_json::{Value, json};

use crate::format_1::{file, restore, table_of_a_stack};
use crate::setup::event_ids;

const HELD: &str = "msg_ac2349777502fb5e1eec80c6a21a063dd6fca71e";
const TO_ENDPOINT: &str = "msg_8176f14200cbeb9578dc87392d459e69d1b8ef68";
const BACKLOG: usize = 40;

fn fixture() -> String {
    String::from_utf8(file("table.jsonl")).unwrap()
}

fn put(table: &FakeTable, item: &Value) {
    table.call("PutItem", json!({"Item": item}));
}

/// The fixture's item with this key.
fn item(pk: &str, sk_prefix: &str) -> Value {
    let is_it = |item: &Value| item["pk"]["S"] == pk && item["sk"]["S"].as_str().unwrap().starts_with(sk_prefix);
    fixture().lines().map(|line| serde_json::from_str(line).unwrap()).find(is_it).unwrap()
}

fn edit_data(item: &mut Value, edit: impl FnOnce(&mut Value)) {
    let mut data = serde_json::from_str(item["data"]["S"].as_str().unwrap()).unwrap();
    edit(&mut data);
    item["data"]["S"] = data.to_string().into();
}

/// Holds copies of the fixture's held delivery for `destination`, where format 1 listed them. It gives their event ids.
fn hold_backlog(table: &FakeTable, destination: &str) -> Vec<String> {
    let (event, delivery) = (item(HELD, "event"), item(HELD, "to#"));
    let hold = |number| {
        let id = format!("{destination}_{number:02}");
        let (pk, sk) = (WebhookId::of("stripe", &id, None).to_string(), format!("to#destination:{destination}"));
        let (mut event, mut delivery, spread) = (event.clone(), delivery.clone(), digest([&pk, &sk]));
        for (item, id_field) in [(&mut event, "id"), (&mut delivery, "event_id")] {
            item["pk"]["S"] = pk.as_str().into();
            edit_data(item, |data| (data["webhook_id"], data[id_field]) = (pk.as_str().into(), id.as_str().into()));
        }
        edit_data(&mut delivery, |data| data["target"] = format!("destination:{destination}").into());
        let shard = u8::from_str_radix(&spread[..2], 16).unwrap() % 4;
        delivery["sk"]["S"] = sk.into();
        delivery["work_pk"]["S"] = format!("held#{destination}#{shard}").into();
        delivery["work_at"]["S"] = format!("001800286505550-{}", &spread[spread.len() - 16..]).into();
        put(table, &event);
        put(table, &delivery);
        id
    };
    (0..BACKLOG).map(hold).collect()
}

#[tokio::test(start_paused = true)]
async fn messages_on_the_only_queue_of_format_1_lead_to_their_attempts_without_a_sweep() {
    let table = table_of_a_stack();
    let mut to_endpoint = item(TO_ENDPOINT, "to#");
    edit_data(&mut to_endpoint, |data| data["state"]["pending"]["due_at"] = "2026-12-07T12:06:00Z".into());
    put(&table, &to_endpoint);
    let (world, rest) = restore(table).await;
    world.queue.purge();
    let cloud = Cloud::start(world, Limits::default()).await;

    let attempt = json!({"v": 1, "event": TO_ENDPOINT, "to": "endpoint:ep_c11800d120f44b4a49b4"}).to_string();
    let queued = rest["queue"].as_array().unwrap().iter().map(|body| body.as_str().unwrap().to_owned());
    queued.chain([attempt]).for_each(|body| cloud.enqueue_inbound(body));
    tokio::time::sleep(seconds(50)).await;

    assert_eq!(event_ids(&cloud.world.network.seen_by("app")), ["queued", "replayed"]);
    assert_eq!(cloud.world.network.seen_by("busy.example.com").len(), 1);
    assert_eq!((cloud.usage().sweeper.invocations, cloud.queued()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn backlogs_that_format_1_held_for_a_rate_and_for_a_pause_are_each_delivered_once() {
    let table = table_of_a_stack();
    // Format 1 gave a destination a lane before it held anything for its rate.
    let mut lane = item("destination#paused", "lane");
    lane["pk"]["S"] = "destination#app".into();
    lane["list_at"]["S"] = "000000000000000-0000000000000001".into();
    edit_data(&mut lane, |data| (data["destination"], data["paused"]) = ("app".into(), Value::Null));
    put(&table, &lane);
    let (for_rate, mut for_pause) = (hold_backlog(&table, "app"), hold_backlog(&table, "paused"));
    for_pause.insert(0, "held".into());
    let cloud = Cloud::start(restore(table).await.0, Limits::default()).await;
    let sent = |host| event_ids(&cloud.world.network.seen_by(host));

    tokio::time::sleep(minutes(3)).await;
    assert_eq!(Vec::from_iter(sent("app").into_iter().filter(|id| id.starts_with("app_"))), for_rate);
    assert_eq!(sent("paused"), [""; 0]);

    cloud.world.api("POST /destinations/paused/resume", "").await.ok();
    tokio::time::sleep(seconds(30)).await;
    assert_eq!(sent("paused"), for_pause);
}
