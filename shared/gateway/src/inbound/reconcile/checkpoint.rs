//! How far a source has been reconciled, and where a new pass therefore begins.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_config::{ReconcileWith, Source, format_duration};
use hookhaven_model::time::days;
use hookhaven_model::{Lease, is_default};
use hookhaven_services::error::Result;
use hookhaven_services::store::{Key, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pass::{Pass, Warnings};
use super::run::Run;
use crate::Context;
use crate::inbound::silence::first_deploy;

/// How much of the last period is read again, since a vendor's list can lag behind what has happened.
const OVERLAP: Duration = Duration::from_secs(10 * 60);
/// The longest that a webhook is given to arrive before it counts as missing.
const IN_FLIGHT: Duration = Duration::from_secs(5 * 60);
/// How long `status` warns of something that happened once. It spans a weekend.
pub(super) const WARNING_LIFE: Duration = days(3);

/// A source's scheduled reconciliation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub source: String,
    /// Every row before this has been dealt with, except those of the accounts in `behind`.
    pub read_until: Option<Timestamp>,
    /// The connected accounts that could not be read, each with the time from which it is unread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub behind: BTreeMap<String, Timestamp>,
    /// The ids of the endpoints that were last seen to post to the source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub endpoints: Vec<String>,
    /// The pass that the next run goes on with.
    pub pass: Option<Pass>,
    /// When the last finished pass began.
    pub finished_at: Option<Timestamp>,
    /// When the unfinished pass began.
    pub began_at: Timestamp,
    /// When a run last got anywhere, or began a pass.
    pub progress_at: Timestamp,
    /// The end of the wait that follows a failure, or that the vendor asked for.
    #[serde(rename = "resting_until")]
    pub retry_at: Timestamp,
    pub lease: Option<Lease>,
    /// Why the last run failed.
    pub failure: Option<String>,
    pub unsubscribed: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub warnings: Warnings,
    /// When reconciliation was last turned on. A checkpoint that lacks this counts from the first deploy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turned_on_at: Option<Timestamp>,
    /// Whether the config has been seen without `reconcile` since then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_off: bool,
    /// Whether the vendor has yet to be pointed at the source. Until it is, its events are another receiver's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaits_endpoint: bool,
}

impl Record for Checkpoint {
    fn key(&self) -> Key {
        Key::new(format!("source#{}", self.source), "checkpoint")
    }
}

impl Checkpoint {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    /// The pass that goes on from here, and ends at `until`. What came before reconciliation was turned on may have
    /// gone to another receiver, which has already acted on it.
    pub async fn next_pass(&self, run: &Run<'_>, until: Timestamp) -> Result<Pass> {
        let earliest = match self.turned_on_at {
            _ if self.is_off || self.awaits_endpoint => run.context.clock.now(),
            Some(at) => at,
            None => first_deploy(run.context, &self.source).await?,
        };
        let since = self.read_until.map_or(earliest, |at| earliest.max(at - OVERLAP));
        let mut pass = Pass::new(since, since.max(until));
        (pass.behind, pass.endpoints) = (self.behind.clone(), self.endpoints.clone());
        Ok(pass)
    }

    /// Goes back to waiting for a cut-over, since the vendor posts to another receiver now.
    pub fn await_cut_over(&mut self, now: Timestamp) {
        if let Some(read_until) = self.read_until.filter(|_| self.finished_at.is_some()) {
            let text = format!(
                "The endpoint was pointed at another receiver, so what came after {read_until:.0} is not compared until \
                 it points here again. If it still reached the gateway, run `hookhaven reconcile {} --since {read_until:.0}`",
                self.source
            );
            self.warnings.add_until(text, now + WARNING_LIFE);
        }
        (self.awaits_endpoint, self.turned_on_at, self.finished_at) = (true, Some(now), None);
        self.behind.clear();
    }
}

/// How a source's scheduled reconciliation is doing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Reconciliation {
    /// Everything before this has been compared with the vendor's records, except for connected accounts that fail.
    pub read_until: Option<Timestamp>,
    /// Why the last run failed.
    pub failure: Option<String>,
    /// The expected Shopify topics that have no subscription.
    pub unsubscribed: Vec<String>,
    /// What the operator should know, although nothing failed.
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl Reconciliation {
    /// That of `source`, if it is set to be reconciled.
    pub async fn of(context: &Context, source: &Source) -> Result<Option<Self>> {
        if source.reconcile.is_none() {
            return Ok(None);
        }
        let Checkpoint { read_until, failure, unsubscribed, warnings, .. } =
            context.table.get_or(Checkpoint::new(&source.name)).await?.into_inner();
        Ok(Some(Self { read_until, failure, unsubscribed, warnings: warnings.texts() }))
    }
}

/// Cuts off the part of a pass that cannot be compared, and says so. The vendor has forgotten what is older than its
/// log, and beyond retention the table may have forgotten an event that did arrive.
pub(super) fn keep_within_horizon(run: &Run<'_>, pass: &mut Pass) {
    let vendor = match run.settings.vendor {
        ReconcileWith::Stripe { .. } => Some((days(30), "Stripe keeps its events")),
        ReconcileWith::GitHub(_) if run.api.url.path().starts_with("/api/v3") => {
            Some((days(7), "GitHub Enterprise Server keeps its deliveries"))
        }
        ReconcileWith::GitHub(_) => Some((days(3), "GitHub keeps its deliveries")),
        ReconcileWith::Shopify { .. } => None,
    };
    let retention = (run.context.config.retention, "By `retention`, the gateway keeps its events");
    let (span, keeper) = vendor.filter(|(span, _)| *span <= retention.0).unwrap_or(retention);
    let now = run.context.clock.now();
    let horizon = now - span;
    if pass.since < horizon || pass.behind.values().any(|&since| since < horizon) {
        (pass.since, pass.until) = (pass.since.max(horizon), pass.until.max(horizon));
        pass.behind.values_mut().for_each(|since| *since = horizon.max(*since));
        let text = format!("{keeper} for {}, so nothing older was compared", format_duration(span));
        pass.warnings.add_until(text, now + WARNING_LIFE);
    }
}

/// The start of the newest stretch of time, which is left to webhooks that are on their way.
pub(super) fn settled_until(run: &Run<'_>) -> Timestamp {
    run.context.clock.now() - run.settings.every.min(IN_FLIGHT)
}
