//! Metrics and their samples, and how they are written.

use std::collections::BTreeMap;
use std::io::{self, Write};

/// A label's name and value.
type Label<'a> = (&'static str, &'a str);

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum MetricType {
    Counter,
    Gauge,
}

/// One metric, with a sample for each set of labels.
pub(super) struct MetricFamily {
    name: String,
    help: &'static str,
    kind: MetricType,
    /// By their labels as written, which also puts them in a fixed order.
    samples: BTreeMap<Vec<String>, f64>,
}

impl MetricFamily {
    /// A figure that only grows while a process runs. Its name ends in `_total`.
    pub fn counter(name: impl Into<String>, help: &'static str) -> Self {
        Self {
            kind: MetricType::Counter,
            ..Self::gauge(name, help)
        }
    }

    /// A figure that may rise and fall. `help` is one line, without a backslash.
    pub fn gauge(name: impl Into<String>, help: &'static str) -> Self {
        Self {
            name: name.into(),
            help,
            kind: MetricType::Gauge,
            samples: BTreeMap::new(),
        }
    }

    /// Adds `value` to the sample with these labels, so that no series is written twice.
    pub fn add(&mut self, labels: &[Label<'_>], value: f64) {
        let labels = labels.iter().map(label_text).collect();
        *self.samples.entry(labels).or_default() += value;
    }

    /// Like [`Self::add`], for whole numbers.
    pub fn count(&mut self, labels: &[Label<'_>], value: u64) {
        self.add(labels, value as f64);
    }
}

/// Writes the families that have samples, and gives each sample the `shared` labels too. Samples
/// have no timestamps, which the textfile collector refuses.
pub(super) fn write_metrics(
    mut out: impl Write,
    families: &[MetricFamily],
    shared: &[Label<'_>],
) -> io::Result<()> {
    let shared = Vec::from_iter(shared.iter().map(label_text));
    for family in families.iter().filter(|it| !it.samples.is_empty()) {
        let name = &family.name;
        writeln!(out, "# HELP {name} {}", family.help)?;
        writeln!(out, "# TYPE {name} {}", family.kind)?;
        for (own, value) in &family.samples {
            match [&own[..], &shared[..]].concat().join(",").as_str() {
                "" => writeln!(out, "{name} {value}"),
                labels => writeln!(out, "{name}{{{labels}}} {value}"),
            }?;
        }
    }
    Ok(())
}

fn label_text((name, value): &Label<'_>) -> String {
    let escaped = value.replace('\\', r"\\").replace('"', r#"\""#);
    format!("{name}=\"{}\"", escaped.replace('\n', r"\n"))
}
