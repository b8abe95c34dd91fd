//! Reads and checks `hookhaven.toml`.
//!
//! A [`Config`] exists only if the whole file is valid, so nothing that uses one checks it again.
//! It holds references to secrets, and never a secret.
//!
//! ```
//! let config = hookhaven_config::Config::parse(
//!     r#"
//!     [sources.stripe]
//!     vendor = "stripe"
//!     secrets = ["secret:stripe"]
//!
//!     [destinations.billing]
//!     handler = "billing"
//!     types = ["invoice.*"]
//!     "#,
//! )?;
//! assert!(config.destinations["billing"].takes("stripe", "invoice.paid"));
//! # Ok::<(), hookhaven_config::ConfigError>(())
//! ```

mod attached_file;
mod characters;
mod config;
mod duration;
mod error;
mod expectation;
mod filter;
mod function;
mod http_destination;
mod invalid_value;
mod model;
mod patterns;
mod read;
mod replies;
mod secret_ref;
pub mod selftest;
mod sending;
mod usable;
mod warnings;

pub use attached_file::AttachedFile;
pub use config::source_in_path;
pub use duration::{format_duration, parse_duration, parse_rate};
pub use error::{ConfigError, unknown_vendor};
pub use expectation::Expectation;
pub use filter::Filter;
pub use function::Function;
pub use http_destination::*;
pub use invalid_value::InvalidValue;
pub use model::*;
pub use patterns::TypePatterns;
pub use read::is_reserved_header;
pub use replies::{Relay, Replies};
pub use secret_ref::SecretRef;
pub use sending::{Catalogue, EventType, Portal};
