//! The steps that tests of sending take.

use hookhaven_config::OUTBOUND_SOURCE;
use hookhaven_gateway::outbound::endpoints::{self, Keyed, Registration, Settings};
use hookhaven_gateway::outbound::{NewMessage, Published, publish};
use hookhaven_gateway::{Caller, OperationResult};
use hookhaven_local::Gateway;
use hookhaven_model::{Delivery, Endpoint, Event, WebhookId};
use hookhaven_services::store::Stored;

use crate::World;

/// Publishes a message through any gateway.
pub async fn publish_one(
    gateway: &Gateway,
    tenant: &str,
    id: &str,
    event_type: &str,
    payload: &str,
) -> OperationResult<Published> {
    let tenant = &tenant.parse().unwrap();
    let message = NewMessage { tenant, id: Some(id), event_type, payload };
    publish(&gateway.context(), &*gateway.queue, &Caller::admin("test"), message).await
}

impl World {
    /// Registers `https://HOST/hooks` for every type.
    pub async fn add_endpoint(&self, tenant: &str, host: &str) -> Keyed {
        let settings = Settings { url: Some(format!("https://{host}/hooks")), ..Settings::default() };
        self.register(tenant, Registration { settings, ..Registration::default() }).await
    }

    /// Registers any endpoint.
    pub async fn register(&self, tenant: &str, registration: Registration) -> Keyed {
        endpoints::create(
            &self.gateway.context(),
            &self.gateway.secrets,
            &*self.gateway.endpoint_network,
            &Caller::admin("test"),
            &tenant.parse().unwrap(),
            registration,
        )
        .await
        .unwrap()
    }

    /// An endpoint as it is now.
    pub async fn endpoint(&self, endpoint: &Endpoint) -> Stored<Endpoint> {
        endpoints::get(&self.gateway.context(), &Caller::admin("test"), &endpoint.tenant, &endpoint.id).await.unwrap()
    }

    /// Publishes a message whose payload is made from its id.
    pub async fn publish(&self, tenant: &str, id: &str, event_type: &str) -> Published {
        let payload = serde_json::json!({"id": id}).to_string();
        publish_one(&self.gateway, tenant, id, event_type, &payload).await.unwrap()
    }

    /// A message and its deliveries.
    pub async fn message(&self, tenant: &str, id: &str) -> (Event, Vec<Delivery>) {
        let key = WebhookId::of(OUTBOUND_SOURCE, id, Some(tenant));
        let found = self.gateway.table.event_with_deliveries(&key, usize::MAX).await.unwrap();
        let (event, deliveries) = found.unwrap_or_else(|| panic!("{tenant} has no message {id}"));
        (event.into_inner(), deliveries.into_iter().map(Stored::into_inner).collect())
    }

    /// The state of each of a message's deliveries.
    pub async fn message_states(&self, tenant: &str, id: &str) -> Vec<&'static str> {
        self.message(tenant, id).await.1.iter().map(|delivery| delivery.state.name()).collect()
    }
}
