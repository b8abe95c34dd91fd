//! The rules that every run must keep, judged from its history and from what it left behind.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use hookhaven_model::{Delivery, Message, State, Target, WebhookId};
use hookhaven_services::store::{Key, Listing, Search};
use hookhaven_tests::World;
use hookhaven_tests::cloud::ItemKey;
use jiff::Timestamp;

use crate::commands::Commands;
use crate::content::Contents;
use crate::faults::Fault;
use crate::history::{Happening, Invocation, Route, resource_of, route_of};
use crate::verdicts::Verdicts;

pub const REFUSED_IS_DELIVERED: &str = "an authentic request that was refused is delivered all the same";

/// What senders and receivers saw of one event.
#[derive(Default)]
struct EventRecords {
    targets: Vec<Target>,
    /// The bodies that were posted up to the first acknowledgement. One of them is the event's.
    bodies: Vec<Bytes>,
    is_acknowledged: bool,
    /// The invocations that it was posted to.
    posts: Vec<Invocation>,
    delivered_body: Option<Bytes>,
}

/// What is known of one attempt, from its claim on.
struct Claim {
    by: Invocation,
    revision: String,
    generation: u32,
    is_started: bool,
    is_ended: bool,
    is_taken: bool,
    /// Whether its answer was lost, or its worker crashed or stalled before recording it.
    was_struck: bool,
}

#[derive(Default)]
pub struct Checks {
    pub verdicts: Verdicts,
    commands: Commands,
    contents: Contents,
    events: BTreeMap<WebhookId, EventRecords>,
    stored: BTreeMap<Route, Delivery>,
    claims: BTreeMap<(Route, u32), Claim>,
    started_by: BTreeMap<Invocation, Vec<(Route, u32)>>,
    halted: BTreeSet<Invocation>,
    /// The invocations that crashed, stalled, or met a fault of the table, a queue or the bucket.
    struck: BTreeSet<Invocation>,
    kept: BTreeSet<Invocation>,
    forged: BTreeSet<Bytes>,
    answered: BTreeSet<String>,
    letters: BTreeSet<(Route, u32)>,
    replays_asked: BTreeMap<Route, u32>,
    /// The latest attempt at each resource of the ordered destination, and its version.
    resources: BTreeMap<u64, ((Route, u32), u64)>,
    /// The keys and versions of attempts that are on record and never left. The gateway cannot know that they did not.
    claimed_only: BTreeSet<(u64, u64)>,
}

impl Checks {
    pub fn follow(&mut self, happening: &Happening) {
        self.commands.follow(happening, &mut self.verdicts);
        self.contents.follow(happening, &mut self.verdicts);
        match happening {
            Happening::Posted { by, event, body, targets } => {
                let records = self.events.entry(event.clone()).or_default();
                records.targets.clone_from(targets);
                records.posts.push(*by);
                records.bodies.extend(Some(body.clone()).filter(|_| !records.is_acknowledged));
            }
            Happening::Acknowledged { event } => self.events.entry(event.clone()).or_default().is_acknowledged = true,
            Happening::Kept { by } => _ = self.kept.insert(*by),
            Happening::Forged { body } => {
                self.verdicts.count("forged requests");
                self.forged.insert(body.clone());
            }
            Happening::Injected { by, fault } => self.injected(*by, *fault),
            Happening::Halted { by } => self.halt(*by),
            Happening::Written { by, revision, delivery, .. } => self.written(*by, revision, delivery),
            Happening::Answered { revision } => _ = self.answered.insert(revision.clone()),
            Happening::Started { by, route, attempt, body } => {
                self.started(*by, &(route.clone(), *attempt), body);
                if route.1.name() == "ordered" {
                    self.ordered(resource_of(body), (route.clone(), *attempt));
                }
            }
            Happening::Taken { route, attempt } => self.update(route, *attempt, |claim| claim.is_taken = true),
            Happening::Ended { route, attempt, is_answered } => self.update(route, *attempt, |claim| {
                claim.is_ended = true;
                claim.was_struck |= !is_answered;
            }),
            Happening::Lettered { route, generation } => _ = self.letters.insert((route.clone(), *generation)),
            Happening::ReplayAsked { route } => *self.replays_asked.entry(route.clone()).or_default() += 1,
            Happening::Erased { .. }
            | Happening::Commanded { .. }
            | Happening::Confirmed { .. }
            | Happening::RetryAllAsked { .. } => {}
        }
    }

    fn update(&mut self, route: &Route, attempt: u32, change: impl FnOnce(&mut Claim)) {
        self.claims.get_mut(&(route.clone(), attempt)).map(change);
    }

    fn injected(&mut self, by: Invocation, fault: Fault) {
        self.verdicts.count("faults");
        self.verdicts.count(format!("faults: {fault:?}"));
        // A fault of the secrets is on record as nobody's, so it excuses nothing.
        self.struck.insert(by);
    }

    fn halt(&mut self, by: Invocation) {
        self.halted.insert(by);
        for (route, attempt) in self.started_by.get(&by).cloned().unwrap_or_default() {
            // Once its result is in the table, nothing that befalls its worker explains another attempt.
            let attempts = self.stored.get(&route).map_or(&[][..], |delivery| &delivery.attempts);
            if !attempts.iter().any(|found| found.number == attempt && found.result.is_some()) {
                self.update(&route, attempt, |claim| claim.was_struck = true);
            }
        }
    }

    fn written(&mut self, by: Invocation, revision: &str, after: &Delivery) {
        let (route, is_erased) = (route_of(after), self.contents.is_erased(&after.webhook_id));
        let before = self.stored.insert(route.clone(), after.clone());
        let (generation, attempts) =
            before.as_ref().map_or((0, 0), |before| (before.generation, before.attempts_made()));
        if let Some(before) = before.as_ref().filter(|before| before.pending().is_none()) {
            let erased = before.erased(Timestamp::MAX).filter(|_| is_erased);
            let is_same = |kept: Delivery| kept.state == after.state && kept.attempts == after.attempts;
            let is_kept = [Some(before.clone()), before.dismissed(), erased].into_iter().flatten().any(is_same);
            self.verdicts.require(
                is_kept || after.generation == generation + 1,
                "only a replay changes a final state",
                &route,
            );
        }
        let asked = self.replays_asked.get(&route).copied().unwrap_or(0);
        self.verdicts.require(after.generation <= asked, "every replay was asked for", &route);
        if matches!(after.state, State::Dead { .. }) && !after.target.is_endpoint() && !is_erased {
            let has_letter = self.letters.contains(&(route.clone(), after.generation));
            self.verdicts.require(has_letter, "a delivery is dead only once its letter is sent", &route);
        }
        for attempt in &after.attempts {
            let reply = attempt.result.as_ref().and_then(|result| result.reply.as_ref());
            self.verdicts.require(
                reply.is_none_or(|reply| *reply == attempt.number.to_string()),
                "an attempt shows its own reply",
                &route,
            );
        }
        if after.attempts_made() > attempts {
            let (revision, generation) = (revision.to_owned(), after.generation);
            let claim = Claim {
                by,
                revision,
                generation,
                is_started: false,
                is_ended: false,
                is_taken: false,
                was_struck: false,
            };
            self.claims.insert((route, after.attempts_made()), claim);
        }
    }

    fn started(&mut self, by: Invocation, attempt: &(Route, u32), body: &Bytes) {
        self.verdicts.count("attempts");
        let route = &attempt.0;
        let is_own = self.claims.get(attempt).is_some_and(|claim| claim.by == by && !claim.is_started);
        self.verdicts.require(is_own, "an attempt is made once, by the worker that claimed it", attempt);
        self.update(route, attempt.1, |claim| claim.is_started = true);
        self.started_by.entry(by).or_default().push(attempt.clone());
        // An operator can end a delivery between its claim and its request.
        let is_open = self.stored.get(route).is_some_and(|delivery| match delivery.state {
            State::Pending(_) | State::Cancelled { .. } => true,
            State::Dead { .. } => self.contents.is_erased(&route.0),
            State::Delivered { .. } | State::Superseded { .. } => false,
        });
        self.verdicts.require(is_open, "promise 3: no attempt starts after a recorded success", attempt);
        self.verdicts.require(!self.forged.contains(body), "promise 5: a forged request is never delivered", attempt);

        let records = self.events.entry(route.0.clone()).or_default();
        let (was_posted, is_same) =
            (records.bodies.contains(body), records.delivered_body.get_or_insert(body.clone()) == body);
        let is_meant = records.targets.contains(&route.1);
        self.verdicts.require(was_posted, "promise 4: the bytes delivered are the bytes first accepted", attempt);
        self.verdicts.require(is_same, "promise 2: a resent event is one event", attempt);
        self.verdicts.require(is_meant, "an event goes only where it is meant to", attempt);
    }

    fn ordered(&mut self, (key, version): (u64, u64), attempt: (Route, u32)) {
        let Some((earlier, earlier_version)) = self.resources.insert(key, (attempt.clone(), version)) else {
            return;
        };
        self.verdicts.require(version >= earlier_version, "order: no attempt starts for an older version", &attempt);
        let is_over = self.claims.get(&earlier).is_some_and(|claim| claim.is_ended || self.halted.contains(&claim.by));
        self.verdicts.require(is_over, "order: one attempt at a time for a resource", &attempt);
    }

    /// Whether this version of the resource, or a later one, had an attempt.
    fn is_superseded(&mut self, body: &[u8]) -> bool {
        let (key, version) = resource_of(body);
        if self.resources.get(&key).is_some_and(|(_, latest)| *latest >= version) {
            return true;
        }
        self.verdicts.count("deliveries superseded by an attempt that a fault kept from leaving");
        self.claimed_only.range((key, version)..(key + 1, 0)).next().is_some()
    }

    /// The rules about how a run ends.
    pub async fn conclude(&mut self, world: &World, unfinished: BTreeSet<ItemKey>) {
        for key in unfinished {
            self.verdicts.require(false, "whatever was stored is finished, acknowledged or not", key);
        }
        let taken = self.check_claims();
        self.check_events(world, &taken).await;
        self.check_letters(world);
    }

    /// Only a fault explains an unused claim or a second delivery. Gives the generations that receivers took.
    fn check_claims(&mut self) -> BTreeSet<(Route, u32)> {
        let mut last_taken: Option<(Route, u32, bool)> = None;
        let mut taken = BTreeSet::new();
        for ((route, attempt), claim) in std::mem::take(&mut self.claims) {
            let is_excused = self.halted.contains(&claim.by) || !self.answered.contains(&claim.revision);
            self.verdicts.require(
                claim.is_started || is_excused,
                "a claim that landed is attempted",
                (&route, attempt),
            );
            if !claim.is_started && route.1.name() == "ordered" {
                self.claimed_only.insert(resource_of(&self.events[&route.0].bodies[0]));
            }
            if !claim.is_taken {
                continue;
            }
            taken.insert((route.clone(), claim.generation));
            let before = last_taken.replace((route.clone(), claim.generation, claim.was_struck));
            if let Some((.., was_struck)) = before.filter(|before| before.0 == route && before.1 == claim.generation) {
                self.verdicts.count("second deliveries, each after a fault");
                self.verdicts.require(was_struck, "a second delivery has a fault behind it", (&route, attempt));
            }
        }
        taken
    }

    /// Each delivery of an event that was acknowledged, or had to be kept, has ended visibly.
    async fn check_events(&mut self, world: &World, taken: &BTreeSet<(Route, u32)>) {
        let dead = Search {
            listings: vec![Listing::dead(), Listing::dead_at_endpoints()],
            ..Search::oldest(Listing::dead(), usize::MAX)
        };
        let listed: Vec<_> =
            world.gateway.table.search(&dead).await.unwrap().hits.into_iter().map(|hit| hit.key).collect();
        let struck_posts =
            self.events.iter().filter(|(_, records)| records.posts.iter().any(|by| self.struck.contains(by)));
        self.contents.conclude(world, &struck_posts.map(|(id, _)| id.clone()).collect(), &mut self.verdicts).await;
        for (id, records) in std::mem::take(&mut self.events) {
            // Only a crash, or a failure of what would keep it, may lose a request that got no 2xx.
            let must_be_kept = records.posts.iter().any(|by| self.kept.contains(by) || !self.struck.contains(by));
            let (count, rule) = match (records.is_acknowledged, must_be_kept) {
                (true, _) => ("events acknowledged", "promise 1: each delivery of an acknowledged event ends visibly"),
                (false, true) => ("events refused and kept", REFUSED_IS_DELIVERED),
                (false, false) => continue,
            };
            self.verdicts.count(count);
            if self.contents.is_duplicate(world, &id, &mut self.verdicts).await {
                continue;
            }
            for target in records.targets {
                let key = Key::delivery(&id, &target);
                let delivery = world.gateway.table.get::<Delivery>(&key).await.unwrap();
                if delivery.is_none() && self.contents.is_erased(&id) {
                    continue;
                }
                let has_ended = delivery.as_ref().is_some_and(|delivery| match delivery.state {
                    State::Pending(_) => false,
                    State::Cancelled { .. } => true,
                    State::Delivered { .. } => taken.contains(&((id.clone(), target.clone()), delivery.generation)),
                    State::Dead { dismissed, .. } => dismissed || listed.contains(&key),
                    State::Superseded { .. } => target.name() == "ordered" && self.is_superseded(&records.bodies[0]),
                });
                self.verdicts
                    .count(format!("deliveries {}", delivery.map_or("lost", |delivery| delivery.state.name())));
                self.verdicts.require(has_ended, rule, (&id, &target));
            }
        }
    }

    fn check_letters(&mut self, world: &World) {
        let route = |body: &String| {
            Message::decode(body).map(|letter| (letter.event, letter.to.unwrap_or(Target::Routing))).unwrap()
        };
        let letters: BTreeSet<Route> = world.dead_letters.bodies().iter().map(route).collect();
        let needs_one = |delivery: &Delivery| {
            delivery.dismissed().is_some()
                && !delivery.target.is_endpoint()
                && !self.contents.is_erased(&delivery.webhook_id)
        };
        let dead =
            self.stored.iter().filter(|(_, delivery)| needs_one(delivery)).map(|(route, _)| route.clone()).collect();
        for route in letters.symmetric_difference(&dead) {
            self.verdicts.require(
                false,
                "the dead-letter queue ends with the letters of the dead, and no others",
                route,
            );
        }
    }
}
