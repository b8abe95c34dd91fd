//! Consistent reads and conditional writes of whole records.
//!
//! The SDK's futures are boxed here. They are large, and every flow would otherwise hold several inline.

use std::sync::Arc;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::types::{AttributeValue, ReturnValue, ReturnValuesOnConditionCheckFailure, Select};
use futures::FutureExt;
use hookhaven_model::text::token;

use super::item::{Item, read_pages, text};
use super::record::{decode, encode};
use super::{Key, Record, Stored};
use crate::error::{Error, Result};

/// How often one change is tried against other writers. Each lost round means that one of them made progress.
const ROUNDS: usize = 64;

/// The gateway's DynamoDB table.
#[derive(Clone)]
pub struct Table {
    pub(super) client: Client,
    pub(super) name: String,
}

/// How a create ended.
#[derive(Debug)]
pub enum Created<R> {
    New(Stored<R>),
    /// The key was taken, by this record.
    Exists(Stored<R>),
}

impl<R> Created<R> {
    /// The record that the table holds, whoever wrote it.
    pub fn into_stored(self) -> Stored<R> {
        let (Self::New(stored) | Self::Exists(stored)) = self;
        stored
    }
}

enum Put {
    Written,
    Refused(Option<Item>),
}

impl Table {
    /// The table of this name.
    pub fn new(client: Client, name: impl Into<String>) -> Self {
        Self { client, name: name.into() }
    }

    /// The record at `key`.
    pub async fn get<R: Record>(&self, key: &Key) -> Result<Option<Stored<R>>> {
        self.item(key).await?.map(decode).transpose()
    }

    /// The record with `initial`'s key, or else `initial`, not yet stored.
    pub async fn get_or<R: Record>(&self, initial: R) -> Result<Stored<R>> {
        Ok(self.get(&initial.key()).await?.unwrap_or_else(|| Stored::absent(initial)))
    }

    /// Stores `record` unless its key is taken.
    pub async fn create<R: Record>(&self, record: R) -> Result<Created<R>> {
        let revision = token();
        match self.put(encode(&record, &revision), &revision, None).await? {
            Put::Written => Ok(Created::New(Stored { record, revision: Some(revision), item: None })),
            Put::Refused(Some(item)) => decode(item).map(Created::Exists),
            Put::Refused(None) => Err(Error::Gone(record.key().describe())),
        }
    }

    /// Replaces a record by what `change` makes of it, and says whether it did.
    ///
    /// If another writer got there first, `change` is asked again about that writer's record. It gives `None` to leave
    /// the record alone. Either way, `stored` ends as the latest state seen.
    pub async fn modify<R: Record>(
        &self,
        stored: &mut Stored<R>,
        mut change: impl FnMut(&R) -> Option<R> + Send,
    ) -> Result<bool> {
        for _ in 0..ROUNDS {
            let Some(record) = change(stored) else { return Ok(false) };
            let revision = token();
            let (item, carries_unknown) = stored.successor(&record, &revision);
            let kept = carries_unknown.then(|| Arc::new(item.clone()));
            match self.put(item, &revision, stored.revision.as_deref()).await? {
                Put::Written => {
                    *stored = Stored { record, revision: Some(revision), item: kept };
                    return Ok(true);
                }
                Put::Refused(Some(item)) => *stored = decode(item)?,
                Put::Refused(None) => return Err(Error::Gone(record.key().describe())),
            }
        }
        Err(Error::Contended(stored.key().describe()))
    }

    /// Stores `record` whatever is there, for records where the last writer is right.
    pub async fn replace<R: Record>(&self, record: R) -> Result<()> {
        let item = match self.get::<R>(&record.key()).await {
            Ok(Some(stored)) => stored.successor(&record, &token()).0,
            Ok(None) | Err(Error::Unreadable { .. } | Error::NewerFormat { .. }) => encode(&record, &token()),
            Err(error) => return Err(error),
        };
        let put = self.client.put_item().table_name(&self.name).set_item(Some(item));
        put.send().boxed().await.map(drop).map_err(|error| Error::aws("write to the table", error))
    }

    /// Removes the record at `key`, if there is one.
    pub async fn delete(&self, key: &Key) -> Result<()> {
        let delete = self.client.delete_item().table_name(&self.name).set_key(Some(key.attributes()));
        delete.send().boxed().await.map(drop).map_err(|error| Error::aws("delete from the table", error))
    }

    /// Removes the record at `key`. Of several callers only one gets it, so only one uncounts it.
    pub async fn take<R: Record>(&self, key: &Key) -> Result<Option<R>> {
        let delete = self.client.delete_item().table_name(&self.name).set_key(Some(key.attributes()));
        let deleted = delete.return_values(ReturnValue::AllOld).send().boxed().await;
        let item = deleted.map_err(|error| Error::aws("delete from the table", error))?.attributes;
        item.filter(|item| !item.is_empty()).map(|item| Ok(decode::<R>(item)?.into_inner())).transpose()
    }

    /// Up to `limit` records under `pk` whose sort key starts with `prefix` and comes after `after`, in key order.
    pub async fn under<R: Record>(
        &self,
        pk: &str,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Stored<R>>> {
        self.items_under(pk, Some(prefix), after, limit).await?.into_iter().map(decode).collect()
    }

    /// How many records are under `pk`.
    pub(super) async fn count_under(&self, pk: &str) -> Result<usize> {
        let query = self.client.query().table_name(&self.name).consistent_read(true).select(Select::Count);
        let query = query
            .key_condition_expression("pk = :pk")
            .expression_attribute_values(":pk", AttributeValue::S(pk.to_owned()));
        let pages = query.into_paginator().send().try_collect().boxed().await;
        Ok(pages.map_err(|error| Error::aws("query the table", error))?.iter().map(|page| page.count as usize).sum())
    }

    pub(super) async fn item(&self, key: &Key) -> Result<Option<Item>> {
        let get = self.client.get_item().table_name(&self.name).set_key(Some(key.attributes())).consistent_read(true);
        Ok(get.send().boxed().await.map_err(|error| Error::aws("read from the table", error))?.item)
    }

    pub(super) async fn items_under(
        &self,
        pk: &str,
        prefix: Option<&str>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        let query = self.client.query().table_name(&self.name).consistent_read(true);
        let query = query.expression_attribute_values(":pk", AttributeValue::S(pk.to_owned()));
        let query = match prefix {
            Some(prefix) => query
                .key_condition_expression("pk = :pk AND begins_with(sk, :prefix)")
                .expression_attribute_values(":prefix", AttributeValue::S(prefix.to_owned())),
            None => query.key_condition_expression("pk = :pk"),
        };
        let (start, mut items) = (after.map(|sk| Key::new(pk, sk).attributes()), Vec::new());
        read_pages(query, start, limit, |item| items.push(item)).await?;
        Ok(items)
    }

    async fn put(&self, item: Item, revision: &str, expected: Option<&str>) -> Result<Put> {
        let put = self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(item))
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        let put = match expected {
            Some(expected) => put
                .condition_expression("rev = :rev")
                .expression_attribute_values(":rev", AttributeValue::S(expected.to_owned())),
            None => put.condition_expression("attribute_not_exists(pk)"),
        };
        let Err(error) = put.send().boxed().await else { return Ok(Put::Written) };
        let Some(PutItemError::ConditionalCheckFailedException(refusal)) = error.as_service_error() else {
            return Err(Error::aws("write to the table", error));
        };
        match &refusal.item {
            // The SDK retried a write that had landed, and the retry failed against it.
            Some(item) if text(item, "rev") == Some(revision) => Ok(Put::Written),
            item => Ok(Put::Refused(item.clone())),
        }
    }
}
