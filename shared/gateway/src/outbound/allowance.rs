//! Bounds what a tenant can make the gateway send. The operator's keys have no bound.

use std::time::Duration;

use hookhaven_model::Tenant;
use hookhaven_services::store::{Key, Update};
use hookhaven_services::telemetry::Line;

use crate::{Caller, Context, OperationError, OperationResult};

const HOUR: i64 = 3600;

/// Something that a tenant may do so many times in each hour of the clock.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    counter: &'static str,
    what: &'static str,
    most: i64,
}

pub(super) const SINGLE_SENDS: Allowance = Allowance { counter: "single", what: "tests and resends", most: 100 };
pub(super) const CATCHING_UP: Allowance = Allowance { counter: "missed", what: "missed messages", most: 10_000 };

/// Part of an allowance that has been taken.
pub(super) struct Taken(Option<(Allowance, Key)>);

impl Allowance {
    /// Takes `count` from what the caller's tenant has left, or refuses.
    pub async fn take(self, context: &Context, caller: &Caller, count: usize) -> OperationResult<Taken> {
        let Some(tenant) = caller.tenant_scope().filter(|_| count > 0) else { return Ok(Taken(None)) };
        let now = context.clock.now().as_second();
        let (key, ends) = (key(tenant, now / HOUR), (now / HOUR + 1) * HOUR);
        let updates = [(self.counter, Update::AddUpTo(count as i64, self.most)), ("ttl", Update::Set(ends + HOUR))];
        if context.table.update(&key, &updates).await? {
            return Ok(Taken(Some((self, key))));
        }
        let Self { what, most, .. } = self;
        let wait = (ends - now).unsigned_abs();
        Err(OperationError::RateLimited {
            problem: format!("you can send {most} {what} an hour. Try again in {} min", wait.div_ceil(60)),
            retry_after: Duration::from_secs(wait),
        })
    }
}

impl Taken {
    /// Returns what was not used. A failure only leaves the tenant with less.
    pub async fn give_back(self, context: &Context, count: usize) {
        let Some((allowance, key)) = self.0.filter(|_| count > 0) else { return };
        if let Err(error) = context.table.update(&key, &[(allowance.counter, Update::Add(-(count as i64)))]).await {
            context.log.write(Line::new("api").failure(&error));
        }
    }
}

fn key(tenant: &Tenant, hour: i64) -> Key {
    Key::new(format!("allowance#{tenant}"), hour.to_string())
}
