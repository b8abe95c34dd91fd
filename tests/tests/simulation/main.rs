//! A seeded simulation: the real intake, processor, sweeper, replay and outbound code, under faults, in virtual time.
//!
//! One seed gives one run. `SIMULATION_SEEDS` is a seed or a range such as `0..50`, and `SIMULATION_EVENTS` is the size
//! of each run. `SIMULATION_HISTORY` names a file that gets all that happened in the last run, a line for each thing.

mod checks;
mod commands;
mod content;
mod faults;
mod history;
mod limits;
mod neighbours;
mod operator;
mod replies;
mod run;
mod scripts;
mod secrets;
mod services;
mod traffic;
mod verdicts;

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;
use std::sync::Mutex;

use hookhaven_tests::{in_virtual_time, lock};

use crate::traffic::CONFIG;

fn seeds() -> Range<u64> {
    let text = env::var("SIMULATION_SEEDS").unwrap_or("0..8".into());
    let number =
        |text: &str| text.trim().parse::<u64>().expect("SIMULATION_SEEDS is a number, or a range such as 0..50");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

#[test]
fn promises_hold_under_faults() {
    let events = env::var("SIMULATION_EVENTS").map_or(250, |text| text.parse().expect("SIMULATION_EVENTS is a number"));
    let (seeds, totals, broken) = (Mutex::new(seeds()), Mutex::new(BTreeMap::new()), Mutex::new(Vec::new()));
    let next = || lock(&seeds).next();
    let work = || {
        for seed in std::iter::from_fn(next) {
            let outcome = std::panic::catch_unwind(|| run::simulate(CONFIG, seed, events));
            let outcome = outcome.unwrap_or_else(|_| panic!("seed {seed} panicked"));
            outcome.counts.into_iter().for_each(|(name, count)| *lock(&totals).entry(name).or_insert(0) += count);
            lock(&broken).extend(outcome.broken.into_iter().map(|(rule, cases)| {
                format!(
                    "SIMULATION_SEEDS={seed} SIMULATION_EVENTS={events}: {rule}: {} times, as in {}",
                    cases.len(),
                    cases[0]
                )
            }));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    lock(&totals).iter().for_each(|(name, count)| println!("{count:>9} {name}"));
    assert!(lock(&broken).is_empty(), "{}", lock(&broken).join("\n"));

    // A gateway that refused or dead-lettered everything would break no rule.
    let (totals, planned) = (lock(&totals), events * self::seeds().count() as u64);
    let recovered = totals.get("events refused and kept").unwrap_or(&0);
    assert!(
        totals["events acknowledged"] > planned / 2 && totals["events acknowledged"] + recovered > planned * 9 / 10
    );
    assert!(totals["deliveries delivered"] > planned * 3 / 4);
    assert!(totals["faults"] > planned / 10);
    // A single short seed may lack one of these.
    for name in ["duplicates by content", "erasures", "cancellations", "retries brought forward by the operator"] {
        assert!(planned < 1_000 || totals.contains_key(name), "there were no {name}");
    }
}

#[test]
fn nobody_holds_up_anybody_else() {
    for seed in seeds() {
        let late = in_virtual_time(seed, neighbours::held_up(seed));
        assert!(late.is_empty(), "SIMULATION_SEEDS={seed}: promise 6: {}", late.join("\n"));
    }
}

#[test]
fn losses_are_noticed_when_refused_requests_are_not_kept() {
    let config = CONFIG.replace("\nvendor =", "\nkeep_refused = false\nvendor =");
    let broken: Vec<_> = run::simulate(&config, 0, 100).broken.into_keys().collect();
    assert_eq!(broken, [checks::REFUSED_IS_DELIVERED]);
}

#[test]
fn one_seed_gives_one_run() {
    let [first, again, other] = [1, 1, 2].map(|seed| run::simulate(CONFIG, seed, 30).fingerprint);
    assert_eq!(first, again);
    assert_ne!(first, other);
}
