//! Hookhaven's flows: the code that Lambda and local mode both run.
//!
//! ```text
//! vendor ─▶ intake ─▶ table ◀── sweeper
//!             │         ▲          │
//!             └▶ queue ─┼─◀────────┘
//!                  ▼    │
//!                processor ─▶ destinations
//!                  └────────▶ dead-letter queue
//! ```
//!
//! The table is the truth, and a queue message is only a hint. Unfinished work is in an index from the write that creates
//! it to the write that finishes it, so a lost message costs time and never an event.
//!
//! The supported library API is [`Handlers`], [`HandlerEvent`] and [`Outcome`]. The rest is public for Hookhaven's own
//! crates, and may change in any release.

mod caller;
mod context;
pub mod delivery;
mod error;
mod events;
mod finding;
pub mod inbound;
pub mod operate;
pub mod outbound;
pub mod page;
pub mod sweeper;

pub use caller::{Caller, Permission, Role};
pub use context::Context;
pub use delivery::destinations::Adapters;
pub use delivery::destinations::handler::{HandlerEvent, Handlers, Outcome};
pub use error::{OperationError, OperationResult};
