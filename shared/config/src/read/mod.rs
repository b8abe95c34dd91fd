//! Turns the file's text into a [`Config`], one section a module, and stops at the first mistake.

mod address;
mod destination;
mod document;
mod filter;
mod header;
mod http_destination;
mod outbound;
mod pace;
mod replies;
mod sending;
mod source;
mod value;
mod vendor_api;
mod written;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use address::is_plain_http_to_a_network;
use document::Document;
pub use header::is_reserved_header;
use value::{Table, Value};

use crate::characters::is_made_of;
use crate::duration::DAY;
use crate::error::Origin;
use crate::{Api, Config, ConfigError};

type Result<T> = std::result::Result<T, ConfigError>;

const KEYS: &[&str] = &["retention", "api", "sources", "destinations", "outbound"];

const MOST_SECTIONS: usize = 500;
const LONGEST_NAME: usize = 64;

pub(crate) fn config(text: &str, origin: Origin) -> Result<Config> {
    let document = Document::new(text, origin);
    let tree = document.parse()?;
    let root = Table::root(&document, tree.get_ref()).with_keys(KEYS)?;

    let retention = root.read("retention", |value| value.duration(DAY..=365 * DAY))?.unwrap_or(35 * DAY);
    let api = root.read("api", api)?.unwrap_or_default();
    let names = root.read("destinations", Value::entries)?.unwrap_or_default();
    let names: Vec<_> = names.into_iter().map(|(name, _)| name).collect();
    let mut sources = named_sections(&root, "sources", |name, value| source::read(name, value, retention, &names))?;
    let destinations =
        named_sections(&root, "destinations", |name, value| destination::read(name, value, &mut sources))?;
    let outbound = root.read("outbound", outbound::read)?.unwrap_or_else(outbound::defaults);
    let origin = Origin { sections: written::sections(tree.get_ref()), ..document.take_origin() };
    Ok(Config { retention, api, sources, destinations, outbound, origin })
}

fn api(value: &Value) -> Result<Api> {
    let table = value.table(&["admin_keys", "operator_keys", "read_keys", "publish_keys"])?;
    Ok(Api {
        admin_keys: table.read("admin_keys", Value::secrets)?.unwrap_or_default(),
        operator_keys: table.read("operator_keys", Value::secrets)?.unwrap_or_default(),
        read_keys: table.read("read_keys", Value::secrets)?.unwrap_or_default(),
        publish_keys: table.read("publish_keys", Value::secrets)?.unwrap_or_default(),
    })
}

/// Reads each `[key.NAME]`. A name goes into URLs, table keys and metrics as it is, so it must be plain.
fn named_sections<T>(
    root: &Table,
    key: &str,
    mut read: impl FnMut(&str, &Value) -> Result<T>,
) -> Result<BTreeMap<String, T>> {
    let mut sections = BTreeMap::new();
    let mut lowercase_names = BTreeSet::new();
    for (name, value) in root.read(key, Value::entries)?.unwrap_or_default() {
        if !value.is_table() {
            return Err(value.refuse_unshown(format!("settings go under a heading with a name, such as [{key}.main]")));
        }
        check_name(name).map_err(|rule| value.refuse(rule))?;
        if !lowercase_names.insert(name.to_ascii_lowercase()) {
            return Err(value.refuse("another name differs from this one only in letter case. Rename one"));
        }
        if sections.len() == MOST_SECTIONS {
            return Err(value.refuse(format!("a config can have at most {MOST_SECTIONS} {key}")));
        }
        sections.insert(name.to_owned(), read(name, &value)?);
    }
    Ok(sections)
}

fn check_name(name: &str) -> std::result::Result<(), String> {
    if is_made_of(name, "-_") && name.len() <= LONGEST_NAME && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(format!(
        "a name is 1 to {LONGEST_NAME} ASCII letters, digits, `-` and `_`, and starts with a letter or a digit"
    ))
}
