//! The embedded DynamoDB. The AWS SDK's requests go to it as function calls, so it opens no port.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use aws_sdk_dynamodb::config::retry::{RetryConfig, RetryPartition};
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Region, StalledStreamProtectionConfig};
use aws_smithy_runtime::client::retries::TokenBucket;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use dynoxide::{Database, DynoxideError};
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use hookhaven_services::store::{Index, Table};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Semaphore;

const NAME: &str = "hookhaven";

/// One call in DynamoDB's wire format.
pub struct Call {
    /// Such as `PutItem`.
    pub operation: String,
    pub json: Vec<u8>,
}

/// A status and its JSON.
pub type Reply = (u16, String);

/// The database takes one call at a time. More would only wait, each on a thread with memory of its own.
const CALLS_AT_ONCE: usize = 3;

/// A database that holds the gateway's table.
#[derive(Clone)]
pub struct Embedded(Database);

impl Embedded {
    /// The database in this SQLite file, which is made if it is missing.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.to_str().context("the data folder's path is not valid Unicode")?;
        Self::prepare(Database::new(name).with_context(|| format!("cannot open {name}"))?)
    }

    /// An empty database that lasts as long as this value.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Database::memory()?)
    }

    fn prepare(database: Database) -> Result<Self> {
        let key = |(partition, order)| json!([{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": order, "KeyType": "RANGE"}]);
        let indexes = Index::ALL.map(|index| {
            let projection = match index {
                Index::Work => json!({"ProjectionType": "KEYS_ONLY"}),
                Index::List | Index::Group => json!({"ProjectionType": "INCLUDE", "NonKeyAttributes": ["tag"]}),
            };
            json!({"IndexName": index.name(), "KeySchema": key(index.attributes()), "Projection": projection})
        });
        let names = Index::ALL.map(Index::attributes).into_iter().chain([("pk", "sk")]).flat_map(<[_; 2]>::from);
        let attributes: Vec<_> = names.map(|name| json!({"AttributeName": name, "AttributeType": "S"})).collect();
        if database.get_table_metadata(NAME)?.is_none() {
            database.create_table(serde_json::from_value(json!({
                "TableName": NAME, "BillingMode": "PAY_PER_REQUEST", "KeySchema": key(("pk", "sk")),
                "AttributeDefinitions": attributes, "GlobalSecondaryIndexes": indexes,
            }))?)?;
        }
        if database.get_table_metadata(NAME)?.is_some_and(|table| !table.ttl_enabled) {
            let expiry =
                json!({"TableName": NAME, "TimeToLiveSpecification": {"AttributeName": "ttl", "Enabled": true}});
            database.update_time_to_live(serde_json::from_value(expiry)?)?;
        }
        Ok(Self(database))
    }

    /// The gateway's table, with each call on a thread that may block.
    pub fn table(&self) -> Table {
        let (database, turns) = (self.clone(), Arc::new(Semaphore::new(CALLS_AT_ONCE)));
        table_over(move |call| {
            let (database, turns) = (database.clone(), turns.clone());
            let answer = async move {
                let _turn = turns.acquire().await;
                tokio::task::spawn_blocking(move || database.answer(&call)).await
            };
            answer.map_err(|error| ConnectorError::other(error.into(), None)).boxed()
        })
    }

    /// Carries out one call.
    pub fn answer(&self, call: &Call) -> Reply {
        let reply = match call.operation.as_str() {
            "GetItem" => through(call, |request| self.0.get_item(request)),
            "PutItem" => through(call, |request| self.0.put_item(request)),
            "TransactWriteItems" => through(call, |request| self.0.transact_write_items(request)),
            "UpdateItem" => through(call, |request| self.0.update_item(request)),
            "DeleteItem" => through(call, |request| self.0.delete_item(request)),
            "Query" => through(call, |request| self.0.query(request)),
            "Scan" => through(call, |request| self.0.scan(request)),
            other => Err(DynoxideError::ValidationException(format!("local mode has no {other}"))),
        };
        reply.map_or_else(|error| (error.status_code(), error.to_json()), |json| (200, json))
    }

    /// Rewrites the file and empties its log, since SQLite keeps replaced content in both. Other calls wait meanwhile.
    pub fn compact(&self) -> Result<()> {
        let Some(path) = self.0.db_path()? else { return Ok(()) };
        self.0.vacuum()?;
        // The embedded database has no call that empties the log.
        let connection = rusqlite::Connection::open(path)?;
        let is_busy: bool = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        ensure!(!is_busy, "another program has the table's file open");
        Ok(())
    }

    /// Deletes what has expired, as DynamoDB does by itself.
    pub fn expire(&self) -> Result<()> {
        Ok(self.0.sweep_ttl().map(drop)?)
    }
}

/// Reads a call as one of the database's requests, and writes what `operation` gives.
pub fn through<In: DeserializeOwned, Out: Serialize>(
    call: &Call,
    operation: impl FnOnce(In) -> dynoxide::Result<Out>,
) -> dynoxide::Result<String> {
    let invalid = |error: serde_json::Error| DynoxideError::ValidationException(error.to_string());
    serde_json::to_string(&operation(serde_json::from_slice(&call.json).map_err(invalid)?)?).map_err(invalid)
}

/// The gateway's table, on an SDK client whose every call goes to `answer`.
pub fn table_over(
    answer: impl Fn(Call) -> BoxFuture<'static, Result<Reply, ConnectorError>> + Send + Sync + 'static,
) -> Table {
    Table::new(client_over(answer), NAME)
}

/// An SDK client whose every call goes to `answer`.
pub fn client_over(
    answer: impl Fn(Call) -> BoxFuture<'static, Result<Reply, ConnectorError>> + Send + Sync + 'static,
) -> aws_sdk_dynamodb::Client {
    let config = aws_sdk_dynamodb::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::from_static("local"))
        // Nothing here would check a signature.
        .allow_no_auth()
        .endpoint_url("http://127.0.0.1")
        .retry_config(RetryConfig::standard().with_initial_backoff(std::time::Duration::from_millis(25)))
        // By default, all clients in a process draw on one budget of retries.
        .retry_partition(RetryPartition::custom(NAME).token_bucket(TokenBucket::unlimited()).build())
        .timeout_config(TimeoutConfig::disabled())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .http_client(http_over(answer));
    aws_sdk_dynamodb::Client::from_conf(config.build())
}

/// An HTTP client for the SDK that hands each call to `answer`. It suits any service with DynamoDB's wire format.
pub fn http_over(
    answer: impl Fn(Call) -> BoxFuture<'static, Result<Reply, ConnectorError>> + Send + Sync + 'static,
) -> SharedHttpClient {
    let connector = SharedHttpConnector::new(InProcess(Arc::new(answer)));
    http_client_fn(move |_, _| connector.clone())
}

struct InProcess(Arc<dyn Fn(Call) -> BoxFuture<'static, Result<Reply, ConnectorError>> + Send + Sync>);

impl fmt::Debug for InProcess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("InProcess")
    }
}

impl HttpConnector for InProcess {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let target = request.headers().get("x-amz-target").unwrap_or_default();
        let operation = target.rsplit('.').next().unwrap_or_default().to_owned();
        let reply = self.0(Call { operation, json: request.body().bytes().unwrap_or_default().to_vec() });
        HttpConnectorFuture::new(async move {
            let (status, json) = reply.await?;
            let status = status.try_into().map_err(|error| ConnectorError::other(Box::new(error), None))?;
            Ok(HttpResponse::new(status, json.into()))
        })
    }
}
