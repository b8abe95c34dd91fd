//! Verifies a kept request again, and makes an event of it if it passes.
//!
//! The event is stored before the request is removed, and under an id that is the same each time. So a crash in between,
//! or two callers at once, make one event.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use hookhaven_config::Source;
use hookhaven_model::Message;
use hookhaven_model::text::digest;
use hookhaven_model::time::between;
use hookhaven_services::concurrency::try_run_all;
use hookhaven_services::error::{Error, Result};
use hookhaven_services::queue::Queue;
use hookhaven_services::store::Stored;
use hookhaven_services::telemetry::{Line, Metric};
use hookhaven_services::transport::Transport;
use hookhaven_vendors::{Identity, Outcome, Request, Verified, Verifier};

use super::cause::Cause;
use super::claims::{Claim, Content};
use super::request::{Kept, Loaded};
use crate::Context;
use crate::delivery::split::MOST_ITEMS;
use crate::events::accept::{Accepted, accept};
use crate::events::{NewEvent, scrub, variants};
use crate::inbound::addresses::AddressGuard;
use crate::inbound::keys::{KeyNeed, PublishedKeys};
use crate::inbound::secrets::SourceSecrets;

/// How long after its record a large body may still be on its way to the bucket.
const UPLOAD: Duration = Duration::from_secs(60);
const READS_AT_ONCE: usize = 64;

/// Who asks, which decides what becomes of an authentic request without an id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The sweeper, which leaves it waiting.
    Automatic,
    /// The operator, who lets it through.
    Retry,
    /// The operator, who only wants to know what a retry would do.
    DryRun,
}

/// What became of a request, or in a dry run would.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Recovered,
    /// It has become an event although it has no id.
    RecoveredWithoutId,
    Duplicate,
    StillRefused,
    /// It can never be an event: it is a handshake, came from outside `allow_ips`, or has lost its body.
    Dropped,
}

/// The settings and secrets of one source, or of one of its tenants, as they were at one moment.
#[derive(Clone)]
pub struct Checker<'a> {
    pub source: &'a Source,
    /// Takes a digest in place of a token.
    pub verifier: Verifier,
    pub secrets: SourceSecrets,
    pub(super) addresses: Arc<AddressGuard>,
    pub(super) keys: Arc<PublishedKeys>,
    /// Without it, only keys that have been fetched before are used.
    pub(super) transport: Option<&'a dyn Transport>,
}

impl Checker<'_> {
    /// Whether it has a secret, or needs none.
    pub(super) fn can_verify(&self) -> bool {
        self.secrets.has_any() || !self.verifier.needs_secret()
    }

    /// The verifier, with the vendor's published key if the request needs one.
    pub(super) async fn verifier_for<'v>(
        &'v self,
        context: &Context,
        kept: &Kept,
        request: &'v Request<'v>,
    ) -> Result<Cow<'v, Verifier>> {
        let need =
            KeyNeed { source: &self.source.name, verifier: &self.verifier, request, arrived_at: kept.arrived_at };
        self.keys.verifier(context, self.transport, need).await
    }

    /// Verifies `kept` as of its time of arrival, and acts on the result.
    pub async fn verify(
        &self,
        context: &Context,
        queue: &dyn Queue,
        kept: Stored<Kept>,
        mode: Mode,
    ) -> Result<Verdict> {
        let Some(loaded) = kept.load(context).await? else {
            if between(kept.arrived_at, context.clock.now()) < UPLOAD {
                return Ok(Verdict::StillRefused);
            }
            return discard(context, &kept, mode, Verdict::Dropped).await;
        };
        if kept.unchecked_peer.is_some() && !self.addresses.allows(context, self.source, kept.unchecked_peer).await? {
            return discard(context, &kept, mode, Verdict::Dropped).await;
        }
        let request = loaded.request();
        let outcome =
            self.verifier_for(context, &kept, &request).await?.receive(&request, &self.secrets.keys(), kept.arrived_at);
        let is_broken_json = matches!(outcome, Outcome::Unidentified { cause: "broken_json", .. });
        let (verified, waits_for) = match outcome {
            Outcome::Event(verified) => (verified, (Cause::NoStableId, Cause::NoStableId.explanation().to_owned())),
            Outcome::Unidentified { reason, event, .. } => (event, (Cause::MissingId, reason)),
            Outcome::Handshake(_) => return discard(context, &kept, mode, Verdict::Dropped).await,
            Outcome::Refused(_) if self.repeats_only_erased_events(context, &kept, &loaded).await? => {
                return discard(context, &kept, mode, Verdict::Duplicate).await;
            }
            Outcome::Refused(refusal) => {
                // What was once found authentic goes on waiting, and a secret that cannot be read proves nothing.
                let is_news = !kept.cause.needs_operator() && self.can_verify() && self.secrets.fault().is_none();
                let found = is_news.then(|| (Cause::of(&refusal), refusal.to_string()));
                return mark_checked(context, kept, mode, found).await;
            }
        };
        let has_id = verified.identity().id.is_some();
        let identity = if is_broken_json { by_content(&verified) } else { kept.id.completing(verified.identity()) };
        // Intake's own write may have landed after it gave up, or an earlier retry may have stopped halfway. Since then,
        // the source may have been given an `id`.
        let by_request = (has_id && kept.cause.needs_operator()).then(|| kept.id.completing(&Identity::default()));
        let earlier = if has_id { by_request.as_ref() } else { Some(&identity) };
        if let Some(earlier) = earlier
            && variants::find(context, &kept.id_scope(), earlier, None).await?.is_some()
        {
            return discard(context, &kept, mode, Verdict::Duplicate).await;
        }
        let new = NewEvent::verified(&kept.source, request.method, &verified).of_tenant(kept.tenant.as_ref());
        let new = new.named(identity).arrived_at(kept.arrived_at);
        let is_new = match mode {
            Mode::Automatic if !has_id => return mark_checked(context, kept, mode, Some(waits_for)).await,
            Mode::DryRun => true,
            Mode::Automatic | Mode::Retry => match recover(context, queue, &kept, new).await {
                Err(Error::Refused(refusal)) => {
                    return mark_checked(context, kept, mode, Some((Cause::of(&refusal), refusal.to_string()))).await;
                }
                recovered => recovered?,
            },
        };
        Ok(match (is_new, has_id) {
            (false, _) => Verdict::Duplicate,
            (true, true) => Verdict::Recovered,
            (true, false) => Verdict::RecoveredWithoutId,
        })
    }

    /// Whether every event that an unverified request names has been erased, so that deleting it loses nothing.
    async fn repeats_only_erased_events(&self, context: &Context, kept: &Kept, loaded: &Loaded) -> Result<bool> {
        let content = Content::of(loaded);
        for claim in content.claims(&self.verifier) {
            if !is_erased(context, kept, &claim).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether an unverified request names any event that has been erased. If it is authentic, it holds that content.
    pub(super) async fn repeats_an_erased_event(
        &self,
        context: &Context,
        kept: &Kept,
        loaded: &Loaded,
    ) -> Result<bool> {
        let claims: Vec<_> = Content::of(loaded).claims(&self.verifier).take(MOST_ITEMS).collect();
        let reads = claims.iter().map(|claim| is_erased(context, kept, claim));
        Ok(try_run_all(READS_AT_ONCE, reads).await?.contains(&true))
    }
}

async fn is_erased(context: &Context, kept: &Kept, claim: &Claim) -> Result<bool> {
    let found = variants::find(context, &kept.id_scope(), &claim.identity, claim.variant.as_deref()).await?;
    Ok(found.is_some_and(|event| event.is_erased()))
}

/// The identity of an event whose id is somewhere in broken JSON. The vendor's retries have the same bytes, and so
/// the same identity.
fn by_content(verified: &Verified<'_>) -> Identity {
    let event_type = verified.identity().event_type.clone();
    let parts = [event_type.as_deref(), verified.query()].map(|part| part.unwrap_or_default().as_bytes());
    let id = format!("broken_{}", digest(parts.into_iter().chain([verified.body()])));
    Identity { id: Some(id), qualifier: None, event_type }
}

/// Makes the event and removes the request. It says whether the event is new.
async fn recover(context: &Context, queue: &dyn Queue, kept: &Kept, new: NewEvent<'_>) -> Result<bool> {
    let Accepted { event, is_new } = accept(context, new).await?;
    let line = Line::event("reverified", &event).detail(format!("from the refused request {}", kept.id));
    if is_new {
        context.log.write(line.clone().count(Metric::RefusedRecovered));
    }
    if kept.remove(context).await?.is_some_and(|last| last.is_erased()) {
        // It was erased after it had been read here.
        scrub::begin(context, &event).await?;
    } else if event.is_pending()
        && let Err(error) = queue.send(&[Message::route(&event, &context.config)], Duration::ZERO).await
    {
        // The sweeper will queue it.
        context.log.write(line.failure(&error));
    }
    Ok(is_new)
}

async fn discard(context: &Context, kept: &Kept, mode: Mode, verdict: Verdict) -> Result<Verdict> {
    if mode != Mode::DryRun {
        kept.remove(context).await?;
    }
    Ok(verdict)
}

/// Writes only if something has changed, so that verifying junk again costs a read.
async fn mark_checked(
    context: &Context,
    mut kept: Stored<Kept>,
    mode: Mode,
    found: Option<(Cause, String)>,
) -> Result<Verdict> {
    let checked = |kept: &Kept| {
        let (cause, reason) = found.clone().unwrap_or_else(|| (kept.cause, kept.reason.clone()));
        // Only the sweeper's check counts, since only the sweeper records which secrets it used.
        let is_checked = kept.is_checked || mode == Mode::Automatic;
        let changed = Kept { is_checked, cause, reason, ..kept.clone() };
        (mode != Mode::DryRun && !kept.is_erased() && changed != *kept).then_some(changed)
    };
    match context.table.modify(&mut kept, checked).await {
        Ok(_) | Err(Error::Gone(_)) => Ok(Verdict::StillRefused),
        Err(error) => Err(error),
    }
}
