//! Shows what transformations make of a stored event.

use hookhaven_model::WebhookId;
use hookhaven_model::text::start_of;
use hookhaven_services::concurrency::run_all;

use super::records::EventRecords;
use crate::delivery::destinations::transform::{Transformed, preview};
use crate::delivery::destinations::{Outgoing, ScriptEngine};
use crate::page::Page;
use crate::{Caller, Context, OperationError, OperationResult, Permission};

const MOST_DESTINATIONS: usize = 8;
const AT_ONCE: usize = 4;
/// Escaping a body twice, as Lambda does, can make it seven times as long.
const LARGEST_SHOWN: usize = 32 * 1024;

/// What the present script of each destination that takes the event's source and type makes of it.
pub async fn of_event(
    context: &Context,
    engine: Option<&dyn ScriptEngine>,
    caller: &Caller,
    id: &WebhookId,
) -> OperationResult<Page<Transformed>> {
    caller.require(Permission::Read)?;
    let records = EventRecords::existing(context, id).await?;
    let event = &records.event;
    let all = context.config.destinations.values();
    let scripted = all.filter(|one| one.transform.is_some() && one.takes(&event.source, &event.event_type));
    let scripted: Vec<_> = scripted.take(MOST_DESTINATIONS).collect();
    let Some(engine) = engine.filter(|_| !scripted.is_empty()) else { return Ok(Page::whole(Vec::new())) };
    let outgoing = Outgoing::new(event, context.bodies.read(event).await?.ok_or(OperationError::BodyGone)?, 1, 0);
    let previews = scripted.into_iter().map(|destination| preview(engine, destination, outgoing.clone()));
    let cut = |whole: Transformed| Transformed {
        body: whole.body.as_deref().map(|body| start_of(body, LARGEST_SHOWN).to_owned()),
        ..whole
    };
    Ok(Page::whole(run_all(AT_ONCE, previews).await.into_iter().flatten().map(cut).collect()))
}
