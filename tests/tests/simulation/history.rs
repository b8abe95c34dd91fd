//! What happened in a run, in the order that it happened.

use std::time::Duration;

use bytes::Bytes;
use hookhaven_model::{Delivery, Target, WebhookId};
use jiff::Timestamp;

use crate::faults::Fault;

/// How far an instance's clock can be from the true time.
pub const MOST_SKEW: Duration = Duration::from_secs(3);
/// What a receiver's 429 asks for.
pub const RETRY_AFTER: Duration = Duration::from_secs(45);

/// Names a delivery.
pub type Route = (WebhookId, Target);

pub fn route_of(delivery: &Delivery) -> Route {
    (delivery.webhook_id.clone(), delivery.target.clone())
}

/// What the operator can ask for one delivery, or for its event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Retry,
    Cancel,
    Erase,
}

/// One invocation of one function.
pub type Invocation = u64;

/// The key and version in a body for the ordered destination.
pub fn resource_of(body: &[u8]) -> (u64, u64) {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap();
    (body["key"].as_u64().unwrap(), body["version"].as_u64().unwrap())
}

#[derive(Debug)]
pub enum Happening {
    /// A sender began to post an event, which should go to these targets.
    Posted {
        by: Invocation,
        event: WebhookId,
        body: Bytes,
        targets: Vec<Target>,
    },
    /// It got a 2xx.
    Acknowledged {
        event: WebhookId,
    },
    /// The table took that invocation's request as a refused one, body and all.
    Kept {
        by: Invocation,
    },
    /// Somebody posted this body without knowing the secret.
    Forged {
        body: Bytes,
    },
    Injected {
        by: Invocation,
        fault: Fault,
    },
    /// A crash or a stall took effect. Other work of the invocation may have gone a step further since it was injected.
    Halted {
        by: Invocation,
    },
    /// The table took a write of a delivery.
    Written {
        by: Invocation,
        at: Timestamp,
        revision: String,
        delivery: Box<Delivery>,
    },
    /// The writer was shown that this write had landed.
    Answered {
        revision: String,
    },
    /// A request left the gateway.
    Started {
        by: Invocation,
        route: Route,
        attempt: u32,
        body: Bytes,
    },
    /// The receiver acted on it, and answered 200.
    Taken {
        route: Route,
        attempt: u32,
    },
    /// The gateway stopped waiting for it.
    Ended {
        route: Route,
        attempt: u32,
        is_answered: bool,
    },
    /// The dead-letter queue took a letter.
    Lettered {
        route: Route,
        generation: u32,
    },
    /// The table took a write of an event without its content. No invocation after `latest` had begun.
    Erased {
        event: WebhookId,
        latest: Invocation,
    },
    /// The operator gave a command.
    Commanded {
        by: Invocation,
        command: Command,
        route: Route,
    },
    /// The gateway answered that it was carried out.
    Confirmed {
        at: Timestamp,
        command: Command,
        route: Route,
    },
    /// The operator asked to retry all that waits for a destination.
    RetryAllAsked {
        by: Invocation,
    },
    /// The operator asked for a replay, or moved a letter back.
    ReplayAsked {
        route: Route,
    },
}
