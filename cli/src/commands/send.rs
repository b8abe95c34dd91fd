//! `hookhaven send`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use hookhaven_api::messages::{MessageRequest, Receipt};
use hookhaven_gateway::outbound::LARGEST_PAYLOAD;
use hookhaven_model::Tenant;
use hookhaven_model::text::token;
use serde_json::value::RawValue;

use crate::client::ApiFlags;
use crate::exit::wrong_call;
use crate::{input, output};

/// Publish a message to a tenant's endpoints
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("given").args(["payload", "body"]).required(true))]
pub struct Args {
    /// Your id for the customer
    tenant: Tenant,
    /// The message's type, such as invoice.paid
    #[arg(value_name = "TYPE")]
    event_type: String,
    /// The JSON that endpoints get
    payload: Option<String>,
    /// Read the JSON from this file, or from standard input for -
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// Your id for the message. Sending it again for the same tenant does nothing
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let text = match &args.body {
        Some(path) => input::read_text(path, LARGEST_PAYLOAD)?,
        None => args.payload.unwrap_or_default(),
    };
    // With an id of its own, a request that is repeated for a busy gateway is still one message.
    let id = args.id.unwrap_or_else(|| format!("cli_{}", token()));
    let message = MessageRequest { event_type: args.event_type, payload: payload(text)?, id: Some(id) };
    let client = args.api.open().await?;
    let receipt: Receipt = client.post(&["tenants", args.tenant.as_str(), "messages"], &message).await?;
    let Receipt { id, webhook_id, duplicate } = &receipt;
    match duplicate {
        _ if args.api.json => output::json(&receipt)?,
        true => output::line(format_args!("{id} was published before, as {webhook_id}. Nothing more is sent."))?,
        false => output::line(format_args!("Published {id}. Follow it: hookhaven events show outbound {webhook_id}"))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// JSON text as it is, without the white space around it.
pub(super) fn payload(text: String) -> Result<Box<RawValue>> {
    RawValue::from_string(text).map_err(|error| wrong_call(format!("the payload is not JSON: {error}")))
}
