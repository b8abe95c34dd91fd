//! An event's tag in the indexes: its type, and then its search filter.
//!
//! DynamoDB bills a write by the started KiB. The filter takes only what is left of the item's last one, so it never
//! costs a write unit. An event that nearly fills its last KiB gets a coarser filter, or none.

use aws_sdk_dynamodb::types::AttributeValue;
use hookhaven_model::Event;
use hookhaven_model::search::SearchFilter;

use super::item::Item;

/// ASCII's unit separator.
const SEPARATOR: char = '\u{1f}';
const WRITE_UNIT: usize = 1024;
/// With the longest keys and DynamoDB's own 100 bytes, an index entry that has this tag is still one write unit.
const LONGEST_TAG: usize = 560;

pub(super) fn of(event: &Event) -> String {
    match &event.search_filter {
        Some(filter) if !event.is_erased() => format!("{}{SEPARATOR}{}", event.event_type, filter.as_str()),
        // The end of such a type must not pass for a filter.
        _ if event.event_type.contains(SEPARATOR) => format!("{}{SEPARATOR}", event.event_type),
        _ => event.event_type.clone(),
    }
}

/// Any record's tag without a search filter, and that filter.
pub(super) fn split(tag: &str) -> (&str, Option<SearchFilter>) {
    tag.rsplit_once(SEPARATOR).map_or((tag, None), |(own, filter)| (own, SearchFilter::parse(filter)))
}

/// How many bytes a filter can add to `item`, which is that of an event of this type, without adding a write unit.
pub(super) fn room(item: &Item, event_type: &str) -> usize {
    let size = |(name, value): (&String, &AttributeValue)| match value {
        AttributeValue::B(blob) => name.len() + blob.as_ref().len(),
        // Its only number is the format, which takes two bytes.
        AttributeValue::N(digits) => name.len() + digits.len() + 1,
        other => name.len() + other.as_s().map_or(0, String::len),
    };
    let bytes: usize = item.iter().map(size).sum();
    // The separator, and the name of a tag that was absent.
    let left = (bytes.next_multiple_of(WRITE_UNIT) - bytes).saturating_sub(1 + "tag".len());
    left.min(LONGEST_TAG.saturating_sub(event_type.len() + 1))
}
