//! Some vendors sign for all their customers with one key. A signature then proves the vendor and not the customer, so
//! the source must also name its own account.

use std::collections::BTreeMap;

use crate::refusal::Refusal;

/// Every key of the config by which some vendor's source names its account. Each takes a text or a list of them.
pub const ACCOUNT_KEYS: [&str; 10] = [
    "app_apple_id",
    "audience",
    "broadcaster_id",
    "bundle_id",
    "environment",
    "root_sha256",
    "service_account",
    "subscription_id",
    "topic_arn",
    "webhook_id",
];

/// The values that a source allows, by their key in [`ACCOUNT_KEYS`].
#[derive(Clone, Debug, Default)]
pub struct Account(pub BTreeMap<&'static str, Vec<String>>);

impl Account {
    pub(crate) fn values(&self, key: &str) -> &[String] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    /// Refuses a request whose value for this key is absent or is none of the source's.
    pub(crate) fn admit(&self, key: &'static str, given: Option<&str>) -> Result<(), Refusal> {
        let is_allowed = self.values(key).iter().any(|allowed| Some(allowed.as_str()) == given);
        if is_allowed { Ok(()) } else { Err(Refusal::WrongAccount(key)) }
    }
}

/// One of a vendor's keys from [`ACCOUNT_KEYS`].
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub key: &'static str,
    /// What completes "set it to …".
    pub about: &'static str,
    pub example: &'static str,
    pub is_required: bool,
    pub is_well_formed: fn(&str) -> bool,
    /// Where a verified body names the account, unless the vendor's proof checks it.
    pub field: Option<&'static str>,
}

impl Setting {
    pub fn required(key: &'static str, example: &'static str, about: &'static str) -> Setting {
        Setting { key, about, example, is_required: true, is_well_formed: |_| true, field: None }
    }

    pub fn optional(key: &'static str, example: &'static str, about: &'static str) -> Setting {
        Setting { is_required: false, ..Setting::required(key, example, about) }
    }

    pub fn checked_by(self, is_well_formed: fn(&str) -> bool) -> Setting {
        Setting { is_well_formed, ..self }
    }

    pub fn at(self, field: &'static str) -> Setting {
        Setting { field: Some(field), ..self }
    }
}
