//! The embedded DynamoDB, with faults injected under the SDK, so that the SDK's own retries meet them too.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use hookhaven_local::table::{Call, Embedded, Reply, table_over};
use hookhaven_services::store::Table;
use serde_json::{Value, json};

use crate::lock;

/// What goes wrong with one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    ErrorBefore,
    /// The call takes effect, and its caller is told that it failed.
    ErrorAfter,
    Throttle,
    /// The call takes effect after this long.
    Stall(Duration),
}

type Saboteur = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

/// A table in memory.
#[derive(Clone)]
pub struct FakeTable {
    pub database: Embedded,
    saboteur: Arc<Mutex<Option<Saboteur>>>,
    /// The calls since `record`, as operation and request.
    recorded: Arc<Mutex<Vec<(String, Value)>>>,
    faults: Arc<AtomicUsize>,
}

impl Default for FakeTable {
    fn default() -> Self {
        Self::over(Embedded::in_memory().unwrap())
    }
}

impl FakeTable {
    /// The table in this database.
    pub fn over(database: Embedded) -> Self {
        Self { database, saboteur: Arc::default(), recorded: Arc::default(), faults: Arc::default() }
    }

    /// Asks `saboteur` about each call from now on.
    pub fn sabotage(&self, saboteur: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *lock(&self.saboteur) = Some(Box::new(saboteur));
    }

    /// Ends the sabotage, which must have struck.
    #[track_caller]
    pub fn heal(&self) {
        *lock(&self.saboteur) = None;
        assert!(self.faults.swap(0, Ordering::Relaxed) > 0, "no call met a fault");
    }

    /// Keeps each call from now on, in place of any sabotage.
    pub fn record(&self) {
        lock(&self.recorded).clear();
        let recorded = self.recorded.clone();
        self.sabotage(move |call| {
            lock(&recorded).push((call.operation.clone(), serde_json::from_slice(&call.json).unwrap()));
            None
        });
    }

    /// The operation and request of each call since [`Self::record`].
    pub fn calls(&self) -> Vec<(String, Value)> {
        lock(&self.recorded).clone()
    }

    /// The table as the gateway sees it.
    pub fn table(&self) -> Table {
        let this = self.clone();
        table_over(move |call| {
            let fault = this.fault_for(&call);
            let this = this.clone();
            async move { Ok(this.answer(&call, fault).await) }.boxed()
        })
    }

    /// What the saboteur has in store for a call.
    pub(crate) fn fault_for(&self, call: &Call) -> Option<Fault> {
        let fault = lock(&self.saboteur).as_mut().and_then(|saboteur| saboteur(call));
        self.faults.fetch_add(usize::from(fault.is_some()), Ordering::Relaxed);
        fault
    }

    /// DynamoDB's reply when it fails.
    pub fn internal_error() -> Reply {
        (500, json!({"__type": "InternalServerError", "message": "injected"}).to_string())
    }

    /// DynamoDB's reply when it throttles.
    pub fn throttled() -> Reply {
        (400, json!({"__type": "ProvisionedThroughputExceededException", "message": "injected"}).to_string())
    }

    /// Carries out a call as `fault` allows. It yields first, so that concurrent callers interleave.
    async fn answer(&self, call: &Call, fault: Option<Fault>) -> Reply {
        tokio::task::yield_now().await;
        match fault {
            None => self.database.answer(call),
            Some(Fault::ErrorBefore) => Self::internal_error(),
            Some(Fault::Throttle) => Self::throttled(),
            Some(Fault::ErrorAfter) => {
                self.database.answer(call);
                Self::internal_error()
            }
            Some(Fault::Stall(stall)) => {
                tokio::time::sleep(stall).await;
                self.database.answer(call)
            }
        }
    }

    /// Makes one call directly, with the table's name filled in.
    pub fn call(&self, operation: &str, mut request: Value) -> Value {
        request["TableName"] = "hookhaven".into();
        let (status, reply) =
            self.database.answer(&Call { operation: operation.into(), json: request.to_string().into() });
        assert_eq!(status, 200, "{reply}");
        serde_json::from_str(&reply).unwrap()
    }

    /// Every item, in DynamoDB's JSON.
    pub fn items(&self) -> Vec<Value> {
        let (mut items, mut request) = (Vec::new(), json!({}));
        loop {
            let mut page = self.call("Scan", request);
            items.append(page["Items"].as_array_mut().unwrap());
            match page.get("LastEvaluatedKey") {
                Some(key) => request = json!({"ExclusiveStartKey": key}),
                None => return items,
            }
        }
    }
}
