//! Reads `[outbound.types]` and `[outbound.portal]`.

use url::Url;

use super::{Result, Value, address};
use crate::characters::is_made_of;
use crate::{Catalogue, EventType, Portal};

const MOST_TYPES: usize = 1000;
const LONGEST_TYPE: usize = 256;
/// For an example or a logo.
const LARGEST_CONTENT: usize = 64 * 1024;
const MOST_ORIGINS: usize = 50;

pub(super) fn catalogue(value: &Value) -> Result<Catalogue> {
    let entries = value.entries()?;
    if entries.len() > MOST_TYPES {
        return Err(value.refuse(format!("can have at most {MOST_TYPES} types, but has {}", entries.len())));
    }
    let entry = |(name, value): (&str, Value)| Ok((name.to_owned(), event_type(name, &value)?));
    entries.into_iter().map(entry).collect::<Result<_>>().map(Catalogue)
}

fn event_type(name: &str, value: &Value) -> Result<EventType> {
    if name.is_empty() || name.len() > LONGEST_TYPE || name.trim() != name || name.contains(['*', '\n', '\r']) {
        return Err(value.refuse(format!("a type is 1 to {LONGEST_TYPE} bytes, with no `*` and no space around it")));
    }
    // Without quotes, TOML reads `invoice.paid` as a table within a table.
    if let Some((inner, _)) = value.entries()?.into_iter().find(|(key, inner)| *key != "example" && inner.is_table()) {
        return Err(
            value.refuse(format!("put a type that has a dot in quotes, as in [outbound.types.\"{name}.{inner}\"]"))
        );
    }
    let table = value.table(&["description", "example"])?;
    Ok(EventType {
        description: table.read("description", Value::text)?.map(str::to_owned),
        example: table.read("example", example)?,
    })
}

/// A table or a list, or JSON as text, since TOML has no null.
fn example(value: &Value) -> Result<String> {
    let json = if value.is_text() { value.long_text(LARGEST_CONTENT)?.trim().to_owned() } else { value.json()? };
    if json.len() > LARGEST_CONTENT {
        return Err(value.refuse_unshown(format!("an example can be at most {LARGEST_CONTENT} bytes")));
    }
    match serde_json::from_str::<&serde_json::value::RawValue>(&json) {
        Ok(_) => Ok(json.replace("\r\n", "\n")),
        Err(error) => Err(value.refuse_unshown(format!("text must be JSON, and this is not: {error}"))),
    }
}

pub(super) fn portal(value: &Value) -> Result<Portal> {
    let table = value.table(&["name", "logo", "colour", "frame_origins", "url"])?;
    Ok(Portal {
        name: table.read("name", Value::text)?.map(str::to_owned),
        logo: table.read("logo", logo)?,
        colour: table.read("colour", colour)?,
        frame_origins: table.read("frame_origins", |list| list.list_up_to(MOST_ORIGINS, origin))?.unwrap_or_default(),
        url: table.read("url", address::url)?,
    })
}

fn logo(value: &Value) -> Result<Url> {
    let is_image = |url: &Url| url.scheme() == "https" || (url.scheme() == "data" && url.path().starts_with("image/"));
    let url = Url::parse(value.long_text(LARGEST_CONTENT)?.trim()).ok().filter(is_image);
    url.ok_or_else(|| value.refuse("write the image's https:// address, or a data:image/ URL"))
}

fn colour(value: &Value) -> Result<String> {
    let text = value.text()?.to_ascii_lowercase();
    match text.strip_prefix('#').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        Some(digits) if digits.len() == 6 => Ok(text),
        Some(digits) if digits.len() == 3 => Ok(format!("#{}", String::from_iter(digits.chars().flat_map(|c| [c, c])))),
        _ => Err(value.refuse("write a colour in hex, such as \"#4f46e5\"")),
    }
}

/// It goes into a content security policy, so it may hold nothing that ends a directive.
fn origin(value: &Value) -> Result<String> {
    let url = address::url(value)?;
    let host = url.host_str().unwrap_or_default();
    let is_plain = is_made_of(host.trim_start_matches("*."), "-.");
    if !is_plain || url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        return Err(value.refuse("write an origin with no path, such as \"https://app.example.com\""));
    }
    Ok(url.origin().ascii_serialization())
}
