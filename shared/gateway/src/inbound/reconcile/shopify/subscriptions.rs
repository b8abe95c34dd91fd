//! Notices that a topic has lost its subscription.
//!
//! Shopify lists only the subscriptions that this app made through the API, which are also the ones that it deletes after
//! failures. Those from the app's TOML or the shop's admin are never listed. So absence from the list proves nothing by
//! itself, and each topic is judged by what was listed before and by the webhooks that arrive.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_model::Event;
use hookhaven_services::error::Error;
use hookhaven_services::store::{Key, Listing, Record, Search};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::graphql::page;
use crate::inbound::reconcile::outcome::{Step, Stop};
use crate::inbound::reconcile::pass::Pass;
use crate::inbound::reconcile::run::Run;

/// How many of the source's newest events one pass looks through. It reads only their index entries.
const MOST_EVENTS: usize = 5_000;
/// How long after its arrival an event may still be missing from the index.
const LAG: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Subscription {
    topic: String,
}

/// What is known of a source's expected topics. One that is absent has been neither listed nor heard from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Topics {
    source: String,
    checked_at: Option<Timestamp>,
    known: BTreeMap<String, Evidence>,
}

impl Record for Topics {
    fn key(&self) -> Key {
        Key::new(format!("source#{}", self.source), "topics")
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    Listed,
    /// It is not listed, and its webhooks arrive.
    Arriving,
    /// It left the list by this time, while its webhooks still came. It may have been moved to the app's TOML.
    Unlisted(Timestamp),
    /// It has had no subscription since this time.
    Gone(Timestamp),
}

/// The evidence for a topic that is not listed now. `heard` is the time of the change that its newest webhook since the
/// last check reports, so that a late webhook does not pass for a live subscription.
fn judge(before: Option<Evidence>, heard: Option<Timestamp>, was_missed: bool, now: Timestamp) -> Option<Evidence> {
    match (before, heard) {
        (Some(Evidence::Listed), Some(_)) => Some(Evidence::Unlisted(now)),
        (Some(Evidence::Listed), None) => Some(Evidence::Gone(now)),
        (Some(Evidence::Unlisted(since) | Evidence::Gone(since)), _) if heard <= Some(since) => {
            Some(Evidence::Gone(since))
        }
        (Some(_), _) | (None, Some(_)) => Some(Evidence::Arriving),
        (None, None) => was_missed.then_some(Evidence::Gone(now)),
    }
}

/// One page of the shop's subscriptions.
pub(in crate::inbound::reconcile) async fn subscriptions(
    run: &Run<'_>,
    pass: &mut Pass,
    expected: &[String],
) -> Result<Step, Stop> {
    if expected.is_empty() {
        pass.unsubscribed = Some(Vec::new());
        return Ok(Step::Last);
    }
    let (found, next) = page::<Subscription>(run, pass, "webhookSubscriptions", "", "topic").await?;
    for subscription in found {
        pass.settle(&subscription.topic);
    }
    if next.is_none() {
        let known = judge_all(run, pass, expected).await?;
        let is_gone = |topic: &&String| matches!(known.get(*topic), Some(Evidence::Gone(_)));
        pass.unsubscribed = Some(expected.iter().filter(is_gone).cloned().collect());
        let unknown: Vec<_> = expected.iter().filter(|topic| !known.contains_key(*topic)).cloned().collect();
        if !unknown.is_empty() {
            pass.warnings.add(format!(
                "No webhook of {} has arrived yet, and Shopify lists no subscription. It never lists those from the \
                 app's TOML or the admin, so check there",
                unknown.join(", ")
            ));
        }
    }
    Ok(next.into())
}

async fn judge_all(run: &Run<'_>, pass: &Pass, expected: &[String]) -> Result<BTreeMap<String, Evidence>, Error> {
    let (table, source, now) = (&run.context.table, &run.source.name, run.context.clock.now());
    let mut stored = table.get_or(Topics { source: source.clone(), checked_at: None, known: BTreeMap::new() }).await?;
    // The API writes orders/create as ORDERS_CREATE.
    let is_listed = |topic: &String| pass.is_settled(&topic.replace(['/', '.'], "_").to_ascii_uppercase());
    let is_open = |topic: &String| !is_listed(topic) && stored.known.get(topic) != Some(&Evidence::Arriving);
    let mut recent = Vec::new();
    if expected.iter().any(is_open) {
        let since = stored.checked_at.map(|at| at - LAG);
        let search = Search { since, newest_first: true, ..Search::oldest(Listing::events(source), MOST_EVENTS) };
        recent = table.search(&search).await?.hits;
    }
    let mut known = BTreeMap::new();
    for topic in expected {
        let mut heard = None;
        if let Some(hit) = recent.iter().find(|hit| hit.tag == *topic).filter(|_| is_open(topic)) {
            let event = table.get::<Event>(&hit.key).await?;
            heard = event.map(|event| event.subject.as_ref().map_or(event.received_at, |subject| subject.changed_at));
        }
        // Every change fires its resource's update topic, so one that was missed shows that this topic should have come.
        let updated = topic.strip_suffix("/update").or(topic.strip_suffix("/updated"));
        let was_missed =
            updated.is_some_and(|name| recent.iter().any(|hit| hit.tag.strip_suffix("/missed") == Some(name)));
        let evidence = match is_listed(topic) {
            true => Some(Evidence::Listed),
            false => judge(stored.known.get(topic).copied(), heard, was_missed, now),
        };
        known.extend(evidence.map(|evidence| (topic.clone(), evidence)));
    }
    if !run.dry_run {
        let (before, next) =
            (stored.checked_at, Topics { source: source.clone(), checked_at: Some(now), known: known.clone() });
        table.modify(&mut stored, |found| (found.checked_at == before).then(|| next.clone())).await?;
    }
    Ok(known)
}
