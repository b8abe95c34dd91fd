//! What went to an endpoint: the attempts that were made, and sending one message or all that it missed again.

use axum::extract::State;
use axum::{Extension, Json};
use hookhaven_gateway::operate::{EventState, Operations};
use hookhaven_gateway::outbound::{self, CatchUpRequest, CatchUpStep, lists};
use hookhaven_gateway::page::{Page, Paging};
use hookhaven_gateway::{Caller, Permission};
use hookhaven_model::{Delivery, EndpointId, Tenant, WebhookId};
use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::endpoints::EndpointPath;
use crate::extract::{Idempotent, JsonBody, Listed, Path};
use crate::problem::{Problem, Reply};
use crate::redaction::detail_for;
use crate::routes::Routes;
use crate::timeline::DeliveryDetail;

pub(super) fn routes(routes: &mut Routes) {
    routes.add_for_tenant(Permission::Read, routes!(list_endpoint_deliveries));
    routes.add_for_tenant(Permission::Read, routes!(get_endpoint_delivery));
    routes.add_for_tenant(Permission::ManageEndpoints, routes!(resend_endpoint_delivery));
    routes.add_for_tenant(Permission::ManageEndpoints, routes!(replay_endpoint));
}

/// The path of one delivery.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DeliveryPath {
    #[param(value_type = String)]
    tenant: Tenant,
    #[param(value_type = String)]
    endpoint: EndpointId,
    #[param(value_type = String)]
    webhook_id: WebhookId,
}

/// Which of an endpoint's deliveries are wanted.
#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    /// Only deliveries in this state.
    #[param(inline)]
    pub state: Option<EventState>,
}

/// A message on its way to one endpoint.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EndpointDelivery {
    pub webhook_id: String,
    pub event_id: String,
    pub event_type: String,
    pub published_at: Timestamp,
    #[serde(flatten)]
    pub delivery: DeliveryDetail,
}

/// The same, with what it carries.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EndpointMessage {
    #[serde(flatten)]
    pub delivery: EndpointDelivery,
    /// The JSON as text, byte for byte. Null if it was erased or has expired.
    pub payload: Option<String>,
}

/// What a resend did.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Resent {
    /// False if an attempt is due or running already, or if this `Idempotency-Key` has started one.
    pub started: bool,
}

/// List an endpoint's deliveries, with their attempts
#[utoipa::path(
    get, path = "/tenants/{tenant}/endpoints/{endpoint}/deliveries", tag = "endpoints",
    params(EndpointPath, DeliveryFilter, Paging),
    responses((status = OK, description = "A page of deliveries", body = Page<EndpointDelivery>))
)]
async fn list_endpoint_deliveries(
    State(Operations { context, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(EndpointPath { tenant, endpoint }): Path<EndpointPath>,
    Listed(filter, paging): Listed<DeliveryFilter>,
) -> Reply<Page<EndpointDelivery>> {
    let page = lists::deliveries(&context, &caller, &tenant, &endpoint, filter.state, &paging).await?;
    let among = page.items.len();
    Ok(Json(page.map(|(found, published_at)| view(&caller, &found, published_at, among))))
}

/// Get one message as it went to an endpoint
#[utoipa::path(
    get, path = "/tenants/{tenant}/endpoints/{endpoint}/deliveries/{webhook_id}", tag = "endpoints", params(DeliveryPath),
    responses((status = OK, description = "The delivery and its payload", body = EndpointMessage))
)]
async fn get_endpoint_delivery(
    State(Operations { context, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(DeliveryPath { tenant, endpoint, webhook_id }): Path<DeliveryPath>,
) -> Reply<EndpointMessage> {
    let (event, found, payload) = lists::delivery(&context, &caller, &tenant, &endpoint, &webhook_id).await?;
    let payload = payload.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Json(EndpointMessage { delivery: view(&caller, &found, event.received_at, 1), payload }))
}

/// Send one message to an endpoint again
///
/// It goes again even if it was delivered. One that waits for a retry is made due now.
#[utoipa::path(
    post, path = "/tenants/{tenant}/endpoints/{endpoint}/deliveries/{webhook_id}/resend", tag = "endpoints",
    params(DeliveryPath, Idempotent),
    responses((status = ACCEPTED, description = "The message is on its way", body = Resent))
)]
async fn resend_endpoint_delivery(
    State(Operations { context, queue, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(DeliveryPath { tenant, endpoint, webhook_id }): Path<DeliveryPath>,
    Idempotent(key): Idempotent,
) -> Result<(StatusCode, Json<Resent>), Problem> {
    let started = outbound::resend(&context, &*queue, &caller, &tenant, &endpoint, &webhook_id, key.as_ref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Resent { started })))
}

/// Replay what an endpoint failed to take, or missed
///
/// It sends each of the tenant's messages that the endpoint takes and has not had, and makes those that wait for a retry
/// due now. Each request does one step. Repeat it with `replay_id` and `cursor` until `next` is null.
#[utoipa::path(
    post, path = "/tenants/{tenant}/endpoints/{endpoint}/replay", tag = "endpoints", params(EndpointPath),
    request_body = CatchUpRequest,
    responses((status = OK, description = "What this step did", body = CatchUpStep))
)]
async fn replay_endpoint(
    State(Operations { context, queue, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(EndpointPath { tenant, endpoint }): Path<EndpointPath>,
    JsonBody(request): JsonBody<CatchUpRequest>,
) -> Reply<CatchUpStep> {
    Ok(Json(outbound::replay_missed(&context, &*queue, &caller, &tenant, &endpoint, request).await?))
}

fn view(caller: &Caller, found: &Delivery, published_at: Timestamp, among: usize) -> EndpointDelivery {
    EndpointDelivery {
        webhook_id: found.webhook_id.to_string(),
        event_id: found.event_id.clone(),
        event_type: found.event_type.clone(),
        published_at,
        delivery: detail_for(caller, found, among),
    }
}
