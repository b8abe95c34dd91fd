//! `hookhaven portal`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use hookhaven_api::portal::{PortalAccess, PortalRequest, Revocation};
use hookhaven_config::parse_duration;
use hookhaven_model::Tenant;
use hookhaven_model::text::token;
use http::Method;

use crate::client::{ApiFlags, parse};
use crate::output;

/// Print a link to the page where a tenant manages its own endpoints
#[derive(clap::Args)]
pub struct Args {
    /// Your id for the customer
    tenant: Tenant,
    /// How long the link works: 1h by default, and up to 7d
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    life: Option<Duration>,
    /// Let it look, and change nothing
    #[arg(long)]
    read_only: bool,
    /// Print no link, and end all of the tenant's links, or the one with this id
    #[arg(long, value_name = "ID", conflicts_with_all = ["life", "read_only"])]
    revoke: Option<Option<String>>,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (client, mut path) = (args.api.open().await?, vec!["tenants", args.tenant.as_str(), "portal"]);
    if let Some(id) = &args.revoke {
        path.extend(id.as_deref());
        let done: Revocation = parse(&client.send(client.request(Method::DELETE, &path)).await?)?;
        let links = output::count(done.revoked, "link", "links");
        if args.api.json {
            output::json(&done)?
        } else {
            output::line(format_args!("Revoked {links}."))?
        }
        return Ok(ExitCode::SUCCESS);
    }
    let request = PortalRequest { life_seconds: args.life.map(|life| life.as_secs()), read_only: Some(args.read_only) };
    let access: PortalAccess = client.create(&path, &token(), &request).await?;
    if args.api.json {
        output::json(&access)?;
    } else {
        output::line(&access.url)?;
        output::note(format_args!("It works until {}. Its id is {}.", output::time(access.expires_at), access.id));
    }
    Ok(ExitCode::SUCCESS)
}
