//! What the table remembers of a source: when it was first deployed, and where each of its `expect` rules stands.

use std::collections::BTreeMap;
use std::time::Duration;

use hookhaven_config::Expectation;
use hookhaven_services::store::{Entries, Index, Key, Listing, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How long one sweep has to send a notice before another may.
const ANNOUNCING: Duration = Duration::from_secs(55);
/// Moving `read_until` by less than this is not worth a write of its own. Local mode sweeps each second.
const WORTH_SAVING: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SourceRecord {
    pub source: String,
    pub deployed_at: Timestamp,
    /// Every event before this has been seen.
    pub read_until: Timestamp,
    /// By [`Expectation::key`].
    pub rules: BTreeMap<String, RuleState>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct RuleState {
    pub deployed_at: Timestamp,
    pub last_event_at: Option<Timestamp>,
    pub silent_since: Option<Timestamp>,
    /// Whether the last notice said that it is silent.
    announced_silent: bool,
    announcing_until: Option<Timestamp>,
}

/// What one sweep read of a source's events.
pub(super) struct Scan {
    /// Each rule's latest event, if there was one.
    pub latest: BTreeMap<String, Timestamp>,
    pub until: Timestamp,
    /// Whether it reached the present. Only then can it tell that nothing came.
    pub is_complete: bool,
}

impl Scan {
    pub fn complete(until: Timestamp) -> Self {
        Self { latest: BTreeMap::new(), until, is_complete: true }
    }
}

impl Record for SourceRecord {
    fn key(&self) -> Key {
        Key::new(format!("source#{}", self.source), "watch")
    }

    fn entries(&self) -> Entries {
        Entries { entries: vec![Self::listing().at(self.deployed_at)], tag: Some(self.source.clone()) }
    }
}

impl SourceRecord {
    pub fn new(source: &str, deployed_at: Timestamp) -> Self {
        Self { source: source.to_owned(), deployed_at, read_until: deployed_at, rules: BTreeMap::new() }
    }

    /// Every source. The tag is its name.
    pub fn listing() -> Listing {
        Listing::new(Index::List, "sources", 1)
    }

    /// Judges each rule after `scan`, and forgets those that have left the config.
    pub fn after(&self, rules: &[Expectation], scan: &Scan, now: Timestamp) -> Option<Self> {
        let judged = |rule: &Expectation| {
            let key = rule.key();
            let mut state =
                self.rules.get(&key).cloned().unwrap_or(RuleState { deployed_at: now, ..Default::default() });
            state.last_event_at = state.last_event_at.max(scan.latest.get(&key).copied());
            let quiet_since = state.last_event_at.map_or(state.deployed_at, |at| at.max(state.deployed_at));
            if rule.counted(quiet_since, now) >= rule.every {
                state.silent_since = state.silent_since.or(scan.is_complete.then_some(now));
            } else if state.silent_since.is_some_and(|since| rule.counted(quiet_since, since) < rule.every) {
                // Only a new event ends a silence, and never a sweep whose clock is behind.
                state.silent_since = None;
            }
            (key, state)
        };
        let rules: BTreeMap<_, _> = rules.iter().map(judged).collect();
        let has_read_on = !scan.is_complete || scan.until >= self.read_until + WORTH_SAVING;
        (rules != self.rules || (has_read_on && !rules.is_empty())).then(|| Self {
            rules,
            read_until: self.read_until.max(scan.until),
            ..self.clone()
        })
    }

    /// Takes the turn to send a rule's notice, if one is owed.
    pub fn announcing(&self, rule: &str, now: Timestamp) -> Option<Self> {
        let state = self.rules.get(rule)?;
        let is_owed = state.silent_since.is_some() != state.announced_silent;
        (is_owed && state.announcing_until.is_none_or(|until| until <= now))
            .then(|| self.with(rule, RuleState { announcing_until: Some(now + ANNOUNCING), ..state.clone() }))
    }

    /// Notes what a rule's notice said.
    pub fn announced(&self, rule: &str, announced_silent: bool) -> Option<Self> {
        Some(self.with(rule, RuleState { announced_silent, announcing_until: None, ..self.rules.get(rule)?.clone() }))
    }

    fn with(&self, rule: &str, state: RuleState) -> Self {
        let mut changed = self.clone();
        changed.rules.insert(rule.to_owned(), state);
        changed
    }
}
