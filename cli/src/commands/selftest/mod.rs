//! `hookhaven selftest`.
//!
//! The checks run one after another, so that the test fits in an account whose Lambda concurrency is 10.

mod alarms;
mod checks;
mod report;
mod session;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hookhaven_config::parse_duration;

use crate::client::ApiFlags;
use report::{Report, Verdict};
use session::Session;

/// Prove a running gateway end to end, with test events that reach none of your destinations. Exits 1 if a check fails
#[derive(clap::Args)]
pub struct Args {
    /// Also raise a real alarm, which notifies the alarm topic's subscribers
    #[arg(long)]
    alarms: bool,
    /// How long each check may wait
    #[arg(long, value_name = "TIME", default_value = "4m", value_parser = parse_duration)]
    wait: Duration,
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let session = Session::start(args.api.open().await?, args.wait).await?;
    let mut report = Report::begin(&session.run.version, session.platform.name(), args.api.json)?;
    let ran = tokio::select! {
        ran = check_all(&session, args.alarms, &mut report) => ran,
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    let cleanup = session.finish().await.map(|()| "the test's events and bodies are deleted".to_owned());
    ran?;
    report.add("cleanup", cleanup.into())?;
    report.end()
}

async fn check_all(session: &Session, with_alarm: bool, report: &mut Report) -> Result<()> {
    let signed = checks::signed(session).await;
    let is_delivering = signed.is_ok();
    report.add("signed", signed.into())?;
    report.add("forged", checks::forged(session).await.into())?;
    if !is_delivering {
        // Each of them would wait in vain.
        let rest =
            ["duplicates", "large", "binary", "gzip", "path", "query", "retry", "dead_letter", "index", "sweeper"];
        let skip = |name| report.add(name, Verdict::skipped("it needs `signed` to pass"));
        return rest.into_iter().chain(["metrics", "alarm"]).try_for_each(skip);
    }
    // These two take longest, so they begin now and are awaited last.
    let lost = checks::lose_a_message(session).await;
    let alarm = alarms::raise(session, with_alarm).await;

    report.add("duplicates", checks::duplicates(session).await.into())?;
    report.add("large", checks::large(session).await.into())?;
    report.add("binary", checks::binary(session).await.into())?;
    report.add("gzip", checks::gzip(session).await)?;
    report.add("path", checks::path(session).await.into())?;
    report.add("query", checks::query(session).await.into())?;
    report.add("retry", checks::retry(session).await.into())?;
    report.add("dead_letter", checks::dead_letter(session).await.into())?;
    report.add("index", checks::index(session).await.into())?;
    report.add("sweeper", checks::sweeper(session, lost).await.into())?;
    report.add("metrics", alarms::metrics(session, with_alarm).await)?;
    report.add("alarm", alarms::alarm(session, alarm).await)
}
