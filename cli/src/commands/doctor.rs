//! `hookhaven doctor`.

use std::process::ExitCode;

use anyhow::Result;
use hookhaven_api::doctor::Diagnosis;
use hookhaven_gateway::operate::doctor::{Finding, Severity};

use crate::client::ApiFlags;
use crate::output;

/// Check a running gateway's health and set-up, and say how to mend it. Exits 1 if it finds an error
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    api: ApiFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let diagnosis: Diagnosis = args.api.open().await?.get(&["doctor"], &()).await?;
    if args.api.json {
        output::json(&diagnosis)?;
    } else if diagnosis.findings.is_empty() {
        output::line("Found nothing wrong.")?;
    } else {
        for Finding { severity, problem, fix, .. } in &diagnosis.findings {
            output::line(format_args!(
                "{}: {problem}",
                if *severity == Severity::Error { "error" } else { "warning" }
            ))?;
            output::line(format_args!("  {fix}."))?;
        }
    }
    Ok(if diagnosis.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
