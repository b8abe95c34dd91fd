//! What can go wrong with a call, and the function instance that it goes wrong for.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookhaven_services::clock::Clock;
use hookhaven_tests::cloud::ItemKey;
use hookhaven_tests::{TURN, lock, seconds};
use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::history::{Happening, Invocation};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    ErrorBefore,
    ErrorAfter,
    CrashBefore,
    CrashAfter,
    /// The whole invocation freezes until its leases have passed, and then runs on.
    StallBefore,
    StallAfter,
    Throttle,
    /// The caller gets an error, and the call takes effect some time later.
    LateEffect,
    StaleIndex,
    MessageLost,
    MessageDoubled,
    MessageDelayed,
    MessageRedriven,
    SecretThrottled,
    SecretError,
    SecretStalled,
    SecretWrong,
    SecretUnset,
    SecretRotated,
}

/// The faults of any call. The common ones are listed more than once.
const OF_CALLS: [Fault; 14] = {
    use Fault::*;
    [
        ErrorBefore,
        ErrorBefore,
        ErrorAfter,
        ErrorAfter,
        ErrorAfter,
        ErrorAfter,
        Throttle,
        Throttle,
        LateEffect,
        LateEffect,
        CrashBefore,
        CrashAfter,
        StallBefore,
        StallAfter,
    ]
};

/// The run's random generator and its history, which every instance shares.
pub struct Chaos {
    pub random: StdRng,
    pub is_on: bool,
    pub history: Vec<Happening>,
    /// The keys of the events and deliveries that are pending, and of the authentic requests that are kept as refused.
    pub unfinished: BTreeSet<ItemKey>,
    /// The invocations of intake that got an authentic request.
    pub authentic: BTreeSet<Invocation>,
    pub invocations: Invocation,
    clock: Clock,
}

impl Chaos {
    pub fn new(seed: u64, clock: Clock) -> Arc<Mutex<Self>> {
        let random = StdRng::seed_from_u64(seed);
        Arc::new(Mutex::new(Self {
            random,
            is_on: true,
            history: Vec::new(),
            unfinished: BTreeSet::new(),
            authentic: BTreeSet::new(),
            invocations: 0,
            clock,
        }))
    }
}

/// Why a caller got no answer.
pub enum Failure {
    Error,
    Throttled,
}

#[derive(Default)]
struct InvocationState {
    invocation: Invocation,
    /// A crash or a stall that has struck, and that [`Instance::invoke`] has yet to carry out.
    halt: Option<Halt>,
    has_stalled: bool,
    /// How many more calls fail, so that some outages outlast the SDK's retries.
    outage: u32,
}

#[derive(Clone, Copy)]
enum Halt {
    Crash,
    Stall,
}

/// One instance of a function. It runs one invocation at a time.
pub struct Instance {
    pub chaos: Arc<Mutex<Chaos>>,
    state: Mutex<InvocationState>,
    halted: Notify,
    /// A fault that is sure to strike, after so many more calls.
    pub planned: Mutex<Option<(u32, Fault)>>,
}

impl Instance {
    pub fn new(chaos: &Arc<Mutex<Chaos>>) -> Arc<Self> {
        Arc::new(Self {
            chaos: chaos.clone(),
            state: Mutex::default(),
            halted: Notify::new(),
            planned: Mutex::default(),
        })
    }

    /// The result of one invocation, unless it crashes.
    pub async fn invoke<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        lock(&self.chaos).invocations += 1;
        *lock(&self.state) =
            InvocationState { invocation: lock(&self.chaos).invocations, ..InvocationState::default() };
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                () = self.halted.notified() => {}
                result = &mut work => return Some(result),
            }
            let halt = lock(&self.state).halt;
            let Some(halt) = halt else { continue };
            self.note(Happening::Halted { by: self.invocation() });
            match halt {
                Halt::Crash => return None,
                Halt::Stall => sleep(TURN + seconds(self.draw(15..150))).await,
            }
            let mut state = lock(&self.state);
            (state.halt, state.has_stalled) = (None, true);
        }
    }

    pub fn invocation(&self) -> Invocation {
        lock(&self.state).invocation
    }

    /// The true time.
    pub fn now(&self) -> Timestamp {
        lock(&self.chaos).clock.now()
    }

    pub fn note(&self, happening: Happening) {
        lock(&self.chaos).history.push(happening);
    }

    pub fn draw(&self, range: std::ops::Range<u64>) -> u64 {
        lock(&self.chaos).random.random_range(range)
    }

    /// With the chance `rate`, one of `faults`, which is then on record.
    pub fn strike(&self, rate: f64, faults: &[Fault]) -> Option<Fault> {
        let by = self.invocation();
        let mut chaos = lock(&self.chaos);
        let fault = *faults.choose(&mut chaos.random)?;
        (chaos.is_on && chaos.random.random_bool(rate)).then(|| {
            chaos.history.push(Happening::Injected { by, fault });
            fault
        })
    }

    /// One call to a service, which takes a few milliseconds and goes wrong with the chance `rate`.
    pub async fn call<T: 'static>(&self, rate: f64, effect: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
        self.pass_time(self.draw(1..8)).await;
        let fault = self.next_fault(rate);
        match fault {
            Some(Fault::ErrorBefore) => return Err(Failure::Error),
            Some(Fault::Throttle) => return Err(Failure::Throttled),
            Some(Fault::CrashBefore) => self.halt(Halt::Crash).await,
            Some(Fault::StallBefore) => self.halt(Halt::Stall).await,
            Some(Fault::LateEffect) => {
                let delay = Duration::from_millis(1 << self.draw(3..18));
                tokio::spawn(async move {
                    sleep(delay).await;
                    effect();
                });
                return Err(Failure::Error);
            }
            _ => {}
        }
        let result = effect();
        match fault {
            Some(Fault::ErrorAfter) => return Err(Failure::Error),
            Some(Fault::CrashAfter) => self.halt(Halt::Crash).await,
            Some(Fault::StallAfter) => self.halt(Halt::Stall).await,
            _ => {}
        }
        self.pass_time(self.draw(1..8)).await;
        Ok(result)
    }

    /// After a stall no time passes, or the invocation's own deadline would end it before it could do any harm.
    pub async fn pass_time(&self, milliseconds: u64) {
        if !lock(&self.state).has_stalled {
            sleep(Duration::from_millis(milliseconds)).await;
        }
        self.wait_out_halt().await;
    }

    fn next_fault(&self, rate: f64) -> Option<Fault> {
        let planned = lock(&self.planned).take();
        if let Some((0, fault)) = planned {
            self.note(Happening::Injected { by: self.invocation(), fault });
            return Some(fault);
        }
        *lock(&self.planned) = planned.map(|(calls, fault)| (calls - 1, fault));
        if lock(&self.state).outage > 0 {
            lock(&self.state).outage -= 1;
            return self.strike(1.0, &[Fault::ErrorBefore, Fault::Throttle]);
        }
        let fault = self.strike(rate, &OF_CALLS)?;
        if self.draw(0..5) == 0 {
            lock(&self.state).outage = 3;
        }
        Some(fault)
    }

    async fn halt(&self, halt: Halt) {
        lock(&self.state).halt = Some(halt);
        self.halted.notify_one();
        self.wait_out_halt().await;
    }

    async fn wait_out_halt(&self) {
        while lock(&self.state).halt.is_some() {
            tokio::task::yield_now().await;
        }
    }
}
