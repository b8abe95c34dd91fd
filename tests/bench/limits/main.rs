//! Runs the gateway in the simulated account, and prints one row for each case: its name, target, result and verdict,
//! with tabs between them. Arguments choose cases by name. Time is virtual, so the machine and the build change no figure.

mod fairness;
mod setup;
mod throughput;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use hookhaven_tests::in_virtual_time;

use setup::Row;

type Case = fn() -> LocalBoxFuture<'static, Vec<Row>>;

const CASES: [(&str, Case); 8] = [
    ("events", || throughput::events().boxed_local()),
    ("rate", || throughput::rate().boxed_local()),
    ("held", || throughput::held().boxed_local()),
    ("retries", || throughput::retries().boxed_local()),
    ("destinations", || fairness::destinations().boxed_local()),
    ("tenants", || fairness::tenants().boxed_local()),
    ("alone", || fairness::alone().boxed_local()),
    ("small", || fairness::small_account().boxed_local()),
];

fn main() {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let known = CASES.map(|(name, _)| name);
    assert!(names.iter().all(|name| known.contains(&name.as_str())), "the cases are {}", known.join(", "));
    let chosen = CASES.into_iter().filter(|(name, _)| names.is_empty() || names.iter().any(|given| given == name));
    let threads: Vec<_> = chosen.map(|(_, case)| std::thread::spawn(move || in_virtual_time(0, case()))).collect();
    for Row { case, target, result, is_met } in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
        println!("{case}\t{target}\t{result}\t{is_met}");
    }
}
