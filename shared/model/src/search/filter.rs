//! A Bloom filter of an event's values. It never misses a value, and now and then claims one that is not there.
//!
//! Its text is a digit for the number of bits that each value sets, and then the bits, six to a character. The text and
//! the hash are part of the storage format.

use std::collections::HashSet;

use super::text::SearchText;
use super::values::Content;

/// Twelve bits for each value, with which about one filter in 300 is wrong.
const CHARACTERS_PER_VALUE: usize = 2;
const USUAL_VALUES: usize = 200;
const MOST_PROBES: usize = 8;
/// The character with no bit set. The next 63 follow it in ASCII.
const ZERO: u8 = b'0';

/// Which values an event may hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchFilter(String);

impl SearchFilter {
    /// The filter that was stored as this text.
    pub fn parse(text: &str) -> Option<Self> {
        let (probes, bits) = text.as_bytes().split_first()?;
        let is_sound = (b'1'..=b'9').contains(probes) && bits.iter().all(|byte| (ZERO..ZERO + 64).contains(byte));
        (is_sound && !bits.is_empty()).then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// False only if the event with this `webhook-id` surely lacks the value.
    pub fn may_hold(&self, webhook_id: &str, text: &SearchText) -> bool {
        let (probes, bits) = (usize::from(self.0.as_bytes()[0] - b'0'), &self.0.as_bytes()[1..]);
        let mut places = places(hash(&text.0), hash(webhook_id), probes, bits.len());
        places.all(|(character, bit)| (bits[character] - ZERO) & bit != 0)
    }

    pub(super) fn of_content(webhook_id: &str, content: Content<'_>, room: usize) -> Option<Self> {
        let most = room.checked_sub(1).filter(|&most| most > 0)?;
        let mut hashes = HashSet::with_capacity(USUAL_VALUES);
        if content.any_value(|value| hashes.insert(hash(value)) && hashes.len() > most * 6) {
            return None;
        }
        let count = hashes.len().max(1);
        let length = most.min(count * CHARACTERS_PER_VALUE);
        // The best number of probes is the bits for each value, times ln 2.
        let probes = ((length * 6 * 7 + count * 5) / (count * 10)).clamp(1, MOST_PROBES);
        let (mut bits, salt) = (vec![0; length], hash(webhook_id));
        for (character, bit) in hashes.into_iter().flat_map(|value| places(value, salt, probes, length)) {
            bits[character] |= bit;
        }
        Some(Self(probes.to_string() + &bits.into_iter().map(|six| char::from(ZERO + six)).collect::<String>()))
    }
}

/// FNV-1a.
fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A value's bits, each as a character's place and a mask. Events of one kind share most values, so without a salt of
/// their own they would all be wrong about the same searches.
fn places(value: u64, salt: u64, probes: usize, length: usize) -> impl Iterator<Item = (usize, u8)> {
    (1..=probes as u64).map(move |probe| {
        // SplitMix64.
        let mut mixed = (value ^ salt).wrapping_add(probe.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        let place = ((mixed ^ (mixed >> 31)) % (length as u64 * 6)) as usize;
        (place / 6, 1 << (place % 6))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::samples::seeded;

    fn filter(webhook_id: &str, values: &[String], room: usize) -> Option<SearchFilter> {
        let body = serde_json::to_vec(values).unwrap();
        SearchFilter::of_content(webhook_id, Content { id: "", content_type: "", query: "", body: &body }, room)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

        #[test]
        fn a_filter_fits_its_room_and_misses_no_value(values in prop::collection::vec(".{0,12}", 0..60), room in 31..200_usize) {
            let built = filter("msg_1", &values, room).unwrap();
            prop_assert!(built.as_str().len() <= room);
            let stored = SearchFilter::parse(built.as_str()).unwrap();
            for text in values.iter().filter_map(|value| value.parse().ok()) {
                prop_assert!(stored.may_hold("msg_1", &text));
            }
        }
    }

    #[test]
    fn under_one_filter_in_a_hundred_claims_a_value_that_it_lacks() {
        let (values, absent): (Vec<_>, _) = ((0..40).map(|n| format!("value{n}")).collect(), "cus_1".parse().unwrap());
        let ids = (0..2_000).map(|n| format!("msg_{n}"));
        assert!(ids.filter(|id| filter(id, &values, 500).unwrap().may_hold(id, &absent)).count() < 20);
    }

    #[test]
    fn with_under_a_bit_for_each_value_there_is_no_filter() {
        let values: Vec<_> = (0..61).map(|n| n.to_string()).collect();
        assert_eq!([0, 1, 11, 12].map(|room| filter("msg_1", &values, room).is_some()), [false, false, false, true]);
    }

    #[test]
    fn the_stored_form_never_changes() {
        let values = ["cus_1", "Ann@example.com", "42"].map(str::to_owned);
        assert_eq!(filter("msg_1", &values, 100).unwrap().as_str(), r"8@J30g_");
    }
}
