//! An operator's reconciliation, a step at a time.

use std::time::Duration;

use hookhaven_model::time::between;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::activity::{self, Action, Change};
use super::names;
use crate::inbound::reconcile::{End, ManualRun, Missing, Reconciler, Request, manual};
use crate::{Caller, OperationError, OperationResult, Permission};

/// How long one step takes at most.
const STEP_TIME: Duration = Duration::from_secs(25);

/// One step of a reconciliation.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReconcileRequest {
    /// By default, where the schedule would begin. It is never earlier than retention, or than the vendor's own records.
    pub since: Option<Timestamp>,
    /// Only list what is missing.
    pub dry_run: bool,
    /// The `next` of the step before.
    pub cursor: Option<String>,
}

/// What one step of a reconciliation did.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReconcileStep {
    /// The period that is being read.
    pub since: Timestamp,
    pub until: Timestamp,
    /// How many of the vendor's rows this step read.
    pub read: usize,
    pub missing: Vec<Missing>,
    /// The expected Shopify topics that have no subscription.
    pub unsubscribed: Vec<String>,
    /// What the operator should know about the period so far, although nothing failed.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Why the vendor could not be read to the end.
    pub error: Option<String>,
    /// The `cursor` for the next step, or null at the end or after an error.
    pub next: Option<String>,
    /// How long the vendor asks to be left alone before the next step.
    pub wait_seconds: u64,
}

/// Asks a source's vendor for the events that never arrived. It leaves the schedule's checkpoint alone.
pub async fn reconcile(
    reconciler: &Reconciler,
    caller: &Caller,
    name: &str,
    request: ReconcileRequest,
) -> OperationResult<ReconcileStep> {
    caller.require(Permission::Operate)?;
    let context = &reconciler.context;
    let (source, now) = (names::source(&context.config, name)?, context.clock.now());
    if request.since.is_some_and(|since| since > now) {
        return Err(OperationError::invalid("`since` is in the future"));
    }
    let resume = request.cursor.map(|cursor| cursor.parse()).transpose().map_err(OperationError::invalid)?;
    let change = Change::new(Action::Reconcile).source(&source.name);
    let change = change.details(request.since.map(|since| format!("since {since:.0}")));
    let entry = if request.dry_run { None } else { Some(activity::begin(context, caller, change).await?) };
    let request = Request { since: request.since, dry_run: request.dry_run, resume };
    let run = manual(reconciler, source, request, now + STEP_TIME).await?;
    if let Some(entry) = entry {
        entry.finish(run.as_ref().map_or(0, |run| run.missing.len() as u64)).await;
    }
    let not_set = || OperationError::invalid(format!("the source {} has no `reconcile` setting", source.name));
    let ManualRun { pass, read, missing, end } = run.ok_or_else(not_set)?;
    let (error, next, wait) = match end {
        End::Finished => (None, None, Duration::ZERO),
        End::Paused(until) => (None, Some(pass.to_string()), between(context.clock.now(), until)),
        End::Failed(reason) => (Some(reason), None, Duration::ZERO),
    };
    Ok(ReconcileStep {
        since: pass.since,
        until: pass.until,
        read,
        missing,
        error,
        next,
        wait_seconds: wait.as_secs_f64().ceil() as u64,
        warnings: pass.warnings.texts(),
        unsubscribed: pass.unsubscribed.unwrap_or_default(),
    })
}
