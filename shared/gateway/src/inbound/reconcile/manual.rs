//! An operator's pass, in runs that each fit in one request.

use hookhaven_config::Source;
use hookhaven_services::error::Result;
use jiff::Timestamp;

use super::checkpoint::{Checkpoint, keep_within_horizon, settled_until};
use super::outcome::Stop;
use super::pass::Pass;
use super::reconciler::Reconciler;
use super::run::{Missing, Run};
use super::step::step;

/// A run begins no page once it has this many missing events to list.
const MOST_LISTED: usize = 1_000;

/// What the operator asks for.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// By default, where the schedule would begin.
    pub since: Option<Timestamp>,
    pub dry_run: bool,
    /// The pass of the run before.
    pub resume: Option<Pass>,
}

/// What one run did.
#[derive(Debug)]
pub struct ManualRun {
    pub pass: Pass,
    /// How many of the vendor's rows it read.
    pub read: usize,
    pub missing: Vec<Missing>,
    pub end: End,
}

/// Why a run ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    Finished,
    /// There is more to read, though not before this time.
    Paused(Timestamp),
    /// The reason holds no key.
    Failed(String),
}

/// One run, which ends before `deadline`, or `None` if the source has no `reconcile` setting.
pub async fn manual(
    reconciler: &Reconciler,
    source: &Source,
    request: Request,
    deadline: Timestamp,
) -> Result<Option<ManualRun>> {
    let context = &reconciler.context;
    let Some(mut run) = Run::new(reconciler, source, deadline) else { return Ok(None) };
    run.dry_run = request.dry_run;
    let now = context.clock.now();
    // A missed Shopify change has an id of its own, so it would not meet its webhook as a duplicate.
    let until = if source.verifier.vendor() == "shopify" { settled_until(&run) } else { now };
    let mut pass = match (request.resume, request.since) {
        (Some(pass), _) => pass,
        (None, Some(since)) => Pass::new(since, until.max(since)),
        (None, None) => {
            let first = Checkpoint { is_off: true, ..Checkpoint::new(&source.name) };
            context.table.get_or(first).await?.next_pass(&run, until).await?
        }
    };
    keep_within_horizon(&run, &mut pass);
    let end = loop {
        match step(&mut run, &mut pass).await {
            Ok(true) => break pass.failure().map_or(End::Finished, End::Failed),
            Ok(false) if context.clock.now() < run.stop_at && run.missing.len() < MOST_LISTED => {}
            Ok(false) => break End::Paused(now),
            Err(Stop::Wait(until)) => break End::Paused(until),
            Err(stop) => break End::Failed(stop.reason()),
        }
    };
    Ok(Some(ManualRun { pass, read: run.read, missing: run.missing, end }))
}
