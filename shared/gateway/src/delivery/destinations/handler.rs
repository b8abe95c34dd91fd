//! Rust handlers: the user's own code as a destination.

use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use hookhaven_services::error::{Cause, chain};

use super::{AttemptOutcome, Outgoing, Verdict};

/// An event, as a handler gets it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HandlerEvent {
    /// The same on every attempt and replay of this event, and on no other event. Delivery is at least once, so record
    /// this key in the same transaction as the handler's effect, and do nothing if it is already there.
    pub idempotency_key: String,
    /// The source's name in the config.
    pub source: String,
    /// Whose account it came from, if the source has `tenants`.
    pub tenant: Option<String>,
    /// The vendor's id for the event.
    pub event_id: String,
    /// Empty if the vendor gives none.
    pub event_type: String,
    /// The content type and the vendor's own headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The query of the vendor's request, as it was written.
    pub query: Option<String>,
    /// The bytes that were received, or that a transformation made of them. They are still encoded if `headers` has
    /// `content-encoding`.
    pub body: Bytes,
    /// Counts from 1.
    pub attempt: u32,
    /// The version that the destination's `order` read from the event.
    pub version: Option<String>,
    /// With `fetch_latest`, the JSON of the object's present state, which is `null` if there is none.
    pub latest: Option<String>,
    /// Whether it never arrived, and reconciliation made it from what the vendor's API said.
    pub is_recovered: bool,
}

/// What a handler made of an event.
#[derive(Debug)]
pub struct Outcome(AttemptOutcome);

impl Outcome {
    /// The event is dealt with.
    pub fn done() -> Self {
        Self(AttemptOutcome::delivered())
    }

    /// Try again on the destination's schedule. The error and its causes are logged.
    pub fn retry(error: impl Into<Cause>) -> Self {
        Self(AttemptOutcome::retry(chain(&*error.into())))
    }

    /// Try again on the schedule, but no sooner than `wait`, which counts up to a day.
    pub fn retry_after(wait: Duration, error: impl Into<Cause>) -> Self {
        Self(AttemptOutcome { retry_after: Some(wait), ..Self::retry(error).0 })
    }

    /// No retry can help. The delivery is dead until someone replays it.
    pub fn permanent(error: impl Into<Cause>) -> Self {
        Self(AttemptOutcome::failed(Verdict::Permanent, chain(&*error.into())))
    }
}

type Handler = Arc<dyn Fn(HandlerEvent) -> BoxFuture<'static, Outcome> + Send + Sync>;

/// The handlers that `handler = "NAME"` destinations can name.
///
/// Each call runs on a thread of its own. A panic or a timeout fails that attempt alone, and it is retried.
///
/// ```
/// use hookhaven_gateway::{Handlers, Outcome};
///
/// let handlers = Handlers::new().with("count", |event| async move {
///     if event.body.is_empty() { Outcome::permanent("there is nothing to count") } else { Outcome::done() }
/// });
/// assert!(handlers.contains("count"));
/// ```
#[derive(Clone, Default)]
pub struct Handlers(HashMap<String, Handler>);

thread_local! {
    /// `Some` on a thread that is running a handler, and then the report of its latest panic.
    static PANIC_REPORT: RefCell<Option<String>> = const { RefCell::new(None) };
}

impl Handlers {
    /// An empty set of handlers.
    pub fn new() -> Self {
        Self::default()
    }

    /// These handlers and one more.
    pub fn with<F, Work>(mut self, name: &str, handler: F) -> Self
    where
        F: Fn(HandlerEvent) -> Work + Send + Sync + 'static,
        Work: Future<Output = Outcome> + Send + 'static,
    {
        self.0.insert(name.to_owned(), Arc::new(move |event| handler(event).boxed()));
        self
    }

    /// Whether one has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) async fn run(&self, name: &str, outgoing: Outgoing<'_>, timeout: Duration) -> AttemptOutcome {
        let Some(handler) = self.0.get(name).cloned() else {
            return AttemptOutcome::retry(format!("this build has no handler named {name}"));
        };
        let event = HandlerEvent {
            idempotency_key: outgoing.webhook_id,
            source: outgoing.source,
            tenant: outgoing.tenant,
            event_id: outgoing.event_id,
            event_type: outgoing.event_type,
            headers: outgoing.headers,
            query: outgoing.query,
            body: outgoing.body,
            attempt: outgoing.attempt,
            version: outgoing.version.map(str::to_owned),
            latest: outgoing.latest.map(|latest| latest.get().to_owned()),
            is_recovered: outgoing.is_recovered,
        };
        let runtime = tokio::runtime::Handle::current();
        // A thread of its own keeps a handler that blocks from stalling the rest of the batch.
        let call = move || match catching(|| {
            runtime.block_on(async { tokio::time::timeout(timeout, handler(event)).await })
        }) {
            Ok(Ok(outcome)) => outcome.0,
            Ok(Err(_)) => {
                AttemptOutcome::failed(Verdict::TimedOut, format!("the handler did not finish within {timeout:?}"))
            }
            Err(report) => AttemptOutcome::retry(report),
        };
        tokio::task::spawn_blocking(call).await.unwrap_or_else(AttemptOutcome::retry)
    }
}

/// Runs `work`, and turns a panic into its message, place and backtrace.
fn catching<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let others = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if PANIC_REPORT.with_borrow(Option::is_none) {
                return others(panic);
            }
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            let message = panic.payload_as_str().unwrap_or_default();
            PANIC_REPORT
                .set(Some(format!("the handler panicked at {place}: {message}\n{}", Backtrace::force_capture())));
        }));
    });
    PANIC_REPORT.set(Some("the handler panicked".into()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let report = PANIC_REPORT.take().unwrap_or_default();
    result.map_err(|_| report)
}
