//! A report as metrics.

use std::fs;
use std::process::Command;

use crate::support::{
    Botlog, IMPOSTOR, Line, Metrics, Output, Sandbox, assert_says, log, repository,
};

fn metrics(botlog: Botlog<'_>) -> Metrics {
    Metrics::parse(&botlog.args(&["--format", "prometheus"]).text())
}

/// A crawler, its impostor, two unlisted bots, a scanner, a person and a line of junk.
fn mixed_log() -> String {
    let unlisted = |agent| Line::googlebot("/").address("203.0.113.20").agent(agent);
    let probe = Line::browser("/.env").address("203.0.113.30").status(404);
    let probes = ["/.env", "/.git/config", "/.aws/credentials", "/.htpasswd"];
    Line::googlebot("/").millis(250).times(10)
        + &Line::googlebot("/down").status(503).millis(500).times(2)
        + &Line::googlebot("/").address(IMPOSTOR).times(40)
        + &unlisted("198.51.100.77-bot/1.0").times(3)
        + &unlisted("QuaintBot/1.0").status(999).times(4)
        + &log(probes.map(|path| probe.clone().target(path)))
        + &Line::browser("/").bytes(7).later(60).times(1)
        + "junk\n"
}

#[test]
fn the_figures_are_those_of_the_log() {
    let metrics = metrics(Sandbox::with_ranges().analyse(mixed_log(), &[]));
    let googlebot = r#"bot="Googlebot",purpose="search""#;
    for (name, labels, expected) in [
        ("lines", &[r#"outcome="counted""#][..], 64.0),
        ("lines", &[r#"outcome="rejected""#], 1.0),
        ("damaged_files", &[], 0.0),
        ("first_request_timestamp_seconds", &[], 1_772_445_600.0),
        ("last_request_timestamp_seconds", &[], 1_772_445_660.0),
        ("status_requests", &[], 64.0),
        ("status_requests", &[r#"status="3xx""#], 0.0),
        ("status_requests", &[r#"status="5xx""#], 2.0),
        ("status_requests", &[r#"status="other""#], 4.0),
        ("requests", &[r#"class="declared""#], 59.0),
        ("requests", &[r#"class="automated""#], 4.0),
        ("requests", &[r#"class="person""#], 1.0),
        ("response_bytes", &[r#"class="person""#], 7.0),
        ("server_seconds", &[r#"class="declared""#], 3.5),
        ("verdict_requests", &[], 59.0),
        ("verdict_requests", &[r#"verdict="suspect""#], 0.0),
        ("bot_requests", &[googlebot, r#"verdict="verified""#], 12.0),
        ("bot_requests", &[googlebot, r#"verdict="spoofed""#], 40.0),
        ("bot_requests", &[r#"bot="unlisted""#], 7.0),
        ("bot_status_requests", &[googlebot, r#"status="2xx""#], 10.0),
        ("bot_response_bytes", &[googlebot], 1200.0),
        ("groups", &[r#"kind="scanner""#], 1.0),
        ("groups", &[r#"kind="swarm""#], 0.0),
        ("group_requests", &[r#"kind="scanner""#], 4.0),
        ("group_response_bytes", &[r#"kind="scanner""#], 400.0),
        ("findings", &[r#"kind="spoofing""#], 1.0),
    ] {
        let found = metrics.sum(&format!("botlog_report_{name}"), labels);
        assert_eq!(found, Some(expected), "{name} {labels:?}: {metrics:#?}");
    }
    assert_eq!(
        metrics.sum("botlog_report_severity_findings", &[]),
        metrics.sum("botlog_report_findings", &[])
    );
}

#[test]
fn a_client_cannot_add_series_by_making_up_names() {
    let series = |names: usize| {
        let line = |n| Line::googlebot(format!("/{n}")).agent(format!("Made{n}UpBot/1.0"));
        let metrics = metrics(Sandbox::new().analyse(log((0..names).map(line)), &[]));
        let unlisted = metrics.sum("botlog_report_bot_requests", &[r#"bot="unlisted""#]);
        assert_eq!(unlisted, Some(names as f64));
        let series = metrics.samples.into_keys();
        Vec::from_iter(series.filter(|it| it.contains("bot=")))
    };
    assert_eq!(series(2500), series(2));
}

const TITLE: &str = "Acme \"Outdoor\"\\\nshop";

#[test]
fn the_title_and_a_configured_bot_are_labels() {
    let sandbox = Sandbox::new();
    sandbox.write("botlog.toml", "[[bots]]\nname = 'CacheWarmer'");
    let log = Line::browser("/").agent("CacheWarmer/2").times(5);
    let metrics = metrics(sandbox.analyse(log, &["--title", TITLE]));
    let own = metrics.sum("botlog_report_bot_requests", &[r#"bot="CacheWarmer""#]);
    assert_eq!(own, Some(5.0));
    for series in metrics.samples.keys() {
        let escaped = r#"title="Acme \"Outdoor\"\\\nshop"}"#;
        assert!(series.ends_with(escaped), "{series}");
    }
}

#[test]
fn what_was_not_worked_out_is_absent_and_not_zero() {
    let sandbox = Sandbox::new();
    let only_bots = metrics(sandbox.analyse(mixed_log(), &["--only", "bots"]));
    assert_eq!(only_bots.sum("botlog_report_bot_requests", &[]), Some(59.0));
    for name in ["requests", "groups", "severity_findings"] {
        assert_eq!(only_bots.sum(&format!("botlog_report_{name}"), &[]), None);
    }

    let idle = metrics(sandbox.analyse(mixed_log(), &["--since", "2027-01-01"]));
    assert_eq!(idle.sum("botlog_report_requests", &[]), Some(0.0));
    for name in ["last_request_timestamp_seconds", "server_seconds"] {
        assert_eq!(idle.sum(&format!("botlog_report_{name}"), &[]), None);
    }
}

fn weekly(sandbox: &Sandbox) -> Botlog<'_> {
    let sample = repository("samples/access.log");
    let weekly = sandbox.botlog(&["weekly", "--week", "2026-W41"]);
    weekly.arg(sample)
}

#[test]
fn a_weekly_report_has_names_of_its_own() {
    let sandbox = Sandbox::new();
    let outputs = ["-o", "week.prom", "-o", "week.json"];
    assert_eq!(weekly(&sandbox).args(&outputs).text(), "");
    let metrics = Metrics::parse(&sandbox.read("week.prom"));
    let report: serde_json::Value = serde_json::from_str(&sandbox.read("week.json")).unwrap();
    let requests = report["input"]["requests"].as_f64();
    assert_eq!(metrics.sum("botlog_weekly_requests", &[]), requests);
    let mut series = metrics.samples.keys();
    assert!(series.all(|it| it.starts_with("botlog_weekly_")));
}

#[cfg(unix)]
#[test]
fn the_file_is_replaced_whole_and_anyone_can_read_it() {
    use std::os::unix::fs::MetadataExt;

    let sandbox = Sandbox::new();
    sandbox.write("access.log", mixed_log());
    let run = || {
        let script = "umask 077; \"$0\" access.log --offline --cache-dir cache -o botlog.prom";
        let mut shell = Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_botlog")]);
        Output::from(shell.current_dir(sandbox.path("")).output().unwrap()).exits(0);
        fs::metadata(sandbox.path("botlog.prom")).unwrap()
    };
    let (first, second) = (run(), run());
    assert_eq!([first.mode() & 0o777, second.mode() & 0o777], [0o644; 2]);
    assert_ne!(first.ino(), second.ino());
    let metrics = Metrics::parse(&sandbox.read("botlog.prom"));
    assert_eq!(metrics.sum("botlog_report_requests", &[]), Some(64.0));
}

#[test]
fn the_manual_names_every_metric() {
    let metrics = metrics(Sandbox::with_ranges().analyse(mixed_log(), &[]));
    let manual = fs::read_to_string(repository("docs/prometheus.md")).unwrap();
    for series in metrics.samples.keys() {
        let name = series.split('{').next().unwrap();
        let name = name.strip_prefix("botlog_report_").unwrap();
        assert_says(&manual, &[&format!("`{name}`")]);
    }
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics_and_the_manuals_alerts() {
    let sandbox = Sandbox::with_ranges();
    for flags in [&[][..], &["--title", TITLE], &["--since", "2027-01-01"]] {
        metrics(sandbox.analyse(mixed_log(), flags)).assert_promtool_accepts();
    }
    metrics(weekly(&sandbox)).assert_promtool_accepts();

    let manual = fs::read_to_string(repository("docs/prometheus.md")).unwrap();
    let mut blocks = manual.split("```");
    let alerts = blocks.find_map(|block| block.strip_prefix("yaml")).unwrap();
    let mut promtool = Command::new("promtool");
    promtool.args(["check", "rules"]);
    let output = promtool.arg(sandbox.write("alerts.yml", alerts)).output();
    let output = Output::from(output.unwrap()).exits(0);
    assert_says(&output.stdout, &["SUCCESS: 4 rules found"]);
}
