//! `hookhaven dead`.

use std::process::ExitCode;

use anyhow::Result;
use hookhaven_gateway::operate::dead::{DeadItem, DismissRequest, DismissStep};
use hookhaven_gateway::page::LARGEST_PAGE;
use jiff::Timestamp;
use serde_json::json;

use crate::client::{ApiFlags, Client};
use crate::flags::ConfirmFlags;
use crate::output::{self, count};
use crate::search::{FilterFlags, Limit};

/// See and dismiss dead deliveries
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    List(List),
    Dismiss(Dismiss),
}

/// List dead deliveries and redriven messages, newest first
#[derive(clap::Args)]
struct List {
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

/// Take items off the dead list without delivering them. They can still be replayed
#[derive(clap::Args)]
struct Dismiss {
    #[command(flatten)]
    confirm: ConfirmFlags,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::List(args) => list(args).await?,
        Action::Dismiss(args) => dismiss(args).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(args: List) -> Result<()> {
    let filter = args.filter.at(Timestamp::now())?;
    let items: Vec<DeadItem> = args.limit.first(&args.api.open().await?, &["dead"], &filter).await?;
    let row = |item: DeadItem| {
        let (id, attempts) = (item.event_id.or(item.message_id), item.attempt_count.map(|count| count.to_string()));
        [Some(output::time(item.at)), item.source, item.event_type, id, item.destination, attempts, Some(item.error)]
            .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
    };
    let headings = ["DIED", "SOURCE", "TYPE", "ID", "DESTINATION", "ATTEMPTS", "ERROR"];
    output::list(items, args.api.json, "Nothing on the dead list matches.", headings, row)
}

async fn dismiss(args: Dismiss) -> Result<()> {
    let ConfirmFlags { dry_run, yes } = args.confirm;
    let filter = args.filter.at(Timestamp::now())?;
    let client = args.api.open().await?;
    let mut request = DismissRequest { filter, dry_run: true, limit: Some(LARGEST_PAGE), cursor: None };
    let mut dismissed = walk(&client, &mut request).await?;
    if !dry_run && dismissed > 0 {
        if !yes {
            output::confirm(format_args!("Dismiss {} without delivering?", count(dismissed, "item", "items")))?;
        }
        request.dry_run = false;
        dismissed = walk(&client, &mut request).await?;
    }
    if args.api.json {
        return output::json(&json!({ "dry_run": dry_run, "dismissed": dismissed }));
    }
    let verb = if dry_run { "Would dismiss" } else { "Dismissed" };
    output::line(format_args!("{verb} {}.", count(dismissed, "item", "items")))
}

/// Takes every step. It leaves the request with an `until`, so that only what was counted is dismissed.
async fn walk(client: &Client, request: &mut DismissRequest) -> Result<u64> {
    let mut dismissed = 0;
    loop {
        let step: DismissStep = client.post(&["dead", "dismiss"], request).await?;
        // The total includes a step that was repeated because its reply was lost.
        dismissed = if request.dry_run { dismissed + step.dismissed } else { step.total };
        (request.cursor, request.filter.until) = (step.next, Some(step.until));
        if request.cursor.is_none() {
            return Ok(dismissed);
        }
    }
}
