//! A watch's figures as metrics. Those by sender are gauges of the window, since a request's class
//! may change after it has been counted.

use std::io::{self, Write};

use strum::VariantArray;

use super::{MetricFamily, bot_label, write_metrics};
use crate::model::{GroupKind, Verdict};
use crate::report::live::{AlertKind, LiveView};

/// The view must have all its bots and groups.
pub(crate) fn write_view(view: &LiveView, out: impl Write) -> io::Result<()> {
    let families = Vec::from_iter(since_start(view).chain(of_window(view)));
    write_metrics(out, &families, &[])
}

fn gauge(name: &str, help: &'static str) -> MetricFamily {
    MetricFamily::gauge(format!("botlog_watch_{name}"), help)
}

fn since_start(view: &LiveView) -> impl Iterator<Item = MetricFamily> {
    let totals = view.totals;
    let counters = [
        ("requests", "Requests.", totals.requests),
        ("response_bytes", "Bytes sent.", totals.bytes),
        ("errors", "Answers of 4xx and 5xx.", totals.errors),
        ("server_errors", "Answers of 5xx.", totals.server_errors),
        (
            "rejected_lines",
            "Lines that could not be read.",
            totals.rejected,
        ),
    ];
    let counters = counters.map(|(name, help, count)| {
        let mut counter = MetricFamily::counter(format!("botlog_watch_{name}_total"), help);
        counter.count(&[], count);
        counter
    });
    let mut last = gauge(
        "last_request_timestamp_seconds",
        "The time of the latest request.",
    );
    if let Some(time) = view.last_request {
        last.add(&[], time.timestamp() as f64);
    }
    counters.into_iter().chain([last])
}

fn of_window(LiveView { window, alerts, .. }: &LiveView) -> [MetricFamily; 5] {
    let mut length = gauge("window_seconds", "The length of the window.");
    length.count(&[], window.length.into());
    let mut classes = gauge(
        "window_requests",
        "The window's requests, by class of client.",
    );
    for (class, requests) in window.classes.named() {
        classes.count(&[("class", class)], requests);
    }
    let mut bots = gauge(
        "window_bot_requests",
        "The window's requests in a bot's name.",
    );
    for row in &window.bots {
        let bot = bot_label(&row.key, row.is_listed);
        let spoofed = (row.verdict == Some(Verdict::Spoofed)).to_string();
        bots.count(&[("bot", bot), ("spoofed", &spoofed)], row.usage.requests);
    }
    let mut groups = gauge(
        "window_group_requests",
        "The window's requests from groups, by kind.",
    );
    for &kind in GroupKind::VARIANTS {
        let rows = window
            .groups
            .iter()
            .filter(|row| row.group_kind == Some(kind));
        groups.count(
            &[("kind", kind.key())],
            rows.map(|row| row.usage.requests).sum(),
        );
    }
    let mut raised = gauge("alerts", "The alerts that hold now, by kind.");
    for &kind in AlertKind::VARIANTS {
        let of_kind = alerts.iter().filter(|alert| alert.kind == kind);
        raised.count(&[("kind", kind.key())], of_kind.count() as u64);
    }
    [length, classes, bots, groups, raised]
}
