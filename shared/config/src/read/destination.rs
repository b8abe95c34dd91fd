//! Reads `[destinations.NAME]`, and checks it against the sources that it takes.

use std::collections::BTreeMap;

use super::{Result, Table, Value, address, check_name, filter, header, http_destination, pace, replies};
use crate::characters::is_made_of;
use crate::duration::SECOND;
use crate::{Destination, DestinationKind, Filter, OPERATIONAL_SOURCE, Order, S3Destination, Source, TypePatterns};

type Sources = BTreeMap<String, Source>;

const KINDS: &[&str] = &["url", "sqs", "sns", "eventbridge", "lambda", "s3", "handler"];
const COMMON_KEYS: &[&str] = &[
    "sources",
    "types",
    "filters",
    "retry",
    "timeout",
    "order",
    "fetch_latest",
    "rate",
    "concurrency",
    "breaker",
    "transform",
];

const MOST_FILTERS: usize = 20;
const MOST_CONCURRENT: u32 = 100;

pub(super) fn read(name: &str, value: &Value, all_sources: &mut Sources) -> Result<Destination> {
    let table = value.table(&[KINDS, http_destination::KEYS, &["region"], COMMON_KEYS].concat())?;
    let sources = table.read("sources", |list| source_names(list, all_sources))?;
    let retry = table.read("retry", pace::retry)?;
    let destination = Destination {
        name: name.to_owned(),
        kind: kind(&table)?,
        sources: sources.unwrap_or_else(|| all_sources.keys().cloned().collect()),
        types: table.read("types", Value::types)?.unwrap_or_else(TypePatterns::all),
        filters: table.read("filters", |list| list.list_up_to(MOST_FILTERS, filter::read))?.unwrap_or_default(),
        reply_retry: retry.clone().unwrap_or_default(),
        retry: retry.unwrap_or_else(pace::default_retry),
        timeout: table.read("timeout", pace::timeout)?.unwrap_or(10 * SECOND),
        order: table.read("order", order)?,
        fetch_latest: table.read("fetch_latest", Value::flag)?.unwrap_or(false),
        transform: table.read("transform", Value::file)?,
        rate: table.read("rate", pace::rate)?,
        concurrency: table.read("concurrency", |limit| limit.count(MOST_CONCURRENT))?,
        breaker: table.read("breaker", pace::breaker)?.unwrap_or(Some(pace::DEFAULT_BREAKER)),
    };
    all_sources.values().try_for_each(|source| replies::check_destination(&destination, &table, source))?;
    check_against_sources(&destination, &table, all_sources)?;
    for source in all_sources.values_mut().filter(|source| destination.sources.contains(&source.name)) {
        let ordered = destination.order.iter().flat_map(|order| [&order.key, &order.version]);
        header::keep(&mut source.verifier, ordered, &table, "order")?;
        header::keep(&mut source.verifier, destination.filters.iter().map(Filter::field), &table, "filters")?;
    }
    Ok(destination)
}

fn source_names(list: &Value, sources: &Sources) -> Result<Vec<String>> {
    let known = sources.keys().map(String::as_str).chain([OPERATIONAL_SOURCE]).map(|name| (name, name));
    let mut names = list.filled_list(|name| name.word("source", known.clone()).map(str::to_owned))?;
    names.sort();
    names.dedup();
    Ok(names)
}

fn kind(table: &Table) -> Result<DestinationKind> {
    let (key, target) = table.one_of(KINDS)?;
    if key != "url" {
        table.forbid(http_destination::KEYS, "only a destination with a `url` uses this. Remove it")?;
    }
    if key != "s3" {
        table.forbid(&["region"], "only an `s3` destination uses this. Remove it")?;
    }
    Ok(match key {
        "url" => DestinationKind::Http(http_destination::read(table, &target)?),
        "s3" => DestinationKind::S3(s3(table, &target)?),
        "sqs" => DestinationKind::Sqs { queue_arn: address::QUEUE.read(&target)? },
        "sns" => DestinationKind::Sns { topic_arn: address::TOPIC.read(&target)? },
        "eventbridge" => DestinationKind::EventBridge { bus_arn: address::BUS.read(&target)? },
        "lambda" => DestinationKind::Lambda { function_arn: address::FUNCTION.read(&target)? },
        _ => {
            let name = target.text()?;
            check_name(name).map_err(|rule| target.refuse(rule))?;
            DestinationKind::Handler { name: name.to_owned() }
        }
    })
}

fn s3(table: &Table, value: &Value) -> Result<S3Destination> {
    let wrong = || value.refuse("write it as \"s3://BUCKET/PREFIX\". The prefix can have letters, digits and `-_.=/`");
    let text = value.text()?;
    let place = ["s3://", "S3://", "arn:aws:s3:::"].iter().find_map(|start| text.strip_prefix(start));
    let place = place.ok_or_else(wrong)?.trim_end_matches('/');
    let mut steps = place.split('/');
    let bucket = steps.next().unwrap_or_default();
    // Never `*`, `?` or `,`: the place goes into an IAM policy.
    let is_step = |step: &str| !matches!(step, "" | "." | "..") && is_made_of(step, "-_.=");
    let is_bucket = (3..=63).contains(&bucket.len()) && is_made_of(bucket, "-.");
    if !is_bucket || place.len() > 512 || !steps.clone().all(is_step) {
        return Err(wrong());
    }
    let region = |value: &Value| match value.text()?.to_ascii_lowercase() {
        region if region.contains('-') && is_made_of(&region, "-") => Ok(region),
        _ => Err(value.refuse("write a region, such as \"eu-west-1\"")),
    };
    Ok(S3Destination {
        bucket: bucket.to_ascii_lowercase(),
        prefix: steps.map(|step| format!("{step}/")).collect(),
        region: table.read("region", region)?,
    })
}

fn order(value: &Value) -> Result<Order> {
    let table = value.table(&["key", "version", "strict", "per_type"])?;
    Ok(Order {
        key: table.require("key", "\"/data/object/id\"")?.parsed()?,
        version: table.require("version", "\"/created\"")?.parsed()?,
        strict: table.read("strict", Value::flag)?.unwrap_or(false),
        per_type: table.read("per_type", Value::flag)?.unwrap_or(false),
    })
}

fn check_against_sources(destination: &Destination, table: &Table, sources: &Sources) -> Result<()> {
    let as_vendor = destination.signs_as_vendor();
    if as_vendor && destination.fetch_latest {
        let problem = "changes the body, which a handler behind sign = \"vendor\" does not expect. Keep one of the two";
        return Err(table.refuse_at("fetch_latest", problem));
    }
    for name in &destination.sources {
        let source = sources.get(name);
        if as_vendor && let Err(why) = can_sign_as(source) {
            let fix = "Use sign = \"standard\", or set `sources` to leave it out";
            return Err(table.refuse_at("sign", format!("cannot sign as source `{name}` does: {why}. {fix}")));
        }
        if destination.fetch_latest && !source.is_some_and(|s| s.verifier.vendor() == "stripe" && s.api.is_some()) {
            let problem = format!("needs Stripe sources with an `api_key`, and `{name}` is not one");
            return Err(
                table.refuse_at("fetch_latest", format!("{problem}. Add the key, or set `sources` to leave it out"))
            );
        }
    }
    Ok(())
}

fn can_sign_as(source: Option<&Source>) -> std::result::Result<(), &'static str> {
    let source = source.ok_or("the gateway's own events have no vendor")?;
    if source.tenants {
        return Err("each of its tenants has another secret");
    }
    source.verifier.can_sign_again()?;
    if source.secrets.is_empty() { Err("it is retired, and has no secret") } else { Ok(()) }
}
