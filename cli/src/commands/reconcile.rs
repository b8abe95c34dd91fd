//! `hookhaven reconcile`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use hookhaven_gateway::inbound::reconcile::{Action, Missing};
use hookhaven_gateway::operate::reconcile::{ReconcileRequest, ReconcileStep};
use jiff::Timestamp;
use serde_json::json;

use crate::client::ApiFlags;
use crate::{output, search};

/// Ask a source's vendor for the events that never arrived
#[derive(clap::Args)]
pub struct Args {
    /// The source, which needs `reconcile` in the config
    source: String,
    /// From this time, even before `reconcile` was turned on: 2h (ago), 2026-12-24 or 2026-12-24T18:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only list what is missing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let since = search::optional_time(args.since, Timestamp::now())?;
    let client = args.api.open().await?;
    let mut request = ReconcileRequest { since, dry_run: args.dry_run, cursor: None };
    let (mut read, mut missing) = (0, Vec::new());
    let ReconcileStep { since, until, unsubscribed, warnings, error, .. } = loop {
        let mut step: ReconcileStep = client.post(&["sources", &args.source, "reconcile"], &request).await?;
        step.missing.iter().filter(|_| !args.api.json).try_for_each(print)?;
        read += step.read;
        missing.append(&mut step.missing);
        request.cursor = step.next.take();
        if request.cursor.is_none() {
            break step;
        }
        if step.wait_seconds > 0 {
            output::note(format_args!("The vendor's rate limit asks for a wait of {} s.", step.wait_seconds));
            tokio::time::sleep(Duration::from_secs(step.wait_seconds)).await;
        }
    };
    if args.api.json {
        output::json(&json!({
            "dry_run": args.dry_run, "since": since, "until": until, "read": read, "missing": missing,
            "unsubscribed": unsubscribed, "warnings": warnings, "error": error,
        }))?;
    } else {
        let (since, until) = (output::time(since), output::time(until));
        output::line(format_args!("Read {read} from {since} to {until}, of which {} had not arrived.", missing.len()))?;
        warnings.iter().for_each(|warning| output::note(format_args!("{warning}.")));
    }
    let lost = missing.iter().filter(|one| matches!(one.action, Action::Refused | Action::TooLarge)).count();
    match error {
        Some(error) => bail!("the run did not read everything: {error}"),
        None if !unsubscribed.is_empty() => bail!("the shop is not subscribed to {}", unsubscribed.join(", ")),
        None if lost > 0 => bail!("{lost} could not be recovered"),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn print(Missing { id, event_type, action }: &Missing) -> Result<()> {
    let action = match action {
        Action::None => "missing",
        Action::Recovered => "recovered",
        Action::Requested => "requested",
        Action::Refused => "refused",
        Action::TooLarge => "too large",
    };
    output::line(format_args!("{action:<10} {event_type} {id}"))
}
