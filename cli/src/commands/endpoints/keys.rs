//! `hookhaven endpoints create` and `rotate`: the two commands that give out a key.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use hookhaven_api::endpoints::{EndpointChange, KeyedEndpoint, NewEndpoint, Rotation};
use hookhaven_config::parse_duration;
use hookhaven_gateway::outbound::endpoints::Signing;
use hookhaven_model::Tenant;
use hookhaven_model::text::token;

use super::settings::SettingFlags;
use super::{Which, list};
use crate::client::ApiFlags;
use crate::flags::variant;
use crate::{input, output};

const LARGEST_SECRET: usize = 4096;

/// Register a URL for a tenant, and print its secret
#[derive(clap::Args)]
pub struct CreateArgs {
    /// Your id for the customer
    tenant: Tenant,
    /// Where the customer wants their webhooks
    endpoint_url: String,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    key: KeyFlags,
    #[command(flatten)]
    api: ApiFlags,
}

/// Give an endpoint a new key, and print it
#[derive(clap::Args)]
pub struct RotateArgs {
    #[command(flatten)]
    which: Which,
    /// How long the old key still signs, such as 2h. 0s revokes it at once. By default, `rotation_overlap`
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    overlap: Option<Duration>,
    #[command(flatten)]
    key: KeyFlags,
}

#[derive(clap::Args)]
struct KeyFlags {
    /// hmac or ed25519. A new endpoint has hmac, and a rotation keeps the kind
    #[arg(long, value_name = "KIND", value_parser = variant::<Signing>)]
    signing: Option<Signing>,
    /// Use the whsec_ secret in this file, or on standard input for -, and generate none
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl KeyFlags {
    fn secret(&self) -> Result<Option<String>> {
        self.secret_file.as_ref().map(|path| input::read_text(path, LARGEST_SECRET)).transpose()
    }
}

pub async fn create(args: CreateArgs) -> Result<()> {
    let EndpointChange { types, description, contact, headers, basic, rate, metadata, enabled, .. } =
        args.settings.read()?;
    let (signing, secret) = (args.key.signing, args.key.secret()?);
    let new = NewEndpoint {
        url: args.endpoint_url,
        types,
        description,
        contact,
        headers,
        basic,
        rate,
        metadata,
        enabled,
        signing,
        secret,
    };
    let client = args.api.open().await?;
    print(&client.create(&["tenants", args.tenant.as_str(), "endpoints"], &token(), &new).await?, args.api.json)
}

pub async fn rotate(args: RotateArgs) -> Result<()> {
    let overlap_seconds = args.overlap.map(|overlap| overlap.as_secs());
    let rotation = Rotation { overlap_seconds, signing: args.key.signing, secret: args.key.secret()? };
    let remote = args.which.open().await?;
    print(&remote.client.create(&remote.path(&["rotate"]), &token(), &rotation).await?, remote.json)
}

fn print(keyed: &KeyedEndpoint, json: bool) -> Result<()> {
    if json {
        return output::json(keyed);
    }
    list::print(&keyed.endpoint, false)?;
    if let Some(secret) = &keyed.secret {
        list::field("Secret", secret)?;
        output::note("Give the secret to the tenant now. It is not shown again.");
    }
    Ok(())
}
