//! Reads a page of one of the lists of Shopify's Admin API.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::token;
use crate::inbound::reconcile::outcome::Stop;
use crate::inbound::reconcile::pass::Pass;
use crate::inbound::reconcile::run::Run;

/// Shopify answers a version that it has retired with the oldest that it has not.
pub(super) const VERSION: &str = "2026-07";
/// A page costs about as many points as it has rows, and the smallest plan regains 100 a second.
const PAGE: usize = 100;
const THROTTLED_WAIT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Reply<T> {
    data: Option<Data<T>>,
    #[serde(default)]
    errors: Vec<Value>,
}

#[derive(Deserialize)]
struct Data<T> {
    rows: Option<Rows<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rows<T> {
    nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

/// The next rows of `list`, and the cursor of the page after them. Shopify reports errors with the status 200.
pub(super) async fn page<T: DeserializeOwned>(
    run: &Run<'_>,
    pass: &Pass,
    list: &str,
    arguments: &str,
    fields: &str,
) -> Result<(Vec<T>, Option<String>), Stop> {
    let client = token::client(run).await?;
    let mut call = client.request(&format!("admin/api/{VERSION}/graphql.json"), ("x-shopify-access-token", ""))?;
    let selection = format!("{{ nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }}");
    let query =
        format!("query($after: String) {{ rows: {list}(first: {PAGE}, after: $after{arguments}) {selection} }}");
    call.method = Method::POST;
    call.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    call.body = json!({"query": query, "variables": {"after": pass.page}}).to_string().into();
    loop {
        let answer = client.exchange(&call).await?;
        token::check_accepted(run, &answer)?;
        let reply: Reply<T> = client.parse(&client.successful(&call, answer)?.body)?;
        let refused = |why: &str| Err(Stop::Refused(client.safe(&format!("Shopify did not list {list}: {why}"))));
        match (reply.errors.first(), reply.data.and_then(|data| data.rows)) {
            (Some(error), _) if error["extensions"]["code"] == "THROTTLED" => client.wait(THROTTLED_WAIT).await?,
            (Some(error), _) => return refused(error["message"].as_str().unwrap_or("it gave no reason")),
            (None, None) => return refused("its reply has no data"),
            (None, Some(Rows { nodes, page_info })) => match page_info {
                PageInfo { has_next_page: true, end_cursor: None } => return refused("it did not name the next page"),
                PageInfo { has_next_page, end_cursor } => return Ok((nodes, end_cursor.filter(|_| has_next_page))),
            },
        }
    }
}
