//! `hookhaven erase`: a dry run to list, a question, and then the erasure.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::{Result, bail};
use hookhaven_gateway::operate::erase::{EraseRequest, EraseStep, ErasedEvent};
use hookhaven_model::Tenant;
use serde_json::json;

use crate::client::{ApiFlags, Client};
use crate::output::{self, count};

/// The most events that are shown before the question.
const SHOWN: usize = 20;

/// Erase the content of events for good. A resend is still a duplicate
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").args(["id", "field", "tenant"]).multiple(true).required(true))]
pub struct Args {
    /// Only this source's events
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// The event with this id, and its copies. It needs --source or --tenant
    #[arg(long, conflicts_with = "field")]
    id: Option<String>,
    /// Events that hold a --value in this field, such as /customer/email. It can be repeated
    #[arg(long, requires = "value")]
    field: Vec<String>,
    /// A value to look for. It can be repeated
    #[arg(long, requires = "field")]
    value: Vec<String>,
    /// What this tenant's account sent, and what was published for it
    #[arg(long, allow_hyphen_values = true)]
    tenant: Option<Tenant>,
    /// Only list
    #[arg(long)]
    dry_run: bool,
    /// Don't ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let client = args.api.open().await?;
    let Args { source, id, tenant, field: fields, value: values, dry_run, .. } = args;
    let request = EraseRequest { source, id, tenant, fields, values, dry_run, cursor: None };
    let asks = !dry_run && !args.yes;
    let mut total = all_steps(&client, EraseRequest { dry_run: dry_run || asks, ..request.clone() }).await?;
    if asks && total.erased.len() as u64 + total.refused > 0 {
        total.erased.iter().take(SHOWN).for_each(|event| output::note(name(event)));
        output::confirm(format_args!("Erase {} for good?", describe(&total.erased, total.refused)))?;
        total = all_steps(&client, request).await?;
    }
    let Total { erased, refused, shared_requests, other_case, unreadable } = total;
    if args.api.json {
        output::json(&json!({
            "dry_run": dry_run, "erased": erased, "refused": refused, "shared_requests": shared_requests,
            "other_case": other_case, "unreadable": unreadable,
        }))?;
    } else {
        erased.iter().try_for_each(|event| output::line(name(event)))?;
        let verb = if dry_run { "Would erase" } else { "Erased" };
        output::line(format_args!("{verb} {}.", describe(&erased, refused)))?;
    }
    if other_case > 0 {
        let left = count(other_case, "event holds", "events hold");
        output::note(format_args!(
            "warning: {left} a value in another letter case. Give that spelling as a --value too"
        ));
    }
    for id in &shared_requests {
        output::note(format_args!(
            "The refused request {id} is a batch that holds other events too. Mend its source's secret and erase again \
             once it is recovered, or lose all its events with `hookhaven refused dismiss --id {id}`."
        ));
    }
    if !unreadable.is_empty() {
        unreadable.iter().for_each(output::note);
        let left = count(unreadable.len() as u64, "record", "records");
        bail!("the erasure is not complete: {left} could not be read, and may still hold the content");
    }
    if !shared_requests.is_empty() {
        let left = count(shared_requests.len() as u64, "refused request still holds", "refused requests still hold");
        bail!("the erasure is not complete: {left} the content");
    }
    Ok(ExitCode::SUCCESS)
}

/// What all the steps of an erasure came to.
struct Total {
    erased: Vec<ErasedEvent>,
    refused: u64,
    shared_requests: Vec<String>,
    other_case: u64,
    unreadable: BTreeSet<String>,
}

async fn all_steps(client: &Client, mut request: EraseRequest) -> Result<Total> {
    let (mut erased, mut refused, mut other_case, mut unreadable) = (BTreeMap::new(), 0, 0, BTreeSet::new());
    let mut shared_requests = Vec::new();
    loop {
        let step: EraseStep = client.post(&["erase"], &request).await?;
        // A dry run can come upon one batch through several of its items.
        erased.extend(step.erased.into_iter().map(|event| (event.webhook_id.clone(), event)));
        refused += step.refused as u64;
        shared_requests.extend(step.shared_requests);
        other_case += step.other_case as u64;
        unreadable.extend(step.unreadable);
        request.cursor = step.next;
        if request.cursor.is_none() {
            return Ok(Total {
                erased: erased.into_values().collect(),
                refused,
                shared_requests,
                other_case,
                unreadable,
            });
        }
    }
}

fn name(event: &ErasedEvent) -> String {
    format!("{} {} {}", event.source, event.event_type, event.event_id)
}

fn describe(events: &[ErasedEvent], refused: u64) -> String {
    let mut total = count(events.len() as u64, "event", "events");
    if refused > 0 {
        total += &format!(" and {}", count(refused, "refused request", "refused requests"));
    }
    match events.iter().map(|event| event.pending as u64).sum() {
        0 => total,
        pending => format!("{total}, ending {}", count(pending, "pending delivery", "pending deliveries")),
    }
}
