//! An event with its deliveries, and the state that the operator sees it in.

use std::fmt;

use hookhaven_model::{Delivery, Event, Routing, State, WebhookId};
use hookhaven_services::error::Result;
use hookhaven_services::store::Stored;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Context, OperationError, OperationResult};

/// How far an event has come. A delivery has one of the first five states. `dismissed` is only for filters, where it
/// takes the dead deliveries that are off the dead list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventState {
    // An event takes the first of these that any of its deliveries has.
    Dead,
    Pending,
    Cancelled,
    Delivered,
    Superseded,
    Ignored,
    Duplicate,
    Split,
    Dismissed,
}

impl EventState {
    pub fn of(delivery: &Delivery) -> Self {
        match delivery.state {
            State::Pending(_) => Self::Pending,
            State::Delivered { .. } => Self::Delivered,
            State::Superseded { .. } => Self::Superseded,
            State::Cancelled { .. } => Self::Cancelled,
            State::Dead { .. } => Self::Dead,
        }
    }

    /// Whether a filter for this state takes a delivery.
    pub fn includes(self, delivery: &Delivery) -> bool {
        match self {
            Self::Dismissed => matches!(delivery.state, State::Dead { dismissed: true, .. }),
            _ => self == Self::of(delivery),
        }
    }
}

impl fmt::Display for EventState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An event and its deliveries, as they are stored.
pub struct EventRecords {
    pub event: Event,
    pub deliveries: Vec<Stored<Delivery>>,
}

impl EventRecords {
    pub(super) async fn read(context: &Context, id: &WebhookId) -> Result<Option<Self>> {
        let found = context.table.event_with_deliveries(id, usize::MAX).await?;
        Ok(found.map(|(event, deliveries)| Self { event: event.into_inner(), deliveries }))
    }

    /// The same, for an operation that is about this one event.
    pub(super) async fn existing(context: &Context, id: &WebhookId) -> OperationResult<Self> {
        Self::read(context, id).await?.ok_or_else(|| OperationError::NotFound(format!("there is no event {id}")))
    }

    pub fn state(&self) -> EventState {
        let of_deliveries = self.deliveries.iter().map(|delivery| EventState::of(delivery)).min();
        match (of_deliveries, &self.event.routing) {
            (Some(state), _) => state,
            (None, Routing::Pending(_)) => EventState::Pending,
            (None, Routing::Unrouted) => EventState::Dead,
            (None, Routing::Duplicate(_)) => EventState::Duplicate,
            (None, Routing::Split(_)) => EventState::Split,
            (None, Routing::Ignored | Routing::Routed) => EventState::Ignored,
        }
    }
}
