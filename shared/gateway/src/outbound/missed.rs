//! Replays what an endpoint failed to take, or was never sent because it was disabled.

use std::time::Duration;

use hookhaven_model::{Delivery, Endpoint, EndpointId, Event, HistoryAction, Message, Origin, State, Target, Tenant};
use hookhaven_services::concurrency::run_all;
use hookhaven_services::error::Result;
use hookhaven_services::queue::Queue;
use hookhaven_services::store::{Hit, Key, Listing, Search, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::allowance::CATCHING_UP;
use super::{endpoints, lists};
use crate::events::enqueue;
use crate::operate::activity::{self, Action, Change};
use crate::operate::replay::{Candidate, Replay, ReplayId, Replayed, Skip};
use crate::operate::stats;
use crate::page::Cursor;
use crate::{Caller, Context, OperationError, OperationResult, Permission};

/// How many messages one step looks at.
const PAGE: usize = 200;
const AT_ONCE: usize = 16;

/// One step of a replay of what an endpoint has not had.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CatchUpRequest {
    /// The earliest time of publishing. By default, when the endpoint was created.
    pub since: Option<Timestamp>,
    /// The latest. By default, when the replay began.
    pub until: Option<Timestamp>,
    /// Only count.
    #[serde(default)]
    pub dry_run: bool,
    /// The `replay_id` of an earlier step or dry run. Without it, this is a new replay.
    #[schema(value_type = Option<String>)]
    pub replay_id: Option<ReplayId>,
    /// The `next` of the step before.
    #[schema(value_type = Option<String>)]
    pub cursor: Option<Cursor>,
}

/// What one step of that replay did, or would do.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CatchUpStep {
    #[schema(value_type = String)]
    pub replay_id: ReplayId,
    pub started: usize,
    /// What all the steps with this `replay_id` have started, also those whose reply was lost. It is 0 in a dry run.
    #[serde(default)]
    pub total: u64,
    /// Messages that are past retention, or erased.
    pub refused: usize,
    /// The `cursor` for the next step, or null at the end.
    #[schema(value_type = Option<String>)]
    pub next: Option<Cursor>,
}

/// One step of sending the endpoint each of its tenant's messages that it takes and has not been delivered.
pub async fn replay_missed(
    context: &Context,
    queue: &dyn Queue,
    caller: &Caller,
    tenant: &Tenant,
    id: &EndpointId,
    request: CatchUpRequest,
) -> OperationResult<CatchUpStep> {
    caller.require_for(Permission::ManageEndpoints, tenant)?;
    let CatchUpRequest { since, until, dry_run, replay_id, cursor } = request;
    let replay_id = replay_id.unwrap_or_else(|| ReplayId::new(context.clock.now()));
    let until = until.map_or(replay_id.at, |until| until.min(replay_id.at));
    if since.is_some_and(|since| since > until) {
        return Err(OperationError::invalid("`since` is later than `until`, or in the future"));
    }
    let endpoint = endpoints::read(context, tenant, id).await?;
    if endpoint.disabled.is_some() && !dry_run {
        return Err(OperationError::Conflict("the endpoint is disabled; enable it first".into()));
    }
    let since = since.unwrap_or(endpoint.created_at);
    let search = Search { since: Some(since), after: cursor, ..Search::oldest(Listing::messages(tenant), PAGE) };
    let page = context.table.search(&search.until(until)).await?;

    let wanted: Vec<_> = page.hits.iter().filter(|hit| endpoint.takes(&hit.tag)).collect();
    let taken = CATCHING_UP.take(context, caller, if dry_run { 0 } else { wanted.len() }).await?;

    let name = replay_id.to_string();
    let change = Change::new(Action::Replay).endpoint(&endpoint).details([format!("what it missed since {since:.0}")]);
    let entry = if dry_run { None } else { Some(activity::begin(context, caller, change.step_of(&name)).await?) };
    let replay = Replay { context, queue, id: &name, key: caller.name(), force: false, dry_run };
    let results = run_all(AT_ONCE, wanted.iter().map(|hit| replay_one(caller, &endpoint, hit, &replay))).await;
    let (mut arrivals, mut refused) = (Vec::new(), 0);
    for (hit, result) in wanted.iter().zip(&results) {
        match result {
            Ok(Some(Replayed::Started)) => arrivals.push(hit.position.time()),
            Ok(Some(Replayed::Skipped(skip))) if skip.is_refusal() => refused += 1,
            _ => {}
        }
    }
    let started = arrivals.len();
    taken.give_back(context, wanted.len() - started).await;
    let total = match entry {
        Some(entry) => entry.finish(started as u64).await,
        None => 0,
    };
    if !dry_run {
        stats::recount(context, arrivals).await;
    }
    results.into_iter().try_for_each(|result| result.map(drop))?;
    Ok(CatchUpStep { replay_id, started, total, refused, next: page.next })
}

/// `None` if the endpoint has not missed this message.
async fn replay_one(caller: &Caller, endpoint: &Endpoint, hit: &Hit, replay: &Replay<'_>) -> Result<Option<Replayed>> {
    let Some((event, delivery)) = missed(replay.context, caller, endpoint, hit, replay.id).await? else {
        return Ok(None);
    };
    let candidate = Candidate {
        event: &event,
        target: Target::Endpoint(endpoint.id.clone()),
        found: delivery.as_ref(),
        replaces: None,
    };
    send_now(replay, &candidate).await.map(Some)
}

/// A message and its delivery, if it has one, when the endpoint has missed it and the replay `name` has not sent it.
pub(super) async fn missed(
    context: &Context,
    caller: &Caller,
    endpoint: &Endpoint,
    hit: &Hit,
    name: &str,
) -> Result<Option<(Stored<Event>, Option<Stored<Delivery>>)>> {
    let (table, target) = (&context.table, Target::Endpoint(endpoint.id.clone()));
    let Some(event) = table.get::<Event>(&hit.key).await?.filter(|event| !matches!(event.origin, Origin::Test(_)))
    else {
        return Ok(None);
    };
    let delivery = table.get::<Delivery>(&Key::delivery(&event.webhook_id, &target)).await?;
    // A tenant could otherwise get a cancelled message by adding another endpoint.
    if delivery.is_none() && caller.tenant_scope().is_some() {
        for other in table.deliveries_of(&event.webhook_id).await? {
            if lists::is_withheld(caller, &other?.into_inner()) {
                return Ok(None);
            }
        }
    }
    let is_missed = delivery.as_ref().is_none_or(|delivery| match delivery.state {
        State::Dead { .. } => !delivery.was_replayed_by(name),
        State::Pending(_) => delivery.brought_forward(context.moment(), name).is_some(),
        State::Delivered { .. } | State::Superseded { .. } | State::Cancelled { .. } => false,
    });
    Ok(is_missed.then_some((event, delivery)))
}

/// Starts a delivery again, or makes it due now if it waits for a retry.
pub(super) async fn send_now(replay: &Replay<'_>, candidate: &Candidate<'_>) -> Result<Replayed> {
    let Replay { context, queue, .. } = *replay;
    if let Some(skip) = replay.refusal(candidate) {
        return Ok(Replayed::Skipped(skip));
    }
    match candidate.found.cloned() {
        // Its next retry may be a day away, and the endpoint is back now.
        Some(mut delivery) if delivery.pending().is_some() && !replay.dry_run => {
            let moment = context.moment();
            let retried = |found: &Delivery| {
                let due_now = found.brought_forward(moment, replay.id)?;
                Some(due_now.noted(HistoryAction::Retried, Some(replay.key), moment.now))
            };
            if !context.table.modify(&mut delivery, retried).await? {
                return Ok(Replayed::Skipped(Skip::Pending));
            }
            enqueue(context, queue, &[Message::attempt(&delivery)], Duration::ZERO).await;
            Ok(Replayed::Started)
        }
        _ => replay.start(candidate).await,
    }
}
