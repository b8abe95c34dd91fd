//! Every signed vector, through intake and on to a destination.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_model::Event;
use hookhaven_tests::{Response, World, clock};
use hookhaven_vendors::{Secret, SignedRequest, describe};
use serde_json::Value;

use crate::setup::{API, destination};

/// One request, with the source that it was signed for.
pub struct Vector(Value);

static ALL: LazyLock<Vec<Vector>> = LazyLock::new(|| {
    let lines = include_str!("../../../shared/vendors/tests/fixtures/signatures.jsonl").lines();
    lines.map(|line| Vector(serde_json::from_str(line).unwrap())).collect()
});

pub fn named(name: &str) -> &'static Vector {
    ALL.iter().find(|vector| vector.name() == name).unwrap_or_else(|| panic!("there is no vector {name}"))
}

impl Vector {
    fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap()
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.text("vendor"), self.text("name"))
    }

    pub fn request(&self) -> SignedRequest {
        let headers = self.0["headers"].as_object().unwrap().iter();
        SignedRequest {
            query: self.text("url").split_once('?').unwrap_or_default().1.to_owned(),
            headers: headers.map(|(name, value)| (name.clone(), value.as_str().unwrap().to_owned())).collect(),
            body: BASE64_STANDARD.decode(self.text("body_base64")).unwrap(),
        }
    }

    /// What its vendor publishes in place of a secret.
    pub fn key_document(&self) -> &str {
        self.text("key_document")
    }

    /// A config whose source is named `in`.
    pub fn config(&self) -> String {
        let vendor = describe(self.text("vendor").trim_end_matches("-v1a").trim_end_matches("-v2a")).unwrap();
        let mut config = format!("{API}[sources.in]\nvendor = \"{}\"\nsplit = false\n", vendor.name);
        if vendor.needs_secret {
            config += "secrets = [\"secret:in\"]\n";
        }
        for (key, example) in vendor.settings {
            match key {
                "url" => config += &format!("url = \"{}\"\n", self.text("url").split('?').next().unwrap()),
                "verify_token" => config += &format!("{key} = {example}\n"),
                _ => {}
            }
        }
        for (key, value) in self.0["config"].as_object().into_iter().flatten() {
            config += &format!("{key} = {value}\n");
        }
        config + &destination("app", "")
    }

    /// A gateway at the vector's time, with that config. Every host answers with the vendor's keys, if it has any.
    pub async fn world(&self) -> World {
        let mut world = World::new(&self.config()).await;
        world.gateway.clock = clock(jiff::Timestamp::from_second(self.0["now"].as_i64().unwrap()).unwrap());
        if let Some(secret) = self.0["secret"].as_str() {
            std::fs::write(world.folder.path().join("secrets/in"), secret).unwrap();
        }
        if let Some(document) = self.0["key_document"].as_str().map(str::to_owned) {
            world.network.answer(move |_| Response::status(200).body(document.clone()));
        }
        world
    }
}

#[tokio::test(start_paused = true)]
async fn every_vector_gets_its_reply_and_only_authentic_bytes_are_delivered() {
    // Those with no recommendation are choices of policy, which the vendors' own tests hold.
    for vector in ALL.iter().filter(|vector| !vector.0["recommended"].is_null()) {
        let (name, world, request) = (vector.name(), vector.world().await, vector.request());
        let reply = world.request(&vector.text("method").parse().unwrap(), "192.0.2.1", "in", &request).await;
        world.process().await;
        let delivered: Vec<_> = world.network.seen_by("app").into_iter().map(|seen| seen.call.body).collect();
        let wanted = &vector.0["reply"];
        if !wanted.is_null() {
            assert_eq!(reply.status, wanted["status"], "{name}");
            assert!(wanted["text"].as_str().is_none_or(|text| reply.body == text.as_bytes()), "{name}");
            assert!(
                wanted.get("json").is_none_or(|json| serde_json::from_slice::<Value>(&reply.body).unwrap() == *json),
                "{name}"
            );
            assert!(delivered.is_empty(), "{name}");
        } else if vector.0["recommended"] == false {
            // A secret that is blank is the operator's mistake, and the vendor should try again.
            let refusal =
                if vector.0["secret"].as_str().is_none_or(|text| Secret::new(text).is_ok()) { 401 } else { 503 };
            let events = world.table.items().iter().filter(|item| item["sk"]["S"] == "event").count();
            assert_eq!(
                (reply.status, events, delivered.len()),
                (refusal, 0, 0),
                "{name}: {:?}",
                world.log.stage("refused")
            );
        } else {
            let body = vector.0["delivered_base64"]
                .as_str()
                .map_or(request.body, |body| BASE64_STANDARD.decode(body).unwrap());
            assert!([200, 202, 204].contains(&reply.status) && delivered == [&body], "{name}: {}", reply.status);
            let item = world.table.items().into_iter().find(|item| item["sk"]["S"] == "event").unwrap();
            let event: Event = serde_json::from_str(item["data"]["S"].as_str().unwrap()).unwrap();
            assert!(vector.0["event_id"].as_str().is_none_or(|id| id == event.id), "{name}");
            assert!(vector.0["event_type"].as_str().is_none_or(|kind| kind == event.event_type), "{name}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn slack_retry_is_one_event_with_its_original_or_without_it() {
    let (original, retry) = (named("slack/plain").request(), named("slack/retry"));
    for requests in [vec![original, retry.request()], vec![retry.request()]] {
        let world = retry.world().await;
        let replies = futures::future::join_all(requests.iter().map(|request| world.post("in", request))).await;
        world.finish().await;
        assert!(replies.iter().all(|reply| reply.status == 200));
        assert_eq!(world.network.seen().len(), 1);
    }
}
