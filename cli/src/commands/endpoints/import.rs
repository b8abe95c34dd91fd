//! `hookhaven endpoints import`.
//!
//! A line's `id` becomes its request's idempotency key, so the same line always finds the endpoint that it made.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, stream};
use hookhaven_api::endpoints::{KeyedEndpoint, NewEndpoint};
use hookhaven_gateway::outbound::endpoints::BasicCredentials;
use hookhaven_model::Tenant;
use hookhaven_model::text::digest;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::{Map, Value};
use url::Url;

use crate::client::{ApiFlags, Client};
use crate::exit::wrong_call;
use crate::{input, output};

const LARGEST_FILE: usize = 128 * 1024 * 1024;
const AT_ONCE: usize = 8;
/// After this many failures in a row, the cause is hardly in the lines.
const MOST_FAILURES_IN_A_ROW: usize = 50;

/// Register endpoints with their secrets from JSON Lines. It is safe to repeat, and exits 1 if a line is refused
#[derive(clap::Args)]
pub struct Args {
    /// One endpoint a line, with `tenant`, `id`, `url` and `secret`. Use - for standard input
    file: PathBuf,
    /// Only read the file
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    api: ApiFlags,
}

struct Line {
    number: usize,
    tenant: Tenant,
    /// The endpoint's id where it comes from.
    id: String,
    endpoint: NewEndpoint,
}

#[derive(Default, Serialize)]
struct Report {
    lines: usize,
    created: usize,
    existing: usize,
    failed: usize,
    /// Which endpoint each old id has become.
    endpoints: Vec<Imported>,
}

#[derive(Serialize)]
struct Imported {
    tenant: Tenant,
    old_id: String,
    id: String,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let lines = read(&input::read_text(&args.file, LARGEST_FILE)?)?;
    let mut report = Report { lines: lines.len(), ..Report::default() };
    if !args.dry_run {
        register(&args.api.open().await?, &lines, &mut report).await;
    }
    let Report { lines, created, existing, failed, .. } = report;
    let left = lines - created - existing;
    match (args.api.json, args.dry_run) {
        (true, _) => output::json(&report)?,
        (false, true) => {
            output::line(format_args!("The file has {}.", output::count(lines as u64, "endpoint", "endpoints")))?
        }
        (false, false) => {
            output::line(format_args!("Created {created}; {existing} existed already; {left} not imported."))?
        }
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn register(client: &Client, lines: &[Line], report: &mut Report) {
    let requests = lines.iter().map(|line| async move {
        let (path, key) = (["tenants", line.tenant.as_str(), "endpoints"], format!("import-{}", digest([&line.id])));
        (line, client.create::<KeyedEndpoint>(&path, &key, &line.endpoint).await)
    });
    let (mut replies, mut failures_in_a_row) = (stream::iter(requests).buffered(AT_ONCE), 0);
    while let Some((line, reply)) = replies.next().await {
        match reply {
            Ok(KeyedEndpoint { endpoint, duplicate, .. }) => {
                *(if duplicate { &mut report.existing } else { &mut report.created }) += 1;
                report.endpoints.push(Imported {
                    tenant: line.tenant.clone(),
                    old_id: line.id.clone(),
                    id: endpoint.id,
                });
                failures_in_a_row = 0;
            }
            Err(error) => {
                output::note(format_args!("line {}: {error:#}", line.number));
                report.failed += 1;
                failures_in_a_row += 1;
            }
        }
        if failures_in_a_row == MOST_FAILURES_IN_A_ROW {
            return output::note(format_args!("Stopped after {MOST_FAILURES_IN_A_ROW} failures in a row."));
        }
    }
}

/// Every line, or the first mistake, so that a damaged file imports nothing.
fn read(text: &str) -> Result<Vec<Line>> {
    let (mut lines, mut first_seen) = (Vec::new(), HashMap::new());
    for (number, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
        let line = read_line(number, text).map_err(|error| wrong_call(format!("line {number}: {error:#}")))?;
        if let Some(first) = first_seen.insert((line.tenant.clone(), line.id.clone()), number) {
            return Err(wrong_call(format!("line {number} has the same `tenant` and `id` as line {first}")));
        }
        lines.push(line);
    }
    Ok(lines)
}

fn read_line(number: usize, text: &str) -> Result<Line> {
    let mut fields: Map<String, Value> = serde_json::from_str(text).context("it is not one JSON object")?;
    let mut take = |name| match fields.remove(name) {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        Some(Value::Number(number)) => Ok(number.to_string()),
        _ => bail!("`{name}` is missing"),
    };
    let (tenant, id) = (take("tenant")?.parse().map_err(anyhow::Error::msg)?, take("id")?);
    let mut endpoint: NewEndpoint = serde_json::from_value(fields.into())?;
    // A generated secret would be shown to nobody.
    if endpoint.secret.is_none() {
        bail!("`secret` is missing");
    }
    move_credentials(&mut endpoint)?;
    Ok(Line { number, tenant, id, endpoint })
}

/// Other senders take Basic credentials in the URL, where they would be shown.
fn move_credentials(endpoint: &mut NewEndpoint) -> Result<()> {
    let mut url = Url::parse(endpoint.url.trim()).context("`url` is not a URL")?;
    if endpoint.basic.is_none() && (!url.username().is_empty() || url.password().is_some()) {
        let decoded = |text| percent_decode_str(text).decode_utf8().map(String::from).context("`url` has a bad escape");
        let (username, password) = (decoded(url.username())?, decoded(url.password().unwrap_or_default())?);
        endpoint.basic = Some(BasicCredentials { username, password });
        url.set_username("").and(url.set_password(None)).expect("a URL with credentials has a host");
        endpoint.url = url.into();
    }
    Ok(())
}
