//! Reads `[sources.NAME]`. What each vendor's options mean is for `hookhaven-vendors` to judge.

use std::time::Duration;

use hookhaven_vendors::{ACCOUNT_KEYS, Account, Options, Verifier, address_list, vendor_names};
use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::{Result, Table, Value, address, header, replies, vendor_api};
use crate::duration::{DAY, HOUR, SECOND};
use crate::error::{suggest, unknown_vendor};
use crate::expectation::{Days, Hours};
use crate::{
    AllowedAddresses, Dedupe, DedupeBy, Expectation, OPERATIONAL_SOURCE, OUTBOUND_SOURCE, Source, TypePatterns,
};

const KEYS: &[&str] = &[
    "vendor",
    "secrets",
    "tenants",
    "verify_token",
    "reply_from",
    "reply_types",
    "reply_within",
    "ignore",
    "allow_ips",
    "retired",
    "keep_refused",
    "split",
    "dedupe",
    "expect",
    "api_key",
    "api_url",
    "reconcile",
    "tolerance",
    "url",
    "endpoint_id",
    "signature_header",
    "signature_prefix",
    "timestamp_header",
    "timestamp_format",
    "signed",
    "encoding",
    "algorithm",
    "key_encoding",
    "token_header",
    "token_in",
    "gzip",
    "id",
    "type",
];

const MOST_RULES: usize = 20;
const MOST_DEDUPE_FIELDS: usize = 10;
const DEFAULT_KEEP_REFUSED: Duration = DAY.saturating_mul(7);

pub(super) fn read(name: &str, value: &Value, retention: Duration, destinations: &[&str]) -> Result<Source> {
    if [OUTBOUND_SOURCE, OPERATIONAL_SOURCE].iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        return Err(value.refuse("the gateway uses this name itself. Choose another"));
    }
    let keys = [KEYS, &ACCOUNT_KEYS].concat();
    let table = value.table(&keys)?;
    let mut verifier = verifier(&table)?;
    let retired = table.read("retired", Value::flag)?.unwrap_or(false);
    let secrets = table.read("secrets", Value::secrets)?.unwrap_or_default();
    let tenants = table.read("tenants", Value::flag)?.unwrap_or(false);
    if tenants {
        let problem = format!("each tenant has its own, which `hookhaven tenants set {name} TENANT` stores. Remove it");
        table.forbid(&["secrets"], problem)?;
        let problem = "is for one account at the vendor, and a source with `tenants` has many. Remove it";
        table.forbid(&["api_key", "api_url", "reconcile"], problem)?;
    }
    if tenants && verifier.names_account() {
        let problem =
            "this vendor signs for all its customers with one key, which cannot tell tenants apart. Remove it";
        return Err(table.refuse_at("tenants", problem));
    }
    if !verifier.needs_secret() {
        table.forbid(&["secrets"], "this vendor signs with its own key, so the source has no secret. Remove it")?;
    } else if secrets.is_empty() && !retired && !tenants {
        let fix = format!("Add secrets = [\"secret:{name}\"] and run `hookhaven secret set {name}`");
        return Err(table.refuse_at("secrets", format!("needs the vendor's signing secret. {fix}")));
    }
    if !verifier.needs_verify_token() {
        table.forbid(&["verify_token"], "this vendor has no handshake that uses it. Remove it")?;
    }
    let split = table.read("split", Value::flag)?;
    if split == Some(true) && !verifier.has_batches() {
        return Err(table.refuse_at("split", "this vendor sends no batch that can be split. Remove it"));
    }
    let dedupe = table.read("dedupe", |value| dedupe(value, retention))?;
    if let Some(Dedupe { by: DedupeBy::Fields(fields), .. }) = &dedupe {
        header::keep(&mut verifier, fields, &table, "dedupe")?;
    }
    let api = vendor_api::api(&table, verifier.vendor())?;
    let reconcile = table.read("reconcile", |value| vendor_api::reconcile(value, verifier.vendor(), api.is_some()))?;
    let expect = table.read("expect", |rules| rules.list_up_to(MOST_RULES, expectation))?;
    let default_keep = DEFAULT_KEEP_REFUSED.min(retention);
    let keep_refused = table.read("keep_refused", |value| keep_refused(value, default_keep, retention))?;
    Ok(Source {
        name: name.to_owned(),
        secrets,
        tenants,
        verify_token: table.read("verify_token", Value::secret)?,
        replies: replies::read(&table, &verifier, destinations)?,
        ignore: TypePatterns::new(table.read("ignore", |list| list.list(Value::pattern))?.unwrap_or_default()),
        allow_ips: table.read("allow_ips", |list| list.filled_list(allowed_addresses))?.unwrap_or_default(),
        retired,
        keep_refused: keep_refused.unwrap_or(Some(default_keep)),
        split: split.unwrap_or(true),
        dedupe,
        // A retired source is meant to be silent, and takes in nothing.
        expect: expect.filter(|_| !retired).unwrap_or_default(),
        reconcile: reconcile.flatten().filter(|_| !retired),
        api,
        verifier,
    })
}

fn verifier(table: &Table) -> Result<Verifier> {
    let given = table.require("vendor", "\"stripe\"")?;
    let vendor = given.text()?;
    if !vendor_names().any(|name| name.eq_ignore_ascii_case(vendor)) {
        return Err(given.refuse(unknown_vendor(vendor)));
    }
    let text = |key| table.read(key, |value| value.text().map(str::to_owned));
    let word = |key| table.read(key, |value| value.text().map(str::to_ascii_lowercase));
    let exact_text = |key| table.read(key, |value| value.exact_text().map(str::to_owned));
    // A vendor signs the URL as it was typed, so the parsed form is only a check.
    table.read("url", address::url)?;
    let options = Options {
        tolerance: table.read("tolerance", |value| value.duration(SECOND..=30 * DAY))?,
        url: text("url")?,
        endpoint_id: text("endpoint_id")?,
        signature_header: text("signature_header")?,
        signature_prefix: exact_text("signature_prefix")?,
        timestamp_header: text("timestamp_header")?,
        timestamp_format: text("timestamp_format")?,
        signed: exact_text("signed")?,
        encoding: word("encoding")?,
        algorithm: word("algorithm")?,
        key_encoding: word("key_encoding")?,
        token_header: text("token_header")?,
        token_in: text("token_in")?,
        account: account(table)?,
        gzip: text("gzip")?,
        id: table.read("id", Value::parsed)?,
        event_type: table.read("type", Value::parsed)?,
    };
    Verifier::new(vendor, options).map_err(|error| match table.get(error.key) {
        // A URL can hold a token.
        Some(value) if error.key == "url" => value.refuse_unshown(error.message),
        Some(value) => value.refuse(error.message),
        None => table.refuse(format!("`{}`: {}", error.key, error.message)),
    })
}

fn account(table: &Table) -> Result<Account> {
    // Some of these ids are numbers, and may be written as such.
    let id = |value: &Value| {
        value.whole(0..=u64::MAX).map(|number| number.to_string()).or_else(|_| value.text().map(str::to_owned))
    };
    let mut account = Account::default();
    for key in ACCOUNT_KEYS {
        account.0.extend(table.read(key, |list| list.filled_list(id))?.map(|values| (key, values)));
    }
    Ok(account)
}

/// A request kept for longer than `retention` could repeat an event that the table has forgotten.
fn keep_refused(value: &Value, default: Duration, retention: Duration) -> Result<Option<Duration>> {
    match value.as_flag() {
        Some(is_on) => Ok(is_on.then_some(default)),
        None => value.duration(SECOND..=retention).map(Some),
    }
}

fn allowed_addresses(value: &Value) -> Result<AllowedAddresses> {
    if value.text()?.contains(['.', ':']) {
        return address::network(value).map(AllowedAddresses::Network);
    }
    // The other vendors' declarations are only needed to suggest a name.
    let lists = vendor_names().filter_map(|name| Some((name, address_list(name)?)));
    address_list(value.text()?)
        .map_or_else(|| value.word("list of addresses", lists), Ok)
        .map(AllowedAddresses::Published)
}

fn dedupe(value: &Value, retention: Duration) -> Result<Dedupe> {
    let table = value.table(&["fields", "body", "types", "window"])?;
    let by = match table.one_of(&["fields", "body"])? {
        ("body", body) if body.flag()? => DedupeBy::Body,
        ("body", body) => return Err(body.refuse("write body = true, or list `fields` instead")),
        (_, list) => match list.list_up_to(MOST_DEDUPE_FIELDS, Value::parsed)? {
            fields if fields.is_empty() => return Err(list.refuse("name a field, such as \"/data/object/id\"")),
            fields => DedupeBy::Fields(fields),
        },
    };
    Ok(Dedupe {
        by,
        types: table.read("types", Value::types)?.unwrap_or_else(TypePatterns::all),
        window: table.read("window", |window| window.duration(SECOND..=retention))?.unwrap_or(HOUR),
    })
}

fn expectation(value: &Value) -> Result<Expectation> {
    let table = value.table(&["types", "every", "days", "hours", "zone"])?;
    Ok(Expectation {
        types: table.read("types", Value::types)?.unwrap_or_else(TypePatterns::all),
        every: table.require("every", "\"2h\"")?.duration(SECOND..=365 * DAY)?,
        days: table.read("days", Value::parsed)?.unwrap_or(Days::ALL),
        hours: table.read("hours", Value::parsed)?.unwrap_or(Hours::ALL),
        zone: table.read("zone", zone)?,
    })
}

/// The built-in zones are the same on a laptop and on Lambda, and need no walk of the system's folder at start.
fn zone(value: &Value) -> Result<TimeZone> {
    let name = value.text()?;
    let zones = TimeZoneDatabase::bundled();
    zones.get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let known: Vec<String> = zones.available().map(|zone| zone.to_string()).collect();
        let in_city = |zone: &&String| zone.rsplit('/').next().is_some_and(|city| city.eq_ignore_ascii_case(name));
        let nearest =
            suggest(known.iter().find(in_city).map_or(name, String::as_str), known.iter().map(String::as_str));
        value.refuse(format!("unknown time zone. {nearest}"))
    })
}
