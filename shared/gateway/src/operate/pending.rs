//! Retries or cancels pending deliveries, a step at a time. The steps and their replies are those of a replay.

use std::time::Duration;

use hookhaven_config::OUTBOUND_SOURCE;
use hookhaven_model::{Delivery, Event, HistoryAction, Message};
use hookhaven_services::concurrency::run_all;
use hookhaven_services::error::Result;
use hookhaven_services::queue::Queue;
use hookhaven_services::store::{Hit, Key, Listing, Stored};
use hookhaven_services::telemetry::Line;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::activity::{self, Action};
use super::filter::Filter;
use super::records::{EventRecords, EventState};
use super::replay::{ReplayId, ReplayStep, Skip, Tally};
use super::{events, stats};
use crate::events::enqueue;
use crate::page::{Candidates, Cursor, Page, Paging};
use crate::{Caller, Context, OperationError, OperationResult, Permission};

const AT_ONCE: usize = 32;

/// One step of a retry or a cancellation.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PendingRequest {
    /// Which deliveries. Those to customers' endpoints are left alone unless it has `tenant`, `id`, the source
    /// `outbound` or an endpoint's id.
    pub filter: Filter,
    /// Without a filter, a cancellation that lacks this gets 400.
    pub all: bool,
    /// Only count.
    pub dry_run: bool,
    /// The `replay_id` of an earlier step or dry run. Without it, this is a new request.
    #[schema(value_type = Option<String>)]
    pub replay_id: Option<ReplayId>,
    /// The most events, or deliveries, for this step: 50 by default, and up to 250.
    pub limit: Option<usize>,
    /// The `next` of the step before.
    #[schema(value_type = Option<String>)]
    pub cursor: Option<Cursor>,
}

/// Makes deliveries that wait for a retry due now. The attempt that follows does not count against the schedule.
pub async fn retry(
    context: &Context,
    queue: &dyn Queue,
    caller: &Caller,
    request: PendingRequest,
) -> OperationResult<ReplayStep> {
    caller.require(Permission::Operate)?;
    let mut changed = Vec::new();
    let step = step(context, caller, Change::Retry, request, &mut changed).await;
    let messages: Vec<_> = changed.iter().map(Message::attempt).collect();
    enqueue(context, queue, &messages, Duration::ZERO).await;
    step
}

/// Ends pending deliveries. An attempt that is on its way may still arrive. A forced replay starts them again.
pub async fn cancel(context: &Context, caller: &Caller, request: PendingRequest) -> OperationResult<ReplayStep> {
    caller.require(Permission::Operate)?;
    let any_state = Filter { state: None, ..request.filter.clone() };
    if any_state.is_empty(request.replay_id.as_ref().map_or(context.clock.now(), |id| id.at)) && !request.all {
        return Err(OperationError::invalid(
            "this would cancel every pending delivery. Give a `filter` or `all: true`",
        ));
    }
    step(context, caller, Change::Cancel, request, &mut Vec::new()).await
}

#[derive(Clone, Copy)]
enum Change {
    Retry,
    Cancel,
}

/// An event's time of arrival, and some of its deliveries.
type Found = (Timestamp, Vec<Stored<Delivery>>);

/// It adds each delivery that it has changed to `changed`, also if it fails on another.
async fn step(
    context: &Context,
    caller: &Caller,
    change: Change,
    request: PendingRequest,
    changed: &mut Vec<Delivery>,
) -> OperationResult<ReplayStep> {
    let PendingRequest { filter, dry_run, replay_id, limit, cursor, .. } = request;
    let replay_id = replay_id.unwrap_or_else(|| ReplayId::new(context.clock.now()));
    let filter = filter.checked(context).await?;
    filter.check_destination(&context.config)?;
    if filter.state.is_some_and(|state| state != EventState::Pending) {
        return Err(OperationError::invalid(
            "only pending deliveries can be retried or cancelled, so leave out `state`",
        ));
    }
    let (action, stage) = match change {
        Change::Retry => (Action::Retry, "retried"),
        Change::Cancel => (Action::Cancel, "cancelled"),
    };
    let logged = filter.change(action).step_of(&replay_id);
    // An event that is named has arrived, even if its intake's clock is ahead of this one.
    let filter = if filter.id.is_some() { filter } else { filter.no_later_than(replay_id.at) };
    let filter = Filter { state: Some(EventState::Pending), ..filter };
    let page = find(context, &filter, &Paging::step(limit, cursor)).await?;

    let (mut tally, mut chosen, id) = (Tally::default(), Vec::new(), replay_id.to_string());
    for found in page.items {
        let Ok((received_at, deliveries)) = found else {
            tally.skip(Skip::Unreadable, 1);
            continue;
        };
        for delivery in deliveries.into_iter().filter(|delivery| filter.takes_delivery(delivery)) {
            match change {
                _ if delivery.source == OUTBOUND_SOURCE && !filter.names_messages() => tally.skip(Skip::Outbound, 1),
                // An earlier step has moved it to a place in the index that is still ahead.
                Change::Retry if delivery.was_replayed_by(&id) => {}
                Change::Retry if delivery.is_held() => tally.skip(Skip::Held, 1),
                Change::Retry if delivery.brought_forward(context.moment(), &id).is_none() => tally.skip(Skip::Due, 1),
                _ => chosen.push((received_at, delivery)),
            }
        }
    }
    if dry_run {
        chosen.iter().for_each(|(_, delivery)| tally.start(delivery.target.name(), "pending", 1));
        return Ok(ReplayStep { replay_id, tally, total: 0, next: page.next });
    }

    let entry = activity::begin(context, caller, logged).await?;
    let (moment, key) = (context.moment(), Some(caller.name()));
    let next = |delivery: &Delivery| {
        let (next, action) = match change {
            Change::Retry => (delivery.brought_forward(moment, &id)?, HistoryAction::Retried),
            Change::Cancel => (delivery.cancelled(moment.now, "cancelled on request")?, HistoryAction::Cancelled),
        };
        Some(next.noted(action, key, moment.now))
    };
    let results = run_all(AT_ONCE, chosen.iter_mut().map(|(_, delivery)| context.table.modify(delivery, next))).await;
    let (mut failure, mut times) = (None, Vec::new());
    for ((received_at, delivery), result) in chosen.into_iter().zip(results) {
        match result {
            Ok(true) => {
                context.log.write(Line::delivery(stage, &delivery));
                tally.start(delivery.target.name(), "pending", 1);
                times.push(received_at);
                changed.push(delivery.into_inner());
            }
            Ok(false) => tally.skip(if delivery.pending().is_some() { Skip::Due } else { Skip::Finished }, 1),
            Err(error) => failure = Some(error),
        }
    }
    let total = entry.finish(tally.started).await;
    stats::recount(context, times).await;
    match failure {
        Some(error) => Err(error.into()),
        None => Ok(ReplayStep { replay_id, tally, total, next: page.next }),
    }
}

/// A request about one event, customer or tenant goes through their events. Any other goes through the index of
/// unfinished work, and so costs no more for all that has been delivered.
async fn find(context: &Context, filter: &Filter, paging: &Paging) -> OperationResult<Page<Result<Found>>> {
    if filter.names_messages() || filter.search.is_some() {
        let of_event = |records: EventRecords| (records.event.received_at, records.deliveries);
        return Ok(events::find(context, filter, paging).await?.map(|records| records.map(of_event)));
    }
    let held = match &filter.destination {
        Some(name) => vec![Listing::held(name)],
        None => context.config.destinations.keys().map(|name| Listing::held(name)).collect(),
    };
    let search = paging.search([vec![Listing::due()], held].concat())?;
    let is_wanted = |hit: &Hit| hit.key.target().is_some_and(|target| filter.takes_target(&target));
    let read = |hit: Hit| async move {
        let Some(delivery) = context.table.get::<Delivery>(&hit.key).await? else { return Ok(None) };
        let event = context.table.get::<Event>(&Key::event(&delivery.webhook_id)).await?;
        let event = event.filter(|event| filter.takes_event(event) && filter.takes_time(event.received_at));
        Ok(event.map(|event| (event.received_at, vec![delivery])))
    };
    Ok(Candidates::sift(context, &search, is_wanted).await?.read(search.limit, read, |_| 1).await?)
}
