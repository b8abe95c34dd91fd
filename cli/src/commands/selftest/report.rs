//! The self-test's report, which is fit to paste into a bug report.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::output;

const ACCOUNT_ID_LENGTH: usize = 12;

/// How one check ended.
#[derive(Clone, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "snake_case")]
pub enum Verdict {
    Passed(String),
    Failed(String),
    Skipped(String),
}

impl Verdict {
    pub fn skipped(reason: &str) -> Self {
        Self::Skipped(reason.into())
    }

    pub fn failed(error: anyhow::Error) -> Self {
        Self::Failed(redact(&format!("{error:#}")))
    }
}

impl From<Result<String>> for Verdict {
    fn from(result: Result<String>) -> Self {
        result.map_or_else(Self::failed, Self::Passed)
    }
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(flatten)]
    verdict: Verdict,
}

/// Prints each check as it ends, or one document at the end.
#[derive(Serialize)]
pub struct Report {
    passed: bool,
    version: String,
    platform: &'static str,
    checks: Vec<Check>,
    #[serde(skip)]
    is_json: bool,
}

impl Report {
    pub fn begin(version: &str, platform: &'static str, is_json: bool) -> Result<Self> {
        if !is_json {
            let own = env!("CARGO_PKG_VERSION");
            output::line(format_args!("Testing Hookhaven {version} ({platform}) with the command of {own}."))?;
        }
        Ok(Self { passed: true, version: version.into(), platform, checks: Vec::new(), is_json })
    }

    pub fn add(&mut self, name: &'static str, verdict: Verdict) -> Result<()> {
        let (word, detail) = match &verdict {
            Verdict::Passed(detail) => ("passed", detail),
            Verdict::Failed(detail) => ("FAILED", detail),
            Verdict::Skipped(detail) => ("skipped", detail),
        };
        if !self.is_json {
            output::line(format_args!("  {word:<8} {name:<12} {detail}"))?;
        }
        self.passed &= !matches!(verdict, Verdict::Failed(_));
        self.checks.push(Check { name, verdict });
        Ok(())
    }

    pub fn end(self) -> Result<ExitCode> {
        if self.is_json {
            output::json(&self)?;
        } else {
            let count = |is: fn(&Verdict) -> bool| self.checks.iter().filter(|check| is(&check.verdict)).count();
            let passed = count(|verdict| matches!(verdict, Verdict::Passed(_)));
            let failed = count(|verdict| matches!(verdict, Verdict::Failed(_)));
            let skipped = self.checks.len() - passed - failed;
            output::line(format_args!("{passed} passed, {failed} failed, {skipped} skipped."))?;
        }
        Ok(if self.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Takes URLs and AWS account ids out of an error.
fn redact(text: &str) -> String {
    let is_account = |part: &str| part.len() == ACCOUNT_ID_LENGTH && part.bytes().all(|byte| byte.is_ascii_digit());
    let word = |word: &str| match word.contains("://") {
        true => "URL".to_owned(),
        false => Vec::from_iter(word.split(':').map(|part| if is_account(part) { "ACCOUNT" } else { part })).join(":"),
    };
    Vec::from_iter(text.split(' ').map(word)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_shows_no_url_or_account_id() {
        assert_eq!(
            redact("arn:aws:sts::111122223333:assumed-role/r cannot reach https://a.example.com/x after 4000 ms"),
            "arn:aws:sts::ACCOUNT:assumed-role/r cannot reach URL after 4000 ms"
        );
    }
}
