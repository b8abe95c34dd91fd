//! Sending the user's own webhooks: endpoints, the messages that are published for them, and the tenants' portal.
//!
//! A message is an event of the source `outbound` that has a tenant. From there on the processor treats it as any other.

mod allowance;
mod backlog;
mod checks;
pub mod endpoints;
mod idempotency;
mod keys;
pub mod lists;
mod missed;
pub(crate) mod notices;
pub mod outbox;
pub mod portal;
mod publish;
mod recipients;
mod resend;
mod settings;

pub use backlog::{Backlog, with_backlogs};
pub use idempotency::{Idempotency, IdempotencyKey};
pub use missed::{CatchUpRequest, CatchUpStep, replay_missed};
pub use publish::{LARGEST_PAYLOAD, NewMessage, Published, TestMessage, publish, send_test};
pub(crate) use recipients::recipients;
pub use resend::resend;
