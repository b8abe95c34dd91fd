//! The stack's SQS queues. A message's group makes a standard queue fair: SQS serves quiet groups before noisy ones.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::types::{QueueAttributeName, SendMessageBatchRequestEntry};
use hookhaven_model::{Message, QueueKind};

use super::{DeadLetterQueue, LONGEST_DELAY, Queue, Received};
use crate::aws::Aws;
use crate::concurrency::try_run_all;
use crate::error::{Error, Result};

const SEND: &str = "send to the queue";
const BATCH: usize = 10;
const BATCHES_AT_ONCE: usize = 16;

/// One SQS queue.
pub struct SqsQueue {
    pub aws: Arc<Aws>,
    pub url: String,
}

impl SqsQueue {
    async fn count(&self, attributes: Vec<QueueAttributeName>) -> Result<u64> {
        let get = self.aws.sqs().get_queue_attributes().queue_url(&self.url).set_attribute_names(Some(attributes));
        let counts = get.send().await.map_err(|error| Error::aws("measure the queue", error))?.attributes;
        Ok(counts.unwrap_or_default().values().filter_map(|count| count.parse::<u64>().ok()).sum())
    }

    async fn send_batch(&self, messages: &[Message], delay: i32) -> Result<()> {
        if let [message] = messages {
            let send = self.aws.sqs().send_message().queue_url(&self.url).message_body(message.encode());
            let send = send.set_message_group_id(message.group().map(str::to_owned));
            return send.delay_seconds(delay).send().await.map(drop).map_err(|error| Error::aws(SEND, error));
        }
        let mut send = self.aws.sqs().send_message_batch().queue_url(&self.url);
        for (index, message) in messages.iter().enumerate() {
            let entry = SendMessageBatchRequestEntry::builder().id(index.to_string()).message_body(message.encode());
            let entry = entry.set_message_group_id(message.group().map(str::to_owned));
            send = send.entries(entry.delay_seconds(delay).build().map_err(|error| Error::unavailable(SEND, error))?);
        }
        // A batch answers 200 even when some of its entries failed.
        match send.send().await.map_err(|error| Error::aws(SEND, error))?.failed.first() {
            Some(failed) => Err(Error::unavailable(SEND, failed.code.clone())),
            None => Ok(()),
        }
    }
}

/// Rounds up, since a message that comes early is refused and its work then waits for the sweeper.
fn delay_seconds(delay: Duration) -> i32 {
    delay.min(LONGEST_DELAY).as_secs_f64().ceil() as i32
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, messages: &[Message], delay: Duration) -> Result<()> {
        // Intake sends one message for each request, and is spared the allocations of `try_run_all`.
        if messages.len() == 1 {
            return self.send_batch(messages, delay_seconds(delay)).await;
        }
        let batches = messages.chunks(BATCH).map(|batch| self.send_batch(batch, delay_seconds(delay)));
        try_run_all(BATCHES_AT_ONCE, batches).await.map(drop)
    }

    async fn depth(&self) -> Result<u64> {
        use QueueAttributeName::{ApproximateNumberOfMessages, ApproximateNumberOfMessagesNotVisible};
        self.count(vec![ApproximateNumberOfMessages, ApproximateNumberOfMessagesNotVisible]).await
    }

    async fn waiting(&self, _: QueueKind) -> Result<u64> {
        self.count(vec![QueueAttributeName::ApproximateNumberOfMessages]).await
    }
}

#[async_trait]
impl DeadLetterQueue for SqsQueue {
    async fn receive(&self) -> Result<Vec<Received>> {
        // Without a wait, SQS asks only some of its servers and may report a queue as empty that is not.
        let receive = self.aws.sqs().receive_message().queue_url(&self.url).wait_time_seconds(1);
        let reply = receive.max_number_of_messages(BATCH as i32).visibility_timeout(600).send().await;
        let messages = reply.map_err(|error| Error::aws("read the dead-letter queue", error))?.messages;
        let received = |message: aws_sdk_sqs::types::Message| {
            Some(Received { id: message.message_id?, receipt: message.receipt_handle?, body: message.body? })
        };
        Ok(messages.unwrap_or_default().into_iter().filter_map(received).collect())
    }

    async fn delete(&self, message: &Received) -> Result<()> {
        let delete = self.aws.sqs().delete_message().queue_url(&self.url).receipt_handle(&message.receipt);
        delete.send().await.map(drop).map_err(|error| Error::aws("delete a dead letter", error))
    }

    async fn release(&self, message: &Received) -> Result<()> {
        let change = self.aws.sqs().change_message_visibility().queue_url(&self.url).receipt_handle(&message.receipt);
        change.visibility_timeout(0).send().await.map(drop).map_err(|error| Error::aws("release a dead letter", error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_rounded_up_and_stays_within_what_sqs_takes() {
        assert_eq!(
            [0, 1, 5_001, 900_000, 901_000].map(|ms| delay_seconds(Duration::from_millis(ms))),
            [0, 1, 6, 900, 900]
        );
    }
}
