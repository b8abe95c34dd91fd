//! `hookhaven replay`: a dry run to count, a question, and then the replay, a step at a time.

use std::process::ExitCode;

use anyhow::{Result, bail};
use hookhaven_gateway::operate::replay::{ReplayId, ReplayRequest};
use jiff::Timestamp;

use crate::client::ApiFlags;
use crate::exit::wrong_call;
use crate::flags::ConfirmFlags;
use crate::output::count;
use crate::search::FilterFlags;
use crate::steps::{Steps, Words, rate, step_size};

/// Deliver events again, or to a destination that was added later
#[derive(clap::Args)]
pub struct Args {
    /// Only what is on the dead list. Customers' endpoints need --tenant or --source outbound too
    #[arg(long)]
    dead: bool,
    /// Every event. It is needed when there is no filter and no --dead
    #[arg(long)]
    all: bool,
    /// Also send what was superseded, cancelled, ignored or taken for a duplicate
    #[arg(long)]
    force: bool,
    /// Send what --destination has not delivered to this destination instead, also after that one has left the config
    #[arg(long, value_name = "NAME", requires = "destination")]
    to: Option<String>,
    #[command(flatten)]
    confirm: ConfirmFlags,
    /// About how many deliveries to start, as 20/s or 600/m
    #[arg(long, default_value = "100/s", value_parser = rate)]
    rate: f64,
    /// Go on with an interrupted replay, and skip what it has started. Give the same filters
    #[arg(long, value_name = "REPLAY_ID")]
    resume: Option<ReplayId>,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    // "2h" means what it meant when the replay began.
    let began = args.resume.as_ref().map_or_else(Timestamp::now, |id| id.at);
    let filter = args.filter.at(began)?;
    let Args { dead, all, force, .. } = args;
    if filter.is_empty(began) && !dead && !all {
        return Err(wrong_call("this would replay every event. Give a filter, --dead or --all"));
    }
    let client = args.api.open().await?;
    let limit = Some(step_size(args.rate));
    let request = ReplayRequest { filter, to: args.to, dead, all, force, limit, ..ReplayRequest::default() };
    let words = Words { route: "replay", ask: "Replay", done: "Replayed" };
    let steps = Steps { words, confirm: args.confirm, json: args.api.json, rate: args.rate, replay_id: args.resume };
    let tally = steps.run(&client, &request).await?;
    if tally.refused > 0 {
        bail!("{} cannot be replayed", count(tally.refused, "delivery", "deliveries"));
    }
    if request.filter.id.is_some() && tally.started + tally.skipped == 0 {
        bail!("no event with this id has a delivery that matches, or a destination that takes it");
    }
    Ok(ExitCode::SUCCESS)
}
