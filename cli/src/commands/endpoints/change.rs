//! `hookhaven endpoints change`, `disable`, `enable` and `delete`.

use anyhow::Result;
use hookhaven_api::endpoints::{EndpointChange, EndpointView};
use http::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::settings::SettingFlags;
use super::{Which, list};
use crate::client::{Client, parse};
use crate::exit::wrong_call;
use crate::output;

/// Change an endpoint. What no flag names stays as it is
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Its new URL, which pending deliveries follow
    #[arg(long, value_name = "URL")]
    endpoint_url: Option<String>,
    #[command(flatten)]
    settings: SettingFlags,
    /// Remove its headers and Basic credentials
    #[arg(long)]
    no_headers: bool,
    /// Remove its metadata
    #[arg(long)]
    no_metadata: bool,
}

/// Delete an endpoint and its keys
#[derive(clap::Args)]
pub struct DeleteArgs {
    #[command(flatten)]
    which: Which,
    /// Don't ask first
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let mut change = EndpointChange { url: args.endpoint_url, ..args.settings.read()? };
    if args.no_headers {
        change.headers.get_or_insert_default();
    }
    if args.no_metadata {
        change.metadata.get_or_insert_default();
    }
    if json!(change) == json!(EndpointChange::default()) {
        return Err(wrong_call("say what to change, such as with --endpoint-url or --types. --help lists the rest"));
    }
    apply(args.which, &change).await
}

pub async fn set_enabled(which: Which, enabled: bool) -> Result<()> {
    apply(which, &EndpointChange { enabled: Some(enabled), ..EndpointChange::default() }).await?;
    if enabled {
        output::note("`hookhaven endpoints replay` sends what it missed while it was disabled.");
    }
    Ok(())
}

async fn apply(which: Which, change: &EndpointChange) -> Result<()> {
    let remote = which.open().await?;
    list::print(&once(&remote.client, Method::PATCH, &remote.path(&[]), change).await?, remote.json)
}

pub async fn delete(args: DeleteArgs) -> Result<()> {
    let remote = args.which.open().await?;
    if !args.yes {
        let EndpointView { tenant, url, .. } = remote.client.get(&remote.path(&[]), &()).await?;
        output::confirm(format_args!("Delete the endpoint of {tenant} at {url} for good?"))?;
    }
    let deleted: EndpointView = once(&remote.client, Method::DELETE, &remote.path(&[]), &json!({})).await?;
    if remote.json { output::json(&deleted) } else { output::line(format_args!("Deleted {}.", deleted.id)) }
}

/// Makes a request once only, since a second could undo a later change.
async fn once<T: DeserializeOwned>(client: &Client, method: Method, path: &[&str], body: &impl Serialize) -> Result<T> {
    parse(&client.send(client.request(method, path).json(body)).await?)
}
