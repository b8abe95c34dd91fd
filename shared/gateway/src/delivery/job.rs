//! One worker's work on one delivery: it stores each of the model's changes, and sends the messages that follow.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_config::selftest;
use hookhaven_model::retry::attempts_allowed;
use hookhaven_model::text::start_of;
use hookhaven_model::time::between;
use hookhaven_model::{AttemptResult, Delivery, Ending, Event, Lease, Message, Moment, Payload, random};
use hookhaven_services::error::{Error, Result};
use hookhaven_services::queue::{DeadLetterQueue, Queue};
use hookhaven_services::store::{Key, Stored};
use hookhaven_services::telemetry::{Line, Metric};
use jiff::Timestamp;

use super::destinations::AttemptOutcome;
use crate::Context;

/// Time kept back after an attempt, to record its result.
pub(super) const RECORDING_TIME: Duration = Duration::from_secs(1);
/// How far a lease outlasts its worker's deadline. It covers the difference between two workers' clocks.
pub(super) const LEASE_MARGIN: Duration = Duration::from_secs(10);
/// The waits before a result is offered to the table again. A success that is not recorded is sent twice.
const RECORDING_WAITS: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(6);
/// The most of an error that the table keeps. The dead letter has all of it.
const LONGEST_ERROR: usize = 1024;

/// Proof that this worker holds the delivery's lease. Only a claim can finish an attempt.
pub(crate) struct Claim {
    lease: Lease,
    /// How the attempt ended, once it has.
    result: Option<AttemptResult>,
}

impl Claim {
    /// Notes how the attempt went, and how long it took.
    pub fn note(&mut self, sent: &AttemptOutcome, took: Duration) {
        self.result = Some(AttemptResult {
            duration_ms: took.as_millis() as u64,
            status: sent.status,
            error: sent.error.as_deref().map(|error| summary(error).to_owned()),
            reply: sent.reply.clone(),
        });
    }
}

/// What it takes to work on deliveries, in an invocation that stops at `deadline`.
#[derive(Clone, Copy)]
pub(crate) struct Worker<'a> {
    pub context: &'a Context,
    pub queue: &'a dyn Queue,
    pub dead_letters: &'a dyn DeadLetterQueue,
    pub deadline: Timestamp,
}

impl<'a> Worker<'a> {
    pub fn job(self, delivery: Stored<Delivery>) -> Job<'a> {
        let Self { context, queue, dead_letters, deadline } = self;
        Job { context, queue, dead_letters, delivery, deadline }
    }
}

/// One delivery, with the services of the worker that has it.
pub(crate) struct Job<'a> {
    pub context: &'a Context,
    pub queue: &'a dyn Queue,
    dead_letters: &'a dyn DeadLetterQueue,
    pub delivery: Stored<Delivery>,
    deadline: Timestamp,
}

impl Job<'_> {
    /// A lease that outlasts this worker.
    pub fn lease(&self) -> Lease {
        Lease::new(self.context.clock.now(), self.deadline + LEASE_MARGIN)
    }

    /// Fails unless work that takes `needed` ends before the deadline.
    pub fn require_time(&self, needed: Duration) -> Result<()> {
        if self.context.clock.now() + needed <= self.deadline { Ok(()) } else { Err(Error::OutOfTime) }
    }

    /// How often it has been put off since the last attempt.
    pub fn deferrals(&self) -> u32 {
        self.delivery.pending().map_or(0, |pending| pending.deferrals)
    }

    /// Claims the delivery for an attempt that can last `timeout`. It gives `None` if the delivery is not ready, or has
    /// had all that `schedule` allows.
    pub async fn begin_attempt(&mut self, schedule: &[Duration], timeout: Duration) -> Result<Option<Claim>> {
        // An attempt that there is no time to make must not be counted.
        self.require_time(timeout + RECORDING_TIME)?;
        let Some(claim) = self.claim(attempts_allowed(schedule)).await? else { return Ok(None) };
        // A worker that has stalled may have lost its leases, and must not send.
        self.require_time(timeout)?;
        Ok(Some(claim))
    }

    async fn claim(&mut self, allowed: u32) -> Result<Option<Claim>> {
        let (lease, moment) = (self.lease(), self.context.moment());
        self.context.table.modify(&mut self.delivery, |delivery| delivery.claimed(&lease, moment, allowed)).await?;
        let claim = self.claim_by(lease);
        if claim.is_some() {
            self.context.log.write(Line::delivery("claimed", &self.delivery));
        }
        Ok(claim)
    }

    /// Claims the delivery for something other than an attempt, provided that its generation is still the one seen.
    pub async fn claim_uncounted(&mut self) -> Result<Option<Claim>> {
        let (lease, moment, generation) = (self.lease(), self.context.moment(), self.delivery.generation);
        let take = |delivery: &Delivery| delivery.leased(&lease, moment).filter(|_| delivery.generation == generation);
        self.context.table.modify(&mut self.delivery, take).await?;
        Ok(self.claim_by(lease))
    }

    fn claim_by(&self, lease: Lease) -> Option<Claim> {
        self.delivery.claimed_by(&lease).is_some().then_some(Claim { lease, result: None })
    }

    /// Ends a claim, and says whether the claim still stood.
    pub async fn finish(&mut self, claim: Claim, ending: Ending) -> Result<bool> {
        let now = self.context.clock.now();
        let change = |delivery: &Delivery| delivery.finished(&claim.lease, &ending, claim.result.as_ref(), now);
        let mut waits = RECORDING_WAITS.build();
        let stood = loop {
            let written = self.context.table.modify(&mut self.delivery, change).await;
            let may_pass = matches!(written, Err(Error::Throttled { .. } | Error::Unavailable { .. }));
            match waits.next().filter(|&wait| may_pass && self.require_time(wait + RECORDING_TIME).is_ok()) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => break written?,
            }
        };
        if !stood {
            let line = Line::delivery("overtaken", &self.delivery);
            self.context.log.write(line.warn("this worker's lease had passed on"));
        }
        Ok(stood)
    }

    /// Records a success. `pattern` is the configured type pattern that the metrics are counted by.
    pub async fn delivered(&mut self, claim: Claim, event: &Event, pattern: &str) -> Result<()> {
        let at = self.context.clock.now();
        if self.finish(claim, Ending::Delivered).await? {
            let line = Line::delivery("completed", &self.delivery);
            if self.delivery.target.is_endpoint() {
                // The alarms on failures and latency are about the operator's own destinations.
                self.context.log.write(line.count(Metric::EndpointDeliveries));
                return Ok(());
            }
            let line = line.count(Metric::Delivered).by("EventType", pattern);
            // With a zero for each success, the metric's average is the failure rate.
            let line = line.measure(Metric::FailedAttempts, 0.0);
            self.context.log.write(match self.delivery.generation {
                0 => line.measure(Metric::DeliveryLatency, between(event.received_at, at).as_millis() as f64),
                _ => line,
            });
        }
        Ok(())
    }

    /// Records a failure, and arranges the next attempt if `schedule` has one. `asked` is the receiver's `Retry-After`.
    pub async fn retry(
        &mut self,
        claim: Claim,
        schedule: &[Duration],
        asked: Option<Duration>,
        error: &str,
    ) -> Result<()> {
        let Some(ending) = self.delivery.next_retry(schedule, asked, random::draw(), self.context.clock.now()) else {
            return self.finish_dead(claim, format!("no attempts are left: {error}")).await;
        };
        if self.finish(claim, ending).await? {
            self.enqueue().await;
        }
        Ok(())
    }

    /// Gives back an attempt that never left the gateway, and arranges another soon.
    pub async fn give_back(&mut self, claim: Claim) -> Result<()> {
        if self.finish(claim, Ending::NotSent).await? {
            self.enqueue().await;
        }
        Ok(())
    }

    /// Puts the delivery off until the order guard of this name is free, or at most by `wait`.
    pub async fn wait_for_guard(&mut self, guard: &str, wait: Duration) -> Result<()> {
        if self.change(|delivery, moment| delivery.deferred(moment, guard, wait)).await? {
            let line = Line::delivery("deferred", &self.delivery);
            self.context.log.write(line.detail("another version of its resource is being sent"));
            self.enqueue().await;
        }
        Ok(())
    }

    /// Ends the delivery as no longer needed.
    pub async fn supersede(&mut self, reason: &str) -> Result<()> {
        if self.change(|delivery, moment| delivery.superseded(moment, reason)).await? {
            self.log_superseded(reason);
        }
        Ok(())
    }

    /// Ends a claim as no longer needed.
    pub async fn finish_superseded(&mut self, claim: Claim, reason: &str) -> Result<()> {
        if self.finish(claim, Ending::Superseded(reason.to_owned())).await? {
            self.log_superseded(reason);
        }
        Ok(())
    }

    fn log_superseded(&self, reason: &str) {
        self.context.log.write(Line::delivery("superseded", &self.delivery).detail(reason).count(Metric::Superseded));
    }

    /// Ends the delivery as dead without attempting it, unless another worker has it.
    pub async fn mark_dead(&mut self, error: String) -> Result<()> {
        match self.claim_uncounted().await? {
            Some(claim) => self.finish_dead(claim, error).await,
            None => Ok(()),
        }
    }

    /// Ends a delivery whose last attempt was counted and never finished.
    pub async fn mark_exhausted(&mut self) -> Result<()> {
        let last = self.delivery.attempts.last().and_then(|attempt| attempt.result.as_ref()?.error.as_deref());
        let error =
            format!("no attempts are left: {}", last.unwrap_or("the last one's worker stopped before it ended"));
        self.mark_dead(error).await
    }

    /// Ends a claim as dead. The letter goes first, so that a crash in between doubles it and never loses it.
    ///
    /// A delivery to an endpoint gets no letter, since the operator cannot fix a customer's outage. A self-test gets
    /// one only where it tests the alarm.
    pub async fn finish_dead(&mut self, claim: Claim, error: String) -> Result<()> {
        let summary = summary(&error).to_owned();
        let is_routine =
            self.delivery.target.is_endpoint() || selftest::is_quiet(&self.delivery.source, &self.delivery.event_id);
        if !is_routine {
            let letter = Message::dead_letter(
                &self.delivery,
                start_of(&error, 32 * 1024).to_owned(),
                payload(self.context, &self.delivery).await?,
            );
            self.dead_letters.send(&[letter], Duration::ZERO).await?;
        }
        if self.finish(claim, Ending::Dead(summary.clone())).await? {
            let line = Line::delivery("dead", &self.delivery);
            self.context.log.write(match is_routine {
                true => line.warn(summary).count(Metric::DeadEndpointDeliveries),
                false => line.error(summary).count(Metric::DeadDeliveries),
            });
        }
        Ok(())
    }

    /// Stores one of the model's changes, and says whether it applied.
    pub async fn change(
        &mut self,
        change: impl Fn(&Delivery, Moment) -> Option<Delivery> + Send + Sync,
    ) -> Result<bool> {
        let moment = self.context.moment();
        self.context.table.modify(&mut self.delivery, |delivery| change(delivery, moment)).await
    }

    /// Sends the message that ends the delivery's wait, unless the wait is left to the sweeper.
    async fn enqueue(&self) {
        let now = self.context.clock.now();
        if let Some(delay) = self.delivery.pending().and_then(|pending| pending.message_delay(now)) {
            crate::events::enqueue(self.context, self.queue, &[Message::attempt(&self.delivery)], delay).await;
        }
    }
}

/// Reads the event afresh, so that a body erased during the attempt does not come back in the letter.
async fn payload(context: &Context, delivery: &Delivery) -> Result<Payload> {
    let missing = || Payload::Missing("it was erased, has expired or cannot be read".into());
    let event = match context.table.get::<Event>(&Key::event(&delivery.webhook_id)).await {
        Ok(Some(event)) => event,
        Ok(None) | Err(Error::Unreadable { .. }) => return Ok(missing()),
        Err(error) => return Err(error),
    };
    if let Some(location) = context.bodies.location(&event.body) {
        return Ok(Payload::Location(location));
    }
    Ok(match context.bodies.read(&event).await {
        Ok(Some(body)) => match str::from_utf8(&body) {
            Ok(text) => Payload::Text(text.to_owned()),
            Err(_) => Payload::Base64(BASE64_STANDARD.encode(&body)),
        },
        Ok(None) | Err(_) => missing(),
    })
}

/// An error's first line, which leaves out a backtrace.
pub(crate) fn summary(error: &str) -> &str {
    start_of(error.lines().next().unwrap_or_default(), LONGEST_ERROR)
}
