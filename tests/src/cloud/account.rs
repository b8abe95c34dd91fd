//! The four functions in the simulated account. Each instance has its own cache of secrets, as on Lambda.

use std::sync::Arc;

use hookhaven_config::SecretRef;
use hookhaven_gateway::Handlers;
use hookhaven_gateway::delivery::{Incoming, Processor};
use hookhaven_gateway::inbound::intake::{Intake, REPLY_WITHIN};
use hookhaven_local::Gateway;
use hookhaven_services::secrets::LOCAL_ENCRYPTION_KEY;
use hookhaven_vendors::{Reply, SignedRequest};
use http::Method;
use tokio::time::sleep;

use super::lambda::{Function, Lambda};
use super::limits::{Latency, Limits};
use crate::world::receive;
use crate::{FakeQueue, FakeSecretStore, TURN, World, seconds};

/// The stack's config, and each function's instances.
pub(super) struct Deploy {
    gateway: Gateway,
    handlers: Handlers,
    intake: Function<Intake>,
    processor: Function<Processor>,
    sweeper: Function<Gateway>,
    api: Function<Gateway>,
}

impl Deploy {
    /// Copies the world's secrets into `store`.
    pub async fn of(world: &World, store: &FakeSecretStore) -> Self {
        store.set(LOCAL_ENCRYPTION_KEY, world.secret(LOCAL_ENCRYPTION_KEY).await.expose());
        for (_, reference) in world.gateway.config.secret_refs() {
            if let SecretRef::Stored(name) = reference {
                store.set(name, world.secret(name).await.expose());
            }
        }
        Self {
            gateway: world.gateway.clone(),
            handlers: world.handlers.clone(),
            intake: Function::new("intake"),
            processor: Function::new("processor"),
            sweeper: Function::new("sweeper"),
            api: Function::new("api"),
        }
    }

    fn instance(&self, store: &FakeSecretStore) -> Gateway {
        Gateway { secrets: store.instance(&self.gateway.clock), ..self.gateway.clone() }
    }
}

/// Each invocation here gives `None` if Lambda throttles it.
pub(super) struct Account {
    pub limits: Limits,
    pub latency: Latency,
    pub lambda: Lambda,
    pub secrets: FakeSecretStore,
    pub dead_letters: Arc<FakeQueue>,
    pub deploy: Deploy,
}

impl Account {
    pub async fn receive(&self, source: &str, signed: &SignedRequest) -> Option<Reply> {
        let deploy = &self.deploy;
        let arrived_at = deploy.gateway.clock.now();
        let init = async {
            let intake = deploy.instance(&self.secrets).intake(REPLY_WITHIN);
            intake.warm_up().await;
            intake
        };
        let invocation = self.lambda.invoke(&deploy.intake, init).await?;
        Some(receive(invocation.instance(), arrived_at, &Method::POST, "192.0.2.1", source, signed).await)
    }

    pub async fn process(&self, batch: &[Incoming]) -> Option<Vec<bool>> {
        let deploy = &self.deploy;
        let init = async { deploy.instance(&self.secrets).processor(deploy.handlers.clone().into()) };
        let invocation = self.lambda.invoke(&deploy.processor, init).await?;
        Some(invocation.instance().process(batch, deploy.gateway.clock.now() + TURN).await)
    }

    /// Lambda tries a throttled scheduled run again, until the template's minute for it has passed.
    pub async fn sweep(&self) {
        let deploy = &self.deploy;
        for wait in [0, 1, 2, 4, 8, 16] {
            sleep(seconds(wait)).await;
            if let Some(invocation) =
                self.lambda.invoke(&deploy.sweeper, async { deploy.instance(&self.secrets) }).await
            {
                let gateway = invocation.instance();
                return gateway.sweeper().sweep(gateway.clock.now() + seconds(55)).await;
            }
        }
    }

    pub async fn in_api<T>(&self, work: impl AsyncFnOnce(&Gateway) -> T) -> Option<T> {
        let deploy = &self.deploy;
        let invocation = self.lambda.invoke(&deploy.api, async { deploy.instance(&self.secrets) }).await?;
        Some(work(invocation.instance()).await)
    }
}
