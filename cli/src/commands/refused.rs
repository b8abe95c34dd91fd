//! `hookhaven refused`.

use std::process::ExitCode;

use anyhow::Result;
use hookhaven_gateway::inbound::refused::{Cause, RequestId};
use hookhaven_gateway::operate::refused::{
    RefusedDetail, RefusedDismissStep, RefusedFilter, RefusedItem, RefusedRequest, RefusedRetryStep,
};
use hookhaven_gateway::page::{Cursor, LARGEST_PAGE};
use hookhaven_model::Tenant;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::client::{ApiFlags, Client};
use crate::flags::ConfirmFlags;
use crate::output::{self, count};
use crate::search::{Limit, optional_time};

/// See why requests were refused, and retry or dismiss them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    List(List),
    Show(Show),
    /// Verify refused requests again, and deliver the authentic ones, also those without an id
    Retry(Change),
    /// Delete refused requests for good, so that they no longer make their source unhealthy
    Dismiss(Change),
}

/// List the refused requests that are kept, newest first, each with its diagnosis
#[derive(clap::Args)]
struct List {
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

/// Show a refused request and its diagnosis. Signatures and tokens are hidden
#[derive(clap::Args)]
struct Show {
    /// The request's id, from `refused list`
    id: RequestId,
    #[command(flatten)]
    api: ApiFlags,
}

#[derive(clap::Args)]
struct Change {
    #[command(flatten)]
    confirm: ConfirmFlags,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Filters")]
struct FilterFlags {
    /// Only this source
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only what came for this tenant
    #[arg(long, allow_hyphen_values = true)]
    tenant: Option<Tenant>,
    /// Only this cause: wrong_signature, wrong_time, malformed, no_secret, unknown_tenant, unavailable, missing_id or no_stable_id
    #[arg(long)]
    cause: Option<Cause>,
    /// Only the request with this id
    #[arg(long)]
    id: Option<RequestId>,
    /// From this time: 2h (ago), 2026-12-24, "2026-12-24 18:00" or 2026-12-24T18:00Z. Without an offset it is UTC
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl FilterFlags {
    fn filter(self) -> Result<RefusedFilter> {
        let now = Timestamp::now();
        let Self { source, tenant, cause, id, since, until } = self;
        let (since, until) = (optional_time(since, now)?, optional_time(until, now)?);
        Ok(RefusedFilter { source, tenant, cause, id, since, until })
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::List(args) => list(args).await?,
        Action::Show(args) => show(args).await?,
        Action::Retry(args) => change::<Retried>(args).await?,
        Action::Dismiss(args) => change::<Dismissed>(args).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(args: List) -> Result<()> {
    let filter = args.filter.filter()?;
    let items: Vec<RefusedItem> = args.limit.first(&args.api.open().await?, &["refused"], &filter).await?;
    let row = |item: RefusedItem| {
        let account = account(&item);
        let why = item.diagnosis.map_or(item.reason, |diagnosis| diagnosis.message);
        [output::time(item.arrived_at), account, item.id, item.status.to_string(), item.cause.to_string(), why]
    };
    let headings = ["ARRIVED", "SOURCE", "ID", "ANSWER", "CAUSE", "DIAGNOSIS"];
    output::list(items, args.api.json, "No refused request that is kept matches.", headings, row)
}

/// The source, and the tenant if there is one, as the request's path has them.
fn account(item: &RefusedItem) -> String {
    item.tenant.as_ref().map_or_else(|| item.source.clone(), |tenant| format!("{}/{tenant}", item.source))
}

async fn show(args: Show) -> Result<()> {
    let detail: RefusedDetail = args.api.open().await?.get(&["refused", &args.id.to_string()], &()).await?;
    if args.api.json {
        return output::json(&detail);
    }
    let RefusedDetail { item, method, query, headers, body, body_cut } = detail;
    let account = account(&item);
    let facts = [
        ("Request", item.id),
        ("Source", account.clone()),
        ("Arrived", output::time(item.arrived_at)),
        ("Kept until", output::time(item.expires_at)),
        ("Answer", item.status.to_string()),
        ("Cause", format!("{}: {}", item.cause, item.reason)),
        ("Diagnosis", item.diagnosis.map(|diagnosis| diagnosis.message).unwrap_or_default()),
    ];
    facts.iter().try_for_each(|(name, value)| output::line(format_args!("{name:<12}{value}")))?;
    let mark = if query.is_empty() { "" } else { "?" };
    let start = [String::new(), format!("{method} /in/{account}{mark}{query}")];
    let headers = headers.iter().map(|(name, value)| format!("{name}: {value}"));
    // Set off, so that no line of the sender's can pass for one of the facts above.
    let body = body.lines().map(|line| format!("| {line}"));
    start.into_iter().chain(headers).chain([String::new()]).chain(body).try_for_each(output::line)?;
    if body_cut {
        output::note(format_args!("This is the start of the body, which has {} bytes.", item.size));
    }
    Ok(())
}

/// What the steps of a retry or a dismissal add up to.
trait Total: Default + Serialize {
    /// The end of the route's path.
    const ROUTE: &'static str;
    type Step: DeserializeOwned;

    /// Adds a step's counts, and gives its `next` and its `until`.
    fn add(&mut self, step: Self::Step) -> (Option<Cursor>, Timestamp);
    /// Asks the user, if a dry run has counted anything.
    fn confirm(&self) -> Result<()>;
    fn summary(&self, dry_run: bool) -> String;
}

#[derive(Serialize)]
struct Report<T> {
    dry_run: bool,
    #[serde(flatten)]
    total: T,
}

/// Counts, asks, changes, and prints what it did.
async fn change<T: Total>(args: Change) -> Result<()> {
    let ConfirmFlags { dry_run, yes } = args.confirm;
    let filter = args.filter.filter()?;
    let client = args.api.open().await?;
    let mut request = RefusedRequest { filter, dry_run: true, limit: Some(LARGEST_PAGE), cursor: None };
    if !dry_run && !yes {
        all_steps::<T>(&client, &mut request).await?.confirm()?;
    }
    request.dry_run = dry_run;
    let total = all_steps::<T>(&client, &mut request).await?;
    if args.api.json { output::json(&Report { dry_run, total }) } else { output::line(total.summary(dry_run)) }
}

/// Takes every step. It leaves the request with an `until`, so that only what was counted is changed.
async fn all_steps<T: Total>(client: &Client, request: &mut RefusedRequest) -> Result<T> {
    let mut total = T::default();
    loop {
        let step: T::Step = client.post(&["refused", T::ROUTE], request).await?;
        let (next, until) = total.add(step);
        (request.cursor, request.filter.until) = (next, Some(until));
        if request.cursor.is_none() {
            return Ok(total);
        }
    }
}

#[derive(Default, Serialize)]
struct Retried {
    recovered: u64,
    without_id: u64,
    duplicates: u64,
    still_refused: u64,
    dropped: u64,
}

impl Total for Retried {
    const ROUTE: &'static str = "retry";
    type Step = RefusedRetryStep;

    fn add(&mut self, step: Self::Step) -> (Option<Cursor>, Timestamp) {
        self.recovered += step.recovered;
        self.without_id += step.without_id;
        self.duplicates += step.duplicates;
        self.still_refused += step.still_refused;
        self.dropped += step.dropped;
        (step.next, step.until)
    }

    fn confirm(&self) -> Result<()> {
        if self.recovered == 0 {
            return Ok(());
        }
        if self.without_id > 0 {
            let without_id = count(self.without_id, "request has", "requests have");
            output::note(format_args!("{without_id} no id. What the vendor has sent again since arrives twice."));
        }
        output::confirm(format_args!("Deliver {}?", count(self.recovered, "authentic request", "authentic requests")))
    }

    fn summary(&self, dry_run: bool) -> String {
        let verb = if dry_run { "Would recover" } else { "Recovered" };
        let mut text = format!("{verb} {}", count(self.recovered, "event", "events"));
        if self.without_id > 0 {
            text += &format!(", {} without an id", self.without_id);
        }
        let others = [
            (self.duplicates, "request is a duplicate", "requests are duplicates"),
            (self.dropped, "request can never be an event", "requests can never be events"),
            (self.still_refused, "request is still refused", "requests are still refused"),
        ];
        for (number, one, many) in others.into_iter().filter(|&(number, ..)| number > 0) {
            text += &format!(". {}", count(number, one, many));
        }
        text + "."
    }
}

#[derive(Default, Serialize)]
struct Dismissed {
    dismissed: u64,
    authentic: u64,
    not_kept: u64,
}

impl Dismissed {
    fn describe(&self) -> String {
        let mut text = count(self.dismissed, "request", "requests");
        if self.authentic > 0 {
            text += &format!(" ({} known to be authentic)", self.authentic);
        }
        if self.not_kept > 0 {
            text += &format!(" and the count of {} not kept", self.not_kept);
        }
        text
    }
}

impl Total for Dismissed {
    const ROUTE: &'static str = "dismiss";
    type Step = RefusedDismissStep;

    fn add(&mut self, step: Self::Step) -> (Option<Cursor>, Timestamp) {
        self.dismissed += step.dismissed;
        self.authentic += step.authentic;
        self.not_kept += step.not_kept;
        (step.next, step.until)
    }

    fn confirm(&self) -> Result<()> {
        if self.dismissed + self.not_kept == 0 {
            return Ok(());
        }
        output::confirm(format_args!("Delete {} for good, without delivering?", self.describe()))
    }

    fn summary(&self, dry_run: bool) -> String {
        format!("{} {}.", if dry_run { "Would dismiss" } else { "Dismissed" }, self.describe())
    }
}
