//! How a source or a destination is set up. Its health is in [`super::health`].

use hookhaven_config::{Config, format_duration};
use hookhaven_vendors::describe;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::names;
use crate::{Caller, OperationResult, Permission};

/// The rows of a vendor's description that matter when its URL is registered.
const SET_UP: [&str; 5] = ["Secret", "Handshake", "Deadline", "Retries", "Its own tools"];

/// A name and its text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

/// How a source is set up.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceSettings {
    pub name: String,
    pub vendor: String,
    /// Where the vendor posts, under the gateway's URL. `TENANT` and `TOKEN` stand for what they name.
    pub path: String,
    /// What to know when registering it with the vendor. Backticks mark code.
    pub setup: Vec<Setting>,
    /// Its keys in the config, as TOML. The path of a URL is hidden.
    pub settings: Vec<Setting>,
    /// The destinations that take its events.
    pub destinations: Vec<String>,
}

/// How a destination is set up.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DestinationSettings {
    pub name: String,
    /// Its keys in the config, as TOML, and its `timeout` and `retry` even if it has the default. The path of a URL and the
    /// value of a header are hidden.
    pub settings: Vec<Setting>,
    pub sources: Vec<String>,
}

impl Setting {
    fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned() }
    }
}

/// The settings of the source with this name, in any letter case.
pub fn source(config: &Config, caller: &Caller, name: &str) -> OperationResult<SourceSettings> {
    caller.require(Permission::Read)?;
    let source = names::source(config, name)?;
    let takers = config.destinations.values().filter(|destination| destination.sources.contains(&source.name));
    Ok(SourceSettings {
        name: source.name.clone(),
        vendor: source.verifier.vendor().to_owned(),
        path: source.path(),
        setup: setup(source.verifier.vendor()),
        settings: written(config, "sources", &source.name),
        destinations: takers.map(|destination| destination.name.clone()).collect(),
    })
}

/// The settings of the destination with this name, in any letter case.
pub fn destination(config: &Config, caller: &Caller, name: &str) -> OperationResult<DestinationSettings> {
    caller.require(Permission::Read)?;
    let destination = names::destination(config, name)?;
    let mut settings = written(config, "destinations", &destination.name);
    let waits: Vec<_> = destination.retry.iter().map(|&wait| format_duration(wait)).collect();
    let timeout = format_duration(destination.timeout);
    for (name, value) in [("timeout", format!("{timeout:?}")), ("retry", format!("{waits:?}"))] {
        if settings.iter().all(|setting| setting.name != name) {
            settings.push(Setting::new(name, &value));
        }
    }
    Ok(DestinationSettings { name: destination.name.clone(), settings, sources: destination.sources.clone() })
}

fn written(config: &Config, kind: &str, name: &str) -> Vec<Setting> {
    config.written(kind, name).iter().map(|(name, value)| Setting::new(name, value)).collect()
}

fn setup(vendor: &str) -> Vec<Setting> {
    let Some(description) = describe(vendor) else { return Vec::new() };
    let rows = description.rows.iter().filter(|(label, _)| SET_UP.contains(label));
    let remarks = Some(description.remarks).filter(|text| !text.is_empty()).map(|text| Setting::new("Note", text));
    rows.map(|(label, text)| Setting::new(label, text)).chain(remarks).collect()
}
