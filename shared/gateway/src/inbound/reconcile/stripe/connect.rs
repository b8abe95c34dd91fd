//! The events of a platform's connected accounts. Stripe has no list of them all, so each account is asked in turn.
//!
//! The pass holds one page of accounts, and how far each has been read, so a run can stop after any round.

use std::time::Duration;

use futures::future::join_all;
use hookhaven_services::telemetry::Line;
use http::{HeaderValue, StatusCode};
use serde::Deserialize;

use super::endpoint::Kind;
use super::events::recover;
use super::find::endpoints_of_source;
use super::list::{List, list, list_events};
use crate::inbound::reconcile::client::{Client, text_at};
use crate::inbound::reconcile::outcome::{Step, Stop};
use crate::inbound::reconcile::pass::{AccountPage, Pass};
use crate::inbound::reconcile::run::Run;

/// Ten requests in each half second stay under the 25 a second that Stripe allows for one list, and in a sandbox.
const ACCOUNTS_AT_ONCE: usize = 10;
const ROUND: Duration = Duration::from_millis(500);
/// What Stripe says of an account that has left the platform.
const DISCONNECTED: [&str; 2] = ["account_invalid", "platform_api_key_expired"];

/// One page of accounts, or one round of their events. `pass.page` names the next page of accounts.
pub(in crate::inbound::reconcile) async fn account_events(
    run: &mut Run<'_>,
    pass: &mut Pass,
    kind: Kind,
) -> Result<Step, Stop> {
    if !endpoints_of_source(run, pass).await?.iter().any(|one| one.is_sent(kind, true)) {
        return Ok(Step::Last);
    }
    match pass.accounts.is_empty() {
        true => list_accounts(run, pass).await?,
        false => read_round(run, pass, kind).await?,
    }
    Ok(if pass.accounts.is_empty() && pass.page.is_none() { Step::Last } else { Step::Unfinished })
}

async fn list_accounts(run: &Run<'_>, pass: &mut Pass) -> Result<(), Stop> {
    #[derive(Deserialize)]
    struct Account {
        id: String,
    }
    let client = Client::new(run).await?;
    let call = list(&client, "v1/accounts", &[], pass.page.as_deref())?;
    let answer = client.exchange(&call).await?;
    if answer.status == StatusCode::FORBIDDEN && pass.page.is_none() {
        let fix = "In Stripe's dashboard, let it read Accounts, and the Events of connected accounts";
        return Err(Stop::Failed(format!("{} may not list the connected accounts. {fix}", run.api.key)));
    }
    let page: List = match client.successful(&call, answer) {
        Ok(answer) => client.parse(&answer.body)?,
        // The account that names the page may have left since, so the same request would fail for good.
        Err(Stop::Failed(reason)) if pass.page.is_some() => return Err(Stop::Refused(reason)),
        Err(stop) => return Err(stop),
    };
    let next = page.next_page()?;
    if next.is_some() && next == pass.page {
        return Err(Stop::Refused("Stripe named the same page of accounts again as the next".into()));
    }
    let accounts = page.data.iter().map(|row| client.parse::<Account>(row.get().as_bytes()));
    pass.accounts =
        accounts.map(|row| Ok(AccountPage { account: row?.id, page: None })).collect::<Result<_, Stop>>()?;
    pass.page = next;
    Ok(())
}

/// Reads a page for each of the first few accounts. One that fails is noted in the pass, and stops no other.
async fn read_round(run: &mut Run<'_>, pass: &mut Pass, kind: Kind) -> Result<(), Stop> {
    let round: Vec<_> = pass.accounts.iter().take(ACCOUNTS_AT_ONCE).cloned().collect();
    let client = Client::new(run).await?;
    let reads: Vec<_> = round.iter().map(|place| read_page(&client, pass, kind, place)).collect();
    let (pages, ()) = tokio::join!(join_all(reads), tokio::time::sleep(ROUND));

    let mut wait = None;
    for (place, page) in round.into_iter().zip(pages) {
        let account = place.account.as_str();
        let next = match page {
            Ok(Some((page, next))) => recover(run, pass, kind, Some(account), &page).await.map(|()| next)?,
            Ok(None) => {
                let detail = format!("{account} is disconnected, so Stripe no longer shows its events");
                run.context.log.write(Line::source("reconciled", &run.source.name).warn(detail));
                pass.warnings
                    .add("Stripe no longer shows the events of a disconnected account. The log names it".into());
                None
            }
            Err(Stop::Wait(until)) => {
                wait = wait.max(Some(until));
                continue;
            }
            Err(stop) => {
                pass.leave_behind(account, &stop.reason());
                None
            }
        };
        pass.accounts.retain(|other| *other != place);
        if next.is_some() {
            pass.accounts.insert(0, AccountPage { page: next, ..place });
        }
    }
    wait.map_or(Ok(()), |until| Err(Stop::Wait(until)))
}

/// A page and the name of the one after it, or `None` if the account has left the platform.
async fn read_page(
    client: &Client<'_>,
    pass: &Pass,
    kind: Kind,
    place: &AccountPage,
) -> Result<Option<(List, Option<String>)>, Stop> {
    let period = [pass.since_for(&place.account), pass.until];
    let mut call = list_events(client, period, kind, place.page.as_deref())?;
    let account = HeaderValue::try_from(&place.account).map_err(|_| Stop::Failed("that is no account's id".into()))?;
    call.headers.insert(if kind == Kind::Thin { "stripe-context" } else { "stripe-account" }, account);
    let answer = client.exchange(&call).await?;
    if text_at(&answer.body, "/error/code").is_some_and(|code| DISCONNECTED.contains(&code.as_str())) {
        return Ok(None);
    }
    let page: List = client.parse(&client.successful(&call, answer)?.body)?;
    let next = page.next_page()?;
    if next.is_some() && next == place.page {
        return Err(Stop::Refused("Stripe named the same page again as the next".into()));
    }
    Ok(Some((page, next)))
}
