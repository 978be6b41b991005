//! Prometheus's text format, for node_exporter's textfile collector.
//!
//! Every distinct set of labels costs the server a series for good, so a label's values come from a
//! fixed list, and never from a log.

mod family;
mod report;
mod watch;

use family::{MetricFamily, write_metrics};
pub(super) use report::write_report;
pub(crate) use watch::write_view;

use crate::model::Status;

/// Every value of [`status_label`].
const STATUS_LABELS: [&str; 6] = ["1xx", "2xx", "3xx", "4xx", "5xx", "other"];

/// Returns the class of a status. A request that got none is `other`.
fn status_label(status: Status) -> &'static str {
    match status.0 {
        _ if status.is_server_error() => "5xx",
        code @ 100..500 => STATUS_LABELS[usize::from(code / 100 - 1)],
        _ => "other",
    }
}

/// Returns a bot's name if the catalogue lists it. Any other name is a client's own text, which may
/// hold an address, so all of those share one label.
fn bot_label(name: &str, is_listed: bool) -> &str {
    if is_listed { name } else { "unlisted" }
}
