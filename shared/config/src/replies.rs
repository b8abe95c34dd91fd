//! What a source does with the requests whose sender reads the reply.

use std::time::Duration;

use crate::patterns::TypePatterns;

/// A source's `reply_from`.
#[derive(Debug, Clone)]
pub enum Replies {
    /// The handler's reply is dropped, and `status` warns of it.
    Unset,
    /// The handler's reply is dropped on purpose.
    Dropped,
    Relayed(Relay),
}

/// Whose reply goes back to the sender, for which requests, and by when.
#[derive(Debug, Clone)]
pub struct Relay {
    /// The name of an HTTP destination that takes the source.
    pub destination: String,
    /// Without these, the vendor's own rule picks the requests.
    pub types: Option<TypePatterns>,
    /// How long after a request's arrival the sender gets its usual success instead.
    pub within: Duration,
}

impl Replies {
    pub fn relay(&self) -> Option<&Relay> {
        match self {
            Self::Relayed(relay) => Some(relay),
            Self::Unset | Self::Dropped => None,
        }
    }

    /// Whether the reply of the destination with this name is relayed.
    pub(crate) fn come_from(&self, destination: &str) -> bool {
        self.relay().is_some_and(|relay| relay.destination == destination)
    }
}
