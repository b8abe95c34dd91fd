//! What DynamoDB bills an item by: its size and its index entries.

use hookhaven_services::store::Index;
use serde_json::{Map, Value};

/// A partition key and a sort key.
pub type ItemKey = (String, String);

/// The key of an item in DynamoDB's JSON.
pub fn key_of(item: &Value) -> ItemKey {
    ["pk", "sk"].map(|name| item[name]["S"].as_str().expect("an item has its key").to_owned()).into()
}

/// An item's entry in one index.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct IndexEntry {
    pub index: &'static str,
    pub partition: String,
    pub order: String,
    /// The attributes that the index holds.
    pub projected: Value,
}

impl IndexEntry {
    pub fn is_in_place_of(&self, other: &Self) -> bool {
        (self.index, &self.partition, &self.order) == (other.index, &other.partition, &other.order)
    }
}

/// An item's size and index entries. One that does not exist has none of either.
#[derive(Debug, Clone, Default)]
pub(super) struct Footprint {
    pub bytes: usize,
    pub entries: Vec<IndexEntry>,
}

impl Footprint {
    pub fn of(item: &Value) -> Self {
        let entry = |index: Index| {
            let (partition, order) = index.attributes();
            let text = |name: &str| Some(item[name]["S"].as_str()?.to_owned());
            let names = ["pk", "sk", partition, order].into_iter().chain((index != Index::Work).then_some("tag"));
            let attribute = |name: &str| Some((name.to_owned(), item.get(name)?.clone()));
            let (partition, order) = (text(partition)?, text(order)?);
            let projected = names.filter_map(attribute).collect::<Map<_, _>>().into();
            Some(IndexEntry { index: index.name(), partition, order, projected })
        };
        Self { bytes: bytes_of(item), entries: Index::ALL.into_iter().filter_map(entry).collect() }
    }

    /// The entries that are written when this becomes `next`: one that moves is two writes, and one that only changes
    /// its content is one.
    pub fn index_writes<'a>(&'a self, next: &'a Self) -> impl Iterator<Item = &'a IndexEntry> {
        let removed = self.entries.iter().filter(|old| !next.entries.iter().any(|new| new.is_in_place_of(old)));
        removed.chain(next.entries.iter().filter(|new| !self.entries.contains(new)))
    }
}

/// The size of an item's names and values.
pub(super) fn bytes_of(item: &Value) -> usize {
    let value = |(kind, value): (&String, &Value)| match value.as_str() {
        Some(base64) if kind == "B" => base64.len() * 3 / 4,
        Some(text) => text.len(),
        None => value.to_string().len(),
    };
    let attribute = |(name, typed): (&String, &Value)| {
        name.len() + typed.as_object().into_iter().flatten().map(value).sum::<usize>()
    };
    item.as_object().into_iter().flatten().map(attribute).sum()
}

pub(super) fn write_units(bytes: usize) -> f64 {
    bytes.div_ceil(1024).max(1) as f64
}

/// An eventually consistent read costs half.
pub(super) fn read_units(bytes: usize, is_consistent: bool) -> f64 {
    bytes.div_ceil(4096).max(1) as f64 * if is_consistent { 1.0 } else { 0.5 }
}
