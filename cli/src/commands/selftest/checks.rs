//! The checks that follow an event. Each gives what it saw, or the cause of its failure.

use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::future::try_join_all;
use hookhaven_config::format_duration;
use hookhaven_config::selftest::{DEAD_LETTER, NAME, RETRY};
use hookhaven_gateway::operate::selftest::SelftestEvent;
use hookhaven_model::time::between;
use hookhaven_vendors::LARGEST_BODY;
use http::StatusCode;

use super::report::Verdict;
use super::session::{Answer, Platform, Probe, Session};

const COPIES: usize = 4;
/// A repeated key, an empty value, no value, both kinds of space, escapes that need not be, and UTF-8.
const ODD_QUERY: &str = "a=1&a=2&empty=&flag&space=a+b%20c&slash=%2f&zo%C3%AB=%7C";

pub async fn signed(session: &Session) -> Result<String> {
    arrives(session, &Probe::new("signed")).await
}

pub async fn forged(session: &Session) -> Result<String> {
    let status = session.post(&Probe { is_forged: true, ..Probe::new("forged") }).await?.status;
    ensure!(status == StatusCode::UNAUTHORIZED, "the gateway answered {}, and not 401", status.as_u16());
    ensure!(session.look("forged").await?.is_none(), "it was stored");
    Ok("answered 401, and not stored".into())
}

pub async fn duplicates(session: &Session) -> Result<String> {
    let probe = Probe::new("duplicates");
    try_join_all((0..COPIES).map(|_| session.post(&probe))).await?.iter().try_for_each(Answer::require_success)?;
    let attempts = session.delivered(probe.case, 1).await?.attempts;
    ensure!(attempts == 1, "{COPIES} copies caused {attempts} attempts");
    Ok(format!("{COPIES} copies at once made one delivery"))
}

pub async fn large(session: &Session) -> Result<String> {
    let (start, end) = ("{\"filler\":\"", "\"}");
    let filler = hex::encode(rand::random::<[u8; 1024]>()).repeat(LARGEST_BODY / 2048);
    let body = [start, &filler[start.len() + end.len()..], end].concat().into_bytes();
    arrives(session, &Probe { body, ..Probe::new("large") }).await
}

pub async fn binary(session: &Session) -> Result<String> {
    let headers = vec![("content-type", "application/octet-stream")];
    arrives(session, &Probe { headers, body: (0..=255).collect(), ..Probe::new("binary") }).await
}

pub async fn gzip(session: &Session) -> Verdict {
    let check = async {
        let mut probe = Probe::new("gzip");
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&probe.body)?;
        probe.arrives_as = Some(std::mem::replace(&mut probe.body, encoder.finish()?));
        probe.headers.push(("content-encoding", "gzip"));
        if session.platform == Platform::Emulator && session.post(&probe).await?.status == StatusCode::UNAUTHORIZED {
            return Ok(Verdict::skipped("the emulator changes a compressed body that is labelled as JSON"));
        }
        arrives(session, &probe).await.map(Verdict::Passed)
    };
    check.await.unwrap_or_else(Verdict::failed)
}

pub async fn path(session: &Session) -> Result<String> {
    arrives(session, &Probe { path: format!("//in/{}/", NAME.to_uppercase()), ..Probe::new("path") }).await
}

pub async fn query(session: &Session) -> Result<String> {
    arrives(session, &Probe { query: ODD_QUERY, ..Probe::new("query") }).await
}

pub async fn retry(session: &Session) -> Result<String> {
    let (_, event) = session.deliver(&Probe::new(RETRY)).await?;
    ensure!(event.attempts == 2, "it was delivered after {} attempts, and not 2", event.attempts);
    Ok(format!("failed once, and was delivered {} ms after it arrived", latency(&event)))
}

pub async fn dead_letter(session: &Session) -> Result<String> {
    dies_and_is_replayed(session, DEAD_LETTER).await?;
    Ok("died, and was delivered by a replay".into())
}

pub async fn dies_and_is_replayed(session: &Session, case: &'static str) -> Result<()> {
    session.post(&Probe::new(case)).await?.require_success()?;
    ensure!(session.ended(case, 1).await?.delivered_at.is_none(), "it was delivered, although its receiver refused it");
    session.replay(case, false).await?;
    session.delivered(case, 2).await.map(drop)
}

pub async fn index(session: &Session) -> Result<String> {
    session.post(&Probe::new("index")).await?.require_success()?;
    let acknowledged = Instant::now();
    let is_listed = session.watch("index", |event| event.is_listed).await?.is_listed;
    let lag = acknowledged.elapsed();
    ensure!(is_listed, "the table's `list` index did not have it within {}", format_duration(session.wait));
    session.delivered("index", 1).await?;
    Ok(format!("listed within {} ms of its acknowledgement", lag.as_millis()))
}

/// Leaves a delivery for the sweeper, and says when.
pub async fn lose_a_message(session: &Session) -> Result<Instant> {
    session.deliver(&Probe::new("sweeper")).await?;
    session.replay("sweeper", true).await?;
    Ok(Instant::now())
}

pub async fn sweeper(session: &Session, lost: Result<Instant>) -> Result<String> {
    let lost = lost?;
    ensure!(
        session.watch("sweeper", |event| event.attempts > 1).await?.attempts > 1,
        "the sweeper did not wake a delivery whose message was lost, so it is stopped or failing. Check that its \
         EventBridge rule is enabled, and run `hookhaven doctor`"
    );
    session.delivered("sweeper", 2).await?;
    Ok(format!("a lost message's delivery was made within {} s", lost.elapsed().as_secs() + 1))
}

async fn arrives(session: &Session, probe: &Probe) -> Result<String> {
    let (took, event) = session.deliver(probe).await?;
    Ok(format!("acknowledged in {} ms, and delivered {} ms after it arrived", took.as_millis(), latency(&event)))
}

/// In milliseconds, by the gateway's own clocks.
fn latency(event: &SelftestEvent) -> u128 {
    event.delivered_at.map_or(0, |at| between(event.received_at, at).as_millis())
}
