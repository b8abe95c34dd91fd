//! What `replay`, `retry` and `cancel` share: a dry run to count, a question, and then the change, a step at a time.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use hookhaven_config::parse_rate;
use hookhaven_gateway::operate::replay::{Reason, ReplayId, ReplayStep, Skip, Tally};
use hookhaven_gateway::page::LARGEST_PAGE;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;

use crate::client::Client;
use crate::flags::ConfirmFlags;
use crate::output::{self, count};

/// The most destinations that are named in a sentence.
const NAMED: usize = 8;

/// A change's route, and its verb.
#[derive(Clone, Copy)]
pub struct Words {
    pub route: &'static str,
    pub ask: &'static str,
    pub done: &'static str,
}

/// One run of such a command.
pub struct Steps {
    pub words: Words,
    pub confirm: ConfirmFlags,
    pub json: bool,
    /// In deliveries a second.
    pub rate: f64,
    /// That of an interrupted run, or else the one that the dry run gives.
    pub replay_id: Option<ReplayId>,
}

#[derive(Serialize)]
struct Report<'a> {
    replay_id: Option<&'a ReplayId>,
    dry_run: bool,
    #[serde(flatten)]
    tally: &'a Tally,
}

impl Steps {
    /// Counts, asks, changes, and prints what it did.
    pub async fn run(mut self, client: &Client, request: &impl Serialize) -> Result<Tally> {
        let counting = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("Counting: {human_pos}")?);
        let mut tally = self.walk(client, request, true, &counting).await?;
        let Words { route, ask, done } = self.words;
        let ConfirmFlags { dry_run, yes } = self.confirm;
        if !dry_run && tally.started + tally.cleared > 0 {
            if !yes {
                remarks(&tally, true).iter().for_each(output::note);
                output::confirm(format_args!("{ask} {}?", describe(&tally)))?;
            }
            tally = self.change(client, request, tally.started).await?;
        }
        if self.json {
            output::json(&Report { replay_id: self.replay_id.as_ref(), dry_run, tally: &tally })?;
        } else {
            let verb = if dry_run { format!("Would {route}") } else { done.to_owned() };
            output::line(format_args!("{verb} {}.", describe(&tally)))?;
            remarks(&tally, dry_run).iter().try_for_each(output::line)?;
        }
        Ok(tally)
    }

    /// The change itself. However it stops early, the user learns how to go on.
    async fn change(&mut self, client: &Client, request: &impl Serialize, expected: u64) -> Result<Tally> {
        let (route, id) = (self.words.route, self.replay_id.as_ref().context("the dry run gave no replay id")?);
        let resume = if route == "replay" {
            format!("repeat the command with --resume {id}")
        } else {
            "repeat the command".to_owned()
        };
        if expected as f64 > self.rate {
            output::note(format_args!("If this is interrupted, {resume}"));
        }
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
        let bar = ProgressBar::new(expected).with_style(style);
        let walked = tokio::select! {
            biased;
            _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
            walked = self.walk(client, request, false, &bar) => walked,
        };
        walked.with_context(|| format!("the {route} stopped after {} of {expected}; {resume}", bar.position()))
    }

    /// Takes every step. It keeps only counts, so its memory stays flat.
    async fn walk(
        &mut self,
        client: &Client,
        request: &impl Serialize,
        dry_run: bool,
        bar: &ProgressBar,
    ) -> Result<Tally> {
        let (mut body, mut tally) = (serde_json::to_value(request)?, Tally::default());
        body["dry_run"] = dry_run.into();
        loop {
            let began = Instant::now();
            body["replay_id"] = json!(self.replay_id);
            let step: ReplayStep = client.post(&[self.words.route], &body).await?;
            let share = Duration::from_secs_f64(if dry_run { 0.0 } else { step.tally.started as f64 / self.rate });
            bar.inc(step.tally.started);
            tally.add(step.tally);
            self.replay_id = Some(step.replay_id);
            if step.next.is_none() {
                bar.finish_and_clear();
                if step.total > tally.started {
                    let earlier = count(step.total - tally.started, "more delivery", "more deliveries");
                    output::note(format_args!("{} {earlier} in steps that were interrupted.", self.words.done));
                }
                return Ok(tally);
            }
            body["cursor"] = json!(step.next);
            tokio::time::sleep_until(began + share).await;
        }
    }
}

/// One line for each reason that something is left alone, and a warning of second copies.
fn remarks(tally: &Tally, is_dry: bool) -> Vec<String> {
    let (skip, take) = if is_dry { ("Would skip", "Would take") } else { ("Skipped", "Took") };
    let line = |Reason { reason, count: skipped, message }: &Reason| {
        let flags = match reason {
            Skip::Superseded | Skip::Ignored | Skip::Duplicate | Skip::Cancelled => " (--force)",
            Skip::NoDestination => " (--force --destination NAME)",
            Skip::Outbound => " (--tenant NAME, or --source outbound)",
            _ => "",
        };
        format!("{skip} {skipped}: {message}{flags}.")
    };
    let cleared = (tally.cleared > 0)
        .then(|| format!("{take} {} of those off the dead list; --state superseded finds them.", tally.cleared));
    let delivered: u64 = tally.states.values().filter_map(|states| states.get("delivered")).sum();
    let copies = (is_dry && delivered > 0)
        .then(|| format!("{} delivered before, and would arrive again.", count(delivered, "was", "were")));
    copies.into_iter().chain(tally.reasons.iter().map(line)).chain(cleared).collect()
}

fn describe(tally: &Tally) -> String {
    let total = count(tally.started, "delivery", "deliveries");
    let places: Vec<_> = tally.destinations.iter().map(|(name, count)| format!("{count} to {name}")).collect();
    match places.len() {
        0 => total,
        1..=NAMED => format!("{total} ({})", places.join(", ")),
        many => format!("{total} to {many} places"),
    }
}

/// About a second's worth of deliveries. The dry run takes the same steps, so that it makes the same decisions.
pub fn step_size(rate: f64) -> usize {
    (rate as usize).clamp(1, LARGEST_PAGE)
}

/// A rate as the config writes it, or a bare number, in deliveries a second.
pub fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = parse_rate(text).or_else(|| parse_rate(&format!("{text}/s")));
    rate.map(|rate| f64::from(rate.count.get()) / rate.per.as_secs_f64()).ok_or("write it as 20/s, 600/m or 1000/h")
}
