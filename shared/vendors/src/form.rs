//! Forms and query strings, decoded to bytes so that two different values never become one.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

use crate::multipart;

pub(crate) const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";
/// Some vendors sign a form's sorted fields. They are sorted before anything is verified, so their number is bounded.
pub(crate) const MOST_FIELDS: usize = 10_000;

/// A field's name and value.
pub(crate) type Pair = (Vec<u8>, Vec<u8>);

/// Whether the content type says that the body is a form.
pub(crate) fn is_form(headers: &HeaderMap) -> bool {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.as_bytes().split(|b| *b == b';').next());
    media_type.is_some_and(|given| given.trim_ascii().eq_ignore_ascii_case(MEDIA_TYPE.as_bytes()))
}

/// Whether the content type says that the body has fields, in either encoding.
pub(crate) fn has_fields(headers: &HeaderMap) -> bool {
    is_form(headers) || multipart::delimiter(headers).is_some()
}

/// The first value with this name in a body that has fields, in either encoding.
pub(crate) fn field(headers: &HeaderMap, body: &[u8], name: &str) -> Option<Vec<u8>> {
    match multipart::delimiter(headers) {
        Some(delimiter) => {
            multipart::parts(&delimiter, body).find(|(given, _)| *given == name).map(|(_, value)| value.into())
        }
        None if is_form(headers) => value(body, name),
        None => None,
    }
}

/// Every name and value, sorted, unless there are too many.
pub(crate) fn sorted(form: &[u8]) -> Option<Vec<Pair>> {
    let mut fields: Vec<_> = pairs(form).take(MOST_FIELDS + 1).collect();
    fields.sort_unstable();
    (fields.len() <= MOST_FIELDS).then_some(fields)
}

/// Each name and then its value, with nothing between them.
pub(crate) fn joined(fields: Vec<Pair>) -> Vec<u8> {
    fields.into_iter().flat_map(|(name, value)| name.into_iter().chain(value)).collect()
}

/// The query with each value of this parameter replaced, or removed where `change` gives nothing. The rest is kept as it
/// was written.
pub(crate) fn replace(query: &str, name: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let pairs = query.split('&').filter_map(|pair| match pair.split_once('=') {
        Some((written, value)) if decode(written.as_bytes()) == name.as_bytes() => {
            Some(format!("{written}={}", change(value)?))
        }
        _ => Some(pair.to_owned()),
    });
    pairs.collect::<Vec<_>>().join("&")
}

/// Every name and value, in order.
pub(crate) fn pairs(form: &[u8]) -> impl Iterator<Item = Pair> {
    encoded_pairs(form).map(|(name, value)| (decode(name), decode(value)))
}

/// The first value with this name.
pub(crate) fn value(form: &[u8], name: &str) -> Option<Vec<u8>> {
    encoded_value(form, name).map(decode)
}

/// The first value with this name, as it is written.
pub(crate) fn encoded_value<'a>(form: &'a [u8], name: &str) -> Option<&'a [u8]> {
    encoded_pairs(form).find(|(given, _)| decode(given) == name.as_bytes()).map(|(_, value)| value)
}

/// Every name and value as it is written.
pub(crate) fn encoded_pairs(form: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    form.split(|b| *b == b'&').filter(|pair| !pair.is_empty()).map(|pair| {
        let mut halves = pair.splitn(2, |b| *b == b'=');
        (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
    })
}

pub(crate) fn decode(encoded: &[u8]) -> Vec<u8> {
    let spaced: Vec<u8> = encoded.iter().map(|&b| if b == b'+' { b' ' } else { b }).collect();
    percent_encoding::percent_decode(&spaced).collect()
}
