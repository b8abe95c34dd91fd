//! Says in the log why a signature failed. The deployed intake does none of this work.

use hookhaven_gateway::inbound::intake::{Account, Arrival};
use hookhaven_gateway::inbound::keys::{KeyNeed, PublishedKeys};
use hookhaven_gateway::inbound::secrets::SourceSecrets;
use hookhaven_vendors::{Context, Request, diagnose};

use crate::Gateway;

/// Logs the likely reason for a 401, if there is one to add to intake's own line.
pub async fn explain(gateway: &Gateway, arrival: &Arrival<'_>) {
    let Some(account) = Account::in_path(&gateway.config, arrival.source) else { return };
    let Some(reason) = likely_reason(gateway, &account, arrival).await else { return };
    gateway.log.write(account.line("why").warn(reason));
}

/// The URL that the sender used. It leaves out a token in the path, since a diagnosis may quote it.
fn url_of(account: &Account<'_>, request: &Request<'_>) -> Option<String> {
    let header = |name: &str| request.headers.get(name).and_then(|value| value.to_str().ok());
    let host = header("x-forwarded-host").or(header("host"))?;
    let scheme = header("x-forwarded-proto").unwrap_or("http");
    let tenant = account.tenant.as_ref().map(|tenant| format!("/{tenant}")).unwrap_or_default();
    let mark = if request.query.is_empty() { "" } else { "?" };
    Some(format!("{scheme}://{host}/in/{}{tenant}{mark}{}", account.source.name, request.query))
}

async fn likely_reason(gateway: &Gateway, account: &Account<'_>, arrival: &Arrival<'_>) -> Option<String> {
    let source = account.source;
    let own = match &account.tenant {
        Some(tenant) => SourceSecrets::of_tenant(&gateway.table, &gateway.secrets, source, tenant).await.ok()?,
        None => SourceSecrets::cached(&gateway.secrets, source).await,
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

    let with_token = account.headers_with_token(arrival.request.headers);
    let request = Request { headers: with_token.as_ref().unwrap_or(arrival.request.headers), ..arrival.request };
    let need = KeyNeed { source: &source.name, verifier: &account.verifier, request: &request, arrived_at: arrival.at };
    let with_key = PublishedKeys::default().verifier(&gateway.context(), None, need).await.ok()?;
    let url = url_of(account, &request);
    let context = Context { others: &others, arrived_at: url.as_deref() };
    Some(diagnose(&with_key, &request, &own.keys(), arrival.at, &context).message)
}
