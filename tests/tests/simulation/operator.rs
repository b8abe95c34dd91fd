//! What the operator does while the faults go on.

use std::time::Duration;

use hookhaven_gateway::Caller;
use hookhaven_gateway::operate::dead::{DismissRequest, dismiss};
use hookhaven_gateway::operate::destinations::{pause, resume};
use hookhaven_gateway::operate::erase::{EraseRequest, erase};
use hookhaven_gateway::operate::pending::{cancel, retry};
use hookhaven_local::Gateway;
use hookhaven_model::{Delivery, Event, Message, Target};
use hookhaven_services::store::Key;
use hookhaven_tests::{World, lock, seconds};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::sleep;

use crate::faults::Instance;
use crate::history::{Command, Happening, route_of};
use crate::traffic::DESTINATIONS;

/// Every few seconds, the operator replays, retries, cancels, erases, dismisses, pauses, resumes, or moves a dead letter back.
pub async fn operate_forever(instance: &Instance, gateway: &Gateway, world: &World) {
    let (context, caller) = (&gateway.context(), &Caller::admin("test"));
    loop {
        sleep(seconds(instance.draw(1..6))).await;
        // Any but `bot`.
        let destination = DESTINATIONS[instance.draw(0..3) as usize];
        let act = async {
            match instance.draw(0..18) {
                0..4 => replay_one(instance, gateway).await,
                4 => dismiss(context, caller, DismissRequest { limit: Some(1), ..Default::default() })
                    .await
                    .ok()
                    .map(drop),
                5 => pause(context, caller, destination).await.ok().map(drop),
                6..9 => resume(context, &*gateway.queue, caller, destination).await.ok().map(drop),
                9..12 => give(instance, gateway, Command::Retry).await,
                12..14 => give(instance, gateway, Command::Cancel).await,
                14..16 => give(instance, gateway, Command::Erase).await,
                16 => retry_all(instance, gateway, destination).await,
                _ => move_back(instance, world),
            }
        };
        instance.invoke(act).await;
    }
}

/// A delivery as it was written before one of the latest `span` happenings. It may have moved on since.
fn recent_delivery(instance: &Instance, span: u64, is_wanted: impl Fn(&Delivery) -> bool) -> Option<Delivery> {
    let written = |happening: &Happening| match happening {
        Happening::Written { delivery, .. } if is_wanted(delivery) => Some((**delivery).clone()),
        _ => None,
    };
    let back = instance.draw(0..span) as usize;
    lock(&instance.chaos).history.iter().rev().skip(back).find_map(written)
}

async fn replay_one(instance: &Instance, gateway: &Gateway) -> Option<()> {
    let route = route_of(&recent_delivery(instance, 500, |_| true)?);
    let event = gateway.table.get::<Event>(&Key::event(&route.0)).await.ok()??;
    instance.note(Happening::ReplayAsked { route: route.clone() });
    hookhaven_tests::replay_one(gateway, &event, &route.1, None).await.ok().map(drop)
}

/// Gives a command about one delivery: for a retry one that has failed, and otherwise often one that is being attempted.
async fn give(instance: &Instance, gateway: &Gateway, command: Command) -> Option<()> {
    let is_wanted = |delivery: &Delivery| {
        let is_waiting = |pending: &hookhaven_model::Pending| pending.lease.is_none() && pending.tries > 0;
        delivery.target != Target::Routing
            && delivery.pending().is_some_and(|it| command != Command::Retry || is_waiting(it))
    };
    let span = 1 << instance.draw(0..7);
    let delivery = recent_delivery(instance, span, is_wanted)?;
    let (context, caller, route) = (&gateway.context(), &Caller::admin("test"), route_of(&delivery));
    let (source, id) = (delivery.source.clone(), delivery.webhook_id.to_string());
    let filter = json!({"source": source, "id": id, "destination": delivery.target.name()});
    instance.note(Happening::Commanded { by: instance.invocation(), command, route: route.clone() });
    match command {
        Command::Retry => retry(context, &*gateway.queue, caller, request(filter)).await.ok().map(drop)?,
        Command::Cancel => cancel(context, caller, request(filter)).await.ok().map(drop)?,
        Command::Erase => {
            let mut request = EraseRequest { source: Some(source), id: Some(id), ..EraseRequest::default() };
            while let Some(next) = erase(context, &*gateway.dead_letters, caller, request.clone()).await.ok()?.next {
                request.cursor = Some(next);
            }
        }
    }
    instance.note(Happening::Confirmed { at: instance.now(), command, route });
    Some(())
}

async fn retry_all(instance: &Instance, gateway: &Gateway, destination: &str) -> Option<()> {
    instance.note(Happening::RetryAllAsked { by: instance.invocation() });
    let request = request(json!({"destination": destination}));
    retry(&gateway.context(), &*gateway.queue, &Caller::admin("test"), request).await.ok().map(drop)
}

fn request<T: DeserializeOwned>(filter: serde_json::Value) -> T {
    serde_json::from_value(json!({"filter": filter})).unwrap()
}

fn move_back(instance: &Instance, world: &World) -> Option<()> {
    let (body, _) = world.dead_letters.take(1).pop()?;
    if let Message { event, to: Some(target), dead: Some(_), .. } = Message::decode(&body).unwrap() {
        instance.note(Happening::ReplayAsked { route: (event, target) });
    }
    world.queue.push(body, Duration::ZERO, 0);
    Some(())
}
