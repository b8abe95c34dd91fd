//! Something that is wrong with a gateway, and how to fix it. `status` and `doctor` both report these.

use hookhaven_config::SecretRef;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One fault. It holds no secret's value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub check: Check,
    pub severity: Severity,
    /// The kind of fault. Null for the faults of set-up that only `doctor` looks for.
    pub condition: Option<Condition>,
    /// The sources that it is about.
    #[serde(default)]
    pub sources: Vec<String>,
    /// The destination that it is about.
    pub destination: Option<String>,
    /// What is wrong, and why. Backticks mark commands and names from the config.
    pub problem: String,
    pub fix: String,
}

/// What was being checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Secrets,
    Sources,
    Destinations,
    Rules,
    Processor,
    Concurrency,
    Sweeper,
    Outbox,
    Alarms,
    Table,
    Queue,
}

/// Whether events or alarms are affected now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// How a gateway, a source or a destination is doing. Of several faults, the one that is listed first here is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Unavailable,
    Unknown,
    NoSecret,
    Refusing,
    SweeperStopped,
    Overdue,
    Gone,
    Broken,
    Paused,
    Failing,
    HeldLong,
    MissingField,
    DeadLetters,
    Unpublishable,
    JobFailing,
    Silent,
    NotReconciled,
    Unsubscribed,
    ReplyDropped,
    Retired,
    Waiting,
    Receiving,
    Active,
}

impl Condition {
    /// What the operator calls it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Unavailable => "Unavailable",
            Self::Unknown => "Unknown",
            Self::NoSecret => "No secret",
            Self::Refusing => "Refusing",
            Self::SweeperStopped => "Sweeper stopped",
            Self::Overdue => "Overdue",
            Self::Gone => "Answered 410",
            Self::Broken => "Breaker open",
            Self::Paused => "Paused",
            Self::Failing => "Failing",
            Self::HeldLong => "Held for long",
            Self::MissingField => "Missing field",
            Self::DeadLetters => "Dead letters",
            Self::Unpublishable => "Cannot publish",
            Self::JobFailing => "Job failing",
            Self::Silent => "Silent",
            Self::NotReconciled => "Not reconciled",
            Self::Unsubscribed => "Unsubscribed",
            Self::ReplyDropped => "Dropping replies",
            Self::Retired => "Retired",
            Self::Waiting => "Waiting",
            Self::Receiving => "Receiving",
            Self::Active => "Active",
        }
    }
}

impl Check {
    /// An error that this check found.
    pub fn found(self, problem: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding {
            check: self,
            severity: Severity::Error,
            condition: None,
            sources: Vec::new(),
            destination: None,
            problem: problem.into(),
            fix: fix.into(),
        }
    }

    /// An error of a kind that `status` reports.
    pub(crate) fn fault(self, condition: Condition, problem: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { condition: Some(condition), ..self.found(problem, fix) }
    }
}

impl Finding {
    /// The same, where nothing fails for it yet.
    pub fn as_warning(&self) -> Self {
        Self { severity: Severity::Warning, ..self.clone() }
    }

    /// The problem and its fix, as two sentences.
    pub fn sentences(&self) -> String {
        let mut letters = self.problem.chars();
        let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
        format!("{first}{}. {}", letters.as_str(), self.fix)
    }
}

/// The command that sets `secret:NAME`. Without `--stack`, it would set the local secret of that name.
pub(crate) fn set_command(name: &str, stack: Option<&str>) -> String {
    let place = stack.map(|stack| format!(" --stack {stack}")).unwrap_or_default();
    format!("hookhaven secret set {name}{place}")
}

/// The fix for a secret that is unset or unusable.
pub(crate) fn how_to_set(reference: &SecretRef, stack: Option<&str>) -> String {
    match reference {
        SecretRef::Stored(name) => format!("Run `{}`, or take it out of the config", set_command(name, stack)),
        _ => format!("Put the value in {reference}, or take it out of the config"),
    }
}
