//! Finds the endpoints that post to a source. Their settings say which of the account's events the source should have.
//!
//! The v2 list of event destinations has every endpoint. The v1 list has the snapshot endpoints alone, and stands in
//! where the key or the account has no access to v2.

use hookhaven_config::ReconcileWith;
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::endpoint::{Endpoint, V1, V2};
use super::list::{List, list};
use crate::inbound::reconcile::client::Client;
use crate::inbound::reconcile::outcome::Stop;
use crate::inbound::reconcile::pass::Pass;
use crate::inbound::reconcile::run::Run;

/// Stripe allows an account 16 endpoints, so this is only a guard against a list without end.
const MOST_PAGES: usize = 20;

/// The endpoints that post to the run's source. There is at least one.
pub(super) async fn endpoints_of_source<'a>(run: &'a Run<'_>, pass: &mut Pass) -> Result<&'a [Endpoint], Stop> {
    let endpoints = run.stripe_endpoints.get_or_try_init(|| find(run, &pass.endpoints)).await?;
    pass.endpoints = endpoints.iter().map(|endpoint| endpoint.id.clone()).collect();
    for Endpoint { id, .. } in endpoints.iter().filter(|endpoint| !endpoint.is_enabled) {
        pass.warnings.add(format!("The endpoint {id} is disabled at Stripe, so only reconciliation brings its events"));
    }
    Ok(endpoints)
}

/// `known` are the ids of the endpoints that an earlier run found.
async fn find(run: &Run<'_>, known: &[String]) -> Result<Vec<Endpoint>, Stop> {
    let (ids, needs_v2) = match &run.settings.vendor {
        ReconcileWith::Stripe { endpoints, thin } => (endpoints.as_slice(), *thin),
        _ => (&[][..], false),
    };
    let (client, path) = (Client::new(run).await?, format!("/in/{}", run.source.name));
    let is_ours =
        |one: &Endpoint| if ids.is_empty() { one.names_source(&run.source.name) } else { ids.contains(&one.id) };
    let absent = |found: &[Endpoint]| ids.iter().find(|id| !found.iter().any(|one| one.id == **id));

    let v2 = read_all::<V2>(run, &client, "v2/core/event_destinations", &[("include[0]", "webhook_endpoint.url")]);
    let (mut found, v2_refusal) = match v2.await? {
        Ok(all) => (all, None),
        Err(refusal) if needs_v2 => return Err(refusal),
        Err(refusal) => (Vec::new(), Some(refusal)),
    };
    let moved_among = |all: &[Endpoint]| all.iter().find(|one| known.contains(&one.id)).map(|one| one.id.clone());
    let mut moved = moved_among(&found);
    found.retain(is_ours);
    if found.is_empty() || absent(&found).is_some() {
        match read_all::<V1>(run, &client, "v1/webhook_endpoints", &[]).await? {
            Ok(mut more) => {
                moved = moved.or_else(|| moved_among(&more));
                more.retain(|one| is_ours(one) && !found.iter().any(|known| known.id == one.id));
                found.append(&mut more);
            }
            Err(refusal) if v2_refusal.is_some() => return Err(refusal),
            Err(_) => {}
        }
    }

    let key = &run.api.key;
    let hint = if v2_refusal.is_some() { ". For a thin endpoint, let the key read Event Destinations" } else { "" };
    if let Some(id) = absent(&found) {
        let fix = "Check `reconcile.endpoint`, and that the key is of the endpoint's account and mode";
        return Err(Stop::Failed(format!("Stripe shows {key} no endpoint {id}. {fix}{hint}")));
    }
    if found.is_empty() {
        let fix = "Point one at this source, or set `reconcile.endpoint` to the id of the one that reaches it";
        return Err(match moved {
            Some(id) => Stop::EndpointMoved(format!("the URL of the endpoint {id} no longer ends in {path}. {fix}")),
            None => Stop::NoEndpoint(format!("Stripe shows {key} no endpoint whose URL ends in {path}. {fix}{hint}")),
        });
    }
    if ids.is_empty() && found.iter().any(|one| one.address() != found[0].address()) {
        let each: Vec<_> = found.iter().map(|one| format!("{} at {}", one.id, one.address())).collect();
        let fix = "Set `reconcile.endpoint` to the id of this gateway's";
        return Err(Stop::Failed(format!("several endpoints end in {path}: {}. {fix}", client.safe(&each.join(", ")))));
    }
    usable(found)
}

/// Stripe disables an endpoint that keeps failing, which is when reconciliation matters most. So a disabled one is left
/// out only where an enabled one has taken its place.
fn usable(found: Vec<Endpoint>) -> Result<Vec<Endpoint>, Stop> {
    let has_successor = |old: &Endpoint| found.iter().any(|new| new.succeeds(old));
    let usable: Vec<_> = found.iter().filter(|one| one.is_enabled || !has_successor(one)).cloned().collect();
    match usable.iter().find(|one| one.is_for_organization()) {
        Some(Endpoint { id, .. }) => Err(Stop::Failed(format!(
            "{id} is sent a whole organization's events, which cannot be reconciled. Give each account a source of its own"
        ))),
        None => Ok(usable),
    }
}

/// Every endpoint in one list, or Stripe's refusal to show that list.
async fn read_all<T: DeserializeOwned + Into<Endpoint>>(
    run: &Run<'_>,
    client: &Client<'_>,
    path: &str,
    filters: &[(&str, &str)],
) -> Result<Result<Vec<Endpoint>, Stop>, Stop> {
    let (mut all, mut next) = (Vec::new(), None::<String>);
    for _ in 0..MOST_PAGES {
        let call = list(client, path, filters, next.as_deref())?;
        let answer = client.exchange(&call).await?;
        if answer.status == StatusCode::FORBIDDEN {
            let fix = "In Stripe's dashboard, give it read access to Webhook Endpoints and Event Destinations";
            return Ok(Err(Stop::Failed(format!("{} may not list the account's endpoints. {fix}", run.api.key))));
        }
        let page: List = match client.successful(&call, answer) {
            Ok(answer) => client.parse(&answer.body)?,
            Err(refusal) => return Ok(Err(refusal)),
        };
        for row in &page.data {
            all.push(client.parse::<T>(row.get().as_bytes())?.into());
        }
        next = page.next_page()?;
        if next.is_none() {
            return Ok(Ok(all));
        }
    }
    Err(Stop::Failed(format!("Stripe's list of endpoints did not end within {MOST_PAGES} pages")))
}
