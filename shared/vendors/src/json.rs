//! Finds values in JSON without building a tree.
//!
//! `serde_json::Value` refuses or rounds things that vendors really send: lone surrogates, deep nesting, huge numbers.
//! Here keys are read as bytes, wanted values stay raw text, and the rest is skipped.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The value at a JSON Pointer, as it was written. Of a repeated key the last counts, as in most JSON libraries.
pub fn json_at<'a>(body: &'a [u8], pointer: &str) -> Option<&'a RawValue> {
    if pointer.is_empty() {
        return serde_json::from_slice(content(body)).ok();
    }
    pick(body, &[&steps(pointer)?]).values[0]
}

/// As [`json_at`], unless a key on the way is repeated, so that another parser might read another value.
pub(crate) fn unambiguous_at<'a>(body: &'a [u8], pointer: &str) -> Option<&'a RawValue> {
    let picked = pick(body, &[&steps(pointer)?]);
    picked.values[0].filter(|_| !picked.ambiguous)
}

/// The unescaped steps of a pointer, or `None` if it is not one.
pub(crate) fn steps(pointer: &str) -> Option<Vec<String>> {
    let well_escaped = pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    let path = pointer.strip_prefix('/').filter(|_| well_escaped)?;
    Some(path.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

/// What [`pick`] found.
pub(crate) struct Picked<'a> {
    /// One entry for each path.
    pub values: Vec<Option<&'a RawValue>>,
    /// A key on one of the paths occurs twice, so another parser might read another value.
    pub ambiguous: bool,
}

/// Finds several paths in one pass over `json`, and one more over each member that a path leads into.
pub(crate) fn pick<'a>(json: &'a [u8], paths: &[&[String]]) -> Picked<'a> {
    let mut picked = Picked { values: vec![None; paths.len()], ambiguous: false };
    if paths.iter().all(|path| path.is_empty()) {
        return picked;
    }
    let mut names: Vec<&str> = paths.iter().filter_map(|path| path.first()).map(String::as_str).collect();
    names.sort_unstable();
    names.dedup();
    let Some(members) = members(json, &names) else { return picked };
    picked.ambiguous = members.ambiguous;
    for (name, member) in names.iter().zip(members.values) {
        let Some(member) = member else { continue };
        let (slots, rests): (Vec<usize>, Vec<&[String]>) = (paths.iter().enumerate())
            .filter_map(|(slot, path)| path.split_first().filter(|(first, _)| first == name).map(|p| (slot, p.1)))
            .unzip();
        let inner = pick(member.get().as_bytes(), &rests);
        picked.ambiguous |= inner.ambiguous;
        for ((slot, rest), value) in slots.into_iter().zip(rests).zip(inner.values) {
            picked.values[slot] = if rest.is_empty() { Some(member) } else { value };
        }
    }
    picked
}

/// An array's elements as they were written, one at a time. Any other value has none.
pub(crate) fn elements(list: &RawValue) -> impl Iterator<Item = &RawValue> {
    let mut rest = list.get().strip_prefix('[');
    std::iter::from_fn(move || {
        let text = rest?;
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let element = values.next()?.ok()?;
        rest = text[values.byte_offset()..].trim_start().strip_prefix(',');
        Some(element)
    })
}

/// A string's content or any other value's JSON text; `None` for null. Lone surrogates come out as invalid UTF-8.
pub(crate) fn bytes_of(value: &RawValue) -> Option<Cow<'_, [u8]>> {
    match value.get() {
        "null" => None,
        text if text.starts_with('"') => serde_json::from_str::<Bytes>(text).ok().map(|bytes| bytes.0),
        text => Some(Cow::Borrowed(text.as_bytes())),
    }
}

/// Whether the text opens like an object or an array.
pub(crate) fn is_container(json: &[u8]) -> bool {
    matches!(content(json).first(), Some(b'{' | b'['))
}

/// The text without a leading byte order mark or white space.
pub(crate) fn content(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json).trim_ascii_start()
}

fn members<'a>(json: &'a [u8], names: &[&str]) -> Option<Picked<'a>> {
    if names.is_empty() || !is_container(json) {
        return None;
    }
    let mut parser = serde_json::Deserializer::from_slice(content(json));
    let members = parser.deserialize_any(Members(names)).ok()?;
    parser.end().ok().map(|()| members)
}

/// Collects the named members of one object or array.
struct Members<'n>(&'n [&'n str]);

impl<'de> Visitor<'de> for Members<'_> {
    type Value = Picked<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Picked<'de>, A::Error> {
        let mut found = Picked { values: vec![None; self.0.len()], ambiguous: false };
        while let Some(Bytes(key)) = map.next_key()? {
            match self.0.iter().position(|name| name.as_bytes() == &*key) {
                Some(slot) => found.ambiguous |= found.values[slot].replace(map.next_value()?).is_some(),
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Picked<'de>, A::Error> {
        let index_of = |name: &&str| name.parse::<usize>().ok().filter(|index| index.to_string() == *name);
        let wanted: Vec<_> = self.0.iter().map(index_of).collect();
        let mut values = vec![None; wanted.len()];
        let mut index = 0;
        while let Some(element) = array.next_element()? {
            if let Some(slot) = wanted.iter().position(|wanted| *wanted == Some(index)) {
                values[slot] = Some(element);
            }
            index += 1;
        }
        Ok(Picked { values, ambiguous: false })
    }
}

/// A JSON string read as bytes, the one way in which `serde_json` takes a lone surrogate.
#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Bytes<'a>(#[serde(borrow)] Cow<'a, [u8]>);
