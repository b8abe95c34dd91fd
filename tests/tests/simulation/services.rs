//! The table, the queues, the bucket and the receivers, as one instance sees them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use hookhaven_local::Gateway;
use hookhaven_local::table::{Call, Embedded, Reply, table_over};
use hookhaven_model::{Delivery, Event, Message, QueueKind, Target};
use hookhaven_services::clock::Clock;
use hookhaven_services::error::{Error, Result};
use hookhaven_services::guard::Resolver;
use hookhaven_services::queue::{DeadLetterQueue, Queue, Received};
use hookhaven_services::store::{Bodies, Bucket};
use hookhaven_services::transport::{HttpError, HttpRequest, HttpResponse, Transport};
use hookhaven_tests::cloud::{ItemKey, key_of};
use hookhaven_tests::{FakeQueue, FakeTable, MemoryBucket, World, lock, seconds};
use serde_json::{Value, json};

use crate::faults::{Failure, Fault, Instance};
use crate::history::{Happening, Invocation, MOST_SKEW, RETRY_AFTER};

const TABLE_FAULTS: f64 = 0.012;
const OTHER_FAULTS: f64 = 0.03;
const MESSAGE_FAULTS: f64 = 0.05;
const STALE_READS: f64 = 0.03;

/// The world's gateway, with a clock of its own and every service behind `instance`. `hosts` names the receivers.
pub fn gateway_of(instance: &Arc<Instance>, world: &World, hosts: &HashMap<String, Target>) -> Gateway {
    let skew = Duration::from_millis(instance.draw(0..2 * MOST_SKEW.as_millis() as u64));
    let clock = world.gateway.clock.clone();
    let table = Arc::new(FaultyTable {
        instance: instance.clone(),
        database: world.table.database.clone(),
        past: Mutex::default(),
    });
    let queue = |queue: &Arc<FakeQueue>, redrive| {
        Arc::new(FaultyQueue { instance: instance.clone(), queue: queue.clone(), redrive })
    };
    let receivers = Arc::new(Receivers { instance: instance.clone(), hosts: hosts.clone() });
    Gateway {
        clock: Clock::new(move || clock.now() + skew - MOST_SKEW),
        table: table_over(move |call| table.clone().answer(call).map(Ok).boxed()),
        bodies: Bodies(Arc::new(FaultyBucket { instance: instance.clone(), bucket: world.bucket.clone() })),
        queue: queue(&world.queue, Some(world.dead_letters.clone())),
        dead_letters: queue(&world.dead_letters, None),
        transport: receivers.clone(),
        endpoint_network: receivers,
        ..world.gateway.clone()
    }
}

fn error(failure: Failure) -> Error {
    match failure {
        Failure::Error => Error::unavailable("call a service", "injected"),
        Failure::Throttled => Error::Throttled { action: "call a service", source: "injected".into() },
    }
}

/// Runs a call of a service in memory, which never waits.
fn at_once<T>(call: impl Future<Output = T>) -> T {
    call.now_or_never().expect("a service in memory does not wait")
}

/// Its faults strike under the SDK, so the SDK's own retries meet them too.
struct FaultyTable {
    instance: Arc<Instance>,
    database: Embedded,
    /// What each partition of an index last gave.
    past: Mutex<HashMap<String, Vec<Value>>>,
}

impl FaultyTable {
    async fn answer(self: Arc<Self>, call: Call) -> Reply {
        let request: Value = serde_json::from_slice(&call.json).unwrap();
        let (table, by, item) = (self.clone(), self.instance.invocation(), request["Item"].clone());
        let deleted = (call.operation == "DeleteItem").then(|| key_of(&request["Key"]));
        let effect = move || {
            let reply = table.database.answer(&call);
            if let Some(key) = deleted.filter(|key| reply.0 == 200 && is_refused_request(key)) {
                lock(&table.instance.chaos).unfinished.remove(&key);
            }
            if reply.0 == 200 && item.is_object() {
                table.note_write(by, &item);
            }
            reply
        };
        let (status, reply) = match self.instance.call(TABLE_FAULTS, effect).await {
            Ok(reply) => reply,
            Err(Failure::Error) => return FakeTable::internal_error(),
            Err(Failure::Throttled) => return FakeTable::throttled(),
        };
        if let Some(revision) = request["Item"]["rev"]["S"].as_str().filter(|&own| status == 200 || reply.contains(own))
        {
            self.instance.note(Happening::Answered { revision: revision.to_owned() });
        }
        (status, if request["IndexName"].is_string() { self.perhaps_stale(&request, reply) } else { reply })
    }

    fn note_write(&self, by: Invocation, item: &Value) {
        let text = |name: &str| item[name]["S"].as_str().unwrap().to_owned();
        if is_refused_request(&key_of(item)) {
            return self.note_kept(by, item);
        }
        let is_pending = match text("sk").as_str() {
            "event" => {
                let event: Event = serde_json::from_str(&text("data")).unwrap();
                if event.is_erased() {
                    let latest = lock(&self.instance.chaos).invocations;
                    self.instance.note(Happening::Erased { event: event.webhook_id.clone(), latest });
                }
                event.is_pending()
            }
            key if key.starts_with("to#") => {
                let delivery: Box<Delivery> = serde_json::from_str(&text("data")).unwrap();
                let is_pending = delivery.pending().is_some();
                self.instance.note(Happening::Written { by, at: self.instance.now(), revision: text("rev"), delivery });
                is_pending
            }
            _ => false,
        };
        let (key, unfinished) = (key_of(item), &mut lock(&self.instance.chaos).unfinished);
        _ = if is_pending { unfinished.insert(key) } else { unfinished.remove(&key) };
    }

    /// A forged request stays kept, and the sweeper's writes only mark a request as checked.
    fn note_kept(&self, by: Invocation, item: &Value) {
        let mut chaos = lock(&self.instance.chaos);
        if chaos.authentic.contains(&by) {
            chaos.unfinished.insert(key_of(item));
            chaos.history.extend(item.get("blob").map(|_| Happening::Kept { by }));
        }
    }

    /// A stale read lacks what has joined the partition since its last read, and still has what has left.
    fn perhaps_stale(&self, request: &Value, reply: String) -> String {
        let value = |name: &str| request["ExpressionAttributeValues"][name]["S"].as_str().unwrap();
        let items = serde_json::from_str::<Value>(&reply).unwrap()["Items"].as_array().unwrap().clone();
        let mut before = lock(&self.past).insert(value(":partition").to_owned(), items.clone()).unwrap_or_default();
        let order = format!("{}_at", request["IndexName"].as_str().unwrap());
        before.retain(|item| (value(":low")..=value(":high")).contains(&item[&order]["S"].as_str().unwrap()));
        match before != items && self.instance.strike(STALE_READS, &[Fault::StaleIndex]).is_some() {
            true => json!({"Items": before}).to_string(),
            false => reply,
        }
    }
}

fn is_refused_request((partition, _): &ItemKey) -> bool {
    partition.starts_with("refused#")
}

struct FaultyQueue {
    instance: Arc<Instance>,
    queue: Arc<FakeQueue>,
    /// Where the main queue's redrive policy moves messages. The dead-letter queue has none, and loses nothing.
    redrive: Option<Arc<FakeQueue>>,
}

#[async_trait]
impl Queue for FaultyQueue {
    async fn send(&self, messages: &[Message], delay: Duration) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let (instance, queue, redrive) = (self.instance.clone(), self.queue.clone(), self.redrive.clone());
        let messages = messages.to_vec();
        let effect = move || {
            for message in messages {
                let send =
                    |queue: &FakeQueue, delay| at_once(queue.send(std::slice::from_ref(&message), delay)).unwrap();
                let Some(redrive) = &redrive else {
                    let route = (message.event.clone(), message.to.clone().unwrap());
                    instance.note(Happening::Lettered { route, generation: message.dead.as_ref().unwrap().generation });
                    send(&queue, delay);
                    continue;
                };
                let faults = [Fault::MessageLost, Fault::MessageDoubled, Fault::MessageDelayed, Fault::MessageRedriven];
                match instance.strike(MESSAGE_FAULTS, &faults) {
                    Some(Fault::MessageLost) => {}
                    Some(Fault::MessageDoubled) => {
                        [delay, seconds(instance.draw(0..3))].into_iter().for_each(|delay| send(&queue, delay))
                    }
                    Some(Fault::MessageDelayed) => {
                        _ = queue.push(message.encode(), delay + seconds(instance.draw(1..400)), 0)
                    }
                    Some(_) => send(redrive, Duration::ZERO),
                    None => send(&queue, delay),
                }
            }
        };
        self.instance.call(OTHER_FAULTS, effect).await.map_err(error)
    }

    async fn depth(&self) -> Result<u64> {
        self.queue.depth().await
    }

    async fn waiting(&self, kind: QueueKind) -> Result<u64> {
        self.queue.waiting(kind).await
    }
}

#[async_trait]
impl DeadLetterQueue for FaultyQueue {
    async fn receive(&self) -> Result<Vec<Received>> {
        let queue = self.queue.clone();
        self.instance.call(OTHER_FAULTS, move || at_once(queue.receive()).unwrap()).await.map_err(error)
    }

    async fn delete(&self, message: &Received) -> Result<()> {
        let (queue, message) = (self.queue.clone(), message.clone());
        self.instance.call(OTHER_FAULTS, move || at_once(queue.delete(&message)).unwrap()).await.map_err(error)
    }

    async fn release(&self, message: &Received) -> Result<()> {
        let (queue, message) = (self.queue.clone(), message.clone());
        self.instance.call(OTHER_FAULTS, move || at_once(queue.release(&message)).unwrap()).await.map_err(error)
    }
}

struct FaultyBucket {
    instance: Arc<Instance>,
    bucket: Arc<MemoryBucket>,
}

#[async_trait]
impl Bucket for FaultyBucket {
    async fn put(&self, key: &str, body: Bytes) -> Result<()> {
        let (bucket, key) = (self.bucket.clone(), key.to_owned());
        self.instance.call(OTHER_FAULTS, move || _ = lock(&bucket.0).insert(key, body)).await.map_err(error)
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        let (bucket, key) = (self.bucket.clone(), key.to_owned());
        self.instance.call(OTHER_FAULTS, move || lock(&bucket.0).get(&key).cloned()).await.map_err(error)
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let (bucket, key) = (self.bucket.clone(), key.to_owned());
        self.instance.call(OTHER_FAULTS, move || _ = lock(&bucket.0).remove(&key)).await.map_err(error)
    }

    fn location(&self, key: &str) -> String {
        self.bucket.location(key)
    }
}

/// Every destination and endpoint. Beside any fault, each fails now and then by itself, and names the attempt in its reply.
struct Receivers {
    instance: Arc<Instance>,
    hosts: HashMap<String, Target>,
}

#[async_trait]
impl Transport for Receivers {
    async fn call(&self, call: HttpRequest) -> Result<HttpResponse, HttpError> {
        let header = |name: &str| call.headers.get(name).map(|value| value.to_str().unwrap());
        let route = (header("webhook-id").unwrap().parse().unwrap(), self.hosts[call.url.host_str().unwrap()].clone());
        let attempt: u32 = header("hookhaven-attempt").unwrap().parse().unwrap();
        let is_transformed = header("x-transformed").is_some();
        assert_eq!(is_transformed, call.url.host_str() == Some("limited"), "only its script's result is sent");
        let by = self.instance.invocation();
        self.instance.note(Happening::Started { by, route: route.clone(), attempt, body: call.body.clone() });

        let (instance, taken) = (self.instance.clone(), Happening::Taken { route: route.clone(), attempt });
        let effect = move || match instance.draw(0..100) {
            0..2 => 400,
            2..14 => 500,
            _ => {
                instance.note(taken);
                200u16
            }
        };
        self.instance.pass_time(self.instance.draw(10..300)).await;
        let result = match self.instance.call(OTHER_FAULTS, effect).await {
            Ok(status) => Ok(HttpResponse {
                status: status.try_into().unwrap(),
                body: attempt.to_string().into(),
                ..HttpResponse::default()
            }),
            Err(Failure::Throttled) => {
                let headers = [(http::header::RETRY_AFTER, RETRY_AFTER.as_secs().into())].into_iter().collect();
                Ok(HttpResponse { status: http::StatusCode::TOO_MANY_REQUESTS, headers, ..HttpResponse::default() })
            }
            Err(Failure::Error) => {
                self.instance.pass_time(call.timeout.as_millis() as u64 - 400).await;
                Err(HttpError::Timeout(call.timeout))
            }
        };
        self.instance.note(Happening::Ended { route, attempt, is_answered: result.is_ok() });
        result
    }
}

#[async_trait]
impl Resolver for Receivers {
    async fn addresses(&self, _: &str) -> std::io::Result<Vec<std::net::IpAddr>> {
        Err(std::io::Error::other("the simulation has no DNS"))
    }
}
