//! Local mode: the whole gateway in one process, on a data folder.
//!
//! Intake, processor, sweeper and API are the code that Lambda runs. Only the services under them differ: DynamoDB is
//! embedded, the bucket is a folder, and the queue is in memory, which is safe because the table is the truth.

mod bucket;
mod data;
mod diagnosis;
mod gateway;
mod log;
pub mod private;
mod queue;
mod running;
mod server;
pub mod table;

pub use data::DataFolder;
pub use gateway::Gateway;
pub use running::Local;
