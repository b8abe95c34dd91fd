//! The order guard: one attempt at a time for a resource, and none for a version older than one already sent.
//!
//! A version counts as sent from the moment that it takes the guard, since even a failed attempt may have landed. If
//! no attempt follows, as after a cancel, the guard is put back as it was: by its holder, or after a crash by the next
//! to take it. So an older version is judged only while the guard is free. The guard cannot stop an attempt that timed
//! out from landing late. A forced replay waits its turn like any other attempt, and leaves the guard at the newest version.

use std::cmp::Ordering;
use std::time::Duration;

use hookhaven_config::Destination;
use hookhaven_model::text::digest;
use hookhaven_model::{Delivery, Event, Lease, Message, Moment, Target, WebhookId, is_default, random, version};
use hookhaven_services::error::{Result, if_readable};
use hookhaven_services::store::{Key, Listing, Record, Search, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Context;

/// Why a delivery is superseded.
pub(crate) const STALE: &str = "a newer version of its resource has been sent";

/// How many waiting deliveries are looked at for the next. The index still lists some that have had their turn.
const IN_LINE: usize = 16;

/// The newest version that has been sent.
#[derive(Clone, Serialize, Deserialize)]
struct Newest {
    version: String,
    event: WebhookId,
    /// Whether no version has been sent yet, so that `version` outranks nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    unsent: bool,
}

/// What one destination has been sent of one resource.
#[derive(Clone, Serialize, Deserialize)]
struct Resource {
    /// A digest of destination, source and the resource's key, and with `per_type` of the event's type.
    name: String,
    #[serde(flatten)]
    newest: Newest,
    sending: Option<Lease>,
    /// What `newest` was when that lease was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    before: Option<Newest>,
    /// Later than any older event can be replayed.
    expires_at: Timestamp,
}

impl Record for Resource {
    fn key(&self) -> Key {
        Self::key_of(&self.name)
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

impl Resource {
    fn key_of(name: &str) -> Key {
        Key::new(format!("order#{name}"), "resource")
    }

    fn outranks(&self, other: &Self, strict: bool) -> bool {
        let (ours, theirs) = (&self.newest, &other.newest);
        match version::compare(&ours.version, &theirs.version) {
            _ if ours.unsent => false,
            Some(Ordering::Greater) => true,
            Some(Ordering::Equal) => strict && ours.event != theirs.event,
            Some(Ordering::Less) | None => false,
        }
    }

    fn is_busy(&self, moment: Moment) -> bool {
        self.sending.as_ref().is_some_and(|lease| lease.holds(moment))
    }

    /// Without its lease. If no attempt was made under that, it is as it was before.
    fn freed(&self, was_attempted: bool) -> Self {
        let newest = self.before.as_ref().filter(|_| !was_attempted).unwrap_or(&self.newest).clone();
        Self { newest, sending: None, before: None, ..self.clone() }
    }
}

/// One event's version of a resource, as one destination's `order` reads it.
pub(crate) struct Version {
    resource: Resource,
    target: Target,
    strict: bool,
    /// With `per_type`: the event's type, and the name that the guard has without it.
    typed: Option<(String, String)>,
}

impl Version {
    /// `None` if the destination has no guard, or the event lacks its fields.
    pub fn of(context: &Context, destination: &Destination, event: &Event, body: &[u8]) -> Option<Self> {
        let order = destination.order.as_ref()?;
        let (headers, body) = event.fields_in(body);
        let version = version::read(&order.version.read(&headers, body)?)?;
        // Events that share only an empty key are not about one resource.
        let key = order.key.read(&headers, body).filter(|key| !key.is_empty())?;
        let scope = event.id_scope();
        let parts = [&destination.name, &scope, &key];
        let resource = Resource {
            name: digest(parts.into_iter().chain(order.per_type.then_some(&event.event_type))),
            newest: Newest { version, event: event.webhook_id.clone(), unsent: false },
            sending: None,
            before: None,
            expires_at: event.expires_at + context.config.retention,
        };
        let typed = order.per_type.then(|| (event.event_type.clone(), digest(parts)));
        Some(Self { resource, target: Target::Destination(destination.name.clone()), strict: order.strict, typed })
    }

    /// The name of the guard that it falls under.
    pub fn guard(&self) -> &str {
        &self.resource.name
    }

    /// Whether sending this one makes `other`, under the same guard, stale.
    pub fn outranks(&self, other: &Self) -> bool {
        self.resource.outranks(&other.resource, self.strict)
    }

    /// Whether the guard would supersede it now.
    pub async fn is_stale(&self, context: &Context) -> Result<bool> {
        let resource = self.newest_sent(context).await?;
        let was_attempted = !self.is_abandoned(context, &resource).await?;
        Ok(resource.freed(was_attempted).outranks(&self.resource, self.strict))
    }

    /// Whether the guard's holder stopped before the first attempt of the version that it put there.
    async fn is_abandoned(&self, context: &Context, resource: &Resource) -> Result<bool> {
        let lapsed = resource.sending.as_ref().filter(|lease| !lease.holds(context.moment()));
        let Some(lease) = lapsed.filter(|_| resource.before.is_some()) else { return Ok(false) };
        let id = &resource.newest.event;
        let event = if_readable(context.table.get::<Event>(&Key::event(id)).await)?;
        // An event that has expired, or has come again since, says nothing of that attempt.
        let Some(event) = event.filter(|event| event.received_at < lease.until) else { return Ok(false) };
        let delivery = if_readable(context.table.get::<Delivery>(&Key::delivery(id, &self.target)).await)?;
        // While its event is being routed, a delivery has no record until its first claim.
        Ok(delivery.map_or(event.is_pending(), |delivery| delivery.attempts_made() == 0))
    }

    /// The guard's record, or what it would begin as.
    async fn newest_sent(&self, context: &Context) -> Result<Stored<Resource>> {
        match context.table.get(&self.resource.key()).await? {
            Some(stored) => Ok(stored),
            None => {
                let newest = Newest { unsent: true, ..self.resource.newest.clone() };
                let unsent = Resource { newest, ..self.resource.clone() };
                Ok(Stored::absent(self.inherited(context).await?.unwrap_or(unsent)))
            }
        }
    }

    /// What the guard held before `per_type` was turned on, if an event of this type put it there.
    async fn inherited(&self, context: &Context) -> Result<Option<Resource>> {
        let Some((event_type, untyped)) = &self.typed else { return Ok(None) };
        let Some(shared) = context.table.get::<Resource>(&Resource::key_of(untyped)).await? else { return Ok(None) };
        // If that event cannot be read, deliver.
        let newest = if_readable(context.table.get::<Event>(&Key::event(&shared.newest.event)).await)?;
        let is_same_type = newest.is_some_and(|event| event.event_type == *event_type);
        Ok(is_same_type.then(|| Resource { name: self.resource.name.clone(), ..shared.into_inner() }))
    }
}

/// How a delivery's try at the guard ended.
pub(super) enum Acquisition {
    Taken(Box<Guard>),
    Busy,
    Stale,
}

/// The lease on one resource, held during an attempt.
pub(super) struct Guard {
    pub version: String,
    resource: Stored<Resource>,
}

impl Guard {
    pub async fn free(mut self, context: &Context, was_attempted: bool) -> Result<()> {
        free(context, &mut self.resource, was_attempted).await
    }
}

/// Ends the lease that `resource` was read with, unless it has passed on.
async fn free(context: &Context, resource: &mut Stored<Resource>, was_attempted: bool) -> Result<()> {
    let lease = resource.sending.clone();
    let freed = |resource: &Resource| (resource.sending == lease).then(|| resource.freed(was_attempted));
    context.table.modify(resource, freed).await.map(drop)
}

pub(super) async fn acquire(context: &Context, version: Version, lease: Lease, is_forced: bool) -> Result<Acquisition> {
    let mut resource = version.newest_sent(context).await?;
    // The time is read first, so that a lease which ends meanwhile is not passed over unexamined.
    let moment = context.moment();
    if version.is_abandoned(context, &resource).await? {
        free(context, &mut resource, false).await?;
    }
    let (ours, sending) = (version.resource, Some(lease));
    let is_newer = |resource: &Resource| resource.outranks(&ours, version.strict);
    let take = |resource: &Resource| {
        if resource.is_busy(moment) || (is_newer(resource) && !is_forced) {
            return None;
        }
        let newest = if is_newer(resource) { resource } else { &ours };
        let (before, expires_at) = (Some(resource.newest.clone()), resource.expires_at.max(ours.expires_at));
        Some(Resource { sending: sending.clone(), before, expires_at, ..newest.clone() })
    };
    context.table.modify(&mut resource, take).await?;
    Ok(if resource.sending == sending {
        Acquisition::Taken(Box::new(Guard { version: ours.newest.version.clone(), resource }))
    } else if is_newer(&resource) && !is_forced && !resource.is_busy(moment) {
        Acquisition::Stale
    } else {
        Acquisition::Busy
    })
}

/// Makes the delivery that has waited longest for this guard due, and gives its message.
pub(super) async fn next_in_line(context: &Context, guard: &str) -> Result<Option<Message>> {
    for hit in context.table.search(&Search::oldest(Listing::waiting_for(guard), IN_LINE)).await?.hits {
        let Some(mut delivery) = if_readable(context.table.get::<Delivery>(&hit.key).await)? else { continue };
        let now = context.clock.now();
        if context.table.modify(&mut delivery, |delivery| delivery.next_in_line(now)).await? {
            return Ok(Some(Message::attempt(&delivery)));
        }
    }
    Ok(None)
}

/// How long to wait for a busy resource at most. The spread keeps those that wait together from returning together.
pub(super) fn wait_after(deferrals: u32) -> Duration {
    Duration::from_millis(500 << deferrals.min(6)).mul_f64(0.5 + random::draw::<f64>())
}
