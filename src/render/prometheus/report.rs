//! A report's figures as metrics. All are gauges, since each run counts its own period anew.

use std::io::{self, Write};

use strum::VariantArray;

use super::{MetricFamily, STATUS_LABELS, bot_label, status_label, write_metrics};
use crate::model::{ClientClass, GroupKind, Status, Verdict};
use crate::report::{Report, Section, Severity};

pub(in crate::render) fn write_report(report: &Report, out: impl Write) -> io::Result<()> {
    let metrics = ReportMetrics(report);
    let parts = [
        metrics.input(),
        metrics.traffic(),
        metrics.bots(),
        metrics.groups(),
        metrics.findings(),
    ];
    // The collector refuses a series that is in two files, so the title tells sites apart.
    let title = report.settings.title.as_deref().map(|it| ("title", it));
    let families = Vec::from_iter(parts.into_iter().flatten());
    write_metrics(out, &families, title.as_slice())
}

struct ReportMetrics<'a>(&'a Report);

impl ReportMetrics<'_> {
    /// A weekly report has names of its own, so that its file can lie beside another report's.
    fn gauge(&self, name: &str, help: &'static str) -> MetricFamily {
        let source = self.0.week.as_ref().map_or("report", |_| "weekly");
        MetricFamily::gauge(format!("botlog_{source}_{name}"), help)
    }

    fn input(&self) -> Vec<MetricFamily> {
        let input = &self.0.input;
        let mut lines = self.gauge("lines", "Lines read, by what became of them.");
        for (outcome, count) in [
            ("counted", input.requests),
            ("filtered", input.filtered),
            ("skipped", input.skipped),
            ("rejected", input.rejected),
        ] {
            lines.count(&[("outcome", outcome)], count);
        }
        let mut damaged = self.gauge("damaged_files", "Logs that could not be read to their end.");
        let files = input.files.iter().filter(|file| file.damage.is_some());
        damaged.count(&[], files.count() as u64);

        let mut first = self.gauge(
            "first_request_timestamp_seconds",
            "The time of the first counted request.",
        );
        let mut last = self.gauge(
            "last_request_timestamp_seconds",
            "The time of the last counted request.",
        );
        if let Some((start, end)) = input.first.zip(input.last) {
            first.add(&[], start.timestamp() as f64);
            last.add(&[], end.timestamp() as f64);
        }

        let mut statuses = self.gauge("status_requests", "All requests, by class of status.");
        for status in STATUS_LABELS {
            statuses.count(&[("status", status)], 0);
        }
        for (&code, &count) in &input.status {
            statuses.count(&[("status", status_label(Status(code)))], count);
        }
        vec![lines, damaged, first, last, statuses]
    }

    fn traffic(&self) -> Vec<MetricFamily> {
        let Some(traffic) = &self.0.traffic else {
            return Vec::new();
        };
        let mut requests = self.gauge("requests", "All requests, by class of client.");
        let mut bytes = self.gauge("response_bytes", "Bytes sent, by class of client.");
        let mut seconds = self.gauge(
            "server_seconds",
            "The sum of the logged response times, by class of client.",
        );
        let has_times = traffic.total().server_seconds.is_some();
        for (class, share) in ClientClass::ALL.into_iter().zip(traffic.shares()) {
            let labels = [("class", class.key())];
            requests.count(&labels, share.requests);
            bytes.count(&labels, share.bytes);
            if has_times {
                seconds.add(&labels, share.server_seconds.unwrap_or(0.0));
            }
        }
        vec![requests, bytes, seconds]
    }

    fn bots(&self) -> Vec<MetricFamily> {
        let mut verdicts = self.gauge("verdict_requests", "Requests that name a bot, by verdict.");
        let mut requests = self.gauge("bot_requests", "Requests in a bot's name, by verdict.");
        let mut statuses = self.gauge(
            "bot_status_requests",
            "A bot's requests by class of status, without the spoofed ones.",
        );
        let mut bytes = self.gauge(
            "bot_response_bytes",
            "Bytes sent to a bot, without those sent to its impostors.",
        );
        for verdict in Verdict::ALL {
            verdicts.count(&[("verdict", verdict.key())], 0);
        }
        // A weekly report also has rows for the bots that came only in the week before.
        for row in self.0.bots.iter().filter(|row| row.claimed > 0) {
            let bot = ("bot", bot_label(&row.name, row.is_listed));
            let purpose = ("purpose", row.purpose.key());
            for verdict in Verdict::ALL {
                let (label, count) = (("verdict", verdict.key()), row.verdicts.of(verdict));
                if count > 0 {
                    verdicts.count(&[label], count);
                    requests.count(&[bot, purpose, label], count);
                }
            }
            for (&code, &count) in &row.status {
                let status = ("status", status_label(Status(code)));
                statuses.count(&[bot, purpose, status], count);
            }
            bytes.count(&[bot, purpose], row.bytes);
        }
        vec![verdicts, requests, statuses, bytes]
    }

    /// A group's id may hold text from the log, so groups are added up by kind.
    fn groups(&self) -> Vec<MetricFamily> {
        let Some(all) = &self.0.groups else {
            return Vec::new();
        };
        let mut groups = self.gauge("groups", "Groups of automated clients, by kind.");
        let mut requests = self.gauge("group_requests", "Those groups' requests.");
        let mut bytes = self.gauge("group_response_bytes", "Bytes sent to those groups.");
        for &kind in GroupKind::VARIANTS {
            let labels = [("kind", kind.key())];
            let of_kind = || all.iter().filter(|group| group.kind == kind);
            groups.count(&labels, of_kind().count() as u64);
            requests.count(&labels, of_kind().map(|group| group.requests).sum());
            let sent = of_kind().map(|group| group.bytes);
            bytes.count(&labels, sent.fold(0, u64::saturating_add));
        }
        vec![groups, requests, bytes]
    }

    fn findings(&self) -> Vec<MetricFamily> {
        // Without that section some checks have not run, and a zero would be false.
        if !self.0.settings.needs(Section::Findings) {
            return Vec::new();
        }
        let mut totals = self.gauge("severity_findings", "Findings, by severity.");
        let mut findings = self.gauge(
            "findings",
            "Findings by kind and severity, and whether they go on at the end of the log.",
        );
        for severity in Severity::VARIANTS {
            totals.count(&[("severity", &severity.to_string())], 0);
        }
        for finding in self.0.open_findings() {
            let (severity, ongoing) = (finding.severity.to_string(), finding.ongoing.to_string());
            totals.count(&[("severity", &severity)], 1);
            let labels = [
                ("kind", finding.kind.as_str()),
                ("severity", &severity),
                ("ongoing", &ongoing),
            ];
            findings.count(&labels, 1);
        }
        vec![totals, findings]
    }
}
