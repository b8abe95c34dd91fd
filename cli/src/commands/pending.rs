//! `hookhaven retry` and `hookhaven cancel`: a dry run to count, a question, and then the change, a step at a time.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use hookhaven_gateway::operate::Filter;
use hookhaven_gateway::operate::pending::PendingRequest;
use hookhaven_gateway::operate::replay::Tally;
use jiff::Timestamp;

use crate::client::ApiFlags;
use crate::exit::wrong_call;
use crate::flags::ConfirmFlags;
use crate::output::{self, count};
use crate::search::FilterFlags;
use crate::steps::{self, Steps, Words};

#[derive(clap::Args)]
pub struct Args {
    /// Every pending delivery. To cancel, it is needed when there is no filter
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    confirm: ConfirmFlags,
    /// About how many deliveries to change, as 20/s or 600/m
    #[arg(long, default_value = "100/s", value_parser = steps::rate)]
    rate: f64,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

pub async fn retry(args: Args) -> Result<ExitCode> {
    run(args, Words { route: "retry", ask: "Retry", done: "Retried" }).await
}

pub async fn cancel(args: Args) -> Result<ExitCode> {
    run(args, Words { route: "cancel", ask: "Cancel", done: "Cancelled" }).await
}

async fn run(args: Args, words: Words) -> Result<ExitCode> {
    let now = Timestamp::now();
    let filter = args.filter.at(now)?;
    if words.route == "cancel" && !args.all && (Filter { state: None, ..filter.clone() }).is_empty(now) {
        return Err(wrong_call("this would cancel every pending delivery. Give a filter, or --all"));
    }
    let limit = Some(steps::step_size(args.rate));
    let request = PendingRequest { filter, all: args.all, limit, ..PendingRequest::default() };
    let steps = Steps { words, confirm: args.confirm, json: args.api.json, rate: args.rate, replay_id: None };
    let Tally { refused, started, .. } = steps.run(&args.api.open().await?, &request).await?;
    ensure!(refused == 0, "{} cannot be read", count(refused, "record", "records"));
    if words.route == "cancel" && started > 0 && !args.confirm.dry_run && !args.api.json {
        output::note("To send them after all, run `hookhaven replay --state cancelled --force` with the same filters.");
    }
    Ok(ExitCode::SUCCESS)
}
