//! The access token for a shop: the API key itself, or one that each run gets by the client credentials grant.
//!
//! That grant needs no stored state, so no crash or second worker can lose a token. The refresh grant is never used. A
//! refresh token rotates, so using it here would take it from the user's own app.

use hookhaven_config::{ReconcileWith, ShopifyApp};
use hookhaven_model::text::token;
use hookhaven_services::transport::{HttpRequest, HttpResponse};
use hookhaven_vendors::Secret;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use serde_json::json;
use url::form_urlencoded::Serializer;

use crate::inbound::reconcile::client::{Client, text_at};
use crate::inbound::reconcile::outcome::Stop;
use crate::inbound::reconcile::run::Run;

const PATH: &str = "admin/oauth/access_token";
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
/// Shopify takes up to 300.
const ASSERTION_SECONDS: i64 = 120;

/// A client that presents an access token.
pub(super) async fn client<'a>(run: &'a Run<'a>) -> Result<Client<'a>, Stop> {
    let client = Client::new(run).await?;
    let Some(app) = app_of(run) else { return Ok(client) };
    let token = run.shopify_token.get_or_try_init(|| obtain(run, &client, app)).await?.clone();
    Ok(client.with_token(token))
}

/// Fails, with the fix, if Shopify refused a token that the gateway has no way to renew.
pub(super) fn check_accepted(run: &Run<'_>, answer: &HttpResponse) -> Result<(), Stop> {
    // Shopify answers 403 to a public app whose token is of the kind that never expires.
    let is_outdated = || text_at(&answer.body, "/errors").is_some_and(|words| words.contains("expiring"));
    let is_refused =
        answer.status == StatusCode::UNAUTHORIZED || (answer.status == StatusCode::FORBIDDEN && is_outdated());
    if is_refused && app_of(run).is_none() {
        let fix = "If the app's tokens expire, set `reconcile.client_id`, and the gateway gets its own";
        return Err(Stop::Failed(format!("the vendor does not accept {}. {fix}", run.api.key)));
    }
    Ok(())
}

fn app_of<'a>(run: &Run<'a>) -> Option<&'a ShopifyApp> {
    match &run.settings.vendor {
        ReconcileWith::Shopify { app, .. } => app.as_ref(),
        _ => None,
    }
}

async fn obtain(run: &Run<'_>, client: &Client<'_>, app: &ShopifyApp) -> Result<Secret, Stop> {
    // An assertion is good for one request, so each try signs its own.
    let answer = client.exchange_with(|| request(run, client, app)).await?;
    let granted = text_at(&answer.body, "/access_token").and_then(|token| Secret::new(&token).ok());
    granted.filter(|_| answer.status.is_success()).ok_or_else(|| {
        let fix = match app.key_id {
            Some(_) => {
                "Check `client_id`, that the public key is registered as `key_id`, and that the shop has the app"
            }
            None => {
                "Check `client_id` and the client secret. A shop outside the app's own organization needs `key_id` \
                 and a private key"
            }
        };
        let code = text_at(&answer.body, "/error").map(|code| format!(", {}", client.safe(&code))).unwrap_or_default();
        Stop::Failed(format!("Shopify gave no access token for {} ({}{code}). {fix}", run.api.key, answer.status))
    })
}

fn request(run: &Run<'_>, client: &Client<'_>, app: &ShopifyApp) -> Result<HttpRequest, Stop> {
    let mut call = HttpRequest { method: Method::POST, ..client.bare_request(PATH) };
    let mut form = Serializer::new(String::new());
    form.append_pair("grant_type", "client_credentials").append_pair("client_id", &app.client_id);
    match &app.key_id {
        None => form.append_pair("client_secret", client.credential().expose()),
        Some(key_id) => {
            let now = run.context.clock.now().as_second();
            let claims = json!({
                "iss": app.client_id, "sub": app.client_id, "aud": call.url.as_str(),
                "iat": now, "exp": now + ASSERTION_SECONDS, "jti": format!("{}{}", token(), token()),
            });
            let assertion = client.sign(Some(key_id), &claims)?;
            form.append_pair("client_assertion_type", JWT_BEARER).append_pair("client_assertion", assertion.expose())
        }
    };
    call.body = form.finish().into();
    call.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    call.headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    Ok(call)
}
