//! Where a secret is kept. A config holds these, and never the secret itself.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::InvalidValue;
use crate::characters::is_made_of;

const LONGEST_STORED_NAME: usize = 128;

/// How well-known secrets start, and a length that no name with such a start would reach.
const SECRET_PREFIXES: [&str; 8] =
    ["whsec_", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "ghp_", "shpss_", "shpat_"];
const SHORTEST_SECRET: usize = 32;

const NOT_A_REFERENCE: InvalidValue = InvalidValue(
    "a secret does not belong in the config. Store it with `hookhaven secret set NAME` and write \"secret:NAME\", \
     or refer to it as \"env:NAME\", \"file:PATH\", \"ssm:NAME\" or \"secretsmanager:ID\"",
);

/// A reference to a secret.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SecretRef {
    /// `env:NAME`, for local use.
    Env(String),
    /// `file:PATH`, for local use.
    File(PathBuf),
    /// `ssm:NAME`, a Parameter Store name or ARN.
    Ssm(String),
    /// `secretsmanager:ID`, a Secrets Manager name or ARN.
    SecretsManager(String),
    /// `secret:NAME`, what `hookhaven secret set` stored. The name is safe as a file name and as part of an SSM path.
    Stored(String),
}

impl FromStr for SecretRef {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let (kind, name) = text.split_once(':').ok_or(NOT_A_REFERENCE)?;
        let name = name.trim();
        if name.len() >= SHORTEST_SECRET && SECRET_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(NOT_A_REFERENCE);
        }
        let made_of = |marks: &str| is_made_of(name, marks);
        let (reference, is_valid, rule) = match kind.trim().to_ascii_lowercase().as_str() {
            "env" => (Self::Env(name.into()), made_of("_"), "`env:` takes a variable's name: letters, digits and `_`"),
            "file" => (Self::File(name.into()), !name.contains(char::is_control), "`file:` takes a path"),
            "ssm" => (
                Self::Ssm(name.into()),
                made_of("_.-/:"),
                "`ssm:` takes a parameter's name or ARN: letters, digits and `_.-/:`",
            ),
            "secretsmanager" => (
                Self::SecretsManager(name.into()),
                made_of("_.-/:+=@!"),
                "`secretsmanager:` takes a secret's name or ARN: letters, digits and `_.-/:+=@!`",
            ),
            "secret" => (
                Self::Stored(name.into()),
                made_of("_.-")
                    && name.len() <= LONGEST_STORED_NAME
                    && name.starts_with(|c: char| c.is_ascii_alphanumeric()),
                "a secret's name is 1 to 128 letters, digits, `-`, `_` and `.`, and starts with a letter or a digit",
            ),
            _ => return Err(NOT_A_REFERENCE),
        };
        if is_valid && !name.is_empty() { Ok(reference) } else { Err(InvalidValue(rule)) }
    }
}

impl fmt::Display for SecretRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "env:{name}"),
            Self::File(path) => write!(f, "file:{}", path.display()),
            Self::Ssm(name) => write!(f, "ssm:{name}"),
            Self::SecretsManager(id) => write!(f, "secretsmanager:{id}"),
            Self::Stored(name) => write!(f, "secret:{name}"),
        }
    }
}
