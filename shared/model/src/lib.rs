//! What the gateway stores and queues, and the plain functions that change it.
//!
//! The serialised form of these types is the storage format. A field may be added if it has a default. Any other change
//! needs a new [`FORMAT`] and a migration.

mod admission;
mod delivery;
mod endpoint;
mod event;
mod event_changes;
mod ids;
mod message;
pub mod random;
mod replacement;
pub mod retry;
pub mod routing;
#[cfg(test)]
mod samples;
pub mod search;
mod slowdown;
mod subject;
mod task;
mod tenant;
pub mod text;
pub mod time;
pub mod version;
mod waiting;

pub use admission::{Admission, Capacity, Deaths, Lane, LaneFields, LaneId, Limits, Pause, Recent, Release, Share};
pub use delivery::{
    Attempt, AttemptResult, Delivery, DeliveryFields, Ending, HistoryAction, HistoryEntry, Pending, State, Tracking,
};
pub use endpoint::{
    Disabled, DisabledReason, Endpoint, Failing, Failure, IdempotentRequest, Notice, OldKey, SigningKey,
};
pub use event::{Body, Event, EventFields, Origin, Routing, fields_of_request, header_map};
pub use ids::{QueueKind, Target, WebhookId, id_scope};
pub use message::{DeadLetter, DecodeError, Message, Payload};
pub use slowdown::Slowdown;
pub use subject::Subject;
pub use task::{RecoveryStep, ReleaseTurn, Task, WakeRange};
pub use tenant::{EndpointId, Tenant};
pub use waiting::{Lease, Moment, Wake};

/// The version that every record and message carries.
pub const FORMAT: u32 = 1;

/// For `skip_serializing_if`, so that a field at its default takes no room in the table.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
