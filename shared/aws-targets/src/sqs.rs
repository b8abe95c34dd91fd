//! An SQS queue, standard or FIFO, as a destination.

use aws_sdk_sqs::types::MessageAttributeValue;
use hookhaven_config::Destination;
use hookhaven_gateway::Context;
use hookhaven_gateway::delivery::destinations::envelope::QueueMessage;
use hookhaven_gateway::delivery::destinations::{AttemptOutcome, Outgoing};

use crate::client::{CallError, Clients, arn_part, failure};

/// A queue takes up to 1 MiB, but one made before that was raised keeps this limit.
const LARGEST: usize = 256 * 1024;

pub(super) async fn send(
    context: &Context,
    clients: &Clients,
    arn: &str,
    outgoing: &Outgoing<'_>,
    destination: &Destination,
) -> Result<AttemptOutcome, AttemptOutcome> {
    let message = QueueMessage::of(context, outgoing, destination, LARGEST)?;
    let client = aws_sdk_sqs::Client::new(&clients.config_for(arn));
    let mut send = client.send_message().queue_url(url_of(arn)).message_body(message.text);
    for (name, value) in message.attributes {
        let value = MessageAttributeValue::builder().data_type("String").string_value(value).build();
        send = send.message_attributes(name, value.map_err(AttemptOutcome::retry)?);
    }
    if arn.ends_with(".fifo") {
        send = send.message_group_id(message.group).message_deduplication_id(outgoing.deduplication_id());
    }
    send.send().await.map(|_| AttemptOutcome::delivered()).map_err(failure)
}

pub(super) async fn check(clients: &Clients, arn: &str) -> Result<(), CallError> {
    let (account, name) = (arn_part(arn, 4), arn_part(arn, 5));
    let get = aws_sdk_sqs::Client::new(&clients.config_for(arn)).get_queue_url().queue_name(name);
    Ok(get.queue_owner_aws_account_id(account).send().await.map(drop)?)
}

fn url_of(arn: &str) -> String {
    let [partition, region, account, name] = [1, 3, 4, 5].map(|index| arn_part(arn, index));
    let domain = if partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
    format!("https://sqs.{region}.{domain}/{account}/{name}")
}
