//! The sources' secrets: what vendors sign with, what the operator has stored, and a store that fails.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookhaven_gateway::Caller;
use hookhaven_gateway::operate::tenants::{self, TenantSecrets};
use hookhaven_services::secrets::LOCAL_ENCRYPTION_KEY;
use hookhaven_tests::{FakeSecretStore, Fault as StoreFault, World, lock, seconds};
use hookhaven_vendors::Secret;
use tokio::time::{Instant, sleep};

use crate::faults::{Chaos, Fault, Instance};

const SOURCES: [&str; 3] = ["stripe", "hubspot", "slack"];
/// The tenants of the source `shops`. Their secrets are in the table, under a key from the store.
pub const SHOPS: [&str; 2] = ["north", "south"];
/// What follows a source's name in those of its secrets. A rotation moves each secret one place on.
const PLACES: [&str; 3] = ["", "-old", "-older"];
const STORE_FAULTS: f64 = 0.1;

pub struct SourceSecrets {
    pub store: FakeSecretStore,
    /// How often each vendor has rotated its secret.
    rotations: Mutex<BTreeMap<&'static str, usize>>,
    instance: Arc<Instance>,
}

impl SourceSecrets {
    pub async fn new(chaos: &Arc<Mutex<Chaos>>, world: &World) -> Self {
        let (store, instance) = (FakeSecretStore::default(), Instance::new(chaos));
        store.set(LOCAL_ENCRYPTION_KEY, world.secret(LOCAL_ENCRYPTION_KEY).await.expose());
        for shop in SHOPS {
            let (context, caller, tenant) = (world.gateway.context(), Caller::admin("test"), shop.parse().unwrap());
            let request = TenantSecrets { secrets: vec![value(shop, 0)], keep_previous: false };
            tenants::set(&context, &world.gateway.secrets, &caller, "shops", &tenant, &request).await.unwrap();
        }
        store.limit(40, Duration::from_millis(10));
        store.sabotage(saboteur(instance.clone()));
        let secrets = Self { store, rotations: Mutex::new(SOURCES.map(|source| (source, 0)).into()), instance };
        secrets.restore();
        secrets
    }

    /// What the vendor signs with now, for a source or for one of the shops.
    pub fn of_vendor(&self, account: &str) -> Secret {
        Secret::new(&value(account, lock(&self.rotations).get(account).copied().unwrap_or(0))).unwrap()
    }

    /// Stores the right secrets, with those that they replaced.
    pub fn restore(&self) {
        for (source, &rotations) in lock(&self.rotations).iter() {
            for (place, number) in PLACES.iter().zip((0..=rotations).rev()) {
                self.store.set(&format!("{source}{place}"), &value(source, number));
            }
        }
    }

    /// Now and then a secret is set wrong, deleted, or rotated at the vendor, and the operator restores it later.
    pub async fn disturb_forever(&self) {
        loop {
            sleep(seconds(self.instance.draw(1..30))).await;
            // Stripe has most of the traffic, and is chosen four times in six.
            let source = SOURCES[self.instance.draw(0..6).saturating_sub(3) as usize];
            // A request that no stored secret ever verifies is not the gateway's loss, so none leaves the last place.
            let can_rotate = lock(&self.rotations)[source] + 1 < PLACES.len();
            let faults = [Fault::SecretWrong, Fault::SecretUnset, Fault::SecretRotated];
            match self.instance.strike(1.0, &faults[..2 + usize::from(can_rotate)]) {
                Some(Fault::SecretWrong) => self.store.set(source, "whsec_pasted_from_elsewhere"),
                Some(Fault::SecretUnset) => self.store.delete(source),
                _ => *lock(&self.rotations).entry(source).or_default() += 1,
            }
            sleep(seconds(self.instance.draw(0..40))).await;
            self.restore();
        }
    }
}

fn value(source: &str, number: usize) -> String {
    format!("whsec_{source}_{number}")
}

/// Some faults strike one call, and some every call for a few seconds, which outlasts intake's retries.
fn saboteur(instance: Arc<Instance>) -> impl FnMut() -> Option<StoreFault> + Send {
    let mut outage_until = Instant::now();
    move || {
        let is_out = Instant::now() < outage_until;
        let faults = [Fault::SecretThrottled, Fault::SecretError, Fault::SecretStalled];
        let fault = instance.strike(if is_out { 1.0 } else { STORE_FAULTS }, &faults)?;
        if !is_out && instance.draw(0..4) == 0 {
            outage_until = Instant::now() + seconds(instance.draw(1..6));
        }
        Some(match fault {
            Fault::SecretThrottled => StoreFault::Throttle,
            Fault::SecretError => StoreFault::ErrorBefore,
            _ => StoreFault::Stall(Duration::from_millis(instance.draw(100..10_000))),
        })
    }
}
