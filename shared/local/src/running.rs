//! The local gateway's life: its workers, its sweeps, and a change of config.

use std::pin::pin;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use hookhaven_config::Config;
use hookhaven_gateway::Adapters;
use hookhaven_gateway::delivery::wake::resume_after_restart;
use hookhaven_gateway::delivery::{Capacity, Incoming, Processor};
use hookhaven_gateway::inbound::intake::Intake;
use hookhaven_gateway::inbound::reconcile;
use hookhaven_gateway::operate::Operations;
use hookhaven_services::clock::Clock;
use hookhaven_services::guard::GuardedNetwork;
use hookhaven_services::queue::Queues;
use hookhaven_services::secrets::{LOCAL_ENCRYPTION_KEY, RemoteStore, Secrets, Vault};
use hookhaven_services::store::Bodies;
use hookhaven_services::telemetry::{Line, log_libraries};
use hookhaven_services::transport::Network;
use tokio::sync::Semaphore;

use crate::log::Terminal;
use crate::queue::{MemoryQueue, NoDeadLetters};
use crate::{DataFolder, Gateway};

/// How many messages of each queue are worked on at once.
const WORKERS: usize = 128;
/// A message that takes longer gives up its place. By then its lane has been found slow, and holds those like it.
const QUICK: Duration = Duration::from_millis(2_200);
/// The most messages of each queue that are worked on at once, with those that have given up their place.
const MOST_WORKERS: u32 = 384;
/// A slow destination gets as many attempts at once as it would from this many processors: 128.
const CAPACITY: Capacity = Capacity { inbound: 8, outbound: 8 };
/// As long as the deployed processor has.
const MESSAGE_TIME_LIMIT: Duration = Duration::from_secs(90);
/// For one sweep, and for one round of reconciliation.
const SWEEP_TIME_LIMIT: Duration = Duration::from_secs(55);
/// A busy disk is no reason to turn a vendor away.
const INTAKE_TIME_LIMIT: Duration = Duration::from_secs(20);
/// How long attempts that have begun get to finish when the gateway stops.
const LAST_ATTEMPTS: Duration = Duration::from_secs(3);

/// The parts that depend on the config. A reload replaces them all at once.
pub(super) struct Parts {
    pub gateway: Gateway,
    pub intake: Intake,
    pub api: axum::Router,
    processor: Arc<Processor>,
}

/// A gateway on this machine.
pub struct Local {
    parts: RwLock<Arc<Parts>>,
    data: DataFolder,
    adapters: Adapters,
    /// One for each queue.
    workers: [Arc<Semaphore>; 2],
}

impl Local {
    /// Starts the processor and the sweeper, which take up whatever the folder has unfinished.
    pub async fn start(
        config: Config,
        data: DataFolder,
        adapters: Adapters,
        remote: Arc<dyn RemoteStore>,
    ) -> Result<Arc<Self>> {
        log_libraries(Arc::new(Terminal));
        let (inbound, outbound) = (MemoryQueue::default(), MemoryQueue::default());
        let clock = Clock::system();
        let gateway = Gateway {
            endpoint_network: Arc::new(GuardedNetwork::new(&config.outbound)),
            config: Arc::new(config),
            leases_from: clock.now(),
            clock,
            table: data.database.table(),
            bodies: Bodies(data.bucket.clone()),
            queue: Arc::new(Queues { inbound: inbound.clone(), outbound: outbound.clone() }),
            capacity: CAPACITY,
            dead_letters: Arc::new(NoDeadLetters),
            notices: Arc::new(Terminal),
            secrets: Arc::new(Secrets::new(Vault::Folder(data.path.clone()), remote)),
            transport: Arc::new(Network::default()),
            log: Arc::new(Terminal),
        };
        gateway.secrets.get_or_generate(LOCAL_ENCRYPTION_KEY).await?;
        resume_after_restart(&gateway.context(), &*gateway.queue).await?;
        let parts = RwLock::new(Parts::new(gateway, &adapters));
        let workers = [(); 2].map(|()| Arc::new(Semaphore::new(MOST_WORKERS as usize)));
        let local = Arc::new(Self { parts, data, adapters, workers: workers.clone() });
        for (queue, workers) in [inbound, outbound].into_iter().zip(workers) {
            tokio::spawn(local.clone().process(queue, workers));
        }
        tokio::spawn(local.clone().sweep());
        tokio::spawn(local.clone().reconcile());
        tokio::spawn(local.clone().expire());
        Ok(local)
    }

    /// Gives the attempts in progress a moment to end, and starts no more.
    pub(super) async fn finish_attempts(&self) {
        // An attempt that is cut off is made again after the next start.
        let [inbound, outbound] = &self.workers;
        let idle = async { tokio::try_join!(inbound.acquire_many(MOST_WORKERS), outbound.acquire_many(MOST_WORKERS)) };
        if let Ok(Ok((inbound, outbound))) = tokio::time::timeout(LAST_ATTEMPTS, idle).await {
            inbound.forget();
            outbound.forget();
        }
    }

    /// Uses `config` for everything that starts from now on.
    pub fn reload(&self, config: Config) {
        let endpoint_network = Arc::new(GuardedNetwork::new(&config.outbound));
        let gateway = Gateway { config: Arc::new(config), endpoint_network, ..self.gateway() };
        *self.parts.write().unwrap_or_else(PoisonError::into_inner) = Parts::new(gateway, &self.adapters);
    }

    /// The gateway under its present config.
    pub fn gateway(&self) -> Gateway {
        self.parts().gateway.clone()
    }

    /// Clears the table's file of content that has been replaced or deleted.
    pub(super) async fn compact(&self) -> Result<()> {
        let database = self.data.database.clone();
        tokio::task::spawn_blocking(move || database.compact()).await?
    }

    pub(super) fn parts(&self) -> Arc<Parts> {
        self.parts.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    async fn process(self: Arc<Self>, queue: MemoryQueue, workers: Arc<Semaphore>) {
        let places = Arc::new(Semaphore::new(WORKERS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let batch = [Incoming { body: queue.receive().await, is_repeat: false }];
            let Ok(worker) = workers.clone().acquire_owned().await else { return };
            let (parts, queue) = (self.parts(), queue.clone());
            tokio::spawn(async move {
                let mut work = pin!(parts.processor.process(&batch, parts.gateway.clock.now() + MESSAGE_TIME_LIMIT));
                let is_slow = tokio::time::timeout(QUICK, &mut work).await.is_err();
                drop(place);
                if is_slow {
                    work.await;
                }
                queue.finish_one();
                drop(worker);
            });
        }
    }

    async fn sweep(self: Arc<Self>) {
        loop {
            self.parts().intake.record_counts().await;
            let gateway = self.gateway();
            gateway.sweeper().sweep(gateway.clock.now() + SWEEP_TIME_LIMIT).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Apart from the sweeps, so that a slow vendor does not hold them up.
    async fn reconcile(self: Arc<Self>) {
        loop {
            let gateway = self.gateway();
            reconcile::on_schedule(&gateway.reconciler(), gateway.clock.now() + SWEEP_TIME_LIMIT).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn expire(self: Arc<Self>) {
        loop {
            let local = self.clone();
            if let Ok(Err(error)) = tokio::task::spawn_blocking(move || local.data.expire()).await {
                self.gateway().log.write(Line::new("expiry").error(format!("{error:#}")));
            }
            tokio::time::sleep(Duration::from_secs(60 * 60)).await;
        }
    }
}

impl Parts {
    fn new(gateway: Gateway, adapters: &Adapters) -> Arc<Self> {
        let processor = Arc::new(gateway.processor(adapters.clone()));
        Arc::new(Self {
            intake: gateway.intake(INTAKE_TIME_LIMIT),
            api: hookhaven_api::router(
                Operations { scripts: adapters.scripts.clone(), ..gateway.operations() },
                processor.clone(),
            ),
            processor,
            gateway,
        })
    }
}
