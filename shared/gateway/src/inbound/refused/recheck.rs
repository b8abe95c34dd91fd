//! Verifies one tenant's kept requests again after its secrets have been set. No other tenant's are read.

use hookhaven_services::error::{Result, if_readable};
use hookhaven_services::queue::Queue;
use hookhaven_services::secrets::Secrets;
use hookhaven_services::store::{Key, Search};
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::checkers::Checkers;
use super::request::Kept;
use super::visit::{PAGE, visit_each};
use crate::Context;
use crate::inbound::tenants::TenantSource;
use crate::sweeper::for_each_listed;

const TENANTS_AT_ONCE: usize = 16;

/// Rechecks each tenant that is due. It makes no call unless a source has tenants.
pub(super) async fn recheck_tenants(
    context: &Context,
    queue: &dyn Queue,
    secrets: &Secrets,
    stop_at: Timestamp,
) -> Result<()> {
    let sources: Vec<_> = context.config.sources.values().filter(|source| source.tenants).collect();
    if sources.is_empty() {
        return Ok(());
    }
    // Most tenants have no kept request. Those that do take turns, a page each, which bounds the bodies in memory.
    let checkers = Mutex::new(Checkers::cached(secrets, sources).await);
    let due = Search::oldest(TenantSource::due_for_recheck(), PAGE).until(context.clock.now());
    for_each_listed(context, due, TENANTS_AT_ONCE, stop_at, |key| recheck(context, queue, &checkers, key, stop_at))
        .await
}

/// After a failure the tenant stays due, so the next sweep repeats the page.
async fn recheck(
    context: &Context,
    queue: &dyn Queue,
    checkers: &Mutex<Checkers<'_>>,
    key: Key,
    stop_at: Timestamp,
) -> Result<()> {
    let Some(mut account) = if_readable(context.table.get::<TenantSource>(&key).await)? else { return Ok(()) };
    while account.is_due_for_recheck(context.clock.now()) && context.clock.now() < stop_at {
        let seen = TenantSource::clone(&account);
        let requests = Search::oldest(Kept::unverified_of(&seen.source, &seen.tenant), PAGE);
        let page = context.table.search(&Search { after: seen.rechecked_until.clone(), ..requests }).await?;
        if !page.hits.is_empty() {
            visit_each(context, queue, &*checkers.lock().await, &page.hits).await?;
        }
        context.table.modify(&mut account, |account| account.rechecked(&seen, page.next.clone())).await?;
    }
    Ok(())
}
