//! Listing, showing, dismissing and erasing refused requests.

use hookhaven_tests::{lock, minutes, seconds};
use serde_json::json;
use tokio::time::sleep;

use super::*;
use crate::setup::{each, event_ids, large_event};

#[tokio::test(start_paused = true)]
async fn list_diagnoses_each_request_and_filters_and_pages() {
    let other = "[sources.other]\nvendor = \"stripe\"\nsecrets = [\"secret:other\"]\n";
    let world = World::new(&(config_of("stripe", "") + other)).await;
    let stale = world.signed("stripe", "evt_1", "a", None).await;
    sleep(minutes(10)).await;
    let misdirected = world.signed("other", "evt_2", "a", None).await;
    for request in [forged(&misdirected), misdirected, stale] {
        post_each(&world, "stripe", &[request], 401).await;
        sleep(seconds(1)).await;
    }
    let page = world.get("/refused").await;
    let causes: Vec<_> = page["items"].as_array().unwrap().iter().map(|item| &item["diagnosis"]["cause"]).collect();
    assert_eq!(causes, ["clock_skew", "other_source_secret", "wrong_secret"]);

    assert_eq!(each(&world.get("/refused?source=Stripe&cause=wrong_time").await, "id"), each(&page, "id")[..1]);
    assert!(each(&world.get("/refused?source=other").await, "id").is_empty());
    let next = world.get("/refused?limit=2").await["next"].as_str().unwrap().to_owned();
    assert_eq!(each(&world.get(&format!("/refused?cursor={next}")).await, "id"), each(&page, "id")[2..]);
    for query in ["?source=strype", "?cause=bad", "?id=1", "?type=a", "/req_1"] {
        assert_eq!(world.api(&format!("GET /refused{query}"), "").await.status, 400, "{query}");
    }
    assert_eq!(world.api(&format!("GET /refused/req_{}", "0".repeat(40)), "").await.status, 404);
}

#[tokio::test(start_paused = true)]
async fn list_shows_a_request_whose_body_is_damaged_and_counts_one_whose_record_is() {
    let world = world_of("stripe", "").await;
    let requests = signed_many(&world, "stripe", 3).await;
    break_secret(&world, "stripe").await;
    post_each(&world, "stripe", &requests, 401).await;
    let damages = [("blob", json!({"B": "AAAA"})), ("data", json!({"S": "{"}))];
    for (mut item, (name, value)) in kept(&world).into_iter().zip(damages) {
        item[name] = value;
        world.table.call("PutItem", json!({"Item": item}));
    }
    let page = world.get("/refused").await;
    let items = page["items"].as_array().unwrap();
    let diagnosed = items.iter().filter(|item| item["diagnosis"].is_object()).count();
    assert_eq!((items.len(), diagnosed, &page["unreadable"]), (2, 1, &json!(1)));
}

#[tokio::test(start_paused = true)]
async fn no_signature_token_or_digest_is_shown_or_logged() {
    for vendor in ["github", "stripe", "shopify", "mailgun", "token"] {
        let world = world_of(vendor, "").await;
        let request = world.signed(vendor, "evt_1", "push", None).await;
        break_secret(&world, vendor).await;
        post_each(&world, vendor, std::slice::from_ref(&request), 401).await;
        let page = world.get("/refused").await;
        let detail = world.get(&format!("/refused/{}", each(&page, "id")[0])).await;
        let logged: String = lock(&world.log.lines).iter().map(|line| line.json.as_str()).collect();
        let shown = format!("{page}{detail}{logged}");

        let record: Value = serde_json::from_str(kept(&world)[0]["data"]["S"].as_str().unwrap()).unwrap();
        let stored: Vec<(String, String)> = serde_json::from_value(record["headers"].clone()).unwrap();
        let is_proof = |name: &str| ["signature", "hmac", "authorization"].iter().any(|word| name.contains(word));
        let in_headers = request.headers.iter().chain(&stored).filter(|(name, _)| is_proof(name));
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let proofs: Vec<_> =
            in_headers.map(|(_, value)| value.as_str()).chain(body["signature"]["signature"].as_str()).collect();
        assert!(!proofs.is_empty() && detail["body"].as_str().unwrap().starts_with('{'), "{vendor}");
        for proof in proofs {
            assert!(!shown.contains(&proof[proof.len() - 20..]), "{vendor} shows {proof}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn dismissal_counts_first_and_leaves_what_arrived_since() {
    let world = world_of("stripe", "").await;
    let requests = signed_many(&world, "stripe", 4).await;
    let right = break_secret(&world, "stripe").await;
    post_each(&world, "stripe", &requests[..3], 401).await;
    let counted = world.api("POST /refused/dismiss", json!({"dry_run": true})).await.ok();
    assert_eq!((&counted["dismissed"], kept(&world).len()), (&json!(3), 3));
    sleep(seconds(1)).await;
    post_each(&world, "stripe", &requests[3..], 401).await;
    let step = world.api("POST /refused/dismiss", json!({"filter": {"until": counted["until"]}})).await.ok();
    assert_eq!(step["dismissed"], 3);
    set_secret(&world, "stripe", &right).await;
    recover(&world).await;
    assert_eq!(event_ids(&world.network.seen()), ["evt_3"]);
}

/// Takes every step of an erasure, and gives the number of refused requests in it.
async fn erase(world: &World, mut request: Value) -> u64 {
    let mut erased = 0;
    loop {
        let step = world.api("POST /erase", &request).await.ok();
        erased += step["refused"].as_u64().unwrap();
        request["cursor"] = step["next"].clone();
        if step["next"].is_null() {
            return erased;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn erasure_by_value_or_id_covers_kept_requests_also_with_broken_json() {
    let world = world_of("stripe", "").await;
    let large = [&br#"{"customer":"cus_1","#[..], &large_event("evt_large", 200_000)[1..]].concat();
    let bodies: [&[u8]; 6] = [
        br#"{"id":"evt_small","customer":"cus_1"}"#,
        &large,
        br#"{"id":"evt_broken",,"customer":"cus_1"}"#,
        br#"{"id":"evt_named"}"#,
        br#"{"id":"evt_other","customer":"cus_12"}"#,
        br#"{,"customer":"cus_12"}"#,
    ];
    let mut requests = Vec::new();
    for body in bodies {
        requests.push(world.signed("stripe", "", "", Some(body)).await);
    }
    let right = break_secret(&world, "stripe").await;
    post_each(&world, "stripe", &requests, 401).await;

    for dry_run in [true, false] {
        assert_eq!(erase(&world, json!({"fields": ["/customer"], "values": ["cus_1"], "dry_run": dry_run})).await, 3);
        assert_eq!(erase(&world, json!({"source": "stripe", "id": "evt_named", "dry_run": dry_run})).await, 1);
    }
    assert!(lock(&world.bucket.0).is_empty());
    assert_eq!(kept(&world).iter().filter(|item| item.get("blob").is_some()).count(), 2);
    assert_eq!(each(&world.get("/refused").await, "id").len(), 2);
    set_secret(&world, "stripe", &right).await;
    world.run_for(minutes(3)).await;
    assert_eq!((event_ids(&world.network.seen()), kept(&world).len()), (vec!["evt_other".to_owned()], 1));
}

#[tokio::test(start_paused = true)]
async fn resend_of_an_erased_event_is_neither_shown_nor_kept_nor_delivered() {
    for is_mended_first in [false, true] {
        let world = world_of("stripe", "").await;
        let request = world.signed("stripe", "", "", Some(&large_event("evt_1", 200_000))).await;
        post_each(&world, "stripe", std::slice::from_ref(&request), 200).await;
        world.process().await;
        erase(&world, json!({"source": "stripe", "id": "evt_1"})).await;

        let right = break_secret(&world, "stripe").await;
        post_each(&world, "stripe", &[request], 401).await;
        let page = world.get("/refused").await;
        assert_eq!(world.api(&format!("GET /refused/{}", each(&page, "id")[0]), "").await.status, 404);
        if is_mended_first {
            set_secret(&world, "stripe", &right).await;
        }
        recover(&world).await;
        assert_eq!((world.network.seen().len(), kept(&world).len(), lock(&world.bucket.0).len()), (1, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn erasure_leaves_and_reports_a_kept_batch_that_holds_other_events_too() {
    let world = world_of("hubspot", "url = 'https://hooks.example.com/in/hubspot'").await;
    let item = |id: u32, contact: u32| json!({"eventId": id, "subscriptionId": 1, "portalId": 1, "occurredAt": id, "objectId": contact});
    let mut requests = Vec::new();
    for batch in [json!([item(1, 7), item(2, 8)]), json!([item(3, 7), item(4, 7)])] {
        requests.push(world.signed("hubspot", "", "", Some(batch.to_string().as_bytes())).await);
    }
    let right = break_secret(&world, "hubspot").await;
    post_each(&world, "hubspot", &requests, 401).await;

    let by_contact = json!({"fields": ["/objectId"], "values": ["7"]});
    let step = world.api("POST /erase", &by_contact).await.ok();
    let left = world.get("/refused").await;
    assert_eq!((&step["refused"], &step["shared_requests"]), (&json!(1), &json!(each(&left, "id"))));

    set_secret(&world, "hubspot", &right).await;
    recover(&world).await;
    assert_eq!(world.network.seen().len(), 2);
    let step = world.api("POST /erase", &by_contact).await.ok();
    assert_eq!((step["erased"].as_array().unwrap().len(), &step["shared_requests"]), (2, &json!([])), "item and batch");
}

#[tokio::test(start_paused = true)]
async fn kept_batch_that_repeats_an_erased_item_is_hidden_and_still_brings_its_other_items() {
    let world = world_of("adyen", "").await;
    let key = |text| Secret::new(text).unwrap();
    let batch = |references: &[&str]| {
        let item = |reference| json!({"NotificationRequestItem": {"pspReference": reference, "eventCode": "CAPTURE"}});
        json!({"notificationItems": references.iter().map(item).collect::<Vec<_>>()}).to_string()
    };
    set_secret(&world, "adyen", &key("00112233")).await;
    world.send_body("adyen", batch(&["P1"])).await;
    world.process().await;
    erase(&world, json!({"source": "adyen", "id": "CAPTURE:P1"})).await;

    let request = world.signed("adyen", "", "", Some(batch(&["P1", "P2"]).as_bytes())).await;
    set_secret(&world, "adyen", &key("44556677")).await;
    post_each(&world, "adyen", &[request], 401).await;
    recover(&world).await;
    let page = world.get("/refused").await;
    assert_eq!(world.api(&format!("GET /refused/{}", each(&page, "id")[0]), "").await.status, 404);

    set_secret(&world, "adyen", &key("00112233")).await;
    recover(&world).await;
    assert_eq!(event_ids(&world.network.seen()), ["CAPTURE:P1", "CAPTURE:P2"]);
}
