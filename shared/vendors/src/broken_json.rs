//! Reads JSON that does not parse, since some vendors put their proof inside the body.

use std::borrow::Cow;

use memchr::memmem;
use serde_json::value::RawValue;

use crate::json;

/// What is wrong with a body that opens like JSON, and where. It quotes nothing of the body.
pub(crate) fn fault(body: &[u8]) -> Option<String> {
    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let error = serde_json::from_slice::<&RawValue>(text).err().filter(|_| json::is_container(body))?;
    let line = text.split(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    let offset = line.map(|line| line.len() + 1).sum::<usize>() + error.column();
    // The parser calls a trailing comma a missing key or value.
    if let Some([before @ .., b'}' | b']']) = text.get(..offset)
        && before.trim_ascii_end().ends_with(b",")
        && !error.is_eof()
    {
        return Some(format!("trailing comma at line {} column {}", error.line(), error.column()));
    }
    Some(error.to_string())
}

/// The text that follows each `"key":`, at any depth, whether or not the rest is JSON.
pub(crate) fn after_key<'a>(body: &'a [u8], key: &str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let quoted = format!("\"{key}\"");
    let length = quoted.len();
    let places = memmem::find_iter(body, &quoted).into_owned();
    places.filter_map(move |at| Some(body[at + length..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start()))
}

/// The JSON value that the text starts with, whatever follows it.
pub(crate) fn first_value(text: &[u8]) -> Option<&RawValue> {
    serde_json::Deserializer::from_slice(text).into_iter().next()?.ok()
}

/// The body with the text of each string under `key` changed. The text is given, and taken, as JSON writes it.
pub(crate) fn replace_strings(body: &[u8], key: &str, change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let (mut out, mut copied) = (Vec::with_capacity(body.len()), 0);
    for text in after_key(body, key).filter_map(|text| text.strip_prefix(b"\"")) {
        let start = body.len() - text.len();
        if start < copied {
            continue;
        }
        out.extend_from_slice(&body[copied..start]);
        copied = start + closing_quote(text).unwrap_or(text.len());
        out.extend(change(&body[start..copied]));
    }
    out.extend_from_slice(&body[copied..]);
    out
}

/// Where a string ends, in the text that follows its opening quote.
pub fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut place = 0;
    loop {
        place += memchr::memchr2(b'"', b'\\', text.get(place..)?)?;
        if text[place] == b'"' {
            return Some(place);
        }
        place += 2;
    }
}

/// The body, repaired if it is broken JSON.
pub(crate) fn readable(body: &[u8]) -> Cow<'_, [u8]> {
    if fault(body).is_some() { repaired(body).into() } else { body.into() }
}

/// The body without the faults that leave its meaning clear: trailing commas, and in a string a control character, a
/// stray backslash or a byte that is not UTF-8.
pub(crate) fn repaired(body: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(body);
    let (mut rest, mut out, mut is_in_string) = (text.as_bytes(), Vec::with_capacity(body.len()), false);
    while let [byte, after @ ..] = rest {
        rest = after;
        match (byte, is_in_string) {
            (b'\\', true) => {
                let length = escape_length(after);
                out.push(b'\\');
                out.extend_from_slice(if length == 0 { b"\\" } else { &after[..length] });
                rest = &after[length..];
            }
            (..0x20, true) => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
            (b',', false) if matches!(after.trim_ascii_start(), [b'}' | b']', ..]) => {}
            _ => {
                is_in_string ^= *byte == b'"';
                out.push(*byte);
            }
        }
    }
    out
}

/// How many bytes after a backslash belong to its escape. It is zero if they are no escape.
fn escape_length(after: &[u8]) -> usize {
    match after {
        [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 1,
        [b'u', rest @ ..] if rest.get(..4).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) => 5,
        _ => 0,
    }
}
