//! The dead list: dead deliveries, and the messages that the queue's redrive policy moved.

use hookhaven_config::OUTBOUND_SOURCE;
use hookhaven_model::{Delivery, Event, HistoryAction, State};
use hookhaven_services::concurrency::run_all;
use hookhaven_services::error::{Result, if_readable};
use hookhaven_services::store::{Hit, Key, Listing, Stored};
use hookhaven_services::telemetry::Line;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::activity::{self, Action};
use super::filter::Filter;
use super::records::EventState;
use super::{events, stats};
use crate::delivery::dead_letters::Redriven;
use crate::page::{Cursor, Page, Paging, READS_AT_ONCE, gather_with_errors};
use crate::{Caller, Context, OperationError, OperationResult, Permission};

/// Something that needs the operator. For a message that cannot be read, all that names an event is null.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DeadItem {
    /// When the delivery died, or when the message was first seen.
    pub at: Timestamp,
    /// Null for a dead delivery. For a message that the redrive policy moved, the `id` to dismiss it by.
    pub message_id: Option<String>,
    pub webhook_id: Option<String>,
    pub source: Option<String>,
    pub tenant: Option<String>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub destination: Option<String>,
    pub attempt_count: Option<u32>,
    pub error: String,
}

/// One step of a dismissal.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DismissRequest {
    pub filter: Filter,
    /// Only count.
    pub dry_run: bool,
    /// The most items for this step: 50 by default, and up to 250.
    pub limit: Option<usize>,
    /// The `next` of the step before.
    #[schema(value_type = Option<String>)]
    pub cursor: Option<Cursor>,
}

/// What one step of a dismissal did.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DismissStep {
    pub dismissed: u64,
    /// What all the steps with this `until` have dismissed, also those whose reply was lost. It is 0 in a dry run.
    #[serde(default)]
    pub total: u64,
    /// The filter's `until`, or else now. Pass it on, so that what dies in the meantime is not dismissed unseen.
    pub until: Timestamp,
    /// The `cursor` for the next step, or null at the end.
    #[schema(value_type = Option<String>)]
    pub next: Option<Cursor>,
}

/// An item of the dead list, as it is stored.
pub(super) enum Dead {
    Delivery(Box<Stored<Delivery>>, DeadItem),
    Message(Stored<Redriven>, DeadItem),
}

/// One page of the dead list.
pub async fn list(
    context: &Context,
    caller: &Caller,
    filter: Filter,
    paging: &Paging,
) -> OperationResult<Page<DeadItem>> {
    caller.require(Permission::Read)?;
    let page = find(context, &filter.checked(context).await?, paging).await?.readable(context);
    Ok(page.map(|(Dead::Delivery(_, item) | Dead::Message(_, item))| item))
}

/// Takes one step's items off the dead list. A dismissed delivery stays dead, and can still be replayed.
pub async fn dismiss(context: &Context, caller: &Caller, request: DismissRequest) -> OperationResult<DismissStep> {
    caller.require(Permission::Operate)?;
    let mut filter = request.filter.checked(context).await?;
    let until = *filter.until.get_or_insert(context.clock.now());
    let paging = Paging::step(request.limit, request.cursor);
    let Page { items, next, .. } = find(context, &filter, &paging).await?.readable(context);
    if request.dry_run {
        return Ok(DismissStep { dismissed: items.len() as u64, total: 0, until, next });
    }
    let entry = activity::begin(context, caller, filter.change(Action::Dismiss).step_of(filter.name())).await?;
    let arrivals = run_all(READS_AT_ONCE, items.iter().map(|dead| arrival(context, dead))).await;
    let results = run_all(READS_AT_ONCE, items.into_iter().map(|dead| dismiss_one(context, caller, dead))).await;
    let dismissed = results.iter().filter(|result| matches!(result, Ok(true))).count() as u64;
    let total = entry.finish(dismissed).await;
    stats::recount(context, arrivals.into_iter().flatten()).await;
    results.into_iter().try_for_each(|result| result.map(drop))?;
    Ok(DismissStep { dismissed, total, until, next })
}

/// When a dead delivery's event arrived, if that can be read. It is only for the charts.
async fn arrival(context: &Context, dead: &Dead) -> Option<Timestamp> {
    let Dead::Delivery(delivery, _) = dead else { return None };
    Some(context.table.get::<Event>(&Key::event(&delivery.webhook_id)).await.ok()??.received_at)
}

/// Says whether it was still on the list.
async fn dismiss_one(context: &Context, caller: &Caller, dead: Dead) -> Result<bool> {
    match dead {
        Dead::Delivery(mut delivery, _) => {
            let (key, now) = (Some(caller.name()), context.clock.now());
            let dismissed = |found: &Delivery| Some(found.dismissed()?.noted(HistoryAction::Dismissed, key, now));
            let is_dismissed = context.table.modify(&mut *delivery, dismissed).await?;
            if is_dismissed {
                context.log.write(Line::delivery("dismissed", &delivery));
            }
            Ok(is_dismissed)
        }
        Dead::Message(mut note, _) => {
            let dismissed = |note: &Redriven| (!note.dismissed).then(|| Redriven { dismissed: true, ..note.clone() });
            context.table.modify(&mut note, dismissed).await
        }
    }
}

/// One page of the dead list, with an error in the place of each item that cannot be read.
pub(super) async fn find(context: &Context, filter: &Filter, paging: &Paging) -> OperationResult<Page<Result<Dead>>> {
    if filter.state.is_some_and(|state| state != EventState::Dead) {
        return Err(OperationError::invalid("the dead list has no other `state` than dead"));
    }
    // One event's dead deliveries are found through the event, and so however long the list is.
    let has_endpoints = filter.id.is_none() && filter.takes_source(OUTBOUND_SOURCE);
    let listings = [
        Some(Redriven::listing()),
        filter.id.is_none().then(Listing::dead),
        has_endpoints.then(Listing::dead_at_endpoints),
    ];
    let search = filter.search(paging, listings.into_iter().flatten().collect())?;
    let texts = [&filter.source, &filter.event_type, &filter.destination, &filter.id, &filter.search];
    let is_filtered = filter.tenant.is_some() || texts.iter().any(|text| text.is_some());
    let mut page = gather_with_errors(context, search, is_filtered, |hit| read(context, filter, hit), |_| 1).await?;
    if paging.cursor.is_none() {
        let deliveries = events::with_id(context, filter).await?.into_iter().flat_map(|records| records.deliveries);
        page.items.extend(deliveries.filter_map(|delivery| dead_delivery(filter, delivery)).map(Ok));
    }
    Ok(page)
}

async fn read(context: &Context, filter: &Filter, hit: Hit) -> Result<Option<Dead>> {
    let dead = match hit.key.target() {
        Some(target) if !filter.takes_target(&target) => None,
        Some(_) => context.table.get(&hit.key).await?.and_then(|delivery| dead_delivery(filter, delivery)),
        None => match context.table.get::<Redriven>(&hit.key).await? {
            Some(note) if !note.dismissed => redriven(context, filter, note).await?,
            _ => None,
        },
    };
    if filter.search.is_none() {
        return Ok(dead);
    }
    let id = match &dead {
        Some(Dead::Delivery(delivery, _)) => Some(&delivery.webhook_id),
        Some(Dead::Message(note, _)) => note.event.as_ref(),
        None => None,
    };
    let Some(id) = id else { return Ok(None) };
    let Some(event) = context.table.get::<Event>(&Key::event(id)).await? else { return Ok(None) };
    let is_found = filter.finds_in(context, &event).await?;
    Ok(dead.filter(|_| is_found))
}

fn dead_delivery(filter: &Filter, delivery: Stored<Delivery>) -> Option<Dead> {
    let State::Dead { at, error, dismissed: false } = &delivery.state else { return None };
    let item = DeadItem {
        at: *at,
        message_id: None,
        webhook_id: Some(delivery.webhook_id.to_string()),
        source: Some(delivery.source.clone()),
        tenant: delivery.tenant.as_ref().map(ToString::to_string),
        event_id: Some(delivery.event_id.clone()),
        event_type: Some(delivery.event_type.clone()),
        destination: Some(delivery.target.name().to_owned()),
        attempt_count: Some(delivery.attempts_made()),
        error: error.clone(),
    };
    (item.matches(filter) && filter.takes_tenant(delivery.tenant.as_ref()))
        .then_some(Dead::Delivery(Box::new(delivery), item))
}

async fn redriven(context: &Context, filter: &Filter, note: Stored<Redriven>) -> Result<Option<Dead>> {
    let event = match &note.event {
        // An event that cannot be read may be just why the message was moved.
        Some(id) => if_readable(context.table.get::<Event>(&Key::event(id)).await)?,
        None => None,
    };
    let item = DeadItem {
        at: note.seen_at,
        message_id: Some(note.id.clone()),
        webhook_id: note.event.as_ref().map(ToString::to_string),
        source: event.as_ref().map(|event| event.source.clone()),
        tenant: event.as_ref().and_then(|event| event.tenant.as_ref()).map(ToString::to_string),
        event_id: event.as_ref().map(|event| event.id.clone()),
        event_type: event.as_ref().map(|event| event.event_type.clone()),
        destination: note.to.as_ref().map(|target| target.name().to_owned()),
        attempt_count: None,
        error: match &note.unreadable {
            Some(text) => format!("the processor cannot read this message: {text}"),
            None => "the processor kept failing on its message; the sweeper goes on trying".to_owned(),
        },
    };
    let has_id = filter.id.is_none() || [&item.message_id, &item.webhook_id, &item.event_id].contains(&&filter.id);
    let has_tenant = filter.takes_tenant(event.as_ref().and_then(|event| event.tenant.as_ref()));
    Ok((has_id && has_tenant && item.matches(filter)).then_some(Dead::Message(note, item)))
}

impl DeadItem {
    fn matches(&self, filter: &Filter) -> bool {
        filter.takes_time(self.at)
            && filter.takes_source(self.source.as_deref().unwrap_or_default())
            && filter.takes_type(self.event_type.as_deref().unwrap_or_default())
            && (filter.destination.is_none() || filter.destination == self.destination)
    }
}
