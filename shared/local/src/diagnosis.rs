//! Says in the log why a signature failed. The deployed intake does none of this work.

use hookhaven_config::Source;
use hookhaven_gateway::inbound::intake::Arrival;
use hookhaven_gateway::inbound::keys::{KeyNeed, PublishedKeys};
use hookhaven_gateway::inbound::secrets::SourceSecrets;
use hookhaven_model::Tenant;
use hookhaven_services::telemetry::Line;
use hookhaven_vendors::{Context, PATH_TOKEN, Request, diagnose};
use http::HeaderValue;

use crate::Gateway;

/// Logs the likely reason for a 401, if there is one to add to intake's own line.
pub async fn explain(gateway: &Gateway, arrival: &Arrival<'_>) {
    let Some(account) = Account::in_path(gateway, arrival.source) else { return };
    let Some(reason) = likely_reason(gateway, &account, arrival).await else { return };
    let tenant = account.tenant.as_ref().map(Tenant::as_str);
    gateway.log.write(Line { tenant, ..Line::source("why", &account.source.name) }.warn(reason));
}

/// What follows `/in/` in a path that intake has already found to be well formed.
struct Account<'a> {
    source: &'a Source,
    tenant: Option<Tenant>,
    token: Option<HeaderValue>,
}

impl<'a> Account<'a> {
    /// A path with a `%` escape gives `None`, since it is not decoded here.
    fn in_path(gateway: &'a Gateway, path: &str) -> Option<Self> {
        if path.contains('%') {
            return None;
        }
        let mut steps = path.split('/').filter(|step| !step.is_empty());
        let source = gateway.config.source_named(steps.next()?)?;
        let tenant = if source.tenants { Some(steps.next()?.parse::<Tenant>().ok()?) } else { None };
        let rest = steps.collect::<Vec<_>>().join("/");
        let token = if rest.is_empty() { None } else { HeaderValue::try_from(rest).ok() };
        Some(Self { source, tenant, token })
    }

    /// The URL that the sender used. It leaves out a token in the path, since a diagnosis may quote it.
    fn url_of(&self, request: &Request<'_>) -> Option<String> {
        let header = |name: &str| request.headers.get(name).and_then(|value| value.to_str().ok());
        let host = header("x-forwarded-host").or(header("host"))?;
        let scheme = header("x-forwarded-proto").unwrap_or("http");
        let tenant = self.tenant.as_ref().map(|tenant| format!("/{tenant}")).unwrap_or_default();
        let mark = if request.query.is_empty() { "" } else { "?" };
        Some(format!("{scheme}://{host}/in/{}{tenant}{mark}{}", self.source.name, request.query))
    }
}

async fn likely_reason(gateway: &Gateway, account: &Account<'_>, arrival: &Arrival<'_>) -> Option<String> {
    let source = account.source;
    let (verifier, own) = match &account.tenant {
        Some(tenant) => {
            let own = SourceSecrets::of_tenant(&gateway.table, &gateway.secrets, source, tenant).await.ok()?;
            (source.verifier.for_tenant(tenant.as_str()), own)
        }
        None => (source.verifier.clone(), SourceSecrets::cached(&gateway.secrets, source).await),
    };
    // Intake's line already says that the tenant is unknown or deleted.
    if own.no_account().is_some() {
        return None;
    }
    let mut secrets = Vec::new();
    for other in gateway.config.sources.values().filter(|other| other.name != source.name) {
        secrets.push((other.name.as_str(), gateway.secrets.get_any(&other.secrets).await.unwrap_or_default()));
    }
    let others: Vec<_> = secrets.iter().map(|(name, secrets)| (*name, secrets.as_slice())).collect();

    let mut headers = arrival.request.headers.clone();
    if let Some(token) = &account.token {
        headers.insert(PATH_TOKEN, token.clone());
    }
    let request = Request { headers: &headers, ..arrival.request };
    let need = KeyNeed { source: &source.name, verifier: &verifier, request: &request, arrived_at: arrival.at };
    let with_key = PublishedKeys::default().verifier(&gateway.context(), None, need).await.ok()?;
    let url = account.url_of(&request);
    let context = Context { others: &others, arrived_at: url.as_deref() };
    Some(diagnose(&with_key, &request, &own.keys(), arrival.at, &context).message)
}
