//! Whether each secret that the config names can be read and used.

use std::collections::BTreeMap;

use hookhaven_config::{Config, SecretRef};
use hookhaven_model::Endpoint;
use hookhaven_services::encryption::Cipher;
use hookhaven_services::error::chain;
use hookhaven_services::secrets::{Lookup, SecretError, Secrets};
use hookhaven_services::store::{Listing, Search};
use hookhaven_vendors::{Secret, standard};

use crate::Context;
use crate::delivery::destinations::secret_url;
use crate::finding::{Check, Finding, how_to_set};

/// What is wrong with these of the config's secrets, each under its key, read with this process's permissions.
pub async fn examine(
    context: &Context,
    secrets: &Secrets,
    keyed: Vec<(String, &SecretRef)>,
    stack: Option<&str>,
) -> Vec<Finding> {
    let references: Vec<_> = keyed.iter().map(|&(_, reference)| reference.clone()).collect();
    let lookups = secrets.get_each(&references).await;
    let mut lists = BTreeMap::<String, Vec<_>>::new();
    for ((key, reference), lookup) in keyed.into_iter().zip(lookups) {
        lists.entry(key).or_default().push((reference, lookup));
    }
    lists.iter().flat_map(|(key, list)| examine_list(&context.config, key, list, stack)).collect()
}

/// While one secret of a list works, another's fault is only a warning: a rotation leaves such gaps.
fn examine_list(config: &Config, key: &str, list: &[(&SecretRef, Lookup)], stack: Option<&str>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (reference, lookup) in list {
        let (problem, fix) = match lookup {
            Ok(secret) => match check_form(config, key, secret) {
                Ok(()) => continue,
                Err(rule) => (format!("{reference} cannot be used: {rule}"), how_to_set(reference, stack)),
            },
            Err(error @ SecretError::Unreachable(..)) => {
                let fix = "Deploy with `hookhaven deploy`, which grants the config's secrets. If your own KMS key \
                           encrypts this one, list it in KmsKeyArns";
                (error.to_string(), if stack.is_some() { fix } else { "Check that this process may read it" }.into())
            }
            Err(error) => (error.to_string(), how_to_set(reference, stack)),
        };
        findings.push(Check::Secrets.found(format!("{key}: {problem}"), fix));
    }
    if findings.len() < list.len() { findings.iter().map(Finding::as_warning).collect() } else { findings }
}

/// Whether the key opens the oldest endpoint's secret. A table that cannot be read has a finding of its own.
pub(super) async fn examine_encryption_key(context: &Context, secrets: &Secrets) -> Option<Finding> {
    let oldest = context.table.search(&Search::oldest(Listing::endpoints(), 1)).await.ok()?.hits.pop()?;
    let endpoint = context.table.get::<Endpoint>(&oldest.key).await.ok()??;
    let error = Cipher::of(secrets).await.and_then(|cipher| cipher.secrets(&endpoint, context.clock.now())).err()?;
    let fix = "Restore the encryption key that this table was used with. For a stack, that is ExistingEncryptionKey";
    Some(Check::Secrets.found(chain(&error), fix))
}

/// Whether a secret has the form that the config's `key`, such as `sources.stripe.secrets`, needs.
pub fn check_form(config: &Config, key: &str, secret: &Secret) -> Result<(), String> {
    match key.split('.').collect::<Vec<_>>()[..] {
        ["sources", name, "secrets"] => config.sources[name].verifier.check_secret(secret),
        ["destinations", _, "secrets"] => {
            standard::sign(secret, "", 0, b"").map(drop).map_err(|error| error.to_string())
        }
        ["destinations", _, "url"] => secret_url(secret).map(drop).map_err(str::to_owned),
        ["destinations", _, "client_key"] if !secret.expose().contains("PRIVATE KEY-----") => {
            Err("it must hold the private key in PEM. Store the whole file".into())
        }
        _ => Ok(()),
    }
}
