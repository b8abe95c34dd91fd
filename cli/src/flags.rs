//! Flags that several commands share: which config, where its secrets are, which gateway, and whether to ask.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use hookhaven_config::{Config, ConfigError, SecretRef, Source, unknown_vendor};
use hookhaven_services::secrets::Secrets;
use hookhaven_vendors::{Description, Secret, describe};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use url::Url;

use crate::exit::wrong_call;

/// `--config`.
#[derive(clap::Args)]
pub struct ConfigFile {
    /// The config file
    #[arg(long = "config", value_name = "FILE", env = "HOOKHAVEN_CONFIG", default_value = "hookhaven.toml")]
    pub path: PathBuf,
}

impl ConfigFile {
    /// Reads and checks the file.
    pub fn load(&self) -> Result<Config, ConfigError> {
        Config::load(&self.path)
    }
}

/// The source that the user named, in any letter case.
pub fn source_named<'a>(config: &'a Config, name: &str) -> Result<&'a Source> {
    config.sources.values().find(|source| source.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<&str> = config.sources.keys().map(String::as_str).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        wrong_call(format!("the config has no source `{name}`. It has: {known}"))
    })
}

/// The value of `--secret`. It is read here and not by the parser of flags, whose error would print a pasted secret.
pub fn secret_reference(text: &str) -> Result<SecretRef> {
    text.parse::<SecretRef>().map_err(|rule| wrong_call(format!("--secret: {rule}")))
}

/// The built-in vendor with this name, in any letter case.
pub fn vendor_named(name: &str) -> Result<Description> {
    describe(name).ok_or_else(|| wrong_call(unknown_vendor(name)))
}

/// The default of `--data`.
pub const DATA_FOLDER: &str = ".hookhaven";

/// `--data` or `--stack`.
#[derive(clap::Args)]
pub struct SecretsPlace {
    /// The local data folder
    #[arg(long, value_name = "DIR", default_value = DATA_FOLDER)]
    pub data: PathBuf,
    /// Use this deployed stack's secrets, with your AWS credentials
    #[arg(long, value_name = "NAME", conflicts_with = "data", value_parser = stack_name)]
    pub stack: Option<String>,
}

impl SecretsPlace {
    /// Only `--stack` reaches AWS.
    pub async fn open(&self) -> Secrets {
        match &self.stack {
            Some(stack) => crate::features::secrets_of_stack(stack).await,
            None => Secrets::local(&self.data),
        }
    }

    /// Whether `reference` can be looked up with these flags.
    pub fn reaches(&self, reference: &SecretRef) -> bool {
        self.stack.is_some() || !matches!(reference, SecretRef::Ssm(_) | SecretRef::SecretsManager(_))
    }

    /// A secret's value, or an error that says how to supply it.
    pub async fn get(&self, secrets: &Secrets, reference: &SecretRef) -> Result<Secret> {
        if !self.reaches(reference) {
            return Err(anyhow!("{reference} is in AWS. Pass --stack NAME to read it"));
        }
        secrets.get(reference).await.map_err(|error| match reference {
            SecretRef::Stored(name) if error.is_unset() => {
                let stack = self.stack.iter().map(|stack| format!(" --stack {stack}")).collect::<String>();
                anyhow!(
                    "{error} in {}. Run `hookhaven secret set {name}{stack}`, or `generate` a new one",
                    self.describe()
                )
            }
            _ => error.into(),
        })
    }

    /// Those of a source's secrets that can be had, in order. It is an error if there is none.
    pub async fn signing_secrets(&self, secrets: &Secrets, source: &Source) -> Result<Vec<Secret>> {
        anyhow::ensure!(!source.tenants, "{} has no secret of its own, since each of its tenants has one", source.name);
        source.secrets.first().with_context(|| format!("{} is retired, and has no secret", source.name))?;
        self.get_any(secrets, &source.secrets).await
    }

    /// Those of `references` that can be had, in order, or an error that says how to supply the first.
    pub async fn get_any(&self, secrets: &Secrets, references: &[SecretRef]) -> Result<Vec<Secret>> {
        match secrets.get_any(references).await {
            Ok(found) => Ok(found),
            Err(_) => Ok(vec![self.get(secrets, &references[0]).await?]),
        }
    }

    /// The place in words, for a message.
    pub fn describe(&self) -> String {
        self.stack.as_ref().map_or_else(|| self.data.display().to_string(), |stack| format!("stack {stack}"))
    }
}

/// `--dry-run` and `--yes`, for a change that is counted before it is made.
#[derive(Clone, Copy, clap::Args)]
pub struct ConfirmFlags {
    /// Only count
    #[arg(long)]
    pub dry_run: bool,
    /// Don't ask first
    #[arg(long, short)]
    pub yes: bool,
}

/// `--url`.
#[derive(Clone, clap::Args)]
pub struct GatewayUrl {
    /// The gateway, local or deployed
    #[arg(long, env = "HOOKHAVEN_URL", default_value = "http://127.0.0.1:8787", value_parser = gateway_url)]
    url: Url,
}

impl GatewayUrl {
    /// The URL of a route. Each part is escaped, and a path in the gateway's own URL is kept.
    pub fn at(&self, parts: &[&str]) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(parts);
        url
    }

    /// Whether the gateway is on this machine.
    pub fn is_loopback(&self) -> bool {
        hookhaven_vendors::is_loopback(&self.url)
    }

    /// What to say when the gateway gives no reply.
    pub fn unreachable(&self) -> String {
        format!("cannot reach {} (start `hookhaven dev`, or set HOOKHAVEN_URL)", self.url)
    }
}

/// One of an enum's variants, by its name in the API. Letter case does not count, and `-` stands for `_`.
pub fn variant<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.trim().to_ascii_lowercase().replace('-', "_").into_deserializer())
}

pub fn stack_name(name: &str) -> Result<String, &'static str> {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if plain && name.len() <= 128 && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Ok(name.to_owned());
    }
    Err("a stack's name is up to 128 letters, digits and `-`, and starts with a letter")
}

fn gateway_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it in full, such as http://127.0.0.1:8787")
}
