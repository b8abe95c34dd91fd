//! A secret URL, plain headers, no signature, and OAuth 2.

use hookhaven_tests::{Response, World, lock, minutes};

use crate::setup::{send_many, source};

const OAUTH: &str = "url = 'https://app/hooks'\nsign = 'none'\nretry = ['1h']\n\
                     oauth2 = { token_url = 'https://auth/token', client_id = 'hooks:1', client_secret = 'secret:crm', scope = ['a', 'b']";

async fn to_app(keys: &str) -> World {
    World::new(&format!("{}[destinations.app]\n{keys}", source("stripe", ""))).await
}

/// Has one more event processed by the same processor, which keeps its tokens.
async fn deliver(world: &World, processor: &hookhaven_gateway::delivery::Processor, id: &str) {
    world.send("stripe", id, "invoice.paid").await;
    world.invoke(processor, world.queue.take(10)).await;
}

/// Gives out the tokens `token-1`, `token-2` and so on, each for ten minutes.
fn serve_tokens(world: &World, app: impl Fn(&str) -> u16 + Send + 'static) {
    let mut issued = 0;
    world.network.answer(move |seen| match seen.host() {
        "auth" => {
            issued += 1;
            Response::status(200).body(format!(r#"{{"access_token":"token-{issued}","expires_in":"600"}}"#))
        }
        _ => Response::status(app(seen.header("authorization"))).body(seen.header("authorization")),
    });
}

fn tokens_shown(world: &World) -> Vec<String> {
    world.network.seen_by("app").iter().map(|seen| seen.header("authorization").replace("Bearer token-", "")).collect()
}

#[tokio::test(start_paused = true)]
async fn secret_url_changes_without_a_deploy_and_is_never_stored_or_logged() {
    let world =
        to_app("url = 'secret:url'\nsign = 'none'\nretry = []\nheaders = { x-team = { value = 'billing' } }").await;
    world.network.answer(|seen| Response::status(404).body(format!("no {} at {}", seen.call.url.path(), seen.host())));
    for (id, url) in [("evt_1", "https://first.example/hidden/path"), ("evt_2", "https://second.example/hidden/word")] {
        world.set_secret("url", url).await;
        world.send("stripe", id, "invoice.paid").await;
        world.finish().await;
        let seen = world.network.seen().pop().unwrap();
        assert_eq!(
            (seen.call.url.as_str(), seen.header("x-team"), seen.header("webhook-signature")),
            (url, "billing", "")
        );
        assert!(seen.header("webhook-id").starts_with("msg_"));
    }
    let kept = format!("{:?} {:?} {:?}", world.table.items(), world.dead_letters.bodies(), lock(&world.log.lines));
    assert!(kept.contains("no *** at ***") && !kept.contains("hidden") && !kept.contains(".example"), "{kept}");
}

#[tokio::test(start_paused = true)]
async fn token_is_shared_by_attempts_until_shortly_before_its_end() {
    let world = to_app(&format!("{OAUTH} }}")).await;
    world.set_secret("crm", "s/ecret+").await;
    serve_tokens(&world, |_| 200);
    let processor = world.processor();
    send_many(&world, 3).await;
    world.invoke(&processor, world.queue.take(10)).await;
    for (id, wait) in [("soon", minutes(8)), ("late", minutes(1))] {
        tokio::time::sleep(wait).await;
        deliver(&world, &processor, id).await;
    }
    assert_eq!(tokens_shown(&world), ["1", "1", "1", "1", "2"]);
    let asked = world.network.seen_by("auth").remove(0);
    assert_eq!(asked.call.body, "grant_type=client_credentials&scope=a+b");
    // `hooks%3A1:s%2Fecret%2B`
    assert_eq!(asked.header("authorization"), "Basic aG9va3MlM0ExOnMlMkZlY3JldCUyQg==");
}

#[tokio::test(start_paused = true)]
async fn token_is_renewed_once_on_a_401_within_the_same_attempt_and_is_masked() {
    let world = to_app(&format!("{OAUTH} }}")).await;
    serve_tokens(&world, |shown| if shown == "Bearer token-2" { 200 } else { 401 });
    deliver(&world, &world.processor(), "renewed").await;
    deliver(&world, &world.processor(), "refused").await;
    assert_eq!(tokens_shown(&world), ["1", "2", "3", "4"]);
    for (id, state) in [("renewed", "delivered"), ("refused", "pending")] {
        let delivery = world.stored("stripe", id).await.1.remove(0);
        assert_eq!((delivery.state.name(), delivery.attempts.len()), (state, 1));
    }
    assert!(!format!("{:?}", world.table.items()).contains("token-"));
}

#[tokio::test(start_paused = true)]
async fn token_url_that_refuses_is_retried_and_its_reply_is_masked() {
    let world = to_app(&format!("{OAUTH}, audience = 'api', credentials_in = 'body' }}")).await;
    world.set_secret("crm", "client-secret-value").await;
    world.network.answer(|seen| Response::status(400).body(seen.call.body.to_vec()));
    deliver(&world, &world.processor(), "evt_1").await;

    let delivery = world.stored("stripe", "evt_1").await.1.remove(0);
    let result = delivery.attempts[0].result.clone().unwrap();
    assert_eq!((delivery.state.name(), world.network.seen_by("app").len()), ("pending", 0));
    assert_eq!(result.error.unwrap(), "could not get an OAuth token: the token URL answered 400 Bad Request");
    let form = "grant_type=client_credentials&scope=a+b&audience=api&client_id=hooks%3A1&client_secret=***";
    assert_eq!(result.reply.unwrap(), form);
}

#[tokio::test(start_paused = true)]
async fn secret_that_cannot_be_read_costs_no_attempt() {
    let keys = "url = 'secret:url'\nsecrets = ['secret:signing']\nheaders = { key = 'secret:header' }\nretry = []";
    for name in ["url", "signing", "header"] {
        let world = to_app(keys).await;
        world.set_secret("url", "https://app/hooks").await;
        let (file, aside) = (world.folder.path().join("secrets").join(name), world.folder.path().join("aside"));
        std::fs::rename(&file, &aside).unwrap();
        world.send("stripe", "evt_1", "invoice.paid").await;
        world.run_for(minutes(5)).await;
        let delivery = world.stored("stripe", "evt_1").await.1.remove(0);
        assert_eq!(delivery.state.name(), "pending", "{name}");
        assert!(format!("{delivery:?}").contains(&format!("secret:{name} is not set")), "{delivery:?}");

        std::fs::rename(&aside, &file).unwrap();
        world.finish().await;
        assert_eq!(world.states("stripe", "evt_1").await, ["delivered"], "{name}");
        assert_eq!(world.network.seen()[0].header("hookhaven-attempt"), "1");
    }
}
