//! Promise 6: whatever some destinations and tenants do, the others' first attempts start within one attempt timeout.
//!
//! Each seed draws the bad neighbours and their backlogs, and runs them in the simulated account while calls to the table
//! fail. No worker crashes here, since the deliveries in its hands would wait for their leases whatever the neighbours did.

use std::collections::HashMap;
use std::time::Duration;

use hookhaven_tests::cloud::{Cloud, Limits, at_rate};
use hookhaven_tests::{Fault, Response, World, seconds};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::Instant;

const TIMEOUT: Duration = seconds(10);
/// A burst can take every processor before it is known to be slow. Those must then record their attempts first.
const RECORDING: Duration = Duration::from_millis(500);
/// Few, so that a backlog of hundreds would keep them busy for a minute.
const PROCESSORS: usize = 5;
const TABLE_FAULTS: f64 = 0.01;
const BYSTANDER: &str = "bystander";
const NEIGHBOURS: [&str; 2] = ["first", "second"];
/// What a neighbour's destination can have in its config.
const SETTINGS: [&str; 6] = ["", "", "", "rate = '5/s'", "concurrency = 2", "breaker = false"];

/// How a neighbour answers.
#[derive(Debug, Clone, Copy)]
enum Behaviour {
    Slow,
    Hanging,
    /// One request in five hangs, which is too few for a breaker.
    SometimesHanging,
    SlowlyFailing,
    Throttling,
}

impl Behaviour {
    const ALL: [Self; 5] = [Self::Slow, Self::Hanging, Self::SometimesHanging, Self::SlowlyFailing, Self::Throttling];

    fn answer(self, random: &mut StdRng) -> Response {
        let slowly = Duration::from_millis(random.random_range(3_000..9_900));
        match self {
            Self::Slow => Response::status(200).after(slowly),
            Self::SometimesHanging if random.random_bool(0.8) => Response::status(200),
            Self::Hanging | Self::SometimesHanging => Response::hang(),
            Self::SlowlyFailing => Response::status(500).after(slowly),
            Self::Throttling => Response::status(429).header("retry-after", "1").after(seconds(1)),
        }
    }
}

/// Each name has a destination that takes the type of that name, from the one source, and a tenant with one endpoint.
async fn world(random: &mut StdRng) -> World {
    let mut config = "[sources.stripe]\nvendor = 'stripe'\nsecrets = ['secret:stripe']\n".to_owned();
    config += &format!("[outbound]\ntimeout = '{TIMEOUT:?}'\n");
    let names = NEIGHBOURS.into_iter().chain([BYSTANDER]);
    for name in names.clone() {
        let more = SETTINGS.choose(random).filter(|_| name != BYSTANDER).unwrap_or(&"");
        config += &format!("[destinations.{name}]\nurl = 'https://{name}/'\nsecrets = ['secret:app']\n");
        config += &format!("types = ['{name}']\n{more}\n");
    }
    let world = World::new(&config).await;
    for name in names {
        world.add_endpoint(name, &format!("{name}.example.com")).await;
    }
    world
}

/// The bystander's events and messages that waited too long, with the neighbours that they waited for.
pub async fn held_up(seed: u64) -> Vec<String> {
    let mut random = StdRng::seed_from_u64(seed);
    let world = world(&mut random).await;
    let mut behaviours = HashMap::new();
    for name in NEIGHBOURS {
        let is_tenant = random.random();
        for id in (0..random.random_range(100..250)).map(|number| format!("{name}_{number}")) {
            match is_tenant {
                true => _ = world.publish(name, &id, "note").await,
                false => world.send("stripe", &id, name).await,
            }
        }
        let host = if is_tenant { format!("{name}.example.com") } else { name.to_owned() };
        behaviours.insert(host, *Behaviour::ALL.choose(&mut random).unwrap());
    }
    let neighbours = format!("{behaviours:?}");
    world
        .network
        .answer(move |seen| behaviours.get(seen.host()).map_or(Response::status(200), |it| it.answer(&mut random)));
    let mut random = StdRng::seed_from_u64(seed);
    world.table.sabotage(move |_| {
        let faults = [Fault::ErrorBefore, Fault::ErrorAfter, Fault::Throttle, Fault::Stall(Duration::from_millis(300))];
        faults.choose(&mut random).copied().filter(|_| random.random_bool(TABLE_FAULTS))
    });

    let cloud =
        Cloud::start(world, Limits { processors: PROCESSORS, senders: PROCESSORS, seed, ..Limits::default() }).await;
    let send = async |number: usize| {
        let id = format!("{BYSTANDER}_{number}");
        match number % 2 {
            0 => assert_eq!(cloud.send("stripe", &id, BYSTANDER).await, 200),
            _ => assert!(cloud.publish(BYSTANDER, &id, "note").await),
        }
        (id, Instant::now())
    };
    let accepted = at_rate(1.0, 30, send).await;
    tokio::time::sleep(TIMEOUT).await;
    cloud.world.table.heal();

    let seen = cloud.world.network.seen();
    let late = |(id, at): (String, Instant)| {
        let quoted = format!("\"{id}\"");
        let first = seen.iter().find(|seen| String::from_utf8_lossy(&seen.call.body).contains(&quoted));
        let wait = first.map_or_else(Instant::now, |first| first.at) - at;
        (first.is_none() || wait > TIMEOUT + RECORDING).then(|| format!("{id} waited {wait:?} for {neighbours}"))
    };
    accepted.into_iter().filter_map(late).collect()
}
