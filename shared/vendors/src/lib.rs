//! How each webhook sender signs, names and confirms its events.
//!
//! A vendor is a short declaration in `catalog`. A [`Verifier`] is that declaration with a source's [`Options`]
//! applied. Nothing here does I/O or reads a clock: where a vendor publishes its keys, [`Verifier::key_url`] says
//! what to fetch.
//!
//! ```
//! use hookhaven_vendors::{Keys, Options, Outcome, Request, Secret, Verifier};
//!
//! let mut headers = http::HeaderMap::new();
//! headers.insert("x-github-delivery", "72d3162e".parse()?);
//! let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
//! headers.insert("x-hub-signature-256", signature.parse()?);
//! let request = Request { method: &http::Method::POST, query: "", headers: &headers, body: b"Hello, World!" };
//! let keys = Keys { secrets: &[Secret::new("It's a Secret to Everybody")?], verify_token: None };
//!
//! let outcome = Verifier::new("github", Options::default())?.receive(&request, &keys, jiff::Timestamp::now());
//! assert!(matches!(outcome, Outcome::Event(event) if event.identity().id.as_deref() == Some("72d3162e")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod account;
mod batch;
mod broken_json;
mod catalog;
mod clock;
mod configure;
mod crypto;
mod description;
mod diagnose;
mod edit;
mod encoding;
mod exchange;
mod fetching;
mod field;
mod form;
mod gzip;
mod handshake;
mod headers;
mod identity;
mod items;
mod json;
mod kept;
mod key;
mod message;
mod multipart;
mod notes;
mod options;
mod proof;
mod public_keys;
mod receive;
mod refusal;
mod replies;
mod sample;
mod secret;
mod signing;
pub mod standard;
mod unsigned_id;
mod vendor;
mod verified;
mod verifier;

pub use account::{ACCOUNT_KEYS, Account};
pub use broken_json::closing_quote;
pub use catalog::{address_list, vendor_names};
pub use description::{Description, describe};
pub use diagnose::{Context, Diagnosis, diagnose};
pub use exchange::{LARGEST_BODY, Reply, Request, is_loopback};
pub use field::{Field, FieldError};
pub use identity::{Identity, Nonce};
pub use items::Item;
pub use json::json_at;
pub use kept::{Shown, without_proof};
pub use message::{Message, SignError};
pub use notes::Checked;
pub use options::{Options, OptionsError};
pub use proof::token::PATH_TOKEN;
pub use public_keys::{LARGEST_KEY_DOCUMENT, NoPublicKeys, PublicKeys};
pub use refusal::Refusal;
pub use sample::{Sample, SignedRequest};
pub use secret::{BlankSecret, Keys, Secret};
pub use vendor::{AddressList, Resource};
pub use verified::{Outcome, Verified};
pub use verifier::Verifier;
