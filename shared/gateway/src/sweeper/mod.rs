//! The sweeper: a list of the jobs that run each minute. Each job lives with the flow that it serves.
//!
//! The jobs run side by side and fail alone, and a sweep that dies leaves nothing to repair.

mod heartbeat;
mod job;
mod listed;

use std::sync::Arc;

use hookhaven_services::notices::Notices;
use hookhaven_services::queue::{DeadLetterQueue, Queue};
use hookhaven_services::secrets::Secrets;
use hookhaven_services::transport::Transport;
use jiff::Timestamp;

use crate::delivery::dead_letter_sweep::tidy_if_needed;
use crate::delivery::{Worker, holding};
use crate::events::{replacement, scrub};
use crate::inbound::{addresses, reconcile, refused, silence};
use crate::operate::{health, stats};
use crate::{Context, outbound};
pub use heartbeat::Heartbeat;
use heartbeat::wake_and_report;
pub(crate) use job::{STOP_MARGIN, report, run};
pub(crate) use listed::for_each_listed;

/// What the jobs work with.
pub struct Sweeper {
    pub context: Context,
    pub queue: Arc<dyn Queue>,
    pub dead_letters: Arc<dyn DeadLetterQueue>,
    pub notices: Arc<dyn Notices>,
    pub secrets: Arc<Secrets>,
    pub transport: Arc<dyn Transport>,
}

impl Sweeper {
    /// One sweep, which ends before `deadline`.
    pub async fn sweep(&self, deadline: Timestamp) {
        let (context, queue, dead_letters) = (&self.context, &*self.queue, &*self.dead_letters);
        let (notices, secrets, transport) = (&*self.notices, &*self.secrets, &*self.transport);
        let stop_at = deadline - STOP_MARGIN;
        let outcomes = tokio::join!(
            run(context, "wake", deadline, wake_and_report(Worker { context, queue, dead_letters, deadline })),
            run(context, "held", deadline, holding::sweep::sweep(context, queue, stop_at)),
            run(context, "notices", deadline, outbound::notices::send(context, queue, notices, stop_at)),
            run(context, "dead_letters", deadline, tidy_if_needed(context, dead_letters, stop_at)),
            run(context, "erasures", deadline, scrub::repeat_due(context, stop_at)),
            run(context, "refused", deadline, refused::sweep(context, queue, secrets, transport, stop_at)),
            run(context, "addresses", deadline, addresses::refresh(context, transport)),
            run(context, "silence", deadline, silence::sweep(context, notices, stop_at)),
            run(context, "reconciled", deadline, reconcile::note_turned_on(context)),
            run(context, "replacements", deadline, replacement::finish_replacements(context, queue, stop_at)),
            run(context, "stats", deadline, stats::roll_up(context, stop_at)),
            run(context, "health", deadline, health::survey(context, stop_at)),
        );
        report(context, deadline, health::note_jobs(context, &<[_; _]>::from(outcomes))).await;
    }
}
