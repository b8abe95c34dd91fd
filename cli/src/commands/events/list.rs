//! `hookhaven events list`.

use anyhow::Result;
use hookhaven_api::timeline::EventSummary;
use hookhaven_gateway::operate::Filter;
use jiff::Timestamp;

use crate::client::{Client, Connection};
use crate::follow::{self, Bookmark};
use crate::output;
use crate::search::{FilterFlags, Limit};

const HEADINGS: [&str; 6] = ["RECEIVED", "SOURCE", "TYPE", "ID", "STATE", "DELIVERIES"];

/// List events, newest first
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    limit: Limit,
    /// Go on to print each new event, until Ctrl-C
    #[arg(long, short, conflicts_with_all = ["until", "id", "state"])]
    follow: bool,
    /// Print one JSON document, or with --follow one line for each event
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    filter: FilterFlags,
}

pub async fn run(args: Args) -> Result<()> {
    let filter = args.filter.at(Timestamp::now())?;
    let client = args.connection.open().await?;
    if filter.search.is_some() && !args.follow && !args.json {
        return search(&client, &filter, &args.limit).await;
    }
    let events: Vec<EventSummary> = args.limit.first(&client, &["events"], &filter).await?;
    if args.follow {
        return follow(&client, filter, events, args.json).await;
    }
    output::list(events, args.json, "No events match.", HEADINGS, row)
}

/// A search can take a while, so each page's events are printed as they are found.
async fn search(client: &Client, filter: &Filter, limit: &Limit) -> Result<()> {
    let mut table = output::GrowingTable::new(HEADINGS);
    limit.each_page(client, &["events"], filter, |events| table.print(events.into_iter().map(row))).await?;
    if table.is_empty() {
        output::note("No stored event matches. A search takes a whole value, and does not cover refused requests.");
    }
    Ok(())
}

/// Prints `newest` from its oldest on, and then what comes after.
async fn follow(client: &Client, filter: Filter, newest: Vec<EventSummary>, json: bool) -> Result<()> {
    let print = |event: EventSummary| match json {
        true => output::json_line(&event),
        false => output::line(row(event).join("  ").trim_end()),
    };
    let mut bookmark = Bookmark::at(
        newest.last().map_or(filter.since.unwrap_or_else(Timestamp::now), |oldest| oldest.head.received_at),
    );
    for event in newest.into_iter().rev() {
        bookmark.note(&event.head);
        print(event)?;
    }
    loop {
        tokio::time::sleep(follow::PAUSE).await;
        for event in bookmark.unseen(client, &filter).await? {
            bookmark.note(&event.head);
            print(event)?;
        }
    }
}

fn row(EventSummary { head, deliveries }: EventSummary) -> [String; 6] {
    let deliveries: Vec<_> = deliveries.iter().map(|one| format!("{} {}", one.destination, one.state)).collect();
    let (at, state) = (output::time(head.received_at), head.state.to_string());
    [at, head.source, head.event_type, head.event_id, state, deliveries.join(", ")]
}
