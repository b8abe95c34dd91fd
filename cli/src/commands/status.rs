//! `hookhaven status`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use hookhaven_api::status::Status;
use hookhaven_config::format_duration;
use hookhaven_gateway::operate::health::{Condition, DestinationStatus, Health, SourceStatus};
use hookhaven_gateway::operate::stats::Skipped;
use hookhaven_model::time::between;
use jiff::Timestamp;

use crate::client::ApiFlags;
use crate::output;

/// Show the health of a gateway, its sources and its destinations
#[derive(clap::Args)]
pub struct Args {
    /// Exit 1 if anything needs attention
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let status: Status = args.api.open().await?.get(&["status"], &()).await?;
    if args.api.json { output::json(&status) } else { print(&status) }?;
    Ok(if args.check && !status.healthy { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print(Status { version, healthy, problems, health }: &Status) -> Result<()> {
    let since = |at: Timestamp| rough(between(at, health.now));
    let ago = |at: Option<Timestamp>| at.map_or("never".to_owned(), |at| format!("{} ago", since(at)));
    let at_least = |count: usize, is_capped: bool| format!("{count}{}", if is_capped { "+" } else { "" });
    let Health { queued, dead_at_endpoints, .. } = health;
    let mut dead = format!("{} dead", at_least(health.dead, health.dead_capped));
    if *dead_at_endpoints > 0 {
        dead += &format!(", {} dead at endpoints", at_least(*dead_at_endpoints, health.counts_capped));
    }
    output::line(format_args!("Hookhaven {version}: {queued} queued, {dead}, last swept {}", ago(health.swept_at)))?;

    let source = |source: &SourceStatus| {
        [source.name.clone(), source.vendor.clone(), source.health.label.to_lowercase(), ago(source.last_event_at)]
    };
    output::line("")?;
    output::table(["SOURCE", "VENDOR", "STATE", "LAST EVENT"], health.sources.iter().map(source))?;

    let destination = |one: &DestinationStatus| {
        let paused_for = one.paused_at.map(|at| format!(" {} ago", since(at))).unwrap_or_default();
        let held_for = one.held_since.map(|at| format!(" for {}", since(at))).unwrap_or_default();
        let state = match one.health.condition {
            Condition::Paused | Condition::Gone => one.health.label.to_lowercase() + &paused_for,
            _ => one.health.label.to_lowercase(),
        };
        let [held, failing, dead] = [one.held, one.failing, one.dead].map(|count| at_least(count, one.capped));
        [one.name.clone(), one.kind.clone(), state, held + &held_for, failing, dead]
    };
    output::line("")?;
    output::table(
        ["DESTINATION", "KIND", "STATE", "HELD", "FAILING", "DEAD"],
        health.destinations.iter().map(destination),
    )?;
    if health.counts_capped {
        output::line("Counting has stopped at a limit, so a count with a + may be too low.")?;
    }
    print_skipped(&health.skipped)?;

    output::line("")?;
    health.notes.iter().try_for_each(|note| output::line(format_args!("{note}.")))?;
    if *healthy {
        output::line("Nothing needs attention.")?;
    }
    problems.iter().try_for_each(|problem| output::line(format_args!("! {problem}.")))
}

fn print_skipped(skipped: &Skipped) -> Result<()> {
    let kinds = [("superseded", skipped.superseded), ("ignored", skipped.ignored), ("duplicate", skipped.duplicate)];
    let about = if skipped.sampled { "about " } else { "" };
    let row = |(state, count): (&str, u64)| {
        let list = format!("hookhaven events list --state {state} --since 24h");
        (count > 0).then(|| [state.to_owned(), format!("{about}{count}"), list])
    };
    let rows: Vec<_> = kinds.into_iter().filter_map(row).collect();
    if rows.is_empty() {
        return Ok(());
    }
    output::line("")?;
    output::table(["SKIPPED", "LAST 24H", "SEE"], rows)
}

/// A length of time in its largest unit alone.
fn rough(span: Duration) -> String {
    let unit = [86_400, 3_600, 60].into_iter().find(|&unit| span.as_secs() >= unit).unwrap_or(1);
    format_duration(Duration::from_secs(span.as_secs() / unit * unit))
}
