//! `hookhaven trigger`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hookhaven_config::Source;
use hookhaven_services::transport::{HttpRequest, Network, Transport};
use hookhaven_vendors::{Keys, LARGEST_BODY, Outcome, PATH_TOKEN, Request, Sample};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use serde::Serialize;

use crate::account::AccountFlags;
use crate::exit::wrong_call;
use crate::flags::{ConfigFile, GatewayUrl, SecretsPlace, source_named};
use crate::samples::{SampleBody, Samples};
use crate::{input, output};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Send a correctly signed sample event to a gateway
#[derive(clap::Args)]
pub struct Args {
    /// The source to send to
    source: String,
    /// The event's type. By default, a common one of the vendor's. For GitHub it can have an action: `issues.closed`
    #[arg(value_name = "TYPE")]
    event_type: Option<String>,
    /// Send this file, or standard input for `-`. An id or type in it is kept
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// The event's id. By default a new one; repeat an id to send a duplicate
    #[arg(long)]
    id: Option<String>,
    /// Don't ask before sending to a gateway that is not on this machine
    #[arg(long, short)]
    yes: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: GatewayUrl,
    #[command(flatten)]
    account: AccountFlags,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    place: SecretsPlace,
}

#[derive(Serialize)]
struct Sent<'a> {
    source: &'a str,
    event_id: Option<String>,
    event_type: Option<String>,
    status: u16,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let config = args.config.load()?;
    let source = source_named(&config, &args.source)?;
    let body = args.body.as_deref().map(|path| input::read(path, LARGEST_BODY)).transpose().map_err(wrong_call)?;

    let id = args.id.unwrap_or_else(|| format!("evt_sample_{}", hex::encode(rand::random::<[u8; 8]>())));
    let tenant = args.account.tenant.as_ref().map(|tenant| tenant.as_str());
    let mut url = args.gateway.at(&[&["in", source.name.as_str()], tenant.as_slice()].concat());
    if !args.yes && !args.gateway.is_loopback() {
        output::confirm(format_args!(
            "{url} is not on this machine, and its destinations will get the event. Send it?"
        ))?;
    }

    let (verifier, secrets) = args.account.open(source, &args.place, &args.place.open().await).await?;
    let now = Timestamp::now();
    let lifelike = if body.is_none() { built_in(source, args.event_type.as_deref(), &id, now) } else { None };
    let (event_type, body) = match lifelike {
        Some(SampleBody { event_type, body }) => (Some(event_type), Some(body)),
        None => (args.event_type, body),
    };
    let sample = Sample { id: &id, event_type: event_type.as_deref(), body: body.as_deref(), now };
    let secret = secrets
        .first()
        .with_context(|| format!("cannot sign for {}: only its vendor has the private key", source.name))?;
    let signed = verifier.sample(secret, &sample).with_context(|| format!("cannot sign for {}", source.name))?;
    let header = |(name, value): &(String, String)| Ok((name.parse::<HeaderName>()?, value.parse::<HeaderValue>()?));
    let mut headers = signed.headers.iter().map(header).collect::<Result<HeaderMap>>()?;

    // The gateway names the event by the vendor's rule, which need not give the id and type that were asked for.
    let request = Request { method: &Method::POST, query: &signed.query, headers: &headers, body: &signed.body };
    let identity = match verifier.receive(&request, &Keys { secrets: &secrets, verify_token: None }, now) {
        Outcome::Event(event) => event.identity().clone(),
        Outcome::Unidentified { reason, .. } => bail!("not sent, since the gateway would answer 400: {reason}"),
        Outcome::Handshake(_) | Outcome::Refused(_) => Default::default(),
    };

    if let Some(token) = headers.remove(PATH_TOKEN) {
        url.path_segments_mut().expect("an HTTP URL has a path").push(&String::from_utf8_lossy(token.as_bytes()));
    }
    url.set_query(Some(signed.query.as_str()).filter(|query| !query.is_empty()));
    let call =
        HttpRequest { method: Method::POST, headers, body: signed.body.into(), ..HttpRequest::get(url, TIME_LIMIT) };
    let status = Network::default().call(call).await.with_context(|| args.gateway.unreachable())?.status;
    let sent =
        Sent { source: &source.name, event_id: identity.id, event_type: identity.event_type, status: status.as_u16() };
    if args.json {
        output::json(&sent)?;
    }
    if !status.is_success() {
        bail!("the gateway answered {status}{}", likely_cause(status, source));
    }
    if !args.json {
        let id = sent.event_id.map(|id| format!(" {id}")).unwrap_or_default();
        let what = sent.event_type.as_deref().unwrap_or("an event");
        output::line(format_args!("Sent {what}{id} to {}: {status}", source.name))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A lifelike sample, if there is one of this vendor and type.
fn built_in(source: &Source, event_type: Option<&str>, id: &str, now: Timestamp) -> Option<SampleBody> {
    let samples = Samples::of(source.verifier.vendor())?;
    let name = event_type.unwrap_or(source.verifier.sample_type());
    let sample = samples.make(name, id, now);
    if sample.is_none() {
        let known = samples.names().collect::<Vec<_>>().join(", ");
        output::note(format_args!(
            "There is no sample of {name}, so its body is a stand-in. There are samples of: {known}"
        ));
    }
    sample
}

fn likely_cause(status: StatusCode, source: &Source) -> String {
    match status.as_u16() {
        401 if source.tenants => ": it has another secret for this tenant, or none".to_owned(),
        401 => ": it has another secret for this source. Pass its --data or --stack".to_owned(),
        403 => ": this machine is not in the source's `allow_ips`".to_owned(),
        404 => format!(": it has no source `{}`. Check HOOKHAVEN_URL, and that it runs this config", source.name),
        410 => ": the source is retired".to_owned(),
        503 => ": it has no secret for this source, or could not store the event. Its log says which".to_owned(),
        _ => String::new(),
    }
}
