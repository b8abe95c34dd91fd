//! Gives a sender that waits for it the reply of the source's `reply_from` destination.
//!
//! An attempt that is late goes on after the sender has been answered, so that it need not be made a second time.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, join, join_all, maybe_done};
use hookhaven_config::{Relay, Replies, Source};
use hookhaven_model::Event;
use hookhaven_model::routing::{awaits_reply, route};
use hookhaven_model::time::between;
use hookhaven_services::transport::HttpResponse;
use hookhaven_vendors::Reply;
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::Context;
use crate::delivery::immediate::{Answer, ImmediateSender};
use crate::events::accept::Accepted;
use crate::inbound::dropped_replies::DropRecorder;

/// How long a reply that is ready waits for the writes that follow from it.
const FOR_RECORDING: Duration = Duration::from_millis(200);

pub(super) struct ReplyRelay {
    context: Context,
    sender: Arc<ImmediateSender>,
    drops: DropRecorder,
    unfinished: Mutex<Vec<BoxFuture<'static, ()>>>,
}

impl ReplyRelay {
    pub fn new(context: Context, sender: ImmediateSender) -> Self {
        Self { context, sender: Arc::new(sender), drops: DropRecorder::default(), unfinished: Mutex::default() }
    }

    /// Attempts and queues an event whose reply is to be relayed, and gives the reply. Any other event gives `None`, and
    /// is the caller's to queue. `body` is that of the request that has just come.
    pub async fn reply_to(&self, source: &Source, accepted: &Accepted, body: &[u8], at: Timestamp) -> Option<Reply> {
        let (Accepted { event, is_new }, config) = (accepted, &self.context.config);
        let reason = match &source.replies {
            Replies::Relayed(relay) if event.reply_from.as_ref() == Some(&relay.destination) => {
                let body = if *is_new { Bytes::copy_from_slice(body) } else { self.stored_body(event).await? };
                if route(config, event, &body).includes(&relay.destination) {
                    return Some(self.attempt(source, relay, accepted, body, at).await);
                }
                "the `reply_from` destination does not take this request"
            }
            Replies::Unset if awaits_reply(source, event, body) => "the source has no `reply_from`",
            _ => return None,
        };
        if *is_new && !route(config, event, body).destinations().is_empty() {
            let note = self.drops.note(&self.context, source, event, reason);
            self.run_until(Instant::now() + FOR_RECORDING, note.boxed()).await;
        }
        None
    }

    /// Runs what has been left over to its end.
    pub async fn finish(&self) {
        let unfinished = std::mem::take(&mut *self.unfinished.lock().unwrap_or_else(PoisonError::into_inner));
        join_all(unfinished).await;
    }

    /// A resend is attempted with the bytes that were first accepted. Intake cannot read those from the bucket.
    async fn stored_body(&self, event: &Event) -> Option<Bytes> {
        let bodies = &self.context.bodies;
        if bodies.location(&event.body).is_some() { None } else { bodies.read(event).await.ok()? }
    }

    async fn attempt(&self, source: &Source, relay: &Relay, accepted: &Accepted, body: Bytes, at: Timestamp) -> Reply {
        let deadline = Instant::now() + between(self.context.clock.now(), at + relay.within);
        let (sender, config) = (self.sender.clone(), self.context.config.clone());
        let (event, name) = (accepted.event.clone(), relay.destination.clone());
        let (answer, mut answered) = oneshot::channel();
        let attempt = async move { sender.attempt(&event, &config.destinations[&name], body, answer).await };
        let mut attempt = maybe_done(attempt.boxed());
        let answer = tokio::select! {
            biased;
            () = &mut attempt => answered.try_recv().ok(),
            answer = &mut answered => answer.ok(),
            () = sleep_until(deadline) => Some(Answer::NoReply("none came within `reply_within`")),
        };
        let (reply, reason) = match answer {
            Some(Answer::Reply(reply)) => (relayed(reply), None),
            Some(Answer::Failed) => (Reply { status: 502, headers: Vec::new(), body: Vec::new() }, None),
            Some(Answer::NoReply(reason)) => (source.verifier.success(), Some(reason)),
            // A resend usually finds the delivery claimed, and then the first request has had the reply.
            None => {
                let reason = "the destination is paused, or the delivery could not be claimed";
                (source.verifier.success(), accepted.is_new.then_some(reason))
            }
        };
        let notes = reason.map(|reason| self.drops.note(&self.context, source, &accepted.event, reason));
        let rest = join(attempt, join_all(notes)).map(drop).boxed();
        self.run_until(deadline.min(Instant::now() + FOR_RECORDING), rest).await;
        reply
    }

    async fn run_until(&self, deadline: Instant, mut work: BoxFuture<'static, ()>) {
        if timeout_at(deadline, &mut work).await.is_err() {
            self.unfinished.lock().unwrap_or_else(PoisonError::into_inner).push(work);
        }
    }
}

/// The console is served from the same origin, so a browser must not run a handler's reply as a page.
fn relayed(reply: HttpResponse) -> Reply {
    let content_type = reply.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let guards = [("x-content-type-options", "nosniff"), ("content-security-policy", "sandbox")];
    let headers = content_type.map(|value| ("content-type", value)).into_iter().chain(guards);
    let headers = headers.map(|(name, value)| (name, value.to_owned())).collect();
    Reply { status: reply.status.as_u16(), headers, body: reply.body }
}
