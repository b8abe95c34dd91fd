//! A refused request as the table holds it.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use bytes::Bytes;
use hookhaven_model::text::token;
use hookhaven_model::time::days;
use hookhaven_model::{Body, Tenant, header_map, id_scope, is_default};
use hookhaven_services::error::Result;
use hookhaven_services::store::{Entries, Index, Key, Listing, Record};
use hookhaven_vendors::{Identity, Request};
use http::{HeaderMap, Method};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;

use super::cause::Cause;
use crate::Context;

const PREFIX: &str = "req_";
const DIGITS: usize = 40;

/// A request's name. It is random, since two requests with the same bytes may be two events.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, DeserializeFromStr)]
pub struct RequestId(String);

impl RequestId {
    pub fn random() -> Self {
        Self(format!("{PREFIX}{}{}", token(), token()))
    }

    /// The id of this request's event if the vendor gave it none. It is fixed, so storing the event twice makes one.
    fn event_id(&self) -> String {
        format!("gen_{}", &self.0[PREFIX.len()..])
    }

    /// `identity`, with this request's own id if it has none.
    pub fn completing(&self, identity: &Identity) -> Identity {
        let mut identity = identity.clone();
        identity.id.get_or_insert_with(|| self.event_id());
        identity
    }

    pub fn key(&self) -> Key {
        Key::new(format!("refused#{self}"), "request")
    }
}

impl FromStr for RequestId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix(PREFIX) {
            Some(digits) if digits.len() == DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
                Ok(Self(text.to_ascii_lowercase()))
            }
            _ => Err("a refused request's id is req_ and 40 hex digits"),
        }
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A request that intake refused and kept. It has no `Debug`, since it holds signatures.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub id: RequestId,
    pub source: String,
    /// The tenant that its path names, at a source that has tenants.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tenant: Option<Tenant>,
    pub arrived_at: Timestamp,
    pub expires_at: Timestamp,
    /// What intake answered.
    pub status: u16,
    /// Why it failed when it was last verified, and the same in words.
    pub cause: Cause,
    pub reason: String,
    /// Whether the sweeper has verified it at least once.
    pub is_checked: bool,
    /// The sender's address, if intake could not tell whether it is allowed.
    pub unchecked_peer: Option<IpAddr>,
    pub method: String,
    pub query: String,
    /// A token or password among them is only a digest.
    pub headers: Vec<(String, String)>,
    /// The body's length in bytes.
    pub size: usize,
    pub body: Body,
    /// How much of the limit on bytes it uses.
    pub stored_bytes: i64,
}

/// A kept request with its body, ready to be verified.
pub struct Loaded {
    method: Method,
    query: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Loaded {
    pub fn request(&self) -> Request<'_> {
        Request { method: &self.method, query: &self.query, headers: &self.headers, body: &self.body }
    }
}

/// What the index says of a kept request.
pub(crate) struct Tag {
    pub cause: Cause,
    pub stored_bytes: i64,
    pub tenant: Option<Tenant>,
}

impl Tag {
    pub fn read(tag: &str) -> Option<Self> {
        let mut parts = tag.split(' ');
        let (cause, stored_bytes) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { cause, stored_bytes, tenant: parts.next().and_then(|tenant| tenant.parse().ok()) })
    }

    /// Whether the request with this tag is `tenant`'s. With no tenant, any request is.
    pub fn is_of(tag: &str, tenant: Option<&Tenant>) -> bool {
        tenant.is_none() || Self::read(tag).is_some_and(|tag| tag.tenant.as_ref() == tenant)
    }
}

impl Kept {
    /// A source's kept requests, by when they arrived.
    pub fn listing(source: &str) -> Listing {
        Listing::new(Index::List, format!("refused#{source}"), 4)
    }

    /// Those of them that are authentic, and wait for the operator.
    pub(super) fn waiting(source: &str) -> Listing {
        Listing::new(Index::Group, format!("refused-waiting#{source}"), 2)
    }

    /// Those of one tenant that have not been found authentic.
    pub(super) fn unverified_of(source: &str, tenant: &Tenant) -> Listing {
        Listing::new(Index::Group, format!("refused-of#{source}#{tenant}"), 1)
    }

    /// What the ids of its events are unique within.
    pub(super) fn id_scope(&self) -> String {
        id_scope(&self.source, self.tenant.as_ref())
    }

    /// Every kept request, by when the sweeper first verifies it or else removes it.
    pub(super) fn due() -> Listing {
        Listing::new(Index::Work, "refused", 4)
    }

    pub fn is_erased(&self) -> bool {
        matches!(self.body, Body::Erased { .. })
    }

    /// The whole request, unless its body is gone or not yet in the bucket.
    pub async fn load(&self, context: &Context) -> Result<Option<Loaded>> {
        let body = context.bodies.read_body(&self.body, self.size, &self.id).await?;
        let (method, query) = (self.method.parse().unwrap_or(Method::POST), self.query.clone());
        Ok(body.map(|body| Loaded { method, query, headers: header_map(&self.headers), body }))
    }
}

impl Record for Kept {
    fn key(&self) -> Key {
        self.id.key()
    }

    fn entries(&self) -> Entries {
        let mut entries = vec![Self::due().at(if self.is_checked { self.expires_at } else { self.arrived_at })];
        if !self.is_erased() {
            entries.push(Self::listing(&self.source).at(self.arrived_at));
            let of_tenant = || self.tenant.as_ref().map(|tenant| Self::unverified_of(&self.source, tenant));
            let group = self.cause.needs_operator().then(|| Self::waiting(&self.source)).or_else(of_tenant);
            entries.extend(group.map(|listing| listing.at(self.arrived_at)));
        }
        let tenant = self.tenant.as_ref().map(|tenant| format!(" {tenant}")).unwrap_or_default();
        Entries { entries, tag: Some(format!("{} {}{tenant}", self.cause, self.stored_bytes)) }
    }

    /// The sweeper removes it first, with its body. The table's own expiry is a backstop.
    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at + days(1))
    }

    fn blob(&self) -> Option<&Bytes> {
        match &self.body {
            Body::Inline { compressed } => Some(compressed),
            _ => None,
        }
    }

    fn restore_blob(&mut self, compressed: Bytes) {
        self.body = Body::Inline { compressed };
    }
}
