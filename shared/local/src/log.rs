//! Log lines and notices for someone who is watching a terminal.

use std::io::Write;

use async_trait::async_trait;
use console::style;
use hookhaven_model::text::plain;
use hookhaven_services::error::Result;
use hookhaven_services::notices::Notices;
use hookhaven_services::telemetry::{Level, Line, Log};

/// Steps on the way, which only CloudWatch's queries need.
const ROUTINE: [&str; 4] = ["queued", "claimed", "swept", "woken"];

/// Prints a line for each thing that happens to an event.
pub struct Terminal;

impl Log for Terminal {
    fn write(&self, line: Line<'_>) {
        if line.level == Level::Info && ROUTINE.contains(&line.stage) {
            return;
        }
        let stage = match line.stage {
            "verified" => "accepted",
            "completed" => "delivered",
            other => other,
        };
        let stage = match line.level {
            Level::Info if stage == "delivered" => style(stage).green(),
            Level::Info => style(stage).cyan(),
            Level::Warn => style(stage).yellow(),
            Level::Error => style(stage).red(),
        };
        let destination = line.destination.map(|name| format!("→ {name}"));
        let attempt = line.attempt.filter(|&number| number > 1).map(|number| format!("(attempt {number})"));
        let subject =
            [line.source, line.tenant, line.event_type, line.event_id, destination.as_deref(), attempt.as_deref()];
        let subject: Vec<_> = subject.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        let text = [Some(subject.join(" ")).filter(|subject| !subject.is_empty()), line.detail];
        let text = plain(&text.into_iter().flatten().collect::<Vec<_>>().join(": "));
        let time = style(jiff::ZonedDateTime::now().strftime("%H:%M:%S").to_string()).dim();
        // Events keep flowing when nobody reads about them.
        let _ = writeln!(std::io::stdout(), "{time} {stage:<10} {text}");
    }
}

#[async_trait]
impl Notices for Terminal {
    async fn publish(&self, subject: &str, text: &str) -> Result<()> {
        self.write(Line::new("notice").warn(format!("{subject}: {text}")));
        Ok(())
    }
}
