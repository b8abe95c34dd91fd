//! A queue that behaves like SQS: delays, hidden messages and receive counts.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use hookhaven_model::text::is_queue_safe;
use hookhaven_model::{Message, QueueKind};
use hookhaven_services::error::{Error, Result};
use hookhaven_services::queue::{DeadLetterQueue, LONGEST_DELAY, Queue, Received};
use tokio::time::Instant;

use crate::{lock, seconds};

const VISIBILITY: Duration = seconds(540);
const MAX_RECEIVES: u32 = 5;

/// Messages by when they become visible, each with its text and how often it has been received.
#[derive(Default)]
pub struct FakeQueue {
    messages: Mutex<BTreeMap<(Instant, u64), (String, u32)>>,
    serial: AtomicU64,
    /// While set, every send fails.
    pub is_down: AtomicBool,
}

impl FakeQueue {
    /// Adds any text, which has been received `receives` times.
    pub fn push(&self, body: String, delay: Duration, receives: u32) -> u64 {
        let serial = self.serial.fetch_add(1, Ordering::Relaxed);
        lock(&self.messages).insert((Instant::now() + delay, serial), (body, receives));
        serial
    }

    /// Removes up to `most` visible messages, each with how often it had been received.
    pub fn take(&self, most: usize) -> Vec<(String, u32)> {
        let mut messages = lock(&self.messages);
        let visible = || Some(messages.first_entry().filter(|first| first.key().0 <= Instant::now())?.remove());
        std::iter::from_fn(visible).take(most).collect()
    }

    /// Removes every message, each with the time until it is visible and how often it had been received.
    pub fn drain(&self) -> Vec<(String, Duration, u32)> {
        let messages = std::mem::take(&mut *lock(&self.messages));
        messages.into_iter().map(|((at, _), (body, receives))| (body, at - Instant::now(), receives)).collect()
    }

    /// When the next message is visible.
    pub fn next_at(&self) -> Option<Instant> {
        lock(&self.messages).first_key_value().map(|((at, _), _)| *at)
    }

    /// The text of every message, visible or not.
    pub fn bodies(&self) -> Vec<String> {
        lock(&self.messages).values().map(|(body, _)| body.clone()).collect()
    }

    /// Loses every message.
    pub fn purge(&self) {
        lock(&self.messages).clear();
    }

    /// Says whether the receipt was still good.
    fn remove(&self, message: &Received) -> bool {
        lock(&self.messages).extract_if(.., |(_, serial), _| serial.to_string() == message.receipt).count() > 0
    }
}

#[async_trait]
impl Queue for FakeQueue {
    async fn send(&self, messages: &[Message], delay: Duration) -> Result<()> {
        if !messages.is_empty() && self.is_down.load(Ordering::Relaxed) {
            return Err(Error::unavailable("send to the queue", "it is down"));
        }
        for body in messages.iter().map(Message::encode) {
            assert!(
                delay <= LONGEST_DELAY && body.len() <= 1 << 20 && body.chars().all(is_queue_safe),
                "SQS refuses it"
            );
            self.push(body, Duration::from_secs(delay.as_secs_f64().ceil() as u64), 0);
        }
        Ok(())
    }

    async fn depth(&self) -> Result<u64> {
        Ok(lock(&self.messages).len() as u64)
    }

    async fn waiting(&self, kind: QueueKind) -> Result<u64> {
        let messages = lock(&self.messages);
        let visible = messages.range(..=(Instant::now(), u64::MAX)).map(|(_, (body, _))| Message::decode(body));
        Ok(visible.filter(|message| message.as_ref().map(Message::queue).unwrap_or_default() == kind).count() as u64)
    }
}

#[async_trait]
impl DeadLetterQueue for FakeQueue {
    async fn receive(&self) -> Result<Vec<Received>> {
        let hide = |(body, receives): (String, u32)| {
            let serial = self.push(body.clone(), Duration::from_secs(600), receives + 1).to_string();
            Received { id: serial.clone(), receipt: serial, body }
        };
        Ok(self.take(10).into_iter().map(hide).collect())
    }

    async fn delete(&self, message: &Received) -> Result<()> {
        self.remove(message);
        Ok(())
    }

    async fn release(&self, message: &Received) -> Result<()> {
        if self.remove(message) {
            self.push(message.body.clone(), Duration::ZERO, 1);
        }
        Ok(())
    }
}

/// The redrive policy. Each unsettled message goes to `requeue` with its delay and its count of receives, or to
/// `dead_letters` if it has been received too often.
pub(crate) fn return_unsettled(
    batch: Vec<(String, u32)>,
    settled: Vec<bool>,
    dead_letters: &FakeQueue,
    requeue: impl Fn(String, Duration, u32),
) {
    for ((body, receives), _) in batch.into_iter().zip(settled).filter(|(_, is_settled)| !is_settled) {
        match receives + 1 {
            MAX_RECEIVES => _ = dead_letters.push(body, Duration::ZERO, 0),
            receives => requeue(body, VISIBILITY, receives),
        }
    }
}
