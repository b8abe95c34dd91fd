//! Pages. Each costs a bounded stretch of an index and a bounded number of reads, however much is stored.

use std::time::Duration;

use futures::{StreamExt, stream};
use hookhaven_services::error::{Error, Result};
use hookhaven_services::store::{Hit, Listing, Search};
use hookhaven_services::telemetry::Line;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use utoipa::{IntoParams, ToSchema};

use crate::{Context, OperationError, OperationResult};

/// Where a page or a step ended.
pub type Cursor = hookhaven_services::store::Position;

/// The most items on a page.
pub const LARGEST_PAGE: usize = 250;
const USUAL_PAGE: usize = 50;
/// How many records a filtered page looks through.
const EXAMINED: usize = 500;
/// How many entries of the index a page of a search by value looks through, and for how long.
const SIFTED: usize = 20_000;
const SIFTING_TIME: Duration = Duration::from_secs(3);
/// A page ends at this weight, where a delivery weighs 1, so that neither a reply nor a step grows with the fan-out.
const HEAVIEST_PAGE: usize = 1_000;
pub(crate) const READS_AT_ONCE: usize = 16;
/// After this a page ends with what it has, so that a slow table makes pages short and does not fail them.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// Part of a list. A filter can leave it short, or even empty, before the end: only `next` tells.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` for the next page, or null at the end.
    #[schema(value_type = Option<String>)]
    pub next: Option<Cursor>,
    /// How many entries of the list this page looked at.
    #[serde(default)]
    pub examined: usize,
    /// How many of them are left out because they are damaged or in a newer format.
    #[serde(default)]
    pub unreadable: usize,
    /// The time that the list has been read to: back to, or with `order=oldest` up to. Null at the end.
    pub searched_back_to: Option<Timestamp>,
}

/// Which page of a list is wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items wanted: 50 by default, and up to 250.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    pub cursor: Option<Cursor>,
    /// Which end the list starts at: the newest by default.
    #[param(inline)]
    pub order: Option<Order>,
}

/// Which end a list starts at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Newest,
    Oldest,
}

impl<T> Page<T> {
    pub(crate) fn new(items: Vec<T>, next: Option<Cursor>, examined: usize) -> Self {
        Self { items, searched_back_to: next.as_ref().map(Cursor::time), next, examined, unreadable: 0 }
    }

    /// A list that has only these.
    pub(crate) fn whole(items: Vec<T>) -> Self {
        let examined = items.len();
        Self::new(items, None, examined)
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        let items = self.items.into_iter().map(change).collect();
        Page { unreadable: self.unreadable, ..Page::new(items, self.next, self.examined) }
    }
}

impl<T> Page<Result<T>> {
    /// Logs the records that could not be read, and leaves them out.
    pub(crate) fn readable(self, context: &Context) -> Page<T> {
        let log = |error: &Error| context.log.write(Line::new("api").failure(error));
        let unreadable = self.items.iter().filter(|item| item.is_err()).count();
        let items = self.items.into_iter().filter_map(|item| item.inspect_err(log).ok());
        Page { unreadable, ..Page::new(items.collect(), self.next, self.examined) }
    }
}

impl Paging {
    /// Its parameters' names.
    pub const NAMES: [&str; 3] = ["limit", "cursor", "order"];

    /// One step of a change, which goes from the oldest on.
    pub(crate) fn step(limit: Option<usize>, cursor: Option<Cursor>) -> Self {
        Self { limit, cursor, order: Some(Order::Oldest) }
    }

    /// A search for this page of `listings`, at any time.
    pub(crate) fn search(&self, listings: Vec<Listing>) -> OperationResult<Search> {
        let (limit, newest_first) = (page_size(self.limit)?, self.order != Some(Order::Oldest));
        Ok(Search { listings, since: None, until: None, newest_first, after: self.cursor.clone(), limit })
    }
}

/// The number of items that a request's `limit` asks for.
pub(crate) fn page_size(limit: Option<usize>) -> OperationResult<usize> {
    match limit.unwrap_or(USUAL_PAGE) {
        limit @ 1..=LARGEST_PAGE => Ok(limit),
        _ => Err(OperationError::invalid(format!("`limit` is from 1 to {LARGEST_PAGE}"))),
    }
}

/// Refuses a period that ends before it begins.
pub(crate) fn check_period(since: Option<Timestamp>, until: Option<Timestamp>) -> OperationResult<()> {
    match since.zip(until) {
        Some((since, until)) if since > until => Err(OperationError::invalid("`since` is later than `until`")),
        _ => Ok(()),
    }
}

/// One page of what `read` makes of a search's hits. It gives `None` for a hit that is stale or filtered out.
///
/// If `is_filtered`, more hits are looked through than are wanted. `weight` says what an item weighs.
pub(crate) async fn gather<T, F>(
    context: &Context,
    search: Search,
    is_filtered: bool,
    read: impl FnMut(Hit) -> F + Send,
    weight: fn(&T) -> usize,
) -> Result<Page<T>>
where
    T: Send,
    F: Future<Output = Result<Option<T>>> + Send,
{
    Ok(gather_with_errors(context, search, is_filtered, read, weight).await?.readable(context))
}

/// As [`gather`], with an error in the place of each record that cannot be read.
pub(crate) async fn gather_with_errors<T, F>(
    context: &Context,
    search: Search,
    is_filtered: bool,
    read: impl FnMut(Hit) -> F + Send,
    weight: fn(&T) -> usize,
) -> Result<Page<Result<T>>>
where
    T: Send,
    F: Future<Output = Result<Option<T>>> + Send,
{
    let wanted = search.limit;
    let found = context.table.search(&Search { limit: if is_filtered { EXAMINED } else { wanted }, ..search }).await?;
    let (examined, hits) = (found.hits.len(), found.hits.into_iter().zip(1..).collect());
    Candidates { hits, examined, next: found.next }.read(wanted, read, weight).await
}

/// The entries of a stretch of an index whose records are worth reading.
pub(crate) struct Candidates {
    /// Each with its place in the stretch, from 1.
    hits: Vec<(Hit, usize)>,
    examined: usize,
    next: Option<Cursor>,
}

impl Candidates {
    /// Goes through a long stretch of a search, for a test that the index can answer and few entries pass.
    pub async fn sift(context: &Context, search: &Search, passes: impl Fn(&Hit) -> bool + Send) -> Result<Self> {
        let (mut entries, stop_at) = (context.table.merged(search), Instant::now() + SIFTING_TIME);
        let mut found = Self { hits: Vec::new(), examined: 0, next: None };
        loop {
            let hits = entries.next().await?;
            found.next = hits.last().filter(|_| entries.has_more()).map(|hit| hit.position.clone());
            for hit in hits {
                found.examined += 1;
                if passes(&hit) {
                    found.hits.push((hit, found.examined));
                }
            }
            let is_enough = found.hits.len() >= EXAMINED || found.examined >= SIFTED || Instant::now() >= stop_at;
            if found.next.is_none() || is_enough {
                return Ok(found);
            }
        }
    }

    /// A page of up to `wanted` items, as for [`gather_with_errors`].
    pub async fn read<T, F>(
        self,
        wanted: usize,
        read: impl FnMut(Hit) -> F + Send,
        weight: fn(&T) -> usize,
    ) -> Result<Page<Result<T>>>
    where
        T: Send,
        F: Future<Output = Result<Option<T>>> + Send,
    {
        let stop_at = Instant::now() + TIME_LIMIT;
        let reads: Vec<F> = self.hits.iter().map(|(hit, _)| hit.clone()).map(read).collect();
        let mut reads = stream::iter(reads).buffered(READS_AT_ONCE);
        let (mut items, mut done, mut held) = (Vec::new(), 0, 0);
        while let Some(result) = reads.next().await {
            match result {
                // One such record must not hide all those behind it.
                Err(error @ (Error::NewerFormat { .. } | Error::Unreadable { .. })) => items.push(Err(error)),
                result => items.extend(result?.inspect(|item| held += weight(item)).map(Ok)),
            }
            done += 1;
            let is_full = items.len() == wanted || held >= HEAVIEST_PAGE;
            if done < self.hits.len() && (is_full || Instant::now() >= stop_at) {
                let (last, examined) = &self.hits[done - 1];
                return Ok(Page::new(items, Some(last.position.clone()), *examined));
            }
        }
        Ok(Page::new(items, self.next, self.examined))
    }
}
