//! The real engine for transformations, run so that a seed still gives one run.

use std::time::Duration;

use async_trait::async_trait;
use hookhaven_config::AttachedFile;
use hookhaven_gateway::delivery::destinations::{ScriptEngine, ScriptInput, ScriptRun};
use hookhaven_scripts::QuickJs;

/// The simulation stands still while a script runs, since the engine's thread does not keep virtual time.
pub struct BlockingEngine;

#[async_trait]
impl ScriptEngine for BlockingEngine {
    async fn run(&self, script: &AttachedFile, input: Option<ScriptInput>, within: Duration) -> ScriptRun {
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
            runtime.block_on(QuickJs::default().run(script, input, within))
        };
        std::thread::scope(|scope| scope.spawn(run).join().unwrap())
    }
}
