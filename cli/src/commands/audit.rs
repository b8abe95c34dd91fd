//! `hookhaven audit`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use hookhaven_gateway::operate::audit::{AuditProblem, AuditStep, Period, Standing};
use jiff::Timestamp;
use serde::Serialize;

use crate::client::ApiFlags;
use crate::{output, search};

/// The most events that are listed. All are counted.
const LISTED: usize = 1_000;

/// Account for every event of a period. Exits 1 if any is overdue or unaccounted for
#[derive(clap::Args)]
pub struct Args {
    /// Only this source
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// From this time: 2h (ago), 2026-12-24 or 2026-12-24T18:00Z. Without an offset it is UTC
    #[arg(long, value_name = "TIME", default_value = "24h")]
    since: String,
    /// Up to this time. By default, now
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    api: ApiFlags,
}

#[derive(Serialize)]
struct Report {
    since: Timestamp,
    until: Timestamp,
    accepted: u64,
    counts: BTreeMap<Standing, u64>,
    problems: Vec<AuditProblem>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let now = Timestamp::now();
    let since = search::time(&args.since, now)?;
    let until = search::optional_time(args.until, now)?.unwrap_or(now);
    let client = args.api.open().await?;
    let mut period = Period { source: args.source, since, until, cursor: None };
    let counts = Standing::ALL.map(|standing| (standing, 0)).into();
    let mut report = Report { since, until, accepted: 0, counts, problems: Vec::new() };
    loop {
        let AuditStep { counts, problems, next } = client.get(&["audit"], &period).await?;
        for (standing, count) in counts {
            *report.counts.entry(standing).or_default() += count;
            report.accepted += count;
        }
        report.problems.extend(problems.into_iter().take(LISTED - report.problems.len()));
        period.cursor = next;
        if period.cursor.is_none() {
            break;
        }
    }
    if args.api.json { output::json(&report) } else { print(&report) }?;
    Ok(if report.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(report: &Report) -> Result<()> {
    let name = |standing: Standing| format!("{standing:?}").to_lowercase();
    let (since, until) = (output::time(report.since), output::time(report.until));
    output::line(format_args!(
        "{} accepted from {since} to {until}",
        output::count(report.accepted, "event", "events")
    ))?;
    for (&standing, count) in report.counts.iter().filter(|(_, count)| **count > 0) {
        output::line(format_args!("  {count:>9} {}", name(standing)))?;
    }
    if report.problems.is_empty() {
        return output::line("Every one is accounted for.");
    }
    let row = |one: &AuditProblem| {
        let id = one.id.as_ref().unwrap_or(&one.webhook_id).clone();
        [name(one.standing), one.source.clone().unwrap_or_default(), id, one.reason.clone()]
    };
    output::line("")?;
    output::table(["STANDING", "SOURCE", "ID", "WHY"], report.problems.iter().map(row))
}
