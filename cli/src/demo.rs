//! `dev --demo`: a source, a destination and a few requests that show what the gateway does.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Router;
use axum::routing::post;
use hookhaven_config::Config;
use hookhaven_local::Gateway;
use hookhaven_model::text::token;
use hookhaven_vendors::{Sample, Secret, SignedRequest};
use http::{HeaderMap, StatusCode};
use tokio::net::TcpListener;

use crate::output;
use crate::samples::Samples;

const SOURCE: &str = "demo";
/// The names of the secrets that the demo's config refers to.
pub const SECRETS: [&str; 2] = ["demo-source", "demo-destination"];
/// The demo's destination fails the first attempt at this type.
const FAILS_ONCE: &str = "invoice.paid";

/// Starts the demo's destination on loopback, and gives the config that uses it.
pub async fn start_destination() -> Result<Config> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let [source_secret, destination_secret] = SECRETS;
    let config = Config::parse(&format!(
        r#"
        [sources.{SOURCE}]
        vendor = "stripe"
        secrets = ["secret:{source_secret}"]

        [destinations.demo-app]
        url = "http://{}/webhooks"
        secrets = ["secret:{destination_secret}"]
        retry = ["2s", "5s"]
        "#,
        listener.local_addr()?
    ))?;
    tokio::spawn(axum::serve(listener, Router::new().route("/webhooks", post(destination))).into_future());
    Ok(config)
}

async fn destination(headers: HeaderMap) -> (StatusCode, &'static str) {
    let is = |name, value: &str| headers.get(name).is_some_and(|found| found == value);
    match is("hookhaven-event-type", FAILS_ONCE) && is("hookhaven-attempt", "1") {
        true => (StatusCode::SERVICE_UNAVAILABLE, "the database is restarting"),
        false => (StatusCode::OK, "thanks"),
    }
}

/// Plays the vendor, and a forger, against the gateway at `address`.
pub async fn send_samples(gateway: Gateway, address: SocketAddr) -> Result<()> {
    let source = &gateway.config.sources[SOURCE];
    let secret = gateway.secrets.get(&source.secrets[0]).await?;
    let sign = |secret: &Secret, event_type| {
        let (id, now) = (format!("evt_{}", token()), gateway.clock.now());
        let body = Samples::of("stripe").and_then(|samples| samples.make(event_type, &id, now)).map(|made| made.body);
        source.verifier.sample(secret, &Sample { id: &id, event_type: Some(event_type), body: body.as_deref(), now })
    };
    let client = reqwest::Client::builder().no_proxy().build()?;
    let step = async |caption: &str, request: &SignedRequest, expected: StatusCode| {
        output::line("")?;
        output::line(caption)?;
        let post = client.post(format!("http://{address}/in/{SOURCE}")).body(request.body.clone());
        let status =
            request.headers.iter().fold(post, |post, (name, value)| post.header(name, value)).send().await?.status();
        ensure!(status == expected, "the demo's request got {status}");
        tokio::time::sleep(Duration::from_millis(700)).await;
        Ok(())
    };
    let payment = sign(&secret, "checkout.session.completed")?;
    step("A customer pays, and Stripe reports it:", &payment, StatusCode::OK).await?;
    step("Stripe sends the same event again:", &payment, StatusCode::OK).await?;
    let forgery = sign(&Secret::new("whsec_a_guess")?, "checkout.session.completed")?;
    step("Someone forges a payment:", &forgery, StatusCode::UNAUTHORIZED).await?;
    step("Your app is down for a moment:", &sign(&secret, FAILS_ONCE)?, StatusCode::OK).await
}
