//! Reads listings from the indexes.
//!
//! An index lags behind the table on AWS, so each hit must be checked against its record.

use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue;
use hookhaven_model::search::SearchFilter;
use jiff::Timestamp;

use super::index::{Listing, Position};
use super::item::{Item, Key, read_pages, text};
use super::table::Table;
use super::tag;
use crate::concurrency::try_run_all;
use crate::error::Result;

pub(super) const QUERIES_AT_ONCE: usize = 32;

/// One page's worth of a search through listings.
#[derive(Debug, Clone)]
pub struct Search {
    pub listings: Vec<Listing>,
    /// The earliest and latest time, both included.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub newest_first: bool,
    /// Where the page before ended.
    pub after: Option<Position>,
    pub limit: usize,
}

impl Search {
    /// The first `limit` records of `listing`, oldest first.
    pub fn oldest(listing: Listing, limit: usize) -> Self {
        Self { listings: vec![listing], since: None, until: None, newest_first: false, after: None, limit }
    }

    /// The same search, with nothing later than `until`.
    pub fn until(self, until: Timestamp) -> Self {
        Self { until: Some(until), ..self }
    }

    /// Each shard that it reads, with that shard's listing.
    pub(super) fn shards(&self) -> Vec<(&Listing, u8)> {
        self.listings.iter().flat_map(|listing| listing.searched_shards().map(move |shard| (listing, shard))).collect()
    }
}

/// A record that a search found in an index.
#[derive(Debug, Clone)]
pub struct Hit {
    pub key: Key,
    pub position: Position,
    /// Empty if the record has none, and in the work index.
    pub tag: String,
    /// An event's, if it has one.
    pub search_filter: Option<SearchFilter>,
}

/// What a search found.
#[derive(Debug)]
pub struct Page {
    pub hits: Vec<Hit>,
    /// The next search's `after`, if there is more.
    pub next: Option<Position>,
}

impl Table {
    /// One page of a search. It costs one query for each shard, however long the listings are.
    pub async fn search(&self, search: &Search) -> Result<Page> {
        // One more for the cursor's own record, and one to learn whether there is another page.
        let (after, count) = (search.after.as_ref(), search.limit.saturating_add(2));
        let queries =
            search.shards().into_iter().map(|(listing, shard)| self.search_shard(listing, shard, search, after, count));
        let mut hits: Vec<Hit> = try_run_all(QUERIES_AT_ONCE, queries).await?.into_iter().flatten().collect();
        hits.retain(|hit| Some(&hit.position) != search.after.as_ref());
        hits.sort_by(|a, b| a.position.cmp(&b.position));
        if search.newest_first {
            hits.reverse();
        }
        let has_more = hits.len() > search.limit;
        hits.truncate(search.limit);
        let next = hits.last().filter(|_| has_more).map(|hit| hit.position.clone());
        Ok(Page { hits, next })
    }

    /// Up to `count` of one shard's hits, starting with the record at `from` if that is there.
    pub(super) async fn search_shard(
        &self,
        listing: &Listing,
        shard: u8,
        search: &Search,
        from: Option<&Position>,
        count: usize,
    ) -> Result<Vec<Hit>> {
        let (mut low, mut high) =
            Position::around(search.since.unwrap_or(Timestamp::MIN), search.until.unwrap_or(Timestamp::MAX));
        match from.cloned() {
            Some(from) if search.newest_first => high = high.min(from),
            Some(from) => low = low.max(from),
            None => {}
        }
        if low > high {
            return Ok(Vec::new());
        }
        let query = self.shard_query(listing, shard, &low, &high).scan_index_forward(!search.newest_first);
        let (_, order) = listing.index.attributes();
        let hit = |item: Item| {
            let (tag, search_filter) = tag::split(text(&item, "tag").unwrap_or_default());
            let position = Position(text(&item, order).unwrap_or_default().to_owned());
            Hit { key: Key::of(&item), position, tag: tag.to_owned(), search_filter }
        };
        let mut hits = Vec::new();
        read_pages(query, None, count, |item| hits.push(hit(item))).await?;
        Ok(hits)
    }

    pub(super) fn shard_query(
        &self,
        listing: &Listing,
        shard: u8,
        low: &Position,
        high: &Position,
    ) -> QueryFluentBuilder {
        let (partition, order) = listing.index.attributes();
        self.client
            .query()
            .table_name(&self.name)
            .index_name(listing.index.name())
            .key_condition_expression(format!("{partition} = :partition AND {order} BETWEEN :low AND :high"))
            .expression_attribute_values(":partition", AttributeValue::S(listing.partition(shard)))
            .expression_attribute_values(":low", AttributeValue::S(low.to_string()))
            .expression_attribute_values(":high", AttributeValue::S(high.to_string()))
    }
}
