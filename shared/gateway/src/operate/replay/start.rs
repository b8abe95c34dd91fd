//! Starts deliveries again. It first asks whatever would stop one, so that what it counts as started is attempted.
//!
//! A dry run makes the same decisions, and leaves out only the writes.

use std::collections::HashMap;
use std::time::Duration;

use hookhaven_model::routing::{self, Route};
use hookhaven_model::{Delivery, Endpoint, EndpointId, Event, HistoryAction, Message, Origin, State, Target};
use hookhaven_services::concurrency::{run_all, try_run_all};
use hookhaven_services::error::{Error, Result};
use hookhaven_services::queue::Queue;
use hookhaven_services::store::{Created, Key, Stored};
use hookhaven_services::telemetry::Line;

use super::skip::Skip;
use crate::Context;
use crate::delivery::order::{self, Version};
use crate::delivery::split::MOST_ITEMS;
use crate::events::enqueue;

const AT_ONCE: usize = 32;
/// Each check may hold a body.
const CHECKS_AT_ONCE: usize = 16;

/// One operator's request to replay.
pub(crate) struct Replay<'a> {
    pub context: &'a Context,
    pub queue: &'a dyn Queue,
    /// Written on each delivery that it starts, so that repeating the request starts nothing twice.
    pub id: &'a str,
    /// The name of the caller's key, for each delivery's history.
    pub key: &'a str,
    /// Whether it goes past the order guard, and sends what was cancelled.
    pub force: bool,
    pub dry_run: bool,
}

/// A delivery that a replay has selected.
pub(crate) struct Candidate<'a> {
    pub event: &'a Event,
    pub target: Target,
    /// Absent if the event has never been sent there.
    pub found: Option<&'a Stored<Delivery>>,
    /// The delivery to another destination that this one takes the place of.
    pub replaces: Option<&'a Stored<Delivery>>,
}

impl Candidate<'_> {
    /// The name of its state before the replay.
    pub fn state(&self) -> &'static str {
        self.found.or(self.replaces).map_or("unsent", |delivery| delivery.state.name())
    }
}

/// What became of a request to replay one delivery.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replayed {
    Started,
    Skipped(Skip),
    /// It is skipped, and was on the dead list for nothing, so it is now superseded.
    Cleared(Skip),
}

/// What the checks say of one candidate.
enum Verdict {
    /// With its version, if the order guard will judge it.
    Send(Option<Box<Version>>),
    Skip(Skip),
}

impl Verdict {
    fn skip(&self) -> Option<Skip> {
        match self {
            Self::Send(_) => None,
            Self::Skip(skip) => Some(*skip),
        }
    }

    fn version(&self) -> Option<&Version> {
        match self {
            Self::Send(version) => version.as_deref(),
            Self::Skip(_) => None,
        }
    }
}

impl Replay<'_> {
    /// Why each of these is not to be sent, if it is not.
    pub async fn check_all(&self, candidates: &[Candidate<'_>]) -> Result<Vec<Option<Skip>>> {
        let verdicts = try_run_all(CHECKS_AT_ONCE, candidates.iter().map(|candidate| self.check(candidate))).await?;
        Ok(with_only_the_newest(&verdicts))
    }

    /// Starts those that passed their checks, and says what became of each. One that fails stops no other.
    pub async fn carry_out_all(&self, candidates: &[Candidate<'_>], skips: Vec<Option<Skip>>) -> Vec<Result<Replayed>> {
        run_all(AT_ONCE, candidates.iter().zip(skips).map(|(candidate, skip)| self.carry_out(candidate, skip))).await
    }

    /// Why the event can no longer be sent there, if it cannot.
    pub fn refusal(&self, Candidate { event, found, replaces, .. }: &Candidate<'_>) -> Option<Skip> {
        if event.is_erased() {
            return Some(Skip::Erased);
        }
        let until = replaces.or(*found).map_or(event.retained_until, |found| found.replayable_until(event));
        (self.context.clock.now() > until).then_some(Skip::Expired)
    }

    async fn check(&self, candidate: &Candidate<'_>) -> Result<Verdict> {
        let own_state = candidate.found.and_then(|found| match found.state {
            _ if found.was_replayed_by(self.id) => Some(Skip::AlreadyReplayed),
            State::Pending(_) => Some(Skip::Pending),
            State::Cancelled { .. } if !self.force => Some(Skip::Cancelled),
            State::Delivered { .. } if !self.force && candidate.replaces.is_some() => Some(Skip::AlreadySent),
            _ => None,
        });
        if let Some(skip) = own_state.or_else(|| self.refusal(candidate)) {
            return Ok(Verdict::Skip(skip));
        }
        let verdict = match &candidate.target {
            Target::Destination(name) => self.check_destination(candidate.event, name).await,
            Target::Endpoint(id) => self.check_endpoint(candidate.event, id).await,
            Target::Routing => self.check_routing(candidate.event).await,
        };
        match verdict {
            Err(Error::Unreadable { .. } | Error::NewerFormat { .. }) => Ok(Verdict::Skip(Skip::Unreadable)),
            verdict => verdict,
        }
    }

    /// An event that could not be routed is routed again only if that now has another result.
    async fn check_routing(&self, event: &Event) -> Result<Verdict> {
        let config = &self.context.config;
        if event.recipient().is_some() {
            return Ok(Verdict::Send(None));
        }
        let Some(body) = self.context.bodies.read(event).await? else { return Ok(Verdict::Skip(Skip::Expired)) };
        let splitter = config.sources.get(&event.source).filter(|source| source.split && event.is_batch);
        if let Some(count) = splitter.and_then(|source| source.verifier.count_items(&body)) {
            return Ok(if count > MOST_ITEMS { Verdict::Skip(Skip::TooManyItems) } else { Verdict::Send(None) });
        }
        Ok(match routing::route(config, event, &body) {
            Route::To(_) => Verdict::Send(None),
            Route::Ignored => Verdict::Skip(Skip::Ignored),
            Route::NoDestination => Verdict::Skip(Skip::NoDestination),
        })
    }

    async fn check_destination(&self, event: &Event, name: &str) -> Result<Verdict> {
        let context = self.context;
        let Some(destination) = context.config.destinations.get(name) else {
            return Ok(Verdict::Skip(Skip::DestinationRemoved));
        };
        if self.force || destination.order.is_none() {
            return Ok(Verdict::Send(None));
        }
        let Some(body) = context.bodies.read(event).await? else { return Ok(Verdict::Skip(Skip::Expired)) };
        let Some(version) = Version::of(context, destination, event, &body) else { return Ok(Verdict::Send(None)) };
        Ok(if version.is_stale(context).await? {
            Verdict::Skip(Skip::Superseded)
        } else {
            Verdict::Send(Some(Box::new(version)))
        })
    }

    async fn check_endpoint(&self, message: &Event, id: &EndpointId) -> Result<Verdict> {
        let found = match &message.tenant {
            Some(tenant) => self.context.table.get::<Endpoint>(&Key::endpoint(tenant, id)).await?,
            None => None,
        };
        let is_test = matches!(message.origin, Origin::Test(_));
        Ok(match found {
            None => Verdict::Skip(Skip::EndpointDeleted),
            Some(endpoint) if endpoint.disabled.is_some() && !is_test => Verdict::Skip(Skip::EndpointDisabled),
            Some(_) => Verdict::Send(None),
        })
    }

    /// The delivery that it replaces ends only afterwards, so that a crash in between loses nothing.
    async fn carry_out(&self, candidate: &Candidate<'_>, skip: Option<Skip>) -> Result<Replayed> {
        let replayed = self.start_or_skip(candidate, skip).await?;
        let Some(old) = candidate.replaces else { return Ok(replayed) };
        let replayed = match replayed {
            Replayed::Started => replayed,
            Replayed::Skipped(skip @ (Skip::Pending | Skip::AlreadyReplayed | Skip::AlreadySent)) => {
                Replayed::Cleared(skip)
            }
            _ => return Ok(replayed),
        };
        let (moment, mut old) = (self.context.moment(), old.clone());
        let redirected = |found: &Delivery| {
            let ended = found.redirected(moment, self.id, candidate.target.name())?;
            Some(ended.noted(HistoryAction::Superseded, Some(self.key), moment.now))
        };
        if !self.dry_run && self.context.table.modify(&mut old, redirected).await? {
            let detail = format!("sent to {} instead", candidate.target.name());
            self.context.log.write(Line::delivery("superseded", &old).detail(detail));
        }
        Ok(replayed)
    }

    async fn start_or_skip(&self, candidate: &Candidate<'_>, skip: Option<Skip>) -> Result<Replayed> {
        let Some(skip) = skip else { return self.start(candidate).await };
        if skip == Skip::Ignored && candidate.target == Target::Routing {
            // Routing it again sends nothing, and records that it is ignored.
            let is_started = self.start(candidate).await? == Replayed::Started;
            return Ok(if is_started { Replayed::Cleared(skip) } else { Replayed::Skipped(Skip::Pending) });
        }
        let reason = match skip {
            Skip::Superseded => order::STALE,
            Skip::EndpointDeleted => "its tenant no longer has this endpoint",
            _ => return Ok(Replayed::Skipped(skip)),
        };
        // Left dead, it would keep the alarm on however often it was replayed.
        let dead = candidate.found.filter(|found| matches!(found.state, State::Dead { dismissed: false, .. }));
        let Some(dead) = dead else { return Ok(Replayed::Skipped(skip)) };
        if !self.dry_run {
            let now = self.context.clock.now();
            let next =
                dead.superseded_by_replay(now, self.id, reason).noted(HistoryAction::Superseded, Some(self.key), now);
            let Some(delivery) = self.replace(dead, next).await? else { return Ok(Replayed::Skipped(Skip::Pending)) };
            self.context.log.write(Line::delivery("superseded", &delivery).detail(reason));
        }
        Ok(Replayed::Cleared(skip))
    }

    /// Starts a candidate that is finished or new, and has passed its checks.
    pub async fn start(&self, candidate: &Candidate<'_>) -> Result<Replayed> {
        if self.dry_run {
            return Ok(Replayed::Started);
        }
        let (context, now) = (self.context, self.context.clock.now());
        let noted = |delivery: Delivery| delivery.noted(HistoryAction::Replayed, Some(self.key), now);
        let started = match candidate.found {
            Some(found) => self.replace(found, noted(found.replayed(now, Some(self.id), self.force))).await?,
            None => {
                let first =
                    Delivery::started_by_replay(candidate.event, candidate.target.clone(), now, self.id, self.force);
                match context.table.create(noted(first)).await? {
                    Created::New(delivery) => Some(delivery),
                    Created::Exists(_) => None,
                }
            }
        };
        let Some(delivery) = started else { return Ok(Replayed::Skipped(Skip::Pending)) };
        context.log.write(Line::delivery("replayed", &delivery));
        enqueue(context, self.queue, &[Message::attempt(&delivery)], Duration::ZERO).await;
        Ok(Replayed::Started)
    }

    /// Stores `next`, unless the delivery has changed since it was checked: someone else has then dealt with it.
    async fn replace(&self, seen: &Stored<Delivery>, next: Delivery) -> Result<Option<Stored<Delivery>>> {
        let mut delivery = seen.clone();
        let if_unchanged = |found: &Delivery| (*found == **seen).then(|| next.clone());
        Ok(self.context.table.modify(&mut delivery, if_unchanged).await?.then_some(delivery))
    }
}

/// Each verdict's skip. Versions of one resource that start together race for the guard, which would then supersede
/// some that had been counted as sent, so only the newest start.
fn with_only_the_newest(verdicts: &[Verdict]) -> Vec<Option<Skip>> {
    let mut newest: HashMap<&str, &Version> = HashMap::new();
    for version in verdicts.iter().filter_map(Verdict::version) {
        let leader = newest.entry(version.guard()).or_insert(version);
        if !leader.outranks(version) {
            *leader = version;
        }
    }
    let is_outranked = |version: &Version| newest[version.guard()].outranks(version);
    let skip = |verdict: &Verdict| match verdict.version() {
        Some(version) if is_outranked(version) => Some(Skip::Superseded),
        _ => verdict.skip(),
    };
    verdicts.iter().map(skip).collect()
}
