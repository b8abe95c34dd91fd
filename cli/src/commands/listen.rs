//! `hookhaven listen`. It only reads from the gateway, so the real deliveries go on as they would without it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use hookhaven_api::timeline::EventSummary;
use hookhaven_config::{OUTBOUND_SOURCE, SecretRef};
use hookhaven_gateway::delivery::destinations::Outgoing;
use hookhaven_gateway::operate::{EventState, Filter};
use hookhaven_local::private::{self, create_data_folder};
use hookhaven_model::text::digest;
use hookhaven_services::transport::{HttpError, Network, Transport};
use http::StatusCode;
use jiff::Timestamp;
use tokio::time::sleep;
use url::Url;

use crate::client::{Client, Connection, Refusal};
use crate::flags::{SecretsPlace, stack_name};
use crate::follow::{Bookmark, PAUSE};
use crate::sign_as::{SignAs, Signer, handler_url};
use crate::{output, search, stored};

/// The stored secret that signs when nothing else is named.
const OWN_SECRET: &str = "listen";

/// Forward a gateway's events to a handler on this machine
#[derive(clap::Args)]
pub struct Args {
    /// Where the handler is, such as localhost:3000/hooks
    #[arg(value_parser = handler_url)]
    handler: Url,
    /// Only this source
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only this type, in which `*` stands for anything
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
    /// Start from this time, such as 2h. By default, from where the last run stopped, or else now
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Sign with this deployed stack's secrets, read with your AWS credentials
    #[arg(long, value_name = "NAME", value_parser = stack_name)]
    stack: Option<String>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    sign_as: SignAs,
}

struct Listener {
    client: Client,
    filter: Filter,
    signer: Signer,
    network: Network,
    bookmark: Bookmark,
    /// Where the bookmark is kept between runs.
    file: PathBuf,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let data = args.connection.data().to_owned();
    let client = args.connection.open().await?;
    let filter = Filter { source: args.source, event_type: args.event_type, ..Filter::default() };
    let name = digest([client.url().to_string(), args.handler.to_string(), serde_json::to_string(&filter)?]);
    let file = data.join(format!("listen-{}.json", &name[..16]));
    let mut bookmark = match args.since {
        Some(since) => Bookmark::at(search::time(&since, Timestamp::now())?),
        None => saved(&file)?.unwrap_or_else(|| Bookmark::at(Timestamp::now())),
    };
    // A wrong URL, key or source is an error now. Later, the same trouble is waited out.
    bookmark.unseen(&client, &filter).await?;

    create_data_folder(&data)?;
    let (place, own) = (SecretsPlace { data, stack: args.stack }, SecretRef::Stored(OWN_SECRET.into()));
    let secrets = place.open().await;
    // Nothing is ever generated in a stack.
    let fallback = place.stack.is_none().then_some(own);
    let signer = args.sign_as.open(args.handler.clone(), place, fallback.clone()).await?;
    if fallback.is_some_and(|own| signer.uses(&own)) {
        output::note(format_args!(
            "Signing by Standard Webhooks, with {}",
            secrets.get_or_generate(OWN_SECRET).await?.expose()
        ));
    }
    let mut listener = Listener { client, filter, signer, network: Network::default(), bookmark, file };
    listener.save()?;
    output::note(format_args!("Forwarding events from {} to {}. Ctrl-C stops.", listener.client.url(), args.handler));
    tokio::select! {
        ended = listener.listen() => ended?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    Ok(ExitCode::SUCCESS)
}

fn saved(file: &Path) -> Result<Option<Bookmark>> {
    let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&std::fs::read(file)?)?);
    file.exists().then(read).transpose().with_context(|| format!("cannot read {}. Pass --since", file.display()))
}

impl Listener {
    async fn listen(&mut self) -> Result<()> {
        let mut was_offline = false;
        loop {
            let forwarded = self.forward_new().await;
            let is_offline = forwarded.is_err();
            match forwarded {
                Ok(0) => sleep(PAUSE).await,
                Ok(_) => {}
                Err(error) if is_temporary(&error) => {
                    if !was_offline {
                        output::note(format_args!("Waiting, and will catch up: {error:#}"));
                    }
                    sleep(PAUSE).await;
                }
                Err(error) => return Err(error),
            }
            was_offline = is_offline;
        }
    }

    /// Deals with the oldest new events, in order, and says how many there were.
    async fn forward_new(&mut self) -> Result<usize> {
        let events = self.bookmark.unseen(&self.client, &self.filter).await?;
        for (done, EventSummary { head, deliveries }) in events.iter().enumerate() {
            match head.state {
                // Until it is routed, it may yet turn out to be a batch or a duplicate.
                EventState::Pending if deliveries.is_empty() => return Ok(done),
                EventState::Split | EventState::Duplicate => {}
                _ if head.source == OUTBOUND_SOURCE && self.filter.source.is_none() => {}
                _ => self.forward(head.webhook_id.as_str()).await?,
            }
            self.bookmark.note(head);
            self.save()?;
        }
        Ok(events.len())
    }

    async fn forward(&self, webhook_id: &str) -> Result<()> {
        let Some(mut event) = self.fetch(webhook_id).await? else { return Ok(()) };
        let result = match self.signer.transform(&mut event).await? {
            Err(reason) => format!("not sent: {reason}"),
            Ok(()) => match self.network.call(self.signer.sign(&event, Timestamp::now()).await?.call).await {
                Ok(answer) => answer.status.to_string(),
                Err(timeout @ HttpError::Timeout(_)) => timeout.to_string(),
                Err(error) => return Err(anyhow::Error::new(error).context("cannot reach the handler")),
            },
        };
        let Outgoing { source, event_type, event_id, .. } = event;
        output::line(format_args!("{}  {source} {event_type} {event_id}: {result}", output::time(Timestamp::now())))
    }

    /// An event with its body, unless that is erased or has expired.
    async fn fetch(&self, webhook_id: &str) -> Result<Option<Outgoing<'static>>> {
        match stored::fetch(&self.client, webhook_id).await {
            Err(error) if matches!(Refusal::status_of(&error), Some(StatusCode::GONE | StatusCode::NOT_FOUND)) => {
                Ok(None)
            }
            event => event.map(Some),
        }
    }

    fn save(&self) -> Result<()> {
        private::write(&self.file, &serde_json::to_vec(&self.bookmark)?)
            .with_context(|| format!("cannot write {}", self.file.display()))
    }
}

/// Whether the handler is out of reach, or the gateway is out of reach or busy.
fn is_temporary(error: &anyhow::Error) -> bool {
    let is_busy = Refusal::status_of(error).is_some_and(Refusal::is_transient);
    is_busy || error.is::<reqwest::Error>() || error.is::<HttpError>()
}
