//! A bucket, a log and the topic for notices, in memory.

use std::collections::BTreeMap;
use std::sync::Mutex;

use async_trait::async_trait;
use bytes::Bytes;
use hookhaven_services::error::Result;
use hookhaven_services::notices::Notices;
use hookhaven_services::store::Bucket;
use hookhaven_services::telemetry::{Line, Log, Metric};

use crate::lock;

/// Objects by key.
#[derive(Default)]
pub struct MemoryBucket(pub Mutex<BTreeMap<String, Bytes>>);

#[async_trait]
impl Bucket for MemoryBucket {
    async fn put(&self, key: &str, body: Bytes) -> Result<()> {
        lock(&self.0).insert(key.to_owned(), body);
        Ok(())
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(lock(&self.0).get(key).cloned())
    }

    async fn delete(&self, key: &str) -> Result<()> {
        lock(&self.0).remove(key);
        Ok(())
    }

    fn location(&self, key: &str) -> String {
        format!("s3://bodies/{key}")
    }
}

/// A log line that was written.
#[derive(Debug, Clone)]
pub struct Logged {
    pub stage: &'static str,
    pub json: String,
    pub metrics: Vec<(Metric, f64)>,
}

/// Keeps every log line, and every notice as its subject and text.
#[derive(Default)]
pub struct MemoryLog {
    pub lines: Mutex<Vec<Logged>>,
    pub notices: Mutex<Vec<(String, String)>>,
}

impl MemoryLog {
    /// Every value that was written for `metric`.
    pub fn values(&self, metric: Metric) -> Vec<f64> {
        let lines = lock(&self.lines);
        lines
            .iter()
            .flat_map(|line| &line.metrics)
            .filter(|(name, _)| *name == metric)
            .map(|(_, value)| *value)
            .collect()
    }

    /// Every line, as JSON.
    pub fn text(&self) -> String {
        lock(&self.lines).iter().map(|line| line.json.as_str()).collect()
    }

    /// The lines of one stage, as JSON.
    pub fn stage(&self, stage: &str) -> Vec<String> {
        lock(&self.lines).iter().filter(|line| line.stage == stage).map(|line| line.json.clone()).collect()
    }
}

impl Log for MemoryLog {
    fn write(&self, line: Line<'_>) {
        let json = serde_json::to_string(&line).unwrap();
        lock(&self.lines).push(Logged { stage: line.stage, json, metrics: line.metrics });
    }
}

#[async_trait]
impl Notices for MemoryLog {
    async fn publish(&self, subject: &str, text: &str) -> Result<()> {
        lock(&self.notices).push((subject.to_owned(), text.to_owned()));
        Ok(())
    }
}
