//! Makes requests to a handler on the user's side, with the gateway's own code and a destination's settings.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use hookhaven_config::{Config, Destination, DestinationKind, DestinationUrl, HttpDestination, SecretRef, Signing};
use hookhaven_gateway::delivery::destinations::transform::{Decision, transform};
use hookhaven_gateway::delivery::destinations::{HttpSender, Outgoing, Prepared, Recipient};
use hookhaven_services::clock::Clock;
use hookhaven_services::secrets::Secrets;
use hookhaven_services::transport::Network;
use jiff::Timestamp;
use url::Url;

use crate::exit::wrong_call;
use crate::flags::{ConfigFile, SecretsPlace, secret_reference, source_named};
use crate::scripts;

/// Long enough to step through a handler in a debugger.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Stands for a destination's name where none is imitated.
const UNNAMED: &str = "local";

/// How the handler verifies.
#[derive(clap::Args)]
#[command(next_help_heading = "Signing")]
pub struct SignAs {
    /// Send as this destination of the config does. By default, the one with the handler's URL
    #[arg(long, value_name = "NAME", group = "signing")]
    destination: Option<String>,
    /// Sign by Standard Webhooks with this secret: secret:NAME, env:NAME or file:PATH
    #[arg(long, value_name = "REFERENCE", group = "signing")]
    secret: Option<String>,
    /// Sign as the event's vendor does, with its source's secret
    #[arg(long, group = "signing")]
    as_vendor: bool,
    /// Take any TLS certificate from the handler. One at localhost or 127.0.0.1 needs no flag
    #[arg(long)]
    insecure: bool,
    #[command(flatten)]
    config: ConfigFile,
}

/// Makes the requests for one handler.
pub struct Signer {
    pub http: HttpDestination,
    /// The destination that is imitated.
    pub destination: Option<Destination>,
    /// Absent if there is no config file, and none is needed.
    pub config: Option<Config>,
    accepts_any_certificate: bool,
    place: SecretsPlace,
    secrets: Arc<Secrets>,
    sender: HttpSender,
}

impl SignAs {
    /// A signer for the handler at `url`. If neither the flags nor the config say how to sign, `fallback` is the secret.
    pub async fn open(self, url: Url, place: SecretsPlace, fallback: Option<SecretRef>) -> Result<Signer> {
        let secret = self.secret.as_deref().map(secret_reference).transpose()?;
        let needs_config = self.as_vendor || self.destination.is_some();
        let config = (needs_config || self.config.path.exists()).then(|| self.config.load()).transpose()?;
        let is_meant = |destination: &&Destination| match (&self.destination, &destination.kind) {
            (Some(name), DestinationKind::Http(_)) => destination.name.eq_ignore_ascii_case(name),
            (None, DestinationKind::Http(http)) => http.url.plain() == Some(&url),
            _ => false,
        };
        let destination = config.iter().flat_map(|config| config.destinations.values()).find(is_meant).cloned();
        let accepts_any_certificate = self.insecure || hookhaven_vendors::is_loopback(&url);
        let url = DestinationUrl::Plain(url);
        let chosen = secret.map(|secret| Signing::Standard(vec![secret])).or(self.as_vendor.then_some(Signing::Vendor));
        let http = match (destination.as_ref().map(|destination| &destination.kind), chosen, fallback) {
            (Some(DestinationKind::Http(http)), chosen, _) => {
                HttpDestination { url, sign: chosen.unwrap_or(http.sign.clone()), ..http.clone() }
            }
            _ if self.destination.is_some() => {
                return Err(wrong_call("the config has no such destination with a `url`"));
            }
            (_, Some(sign), _) => HttpDestination::new(url, sign),
            (.., Some(secret)) => HttpDestination::new(url, Signing::Standard(vec![secret])),
            _ => return Err(wrong_call("no destination has this URL. Pass --destination, --secret or --as-vendor")),
        };
        let secrets = Arc::new(place.open().await);
        let sender = HttpSender::new(secrets.clone(), Arc::new(Network::default()));
        Ok(Signer { http, destination, config, accepts_any_certificate, place, secrets, sender })
    }
}

impl Signer {
    /// Whether it signs by Standard Webhooks with this secret.
    pub fn uses(&self, secret: &SecretRef) -> bool {
        matches!(&self.http.sign, Signing::Standard(secrets) if secrets.contains(secret))
    }

    /// Runs the destination's transformation, if it has one. The inner error says why the event is not to be sent.
    pub async fn transform(&self, event: &mut Outgoing<'_>) -> Result<Result<(), String>> {
        let Some((destination, script)) =
            self.destination.as_ref().and_then(|one| Some((one, one.transform.as_ref()?)))
        else {
            return Ok(Ok(()));
        };
        Ok(match transform(&*scripts::engine()?, destination, script, event, destination.timeout).await.0 {
            Ok(Decision::Send) => Ok(()),
            Ok(Decision::Skip) => Err(format!("{} skipped it", script.path)),
            Err(error) => Err(error.in_script(script)),
        })
    }

    /// The request for `event`, as it would be signed at the time `now`.
    pub async fn sign(&self, event: &Outgoing<'_>, now: Timestamp) -> Result<Prepared> {
        // The secrets are read here first, since an error from here says how to set one.
        let mut source = None;
        match &self.http.sign {
            Signing::Standard(references) => _ = self.place.get_any(&self.secrets, references).await?,
            Signing::Vendor => {
                let found = source_named(self.config.as_ref().context("there is no config")?, &event.source)?;
                self.place.signing_secrets(&self.secrets, found).await?;
                source = Some(found);
            }
            Signing::None => {}
        }
        for (_, reference) in self.http.secret_refs().into_iter().filter(|(key, _)| key != "secrets") {
            self.place.get(&self.secrets, reference).await?;
        }
        let name = self.destination.as_ref().map_or(UNNAMED, |destination| &destination.name);
        let to = Recipient { name, http: &self.http, source };
        let prepared = self.sender.prepare(to, event, &Clock::system(), now, TIME_LIMIT).await;
        let mut prepared =
            prepared.map_err(|failed| anyhow!("cannot make the request: {}", failed.error.unwrap_or_default()))?;
        (prepared.call.timeout, prepared.call.tls.accepts_any) = (TIME_LIMIT, self.accepts_any_certificate);
        Ok(prepared)
    }
}

/// A handler's URL as people type it: in full, as `localhost:3000/hooks`, or as a port alone.
pub fn handler_url(text: &str) -> Result<Url, &'static str> {
    let text = match text.trim() {
        port if port.parse::<u16>().is_ok() => format!("http://localhost:{port}"),
        whole if whole.contains("://") => whole.to_owned(),
        bare => format!("http://{bare}"),
    };
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it as http://localhost:3000/hooks")
}
