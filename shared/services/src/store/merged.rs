//! Reads a long stretch of listings in order, and asks for each entry only once.
//!
//! A page of [`Table::search`] asks every shard for a whole page, and drops most of what it gets. This keeps the rest.

use std::collections::VecDeque;

use super::index::{Listing, Position};
use super::search::{Hit, QUERIES_AT_ONCE, Search};
use super::table::Table;
use crate::concurrency::try_run_all;
use crate::error::Result;

/// A shard is asked for few entries at first, and twice as many each time, so that quiet ones cost little.
const FIRST_READ: usize = 32;
const LARGEST_READ: usize = 256;

/// The hits of a search, without regard to its `limit`.
pub struct Merged<'a> {
    table: &'a Table,
    search: &'a Search,
    shards: Vec<Shard<'a>>,
}

struct Shard<'a> {
    listing: &'a Listing,
    number: u8,
    unread: VecDeque<Hit>,
    /// The last entry that has been fetched.
    after: Option<Position>,
    next_read: usize,
    has_more: bool,
}

impl Table {
    /// A reader of all the hits of `search`, from its `after` on.
    pub fn merged<'a>(&'a self, search: &'a Search) -> Merged<'a> {
        let shard = |(listing, number)| {
            let (unread, after) = (VecDeque::new(), search.after.clone());
            Shard { listing, number, unread, after, next_read: FIRST_READ, has_more: true }
        };
        Merged { table: self, search, shards: search.shards().into_iter().map(shard).collect() }
    }
}

impl Merged<'_> {
    /// Whether [`Self::next`] may have more to give.
    pub fn has_more(&self) -> bool {
        self.shards.iter().any(|shard| shard.has_more || !shard.unread.is_empty())
    }

    /// The next hits, after one round of queries. There are none only at the end.
    pub async fn next(&mut self) -> Result<Vec<Hit>> {
        let (table, search) = (self.table, self.search);
        let running_out =
            self.shards.iter_mut().filter(|shard| shard.has_more && shard.unread.len() < shard.next_read / 2);
        try_run_all(QUERIES_AT_ONCE, running_out.map(|shard| shard.fetch(table, search))).await?;

        // A hit is in its place only if no shard can still bring one that goes before it.
        let order = |a: &Position, b: &Position| if search.newest_first { b.cmp(a) } else { a.cmp(b) };
        let ends = self.shards.iter().filter(|shard| shard.has_more).filter_map(|shard| shard.after.clone());
        let end = ends.min_by(order);
        let mut hits = Vec::new();
        for shard in &mut self.shards {
            let count =
                shard.unread.partition_point(|hit| end.as_ref().is_none_or(|end| order(&hit.position, end).is_le()));
            hits.extend(shard.unread.drain(..count));
        }
        hits.sort_by(|a, b| order(&a.position, &b.position));
        Ok(hits)
    }
}

impl Shard<'_> {
    async fn fetch(&mut self, table: &Table, search: &Search) -> Result<()> {
        let after = self.after.as_ref();
        let mut hits = table.search_shard(self.listing, self.number, search, after, self.next_read).await?;
        self.has_more = hits.len() == self.next_read;
        hits.retain(|hit| Some(&hit.position) != after);
        self.after = hits.last().map(|hit| hit.position.clone());
        self.next_read = (self.next_read * 2).min(LARGEST_READ);
        self.unread.extend(hits);
        Ok(())
    }
}
