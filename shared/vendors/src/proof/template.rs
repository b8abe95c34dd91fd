//! What a [`Scheme`](super::scheme::Scheme) signs: a template of the request's parts, such as `{timestamp}.{body}`.

use std::borrow::Cow;

use crate::exchange::Request;

/// The values that can be signed.
pub(crate) struct Content<'a> {
    pub request: &'a Request<'a>,
    /// The public URL, without the query.
    pub url: &'a str,
    pub time: &'a str,
    pub id: &'a str,
    /// A random text that the sender signs with the rest. A template calls it `{nonce}`.
    pub salt: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Text(String),
    Body,
    Timestamp,
    Id,
    Method,
    Url,
    Salt,
}

const NAMES: [(&str, Part); 6] = [
    ("body", Part::Body),
    ("timestamp", Part::Timestamp),
    ("id", Part::Id),
    ("method", Part::Method),
    ("url", Part::Url),
    ("nonce", Part::Salt),
];

/// Builds signed content that no template can describe. `None` if the request has none.
pub(crate) type Build = fn(&Content) -> Option<Vec<u8>>;

#[derive(Clone)]
pub(crate) struct Template {
    pub parts: Vec<Part>,
    /// If it is present, the parts only say what is signed, and this says how.
    pub build: Option<Build>,
}

impl Template {
    /// The error says what is wrong, and the fix.
    pub fn parse(template: &str) -> Result<Template, String> {
        let text = |text: &str| (!text.is_empty()).then(|| Part::Text(text.to_owned()));
        let mut pieces = template.split('{');
        let mut parts = Vec::from_iter(pieces.next().and_then(text));
        for piece in pieces {
            let (name, rest) = piece.split_once('}').ok_or("a `{` is never closed: add the `}`")?;
            let Some((_, part)) = NAMES.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
                return Err(format!(
                    "{{{name}}} is unknown: use {{body}}, {{timestamp}}, {{id}}, {{method}} or {{url}}"
                ));
            };
            parts.push(part);
            parts.extend(text(rest));
        }
        Ok(Template { parts, build: None })
    }

    pub fn has(&self, part: Part) -> bool {
        self.parts.contains(&part)
    }

    /// The signed content in pieces, so that the body is not copied.
    pub fn fill<'a>(&'a self, content: &Content<'a>) -> Option<Vec<Cow<'a, [u8]>>> {
        if let Some(build) = self.build {
            return Some(vec![build(content)?.into()]);
        }
        let pieces = self.parts.iter().map(|part| match part {
            Part::Text(text) => text.as_bytes().into(),
            Part::Body => content.request.body.into(),
            Part::Timestamp => content.time.as_bytes().into(),
            Part::Id => content.id.as_bytes().into(),
            Part::Salt => content.salt.as_bytes().into(),
            Part::Method => content.request.method.as_str().as_bytes().into(),
            Part::Url => content.request.url(content.url).into_bytes().into(),
        });
        Some(pieces.collect())
    }

    pub fn describe(&self) -> String {
        let name = |part: &Part| match part {
            Part::Text(text) => text.replace('\n', "\\n"),
            part => NAMES.iter().filter(|(_, known)| known == part).map(|(name, _)| format!("{{{name}}}")).collect(),
        };
        self.parts.iter().map(name).collect()
    }
}
