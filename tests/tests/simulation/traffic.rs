//! The gateway's config, and what its senders post to it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use hookhaven_config::OUTBOUND_SOURCE;
use hookhaven_gateway::inbound::intake::{Arrival, Intake, REPLY_WITHIN};
use hookhaven_local::Gateway;
use hookhaven_model::{Target, WebhookId, id_scope};
use hookhaven_tests::{lock, publish_one, seconds};
use hookhaven_vendors::{Request, Sample, Secret};
use http::{HeaderMap, Method};
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::json;
use tokio::time::Instant;

use crate::faults::Instance;
use crate::history::Happening;
use crate::secrets::{SHOPS, SourceSecrets};

pub const CONFIG: &str = concat!(
    r#"
[sources.stripe]
vendor = "stripe"
secrets = ["secret:stripe", "secret:stripe-old", "secret:stripe-older"]
ignore = ["ignored"]
dedupe = { fields = ["/charge"], window = "1d" }

[sources.hubspot]
vendor = "hubspot"
secrets = ["secret:hubspot", "secret:hubspot-old", "secret:hubspot-older"]
url = "https://hooks.example.com/in/hubspot"

[sources.slack]
vendor = "slack"
secrets = ["secret:slack", "secret:slack-old", "secret:slack-older"]
reply_from = "bot"
reply_types = ["command"]

[sources.shops]
vendor = "stripe"
tenants = true

[destinations.bot]
url = "https://bot/hooks"
sign = "none"
types = ["command"]

[destinations.app]
url = "https://app/hooks"
secrets = ["secret:app"]
types = ["plain", "wide", "command"]
retry = ["5s", "1m", "16m"]

[destinations.limited]
url = "https://limited/hooks"
secrets = ["secret:app"]
types = ["wide"]
retry = ["5s", "20s"]
rate = "2/s"
concurrency = 2
breaker = { after = 3, cooldown = "10s", on = "failures" }
transform = '"#,
    env!("CARGO_MANIFEST_DIR"),
    r#"/tests/simulation/transform.js'

[destinations.ordered]
url = "https://ordered/hooks"
secrets = ["secret:app"]
types = ["loan"]
retry = ["2s", "10s", "1m"]
order = { key = "/key", version = "/version" }

[outbound]
retry = ["5s", "1m"]
"#
);
pub const DESTINATIONS: [&str; 4] = ["app", "limited", "ordered", "bot"];
pub const TENANT: &str = "acme";
/// The mean time between two new events.
const GAP_MS: u64 = 600;

/// One request of a sender.
#[derive(Clone)]
pub struct Post {
    source: &'static str,
    /// The tenant, at a source that has them.
    shop: Option<&'static str>,
    id: String,
    body: Bytes,
    targets: Vec<Target>,
    sender: Sender,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    /// It usually tries a failed post again.
    Retrying,
    NeverRetrying,
    /// It does not know the secret.
    Forging,
}

/// What senders have yet to post, by when.
#[derive(Default)]
pub struct Plan(Mutex<BTreeMap<(Instant, u64), Post>>);

impl Plan {
    /// Posts of `count` events. Some are sent again, at once or later, and with other bytes.
    /// Some have a forgery of their id just before them, and other forgeries have ids of their own.
    pub fn new(random: &mut StdRng, count: u64, endpoints: &[Target]) -> Self {
        let (plan, mut at) = (Self::default(), Instant::now());
        for number in 0..count {
            at += Duration::from_millis(random.random_range(0..2 * GAP_MS));
            let post = invent(random, number, endpoints);
            if ["stripe", "shops"].contains(&post.source) && random.random_bool(0.05) {
                let id = if random.random() { post.id.clone() } else { format!("forged_{number}") };
                let body = json!({"id": id, "type": "plain", "forged": true}).to_string().into();
                plan.add(at, 0, Post { body, sender: Sender::Forging, ..post.clone() });
            }
            if random.random_bool(0.15) {
                let body = [&post.body[..post.body.len() - 1], b" ", &post.body[post.body.len() - 1..]].concat().into();
                let later = Duration::from_millis((1 << random.random_range(0..18)) - 1);
                plan.add(at + later, random.random(), Post { body, ..post.clone() });
            }
            plan.add(at, random.random(), post);
        }
        plan
    }

    /// `tie` orders the posts of one moment.
    fn add(&self, at: Instant, tie: u64, post: Post) {
        lock(&self.0).insert((at, tie), post);
    }

    /// Sends posts as they fall due, until none is left. Now and then intake starts cold, with no secret cached.
    pub async fn send_all(&self, instance: &Instance, gateway: &Gateway, secrets: &SourceSecrets) {
        let cold =
            || Gateway { secrets: secrets.store.instance(&gateway.clock), ..gateway.clone() }.intake(REPLY_WITHIN);
        let mut intake = cold();
        let next = || lock(&self.0).pop_first();
        while let Some(((at, tie), post)) = next() {
            tokio::time::sleep_until(at).await;
            if instance.draw(0..6) == 0 {
                intake = cold();
            }
            if post.sender == Sender::Forging {
                instance.note(Happening::Forged { body: post.body.clone() });
                // One shop knows its own secret, and tries it at the other.
                let other = post.shop.and_then(|shop| SHOPS.into_iter().find(|&other| other != shop));
                let guess = other.map_or(Secret::new("whsec_guessed").unwrap(), |other| secrets.of_vendor(other));
                assert_ne!(instance.invoke(post.sign_and_send(&intake, gateway, &guess)).await, Some(200));
                continue;
            }
            let events = post.events(gateway);
            let send = async {
                let by = instance.invocation();
                lock(&instance.chaos).authentic.insert(by);
                for (event, body) in events.clone() {
                    instance.note(Happening::Posted { by, event, body, targets: post.targets.clone() });
                }
                post.send(&intake, gateway, secrets).await
            };
            match instance.invoke(send).await {
                Some(true) => {
                    events.into_iter().for_each(|(event, _)| instance.note(Happening::Acknowledged { event }))
                }
                _ if post.sender == Sender::Retrying && instance.draw(0..4) > 0 => {
                    self.add(Instant::now() + seconds(instance.draw(1..30)), tie, post)
                }
                _ => {}
            }
        }
    }
}

fn invent(random: &mut StdRng, number: u64, endpoints: &[Target]) -> Post {
    let mut id = format!("evt_{number}");
    let to = |names: &[&str]| names.iter().map(|name| Target::Destination(name.to_string())).collect::<Vec<_>>();
    let item = |number: u64| json!({"eventId": number, "subscriptionId": 1, "portalId": 1, "subscriptionType": "plain", "occurredAt": 1, "objectId": number});
    let (source, body, targets) = match random.random_range(0..100) {
        // Neighbours often share a charge. Of those, only the ones of one type are duplicates.
        0..8 => ("stripe", json!({"id": id, "type": "plain", "charge": number / 20}), to(&["app"])),
        8..12 => ("stripe", json!({"id": id, "type": "wide", "charge": number / 20}), to(&["app", "limited"])),
        12..20 => ("slack", json!({"event_id": id, "type": "command"}), to(&["app", "bot"])),
        20..35 => ("stripe", json!({"id": id, "type": "plain"}), to(&["app"])),
        // Neighbours often share an id. At one shop that is a resend, and at two it is two events.
        35..45 => {
            id = format!("evt_{}", number / 20);
            ("shops", json!({"id": id, "type": "plain", "number": number}), to(&["app"]))
        }
        45..60 => ("stripe", json!({"id": id, "type": "wide"}), to(&["app", "limited"])),
        60..80 => {
            let (key, version) = (number / 40 * 2 + random.random_range(0..2), number + random.random_range(0..20));
            ("stripe", json!({"id": id, "type": "loan", "key": key, "version": version}), to(&["ordered"]))
        }
        80..82 => ("stripe", json!({"id": id, "type": "plain", "filler": "x".repeat(140_000)}), to(&["app"])),
        82..84 => ("stripe", json!({"id": id, "type": "unknown"}), vec![Target::Routing]),
        84..86 => ("stripe", json!({"id": id, "type": "ignored"}), Vec::new()),
        // Neighbouring batches can share an item.
        86..90 => ("hubspot", json!([item(number), item(number + 1), item(number + 7)]), to(&["app"])),
        _ => (OUTBOUND_SOURCE, json!({"id": id}), endpoints.to_vec()),
    };
    let sender = if random.random() { Sender::Retrying } else { Sender::NeverRetrying };
    let shop = (source == "shops").then(|| SHOPS[random.random_range(0..SHOPS.len())]);
    Post { source, shop, id, body: body.to_string().into(), targets, sender }
}

impl Post {
    /// Each event in it, with the bytes that a receiver should get.
    fn events(&self, gateway: &Gateway) -> Vec<(WebhookId, Bytes)> {
        let Some(source) = gateway.config.sources.get(self.source) else {
            return vec![(WebhookId::of(self.source, &self.id, Some(TENANT)), self.body.clone())];
        };
        let Some(items) = source.verifier.split(&self.body) else {
            let scope = id_scope(self.source, self.shop.map(|shop| shop.parse().unwrap()).as_ref());
            return vec![(WebhookId::of(&scope, &self.id, None), self.body.clone())];
        };
        let event = |hookhaven_vendors::Item { identity, body }| {
            (WebhookId::of(self.source, &identity.id.unwrap(), identity.qualifier.as_deref()), body.into())
        };
        items.into_iter().map(event).collect()
    }

    async fn send(&self, intake: &Intake, gateway: &Gateway, secrets: &SourceSecrets) -> bool {
        if self.source == OUTBOUND_SOURCE {
            let payload = str::from_utf8(&self.body).unwrap();
            return publish_one(gateway, TENANT, &self.id, "note", payload).await.is_ok();
        }
        let status = self.sign_and_send(intake, gateway, &secrets.of_vendor(self.shop.unwrap_or(self.source))).await;
        let is_relayed = self.source == "slack" && [400, 500].contains(&status);
        assert!(is_relayed || [200, 401, 429, 503].contains(&status), "an authentic request got {status}");
        status == 200
    }

    async fn sign_and_send(&self, intake: &Intake, gateway: &Gateway, secret: &Secret) -> u16 {
        let sample = Sample { id: "", event_type: Some(""), body: Some(&self.body), now: gateway.clock.now() };
        let signed = gateway.config.sources[self.source].verifier.sample(secret, &sample).unwrap();
        let headers: HeaderMap =
            signed.headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let request = Request { method: &Method::POST, query: "", headers: &headers, body: &signed.body };
        let path = self.shop.map_or(self.source.to_owned(), |shop| format!("{}/{shop}", self.source));
        let reply = intake.receive(&Arrival { source: &path, request, peer: None, at: gateway.clock.now() }).await;
        intake.finish_attempts().await;
        reply.status
    }
}
