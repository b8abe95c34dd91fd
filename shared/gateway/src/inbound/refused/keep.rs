//! Intake's part: keeps a refused request, or else counts it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use hookhaven_config::Source;
use hookhaven_model::text::start_of;
use hookhaven_model::{Body, Tenant};
use hookhaven_services::error::{Error, Result};
use hookhaven_services::store::Bodies;
use hookhaven_services::telemetry::{Line, Metric};
use hookhaven_vendors::Request;
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::cause::Cause;
use super::quota;
use super::request::{Kept, RequestId};
use super::tally::Tally;
use crate::Context;

/// The least time that keeping gets, and then counting. With intake's own deadline, they fit in Slack's three seconds.
const KEEPING: Duration = Duration::from_millis(300);
const COUNTING: Duration = Duration::from_millis(150);
/// How long an intake that found no room goes without asking again.
const FULL_FOR: Duration = Duration::from_secs(5);
/// Three times what API Gateway lets through. It keeps a record well below DynamoDB's limit in local mode too.
const MOST_HEADER_BYTES: usize = 32 * 1024;
const LONGEST_REASON: usize = 400;
/// What a record takes besides the request itself.
const RECORD_BYTES: usize = 1024;

/// A request with its vendor's kind of proof, which intake did not take.
pub struct Refused<'a> {
    pub id: RequestId,
    pub source: &'a Source,
    pub tenant: Option<&'a Tenant>,
    pub request: Request<'a>,
    pub arrived_at: Timestamp,
    pub unchecked_peer: Option<IpAddr>,
    pub status: u16,
    pub cause: Cause,
    pub reason: String,
}

/// Keeps or counts the requests that one intake refuses.
#[derive(Default)]
pub struct Keeper {
    tally: Tally,
    /// For each source or tenant that had no room: until when that is assumed, and for how many bytes or more.
    full: Mutex<BTreeMap<String, (Timestamp, i64)>>,
}

impl Keeper {
    /// Keeps the request if it may and can, and counts it otherwise.
    pub async fn note(&self, context: &Context, refused: Refused<'_>, deadline: Instant) {
        let source = refused.source;
        if let Some(life) = source.keep_refused.filter(|_| refused.cause.is_kept()) {
            let kept = timeout_at(deadline.max(Instant::now() + KEEPING), self.keep(context, &refused, life)).await;
            let not_kept = Line::source("not_kept", &source.name).count(Metric::RefusedNotKept);
            match kept.unwrap_or(Err(Error::OutOfTime)) {
                Ok(true) => {
                    let line = Line::source("kept", &source.name).detail(refused.id.to_string());
                    return context.log.write(line.count(Metric::RefusedKept));
                }
                Ok(false) => context.log.write(not_kept.warn("it is past the limit on refused requests")),
                Err(error) => context.log.write(not_kept.failure(&error)),
            }
        }
        if self.tally.add(&source.name, refused.cause, context.clock.now()) {
            self.tally.write(context, deadline.saturating_duration_since(Instant::now()).max(COUNTING)).await;
        }
    }

    /// Writes the counts that the table refused before. It makes no call if there are none.
    pub async fn report_outage(&self, context: &Context) {
        if self.tally.has_failed() {
            self.tally.write(context, COUNTING).await;
        }
    }

    /// Writes every count that is only in memory.
    pub async fn record_counts(&self, context: &Context, time_limit: Duration) {
        self.tally.write(context, time_limit).await;
    }

    /// Says whether there was room.
    async fn keep(&self, context: &Context, refused: &Refused<'_>, life: Duration) -> Result<bool> {
        let Refused { id, source, request, .. } = refused;
        let (verifier, salt) = (&source.verifier, id.to_string());
        let (query, Some(body)) = (verifier.query_to_keep(request, &salt), verifier.body_to_keep(request, &salt))
        else {
            return Ok(false);
        };
        // From here on, the request holds no token.
        let (headers, request) =
            (verifier.headers_to_keep(request, &salt), Request { query: &query, body: &body, ..*request });
        // As JSON, since that is how they are stored.
        let header_bytes = serde_json::to_vec(&(&headers, request.query)).map_or(usize::MAX, |json| json.len());
        if header_bytes > MOST_HEADER_BYTES {
            return Ok(false);
        }
        let body = Bodies::place(id, request.body, life)?;
        let body_bytes = match &body {
            Body::Inline { compressed } => compressed.len(),
            _ => request.body.len(),
        };
        let stored_bytes = (RECORD_BYTES + header_bytes + body_bytes) as i64;
        if !self.reserve(context, refused, stored_bytes).await? {
            return Ok(false);
        }
        let kept = Kept {
            id: id.clone(),
            source: source.name.clone(),
            tenant: refused.tenant.cloned(),
            arrived_at: refused.arrived_at,
            expires_at: refused.arrived_at + life,
            status: refused.status,
            cause: refused.cause,
            reason: start_of(&refused.reason, LONGEST_REASON).to_owned(),
            is_checked: false,
            unchecked_peer: refused.unchecked_peer,
            method: request.method.to_string(),
            query: request.query.to_owned(),
            headers,
            size: request.body.len(),
            body: body.clone(),
            stored_bytes,
        };
        // The record goes first, so that the bucket holds no body that an erasure could not find.
        context.table.create(kept).await?;
        if let Body::Bucket { key } = &body {
            context.bodies.0.put(key, Bytes::copy_from_slice(request.body)).await?;
        }
        Ok(true)
    }

    async fn reserve(&self, context: &Context, refused: &Refused<'_>, bytes: i64) -> Result<bool> {
        let (source, now) = (&refused.source.name, context.clock.now());
        // Anyone can make up tenants, so all the unknown ones have one share between them.
        let share =
            refused.tenant.map(|tenant| if refused.cause == Cause::UnknownTenant { "" } else { tenant.as_str() });
        let name = format!("{source}/{}", share.unwrap_or_default());
        if self.full().get(&name).is_some_and(|&(until, from_bytes)| now < until && bytes >= from_bytes) {
            return Ok(false);
        }
        let is_within_share = match share {
            Some(share) => quota::reserve_for_tenant(context, source, share, bytes).await?,
            None => true,
        };
        let has_room = is_within_share && quota::reserve(context, source, bytes).await?;
        if !has_room {
            // A smaller request may still fit.
            self.full().insert(name, (now + FULL_FOR, bytes));
        }
        Ok(has_room)
    }

    fn full(&self) -> MutexGuard<'_, BTreeMap<String, (Timestamp, i64)>> {
        self.full.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
