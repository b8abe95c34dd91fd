//! Lists, exports and shows events.

use bytes::Bytes;
use hookhaven_model::WebhookId;
use hookhaven_services::concurrency::try_run_all;
use hookhaven_services::error::{Error, Result};

use super::find::{find_in, listings};
use super::many_sources::narrow;
use crate::operate::activity;
use crate::operate::filter::Filter;
use crate::operate::records::EventRecords;
use crate::operate::stats::has_many_sources;
use crate::page::{Page, Paging, READS_AT_ONCE};
use crate::{Caller, Context, OperationError, OperationResult, Permission};

/// The largest body that comes inside JSON. Escaping it twice, as Lambda does, can make it seven times as long.
const LARGEST_SHOWN: usize = 256 * 1024;
/// This many bytes of a body weigh as much in a page as one delivery does.
const BYTES_PER_WEIGHT: usize = 512;

/// An event, with its body unless that is gone or too large for a reply in JSON.
pub struct EventWithBody {
    pub records: EventRecords,
    pub body: Option<Bytes>,
    /// The name of the key that erased it.
    pub erased_by: Option<String>,
}

/// One page of the events that match.
pub async fn list(
    context: &Context,
    caller: &Caller,
    filter: Filter,
    paging: &Paging,
) -> OperationResult<Page<EventRecords>> {
    caller.require(Permission::Read)?;
    let filter = filter.checked(context).await?;
    let mut search = filter.search(paging, listings(context, &filter).await?)?;
    let is_browsing = [&filter.source, &filter.id, &filter.search].iter().all(|text| text.is_none())
        && filter.tenant.is_none()
        && search.newest_first;
    let end = if is_browsing && has_many_sources(&context.config) { narrow(context, &mut search).await? } else { None };
    let page = find_in(context, &filter, search, |records| records.deliveries.len()).await?;
    Ok(Page::new(page.items, page.next.or(end), page.examined).readable(context))
}

/// One page of the events that match, with their bodies. It ends early enough for any bodies to fit in one reply.
pub async fn export(
    context: &Context,
    caller: &Caller,
    filter: Filter,
    paging: &Paging,
) -> OperationResult<Page<EventWithBody>> {
    caller.require(Permission::Read)?;
    let filter = filter.checked(context).await?;
    let search = filter.search(paging, listings(context, &filter).await?)?;
    let weight =
        |records: &EventRecords| records.deliveries.len() + records.event.size.min(LARGEST_SHOWN) / BYTES_PER_WEIGHT;
    let Page { items, next, examined, .. } = find_in(context, &filter, search, weight).await?;
    let reads = items.into_iter().map(|records| async move {
        let read = match records {
            Ok(records) => with_body(context, records).await,
            Err(error) => Err(error),
        };
        match read {
            Err(error @ (Error::NewerFormat { .. } | Error::Unreadable { .. })) => Ok(Err(error)),
            read => read.map(Ok),
        }
    });
    Ok(Page::new(try_run_all(READS_AT_ONCE, reads).await?, next, examined).readable(context))
}

/// One event.
pub async fn get(context: &Context, caller: &Caller, id: &WebhookId) -> OperationResult<EventWithBody> {
    caller.require(Permission::Read)?;
    Ok(with_body(context, EventRecords::existing(context, id).await?).await?)
}

/// An event's body, byte for byte.
pub async fn body(context: &Context, caller: &Caller, id: &WebhookId) -> OperationResult<Bytes> {
    caller.require(Permission::Read)?;
    let records = EventRecords::existing(context, id).await?;
    context.bodies.read(&records.event).await?.ok_or(OperationError::BodyGone)
}

async fn with_body(context: &Context, records: EventRecords) -> Result<EventWithBody> {
    let body = if records.event.size <= LARGEST_SHOWN { context.bodies.read(&records.event).await? } else { None };
    let erased_by = activity::erased_by(context, &records.event).await?;
    Ok(EventWithBody { records, body, erased_by })
}
