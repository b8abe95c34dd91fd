//! Calls to a vendor's API: only ever to the configured host, within its rate limits, and with the key kept out of errors.

use std::time::Duration;

use hookhaven_model::text::start_of;
use hookhaven_model::time::{between, days};
use hookhaven_services::transport::{HttpRequest, HttpResponse};
use hookhaven_vendors::{Secret, json_at};
use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::jwt;
use super::outcome::Stop;
use super::run::Run;
use crate::delivery::destinations::http::retry_after;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The waits before a call that met a 5xx or no reply is made again.
const RETRIES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// What GitHub asks for when it names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
const LONGEST_REASON: usize = 400;

/// A run's client for its vendor's API.
pub(super) struct Client<'a> {
    run: &'a Run<'a>,
    credential: Secret,
}

impl<'a> Client<'a> {
    /// A client that presents the source's API key.
    pub async fn new(run: &'a Run<'a>) -> Result<Self, Stop> {
        let key = run.secrets.get(&run.api.key).await?;
        Ok(Self { run, credential: key })
    }

    /// A client that presents `token` instead.
    pub fn with_token(self, token: Secret) -> Self {
        Self { credential: token, ..self }
    }

    /// What it presents.
    pub fn credential(&self) -> &Secret {
        &self.credential
    }

    /// A JSON Web Token, signed with the source's API key.
    pub fn sign(&self, key_id: Option<&str>, claims: &Value) -> Result<Secret, Stop> {
        jwt::sign(&self.credential, key_id, claims).map_err(|why| Stop::Failed(format!("{} {why}", self.run.api.key)))
    }

    /// A GET of `path` under the configured URL, with no credential.
    pub fn bare_request(&self, path: &str) -> HttpRequest {
        let mut url = self.run.api.url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        HttpRequest::get(url, TIMEOUT)
    }

    /// A GET of `path` under the configured URL. The credential follows `scheme` in the header `name`.
    pub fn request(&self, path: &str, (name, scheme): (&'static str, &str)) -> Result<HttpRequest, Stop> {
        let mut call = self.bare_request(path);
        let value = HeaderValue::try_from(format!("{scheme}{}", self.credential.expose()));
        let mut value = value.map_err(|_| Stop::Failed(format!("{} is not a key of one line", self.run.api.key)))?;
        value.set_sensitive(true);
        call.headers.insert(name, value);
        Ok(call)
    }

    /// A successful reply.
    pub async fn send(&self, call: &HttpRequest) -> Result<HttpResponse, Stop> {
        self.successful(call, self.exchange(call).await?)
    }

    /// `answer` if it is a success, and otherwise why the run cannot go on.
    pub fn successful(&self, call: &HttpRequest, answer: HttpResponse) -> Result<HttpResponse, Stop> {
        match answer.status.as_u16() {
            200..300 => Ok(answer),
            400 | 410 | 422 => Err(Stop::Refused(self.refusal(call, &answer))),
            _ => Err(Stop::Failed(self.refusal(call, &answer))),
        }
    }

    /// A reply that is neither a rate limit nor the vendor's own failure.
    pub async fn exchange(&self, call: &HttpRequest) -> Result<HttpResponse, Stop> {
        self.exchange_with(|| Ok(call.clone())).await
    }

    /// The same, where each try is a new call from `make`.
    pub async fn exchange_with(&self, make: impl Fn() -> Result<HttpRequest, Stop>) -> Result<HttpResponse, Stop> {
        let (context, mut retries) = (self.run.context, RETRIES.into_iter());
        loop {
            let call = make()?;
            let failure = match self.run.transport.call(call.clone()).await {
                Ok(answer) => {
                    if let Some(wait) = wait_asked(&answer, context.clock.now()) {
                        self.wait(wait).await?;
                        continue;
                    }
                    if !answer.status.is_server_error() {
                        return Ok(answer);
                    }
                    self.refusal(&call, &answer)
                }
                Err(error) => self.safe(&format!("the vendor's API could not be reached: {error}")),
            };
            match retries.next() {
                Some(wait) if self.wait(wait).await.is_ok() => {}
                _ => return Err(Stop::Failed(failure)),
            }
        }
    }

    /// Waits, if the run has that long left.
    pub async fn wait(&self, wait: Duration) -> Result<(), Stop> {
        let until = self.run.context.clock.now() + wait.min(days(1));
        if until >= self.run.stop_at {
            return Err(Stop::Wait(until));
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }

    pub fn parse<'b, T: Deserialize<'b>>(&self, json: &'b [u8]) -> Result<T, Stop> {
        serde_json::from_slice(json)
            .map_err(|error| Stop::Failed(self.safe(&format!("the vendor's reply cannot be read: {error}"))))
    }

    /// The vendor's words, short and without the credential.
    pub fn safe(&self, text: &str) -> String {
        start_of(&text.replace(self.credential.expose(), "(the key)"), LONGEST_REASON).to_owned()
    }

    fn refusal(&self, call: &HttpRequest, answer: &HttpResponse) -> String {
        let words = match answer.status {
            // Stripe's own words would repeat both ends of the key.
            StatusCode::UNAUTHORIZED => Some(format!("the vendor does not accept {}", self.run.api.key)),
            StatusCode::FORBIDDEN => Some(format!("{} lacks a permission for this", self.run.api.key)),
            _ => message(answer),
        };
        let words = words.map(|words| format!(": {words}")).unwrap_or_default();
        self.safe(&format!("{} {} answered {}{words}", call.method, call.url.path(), answer.status))
    }
}

/// The string at `pointer` in some JSON.
pub(crate) fn text_at(json: &[u8], pointer: &str) -> Option<String> {
    serde_json::from_str(json_at(json, pointer)?.get()).ok()
}

fn message(answer: &HttpResponse) -> Option<String> {
    let places = ["/error/message", "/message", "/errors", "/error_description", "/error"];
    places.into_iter().find_map(|pointer| text_at(&answer.body, pointer))
}

/// How long a reply asks to be left alone, if it is a rate limit. GitHub says so with 403 too.
fn wait_asked(answer: &HttpResponse, now: Timestamp) -> Option<Duration> {
    if !matches!(answer.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::FORBIDDEN) {
        return None;
    }
    let number = |name: &str| answer.headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0.0));
    let is_secondary = || message(answer).is_some_and(|words| words.contains("secondary rate limit"));
    let wait = retry_after(&answer.headers, now)
        // Shopify writes 2.0.
        .or_else(|| Duration::try_from_secs_f64(number("retry-after")?).ok())
        .or_else(|| Some(between(now, Timestamp::from_second(reset? as i64).ok()?)))
        .or_else(|| is_secondary().then_some(UNNAMED_WAIT))
        .or((answer.status == StatusCode::TOO_MANY_REQUESTS).then_some(2 * SHORTEST_WAIT));
    wait.map(|wait| wait.max(SHORTEST_WAIT))
}

/// The query of a link to a next page. Its host and path are never used.
pub(super) fn query_of(link: &str) -> Result<String, Stop> {
    let query = link.split_once('?').map(|(_, query)| query.to_owned());
    query.ok_or_else(|| Stop::Failed("the vendor's link to the next page has no query".into()))
}
