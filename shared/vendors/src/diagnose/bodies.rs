//! Guesses at what a body was before something on the way rewrote it.

use crate::encoding::Encoding::Base64;
use crate::{broken_json, form, json};

/// How common libraries lay out JSON: what follows a comma, what follows a colon, and the indent.
const LAYOUTS: [(&str, &str, Option<&str>); 4] =
    [("", "", None), (" ", " ", None), ("", " ", Some("  ")), ("", " ", Some("    "))];

/// Indenting grows with depth, so deeper bodies are indented no further.
const DEEPEST_INDENT: usize = 32;

/// What happened to the body, if `is_signed` accepts one of the guesses.
pub(super) fn find_change(body: &[u8], is_signed: impl Fn(&[u8]) -> bool) -> Option<&'static str> {
    let with_any_ending = |guess: &[u8]| {
        ["", "\n", "\r\n"].iter().any(|ending| is_signed(&[guess.trim_ascii(), ending.as_bytes()].concat()))
    };
    if with_any_ending(json::content(body)) {
        return Some("white space or a line end was trimmed from it or added to it");
    }
    if Base64.decode(body.trim_ascii()).is_some_and(|decoded| is_signed(&decoded)) {
        return Some("it was encoded as base64");
    }
    let text = str::from_utf8(body).ok()?;
    let unix = text.replace("\r\n", "\n");
    if with_any_ending(unix.as_bytes()) || with_any_ending(unix.replace('\n', "\r\n").as_bytes()) {
        return Some("its line ends were converted");
    }
    if !json::is_container(body) {
        return form_encodings(body)
            .iter()
            .any(|guess| is_signed(guess.as_bytes()))
            .then_some("its form was encoded again");
    }
    let spellings =
        [text.to_owned(), escape_unicode(text), unescape_strings(text), escape_unicode(text).replace('/', "\\/")];
    let distinct = spellings.iter().enumerate().filter(|(i, spelling)| !spellings[..*i].contains(spelling));
    let mut guesses = distinct.flat_map(|(_, spelling)| LAYOUTS.iter().map(|layout| lay_out(spelling, *layout)));
    guesses.any(|guess| with_any_ending(guess.as_bytes())).then_some("its JSON was parsed and serialised again")
}

/// The form with its spaces, stars and tildes encoded in each of the usual ways.
fn form_encodings(body: &[u8]) -> Vec<String> {
    let encode = |bytes: &[u8]| form_urlencoded::byte_serialize(bytes).collect::<String>();
    let pairs: Vec<_> =
        form::pairs(body).map(|(name, value)| format!("{}={}", encode(&name), encode(&value))).collect();
    let mut guesses = vec![pairs.join("&")];
    for (from, to) in [("+", "%20"), ("*", "%2A"), ("%7E", "~")] {
        guesses.extend(guesses.iter().map(|guess| guess.replace(from, to)).collect::<Vec<_>>());
    }
    guesses
}

/// Each whole string, and each other character that is not white space. Unlike a parser, this keeps the order of keys
/// and the spelling of numbers.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let mut length = text.chars().next()?.len_utf8();
        if let Some(string) = text.strip_prefix('"') {
            length = broken_json::closing_quote(string.as_bytes()).map_or(text.len(), |end| end + 2);
        }
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

fn lay_out(text: &str, (after_comma, after_colon, indent): (&str, &str, Option<&str>)) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut depth, mut previous) = (0_usize, "");
    for token in tokens(text) {
        let (opened, closes) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closes));
        match (indent, previous) {
            (Some(indent), _) if opened != closes || previous == "," => {
                out.push('\n');
                out.push_str(&indent.repeat(depth.min(DEEPEST_INDENT)));
            }
            (_, ",") => out.push_str(after_comma),
            (_, ":") => out.push_str(after_colon),
            _ => {}
        }
        out.push_str(token);
        previous = token;
    }
    out
}

fn escape_unicode(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for unit in text.encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => out.push(byte.into()),
            None => out.push_str(&format!("\\u{unit:04x}")),
        }
    }
    out
}

fn unescape_strings(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for token in tokens(text) {
        match token.contains('\\').then(|| serde_json::from_str::<serde_json::Value>(token)) {
            Some(Ok(string)) => out.push_str(&string.to_string()),
            _ => out.push_str(token),
        }
    }
    out
}
