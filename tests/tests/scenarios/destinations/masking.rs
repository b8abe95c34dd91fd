//! What a receiver says back is stored and shown, so the request's secrets are hidden in it first.

use std::sync::Arc;

use async_trait::async_trait;
use hookhaven_gateway::outbound::endpoints::{Registration, Settings};
use hookhaven_services::transport::{HttpError, HttpRequest, HttpResponse, Transport};
use hookhaven_tests::{Response, World};

use crate::setup::source;

const URL: &str = "https://app.example.com/webhooks/Zq8path77?code=Zq8%2Fquery&v=1";

/// A destination at [`URL`] that gets one attempt, with a token, a password and a key in its headers.
async fn world() -> World {
    let headers = "{ authorization = 'secret:token', x-basic = 'secret:basic', x-key = 'secret:key' }";
    let app = format!("[destinations.app]\nurl = '{URL}'\nsecrets = ['secret:app']\nretry = []\nheaders = {headers}");
    let world = World::new(&(source("stripe", "") + &app)).await;
    // The password is `user:Zq8word`.
    for (name, value) in [("token", "Bearer Zq8/to+ken=="), ("basic", "Basic dXNlcjpacTh3b3Jk"), ("key", "Zq8&key")] {
        world.set_secret(name, value).await;
    }
    world
}

/// What is kept of this reply.
async fn kept(world: &World, reply: &str) -> String {
    let (id, response) = (format!("evt_{}", world.network.seen().len()), Response::status(401).body(reply));
    world.network.answer(move |_| response.clone());
    world.send("stripe", &id, "invoice.paid").await;
    world.finish().await;
    world.stored("stripe", &id).await.1[0].attempts[0].result.clone().unwrap().reply.unwrap()
}

#[tokio::test(start_paused = true)]
async fn reply_that_quotes_a_secret_is_masked_however_it_is_escaped() {
    let world = world().await;
    let signing_secret = format!("expected {}", world.secret("app").await.expose());
    for (reply, expected) in [
        ("authorization: Bearer Zq8/to+ken==.", "authorization: ***."),
        (r#"{"token":"Zq8\/to\u002Bken\u003d\u003d"}"#, r#"{"token":"***"}"#),
        ("next=Bearer+Zq8%2fto%2Bken%3D%3D&", "next=***&"),
        ("<b>Zq8&amp;key</b> <b>Zq8&#x2F;to&#43;ken==</b>", "<b>***</b> <b>***</b>"),
        ("Basic dXNlcjpacTh3b3Jk has the password Zq8word", "*** has the password ***"),
        ("Cannot POST /webhooks/Zq8path77?code=Zq8%2Fquery&v=1", "Cannot POST /webhooks/***?code=***&v=***"),
        ("the code Zq8/query failed with 401 at line 12", "the code *** failed with 401 at line 12"),
        (&signing_secret, "expected ***"),
        ("expected a Bearer", "expected a Bearer"),
    ] {
        assert_eq!(kept(&world, reply).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn secret_that_the_end_of_the_first_kib_cuts_is_masked() {
    let world = world().await;
    let quoted = "Zq8%2Fto%2Bken%3D%3D";
    for inside in 1..=quoted.len() {
        let before = ".".repeat(1024 - inside);
        let reply = kept(&world, &format!("{before}{quoted} and more")).await;
        assert_eq!(reply.trim_end_matches('*'), before, "{inside}");
        assert!(reply.len() <= 1024);
    }
}

struct QuotesTheRequest;

#[async_trait]
impl Transport for QuotesTheRequest {
    async fn call(&self, call: HttpRequest) -> Result<HttpResponse, HttpError> {
        Err(HttpError::failed(format!("refused {} with {:?}", call.url, call.headers["authorization"])))
    }
}

#[tokio::test(start_paused = true)]
async fn error_that_quotes_a_secret_is_masked_in_the_table_and_the_dead_letter() {
    let mut world = world().await;
    world.gateway.transport = Arc::new(QuotesTheRequest);
    world.send("stripe", "evt_1", "invoice.paid").await;
    world.finish().await;

    for text in [format!("{:?}", world.table.items()), world.dead_letters.bodies().concat()] {
        assert!(text.contains("/webhooks/***?code=***") && !text.contains("Zq8"), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn endpoints_reply_that_quotes_its_urls_token_is_masked() {
    let world = World::new("[outbound]\nretry = []").await;
    let settings = Settings { url: Some(URL.to_owned()), ..Settings::default() };
    world.register("acme", Registration { settings, ..Registration::default() }).await;
    world.network.answer(|seen| Response::status(404).body(format!("no route for {}", seen.call.url)));
    world.publish("acme", "a", "note").await;
    world.finish().await;

    let reply = world.message("acme", "a").await.1[0].attempts[0].result.clone().unwrap().reply.unwrap();
    assert_eq!(reply, "no route for https://app.example.com/webhooks/***?code=***&v=***");
}
