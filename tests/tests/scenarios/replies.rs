//! `reply_from`: the sender gets the handler's own reply.

use std::time::Duration;

use hookhaven_model::time::days;
use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Fault, Response, World, minutes, seconds};
use hookhaven_vendors::{Reply, SignedRequest};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::setup::{API, destination, source, with_header};

const FORM: &str = "application/x-www-form-urlencoded";
const COMMAND: &str = "command=%2Fdeploy&text=Zo%C3%AB&trigger_id=1.2";
const RELAYS: &str = "reply_from = 'bot'";

fn config_of(vendor: &str, in_source: &str, in_bot: &str) -> String {
    let url = if vendor == "twilio" { "url = 'https://hooks.example.com/in/twilio'" } else { "" };
    [API, &source(vendor, &format!("{url}\n{in_source}")), &destination("archive", ""), &destination("bot", in_bot)]
        .concat()
}

/// A source named after its vendor, and the destinations `archive` and `bot`, of which `bot` answers as given.
async fn world_of(vendor: &str, in_source: &str, in_bot: &str, answer: Response) -> World {
    let world = World::new(&config_of(vendor, in_source, in_bot)).await;
    world.network.answer(move |seen| if seen.host() == "bot" { answer.clone() } else { Response::status(200) });
    world
}

fn answer() -> Response {
    Response::status(200)
        .header("content-type", "application/json")
        .header("set-cookie", "a=b")
        .body(r#"{"text":"Done"}"#)
}

async fn form(world: &World, source: &str, body: &str) -> SignedRequest {
    let signed = world.signed(source, "", "", Some(body.as_bytes())).await;
    with_header(&signed, "content-type", Some(FORM))
}

async fn command(world: &World) -> Reply {
    world.post("slack", &form(world, "slack", COMMAND).await).await
}

/// The state of the newest event's delivery to `bot`, once all is done, and how many requests `bot` has had.
async fn ending(world: &World) -> (String, usize) {
    world.finish().await;
    let id = world.get("/events").await["items"][0]["webhook_id"].as_str().unwrap().to_owned();
    let deliveries = world.get(&format!("/events/{id}")).await["deliveries"].clone();
    let to_bot = deliveries.as_array().unwrap().iter().find(|delivery| delivery["destination"] == "bot").unwrap();
    (to_bot["state"].as_str().unwrap().to_owned(), world.network.seen_by("bot").len())
}

async fn conditions(world: &World) -> Vec<Value> {
    world.sweep().await;
    world.get("/status").await["findings"].as_array().unwrap().iter().map(|one| one["condition"].clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn command_gets_the_handlers_reply_and_each_destination_gets_it_once() {
    let world = world_of("slack", RELAYS, "", answer()).await;
    let reply = command(&world).await;
    assert_eq!((reply.status, &reply.body[..]), (200, &br#"{"text":"Done"}"#[..]));
    let headers: Vec<_> = reply.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    assert_eq!(
        headers,
        ["content-type: application/json", "x-content-type-options: nosniff", "content-security-policy: sandbox"]
    );
    assert_eq!(ending(&world).await, ("delivered".into(), 1));
    assert_eq!(world.network.seen_by("archive").len(), 1);
    assert!(world.network.seen().iter().all(|seen| seen.call.body == COMMAND));
    assert!(world.log.values(Metric::RepliesDropped).is_empty());
}

#[tokio::test(start_paused = true)]
async fn event_of_the_same_source_is_queued_and_retried_as_usual() {
    let world = world_of("slack", RELAYS, "", Response::status(500).body("no")).await;
    let reply = world.post("slack", &world.signed("slack", "Ev1", "app_mention", None).await).await;
    assert_eq!((reply.status, reply.body.len(), world.network.count()), (200, 0, 0));
    world.run_sweeping_every(minutes(10), minutes(30)).await;
    assert!(world.network.seen_by("bot").len() > 2);
}

#[tokio::test(start_paused = true)]
async fn late_handler_leaves_the_sender_a_success_in_time_and_gets_no_second_request() {
    let world = world_of("slack", RELAYS, "retry = ['1s']", answer().after(seconds(8))).await;
    let (intake, started) = (world.gateway.intake(world.time_limit), Instant::now());
    let reply = world.post_to(&intake, "slack", &form(&world, "slack", COMMAND).await).await;
    assert_eq!((reply.status, reply.body.len()), (200, 0));
    assert!((2_400..2_600).contains(&started.elapsed().as_millis()), "{:?}", started.elapsed());
    tokio::join!(intake.finish_attempts(), world.process());
    assert_eq!(ending(&world).await, ("delivered".into(), 1));
    assert_eq!(world.log.values(Metric::RepliesDropped), [1.0]);
    assert_eq!(conditions(&world).await, [""; 0]);
    assert!(world.get("/status").await["notes"].to_string().contains("did not get the reply of bot"));
}

#[tokio::test(start_paused = true)]
async fn failed_command_is_dead_at_once_and_its_sender_is_told_unless_the_destination_names_retries() {
    let cases = [
        (Response::status(500), "", 500, 1),
        (Response::failure("connection refused"), "", 502, 1),
        (Response::hang(), "", 200, 1),
        (Response::status(500), "retry = ['5s', '5s']", 500, 3),
        (Response::failure("connection refused"), "retry = ['5s']", 200, 2),
    ];
    for (answer, in_bot, status, requests) in cases {
        let world = world_of("slack", RELAYS, in_bot, answer).await;
        assert_eq!(command(&world).await.status, status, "{in_bot}");
        assert_eq!(ending(&world).await, ("dead".into(), requests));
        assert_eq!((world.dead_letters.bodies().len(), world.network.seen_by("archive").len()), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn reply_is_relayed_whole_up_to_one_mebibyte_and_never_in_part() {
    for (size, relayed) in [(1 << 20, 1 << 20), ((1 << 20) + 1, 0)] {
        let world = world_of("slack", RELAYS, "", Response::status(200).body(vec![0xff; size])).await;
        assert_eq!(command(&world).await.body.len(), relayed);
        assert_eq!(ending(&world).await, ("delivered".into(), 1));
    }
}

#[tokio::test(start_paused = true)]
async fn paused_destination_gets_the_command_only_once_it_is_resumed() {
    let world = world_of("slack", RELAYS, "", answer()).await;
    world.pause("bot").await;
    assert_eq!(command(&world).await.body, b"");
    world.run_for(minutes(2)).await;
    assert_eq!(world.network.seen_by("bot").len(), 0);
    world.resume("bot").await;
    assert_eq!(ending(&world).await, ("delivered".into(), 1));
}

#[tokio::test(start_paused = true)]
async fn request_that_the_destination_does_not_take_is_not_sent_to_it() {
    for rule in ["types = ['/other']", "filters = [{ field = '/text', equals = 'other' }]"] {
        let world = world_of("slack", RELAYS, rule, answer()).await;
        assert_eq!(command(&world).await.body, b"");
        world.finish().await;
        assert_eq!([world.network.seen_by("bot").len(), world.network.seen_by("archive").len()], [0, 1]);
    }
}

#[tokio::test(start_paused = true)]
async fn table_that_stalls_after_the_event_is_stored_holds_up_neither_the_answer_nor_the_command() {
    let world = world_of("slack", RELAYS, "", answer()).await;
    let stall = Fault::Stall(Duration::from_millis(3_500));
    world.table.sabotage(move |call| (call.operation == "GetItem").then_some(stall));
    let (intake, started) = (world.gateway.intake(world.time_limit), Instant::now());
    assert_eq!(world.post_to(&intake, "slack", &form(&world, "slack", COMMAND).await).await.status, 200);
    assert!(started.elapsed() < seconds(3));
    world.table.heal();
    intake.finish_attempts().await;
    assert_eq!(ending(&world).await, ("delivered".into(), 1));
}

#[tokio::test(start_paused = true)]
async fn resend_is_not_sent_again_and_types_choose_the_requests_of_any_sender() {
    let world = world_of("stripe", "reply_from = 'Bot'\nreply_types = ['issuing_*']", "", answer()).await;
    let request = world.signed("stripe", "evt_1", "issuing_authorization.request", None).await;
    let (first, second) = tokio::join!(world.post("stripe", &request), world.post("stripe", &request));
    assert_eq!([first.body, second.body].concat(), br#"{"text":"Done"}"#);
    assert_eq!(ending(&world).await, ("delivered".into(), 1));
    assert_eq!(world.post("stripe", &request).await.body, b"");
    world.send("stripe", "evt_2", "invoice.paid").await;
    assert_eq!(world.network.seen_by("bot").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn twilios_messages_and_calls_get_the_handlers_twiml_and_its_callbacks_do_not() {
    let cases = [
        ("MessageSid=SM1&SmsStatus=received&Body=", true),
        ("MessageSid=SM2&Body=Hi", true),
        ("CallSid=CA1&CallStatus=ringing", true),
        ("CallSid=CA1&CallStatus=in-progress&Digits=1", true),
        ("MessageSid=SM3&SmsStatus=delivered&MessageStatus=delivered", false),
        ("CallSid=CA1&CallStatus=ringing&CallbackSource=call-progress-events", false),
        ("CallSid=CA1&CallStatus=completed", false),
        ("CallSid=CA1&RecordingStatus=completed", false),
    ];
    let world = world_of("twilio", RELAYS, "", Response::status(200).body("<Response><Say/></Response>")).await;
    for (number, (body, is_relayed)) in cases.into_iter().enumerate() {
        let signed = world.signed("twilio", &format!("token-{number}"), "", Some(body.as_bytes())).await;
        let reply = world.post("twilio", &signed).await;
        assert_eq!((reply.status, reply.body.ends_with(b"<Say/></Response>")), (200, is_relayed), "{body}");
    }
}

#[test]
fn discord_waits_for_the_reply_to_an_interaction_and_not_to_an_event() {
    let discord = hookhaven_vendors::Verifier::new("discord", Default::default()).unwrap();
    let waits = |body: Value| discord.awaits_reply(&Default::default(), body.to_string().as_bytes());
    assert!(waits(json!({"id": "1", "type": 2, "token": "t"})));
    assert!(!waits(json!({"type": 1, "event": {"type": "ENTITLEMENT_CREATE"}})));
}

#[tokio::test(start_paused = true)]
async fn status_says_that_a_reply_was_dropped_until_the_source_says_what_it_wants() {
    let mut world = world_of("slack", "", "", answer()).await;
    world.send("slack", "Ev1", "app_mention").await;
    assert_eq!(conditions(&world).await, [""; 0]);
    assert_eq!(command(&world).await.body, b"");
    world.finish().await;
    sleep(days(6)).await;
    assert_eq!(conditions(&world).await, ["reply_dropped"]);
    for setting in [RELAYS, "reply_from = false"] {
        world.deploy(&config_of("slack", setting, "")).await;
        assert_eq!(conditions(&world).await, [""; 0], "{setting}");
    }
    command(&world).await;
    assert_eq!(world.log.values(Metric::RepliesDropped), [1.0]);
}
