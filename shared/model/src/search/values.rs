//! The values of a body, in time and memory that grow no faster than the body, however deep it is nested.

use std::borrow::Cow;

use hookhaven_vendors::closing_quote;
use url::form_urlencoded;

/// The most bytes of a value that can be searched for.
const LONGEST: usize = 256;
/// How many times over JSON inside a string is looked into. SNS and Slack wrap their content once.
const WRAPPINGS: u8 = 2;
const FORM: &str = "application/x-www-form-urlencoded";

/// What is searched of one event.
#[derive(Clone, Copy)]
pub(super) struct Content<'a> {
    pub id: &'a str,
    pub content_type: &'a str,
    pub query: &'a str,
    pub body: &'a [u8],
}

impl Content<'_> {
    /// Whether `test` holds for any value, each as [`normal`] gives it. It stops at the first.
    pub fn any_value(self, mut test: impl FnMut(&str) -> bool) -> bool {
        let test: &mut dyn FnMut(&str) -> bool = &mut test;
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.body);
        let is_form = self.content_type.split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case(FORM));
        in_text(self.id, 0, test)
            || in_form(self.query.as_bytes(), test)
            || if is_json(body) { in_json(body, WRAPPINGS, test) } else { is_form && in_form(body, test) }
    }
}

/// A value as it is compared, unless it is blank or too long.
pub(super) fn normal(text: &str) -> Option<Cow<'_, str>> {
    // A letter's other case can be up to three times as long.
    let text = Some(text.trim()).filter(|text| (1..=3 * LONGEST).contains(&text.len()))?;
    let is_lowercase = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    let text = if is_lowercase { Cow::Borrowed(text) } else { Cow::Owned(text.to_lowercase()) };
    (text.len() <= LONGEST).then_some(text)
}

fn is_json(bytes: &[u8]) -> bool {
    matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['))
}

fn in_text(text: &str, wrappings: u8, test: &mut dyn FnMut(&str) -> bool) -> bool {
    normal(text).is_some_and(|value| test(&value))
        || (wrappings > 0 && is_json(text.as_bytes()) && in_json(text.as_bytes(), wrappings - 1, test))
}

fn in_form(form: &[u8], test: &mut dyn FnMut(&str) -> bool) -> bool {
    form_urlencoded::parse(form).any(|(_, value)| in_text(&value, WRAPPINGS, test))
}

/// It goes from token to token and keeps no structure, so it also reads JSON that is broken or is one document a line.
fn in_json(json: &[u8], wrappings: u8, test: &mut dyn FnMut(&str) -> bool) -> bool {
    let mut rest = json;
    while let Some(start) = rest.iter().position(|byte| matches!(byte, b'"' | b'-' | b'0'..=b'9')) {
        let is_string = rest[start] == b'"';
        let length = if is_string { string_length(&rest[start..]) } else { number_length(&rest[start..]) };
        let token = &rest[start..start + length];
        rest = &rest[start + length..];
        let is_name = is_string && rest.trim_ascii_start().first() == Some(&b':');
        if !is_name && in_text(&decode(token), wrappings, test) {
            return true;
        }
    }
    false
}

/// With both quotes, or to the end if it is not closed.
fn string_length(json: &[u8]) -> usize {
    closing_quote(&json[1..]).map_or(json.len(), |end| end + 2)
}

fn number_length(json: &[u8]) -> usize {
    json.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')).unwrap_or(json.len())
}

/// A string's text, or a number as it is written.
fn decode(token: &[u8]) -> Cow<'_, str> {
    if token.contains(&b'\\')
        && let Ok(text) = serde_json::from_slice::<String>(token)
    {
        return text.into();
    }
    let token = token.strip_prefix(b"\"").unwrap_or(token);
    String::from_utf8_lossy(token.strip_suffix(b"\"").unwrap_or(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(content_type: &str, query: &str, body: &[u8]) -> Vec<String> {
        let mut values = Vec::new();
        Content { id: "", content_type, query, body }.any_value(|value| {
            values.push(value.to_owned());
            false
        });
        values
    }

    #[test]
    fn json_gives_its_strings_and_numbers_and_no_names() {
        let body =
            r#"{"Name" : " Zo\u00cb ", "n": [-1.50e3, 9007199254740993, true, null, ""], "q": "a\"b\\", "u": "x\/y"}"#;
        let expected = ["zoë", "-1.50e3", "9007199254740993", "a\"b\\", "x/y"];
        assert_eq!(values("", "", body.as_bytes()), expected);
        assert_eq!(values(FORM, "", format!("\u{feff}\r\n{body}").as_bytes()), expected);
    }

    #[test]
    fn forms_queries_and_json_inside_a_string_are_looked_into() {
        let form = b"From=%2B1555&payload=%7B%22user%22%3A%22U1+x%22%7D";
        let found = values("Application/X-WWW-Form-Urlencoded; charset=utf-8", "order=42", form);
        assert_eq!(found, ["42", "+1555", r#"{"user":"u1 x"}"#, "u1 x"]);
        assert_eq!(values("", "", br#"{"Message":"{\"id\":7}"}"#), [r#"{"id":7}"#, "7"]);
        assert!(values("text/plain", "", b"a=b").is_empty());
    }

    #[test]
    fn deep_broken_and_cut_off_json_is_read_as_far_as_it_goes() {
        assert_eq!(values("", "", format!("{}\"deep\"", "[".repeat(200_000)).as_bytes()), ["deep"]);
        assert_eq!(values("", "", b"{\"a\":\"one\ntwo\",\"b\":\"cut\\"), ["one\ntwo", "cut\\"]);
    }
}
