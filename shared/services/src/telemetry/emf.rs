//! Log lines as JSON, with their metrics in CloudWatch's Embedded Metric Format.

use std::io::Write;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Line, Log};
use crate::clock::system_time;

/// Writes to standard output, where Lambda collects logs and CloudWatch finds the metrics in them.
pub struct JsonLog {
    /// The `Stack` dimension, which keeps two gateways in one account apart.
    pub stack: String,
}

#[derive(Serialize)]
struct Record<'a> {
    time: Timestamp,
    #[serde(flatten)]
    line: &'a Line<'a>,
    #[serde(flatten)]
    metrics: Map<String, Value>,
}

impl JsonLog {
    fn render(&self, line: &Line<'_>, time: Timestamp) -> String {
        let mut metrics = Map::new();
        if !line.metrics.is_empty() {
            let mut sets = vec![vec!["Stack"]];
            sets.extend(line.dimensions.iter().map(|(name, _)| vec!["Stack", name]));
            let names: Vec<_> =
                line.metrics.iter().map(|(name, _)| json!({"Name": name, "Unit": name.unit()})).collect();
            let directive = json!({"Namespace": "Hookhaven", "Dimensions": sets, "Metrics": names});
            metrics
                .insert("_aws".into(), json!({"Timestamp": time.as_millisecond(), "CloudWatchMetrics": [directive]}));
            metrics.insert("Stack".into(), self.stack.as_str().into());
            metrics.extend(line.dimensions.iter().map(|&(name, value)| (name.to_owned(), value.into())));
            metrics.extend(line.metrics.iter().map(|&(metric, value)| (format!("{metric:?}"), value.into())));
        }
        serde_json::to_string(&Record { time, line, metrics }).expect("a line holds only text and numbers") + "\n"
    }
}

impl Log for JsonLog {
    fn write(&self, line: Line<'_>) {
        // With standard output gone there is nowhere left to report to, and events must still flow.
        let _ = std::io::stdout().write_all(self.render(&line, system_time()).as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::telemetry::Metric;

    #[test]
    fn a_line_with_a_metric_is_one_line_of_emf() {
        let line = Line::source("refused", "stripe").warn("two\nlines").count(Metric::VerificationFailures);
        let text = JsonLog { stack: "prod".into() }.render(&line, Timestamp::from_second(5).unwrap());
        assert_eq!(text.lines().count(), 1);
        assert_eq!(
            serde_json::from_str::<Value>(&text).unwrap(),
            json!({
                "time": "1970-01-01T00:00:05Z", "level": "warn", "stage": "refused", "source": "stripe",
                "detail": "two\nlines", "Stack": "prod", "Source": "stripe", "VerificationFailures": 1.0,
                "_aws": {"Timestamp": 5000, "CloudWatchMetrics": [{
                    "Namespace": "Hookhaven", "Dimensions": [["Stack"], ["Stack", "Source"]],
                    "Metrics": [{"Name": "VerificationFailures", "Unit": "Count"}],
                }]},
            })
        );
    }
}
