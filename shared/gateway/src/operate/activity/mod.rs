//! The activity log: which key changed what, when, and on how many.
//!
//! An entry is written before its change, so no change goes unlogged, and is given its count afterwards. The steps of
//! one request add up in one entry. An entry holds names and ids, and never a secret, a URL or a value from a body.

mod action;
mod entry;
mod erased;
mod list;

pub use action::Action;
pub(crate) use entry::{Change, OpenEntry, begin};
pub(crate) use erased::{erased_by, note_erasure};
pub use list::{ActivityFilter, ActivityItem, list};
