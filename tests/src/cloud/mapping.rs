//! An event source mapping: Lambda's pollers, which hand a queue's messages to processors.
//!
//! It starts with five batches at once, and adds five a second while messages wait. An idle poller takes whatever is
//! visible, so batches are full only when every processor is busy. A batch holds its place until its slowest message ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::account::Account;
use super::queue::FairQueue;
use crate::queue::return_unsettled;
use crate::{World, seconds};

const BATCH: usize = 10;
const FIRST_POLLERS: usize = 5;
const ONE_MORE_EACH: Duration = Duration::from_millis(200);
/// AWS does not say how soon unused pollers go.
const ONE_FEWER_EACH: Duration = seconds(1);

/// Polls `queue` for ever, with up to `most` processors at once.
pub(super) async fn poll(account: Arc<Account>, queue: Arc<FairQueue>, most: usize) {
    let least = if account.limits.is_scaled_up { most } else { FIRST_POLLERS.min(most) };
    let (mut pollers, mut scaled_at, mut batches) = (least, Instant::now(), JoinSet::new());
    loop {
        queue.wait_for_message().await;
        while let Some(ended) = batches.try_join_next() {
            ended.unwrap();
        }
        if 2 * batches.len() < pollers && scaled_at.elapsed() >= ONE_FEWER_EACH {
            let unused = scaled_at.elapsed().div_duration_f64(ONE_FEWER_EACH) as usize;
            (pollers, scaled_at) = (pollers.saturating_sub(unused).max(least).max(batches.len()), Instant::now());
        }
        if batches.len() >= pollers {
            tokio::select! {
                biased;
                () = sleep_until(scaled_at + ONE_MORE_EACH), if pollers < most => {
                    (pollers, scaled_at) = (pollers + 1, Instant::now());
                }
                Some(ended) = batches.join_next() => ended.unwrap(),
            }
        }
        let (account, queue, batch) = (account.clone(), queue.clone(), queue.receive(BATCH));
        batches.spawn(async move {
            // Receiving and deleting are a call each. A batch that is throttled uses up a receive.
            account.latency.call(async {}).await;
            let settled = account.process(&World::incoming(&batch.messages)).await;
            account.latency.call(async {}).await;
            let messages = queue.finish(batch);
            let settled = settled.unwrap_or_else(|| vec![false; messages.len()]);
            let requeue = |body, delay, receives| queue.push(body, delay, receives);
            return_unsettled(messages, settled, &account.dead_letters, requeue);
        });
    }
}
