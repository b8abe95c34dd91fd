//! Tells apart two events to which their vendor gave one id.
//!
//! The first event takes the id's key. The key of each later one also has its variant: a digest of the fields in which
//! such events differ. A later one is therefore found only through the first.

use hookhaven_model::text::digest;
use hookhaven_model::{Body, Event, WebhookId};
use hookhaven_services::error::Result;
use hookhaven_services::store::{Key, Stored};
use hookhaven_vendors::Identity;

use crate::Context;

/// The qualifier of an event that is not the first with its id.
pub(super) fn qualifier(variant: &str, own: Option<&str>) -> String {
    format!("variant {variant} of {}", own.unwrap_or_default())
}

/// The stored event that one with this identity and variant would repeat. `scope` is its `id_scope`.
pub(crate) async fn find(
    context: &Context,
    scope: &str,
    identity: &Identity,
    variant: Option<&str>,
) -> Result<Option<Stored<Event>>> {
    let Some(id) = &identity.id else { return Ok(None) };
    let key = |qualifier: Option<&str>| Key::event(&WebhookId::of(scope, id, qualifier));
    let own = identity.qualifier.as_deref();
    let Some(first) = context.table.get::<Event>(&key(own)).await? else { return Ok(None) };
    match variant {
        Some(variant) if lasting_variant(context, &first).await.is_some_and(|first| first != variant) => {
            context.table.get(&key(Some(&qualifier(variant, own)))).await
        }
        _ => Ok(Some(first)),
    }
}

/// A batch has none, since its id is the digest of its whole body.
pub(super) fn variant_of(context: &Context, event: &Event, body: &[u8]) -> Option<String> {
    let source = context.config.sources.get(&event.source).filter(|_| !event.is_batch)?;
    source.verifier.variant(&event.header_map(), body)
}

/// The variant that an event must keep when its body is erased. One that was stored without a variant gets it now.
/// A body that cannot be read gives none, and does not hold up the erasure.
pub(super) async fn lasting_variant(context: &Context, event: &Event) -> Option<String> {
    let vendor_has_variants = variant_of(context, event, &[]).is_some();
    if event.variant.is_some() || !vendor_has_variants {
        return event.variant.clone();
    }
    variant_of(context, event, &context.bodies.read(event).await.ok()??)
}

/// Whether a body with this variant repeats the stored event that has its id.
///
/// A record may have no variant, or one that an earlier release took from other fields. Its body then decides.
pub(super) async fn is_resend(context: &Context, stored: &Event, variant: &str, body: &[u8]) -> Result<bool> {
    if stored.variant.as_deref() == Some(variant) {
        return Ok(true);
    }
    Ok(match &stored.body {
        Body::Inline { .. } => {
            let first = context.bodies.read(stored).await?;
            first.and_then(|first| variant_of(context, stored, &first)).as_deref() == Some(variant)
        }
        // Intake has no permission to read the bucket, but an object's key ends in its digest.
        Body::Bucket { key } => key.ends_with(&digest([body])),
        Body::Erased { .. } => stored.variant.is_none() && stored.size == body.len(),
    })
}
