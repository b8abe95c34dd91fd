//! A whole gateway in one test: the real flows on the embedded DynamoDB, with everything else in memory.
//!
//! Time is Tokio's. Under `#[tokio::test(start_paused = true)]`, days pass in milliseconds.

mod api;
pub mod cloud;
mod memory;
mod network;
mod operate;
mod outbound;
mod queue;
mod secret_store;
mod seeds;
mod table;
mod world;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use api::ApiReply;
pub use memory::{Logged, MemoryBucket, MemoryLog};
pub use network::{FakeNetwork, Response, Seen};
pub use operate::replay_one;
pub use outbound::publish_one;
pub use queue::FakeQueue;
pub use secret_store::FakeSecretStore;
pub use seeds::{in_virtual_time, reseed};
pub use table::{FakeTable, Fault};
pub use world::{TURN, World, clock, minutes, seconds};

/// Locks a mutex, even after a test has made its holder panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
