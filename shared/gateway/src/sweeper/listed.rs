//! The loop of a job that works through a listing.

use hookhaven_services::concurrency::run_all;
use hookhaven_services::error::Result;
use hookhaven_services::store::{Key, Search};
use jiff::Timestamp;

use crate::Context;

/// Runs `work` on the key of each record that `search` finds, and begins no page after `stop_at`.
///
/// A record that fails holds up no other. The first failure is the result.
pub(crate) async fn for_each_listed<F>(
    context: &Context,
    search: Search,
    at_once: usize,
    stop_at: Timestamp,
    work: impl Fn(Key) -> F + Send + Sync,
) -> Result<()>
where
    F: Future<Output = Result<()>> + Send,
{
    let mut pages = context.table.pages(search);
    let mut outcome = Ok(());
    while context.clock.now() < stop_at
        && let Some(hits) = pages.next().await?
    {
        let results = run_all(at_once, hits.into_iter().map(|hit| work(hit.key))).await;
        outcome = outcome.and(results.into_iter().collect());
    }
    outcome
}
