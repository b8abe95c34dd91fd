//! Counters, which any number of writers can change at once.
//!
//! A record takes one conditional write in each round trip, so most of two hundred writers would have to try again.
//! A counter is changed in place instead. An update that the SDK repeats counts twice, so no count here is exact.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::FutureExt;

use super::item::Item;
use super::{Key, Table};
use crate::error::{Error, Result};

/// What to do to one number of an item. A number that is absent counts as zero.
#[derive(Debug, Clone, Copy)]
pub enum Update {
    Add(i64),
    /// Adds the first number, unless the sum would be above the second.
    AddUpTo(i64, i64),
    Set(i64),
}

/// The numbers of one item.
#[derive(Debug, Default)]
pub struct Counters {
    /// The item's sort key.
    pub name: String,
    numbers: BTreeMap<String, i64>,
}

impl Counters {
    fn of(item: Item) -> Self {
        let name = Key::of(&item).sk;
        let number = |(name, value): (String, AttributeValue)| Some((name, value.as_n().ok()?.parse().ok()?));
        Self { name, numbers: item.into_iter().filter_map(number).collect() }
    }

    pub fn get(&self, name: &str) -> i64 {
        self.numbers.get(name).copied().unwrap_or(0)
    }
}

impl Table {
    /// Makes all of `updates` to the item at `key`, unless one would pass its limit, and says whether it did.
    pub async fn update(&self, key: &Key, updates: &[(&str, Update)]) -> Result<bool> {
        // The condition below lets any amount into a counter that is still absent.
        if updates.iter().any(|(_, update)| matches!(update, Update::AddUpTo(value, limit) if value > limit)) {
            return Ok(false);
        }
        let number = |value: i64| AttributeValue::N(value.to_string());
        let mut call = self.client.update_item().table_name(&self.name).set_key(Some(key.attributes()));
        let (mut adds, mut sets, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
        for (place, &(name, update)) in updates.iter().enumerate() {
            let (Update::Add(value) | Update::AddUpTo(value, _) | Update::Set(value)) = update;
            call = call.expression_attribute_names(format!("#n{place}"), name);
            call = call.expression_attribute_values(format!(":v{place}"), number(value));
            match update {
                Update::Set(_) => sets.push(format!("#n{place} = :v{place}")),
                Update::Add(_) | Update::AddUpTo(..) => adds.push(format!("#n{place} :v{place}")),
            }
            if let Update::AddUpTo(_, limit) = update {
                conditions.push(format!("(attribute_not_exists(#n{place}) OR #n{place} <= :most{place})"));
                call = call.expression_attribute_values(format!(":most{place}"), number(limit - value));
            }
        }
        let clauses = [("SET", sets), ("ADD", adds)].into_iter().filter(|(_, parts)| !parts.is_empty());
        let clauses: Vec<_> = clauses.map(|(verb, parts)| format!("{verb} {}", parts.join(", "))).collect();
        let condition = (!conditions.is_empty()).then(|| conditions.join(" AND "));
        match call.update_expression(clauses.join(" ")).set_condition_expression(condition).send().boxed().await {
            Ok(_) => Ok(true),
            Err(error) if error.as_service_error().is_some_and(|e| e.is_conditional_check_failed_exception()) => {
                Ok(false)
            }
            Err(error) => Err(Error::aws("update a counter in the table", error)),
        }
    }

    /// The counters under `pk` whose sort key comes after `after`, in key order.
    pub async fn counters_under(&self, pk: &str, after: Option<&str>) -> Result<Vec<Counters>> {
        Ok(self.items_under(pk, None, after, usize::MAX).await?.into_iter().map(Counters::of).collect())
    }

    /// The counters at `key`, unless nothing has been counted there.
    pub async fn counters(&self, key: &Key) -> Result<Option<Counters>> {
        Ok(self.item(key).await?.map(Counters::of))
    }
}
