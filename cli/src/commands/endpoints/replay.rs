//! `hookhaven endpoints replay`.

use anyhow::Result;
use hookhaven_gateway::outbound::{CatchUpRequest, CatchUpStep};
use jiff::Timestamp;
use serde_json::json;

use super::{Remote, Which};
use crate::flags::ConfirmFlags;
use crate::{output, search};

/// Send an endpoint everything that it failed to take, or missed
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// From this time of publishing: 2h (ago), 2026-12-24 or 2026-12-24T18:00Z. Without an offset it is UTC.
    /// By default, when the endpoint was created
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    confirm: ConfirmFlags,
}

pub async fn run(args: Args) -> Result<()> {
    let now = Timestamp::now();
    let (since, until) = (search::optional_time(args.since, now)?, search::optional_time(args.until, now)?);
    let ConfirmFlags { dry_run, yes } = args.confirm;
    let mut request = CatchUpRequest { since, until, dry_run, replay_id: None, cursor: None };
    let remote = args.which.open().await?;
    if !dry_run && !yes {
        let counted = all_steps(&remote, CatchUpRequest { dry_run: true, ..request.clone() }).await?;
        if counted.started > 0 {
            output::confirm(format_args!("Send {} to {}?", messages(counted.started), remote.endpoint))?;
        }
        request.replay_id = Some(counted.replay_id);
    }
    let CatchUpStep { started, refused, .. } = all_steps(&remote, request).await?;
    if remote.json {
        return output::json(&json!({"dry_run": dry_run, "started": started, "refused": refused}));
    }
    output::line(format_args!("{} {}.", if dry_run { "Would send" } else { "Sending" }, messages(started)))?;
    if refused > 0 {
        output::line(format_args!("{} cannot be sent: past retention, or erased.", messages(refused)))?;
    }
    Ok(())
}

/// The last step, with the counts of all.
async fn all_steps(remote: &Remote, mut request: CatchUpRequest) -> Result<CatchUpStep> {
    let (mut started, mut refused) = (0, 0);
    loop {
        let step: CatchUpStep = remote.client.post(&remote.path(&["replay"]), &request).await?;
        started += step.started;
        refused += step.refused;
        if step.next.is_none() {
            return Ok(CatchUpStep { started, refused, ..step });
        }
        (request.replay_id, request.cursor) = (Some(step.replay_id), step.next);
    }
}

fn messages(count: usize) -> String {
    output::count(count as u64, "message", "messages")
}
