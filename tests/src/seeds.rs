//! A test's randomness follows from a seed, so that it passes or fails the same way each time.

use std::cell::Cell;

use hookhaven_model::random;
use hookhaven_vendors::{Secret, standard};

thread_local! {
    static IS_SEEDED: Cell<bool> = const { Cell::new(false) };
}

/// Makes this thread's tokens, secrets and jitter follow from `seed`.
pub fn reseed(seed: u64) {
    IS_SEEDED.set(true);
    random::reseed(seed);
    // The SDK's jitter.
    fastrand::seed(seed);
}

/// Runs `work` on this thread in paused time, with all of the gateway's randomness following from `seed`.
pub fn in_virtual_time<T>(seed: u64, work: impl Future<Output = T>) -> T {
    reseed(seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(work)
}

/// Gives a seed to a test that has chosen none.
pub(crate) fn ensure_seeded() {
    if !IS_SEEDED.get() {
        reseed(0);
    }
}

pub(crate) fn new_secret() -> Secret {
    standard::secret_from(random::draw())
}
