//! `hookhaven tenants`. A secret never comes from an argument, where the shell's history and `ps` would show it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use hookhaven_gateway::operate::tenants::{LARGEST_SECRET, TenantSecrets, TenantSourceView};
use hookhaven_model::Tenant;
use http::Method;

use super::secret::ask_for;
use crate::client::{ApiFlags, Client, parse};
use crate::search::Limit;
use crate::{input, output};

/// Manage your customers' own accounts at a source that has `tenants = true`
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a tenant or replace its secret, which is read from standard input, and print its URL
    Set {
        #[command(flatten)]
        which: Which,
        /// Read the secret from this file. Repeat it to accept several, the current one first
        #[arg(long, value_name = "FILE")]
        secret_file: Vec<PathBuf>,
        /// Also accept the secret that this replaces, until the next `set`
        #[arg(long)]
        keep_previous: bool,
    },
    /// Show a tenant's URL, and when its secrets were set
    Show(Which),
    /// List a source's tenants, newest first
    List {
        /// The source
        source: String,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        api: ApiFlags,
    },
    /// Delete a tenant's secrets, so that its requests are refused
    Delete {
        #[command(flatten)]
        which: Which,
        /// Don't ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
struct Which {
    /// The source
    source: String,
    /// Your id for the customer
    #[arg(allow_hyphen_values = true)]
    tenant: Tenant,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Set { which, secret_file, keep_previous } => set(which, &secret_file, keep_previous).await?,
        Action::Show(Which { source, tenant, api }) => {
            let client = api.open().await?;
            print(&client, &client.get(&path(&source, &tenant), &()).await?, api.json)?;
        }
        Action::List { source, limit, api } => list(&source, &limit, &api).await?,
        Action::Delete { which, yes } => delete(which, yes).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn set(Which { source, tenant, api }: Which, files: &[PathBuf], keep_previous: bool) -> Result<()> {
    let client = api.open().await?;
    let secrets = match files {
        [] => vec![ask_for(format_args!("the secret of {tenant}"))?.expose().to_owned()],
        files => files.iter().map(|file| input::read_text(file, LARGEST_SECRET)).collect::<Result<_>>()?,
    };
    let request = client.request(Method::PUT, &path(&source, &tenant)).json(&TenantSecrets { secrets, keep_previous });
    print(&client, &parse(&client.send(request).await?)?, api.json)
}

async fn list(source: &str, limit: &Limit, api: &ApiFlags) -> Result<()> {
    let accounts: Vec<TenantSourceView> = limit.first(&api.open().await?, &["sources", source, "tenants"], &()).await?;
    let row =
        |one: TenantSourceView| [one.tenant, one.secret_count.to_string(), output::time(one.updated_at), one.path];
    output::list(accounts, api.json, "The source has no tenants yet.", ["TENANT", "SECRETS", "LAST SET", "PATH"], row)
}

async fn delete(Which { source, tenant, api }: Which, yes: bool) -> Result<()> {
    let (client, path) = (api.open().await?, path(&source, &tenant));
    if !yes {
        let account: TenantSourceView = client.get(&path, &()).await?;
        output::confirm(format_args!("Refuse every request to {} from now on?", account.path))?;
    }
    let deleted: TenantSourceView = parse(&client.send(client.request(Method::DELETE, &path)).await?)?;
    match api.json {
        true => output::json(&deleted),
        false => output::line(format_args!("Deleted the secrets of {tenant} at {}.", deleted.source)),
    }
}

fn path<'a>(source: &'a str, tenant: &'a Tenant) -> [&'a str; 4] {
    ["tenants", tenant.as_str(), "sources", source]
}

fn print(client: &Client, account: &TenantSourceView, json: bool) -> Result<()> {
    if json {
        return output::json(account);
    }
    let facts = [
        ("URL", format!("{}{}", client.url().as_str().trim_end_matches('/'), account.path)),
        ("Secrets", account.secret_count.to_string()),
        ("Added", output::time(account.created_at)),
        ("Last set", output::time(account.updated_at)),
    ];
    facts.iter().try_for_each(|(name, value)| output::line(format_args!("{name:<10}{value}")))
}
