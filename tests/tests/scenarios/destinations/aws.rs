//! AWS destinations, through the real SDK and canned replies.

use std::sync::{Arc, Mutex};

use aws_sdk_dynamodb::config::{Credentials, Region, SharedCredentialsProvider, StalledStreamProtectionConfig};
use futures::FutureExt;
use hookhaven_aws_targets::Targets;
use hookhaven_gateway::Adapters;
use hookhaven_gateway::delivery::Processor;
use hookhaven_local::table::{Call, Reply, http_over};
use hookhaven_scripts::QuickJs;
use hookhaven_services::aws::Aws;
use hookhaven_tests::{World, lock, minutes};
use serde_json::{Value, json};

use super::transforms::script;
use crate::setup::{large_event, source};

const BUS: &str = "eventbridge = 'arn:aws:events:us-east-1:123456789012:event-bus/orders'\nretry = []\n";

type Calls = Arc<Mutex<Vec<Call>>>;

/// A world with the destination `app`, a processor whose calls to AWS get `answer`, and those calls.
async fn world(keys: &str, answer: impl Fn(usize) -> Reply + Send + Sync + 'static) -> (World, Processor, Calls) {
    let world = World::new(&format!("{}[destinations.app]\n{keys}", source("stripe", ""))).await;
    let calls = Calls::default();
    let recorded = calls.clone();
    let config = (Aws::offline().config().to_builder())
        .region(Region::from_static("us-east-1"))
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new("a", "b", None, None, "test")))
        .endpoint_url("http://127.0.0.1")
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .http_client(http_over(move |call| {
            lock(&recorded).push(call);
            std::future::ready(Ok(answer(lock(&recorded).len()))).boxed()
        }));
    let aws = Arc::new(Targets::new(Arc::new(Aws::new(config.build()))));
    let adapters = Adapters { aws: Some(aws), scripts: Some(Arc::new(QuickJs::default())), ..Adapters::default() };
    let processor = world.gateway.processor(adapters);
    (world, processor, calls)
}

async fn run(world: &World, processor: &Processor) {
    for _ in 0..5 {
        world.invoke(processor, world.queue.take(10)).await;
        tokio::time::sleep(minutes(1)).await;
        world.sweep().await;
    }
}

#[tokio::test(start_paused = true)]
async fn throttled_check_of_the_bus_costs_no_attempt() {
    let throttle = json!({"__type": "ThrottlingException", "message": "Rate exceeded"}).to_string();
    let (world, processor, calls) =
        world(BUS, move |call| if call <= 2 { (400, throttle.clone()) } else { (200, "{}".into()) }).await;
    world.send("stripe", "evt_1", "invoice.paid").await;
    run(&world, &processor).await;

    assert_eq!(world.states("stripe", "evt_1").await, ["delivered"]);
    let operations: Vec<_> = lock(&calls).iter().map(|call| call.operation.clone()).collect();
    assert_eq!(operations, ["DescribeEventBus", "DescribeEventBus", "DescribeEventBus", "PutEvents"]);
}

#[tokio::test(start_paused = true)]
async fn queue_gets_the_transformed_body_in_the_group_of_the_original() {
    let (_file, line) = script("export default () => ({ body: { short: true } })");
    let queue = "sqs = 'arn:aws:sqs:us-east-1:123456789012:a.fifo'\norder = { key = '/key', version = '/at' }\n";
    let (world, processor, calls) = world(&format!("{queue}{line}"), |_| (200, "{}".into())).await;
    for at in [1, 2] {
        world.send_body("stripe", json!({"id": format!("evt_{at}"), "key": "k", "at": at}).to_string()).await;
        run(&world, &processor).await;
    }
    let sent: Vec<Value> = lock(&calls).iter().map(|call| serde_json::from_slice(&call.json).unwrap()).collect();
    assert_eq!(sent[0]["MessageBody"], r#"{"short":true}"#);
    assert_eq!(sent[0]["MessageGroupId"], sent[1]["MessageGroupId"]);
}

#[tokio::test(start_paused = true)]
async fn events_with_an_empty_order_key_share_no_group() {
    let queue = "sqs = 'arn:aws:sqs:us-east-1:123456789012:a.fifo'\norder = { key = '/key', version = '/at' }\n";
    let (world, processor, calls) = world(queue, |_| (200, "{}".into())).await;
    for at in [1, 2] {
        world.send_body("stripe", json!({"id": format!("evt_{at}"), "key": "", "at": at}).to_string()).await;
        run(&world, &processor).await;
    }
    let sent: Vec<Value> = lock(&calls).iter().map(|call| serde_json::from_slice(&call.json).unwrap()).collect();
    assert_ne!(sent[0]["MessageGroupId"], sent[1]["MessageGroupId"]);
}

#[tokio::test(start_paused = true)]
async fn transformed_body_that_is_too_large_is_dead_and_does_not_point_to_the_original() {
    let (_file, line) = script("export default (event) => ({ body: { filler: event.body.filler } })");
    let (world, processor, calls) = world(&format!("{BUS}{line}"), |_| (200, "{}".into())).await;
    world.send_body("stripe", large_event("evt_1", 400_000)).await;
    run(&world, &processor).await;

    assert_eq!(world.states("stripe", "evt_1").await, ["dead"]);
    assert!(lock(&calls).iter().all(|call| call.operation != "PutEvents"));
}
