//! The gateway, its surroundings, and the steps that tests take.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use futures::future::join_all;
use hookhaven_config::{Config, SecretRef};
use hookhaven_gateway::delivery::{Capacity, Incoming, Processor};
use hookhaven_gateway::inbound::intake::{Arrival, Intake, REPLY_WITHIN};
use hookhaven_gateway::{Adapters, Handlers};
use hookhaven_local::Gateway;
use hookhaven_model::time::between;
use hookhaven_model::{Delivery, Event, WebhookId};
use hookhaven_scripts::QuickJs;
use hookhaven_services::clock::Clock;
use hookhaven_services::secrets::{LOCAL_ENCRYPTION_KEY, Secrets};
use hookhaven_services::store::{Bodies, Listing, Search};
use hookhaven_vendors::{Reply, Request, Sample, Secret, SignedRequest};
use http::{HeaderMap, HeaderName, Method};
use jiff::Timestamp;
use tempfile::TempDir;
use tokio::time::{Instant, sleep, sleep_until};

use crate::queue::return_unsettled;
use crate::seeds::{ensure_seeded, new_secret};
use crate::{FakeNetwork, FakeQueue, FakeTable, MemoryBucket, MemoryLog};

/// How long one invocation of the processor lasts.
pub const TURN: Duration = seconds(90);

/// That many seconds.
pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// That many minutes.
pub const fn minutes(count: u64) -> Duration {
    seconds(count * 60)
}

/// A clock that shows `start` now, and follows Tokio's time.
pub fn clock(start: Timestamp) -> Clock {
    let started = Instant::now();
    Clock::new(move || start + started.elapsed())
}

/// One gateway and all that it touches.
pub struct World {
    pub gateway: Gateway,
    pub table: FakeTable,
    pub queue: Arc<FakeQueue>,
    pub dead_letters: Arc<FakeQueue>,
    pub bucket: Arc<MemoryBucket>,
    pub network: Arc<FakeNetwork>,
    pub log: Arc<MemoryLog>,
    pub handlers: Handlers,
    /// How many processors run at once.
    pub processors: usize,
    /// How long intake may take. A test in real time raises it, for a busy machine.
    pub time_limit: Duration,
    /// Holds the secrets.
    pub folder: TempDir,
    /// The API, which is slow to build. It keeps the `gateway` and `handlers` of its first call until the next deploy.
    pub(crate) router: OnceLock<Router>,
}

impl World {
    /// A gateway with this config, at noon on Monday 7 December 2026. Each `secret:` in it is generated.
    pub async fn new(config: &str) -> Self {
        Self::with_table(config, FakeTable::default()).await
    }

    /// The same, on a table that may already hold records.
    pub async fn with_table(config: &str, table: FakeTable) -> Self {
        ensure_seeded();
        let folder = TempDir::new().unwrap();
        let (queue, dead_letters): (Arc<FakeQueue>, Arc<FakeQueue>) = Default::default();
        let (bucket, network, log): (Arc<MemoryBucket>, Arc<FakeNetwork>, Arc<MemoryLog>) = Default::default();
        let gateway = Gateway {
            config: Arc::new(parse(config)),
            clock: clock("2026-12-07T12:00:00Z".parse().unwrap()),
            table: table.table(),
            bodies: Bodies(bucket.clone()),
            queue: queue.clone(),
            dead_letters: dead_letters.clone(),
            notices: log.clone(),
            secrets: Arc::new(Secrets::local(folder.path())),
            transport: network.clone(),
            endpoint_network: network.clone(),
            log: log.clone(),
            leases_from: Timestamp::UNIX_EPOCH,
            capacity: Capacity { inbound: 2, outbound: 2 },
        };
        gateway.secrets.set(LOCAL_ENCRYPTION_KEY, &new_secret()).await.unwrap();
        let handlers = Handlers::new();
        let world = Self {
            gateway,
            table,
            queue,
            dead_letters,
            bucket,
            network,
            log,
            handlers,
            processors: 2,
            time_limit: REPLY_WITHIN,
            folder,
            router: OnceLock::new(),
        };
        world.generate_secrets().await;
        world
    }

    /// Changes the config.
    pub async fn deploy(&mut self, config: &str) {
        self.gateway.config = Arc::new(parse(config));
        self.router = OnceLock::new();
        self.generate_secrets().await;
    }

    async fn generate_secrets(&self) {
        for (_, reference) in self.gateway.config.secret_refs() {
            if let (SecretRef::Stored(name), Err(_)) = (reference, self.gateway.secrets.get(reference).await) {
                self.gateway.secrets.set(name, &new_secret()).await.unwrap();
            }
        }
    }

    /// The gateway's time.
    pub fn now(&self) -> Timestamp {
        self.gateway.clock.now()
    }

    /// What `secret:NAME` holds.
    pub async fn secret(&self, name: &str) -> Secret {
        self.gateway.secrets.get(&SecretRef::Stored(name.to_owned())).await.unwrap()
    }

    /// Stores `secret:NAME`.
    pub async fn set_secret(&self, name: &str, value: &str) {
        self.gateway.secrets.set(name, &Secret::new(value).unwrap()).await.unwrap();
    }

    /// A request as the source's vendor would sign it. Without a body, one is made from the id and type.
    pub async fn signed(&self, source: &str, id: &str, event_type: &str, body: Option<&[u8]>) -> SignedRequest {
        let source = &self.gateway.config.sources[source];
        let secret = self.gateway.secrets.get(&source.secrets[0]).await.unwrap();
        source.verifier.sample(&secret, &Sample { id, event_type: Some(event_type), body, now: self.now() }).unwrap()
    }

    /// Posts a request to intake.
    pub async fn post(&self, source: &str, signed: &SignedRequest) -> Reply {
        self.post_from("192.0.2.1", source, signed).await
    }

    /// Posts a request to intake from this address.
    pub async fn post_from(&self, peer: &str, source: &str, signed: &SignedRequest) -> Reply {
        self.request(&Method::POST, peer, source, signed).await
    }

    /// Makes any request to intake.
    pub async fn request(&self, method: &Method, peer: &str, source: &str, signed: &SignedRequest) -> Reply {
        let intake = self.gateway.intake(self.time_limit);
        let reply = receive(&intake, self.now(), method, peer, source, signed).await;
        intake.finish_attempts().await;
        reply
    }

    /// Posts a request to an intake that the test keeps.
    pub async fn post_to(&self, intake: &Intake, source: &str, signed: &SignedRequest) -> Reply {
        receive(intake, self.now(), &Method::POST, "192.0.2.1", source, signed).await
    }

    /// Has a sample event accepted.
    pub async fn send(&self, source: &str, id: &str, event_type: &str) {
        assert_eq!(self.post(source, &self.signed(source, id, event_type, None).await).await.status, 200);
    }

    /// Has this body accepted, from a vendor that keeps the id and type in the body.
    pub async fn send_body(&self, source: &str, body: impl AsRef<[u8]>) {
        assert_eq!(self.post(source, &self.signed(source, "", "", Some(body.as_ref())).await).await.status, 200);
    }

    /// A processor, as one Lambda instance has.
    pub fn processor(&self) -> Processor {
        self.gateway.processor(Adapters {
            aws: None,
            scripts: Some(Arc::new(QuickJs::default())),
            handlers: self.handlers.clone(),
        })
    }

    /// Processes messages until none is visible.
    pub async fn process(&self) {
        self.process_until(Instant::now()).await;
    }

    /// Processes messages, waiting for delayed ones, until the queue has none that is due by `end`.
    pub async fn process_until(&self, end: Instant) {
        let busy = std::cell::Cell::new(0);
        let work = async |processor: Processor| {
            loop {
                let batch = self.queue.take(10);
                if !batch.is_empty() {
                    busy.set(busy.get() + 1);
                    self.invoke(&processor, batch).await;
                    busy.set(busy.get() - 1);
                } else if busy.get() > 0 {
                    sleep(Duration::from_millis(50)).await;
                } else if let Some(next) = self.queue.next_at().filter(|&next| next <= end) {
                    sleep_until(next.min(Instant::now() + seconds(1))).await;
                } else {
                    return;
                }
            }
        };
        join_all((0..self.processors).map(|_| work(self.processor()))).await;
    }

    /// Runs one batch as Lambda and SQS do: what is not settled comes back, until the redrive policy moves it.
    pub async fn invoke(&self, processor: &Processor, batch: Vec<(String, u32)>) {
        let settled = processor.process(&Self::incoming(&batch), self.now() + TURN).await;
        self.hand_back(batch, settled);
    }

    /// A batch from the queue, as the processor gets it.
    pub fn incoming(batch: &[(String, u32)]) -> Vec<Incoming> {
        batch.iter().map(|(body, receives)| Incoming { body: body.clone(), is_repeat: *receives > 0 }).collect()
    }

    /// Returns a batch's unsettled messages to the queue, or moves those that have been received too often.
    pub fn hand_back(&self, batch: Vec<(String, u32)>, settled: Vec<bool>) {
        let requeue = |body, delay, receives| _ = self.queue.push(body, delay, receives);
        return_unsettled(batch, settled, &self.dead_letters, requeue);
    }

    /// One sweep.
    pub async fn sweep(&self) {
        self.gateway.sweeper().sweep(self.now() + seconds(55)).await;
    }

    /// Runs the gateway for this long, with a sweep after each minute.
    pub async fn run_for(&self, span: Duration) {
        self.run_sweeping_every(minutes(1), span).await;
    }

    /// The same with a sweep after each `gap`. A sweep is some sixty calls, so a long wait should have few.
    pub async fn run_sweeping_every(&self, gap: Duration, span: Duration) {
        let end = Instant::now() + span;
        while Instant::now() < end {
            let next_sweep = end.min(Instant::now() + gap);
            self.process_until(next_sweep).await;
            sleep_until(next_sweep).await;
            self.sweep().await;
        }
        self.process().await;
    }

    /// Runs the gateway until nothing is due any more, skipping the time in which nothing happens.
    pub async fn finish(&self) {
        for _ in 0..1_000 {
            self.process_until(Instant::now() + minutes(16)).await;
            let due = self.gateway.table.search(&Search::oldest(Listing::due(), 1)).await.unwrap();
            let Some(next) = due.hits.first() else { return };
            // An index keeps whole milliseconds.
            sleep(between(self.now(), next.position.time()) + Duration::from_millis(1)).await;
            self.sweep().await;
        }
        panic!("the gateway never finished its work");
    }

    /// An event and its deliveries.
    pub async fn stored(&self, source: &str, id: &str) -> (Event, Vec<Delivery>) {
        let found = self.gateway.table.event_with_deliveries(&WebhookId::of(source, id, None), usize::MAX).await;
        let (event, deliveries) = found.unwrap().unwrap_or_else(|| panic!("{source} has no event {id}"));
        (event.into_inner(), deliveries.into_iter().map(|delivery| delivery.into_inner()).collect())
    }

    /// The state of each of an event's deliveries, in the order of their names.
    pub async fn states(&self, source: &str, id: &str) -> Vec<&'static str> {
        self.stored(source, id).await.1.iter().map(|delivery| delivery.state.name()).collect()
    }
}

/// Hands `intake` a request that arrived at `at`.
pub(crate) async fn receive(
    intake: &Intake,
    at: Timestamp,
    method: &Method,
    peer: &str,
    source: &str,
    signed: &SignedRequest,
) -> Reply {
    let header = |(name, value): &(String, String)| (HeaderName::try_from(name).unwrap(), value.try_into().unwrap());
    let headers: HeaderMap = signed.headers.iter().map(header).collect();
    let request = Request { method, query: &signed.query, headers: &headers, body: &signed.body };
    intake.receive(&Arrival { source, request, peer: peer.parse().ok(), at }).await
}

fn parse(config: &str) -> Config {
    Config::parse(config).unwrap_or_else(|error| panic!("{error}"))
}
