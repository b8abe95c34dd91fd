//! Reads what a source needs to call its vendor: `api_key`, `api_url` and `reconcile`.

use url::Url;

use super::{Result, Table, Value, address};
use crate::characters::is_made_of;
use crate::duration::{DAY, MINUTE, SECOND};
use crate::error::suggest;
use crate::{GitHubHook, Reconcile, ReconcileWith, ShopifyApp, VendorApi};

const ONLY_THREE: &str = "only Stripe, GitHub and Shopify sources call their vendor. Remove it";

const RECONCILE_KEYS: &[&str] = &["every", "types"];

/// The lists of Shopify's Admin API that can be sorted and searched by `updated_at`, and whose rows have that field.
const SHOPIFY_RESOURCES: &[&str] = &[
    "articles",
    "collections",
    "companies",
    "company_locations",
    "customers",
    "draft_orders",
    "files",
    "fulfillment_orders",
    "orders",
    "pages",
    "products",
    "subscription_contracts",
];

type ReadVendor = fn(&Table) -> Result<ReconcileWith>;

pub(super) fn api(source: &Table, vendor: &str) -> Result<Option<VendorApi>> {
    let Some(key) = source.read("api_key", Value::secret)? else {
        source.forbid(&["api_url"], "has no use without a key. Add api_key = \"secret:NAME\"")?;
        return Ok(None);
    };
    let usual = |url| Url::parse(url).map_err(|error| source.refuse(error));
    let url = match (vendor, source.get("api_url")) {
        ("stripe" | "github" | "shopify", Some(url)) => api_url(&url)?,
        ("stripe", None) => usual("https://api.stripe.com")?,
        ("github", None) => usual("https://api.github.com")?,
        ("shopify", None) => api_url(&source.require("api_url", "\"https://SHOP.myshopify.com\"")?)?,
        _ => return Err(source.refuse_at("api_key", ONLY_THREE)),
    };
    Ok(Some(VendorApi { url, key }))
}

fn api_url(value: &Value) -> Result<Url> {
    let url = address::url(value)?;
    if address::is_plain_http_to_a_network(&url) {
        return Err(value.refuse_unshown("the API key would cross the network unencrypted. Use https://"));
    }
    Ok(url)
}

pub(super) fn reconcile(value: &Value, vendor: &str, has_key: bool) -> Result<Option<Reconcile>> {
    if value.as_flag() == Some(false) {
        return Ok(None);
    }
    let (own_keys, read): (&[&str], ReadVendor) = match vendor {
        "stripe" => (&["endpoint", "thin"], stripe),
        "github" => (&["repository", "organization", "hook_id", "app_id"], github),
        "shopify" => (&["resources", "subscriptions", "client_id", "key_id"], shopify),
        _ => return Err(value.refuse(ONLY_THREE)),
    };
    if value.as_flag().is_some() {
        return Err(value.refuse("write its settings, as in reconcile = { every = \"15m\" }"));
    }
    let table = value.table(&[RECONCILE_KEYS, own_keys].concat())?;
    if !has_key {
        return Err(value.refuse("needs a key to the vendor's API. Add api_key = \"secret:NAME\" to the source"));
    }
    Ok(Some(Reconcile {
        every: table.read("every", |every| every.duration(SECOND..=DAY))?.unwrap_or(15 * MINUTE),
        types: table.read("types", Value::types)?,
        vendor: read(&table)?,
    }))
}

fn stripe(table: &Table) -> Result<ReconcileWith> {
    let id = |value: &Value| path(value, "we_123");
    Ok(ReconcileWith::Stripe {
        endpoints: table.read("endpoint", |ids| ids.filled_list(id))?.unwrap_or_default(),
        thin: table.read("thin", Value::flag)?.unwrap_or(false),
    })
}

fn github(table: &Table) -> Result<ReconcileWith> {
    let hook_id = || table.require("hook_id", "123456")?.whole(1..=u64::MAX);
    let hook = match table.one_of(&["repository", "organization", "app_id"])? {
        ("repository", name) => GitHubHook::Repository { repository: path(&name, "OWNER/NAME")?, hook_id: hook_id()? },
        ("organization", name) => GitHubHook::Organization { organization: path(&name, "NAME")?, hook_id: hook_id()? },
        (_, id) => {
            table.forbid(&["hook_id"], "an app has only one hook. Remove it")?;
            GitHubHook::App {
                app_id: if id.is_text() { path(&id, "ID")? } else { id.whole(1..=u64::MAX)?.to_string() },
            }
        }
    };
    Ok(ReconcileWith::GitHub(hook))
}

fn shopify(table: &Table) -> Result<ReconcileWith> {
    let topic = |value: &Value| Ok(path(value, "orders/create")?.to_ascii_lowercase());
    let resources = table.read("resources", |list| list.list(shopify_resource))?.unwrap_or_default();
    let subscriptions = table.read("subscriptions", |list| list.list(topic))?.unwrap_or_default();
    if resources.is_empty() && subscriptions.is_empty() {
        return Err(table.refuse("add resources = [\"orders\"], subscriptions = [\"orders/create\"], or both"));
    }
    Ok(ReconcileWith::Shopify { resources, subscriptions, app: shopify_app(table)? })
}

fn shopify_resource(value: &Value) -> Result<String> {
    let name = value.text()?.to_ascii_lowercase();
    if SHOPIFY_RESOURCES.contains(&name.as_str()) {
        return Ok(name);
    }
    let fix = match name.as_str() {
        "product_variants" => "Use \"products\"".to_owned(),
        _ => suggest(&name, SHOPIFY_RESOURCES.iter().copied()),
    };
    Err(value.refuse(format!("Shopify cannot list this by the time of its last change. {fix}")))
}

fn shopify_app(table: &Table) -> Result<Option<ShopifyApp>> {
    let Some(client_id) = table.read("client_id", |id| path(id, "ID"))? else {
        table.forbid(&["key_id"], "has no use without the app's client ID. Add client_id = \"ID\"")?;
        return Ok(None);
    };
    Ok(Some(ShopifyApp { client_id, key_id: table.read("key_id", |id| id.text().map(str::to_owned))? }))
}

/// Text with as many `/` as `form`, which is safe inside the path of a request that carries the API key.
fn path(value: &Value, form: &str) -> Result<String> {
    let text = value.text()?;
    let plain = |part: &str| !matches!(part, "" | "." | "..") && is_made_of(part, "-_.");
    if text.split('/').count() == form.split('/').count() && text.split('/').all(plain) {
        return Ok(text.to_owned());
    }
    Err(value.refuse(format!("write it in the form \"{form}\"")))
}
