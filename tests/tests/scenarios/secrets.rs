//! Secrets in AWS: the cache, the batches, and a store that throttles or fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::future::join_all;
use hookhaven_config::SecretRef;
use hookhaven_gateway::inbound::intake::{Intake, REPLY_WITHIN};
use hookhaven_local::Gateway;
use hookhaven_services::clock::Clock;
use hookhaven_services::secrets::{LOCAL_ENCRYPTION_KEY, Lookup, SecretError, Secrets};
use hookhaven_tests::{FakeSecretStore, Fault, World, clock, minutes, seconds};
use hookhaven_vendors::{Sample, Secret};
use jiff::Timestamp;
use tokio::time::sleep;

use crate::setup::{destination, event_ids, sent_ids, source};

fn stored(name: &str) -> SecretRef {
    SecretRef::Stored(name.into())
}

fn text(lookup: &Lookup) -> &str {
    lookup.as_ref().unwrap().expose()
}

/// A store in which `secret:a` is "old", and an instance that has not read it yet.
fn cold() -> (FakeSecretStore, Arc<Secrets>) {
    let store = FakeSecretStore::default();
    store.set("a", "old");
    let secrets = store.instance(&clock(Timestamp::UNIX_EPOCH));
    (store, secrets)
}

#[tokio::test(start_paused = true)]
async fn throttled_read_is_repeated_until_it_is_answered() {
    for reference in [stored("a"), SecretRef::SecretsManager("a".into())] {
        let (store, secrets) = cold();
        let mut throttles = std::iter::repeat_n(Fault::Throttle, 8);
        store.sabotage(move || throttles.next());
        assert_eq!(text(&secrets.get(&reference).await), "old");
        assert_eq!(store.calls(), 9);
    }
}

#[tokio::test(start_paused = true)]
async fn failure_names_its_cause_and_is_not_cached() {
    let faults =
        [(Fault::Throttle, "Throttling"), (Fault::ErrorBefore, "Internal"), (Fault::Stall(minutes(1)), "time")];
    for (fault, cause) in faults {
        let (store, secrets) = cold();
        store.sabotage(move || Some(fault));
        let error = secrets.get(&stored("a")).await.unwrap_err();
        assert!(matches!(&error, SecretError::Unreachable(_, said) if said.to_string().contains(cause)), "{error}");
        store.sabotage(|| None);
        assert_eq!(text(&secrets.get(&stored("a")).await), "old");
    }
}

#[tokio::test(start_paused = true)]
async fn secrets_are_read_ten_to_a_call_and_callers_share_the_calls() {
    let (store, secrets) = cold();
    let names: Vec<_> = (0..25).map(|number| format!("s{number}")).collect();
    names.iter().skip(1).for_each(|name| store.set(name, name));
    let references: Vec<_> = names.iter().map(|name| stored(name)).collect();
    for lookups in join_all((0..5).map(|_| secrets.get_each(&references))).await {
        assert!(lookups[0].as_ref().is_err_and(SecretError::is_unset));
        assert_eq!(lookups[1..].iter().map(text).collect::<Vec<_>>(), names[1..]);
    }
    assert_eq!(store.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn secret_that_the_role_may_not_read_does_not_take_its_batch_with_it_or_cost_a_call_each_time() {
    let (store, secrets) = cold();
    store.deny("b");
    for _ in 0..10 {
        let lookups = secrets.get_each(&[stored("a"), stored("b")]).await;
        assert_eq!(text(&lookups[0]), "old");
        assert!(lookups[1].as_ref().unwrap_err().to_string().contains("AccessDenied"));
    }
    assert_eq!(store.calls(), 3);
}

#[tokio::test(start_paused = true)]
async fn cache_expires_by_the_wall_clock_while_the_instance_is_frozen() {
    let (store, _) = cold();
    let wall = Arc::new(AtomicU64::new(0));
    let shown = wall.clone();
    let secrets = store.instance(&Clock::new(move || Timestamp::UNIX_EPOCH + seconds(shown.load(Ordering::Relaxed))));
    assert_eq!(text(&secrets.get(&stored("a")).await), "old");
    store.set("a", "new");
    for (second, expected) in [(59, "old"), (60, "new")] {
        wall.store(second, Ordering::Relaxed);
        assert_eq!(text(&secrets.get(&stored("a")).await), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn refresh_finds_a_rotated_secret_and_reads_at_most_every_five_seconds() {
    let (store, secrets) = cold();
    secrets.get(&stored("a")).await.unwrap();
    store.set("a", "new");
    for (expected, calls) in [("old", 1), ("new", 2)] {
        for _ in 0..50 {
            assert_eq!(text(&secrets.refresh(&[stored("a")]).await[0]), expected);
        }
        assert_eq!(store.calls(), calls);
        sleep(seconds(5)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn last_value_serves_through_an_outage_but_not_after_a_deletion() {
    let (store, secrets) = cold();
    secrets.get(&stored("a")).await.unwrap();
    store.sabotage(|| Some(Fault::Throttle));
    sleep(minutes(10)).await;
    assert_eq!(text(&secrets.get(&stored("a")).await), "old");

    store.sabotage(|| None);
    store.delete("a");
    sleep(seconds(5)).await;
    assert!(secrets.get(&stored("a")).await.is_err_and(|error| error.is_unset()));
}

/// GitHub, which never retries, with its secret "old" in a store that every function reads.
async fn github() -> (World, FakeSecretStore) {
    let mut world = World::new(&(source("github", "") + &destination("app", ""))).await;
    let store = FakeSecretStore::default();
    store.set("github", "old");
    for name in ["app", LOCAL_ENCRYPTION_KEY] {
        store.set(name, world.secret(name).await.expose());
    }
    world.gateway.secrets = store.instance(&world.gateway.clock);
    (world, store)
}

async fn cold_start(world: &World, store: &FakeSecretStore) -> Intake {
    let gateway = Gateway { secrets: store.instance(&world.gateway.clock), ..world.gateway.clone() };
    let intake = gateway.intake(REPLY_WITHIN);
    intake.warm_up().await;
    intake
}

async fn post(world: &World, intake: &Intake, secret: &str, number: u64) -> u16 {
    let sample = Sample { id: &format!("evt_{number}"), event_type: Some("push"), body: None, now: world.now() };
    let signed =
        world.gateway.config.sources["github"].verifier.sample(&Secret::new(secret).unwrap(), &sample).unwrap();
    world.post_to(intake, "github", &signed).await.status
}

#[tokio::test(start_paused = true)]
async fn two_hundred_cold_starts_in_a_second_against_forty_reads_a_second_lose_no_event() {
    let (world, store) = github().await;
    let latency = Duration::from_millis(10);
    store.limit(40, latency);
    world.table.sabotage(move |_| Some(Fault::Stall(latency)));
    let start = async |number| {
        sleep(Duration::from_millis(5 * number)).await;
        post(&world, &cold_start(&world, &store).await, "old", number).await
    };
    let statuses = join_all((0..200).map(start)).await;
    let count = |status| statuses.iter().filter(|&&found| found == status).count();
    // In the two seconds that intake waits, the quota serves at least 80 and cannot serve all.
    assert!((80..200).contains(&count(200)) && count(200) + count(503) == 200, "{statuses:?}");

    world.run_for(minutes(2)).await;
    assert_eq!(event_ids(&world.network.seen()), sent_ids(200));
}

#[tokio::test(start_paused = true)]
async fn intake_outlasts_three_throttles_and_takes_the_next_event_straight_after_an_outage() {
    let (world, store) = github().await;
    store.sabotage(|| Some(Fault::Throttle));
    let intake = cold_start(&world, &store).await;
    assert_eq!(post(&world, &intake, "old", 0).await, 503);
    let mut throttles = std::iter::repeat_n(Fault::Throttle, 3);
    store.sabotage(move || throttles.next());
    assert_eq!(post(&world, &intake, "old", 1).await, 200);
}

#[tokio::test(start_paused = true)]
async fn rotated_secret_loses_no_event_while_intake_has_the_old_one_cached() {
    let (world, store) = github().await;
    let intake = cold_start(&world, &store).await;
    assert_eq!(post(&world, &intake, "old", 0).await, 200);
    store.set("github", "new");
    assert_eq!(post(&world, &intake, "new", 1).await, 401);
    sleep(seconds(5)).await;
    assert_eq!(post(&world, &intake, "new", 2).await, 200);

    world.run_for(minutes(2)).await;
    assert_eq!(event_ids(&world.network.seen()), sent_ids(3));
}

#[tokio::test(start_paused = true)]
async fn cold_intake_reads_its_sources_secrets_in_one_call() {
    let (mut world, store) = github().await;
    let others = ["stripe", "shopify", "slack"];
    others.iter().for_each(|name| store.set(name, name));
    let sources: String = others.into_iter().chain(["github"]).map(|vendor| source(vendor, "")).collect();
    world.deploy(&(sources + &destination("app", ""))).await;
    let before = store.calls();
    let intake = cold_start(&world, &store).await;
    assert_eq!((post(&world, &intake, "old", 0).await, store.calls() - before), (200, 1));
}
