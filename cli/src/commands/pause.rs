//! `hookhaven pause` and `hookhaven resume`.

use std::process::ExitCode;

use anyhow::Result;
use hookhaven_api::destinations::Paused;
use serde_json::json;

use crate::client::ApiFlags;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The destination
    name: String,
    #[command(flatten)]
    api: ApiFlags,
}

/// `action` is `pause` or `resume`.
pub async fn run(args: Args, action: &str) -> Result<ExitCode> {
    let reply: Paused = args.api.open().await?.post(&["destinations", &args.name, action], &json!({})).await?;
    let name = &reply.destination;
    match reply.paused {
        _ if args.api.json => output::json(&reply)?,
        true => output::line(format_args!("Paused {name}. Its deliveries are held until `hookhaven resume {name}`."))?,
        false => output::line(format_args!("Resumed {name}. What was held is on its way."))?,
    }
    Ok(ExitCode::SUCCESS)
}
