//! Event bodies: compressed inside the event's item when small, and in the bucket when large.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hookhaven_model::text::digest;
use hookhaven_model::time::days;
use hookhaven_model::{Body, Event, WebhookId};
use zstd::bulk::Compressor;

use crate::error::{Error, Result};

/// The days after which the bucket deletes what is under `bodies/{days}/`. The template has a rule for each.
pub const BODY_LIVES: [u64; 5] = [15, 45, 100, 200, 400];

/// An inline body fits in any queue, topic or bus even as base64, so only bodies in the bucket ever need a pointer.
const LARGEST_INLINE: usize = 128 * 1024;
/// Both writes of an event are billed by its size.
const LARGEST_COMPRESSED: usize = 24 * 1024;

thread_local! {
    /// A new one for each body would grow the heap, which the allocator then gives back to the kernel.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(1).expect("1 is a valid level"));
}

/// Somewhere to keep large bodies.
#[async_trait]
pub trait Bucket: Send + Sync {
    /// Stores `body` under `key`.
    async fn put(&self, key: &str, body: Bytes) -> Result<()>;
    /// What is under `key`.
    async fn get(&self, key: &str) -> Result<Option<Bytes>>;
    /// Removes what is under `key`, if anything is.
    async fn delete(&self, key: &str) -> Result<()>;
    /// How someone else would name the object, such as `s3://bucket/key`.
    fn location(&self, key: &str) -> String;
}

/// Writes and reads event bodies.
#[derive(Clone)]
pub struct Bodies(pub Arc<dyn Bucket>);

impl Bodies {
    /// Puts `body` where it belongs, to last for at least `life`. An inline body is stored with its event.
    pub async fn write(&self, id: &WebhookId, body: &[u8], life: Duration) -> Result<Body> {
        let placed = Self::place(id, body, life)?;
        if let Body::Bucket { key } = &placed {
            self.0.put(key, Bytes::copy_from_slice(body)).await?;
        }
        Ok(placed)
    }

    /// Where the body of `id` belongs. It writes nothing.
    pub fn place(id: &impl Display, body: &[u8], life: Duration) -> Result<Body> {
        if body.len() <= LARGEST_INLINE {
            let compressed = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(body));
            let compressed = compressed.map_err(|error| Error::unavailable("compress", error))?;
            if compressed.len() <= LARGEST_COMPRESSED {
                return Ok(Body::Inline { compressed: compressed.into() });
            }
        }
        let longest = BODY_LIVES[BODY_LIVES.len() - 1];
        let life = BODY_LIVES.into_iter().find(|&count| days(count) >= life).unwrap_or(longest);
        // The digest keeps a resend with other bytes from replacing the body that was accepted.
        Ok(Body::Bucket { key: format!("bodies/{life}/{id}/{}", digest([body])) })
    }

    /// An event's body, or `None` if it was erased or has expired.
    pub async fn read(&self, event: &Event) -> Result<Option<Bytes>> {
        self.read_body(&event.body, event.size, &event.webhook_id).await
    }

    /// The body of `id`, which has `size` bytes.
    pub async fn read_body(&self, body: &Body, size: usize, id: &(impl Display + Sync)) -> Result<Option<Bytes>> {
        match body {
            Body::Inline { compressed } => zstd::bulk::decompress(compressed, size.min(LARGEST_INLINE))
                .map(|body| Some(body.into()))
                .map_err(|error| Error::unreadable(format!("the body of {id}"), error)),
            Body::Bucket { key } => self.0.get(key).await,
            Body::Erased { .. } => Ok(None),
        }
    }

    /// Where the body is in the bucket, if it is there.
    pub fn location(&self, body: &Body) -> Option<String> {
        match body {
            Body::Bucket { key } => Some(self.0.location(key)),
            _ => None,
        }
    }

    /// Removes the body from the bucket, if it is there.
    pub async fn delete(&self, body: &Body) -> Result<()> {
        match body {
            Body::Bucket { key } => self.0.delete(key).await,
            _ => Ok(()),
        }
    }
}
