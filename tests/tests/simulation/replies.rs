//! The attempt that intake makes for `reply_from`, with a crash or a stall before and after each of its calls.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use hookhaven_gateway::inbound::intake::REPLY_WITHIN;
use hookhaven_model::{Target, WebhookId};
use hookhaven_tests::{World, in_virtual_time, lock};

use crate::faults::{Chaos, Fault, Instance};
use crate::history::Happening;
use crate::run::judge;
use crate::services::gateway_of;
use crate::traffic::CONFIG;

const COMMAND: &[u8] = br#"{"event_id":"Ev1","type":"command"}"#;

/// Posts a command to an intake that meets `fault` after so many `calls`, and then has the sender post it again.
/// It gives how the delivery ended and how often it was sent, or `None` if intake made fewer calls.
async fn post_with_fault(seed: u64, calls: u32, fault: Fault) -> Option<(&'static str, usize)> {
    let mut world = World::new(CONFIG).await;
    let chaos = Chaos::new(seed, world.gateway.clock.clone());
    lock(&chaos).is_on = false;
    let hosts: HashMap<_, _> = ["app", "bot"].map(|name| (name.to_owned(), Target::Destination(name.into()))).into();
    let (event, targets) = (WebhookId::of("slack", "Ev1", None), vec![hosts["app"].clone(), hosts["bot"].clone()]);
    for planned in [Some((calls, fault)), None] {
        let (instance, signed) = (Instance::new(&chaos), world.signed("slack", "", "", Some(COMMAND)).await);
        let intake = gateway_of(&instance, &world, &hosts).intake(REPLY_WITHIN);
        *lock(&instance.planned) = planned;
        let post = async {
            let (by, body) = (instance.invocation(), Bytes::from_static(COMMAND));
            instance.note(Happening::Posted { by, event: event.clone(), body, targets: targets.clone() });
            world.post_to(&intake, "slack", &signed).await;
            intake.finish_attempts().await;
        };
        instance.invoke(post).await;
        if lock(&instance.planned).is_some() {
            return None;
        }
    }
    let rest = Instance::new(&chaos);
    rest.note(Happening::Acknowledged { event });
    world.gateway = gateway_of(&rest, &world, &hosts);
    rest.invoke(world.finish()).await;

    let is_to_bot =
        |happening: &&Happening| matches!(happening, Happening::Started { route, .. } if route.1 == targets[1]);
    let sent = lock(&chaos).history.iter().filter(is_to_bot).count();
    let broken = judge(&world, &chaos).await.broken;
    assert!(broken.is_empty() && sent <= 1, "{fault:?} after {calls} calls: sent {sent} times, and broke {broken:?}");
    Some((world.states("slack", "Ev1").await[1], sent))
}

#[test]
fn handler_gets_a_command_at_most_once_and_its_delivery_ends_visibly_wherever_intake_stops() {
    let mut endings = BTreeSet::new();
    for fault in [Fault::CrashBefore, Fault::CrashAfter, Fault::StallBefore, Fault::StallAfter] {
        let run = |calls: u32| {
            in_virtual_time(calls.into(), tokio::task::unconstrained(post_with_fault(calls.into(), calls, fault)))
        };
        let found: Vec<_> = (0..20).map_while(run).collect();
        // The event, the lane, the claim, the message, the request and the result.
        assert!((6..20).contains(&found.len()), "{fault:?}: {found:?}");
        endings.extend(found);
    }
    assert_eq!(endings, [("dead", 0), ("dead", 1), ("delivered", 1)].into());
}
