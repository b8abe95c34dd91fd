//! GitHub lists its attempts, newest first, and is asked to repeat the deliveries that never succeeded.
//!
//! The event then comes through intake, signed. If that fails too it is a new row, which the next pass finds.

use std::time::Duration;

use hookhaven_config::GitHubHook;
use hookhaven_services::error::Error;
use hookhaven_services::telemetry::Line;
use hookhaven_services::transport::HttpRequest;
use hookhaven_vendors::Identity;
use http::{HeaderMap, HeaderValue, Method};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Client, query_of};
use super::outcome::{Step, Stop};
use super::pass::Pass;
use super::run::{Action, Missing, Run, without};
use crate::events::variants;

/// GitHub allows 900 points a minute, and a POST costs 5.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
struct Attempt {
    /// Above 2^53, so it must never pass through a float.
    id: u64,
    guid: String,
    delivered_at: Timestamp,
    #[serde(default)]
    redelivery: bool,
    status: String,
    status_code: Option<u16>,
    event: String,
    installation_id: Option<u64>,
}

impl Attempt {
    fn succeeded(&self) -> bool {
        self.status == "OK" || matches!(self.status_code, Some(200..300))
    }
}

/// One page of attempts. If time runs out within it, `pass` remembers which were dealt with.
pub(super) async fn deliveries(run: &mut Run<'_>, pass: &mut Pass, hook: &GitHubHook) -> Result<Step, Stop> {
    let client = connect(run, hook).await?;
    let mut call = request(&client, hook, "")?;
    call.url.set_query(Some(pass.page.as_deref().unwrap_or("per_page=100")));
    let answer = client.send(&call).await?;
    let attempts: Vec<Attempt> = client.parse(&answer.body)?;
    let is_last = attempts.last().is_some_and(|oldest| oldest.delivered_at.as_second() < pass.since.as_second());
    let next = next_link(&answer.headers).filter(|_| !is_last).map(query_of).transpose()?;

    let in_period = |attempt: &Attempt| {
        (pass.since.as_second()..=pass.until.as_second()).contains(&attempt.delivered_at.as_second())
    };
    let read = attempts.iter().filter(|attempt| in_period(attempt)).count();
    let has_succeeded = |guid: &str| attempts.iter().any(|other| other.guid == guid && other.succeeded());
    // A redelivery that succeeded has an older row, perhaps on a later page.
    let matters = |attempt: &&Attempt| match attempt.succeeded() {
        true => attempt.redelivery,
        false => in_period(attempt) && !has_succeeded(&attempt.guid),
    };
    let rows: Vec<_> = attempts.iter().filter(matters).filter(|attempt| run.wants(&attempt.event)).collect();
    let checks = rows.iter().map(|attempt| has_arrived(run, attempt)).collect();
    let rows = without(rows, checks).await?;
    for attempt in rows {
        if !attempt.succeeded() && !pass.is_settled(&attempt.guid) {
            let action = redeliver(run, hook, attempt).await?;
            if action == Action::Refused {
                pass.refused_at = Some(pass.refused_at.unwrap_or(Timestamp::MAX).min(attempt.delivered_at));
            }
            run.missing.push(Missing { id: attempt.guid.clone(), event_type: attempt.event.clone(), action });
        }
        pass.settle(&attempt.guid);
    }
    run.read += read;
    Ok(next.into())
}

/// Apps and hooks that post to one source get the same GUID, so only an event with this attempt's installation counts.
/// A repository's or an organization's hook has none.
async fn has_arrived(run: &Run<'_>, attempt: &Attempt) -> Result<bool, Error> {
    let identity = Identity { id: Some(attempt.guid.clone()), ..Identity::default() };
    let body = json!({"installation": {"id": attempt.installation_id}}).to_string();
    let variant = run.source.verifier.variant(&HeaderMap::new(), body.as_bytes());
    Ok(variants::find(run.context, &run.source.name, &identity, variant.as_deref()).await?.is_some())
}

async fn redeliver(run: &Run<'_>, hook: &GitHubHook, attempt: &Attempt) -> Result<Action, Stop> {
    let line = Line { event_id: Some(&attempt.guid), ..Line::source("reconciled", &run.source.name) };
    if attempt.status_code == Some(413) {
        run.context.log.write(line.warn("GitHub's delivery was too large to accept"));
        return Ok(Action::TooLarge);
    }
    if run.dry_run {
        return Ok(Action::None);
    }
    let client = connect(run, hook).await?;
    client.wait(BETWEEN_REQUESTS).await?;
    let call = HttpRequest { method: Method::POST, ..request(&client, hook, &format!("/{}/attempts", attempt.id))? };
    match client.send(&call).await {
        Ok(_) => Ok(Action::Requested),
        Err(Stop::Refused(reason)) => {
            run.context.log.write(line.warn(reason));
            Ok(Action::Refused)
        }
        Err(stop) => Err(stop),
    }
}

async fn connect<'a>(run: &'a Run<'a>, hook: &GitHubHook) -> Result<Client<'a>, Stop> {
    let client = Client::new(run).await?;
    let GitHubHook::App { app_id } = hook else { return Ok(client) };
    // An app's id is a number, and its client id is text.
    let issuer = app_id.parse::<u64>().map_or(Value::from(app_id.as_str()), Value::from);
    // The token is good from a minute ago, in case the clocks differ.
    let now = run.context.clock.now().as_second();
    let token = client.sign(None, &json!({"iat": now - 60, "exp": now + 5 * 60, "iss": issuer}))?;
    Ok(client.with_token(token))
}

fn request(client: &Client<'_>, hook: &GitHubHook, rest: &str) -> Result<HttpRequest, Stop> {
    let hook = match hook {
        GitHubHook::Repository { repository, hook_id } => format!("repos/{repository}/hooks/{hook_id}"),
        GitHubHook::Organization { organization, hook_id } => format!("orgs/{organization}/hooks/{hook_id}"),
        GitHubHook::App { .. } => "app/hook".to_owned(),
    };
    let mut call = client.request(&format!("{hook}/deliveries{rest}"), ("authorization", "Bearer "))?;
    call.headers.insert("accept", HeaderValue::from_static("application/vnd.github+json"));
    Ok(call)
}

fn next_link(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all("link").iter().filter_map(|value| value.to_str().ok()).flat_map(|text| text.split('<'));
    let is_next =
        |parameters: &str| parameters.replace('"', "").split([';', ',']).any(|part| part.trim() == "rel=next");
    links.filter_map(|link| link.split_once('>')).find(|(_, parameters)| is_next(parameters)).map(|(url, _)| url)
}
