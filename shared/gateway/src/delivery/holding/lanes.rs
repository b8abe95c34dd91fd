//! What one processor knows of each lane. It reads a lane's record at most twice a second, however busy the lane is.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hookhaven_model::{Admission, Capacity, Endpoint, Lane, LaneId, Limits, Recent, Share, Target};
use hookhaven_services::cache::Cache;
use hookhaven_services::error::Result;
use hookhaven_services::store::{Key, Stored};
use jiff::Timestamp;

use crate::Context;

/// How long a processor trusts what it has read of a lane. A thousand processors then stay within one key's reads.
pub(super) const CACHED_FOR: Duration = Duration::from_millis(500);

/// The lanes that this processor has used.
#[derive(Default)]
pub(crate) struct Lanes(Cache<Target, Arc<CachedLane>>);

impl Lanes {
    pub fn get(&self, id: &LaneId, now: Timestamp) -> Arc<CachedLane> {
        let lane = self.0.last(&id.target).unwrap_or_else(|| {
            let (record, recent, requested) = Default::default();
            Arc::new(CachedLane { id: id.clone(), record, recent, requested })
        });
        // A full cache forgets the lanes that were used longest ago.
        self.0.insert(id.target.clone(), lane.clone(), now);
        lane
    }
}

/// One lane, as one processor knows it.
pub(crate) struct CachedLane {
    pub id: LaneId,
    /// The record, and when it was read. The lock makes this processor's attempts share each read and write.
    record: tokio::sync::Mutex<Option<(Stored<Lane>, Timestamp)>>,
    recent: Mutex<Recent>,
    /// The parts that were just seen to have a turn coming.
    pub requested: Cache<usize, ()>,
}

/// A lane at one moment, with what follows from its limits.
pub(super) struct LaneView {
    pub admission: Admission,
    pub limits: Limits,
    pub share: Share,
}

impl CachedLane {
    pub fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the next use read the record again.
    pub async fn forget(&self) {
        *self.record.lock().await = None;
    }

    pub async fn read(&self, context: &Context) -> Result<Lane> {
        Ok(self.modify(context, |_| None).await?.1)
    }

    /// Changes the record, and gives whether it did and the record as it then is.
    pub async fn modify(
        &self,
        context: &Context,
        change: impl FnMut(&Lane) -> Option<Lane> + Send,
    ) -> Result<(bool, Lane)> {
        let asked_at = context.clock.now();
        let mut cached = self.record.lock().await;
        let (mut lane, read_at) = match cached.take() {
            Some((lane, read_at)) if asked_at < read_at + CACHED_FOR => (lane, read_at),
            _ => {
                let read_at = context.clock.now();
                (context.table.get_or(Lane::of(&self.id)).await?, read_at)
            }
        };
        let is_changed = context.table.modify(&mut lane, change).await?;
        let latest = Lane::clone(&lane);
        *cached = Some((lane, read_at));
        Ok((is_changed, latest))
    }

    /// Makes sure that the sweeper will look at this lane, which it must before a delivery is held until `deadline`.
    pub async fn list(&self, context: &Context, deadline: Timestamp) -> Result<()> {
        self.modify(context, |lane| lane.listed(deadline)).await?;
        if let Some((lane, _)) = &mut *self.record.lock().await
            && !lane.exists()
        {
            *lane = context.table.create(Lane::of(&self.id)).await?.into_stored();
        }
        Ok(())
    }

    /// A lane whose destination or endpoint has gone is open and has no limits, so that its held deliveries end.
    pub(super) async fn view(&self, context: &Context, capacity: Capacity) -> Result<LaneView> {
        let (lane, limits) = match limits_of(context, &self.id).await? {
            Some(limits) => (self.read(context).await?, limits),
            None => (Lane::of(&self.id), Limits::default()),
        };
        let now = context.clock.now();
        let share = Share::of(&lane, &limits, capacity.of(self.id.queue()), now);
        Ok(LaneView { admission: lane.admission(limits.breaker, now), limits, share })
    }
}

/// The endpoint that a lane is for, unless it has been deleted.
pub(crate) async fn endpoint_of(context: &Context, lane: &LaneId) -> Result<Option<Stored<Endpoint>>> {
    match (&lane.tenant, &lane.target) {
        (Some(tenant), Target::Endpoint(id)) => context.table.get(&Key::endpoint(tenant, id)).await,
        _ => Ok(None),
    }
}

async fn limits_of(context: &Context, lane: &LaneId) -> Result<Option<Limits>> {
    if let Target::Destination(name) = &lane.target {
        return Ok(context.config.destinations.get(name).map(Limits::of_destination));
    }
    let endpoint = endpoint_of(context, lane).await?.filter(|endpoint| endpoint.disabled.is_none());
    Ok(endpoint.map(|endpoint| Limits::of_endpoint(&endpoint, &context.config.outbound)))
}
