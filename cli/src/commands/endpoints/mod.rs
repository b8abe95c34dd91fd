//! `hookhaven endpoints`.

mod attempts;
mod change;
mod import;
mod keys;
mod list;
mod replay;
mod resend;
mod settings;
mod test;

use std::process::ExitCode;

use anyhow::Result;
use hookhaven_model::{EndpointId, Tenant};

use crate::client::{ApiFlags, Client};

/// Manage the URLs at which your customers get your webhooks
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Create(keys::CreateArgs),
    List(list::Args),
    /// Show an endpoint's settings and health
    Show(Which),
    Change(change::Args),
    /// Stop sending to an endpoint
    Disable(Which),
    /// Send to an endpoint again. `replay` sends what it missed
    Enable(Which),
    Delete(change::DeleteArgs),
    Rotate(keys::RotateArgs),
    Test(test::Args),
    Attempts(attempts::Args),
    Replay(replay::Args),
    Resend(resend::Args),
    Import(import::Args),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Create(args) => keys::create(args).await?,
        Action::List(args) => list::run(args).await?,
        Action::Show(which) => list::show(which).await?,
        Action::Change(args) => change::run(args).await?,
        Action::Disable(which) => change::set_enabled(which, false).await?,
        Action::Enable(which) => change::set_enabled(which, true).await?,
        Action::Delete(args) => change::delete(args).await?,
        Action::Rotate(args) => keys::rotate(args).await?,
        Action::Test(args) => return test::run(args).await,
        Action::Attempts(args) => attempts::run(args).await?,
        Action::Replay(args) => replay::run(args).await?,
        Action::Resend(args) => resend::run(args).await?,
        Action::Import(args) => return import::run(args).await,
    }
    Ok(ExitCode::SUCCESS)
}

/// The endpoint that a command is about.
#[derive(clap::Args)]
struct Which {
    /// Your id for the customer
    #[arg(allow_hyphen_values = true)]
    tenant: Tenant,
    /// The endpoint's id
    endpoint: EndpointId,
    #[command(flatten)]
    api: ApiFlags,
}

/// That endpoint, at a gateway.
struct Remote {
    client: Client,
    tenant: Tenant,
    endpoint: EndpointId,
    json: bool,
}

impl Which {
    async fn open(self) -> Result<Remote> {
        let Self { tenant, endpoint, api } = self;
        Ok(Remote { client: api.open().await?, tenant, endpoint, json: api.json })
    }
}

impl Remote {
    /// The endpoint's own path, followed by `more`.
    fn path<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [&["tenants", self.tenant.as_str(), "endpoints", self.endpoint.as_str()], more].concat()
    }
}
