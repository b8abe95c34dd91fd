//! The JSON envelope, for destinations that cannot take a body as it is.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookhaven_config::Destination;
use hookhaven_model::is_default;
use hookhaven_model::text::{digest, is_queue_safe, queue_safe_json};
use http::header::CONTENT_ENCODING;
use jiff::Timestamp;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{AttemptOutcome, Outgoing, Verdict};
use crate::Context;

/// Marks a message or request whose body is an envelope.
pub const MARK: (&str, &str) = ("hookhaven-envelope", "1");

#[derive(Serialize)]
struct Envelope<'a> {
    webhook_id: &'a str,
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<&'a str>,
    event_id: &'a str,
    event_type: &'a str,
    received_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    recovered: bool,
    headers: BTreeMap<&'a str, &'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'a str>,
    #[serde(flatten)]
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latest: Option<&'a RawValue>,
}

#[derive(Serialize)]
enum Content<'a> {
    #[serde(rename = "body")]
    Json(&'a RawValue),
    #[serde(rename = "body_base64")]
    Base64(String),
    #[serde(rename = "body_location")]
    Location(String),
}

/// An envelope of at most `limit` bytes, with the body in it if that fits, and otherwise its place in the bucket.
pub fn wrap(context: &Context, outgoing: &Outgoing<'_>, limit: usize) -> Result<String, AttemptOutcome> {
    let fitting = |content| Some(queue_safe_json(&Envelope::of(outgoing, content))).filter(|text| text.len() <= limit);
    let body = Some(&outgoing.body[..]).filter(|body| body.len() <= limit);
    // The bucket has only the original, which must not stand in for what a transformation made.
    let original = outgoing.original.as_ref().filter(|_| !outgoing.changes.has_new_body);
    let location = original.and_then(|(event, _)| context.bodies.location(&event.body));
    body.and_then(plain_json)
        .and_then(|json| fitting(Content::Json(json)))
        .or_else(|| fitting(Content::Base64(BASE64_STANDARD.encode(body?))))
        .or_else(|| fitting(Content::Location(location?)))
        .ok_or_else(|| {
            AttemptOutcome::failed(
                Verdict::Permanent,
                format!("the envelope is above this destination's {limit} bytes"),
            )
        })
}

/// An envelope with the body in it, however large that is.
pub(super) fn whole(outgoing: &Outgoing<'_>) -> String {
    queue_safe_json(&Envelope::of(outgoing, Content::of(&outgoing.body)))
}

/// A whole envelope as one line of JSON Lines, which is the same at every attempt.
pub fn archived(outgoing: &Outgoing<'_>) -> String {
    let envelope = Envelope { attempt: None, ..Envelope::of(outgoing, Content::of(&outgoing.body)) };
    // JSON has a raw line break only between its tokens.
    queue_safe_json(&envelope).replace(['\r', '\n'], "") + "\n"
}

impl<'a> Envelope<'a> {
    fn of(outgoing: &'a Outgoing<'_>, content: Content<'a>) -> Self {
        Self {
            webhook_id: &outgoing.webhook_id,
            source: &outgoing.source,
            tenant: outgoing.tenant.as_deref(),
            event_id: &outgoing.event_id,
            event_type: &outgoing.event_type,
            received_at: outgoing.received_at,
            attempt: Some(outgoing.attempt),
            recovered: outgoing.is_recovered,
            headers: headers(outgoing),
            query: outgoing.query.as_deref(),
            version: outgoing.version,
            content,
            latest: outgoing.latest.as_deref(),
        }
    }
}

impl<'a> Content<'a> {
    fn of(body: &'a [u8]) -> Self {
        plain_json(body).map_or_else(|| Self::Base64(BASE64_STANDARD.encode(body)), Self::Json)
    }
}

fn headers<'a>(outgoing: &'a Outgoing<'_>) -> BTreeMap<&'a str, &'a str> {
    outgoing.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

/// The body, if it is JSON that any parser takes. One with a lone surrogate or deep nesting could get the whole refused.
fn plain_json(body: &[u8]) -> Option<&RawValue> {
    serde_json::from_slice::<serde_json::Value>(body).ok()?;
    serde_json::from_slice(body).ok()
}

/// A message for a queue or a topic.
pub struct QueueMessage {
    pub text: String,
    pub attributes: Vec<(&'static str, String)>,
    /// For a FIFO target. Events share a group only if `order.key` names the same resource in them.
    pub group: String,
}

impl QueueMessage {
    /// The body itself where the target can carry it, and otherwise an envelope. `limit` includes the attributes.
    pub fn of(
        context: &Context,
        outgoing: &Outgoing<'_>,
        destination: &Destination,
        limit: usize,
    ) -> Result<Self, AttemptOutcome> {
        let room = |attributes: &[(&str, String)]| {
            let size: usize = attributes.iter().map(|(name, value)| name.len() + value.len() + 8).sum();
            limit.saturating_sub(size + 64)
        };
        let mut attributes = [outgoing.labels(), request_attributes(outgoing)].concat();
        let text = match queue_text(outgoing).filter(|text| (1..=room(&attributes)).contains(&text.len())) {
            Some(text) => text.to_owned(),
            None => {
                attributes = outgoing.labels();
                attributes.push((MARK.0, MARK.1.to_owned()));
                wrap(context, outgoing, room(&attributes))?
            }
        };
        let resource = outgoing.original.as_ref().zip(destination.order.as_ref()).and_then(|((event, body), order)| {
            let (headers, fields) = event.fields_in(body);
            order.key.read(&headers, fields).filter(|key| !key.is_empty())
        });
        let group_of = |key: String| digest([&outgoing.source, &key].into_iter().chain(&outgoing.tenant));
        let group = resource.map_or(outgoing.webhook_id.clone(), group_of);
        Ok(Self { text, attributes, group })
    }
}

/// The body, if a consumer can use it as the text of a message.
fn queue_text<'a>(outgoing: &'a Outgoing<'_>) -> Option<&'a str> {
    let is_encoded = outgoing.headers.iter().any(|(name, _)| name == CONTENT_ENCODING.as_str());
    let text = str::from_utf8(&outgoing.body).ok().filter(|_| outgoing.latest.is_none() && !is_encoded)?;
    text.chars().all(is_queue_safe).then_some(text)
}

/// The rest of the vendor's request, for a message that has no envelope to hold it. SQS takes ten attributes, and with
/// the eight labels these make at most that.
fn request_attributes(outgoing: &Outgoing<'_>) -> Vec<(&'static str, String)> {
    let headers = (!outgoing.headers.is_empty()).then(|| ("hookhaven-headers", queue_safe_json(&headers(outgoing))));
    let query = outgoing.query.as_deref().filter(|query| !query.is_empty());
    let query = query.map(|query| ("hookhaven-query", utf8_percent_encode(query, CONTROLS).to_string()));
    headers.into_iter().chain(query).collect()
}
