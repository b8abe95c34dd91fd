//! The flags that pick events, and the walk through the pages of a list.

use anyhow::Result;
use hookhaven_config::parse_duration;
use hookhaven_gateway::operate::{EventState, Filter};
use hookhaven_gateway::page::{LARGEST_PAGE, Order};
use hookhaven_model::Tenant;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::exit::wrong_call;
use crate::flags::variant;
use crate::output;

/// Which events a command is about.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterFlags {
    /// Only this source
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only what this tenant's account sent, or what was published for it
    #[arg(long, allow_hyphen_values = true)]
    tenant: Option<Tenant>,
    /// Only this type, in which `*` stands for anything
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
    /// Only this state: pending, delivered, dead, dismissed, cancelled, superseded, ignored, duplicate or split
    #[arg(long, value_parser = variant::<EventState>)]
    state: Option<EventState>,
    /// Only this destination, or this endpoint
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    /// Only the event with this id, or this webhook-id
    #[arg(long)]
    id: Option<String>,
    /// Only events that hold this whole value in their body, such as a customer's id or e-mail, or that have this id
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// From this time: 2h (ago), 2026-12-24, "2026-12-24 18:00" or 2026-12-24T18:00Z. Without an offset it is UTC
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl FilterFlags {
    /// The filter, with lengths of time counted back from `now`.
    pub fn at(self, now: Timestamp) -> Result<Filter> {
        let Self { source, tenant, event_type, state, destination, id, search, since, until } = self;
        let (since, until) = (optional_time(since, now)?, optional_time(until, now)?);
        Ok(Filter { source, tenant, event_type, state, destination, id, search, since, until })
    }
}

/// As [`time`], for a flag that may be absent.
pub fn optional_time(text: Option<String>, now: Timestamp) -> Result<Option<Timestamp>> {
    text.map(|text| time(&text, now)).transpose()
}

/// A time as people write it. Times are printed in UTC, so one without an offset is read in UTC.
pub fn time(text: &str, now: Timestamp) -> Result<Timestamp> {
    let text = text.trim();
    let ago = parse_duration(text).ok().and_then(|ago| now.checked_sub(ago).ok());
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
    let time = ago.or_else(|| text.parse().ok()).or_else(in_utc);
    time.ok_or_else(|| {
        wrong_call(format!("`{text}` is not a time. Write one such as 2h, 2026-12-24 or 2026-12-24T18:00Z"))
    })
}

/// `--limit`.
#[derive(clap::Args)]
pub struct Limit {
    /// The most to list, up to 100000
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    limit: u32,
}

impl Limit {
    /// The first items of the list at `path`. It says so if there may be more.
    pub async fn first<T: DeserializeOwned>(
        &self,
        client: &Client,
        path: &[&str],
        filter: &impl Serialize,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_page(client, path, filter, |items| {
            all.extend(items);
            Ok(())
        })
        .await?;
        Ok(all)
    }

    /// As [`Self::first`], giving the items as they are found. At a terminal it shows how far back it has looked.
    pub async fn each_page<T: DeserializeOwned>(
        &self,
        client: &Client,
        path: &[&str],
        filter: &impl Serialize,
        mut found: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let style = ProgressStyle::with_template("Looked through {human_pos}, back to {msg}")?;
        let progress = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        let (mut left, mut cursor, mut unreadable) = (self.limit as usize, None, 0);
        let has_more = loop {
            let paging = Paging { limit: LARGEST_PAGE.min(left), cursor, order: None };
            let mut page = page::<T>(client, path, filter, paging).await?;
            let has_more = page.next.is_some() || page.items.len() > left;
            page.items.truncate(left);
            left -= page.items.len();
            unreadable += page.unreadable as u64;
            progress.suspend(|| found(page.items))?;
            if !has_more || left == 0 {
                break has_more;
            }
            if let Some(reached) = page.searched_back_to {
                progress.set_message(output::time(reached));
                progress.inc(page.examined as u64);
            }
            cursor = page.next;
        };
        progress.finish_and_clear();
        if unreadable > 0 {
            let records = output::count(unreadable, "record is", "records are");
            output::note(format_args!("warning: {records} left out as damaged, or in a newer format"));
        }
        if has_more {
            output::note(format_args!("These are the first {}. Pass --limit for more.", self.limit));
        }
        Ok(())
    }
}

/// Which page is wanted. Only the gateway reads a cursor, and each list has its own kind.
#[derive(Serialize)]
pub struct Paging {
    pub limit: usize,
    pub cursor: Option<String>,
    pub order: Option<Order>,
}

/// Part of a list.
#[derive(Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
    #[serde(default)]
    pub examined: usize,
    #[serde(default)]
    pub unreadable: usize,
    pub searched_back_to: Option<Timestamp>,
}

/// One page of the list at `path`.
pub async fn page<T: DeserializeOwned>(
    client: &Client,
    path: &[&str],
    filter: &impl Serialize,
    paging: Paging,
) -> Result<Page<T>> {
    #[derive(Serialize)]
    struct Query<F> {
        #[serde(flatten)]
        filter: F,
        #[serde(flatten)]
        paging: Paging,
    }
    client.get(path, &Query { filter, paging }).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them_and_as_they_are_printed() {
        let now = "2026-12-25T12:00:00Z".parse().unwrap();
        for text in ["12h", " 12H ", "2026-12-25", "2026-12-25 00:00", "2026-12-25 00:00:00Z", "2026-12-25T01:00+01:00"]
        {
            assert_eq!(time(text, now).unwrap().to_string(), "2026-12-25T00:00:00Z", "{text}");
        }
        for text in ["", "yesterday", "12", "12/25/2026", "7000000d"] {
            assert!(time(text, now).is_err(), "{text}");
        }
    }
}
