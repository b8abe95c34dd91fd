//! Log lines as JSON, with their metrics in CloudWatch's Embedded Metric Format.

use std::io::Write;

use jiff::Timestamp;
use serde::Serialize;
use serde_with::serde_as;

use super::{Line, Log, Metric};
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
    metrics: Option<Metrics<'a>>,
}

#[serde_as]
#[derive(Serialize)]
struct Metrics<'a> {
    #[serde(rename = "_aws")]
    metadata: Metadata<'a>,
    #[serde(rename = "Stack")]
    stack: &'a str,
    #[serde(flatten)]
    #[serde_as(as = "&serde_with::Map<_, _>")]
    dimensions: &'a [(&'static str, &'a str)],
    #[serde(flatten)]
    #[serde_as(as = "&serde_with::Map<_, _>")]
    values: &'a [(Metric, f64)],
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata<'a> {
    timestamp: i64,
    cloud_watch_metrics: [Directive<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Directive<'a> {
    namespace: &'static str,
    dimensions: Vec<Vec<&'a str>>,
    metrics: Vec<Definition>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Definition {
    name: Metric,
    unit: &'static str,
}

impl JsonLog {
    fn render(&self, line: &Line<'_>, time: Timestamp) -> String {
        let metrics = (!line.metrics.is_empty()).then(|| {
            let mut dimensions = vec![vec!["Stack"]];
            dimensions.extend(line.dimensions.iter().map(|(name, _)| vec!["Stack", name]));
            let metrics = line.metrics.iter().map(|&(name, _)| Definition { name, unit: name.unit() }).collect();
            let directive = Directive { namespace: "Hookhaven", dimensions, metrics };
            let metadata = Metadata { timestamp: time.as_millisecond(), cloud_watch_metrics: [directive] };
            Metrics { metadata, stack: &self.stack, dimensions: &line.dimensions, values: &line.metrics }
        });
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
    use serde_json::{Value, json};

    use super::*;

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
