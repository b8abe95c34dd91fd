//! `hookhaven activity`.

use std::process::ExitCode;

use anyhow::Result;
use hookhaven_gateway::operate::activity::{Action, ActivityFilter, ActivityItem};
use hookhaven_model::Tenant;
use jiff::Timestamp;

use crate::client::ApiFlags;
use crate::flags::variant;
use crate::output;
use crate::search::{Limit, optional_time};

/// Show who changed what, and when, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only this key's changes, by its reference in the config, such as secret:on-call
    #[arg(long, value_name = "REFERENCE")]
    by: Option<String>,
    /// Only this kind of change, such as replay, cancel, pause, erase or delete_endpoint
    #[arg(long, value_parser = variant::<Action>)]
    action: Option<Action>,
    /// Only the changes that named this source
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only those that named this destination or endpoint
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    /// Only those that named this tenant
    #[arg(long, allow_hyphen_values = true)]
    tenant: Option<Tenant>,
    /// From this time: 2h (ago), 2026-12-24 or 2026-12-24T18:00Z. Without an offset it is UTC
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { by: key, action, source, destination, tenant, since, until, limit, api } = args;
    let now = Timestamp::now();
    let (since, until) = (optional_time(since, now)?, optional_time(until, now)?);
    let filter = ActivityFilter { key, action, source, destination, tenant, since, until };
    let items: Vec<ActivityItem> = limit.first(&api.open().await?, &["activity"], &filter).await?;
    let row = |item: ActivityItem| {
        let remark = if item.finished { "" } else { " (unfinished, and may have changed more)" };
        // A portal token has the operator's role within its tenant, but a customer holds it.
        let role = if item.key.starts_with("portal:") { "tenant" } else { item.role.name() };
        [output::time(item.at), item.key, role.to_owned(), item.summary + remark]
    };
    output::list(items, api.json, "No change matches.", ["TIME", "KEY", "ROLE", "CHANGE"], row)?;
    Ok(ExitCode::SUCCESS)
}
