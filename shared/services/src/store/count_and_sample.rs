//! Counts a stretch of a listing, with a sample or a sum, in memory that does not grow with the count.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use futures::future::try_join_all;
use jiff::Timestamp;

use super::item::{Item, read_pages, text};
use super::{Key, Listing, Position, Table};
use crate::error::Result;

/// What a count found.
#[derive(Debug, Default)]
pub struct SampledCount {
    pub count: usize,
    /// The lowest partition keys. An event's key is a digest, so these are a fair sample, and the same at every count.
    pub sample: BTreeSet<String>,
}

impl Table {
    /// Counts the records of `times`, and keeps `sample` of them. A count above `most` may be short of the whole.
    pub async fn count_and_sample(
        &self,
        listing: &Listing,
        times: RangeInclusive<Timestamp>,
        most: usize,
        sample: usize,
    ) -> Result<SampledCount> {
        let (low, high) = &Position::around(*times.start(), *times.end());
        let count_shard = |shard| async move {
            let mut part = SampledCount::default();
            let count = |item| {
                part.count += 1;
                part.sample.insert(Key::of(&item).pk);
                if part.sample.len() > sample {
                    part.sample.pop_last();
                }
            };
            read_pages(self.shard_query(listing, shard, low, high), None, most + 1, count).await?;
            Result::<_>::Ok(part)
        };
        let parts = try_join_all((0..listing.shards).map(count_shard)).await?;
        let count = parts.iter().map(|part| part.count).sum();
        let keys: BTreeSet<_> = parts.into_iter().flat_map(|part| part.sample).collect();
        Ok(SampledCount { count, sample: keys.into_iter().take(sample).collect() })
    }

    /// How many records a listing has up to `until`, and the sum of what `weigh` makes of their tags.
    pub async fn weigh(&self, listing: &Listing, until: Timestamp, weigh: fn(&str) -> i64) -> Result<(i64, i64)> {
        let (low, high) = &Position::around(Timestamp::MIN, until);
        let weigh_shard = |shard| async move {
            let (mut count, mut weight) = (0, 0);
            let add = |item: Item| {
                count += 1;
                weight += weigh(text(&item, "tag").unwrap_or_default());
            };
            read_pages(self.shard_query(listing, shard, low, high), None, usize::MAX, add).await?;
            Result::<_>::Ok((count, weight))
        };
        let parts = try_join_all((0..listing.shards).map(weigh_shard)).await?;
        Ok((parts.iter().map(|part| part.0).sum(), parts.iter().map(|part| part.1).sum()))
    }
}
