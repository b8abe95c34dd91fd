//! `hookhaven endpoints list` and `show`, and how an endpoint is printed.

use anyhow::Result;
use hookhaven_api::endpoints::EndpointView;
use hookhaven_gateway::outbound::lists::EndpointFilter;
use hookhaven_model::{DisabledReason, Tenant};

use super::Which;
use crate::client::ApiFlags;
use crate::output;
use crate::search::Limit;

/// List one tenant's endpoints, or every tenant's
#[derive(clap::Args)]
pub struct Args {
    /// Your id for the customer
    tenant: Option<Tenant>,
    #[command(flatten)]
    limit: Limit,
    /// Only those with this text in their tenant, id, URL, description, contact or metadata
    #[arg(long, value_name = "TEXT", conflicts_with = "tenant")]
    search: Option<String>,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<()> {
    let path = args.tenant.as_ref().map_or(vec!["endpoints"], |tenant| vec!["tenants", tenant.as_str(), "endpoints"]);
    let filter = EndpointFilter { search: args.search, state: None };
    let endpoints: Vec<EndpointView> = args.limit.first(&args.api.open().await?, &path, &filter).await?;
    let row = |one: EndpointView| {
        let state = state(&one).to_owned();
        [one.tenant, one.id, state, one.types.join(","), one.url]
    };
    output::list(endpoints, args.api.json, "There are no endpoints.", ["TENANT", "ID", "STATE", "TYPES", "URL"], row)
}

pub async fn show(which: Which) -> Result<()> {
    let remote = which.open().await?;
    print(&remote.client.get(&remote.path(&[]), &()).await?, remote.json)
}

pub(super) fn print(endpoint: &EndpointView, json: bool) -> Result<()> {
    if json {
        return output::json(endpoint);
    }
    let reason = endpoint.disabled_reason.map(|reason| match reason {
        DisabledReason::Requested => "on request",
        DisabledReason::Gone => "since it answered 410",
        DisabledReason::Failing => "since it kept failing",
    });
    let metadata: Vec<_> = endpoint.metadata.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let more = if endpoint.missed_capped { " or more" } else { "" };
    let fields = [
        ("Id", Some(endpoint.id.clone())),
        ("Tenant", Some(endpoint.tenant.clone())),
        ("URL", Some(endpoint.url.clone())),
        ("Types", Some(endpoint.types.join(", "))),
        ("Description", endpoint.description.clone()),
        ("Contact", endpoint.contact.clone()),
        ("Headers", Some(endpoint.header_names.join(", ")).filter(|names| !names.is_empty())),
        ("Rate", endpoint.rate.clone()),
        ("Metadata", Some(metadata.join(", ")).filter(|pairs| !pairs.is_empty())),
        ("State", Some(state(endpoint).to_owned())),
        ("Failing since", endpoint.failing_since.map(output::time)),
        ("Missed", endpoint.missed.filter(|&count| count > 0).map(|count| format!("{count}{more}"))),
        ("Last error", endpoint.last_error.clone()),
        ("Disabled after", endpoint.disable_at.map(|at| format!("{}, if it still fails", output::time(at)))),
        ("Disabled", endpoint.disabled_at.zip(reason).map(|(at, reason)| format!("{}, {reason}", output::time(at)))),
        ("Old key until", endpoint.overlap_until.map(output::time)),
        ("Public key", endpoint.public_key.clone()),
    ];
    fields.iter().try_for_each(|(name, value)| value.as_ref().map_or(Ok(()), |value| field(name, value)))
}

pub(super) fn field(name: &str, value: &str) -> Result<()> {
    output::line(format_args!("{name:<16}{value}"))
}

fn state(endpoint: &EndpointView) -> &'static str {
    match endpoint {
        EndpointView { enabled: false, .. } => "disabled",
        EndpointView { failing_since: Some(_), .. } => "failing",
        EndpointView { slowed: true, .. } => "slowed",
        _ => "enabled",
    }
}
