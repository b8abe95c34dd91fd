//! Whether each destination gets its deliveries.

use std::collections::BTreeSet;
use std::time::Duration;

use hookhaven_config::{Destination, DestinationKind};
use hookhaven_model::time::between;
use hookhaven_model::{Admission, Lane, Target};
use hookhaven_services::concurrency::try_run_all;
use hookhaven_services::error::Result;
use hookhaven_services::store::{Hit, Listing};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::deaths;
use super::reading::{AT_ONCE, COUNTED, COUNTED_OF_ALL, oldest, read_delivery};
use super::verdict::{Level, Verdict};
use super::wording::{counted, last_error};
use crate::Context;
use crate::delivery::holding::sweep::held_since;
use crate::finding::{Check, Condition, Finding};

/// How long a delivery may be held before that is a fault, as for the alarm.
const LONGEST_HOLD: Duration = Duration::from_secs(60 * 60);
/// The most destinations that a sentence names.
const NAMED: usize = 5;

/// How a destination is doing.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DestinationStatus {
    pub name: String,
    /// `http`, `sqs`, `sns`, `eventbridge`, `lambda`, `s3` or `handler`.
    pub kind: String,
    pub health: Verdict,
    pub state: DestinationState,
    pub paused_at: Option<Timestamp>,
    /// Deliveries that wait for a resume, the breaker or a limit.
    pub held: usize,
    /// Since when the oldest of those has waited.
    pub held_since: Option<Timestamp>,
    /// Pending deliveries that have failed at least once.
    pub failing: usize,
    /// The first failure among those.
    pub failing_since: Option<Timestamp>,
    pub dead: usize,
    /// Whether `held`, `failing` or `dead` is a lower bound.
    #[serde(default)]
    pub capped: bool,
}

/// Whether a destination takes attempts. `gone` is a pause that its own 410 caused, and `broken` is an open breaker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DestinationState {
    Active,
    Paused,
    Gone,
    Broken,
}

impl DestinationStatus {
    pub(super) fn unknown(destination: &Destination) -> Self {
        let kind = match destination.kind {
            DestinationKind::Http(_) => "http",
            DestinationKind::Sqs { .. } => "sqs",
            DestinationKind::Sns { .. } => "sns",
            DestinationKind::EventBridge { .. } => "eventbridge",
            DestinationKind::Lambda { .. } => "lambda",
            DestinationKind::S3(_) => "s3",
            DestinationKind::Handler { .. } => "handler",
        };
        Self {
            name: destination.name.clone(),
            kind: kind.to_owned(),
            health: Verdict::new(Condition::Unknown, Level::Idle),
            state: DestinationState::Active,
            paused_at: None,
            held: 0,
            held_since: None,
            failing: 0,
            failing_since: None,
            dead: 0,
            capped: false,
        }
    }
}

pub(super) struct Checked {
    pub statuses: Vec<DestinationStatus>,
    pub findings: Vec<Finding>,
}

pub(super) async fn check(context: &Context, failing: &[Hit], dead: &[Hit]) -> Result<Checked> {
    let checks = context.config.destinations.values().map(|one| check_one(context, one, failing, dead));
    let (statuses, findings): (_, Vec<_>) = try_run_all(AT_ONCE, checks).await?.into_iter().unzip();
    Ok(Checked { statuses, findings: findings.concat() })
}

async fn check_one(
    context: &Context,
    destination: &Destination,
    failing: &[Hit],
    dead: &[Hit],
) -> Result<(DestinationStatus, Vec<Finding>)> {
    let (name, now) = (&destination.name, context.clock.now());
    let lane = context.table.get_or(Lane::new(name)).await?;
    // Nothing is held for a destination that has no lane.
    let held = if lane.exists() { oldest(context, Listing::held(name)).await? } else { Vec::new() };
    let target = Some(Target::Destination(name.clone()));
    let is_its = |hit: &&Hit| hit.key.target() == target;
    let first_failing = failing.iter().find(is_its);
    let is_crowded = failing.len() == COUNTED_OF_ALL;
    let status = DestinationStatus {
        // Its own failures may lie behind those of another destination.
        health: match is_crowded {
            true => Verdict::new(Condition::Unknown, Level::Idle),
            false => Verdict::new(Condition::Active, Level::Ok),
        },
        capped: is_crowded || dead.len() == COUNTED_OF_ALL || held.len() == COUNTED,
        state: match lane.admission(destination.breaker, now) {
            Admission::Open => DestinationState::Active,
            Admission::Paused if lane.paused.is_some_and(|pause| pause.gone) => DestinationState::Gone,
            Admission::Paused => DestinationState::Paused,
            Admission::Probe | Admission::Broken => DestinationState::Broken,
        },
        paused_at: lane.paused.map(|pause| pause.at),
        held: held.len(),
        held_since: held_since(context, &held).await?,
        failing: failing.iter().filter(is_its).count(),
        failing_since: first_failing.map(|hit| hit.position.time()),
        dead: dead.iter().filter(is_its).count(),
        ..DestinationStatus::unknown(destination)
    };
    let error = match first_failing {
        Some(hit) => read_delivery(context, &hit.key).await?.and_then(|delivery| last_error(&delivery)),
        None => None,
    };
    let dying = deaths::finding(context, destination, &lane, status.dead).await?;
    let about_it = |finding| Finding { destination: Some(name.clone()), ..finding };
    let findings = waiting(&status, error, now).into_iter().chain(dying).map(about_it).collect();
    Ok((status, findings))
}

/// Why its pending deliveries wait, if they should not. `error` is that of one that is failing.
fn waiting(status: &DestinationStatus, error: Option<String>, now: Timestamp) -> Vec<Finding> {
    let name = &status.name;
    let fault = |condition, problem: String, fix: String| {
        Check::Destinations.fault(condition, format!("the destination {name} {problem}"), fix)
    };
    let why = error.map(|error| format!(": {error}")).unwrap_or_default();
    let count = counted(status.held, "delivery", "deliveries");
    let held = status.held_since.map(|since| format!(", with {count} held since {since:.0}")).unwrap_or_default();
    let is_long = status.held_since.is_some_and(|since| between(since, now) >= LONGEST_HOLD);
    let resume = format!("`hookhaven resume {name}`");
    match status.state {
        DestinationState::Paused => {
            let paused = fault(Condition::Paused, format!("is paused{held}"), format!("Run {resume}"));
            vec![if is_long { paused } else { paused.as_warning() }]
        }
        DestinationState::Gone => {
            let problem = format!("answered 410, and is paused{held}");
            vec![fault(Condition::Gone, problem, format!("Mend it, then run {resume}"))]
        }
        DestinationState::Broken => {
            let problem = format!("keeps failing, so its breaker is open{held}{why}");
            vec![fault(Condition::Broken, problem, format!("Mend it. The breaker closes by itself, or with {resume}"))]
        }
        DestinationState::Active => {
            let failing = (status.failing > 0).then(|| {
                let retried = counted(status.failing, "delivery", "deliveries");
                let fix = format!("Mend it. See `hookhaven events list --destination {name} --state pending`");
                fault(Condition::Failing, format!("is failing, with {retried} to retry{why}"), fix).as_warning()
            });
            let behind = is_long.then(|| {
                let fix = "Raise its `rate` or `concurrency`, or ProcessorConcurrency if it has neither, and deploy"
                    .to_owned();
                fault(Condition::HeldLong, format!("is not keeping up{held}"), fix)
            });
            failing.into_iter().chain(behind).collect()
        }
    }
}

pub(super) fn dead_letters(dead: &[Hit], redriven: &[Hit]) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !dead.is_empty() {
        let targets: BTreeSet<_> = dead.iter().filter_map(|hit| hit.key.target()).collect();
        let names: Vec<_> = targets.iter().take(NAMED).map(Target::name).collect();
        let others = if targets.len() > NAMED { " and others" } else { "" };
        let least = if dead.len() == COUNTED_OF_ALL { "at least " } else { "" };
        let problem = format!("there are dead deliveries: {least}{} for {}{others}", dead.len(), names.join(", "));
        let fix = "Mend the causes that `hookhaven dead list` shows, then run `hookhaven replay --dead`";
        findings.push(Check::Destinations.fault(Condition::DeadLetters, problem, fix));
    }
    if !redriven.is_empty() {
        let problem = format!("the processor could not settle {}", counted(redriven.len(), "message", "messages"));
        let fix = "See `hookhaven dead list`, and docs/runbook.md#deadletters";
        findings.push(Check::Processor.fault(Condition::DeadLetters, problem, fix));
    }
    findings
}
