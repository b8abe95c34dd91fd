//! Creates, changes and deletes endpoints, and rotates their keys.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_model::time::days;
use hookhaven_model::{Endpoint, EndpointId, Tenant};
use hookhaven_services::encryption::{Cipher, Owner};
use hookhaven_services::error::Error;
use hookhaven_services::guard::EndpointNetwork;
use hookhaven_services::secrets::Secrets;
use hookhaven_services::store::{Created, Key, Record, Stored};
use hookhaven_services::telemetry::Line;

use super::idempotency::Idempotency;
pub use super::keys::{Keyed, NewKey, Signing};
use super::settings::changed_settings;
pub use super::settings::{BasicCredentials, Settings};
use crate::operate::activity::{self, Action, Change};
use crate::{Caller, Context, OperationError, OperationResult, Permission};

/// The most endpoints that one tenant has.
const MOST_ENDPOINTS: usize = 2_000;
/// The most that a tenant can bring them to itself, since each multiplies what is sent.
const MOST_FROM_PORTAL: usize = 50;
const LONGEST_OVERLAP_DAYS: u64 = 30;
/// Each adds a signature to every request.
const MOST_OLD_KEYS: usize = 9;

/// An endpoint to create.
#[derive(Clone, Default)]
pub struct Registration {
    pub settings: Settings,
    /// By default, a random secret.
    pub key: Option<NewKey>,
    pub idempotency: Option<Idempotency>,
}

/// A new key for an endpoint.
#[derive(Debug, Clone, Default)]
pub struct KeyChange {
    /// By default, a random one of the kind that it has.
    pub key: Option<NewKey>,
    /// How long the old one signs beside it.
    pub overlap: Option<Duration>,
    pub idempotency: Option<Idempotency>,
}

/// Registers an endpoint.
pub async fn create(
    context: &Context,
    secrets: &Secrets,
    endpoint_network: &dyn EndpointNetwork,
    caller: &Caller,
    tenant: &Tenant,
    Registration { settings, key, idempotency }: Registration,
) -> OperationResult<Keyed> {
    caller.require_for(Permission::ManageEndpoints, tenant)?;
    let (cipher, now) = (Cipher::of(secrets).await?, context.clock.now());
    let id = idempotency.as_ref().map_or_else(EndpointId::random, |request| EndpointId::of(tenant, request.key()));
    let again = |found: Stored<Endpoint>| match &idempotency {
        Some(request) if request.repeats(found.created_by.as_ref())? => {
            Keyed::again(&cipher, found.into_inner(), request, now)
        }
        _ => Err(OperationError::Conflict("the endpoint's id is taken; try again".into())),
    };
    if idempotency.is_some()
        && let Some(found) = context.table.get(&Key::endpoint(tenant, &id)).await?
    {
        return again(found);
    }

    settings.check_types(&context.config.outbound.types, &[])?;
    let checked = settings.check(context, &cipher, endpoint_network, caller, (tenant, &id)).await?;
    let created_by = idempotency.as_ref().map(|request| request.record(now));
    let key = key.unwrap_or(NewKey::Random(Signing::Hmac));
    let (key, secret) = key.seal(&cipher, &Owner::endpoint(tenant, &id), created_by.clone())?;
    let plain = Endpoint {
        tenant: tenant.clone(),
        id,
        url: checked.url.clone().ok_or_else(|| OperationError::invalid("`url` is missing"))?,
        types: vec!["*".into()],
        description: None,
        contact: None,
        headers: BTreeMap::new(),
        rate: None,
        metadata: BTreeMap::new(),
        created_at: now,
        created_by,
        key,
        old_keys: Vec::new(),
        disabled: None,
        failing: None,
        slowdown: None,
        notices: Vec::new(),
    };
    let endpoint = checked.apply(&plain, now)?;
    let most = if caller.tenant_scope().is_some() { MOST_FROM_PORTAL } else { MOST_ENDPOINTS };
    if context.table.endpoint_count(tenant).await? >= most {
        return Err(OperationError::Conflict(format!("a tenant can have at most {most} endpoints")));
    }
    let entry = activity::begin(context, caller, Change::new(Action::CreateEndpoint).endpoint(&endpoint)).await?;
    let created = context.table.create(endpoint.clone()).await?;
    entry.finish(matches!(created, Created::New(_)).into()).await;
    if let Created::Exists(found) = created {
        return again(found);
    }
    context.log.write(Line::endpoint("endpoint", &endpoint).detail("created"));
    Ok(Keyed { endpoint, secret, is_repeat: false })
}

/// One of a tenant's endpoints.
pub async fn get(
    context: &Context,
    caller: &Caller,
    tenant: &Tenant,
    id: &EndpointId,
) -> OperationResult<Stored<Endpoint>> {
    caller.require_for(Permission::Read, tenant)?;
    read(context, tenant, id).await
}

/// The same, for an operation that has checked its caller.
pub(super) async fn read(context: &Context, tenant: &Tenant, id: &EndpointId) -> OperationResult<Stored<Endpoint>> {
    context.table.get(&Key::endpoint(tenant, id)).await?.ok_or_else(no_endpoint)
}

/// Changes an endpoint. Pending deliveries follow it to a new URL.
pub async fn change(
    context: &Context,
    secrets: &Secrets,
    endpoint_network: &dyn EndpointNetwork,
    caller: &Caller,
    tenant: &Tenant,
    id: &EndpointId,
    settings: &Settings,
) -> OperationResult<Endpoint> {
    caller.require_for(Permission::ManageEndpoints, tenant)?;
    let mut endpoint = read(context, tenant, id).await?;
    settings.check_types(&context.config.outbound.types, &endpoint.types)?;
    let checked = settings.check(context, &Cipher::of(secrets).await?, endpoint_network, caller, (tenant, id)).await?;
    let (action, detail) = match settings.enabled {
        Some(true) if endpoint.disabled.is_some() => (Action::EnableEndpoint, "enabled"),
        Some(false) if endpoint.disabled.is_none() => (Action::DisableEndpoint, "disabled"),
        _ => (Action::ChangeEndpoint, "changed"),
    };
    let now = context.clock.now();
    let names = changed_settings(&endpoint, &checked.apply(&endpoint, now)?);
    let entry = activity::begin(context, caller, Change::new(action).endpoint(&endpoint).details(names)).await?;
    let changed = |found: &Endpoint| checked.apply(found, now).ok().filter(|next| next != found);
    let is_changed = context.table.modify(&mut endpoint, changed).await.map_err(unless_deleted)?;
    entry.finish(is_changed.into()).await;
    // Another writer may have given it headers since it was read.
    checked.apply(&endpoint, now)?;
    if is_changed {
        context.log.write(Line::endpoint("endpoint", &endpoint).detail(detail));
    }
    Ok(endpoint.into_inner())
}

/// Gives an endpoint a new key.
pub async fn rotate(
    context: &Context,
    secrets: &Secrets,
    caller: &Caller,
    tenant: &Tenant,
    id: &EndpointId,
    KeyChange { key, overlap, idempotency }: KeyChange,
) -> OperationResult<Keyed> {
    caller.require_for(Permission::ManageEndpoints, tenant)?;
    let overlap = overlap.unwrap_or(context.config.outbound.rotation_overlap);
    if overlap > days(LONGEST_OVERLAP_DAYS) {
        return Err(OperationError::Invalid(format!("an overlap is at most {LONGEST_OVERLAP_DAYS} days")));
    }
    let mut endpoint = read(context, tenant, id).await?;
    let (cipher, now) = (Cipher::of(secrets).await?, context.clock.now());
    let key = key.unwrap_or(NewKey::Random(Signing::of(&endpoint.key)));
    let created_by = idempotency.as_ref().map(|request| request.record(now));
    let (key, secret) = key.seal(&cipher, &Owner::endpoint(tenant, id), created_by)?;
    let is_repeat = |found: &Endpoint| -> OperationResult<bool> {
        let Some(request) = &idempotency else { return Ok(false) };
        let mut keys = std::iter::once(&found.key).chain(found.old_keys.iter().map(|old| &old.key));
        keys.try_fold(false, |is_known, key| Ok(is_known | request.repeats(key.created_by.as_ref())?))
    };
    let rotated = |found: &Endpoint| {
        let next = found.rotated(key.clone(), now, now + overlap);
        let is_new = found.key != key && matches!(is_repeat(found), Ok(false));
        (is_new && next.old_keys.len() <= MOST_OLD_KEYS).then_some(next)
    };
    let entry = activity::begin(context, caller, Change::new(Action::RotateEndpoint).endpoint(&endpoint)).await?;
    context.table.modify(&mut endpoint, rotated).await.map_err(unless_deleted)?;
    let is_rotated = endpoint.key == key;
    entry.finish(is_rotated.into()).await;
    if is_rotated {
        context.log.write(Line::endpoint("endpoint", &endpoint).detail("rotated"));
        return Ok(Keyed { endpoint: endpoint.into_inner(), secret, is_repeat: false });
    }
    match &idempotency {
        Some(request) if is_repeat(&endpoint)? => Keyed::again(&cipher, endpoint.into_inner(), request, now),
        _ => Err(OperationError::Conflict(format!(
            "{MOST_OLD_KEYS} replaced keys still sign; wait for one to end, or rotate with no overlap"
        ))),
    }
}

/// Removes an endpoint and its keys, and gives it as it was. Each of its pending deliveries is superseded when it comes due.
pub async fn delete(context: &Context, caller: &Caller, tenant: &Tenant, id: &EndpointId) -> OperationResult<Endpoint> {
    caller.require_for(Permission::ManageEndpoints, tenant)?;
    let endpoint = read(context, tenant, id).await?.into_inner();
    let entry = activity::begin(context, caller, Change::new(Action::DeleteEndpoint).endpoint(&endpoint)).await?;
    context.table.delete(&endpoint.key()).await?;
    entry.finish(1).await;
    context.log.write(Line::endpoint("endpoint", &endpoint).detail("deleted"));
    Ok(endpoint)
}

fn no_endpoint() -> OperationError {
    OperationError::NotFound("this tenant has no such endpoint".into())
}

fn unless_deleted(error: Error) -> OperationError {
    if matches!(error, Error::Gone(_)) { no_endpoint() } else { error.into() }
}
