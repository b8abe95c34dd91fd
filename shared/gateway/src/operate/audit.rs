//! The audit: checks against the table that every accepted event has ended visibly, or is still on its way.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_model::{Delivery, Event, Lane, LaneId, Moment, Routing, State, Tracking, WebhookId};
use hookhaven_services::concurrency::try_run_all;
use hookhaven_services::error::{Error, Result, chain};
use hookhaven_services::store::{Hit, Listing, Position, Search};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::filter::Filter;
use crate::inbound::silence::every_source;
use crate::sweeper::Heartbeat;
use crate::{Caller, Context, OperationResult, Permission};

/// How long one step goes on beginning pages.
const STEP_TIME: Duration = Duration::from_secs(10);
const PAGE: usize = 250;
const AT_ONCE: usize = 32;
/// A step begins no page once it has this many problems to list.
const MOST_LISTED: usize = 1_000;

/// Where an event stands. One with several deliveries has the last of their standings in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Superseded,
    Delivered,
    Cancelled,
    Duplicate,
    /// Its source ignores the type, or nothing that takes the type wanted it.
    Ignored,
    /// A batch, whose items are counted as events of their own.
    Split,
    Pending,
    Dead,
    Unrouted,
    Overdue,
    Unaccounted,
}

impl Standing {
    /// Every standing.
    pub const ALL: [Self; 11] = {
        use Standing::*;
        [Superseded, Delivered, Cancelled, Duplicate, Ignored, Split, Pending, Dead, Unrouted, Overdue, Unaccounted]
    };
}

/// An event that is overdue or unaccounted for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuditProblem {
    pub standing: Standing,
    pub webhook_id: String,
    /// Source and id are absent if the event's record cannot be read.
    pub source: Option<String>,
    pub id: Option<String>,
    pub reason: String,
}

/// The events to account for, by when they were accepted.
#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// By default all, with published messages and the sources that have left the config.
    pub source: Option<String>,
    pub since: Timestamp,
    pub until: Timestamp,
    /// The `next` of the step before.
    #[param(value_type = Option<String>)]
    pub cursor: Option<Position>,
}

/// What one step of an audit found.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditStep {
    /// Events by standing.
    pub counts: BTreeMap<Standing, u64>,
    pub problems: Vec<AuditProblem>,
    /// The `cursor` of the next step, or null at the end.
    #[schema(value_type = Option<String>)]
    pub next: Option<Position>,
}

/// One step of accounting for the period's events, oldest first.
pub async fn audit(context: &Context, caller: &Caller, period: Period) -> OperationResult<AuditStep> {
    caller.require(Permission::Read)?;
    let stop_at = context.clock.now() + STEP_TIME;
    let filter =
        Filter { source: period.source, since: Some(period.since), until: Some(period.until), ..Filter::default() };
    let sources = match filter.checked(context).await?.source {
        Some(source) => [source].into(),
        None => every_source(context).await?,
    };
    let mut search = Search {
        listings: sources.iter().map(|source| Listing::events(source)).collect(),
        since: Some(period.since),
        until: Some(period.until),
        newest_first: false,
        after: period.cursor,
        limit: PAGE,
    };
    let mut step = AuditStep::default();
    loop {
        let page = context.table.search(&search).await?;
        let findings = try_run_all(AT_ONCE, page.hits.iter().map(|hit| examine(context, hit))).await?;
        for finding in findings.into_iter().flatten() {
            *step.counts.entry(finding.standing).or_default() += 1;
            if finding.standing >= Standing::Overdue {
                step.problems.push(finding);
            }
        }
        if page.next.is_none() || context.clock.now() >= stop_at || step.problems.len() >= MOST_LISTED {
            return Ok(AuditStep { next: page.next, ..step });
        }
        search.after = page.next;
    }
}

/// An event's standing, unless it has expired, and DynamoDB may be deleting its records one by one.
async fn examine(context: &Context, hit: &Hit) -> Result<Option<AuditProblem>> {
    let finding = |(standing, reason), event: Option<&Event>| AuditProblem {
        standing,
        webhook_id: hit.key.pk.clone(),
        source: event.map(|event| event.source.clone()),
        id: event.map(|event| event.id.clone()),
        reason,
    };
    let id = hit.key.pk.parse::<WebhookId>().map_err(|error| Error::unreadable("an event's key", error))?;
    let (event, deliveries) = match context.table.event_with_deliveries(&id, usize::MAX).await {
        Ok(Some(found)) => found,
        Ok(None) => return Ok(None),
        Err(error @ (Error::Unreadable { .. } | Error::NewerFormat { .. })) => {
            return Ok(Some(finding((Standing::Unaccounted, chain(&error)), None)));
        }
        Err(error) => return Err(error),
    };
    let moment = context.moment();
    let mut standings = vec![of_routing(&event, deliveries.len(), moment.now)];
    for delivery in &deliveries {
        // The sweeper looks for held deliveries only where there is a lane.
        let is_forgotten = delivery.is_held() && !context.table.get_or(Lane::of(&LaneId::of(delivery))).await?.exists();
        standings.push(Some(of_delivery(&event, delivery, is_forgotten, moment)));
    }
    let has_expired = event.expires_at <= moment.now && deliveries.iter().all(|delivery| delivery.pending().is_none());
    let worst = standings.into_iter().flatten().max().filter(|_| event.is_pending() || !has_expired);
    Ok(worst.map(|worst| finding(worst, Some(&event))))
}

/// What the event's own record says, if its deliveries do not say it all.
fn of_routing(event: &Event, deliveries: usize, now: Timestamp) -> Option<(Standing, String)> {
    let standing = match event.routing {
        Routing::Pending(_) if event.received_at + Heartbeat::GRACE < now => {
            return Some((Standing::Overdue, format!("it has waited to be routed since {:.0}", event.received_at)));
        }
        Routing::Routed | Routing::Unrouted if deliveries == 0 => {
            return Some((Standing::Unaccounted, "its routing has ended, and it has no delivery".into()));
        }
        Routing::Routed => return None,
        Routing::Pending(_) => Standing::Pending,
        Routing::Ignored => Standing::Ignored,
        Routing::Unrouted => Standing::Unrouted,
        Routing::Duplicate(_) => Standing::Duplicate,
        Routing::Split(_) => Standing::Split,
    };
    Some((standing, String::new()))
}

fn of_delivery(event: &Event, delivery: &Delivery, is_forgotten: bool, moment: Moment) -> (Standing, String) {
    let pending = match &delivery.state {
        State::Pending(pending) => pending,
        State::Delivered { .. } => return (Standing::Delivered, String::new()),
        State::Superseded { .. } => return (Standing::Superseded, String::new()),
        State::Cancelled { .. } => return (Standing::Cancelled, String::new()),
        State::Dead { .. } => return (Standing::Dead, String::new()),
    };
    let to = delivery.target.name();
    // A held delivery waits for its destination, which is no fault of the gateway's until it should have ended.
    let due_at = if pending.tracking == Tracking::Held { delivery.gives_up_at() } else { pending.due_at };
    if is_forgotten || (delivery.needs_its_event() && !event.is_pending()) {
        (Standing::Unaccounted, format!("its delivery to {to} is pending, and nothing will wake it"))
    } else if due_at + Heartbeat::GRACE < moment.now && delivery.ready(moment).is_some() {
        (Standing::Overdue, format!("its delivery to {to} has been due since {due_at:.0}"))
    } else {
        (Standing::Pending, String::new())
    }
}
