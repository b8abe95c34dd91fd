//! One run: traffic under faults, then calm until the gateway has nothing left to do, and then the checks.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use hookhaven_gateway::delivery::dead_letters::tidy_dead_letters;
use hookhaven_gateway::{Adapters, Handlers};
use hookhaven_local::Gateway;
use hookhaven_model::text::digest;
use hookhaven_model::{Lane, Target};
use hookhaven_tests::{TURN, World, in_virtual_time, lock, minutes, seconds};
use tokio::time::sleep;

use crate::checks::Checks;
use crate::faults::{Chaos, Instance};
use crate::operator::operate_forever;
use crate::scripts::BlockingEngine;
use crate::secrets::SourceSecrets;
use crate::services::gateway_of;
use crate::traffic::{DESTINATIONS, Plan, TENANT};

const INTAKES: usize = 8;
const PROCESSORS: usize = 8;
/// Two, since a sweep that stalls overlaps the next.
const SWEEPERS: u64 = 2;
/// How long the gateway gets to finish once the faults have stopped.
const CALM: Duration = minutes(180);

pub struct Outcome {
    /// Each rule that was broken, with its cases.
    pub broken: BTreeMap<&'static str, Vec<String>>,
    pub counts: BTreeMap<String, u64>,
    /// A digest of all that happened.
    pub fingerprint: String,
}

pub fn simulate(config: &str, seed: u64, events: u64) -> Outcome {
    in_virtual_time(seed, tokio::task::unconstrained(run(config, seed, events)))
}

async fn run(config: &str, seed: u64, events: u64) -> Outcome {
    let world = World::new(config).await;
    let chaos = Chaos::new(seed, world.gateway.clock.clone());
    let mut hosts: HashMap<_, _> =
        DESTINATIONS.map(|name| (name.to_owned(), Target::Destination(name.to_owned()))).into();
    let mut endpoints = Vec::new();
    for host in ["one.example.com", "two.example.com"] {
        endpoints.push(Target::Endpoint(world.add_endpoint(TENANT, host).await.endpoint.id));
        hosts.extend(endpoints.last().map(|target| (host.to_owned(), target.clone())));
    }
    let instance = || {
        let instance = Instance::new(&chaos);
        (gateway_of(&instance, &world, &hosts), instance)
    };
    let plan = Plan::new(&mut lock(&chaos).random, events, &endpoints);
    let secrets = SourceSecrets::new(&chaos, &world).await;
    let (world, plan, secrets) = (&world, &plan, &secrets);

    let senders = join_all(
        (0..INTAKES).map(|_| instance()).map(async |(gateway, own)| plan.send_all(&own, &gateway, secrets).await),
    );
    let processors = join_all((0..PROCESSORS).map(|_| process_forever(instance(), world)));
    let sweepers = join_all((0..SWEEPERS).map(|place| sweep_forever(instance(), secrets, place)));
    let (gateway, operator) = instance();
    let records = async {
        tokio::select! {
            biased;
            _ = senders => {}
            () = operate_forever(&operator, &gateway, world) => {}
            () = secrets.disturb_forever() => {}
        }
        secrets.restore();
        // Faults go on through the first retries.
        sleep(minutes(2)).await;
        lock(&chaos).is_on = false;
        // By then, a pause that lands late has landed. Breakers are left to close by themselves.
        sleep(minutes(3)).await;
        for name in DESTINATIONS {
            if world.gateway.table.get_or(Lane::new(name)).await.unwrap().paused.is_some() {
                world.resume(name).await;
            }
        }
        for _ in 0..CALM.as_secs() / 300 {
            sleep(minutes(5)).await;
            if lock(&chaos).unfinished.is_empty() && world.queue.bodies().is_empty() {
                break;
            }
        }
    };
    tokio::select! { biased; () = records => {}, _ = processors => {}, _ = sweepers => {} }
    judge(world, &chaos).await
}

/// Checks the history of a run that has come to rest.
pub async fn judge(world: &World, chaos: &Mutex<Chaos>) -> Outcome {
    // Letters that a failed sweep left hidden come back, and are tidied.
    sleep(minutes(11)).await;
    tidy_dead_letters(&world.gateway.context(), &*world.gateway.dead_letters, world.now() + minutes(1)).await.unwrap();

    let history = std::mem::take(&mut lock(chaos).history);
    if let Some(file) = std::env::var_os("SIMULATION_HISTORY") {
        std::fs::write(file, String::from_iter(history.iter().map(|happening| format!("{happening:?}\n")))).unwrap();
    }
    let mut checks = Checks::default();
    history.iter().for_each(|happening| checks.follow(happening));
    let unfinished = std::mem::take(&mut lock(chaos).unfinished);
    checks.conclude(world, unfinished).await;
    let fingerprint = digest(history.iter().map(|happening| format!("{happening:?}")));
    Outcome { broken: checks.verdicts.broken, counts: checks.verdicts.counts, fingerprint }
}

async fn process_forever((gateway, instance): (Gateway, Arc<Instance>), world: &World) {
    let processor =
        gateway.processor(Adapters { aws: None, scripts: Some(Arc::new(BlockingEngine)), handlers: Handlers::new() });
    loop {
        let batch = world.queue.take(instance.draw(1..11) as usize);
        if batch.is_empty() {
            sleep(Duration::from_millis(instance.draw(100..2000))).await;
            continue;
        }
        let settled = instance.invoke(processor.process(&World::incoming(&batch), gateway.clock.now() + TURN)).await;
        let unsettled = vec![false; batch.len()];
        world.hand_back(batch, settled.unwrap_or(unsettled));
    }
}

async fn sweep_forever((gateway, instance): (Gateway, Arc<Instance>), secrets: &SourceSecrets, place: u64) {
    let gateway = Gateway { secrets: secrets.store.instance(&gateway.clock), ..gateway };
    sleep(minutes(place)).await;
    loop {
        instance.invoke(gateway.sweeper().sweep(gateway.clock.now() + seconds(55))).await;
        sleep(minutes(SWEEPERS)).await;
    }
}
