//! Metrics in Prometheus's text format.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::Command;

use regex::Regex;

/// The samples of one file, by name and labels as written.
#[derive(Debug)]
pub struct Metrics {
    text: String,
    pub samples: BTreeMap<String, f64>,
}

impl Metrics {
    /// Checks what holds for all of botlog's metrics: each has its HELP and TYPE, no series repeats
    /// or has a timestamp, and no label holds an address or a path.
    #[track_caller]
    pub fn parse(text: &str) -> Self {
        let label = r#"[a-z_]+="(?:[^"\\]|\\[\\"n])*""#;
        let sample = format!(r"^((botlog_[a-z_]+)(?:\{{{label}(?:,{label})*\}})?) ([0-9.]+)$");
        let sample = Regex::new(&sample).unwrap();
        let private = Regex::new(r"\d+\.\d+\.\d+|[0-9a-f]:[0-9a-f:]|/").unwrap();
        assert!(text.ends_with('\n'), "{text}");
        let mut samples = BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let parts = sample.captures(line).unwrap_or_else(|| panic!("{line:?}"));
            let (_, [series, name, value]) = parts.extract();
            for header in ["HELP", "TYPE"] {
                let headers = text.matches(&format!("# {header} {name} ")).count();
                assert_eq!(headers, 1, "{header} of {name}");
            }
            assert!(!private.is_match(series), "{line}");
            let earlier = samples.insert(series.into(), value.parse().unwrap());
            assert_eq!(earlier, None, "{series} is there twice");
        }
        let text = text.into();
        Self { text, samples }
    }

    /// Adds up a metric's samples that have all of these labels, each written as `name="value"`.
    /// Returns `None` if there is no such sample.
    pub fn sum(&self, name: &str, labels: &[&str]) -> Option<f64> {
        let matching = self.samples.iter().filter(|(series, _)| {
            series.split('{').next() == Some(name) && labels.iter().all(|it| series.contains(it))
        });
        matching.map(|(_, value)| *value).reduce(|a, b| a + b)
    }

    /// Asserts that `promtool check metrics` has nothing to say. For ignored tests only.
    #[track_caller]
    pub fn assert_promtool_accepts(&self) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(self.text.as_bytes()).unwrap();
        file.rewind().unwrap();
        let mut promtool = Command::new("promtool");
        let output = promtool.args(["check", "metrics"]).stdin(file).output();
        let output = super::Output::from(output.expect("promtool is installed")).exits(0);
        assert_eq!(output.stdout + &output.stderr, "");
    }
}
