//! Tenants' endpoints: creating, finding, changing and deleting them, and rotating their keys.

mod requests;
mod views;

use axum::extract::State;
use axum::{Extension, Json};
use hookhaven_gateway::operate::Operations;
use hookhaven_gateway::outbound::endpoints;
use hookhaven_gateway::outbound::lists::{self, EndpointFilter};
use hookhaven_gateway::page::{Page, Paging};
use hookhaven_gateway::{Caller, Permission};
use hookhaven_model::{EndpointId, Tenant};
use http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::extract::{Idempotent, JsonBody, Listed, Path, Query};
use crate::problem::{Problem, Reply};
use crate::routes::Routes;
pub use requests::{EndpointChange, NewEndpoint, Rotation};
use views::{EndpointPage, view, with_missed, with_secret};
pub use views::{EndpointView, KeyedEndpoint};

pub(super) fn routes(routes: &mut Routes) {
    routes.add_for_tenant(Permission::ManageEndpoints, routes!(create_endpoint));
    routes.add_for_tenant(Permission::Read, routes!(list_endpoints));
    routes.add(Permission::Read, routes!(list_all_endpoints));
    routes.add_for_tenant(Permission::Read, routes!(get_endpoint));
    routes.add_for_tenant(Permission::ManageEndpoints, routes!(change_endpoint));
    routes.add_for_tenant(Permission::ManageEndpoints, routes!(delete_endpoint));
    routes.add_for_tenant(Permission::ManageEndpoints, routes!(rotate_endpoint));
}

/// The path of one endpoint.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct EndpointPath {
    #[param(value_type = String)]
    pub tenant: Tenant,
    #[param(value_type = String)]
    pub endpoint: EndpointId,
}

/// Which page of a tenant's endpoints is wanted.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TenantPaging {
    /// The most items wanted: 50 by default, and up to 250.
    limit: Option<usize>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    cursor: Option<EndpointId>,
}

/// Create an endpoint
#[utoipa::path(
    post, path = "/tenants/{tenant}/endpoints", tag = "endpoints", params(("tenant" = String, Path), Idempotent),
    request_body = NewEndpoint,
    responses((status = CREATED, description = "The endpoint and its secret", body = KeyedEndpoint))
)]
async fn create_endpoint(
    State(Operations { context, secrets, endpoint_network, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(tenant): Path<Tenant>,
    Idempotent(key): Idempotent,
    JsonBody(new): JsonBody<NewEndpoint>,
) -> Result<(StatusCode, Json<KeyedEndpoint>), Problem> {
    let keyed = endpoints::create(&context, &secrets, &*endpoint_network, &caller, &tenant, new.read(key)?).await?;
    Ok((StatusCode::CREATED, Json(with_secret(keyed, &caller, context.clock.now()))))
}

/// List a tenant's endpoints
///
/// They come in the order of their ids. A tenant that the gateway has never heard of has none.
#[utoipa::path(
    get, path = "/tenants/{tenant}/endpoints", tag = "endpoints", params(("tenant" = String, Path), TenantPaging),
    responses((status = OK, description = "A page of endpoints", body = EndpointPage))
)]
async fn list_endpoints(
    State(Operations { context, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(tenant): Path<Tenant>,
    Query(paging): Query<TenantPaging>,
) -> Reply<EndpointPage> {
    let (found, next) = lists::endpoints_of(&context, &caller, &tenant, paging.cursor.as_ref(), paging.limit).await?;
    let items = with_missed(&context, &caller, found).await?;
    Ok(Json(EndpointPage { items, next: next.map(|id| id.to_string()) }))
}

/// List every tenant's endpoints
#[utoipa::path(
    get, path = "/endpoints", tag = "endpoints", params(EndpointFilter, Paging),
    responses((status = OK, description = "A page of endpoints", body = Page<EndpointView>))
)]
async fn list_all_endpoints(
    State(Operations { context, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Listed(filter, paging): Listed<EndpointFilter>,
) -> Reply<Page<EndpointView>> {
    let page = lists::all_endpoints(&context, &caller, &filter, &paging).await?;
    let Page { items, next, examined, searched_back_to, unreadable } = page;
    Ok(Json(Page { items: with_missed(&context, &caller, items).await?, next, examined, searched_back_to, unreadable }))
}

/// Get an endpoint
#[utoipa::path(
    get, path = "/tenants/{tenant}/endpoints/{endpoint}", tag = "endpoints", params(EndpointPath),
    responses((status = OK, description = "The endpoint", body = EndpointView))
)]
async fn get_endpoint(
    State(Operations { context, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(EndpointPath { tenant, endpoint }): Path<EndpointPath>,
) -> Reply<EndpointView> {
    let found = endpoints::get(&context, &caller, &tenant, &endpoint).await?;
    Ok(Json(with_missed(&context, &caller, vec![found.into_inner()]).await?.remove(0)))
}

/// Change, disable or enable an endpoint
#[utoipa::path(
    patch, path = "/tenants/{tenant}/endpoints/{endpoint}", tag = "endpoints", params(EndpointPath),
    request_body = EndpointChange,
    responses((status = OK, description = "The endpoint as it is now", body = EndpointView))
)]
async fn change_endpoint(
    State(Operations { context, secrets, endpoint_network, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(EndpointPath { tenant, endpoint }): Path<EndpointPath>,
    JsonBody(change): JsonBody<EndpointChange>,
) -> Reply<EndpointView> {
    let changed =
        endpoints::change(&context, &secrets, &*endpoint_network, &caller, &tenant, &endpoint, &change.read()).await?;
    Ok(Json(view(&changed, &caller, context.clock.now())))
}

/// Delete an endpoint
///
/// Its keys go with it, and its pending deliveries are superseded.
#[utoipa::path(
    delete, path = "/tenants/{tenant}/endpoints/{endpoint}", tag = "endpoints", params(EndpointPath),
    responses((status = OK, description = "The endpoint as it was", body = EndpointView))
)]
async fn delete_endpoint(
    State(Operations { context, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(EndpointPath { tenant, endpoint }): Path<EndpointPath>,
) -> Reply<EndpointView> {
    Ok(Json(view(&endpoints::delete(&context, &caller, &tenant, &endpoint).await?, &caller, context.clock.now())))
}

/// Give an endpoint a new key
///
/// During the overlap, each request carries a signature by the new key and one by the old.
#[utoipa::path(
    post, path = "/tenants/{tenant}/endpoints/{endpoint}/rotate", tag = "endpoints", params(EndpointPath, Idempotent),
    request_body = Rotation,
    responses((status = OK, description = "The endpoint and its new secret", body = KeyedEndpoint))
)]
async fn rotate_endpoint(
    State(Operations { context, secrets, .. }): State<Operations>,
    Extension(caller): Extension<Caller>,
    Path(EndpointPath { tenant, endpoint }): Path<EndpointPath>,
    Idempotent(key): Idempotent,
    JsonBody(rotation): JsonBody<Rotation>,
) -> Reply<KeyedEndpoint> {
    let keyed = endpoints::rotate(&context, &secrets, &caller, &tenant, &endpoint, rotation.read(key)?).await?;
    Ok(Json(with_secret(keyed, &caller, context.clock.now())))
}
