//! Whatever keeps authentic events from a handler shows in `status`, with its cause and its fix.

use hookhaven_services::telemetry::Metric;
use hookhaven_tests::{Fault, Response, World, minutes, seconds};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::setup::{API, destination, each, source, stripe_to_app};

/// The condition of each finding, after checking that `healthy` and `problems` agree with them.
async fn conditions(world: &World) -> Vec<String> {
    let status = world.get("/status").await;
    let findings = status["findings"].as_array().unwrap();
    assert_eq!(status["healthy"], findings.is_empty());
    assert_eq!(status["problems"].as_array().unwrap().len(), findings.len());
    findings.iter().map(|finding| finding["condition"].as_str().unwrap().to_owned()).collect()
}

/// The verdicts on the first source and the first destination.
async fn verdicts(world: &World) -> [String; 2] {
    let status = world.get("/status").await;
    ["sources", "destinations"].map(|kind| status[kind][0]["health"]["condition"].as_str().unwrap().to_owned())
}

async fn assert_a_problem_says(world: &World, parts: &[&str]) {
    let problems = world.get("/status").await["problems"].take();
    let says_all = |problem: &Value| parts.iter().all(|part| problem.as_str().unwrap().contains(part));
    assert!(problems.as_array().unwrap().iter().any(says_all), "{parts:?} in {problems}");
}

/// Has events with these further fields accepted and processed, one after another, and then sweeps.
async fn send_with(world: &World, count: usize, event_type: &str, fields: Value) {
    for _ in 0..count {
        sleep(seconds(1)).await;
        let mut body = fields.clone();
        (body["id"], body["type"]) = (format!("evt_{}", world.now().as_second()).into(), event_type.into());
        world.send_body("stripe", body.to_string()).await;
        world.process().await;
    }
    world.sweep().await;
}

async fn dismiss_all(world: &World) {
    world.api("POST /dead/dismiss", json!({"filter": {"destination": "app"}})).await.ok();
}

#[tokio::test(start_paused = true)]
async fn table_that_takes_no_writes_is_unhealthy_at_once_and_healthy_once_it_does() {
    let world = stripe_to_app("").await;
    send_with(&world, 1, "a", json!({})).await;
    assert_eq!(verdicts(&world).await, ["receiving", "active"]);
    for (fault, status) in [(Fault::ErrorBefore, "503"), (Fault::Throttle, "429")] {
        world.table.sabotage(move |call| (call.operation == "PutItem").then_some(fault));
        assert_eq!(verdicts(&world).await, ["unavailable", "unavailable"]);
        assert_a_problem_says(&world, &["takes no writes", status, "could not write to the table"]).await;
        assert_eq!(world.get("/doctor").await["healthy"], false);
        world.table.heal();
        assert_eq!(conditions(&world).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn status_answers_while_the_table_fails_or_hangs_and_calls_nothing_well() {
    let world = stripe_to_app("").await;
    send_with(&world, 1, "a", json!({})).await;
    for fault in [Fault::ErrorBefore, Fault::Stall(minutes(60))] {
        world.table.sabotage(move |call| (call.operation != "PutItem").then_some(fault));
        assert_eq!(conditions(&world).await, ["unknown"]);
        assert_eq!(verdicts(&world).await, ["unknown", "unknown"]);
    }
}

#[tokio::test(start_paused = true)]
async fn source_without_a_secret_is_named_with_the_command_that_sets_it() {
    let rotating = "[sources.two]\nvendor = 'stripe'\nsecrets = ['secret:stripe', 'secret:next']\n";
    let world = World::new(&[API, &source("stripe", ""), rotating, &destination("app", "")].concat()).await;
    world.sweep().await;
    std::fs::remove_file(world.folder.path().join("secrets/stripe")).unwrap();
    assert_eq!(conditions(&world).await, ["no_secret"]);
    assert_a_problem_says(&world, &["source stripe", "is not set", "`hookhaven secret set stripe`"]).await;
}

#[tokio::test(start_paused = true)]
async fn source_that_refuses_its_vendor_is_unhealthy_in_status_and_doctor_until_its_secret_is_mended() {
    let world = World::new(&[API, &source("github", ""), &destination("app", "")].concat()).await;
    world.send("github", "good", "push").await;
    let (right, mut requests) = (world.secret("github").await, Vec::new());
    for number in 0..50 {
        requests.push(world.signed("github", &format!("guid-{number}"), "push", None).await);
    }
    world.set_secret("github", "a wrong secret").await;
    for request in &requests {
        assert_eq!(world.post("github", request).await.status, 401);
    }
    world.run_for(minutes(1)).await;
    assert_eq!(verdicts(&world).await, ["refusing", "active"]);
    assert_a_problem_says(&world, &["source github", "50 requests", "hookhaven secret set github"]).await;
    assert_eq!(world.get("/doctor").await["healthy"], false);
    let gateway = &world.gateway;
    let on_a_stack = hookhaven_gateway::operate::health::check(
        &gateway.context(),
        &*gateway.queue,
        &gateway.secrets,
        &hookhaven_gateway::Caller::admin("test"),
        Some("prod"),
    )
    .await
    .unwrap();
    assert!(on_a_stack.findings[0].fix.contains("`hookhaven secret set github --stack prod`"));

    world.set_secret("github", right.expose()).await;
    world.run_for(minutes(2)).await;
    assert_eq!((conditions(&world).await.len(), world.network.seen().len()), (0, 51));
}

#[tokio::test(start_paused = true)]
async fn source_that_answers_503_while_the_table_works_is_unhealthy() {
    let world = stripe_to_app("").await;
    world.sweep().await;
    world.queue.is_down.store(true, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(world.post("stripe", &world.signed("stripe", "evt_1", "a", None).await).await.status, 503);
    assert_eq!(verdicts(&world).await[0], "refusing");
    assert_a_problem_says(&world, &["source stripe", "503"]).await;
}

#[tokio::test(start_paused = true)]
async fn destination_whose_deliveries_all_die_is_failing_until_one_succeeds_even_when_dismissed() {
    for (status, retry) in [(400, ""), (500, "retry = []")] {
        let world = stripe_to_app(retry).await;
        send_with(&world, 1, "a", json!({})).await;
        world.network.answer(move |_| Response::status(status));
        send_with(&world, 3, "a", json!({})).await;
        assert_eq!(conditions(&world).await, ["failing", "dead_letters"]);

        dismiss_all(&world).await;
        world.run_for(minutes(3)).await;
        assert_eq!(conditions(&world).await, ["failing"]);
        assert_eq!(verdicts(&world).await, ["receiving", "failing"]);
        let fix = "`hookhaven replay --destination app --state dead`";
        assert_a_problem_says(&world, &["destination app", &format!("it answered {status}"), fix]).await;

        world.network.answer(|_| Response::status(200));
        world.api("POST /replay", json!({"filter": {"destination": "app", "state": "dead"}})).await.ok();
        world.process().await;
        assert_eq!((conditions(&world).await.len(), world.network.seen().len()), (0, 7));
    }
}

#[tokio::test(start_paused = true)]
async fn one_bad_event_that_is_dismissed_leaves_its_destination_healthy() {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(400));
    send_with(&world, 1, "a", json!({})).await;
    assert_eq!(verdicts(&world).await[1], "failing");
    dismiss_all(&world).await;
    assert_eq!(conditions(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn deaths_beside_a_success_do_not_make_a_destination_fail() {
    let world = stripe_to_app("").await;
    world.network.answer(|seen| match seen.header("hookhaven-event-id") {
        "good" => Response::status(200).after(seconds(1)),
        _ => Response::status(400).after(seconds(2)),
    });
    for id in ["bad_1", "bad_2", "bad_3", "good"] {
        world.send("stripe", id, "a").await;
        sleep(seconds(1)).await;
    }
    world.run_for(minutes(1)).await;
    assert_eq!(conditions(&world).await, ["dead_letters"]);
}

#[tokio::test(start_paused = true)]
async fn destination_that_is_being_retried_is_named_with_its_error() {
    let world = stripe_to_app("").await;
    world.network.answer(|_| Response::status(502));
    send_with(&world, 1, "a", json!({})).await;
    assert_a_problem_says(&world, &["destination app is failing", "it answered 502"]).await;
}

#[tokio::test(start_paused = true)]
async fn field_that_none_of_the_last_twenty_events_had_is_named_for_every_kind_of_rule() {
    let fields = json!({"key": "k", "version": 1, "word": "v2", "blank": ""});
    for (of_source, of_destination, field) in [
        ("", "filters = [{ field = '/kye', equals = 'k' }]", "/kye"),
        ("", "filters = [{ field = '/key', equals = 'k' }, { field = '/kye', not_equals = 'x' }]", "/kye"),
        ("", "filters = [{ field = 'header:x-kye', exists = true }]", "header:x-kye"),
        ("", "order = { key = '/kye', version = '/version' }", "/kye"),
        ("", "order = { key = '/key', version = '/verison' }", "/verison"),
        ("", "order = { key = '/key', version = '/word' }", "/word"),
        ("dedupe = { fields = ['/key', '/kye'] }", "", "/kye"),
        ("dedupe = { fields = ['/blank'] }", "", "/blank"),
    ] {
        let config = [API, &source("stripe", of_source), &destination("app", of_destination)].concat();
        let world = World::new(&config).await;
        for count in [12, 7] {
            send_with(&world, count, "a", fields.clone()).await;
        }
        assert_eq!(conditions(&world).await, [""; 0], "{config}");
        send_with(&world, 1, "a", fields.clone()).await;
        assert_eq!(conditions(&world).await, ["missing_field"], "{config}");
        assert_a_problem_says(&world, &[&format!("`{field}`"), "last 20 events from stripe"]).await;
        assert_eq!(verdicts(&world).await[usize::from(of_source.is_empty())], "missing_field");
        assert_eq!(world.log.values(Metric::MissingFields), [1.0]);
    }
}

#[tokio::test(start_paused = true)]
async fn missing_field_is_judged_on_earlier_events_and_ends_with_a_correction_or_an_event_that_has_it() {
    let config = |field: &str| {
        let filter = format!("filters = [{{ field = '{field}', equals = 'eur' }}]");
        [API, &source("stripe", ""), &destination("app", &filter)].concat()
    };
    let mut world = World::new(&config("/currency")).await;
    send_with(&world, 20, "a", json!({"currency": "usd"})).await;
    assert_eq!(conditions(&world).await, [""; 0]);
    for (field, expected) in [("/money", 1), ("/currency", 0), ("/money", 1)] {
        world.deploy(&config(field)).await;
        world.sweep().await;
        assert_eq!(conditions(&world).await.len(), expected, "{field}");
    }
    send_with(&world, 1, "a", json!({"money": "eur"})).await;
    assert_eq!(conditions(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn events_that_a_rule_does_not_apply_to_do_not_count_against_it() {
    let rules = "types = ['a']\norder = { key = '/key', version = '/version' }\nfilters = [
        { field = '/kind', equals = 'order' }, { field = '/total', at_least = 1 }, { field = '/test', exists = false }]";
    let stripe = source("stripe", "ignore = ['b']\ndedupe = { fields = ['/key'], types = ['c'] }");
    let world = World::new(&[API, &stripe, &destination("app", rules)].concat()).await;
    send_with(&world, 20, "a", json!({"kind": "order", "total": 1, "key": 1, "version": 1})).await;
    send_with(&world, 20, "a", json!({"kind": "refund"})).await;
    send_with(&world, 20, "b", json!({})).await;
    assert_eq!(conditions(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn forgotten_pause_becomes_an_error_and_its_age_is_measured() {
    let world = stripe_to_app("").await;
    world.api("POST /destinations/app/pause", "").await.ok();
    send_with(&world, 2, "a", json!({})).await;
    assert_eq!(world.get("/status").await["findings"][0]["severity"], "warning");
    sleep(minutes(60)).await;
    world.sweep().await;
    let ages: Vec<_> = world.log.values(Metric::OldestHeldSeconds).into_iter().map(f64::round).collect();
    assert_eq!(ages, [1.0, 3601.0]);
    assert_eq!(world.get("/doctor").await["healthy"], false);
    assert_a_problem_says(&world, &["2 deliveries held since 2026-12-07T12:00:01Z", "`hookhaven resume app`"]).await;

    world.api("POST /destinations/app/resume", "").await.ok();
    world.process().await;
    world.sweep().await;
    assert_eq!((conditions(&world).await.len(), world.log.values(Metric::OldestHeldSeconds).len()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn work_that_a_rate_has_held_for_an_hour_is_a_problem() {
    let world = stripe_to_app("rate = '1/h'").await;
    send_with(&world, 5, "a", json!({})).await;
    for (wait, expected) in [(53, vec![]), (8, vec!["held_long"])] {
        sleep(minutes(wait)).await;
        world.run_for(minutes(2)).await;
        assert_eq!(conditions(&world).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn superseded_ignored_and_duplicate_work_is_counted_as_its_lists_show_it() {
    let stripe = source("stripe", "ignore = ['noise']\ndedupe = { fields = ['/twin'] }");
    let app = destination("app", "types = ['a']\norder = { key = '/key', version = '/version' }");
    let world = World::new(&[API, &stripe, &app].concat()).await;
    send_with(&world, 1, "a", json!({"key": 1, "version": 2})).await;
    send_with(&world, 1, "a", json!({"key": 1, "version": 1})).await;
    send_with(&world, 2, "noise", json!({})).await;
    send_with(&world, 4, "a", json!({"twin": 1})).await;

    let skipped = json!({"superseded": 1, "ignored": 2, "duplicate": 3, "sampled": false});
    for _ in 0..4 {
        assert_eq!([&world.get("/status").await["skipped"], &world.get("/stats").await["skipped"]], [&skipped; 2]);
        world.run_for(minutes(1)).await;
    }
    for (state, metric) in
        [("superseded", Metric::Superseded), ("ignored", Metric::Ignored), ("duplicate", Metric::Duplicates)]
    {
        assert_eq!(skipped[state], each(&world.get(&format!("/events?state={state}")).await, "state").len());
        assert_eq!(skipped[state], world.log.values(metric).len());
    }
    assert_eq!(conditions(&world).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn sweeper_job_that_fails_or_hangs_is_named_until_it_works() {
    for (fault, cause) in [(Fault::ErrorBefore, "could not query"), (Fault::Stall(minutes(5)), "ran out of time")] {
        let world = stripe_to_app("").await;
        world.table.sabotage(move |call| String::from_utf8_lossy(&call.json).contains("lanes#").then_some(fault));
        world.sweep().await;
        world.table.heal();
        assert_a_problem_says(&world, &["job `held` failed", cause]).await;
        world.sweep().await;
        assert_eq!(conditions(&world).await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn due_work_in_a_newer_format_is_reported() {
    let world = stripe_to_app("").await;
    world.send("stripe", "evt_1", "a").await;
    let mut item = world.table.items().remove(0);
    item["v"] = json!({"N": "2"});
    world.table.call("PutItem", json!({"Item": item}));
    assert_eq!(verdicts(&world).await[0], "receiving");
    sleep(minutes(2)).await;
    world.sweep().await;
    assert_a_problem_says(&world, &["could not wake 1 event", "is in format 2", "deploy the newer release"]).await;
}
