//! `hookhaven events show`.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use hookhaven_api::timeline::{AttemptDetail, Content, DeliveryDetail, EventDetail, EventSummary};
use hookhaven_config::OUTBOUND_SOURCE;
use hookhaven_gateway::operate::Filter;
use hookhaven_gateway::page::Page;
use hookhaven_model::text::start_of;
use hookhaven_model::{HistoryEntry, Tenant, WebhookId};
use http::StatusCode;

use crate::client::{ApiFlags, Client, Refusal};
use crate::output;

/// How much of a body comes with the timeline.
const BODY_SHOWN: usize = 8 * 1024;

/// Show an event, its body, and every attempt to deliver it
#[derive(clap::Args)]
pub struct Args {
    /// The event's source
    source: String,
    /// The sender's id, or the webhook-id
    id: String,
    /// The tenant, to find its event or message by the sender's id
    #[arg(long, allow_hyphen_values = true)]
    tenant: Option<Tenant>,
    /// Print only the body. Into a file or a pipe, it goes byte for byte
    #[arg(long, conflicts_with = "json")]
    body: bool,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<()> {
    let client = args.api.open().await?;
    let id = find(&client, &args.source, &args.id, args.tenant).await?;
    if args.body {
        let body = client.bytes(&["events", id.as_str(), "body"]).await?;
        return if io::stdout().is_terminal() { lines(&String::from_utf8_lossy(&body)) } else { output::raw(&body) };
    }
    let mut event: EventDetail = client.get(&["events", id.as_str()], &()).await?;
    if event.content.is_absent() {
        event.content = large_body(&client, &id).await?;
    }
    if args.api.json { output::json(&event) } else { print(&event) }
}

/// A body that did not come with its event, unless it is gone.
pub(super) async fn large_body(client: &Client, id: &WebhookId) -> Result<Content> {
    match client.bytes(&["events", id.as_str(), "body"]).await {
        Err(error) if Refusal::status_of(&error) == Some(StatusCode::GONE) => Ok(Content::default()),
        body => Ok(Content::of(&body?)),
    }
}

async fn find(client: &Client, source: &str, id: &str, tenant: Option<Tenant>) -> Result<WebhookId> {
    let filter = Filter { source: Some(source.to_owned()), id: Some(id.to_owned()), tenant, ..Filter::default() };
    match &client.get::<Page<EventSummary>>(&["events"], &filter).await?.items[..] {
        [] if source == OUTBOUND_SOURCE && filter.tenant.is_none() => {
            bail!("no message has the webhook-id {id}. To find one by your own id, pass --tenant")
        }
        [] => bail!("{source} has no event {id}. It never arrived, was refused, or is past retention"),
        [event] => Ok(event.head.webhook_id.clone()),
        several => {
            for EventSummary { head, .. } in several {
                output::note(format_args!(
                    "{}  {}  {}",
                    head.webhook_id,
                    output::time(head.received_at),
                    head.event_type
                ));
            }
            bail!("{} events have this id. Pass the webhook-id of one in its place", several.len())
        }
    }
}

fn print(event: &EventDetail) -> Result<()> {
    let head = &event.head;
    let facts = [
        ("Event", Some(format!("{} {}", head.source, head.event_id))),
        ("Tenant", head.tenant.clone()),
        ("Type", Some(head.event_type.clone()).filter(|name| !name.is_empty())),
        ("State", Some(head.state.to_string())),
        ("Received", Some(output::time(head.received_at))),
        ("Recovered", head.recovered.then(|| "it never arrived, and was fetched from the vendor".to_owned())),
        ("Kept until", Some(output::time(event.retained_until))),
        ("Webhook id", Some(head.webhook_id.to_string())),
        ("Item of", event.batch.clone()),
        ("Same as", event.duplicate_of.clone()),
        ("Erased", event.erased_at.map(|at| output::time(at) + &by(event.erased_by.as_deref()))),
        ("Query", event.query.clone()),
    ];
    let headers = event.headers.iter().map(|(name, value)| ("Header", Some(format!("{name}: {value}"))));
    for (label, value) in facts.into_iter().chain(headers) {
        value.map_or(Ok(()), |value| output::line(format_args!("{label:<11} {value}")))?;
    }

    output::line("")?;
    match (&event.content.body, &event.content.body_base64) {
        (Some(text), _) if text.len() > BODY_SHOWN => {
            lines(start_of(text, BODY_SHOWN))?;
            output::line(format_args!("… and more. --body prints all {} bytes.", head.size))?;
        }
        (Some(text), _) => lines(text)?,
        (None, Some(_)) => {
            output::line(format_args!("The body is {} bytes, and not text. --body prints it.", head.size))?
        }
        (None, None) => output::line("The body was erased or has expired.")?,
    }
    // Deliveries come last, where a long body cannot push them off the screen.
    event.deliveries.iter().try_for_each(print_delivery)
}

/// Indented, so that no line of a body can pass for one of the timeline.
fn lines(text: &str) -> Result<()> {
    text.lines().try_for_each(|line| output::line(format_args!("  {}", line.replace('\t', "    "))))
}

fn print_delivery(delivery: &DeliveryDetail) -> Result<()> {
    let remarks = [
        delivery.summary.dismissed.then(|| ", dismissed".to_owned()),
        delivery.summary.held.then(|| ", held for its destination".to_owned()),
        delivery.due_at.map(|at| format!(", due at {}", output::time(at))),
        delivery.reason.as_ref().map(|reason| format!(": {reason}")),
    ];
    let remarks: String = remarks.into_iter().flatten().collect();
    output::line("")?;
    output::line(format_args!("To {}: {}{remarks}", delivery.summary.destination, delivery.summary.state))?;
    // The line above says how it stands now.
    let is_repeat =
        delivery.history.last().is_some_and(|last| last.key.is_none() && Some(last.at) == delivery.finished_at);
    let shown = delivery.history.len() - usize::from(is_repeat);
    let mut history = delivery.history[..shown].iter().peekable();
    for attempt @ AttemptDetail { number, at, duration_ms, reply, .. } in &delivery.attempts {
        while let Some(entry) = history.next_if(|entry| entry.after_attempt < *number) {
            print_entry(entry)?;
        }
        let took = duration_ms.map(|ms| format!("{ms} ms")).unwrap_or_default();
        let outcome = output::outcome(attempt);
        output::line(format_args!("  {number:>3}  {}  {took:>8}  {outcome}", output::time(*at)))?;
        reply.iter().try_for_each(|reply| output::line(format_args!("       {}", reply.trim())))?;
    }
    history.try_for_each(print_entry)
}

fn print_entry(HistoryEntry { at, action, key, .. }: &HistoryEntry) -> Result<()> {
    let action = format!("{action:?}").to_lowercase();
    output::line(format_args!("       {}  {:>8}  {action}{}", output::time(*at), "", by(key.as_deref())))
}

fn by(key: Option<&str>) -> String {
    key.map(|key| format!(" by {key}")).unwrap_or_default()
}
