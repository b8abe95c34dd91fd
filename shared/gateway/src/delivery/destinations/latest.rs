//! `fetch_latest`: asks Stripe for the present state of the object that an event is about.

use std::time::Duration;

use hookhaven_model::text::{header_safe, start_of};
use hookhaven_services::secrets::Secrets;
use hookhaven_services::transport::{HttpRequest, Transport};
use hookhaven_vendors::json_at;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;
use url::Url;

use super::http::{retry_after, set};
use super::{AttemptOutcome, Outgoing, Verdict};
use crate::Context;
use crate::inbound::reconcile::{STRIPE_V2_VERSION, text_at};

/// The object's JSON, or `null` if the event names none that Stripe can return.
pub(super) async fn fetch(
    context: &Context,
    secrets: &Secrets,
    transport: &dyn Transport,
    outgoing: &Outgoing<'_>,
    timeout: Duration,
) -> Result<Option<Box<RawValue>>, AttemptOutcome> {
    let failed =
        |cause: &dyn std::fmt::Display| AttemptOutcome::retry(format!("could not fetch the latest state: {cause}"));
    let api = context.config.sources.get(&outgoing.source).and_then(|source| source.api.as_ref());
    let api = api.ok_or_else(|| failed(&"the source has no api_key"))?;
    let nothing = || Ok(Some(RawValue::NULL.to_owned()));
    let Some(object) = Object::of(&outgoing.body) else { return nothing() };
    let Some(url) = object.url(&api.url) else { return nothing() };

    let key =
        secrets.get(&api.key).await.map_err(|error| AttemptOutcome { verdict: Verdict::NotSent, ..failed(&error) })?;
    let mut call = HttpRequest::get(url, timeout);
    let field = |pointer| text_at(&outgoing.body, pointer);
    // A Connect event can have both. The context is the newer and the more exact, and a request takes only one.
    let account = field("/context").map(|context| ("stripe-context", context));
    let account = account.or_else(|| Some(("stripe-account", field("/account")?)));
    let is_connected = account.is_some();
    // A thin event has no version, and the v2 API has no default.
    let version = field("/api_version").or_else(|| object.is_v2().then(|| STRIPE_V2_VERSION.to_owned()));
    let headers = [account, version.map(|version| ("stripe-version", version))].into_iter().flatten();
    set(&mut call.headers, headers.chain([("authorization", format!("Bearer {}", key.expose()))]))?;

    let answer = transport.call(call).await.map_err(|error| failed(&error))?;
    let code = text_at(&answer.body, "/error/code");
    let is_absent = match answer.status.as_u16() {
        200 => return serde_json::from_slice(&answer.body).map(Some).map_err(|error| failed(&error)),
        403 => is_connected && code.as_deref() == Some("account_invalid"),
        status => status == 404,
    };
    if !is_absent {
        let code = code.map(|code| format!(" ({})", header_safe(start_of(&code, 64)))).unwrap_or_default();
        let retry_after = retry_after(&answer.headers, context.clock.now());
        return Err(AttemptOutcome { retry_after, ..failed(&format!("Stripe answered {}{code}", answer.status)) });
    }
    // A key of the other mode finds nothing either, which says nothing about the object. A live Connect endpoint is
    // also sent its accounts' test events, and no setting could fix that.
    let key_mode = key.expose().split('_').nth(1);
    match (json_at(&outgoing.body, "/livemode").map(RawValue::get), key_mode) {
        (Some("true"), Some("test")) => Err(failed(&format!("the event is live, and {} is a test key", api.key))),
        (Some("false"), Some("live")) if !is_connected => {
            Err(failed(&format!("the event is a test, and {} is a live key", api.key)))
        }
        _ => nothing(),
    }
}

/// Where an event's object is in Stripe's API.
struct Object {
    /// The path's segments, not yet escaped. Users choose the ids of coupons, plans and products.
    path: Vec<String>,
    query: Option<String>,
}

impl Object {
    fn of(body: &[u8]) -> Option<Self> {
        let Some(link) = text_at(body, "/related_object/url") else {
            return Some(Self { path: snapshot_path(body)?, query: None });
        };
        let (path, query) = link.split_once('?').map_or((link.as_str(), None), |(path, query)| (path, Some(query)));
        let segments = path.strip_prefix('/')?.split('/');
        let path = segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned()).collect();
        Some(Self { path, query: query.map(str::to_owned) })
    }

    fn is_v2(&self) -> bool {
        self.path[0] == "v2"
    }

    /// Only the path comes from the event, so no event can send the API key to another host.
    fn url(&self, api: &Url) -> Option<Url> {
        let is_name =
            |segment: &String| !matches!(segment.as_str(), "" | "." | "..") && !segment.contains(char::is_control);
        if !(self.path[0] == "v1" || self.is_v2()) || !self.path.iter().all(is_name) {
            return None;
        }
        let mut url = api.clone();
        url.path_segments_mut().ok()?.pop_if_empty().extend(&self.path);
        url.set_query(self.query.as_deref());
        Some(url)
    }
}

/// Most of Stripe's objects are under the plural of their name. The others are listed, with `{field}` for an id.
fn snapshot_path(body: &[u8]) -> Option<Vec<String>> {
    let field = |name: &str| text_at(body, &format!("/data/object/{name}"));
    let kind = field("object")?;
    let usual = format!("{}s/{{id}}", kind.replace('.', "/"));
    let template = match kind.as_str() {
        "balance" => "balance",
        "balance_settings" => "balance_settings",
        "tax.settings" => "tax/settings",
        "cash_balance" => "customers/{customer}/cash_balance",
        "customer_cash_balance_transaction" => "customers/{customer}/cash_balance_transactions/{id}",
        "person" => "accounts/{account}/persons/{id}",
        "capability" => "accounts/{account}/capabilities/{id}",
        "tax_id" if field("customer").is_some() => "customers/{customer}/tax_ids/{id}",
        "fee_refund" => "application_fees/{fee}/refunds/{id}",
        "card" | "bank_account" if field("customer").is_some() => "customers/{customer}/sources/{id}",
        "card" | "bank_account" => "accounts/{account}/external_accounts/{id}",
        "scheduled_query_run" => "sigma/scheduled_query_runs/{id}",
        _ => &usual,
    };
    let filled = |segment: &str| match segment.strip_prefix('{') {
        Some(name) => field(name.trim_end_matches('}')),
        None => Some(segment.to_owned()),
    };
    ["v1"].into_iter().chain(template.split('/')).map(filled).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(body: &str) -> Option<String> {
        Object::of(body.as_bytes())?.url(&"https://api.example".parse().unwrap()).map(String::from)
    }

    #[test]
    fn snapshot_and_thin_events_name_their_object() {
        let session = r#"{"data":{"object":{"object":"checkout.session","id":"cs_1"}}}"#;
        assert_eq!(url(session).unwrap(), "https://api.example/v1/checkout/sessions/cs_1");
        let thin = r#"{"related_object":{"url":"/v2/core/accounts/acct_1?include=identity"}}"#;
        assert_eq!(url(thin).unwrap(), "https://api.example/v2/core/accounts/acct_1?include=identity");
    }

    #[test]
    fn objects_without_an_id_or_with_one_that_a_user_chose_are_found() {
        for (object, path) in [
            (r#""object":"coupon","id":"25% off/v1.2""#, "coupons/25%25%20off%2Fv1.2"),
            (r#""object":"cash_balance","customer":"cus_1""#, "customers/cus_1/cash_balance"),
            (r#""object":"tax.settings""#, "tax/settings"),
            (r#""object":"tax_id","id":"txi_1","customer":null"#, "tax_ids/txi_1"),
        ] {
            let found = url(&format!(r#"{{"data":{{"object":{{{object}}}}}}}"#));
            assert_eq!(found.unwrap(), format!("https://api.example/v1/{path}"));
        }
    }

    #[test]
    fn an_event_cannot_choose_the_host() {
        for path in ["https://other.example/v1/x", "//other.example/v1/x", "@other.example/v1/x", "/v1/../x", "/v1/%2e"]
        {
            assert_eq!(url(&format!(r#"{{"related_object":{{"url":"{path}"}}}}"#)), None, "{path}");
        }
    }
}
