//! Layouts that people have reported, with invented lines. `expected.json` has each one's source.

use std::fs;

use serde_json::{Value, json};

use super::hits;
use crate::support::{Report, Sandbox, assert_says, repository};

fn fixture(name: &str) -> String {
    let path = repository("tests/fixtures/layouts").join(name);
    path.to_str().unwrap().into()
}

fn cases() -> impl Iterator<Item = (String, Value)> {
    let text = fs::read_to_string(fixture("expected.json")).unwrap();
    let cases: serde_json::Map<_, _> = serde_json::from_str(&text).unwrap();
    assert_eq!(cases.len(), 36);
    cases.into_iter()
}

/// Returns one figure of a report, by its name in `expected.json`.
fn figure(name: &str, report: &Value, googlebots: &Value) -> Option<Value> {
    let rows = report["bots"].as_array().unwrap();
    let bot = rows
        .iter()
        .find(|it| it["name"] == "Googlebot")
        .unwrap_or(&Value::Null);
    let or_zero = |value: &Value| json!(value.as_u64().unwrap_or(0));
    let sorted = |key| {
        let mut values = googlebots.column(key).as_array().unwrap().clone();
        values.sort_by(|a, b| a.as_f64().partial_cmp(&b.as_f64()).unwrap());
        values
    };
    Some(match name {
        "requests" | "status" => report["input"][name].clone(),
        "googlebot_hits" => or_zero(&bot["hits"]),
        "googlebot_verified" => or_zero(&bot["verdicts"]["verified"]),
        "googlebot_bytes" => bot["bytes"].clone(),
        "first_day" => json!(bot["days"].as_object().unwrap().keys().min()),
        "googlebot_median_ms" => json!(sorted("response_ms")[1].as_f64().unwrap().round() as u64),
        "googlebot_hosts" => {
            let mut hosts = sorted("host");
            hosts.dedup();
            json!(hosts)
        }
        "googlebot_server_errors" => {
            report["errors"]["by_bot"].row("bot", "Googlebot")["server_errors"].clone()
        }
        "source" | "what" | "ambiguous" | "no_findings" => return None,
        other => panic!("unknown figure {other}"),
    })
}

#[test]
fn none_is_read_by_the_layout_of_another() {
    let (sandbox, names) = (
        Sandbox::new(),
        Vec::from_iter(cases().map(|it| fixture(&it.0))),
    );
    let last_fields = |paths: &[&str]| {
        let described = sandbox.botlog(&["formats"]).args(paths).json();
        let log = described["logs"].row("name", paths[paths.len() - 1]);
        [log["format"].clone(), log["fields"].clone()]
    };
    let alone = Vec::from_iter(names.iter().map(|it| last_fields(&[it])));
    for lead in ["logstash-grok.jsonl", "nginx-request-length.log"] {
        // As the largest of the files, it leads.
        sandbox.write("lead", fs::read(fixture(lead)).unwrap().repeat(100));
        for (name, alone) in names.iter().zip(&alone) {
            assert_eq!(&last_fields(&["lead", name]), alone, "{name} after {lead}");
        }
    }
}

#[test]
fn each_is_read_right_with_no_flags() {
    let sandbox = Sandbox::new();
    sandbox.dated_list("common-crawlers.json", "2026-09-21", &["66.249.66.0/27"]);
    for (name, expected) in cases() {
        let log = fixture(&name);
        let report = sandbox.botlog(&[&log, "--ranges", "ranges"]).report();
        let googlebots = hits(&sandbox, &[&log, "--bot", "Googlebot"]);
        assert_eq!(report["input"]["rejected"], 0, "{name}");
        for (key, value) in expected.as_object().unwrap() {
            if let Some(found) = figure(key, &report, &googlebots) {
                assert_eq!(found, *value, "{key} of {name}");
            }
        }
        assert!(report.findings("trap.").is_empty(), "{name}");
        if expected["ambiguous"] == true {
            assert_says(
                &report["notes"].to_string(),
                &["response size", "--field bytes="],
            );
        }
    }
}

#[test]
fn the_flags_that_pin_each_give_the_same_requests_and_settle_its_doubts() {
    let sandbox = Sandbox::new();
    for (name, _) in cases() {
        let log = fixture(&name);
        let described = sandbox.botlog(&["formats", &log]).json();
        let flags = described["logs"][0]["flags"].as_array().unwrap();
        let flags = Vec::from_iter(flags.iter().map(|flag| flag.as_str().unwrap()));
        assert!(!flags.is_empty(), "{name}");
        let all = |flags: &[&str]| {
            sandbox
                .botlog(&["hits", "--all", "--format", "csv", &log])
                .args(flags)
                .run()
                .exits(0)
        };
        let (pinned, free) = (all(&flags), all(&[]));
        assert_eq!(pinned.stdout, free.stdout, "{name} {flags:?}");
        assert!(
            !pinned.stderr.contains("was read as"),
            "{name}: {}",
            pinned.stderr
        );
    }
}

#[test]
fn a_failed_origin_is_a_server_error_with_status_0_in_a_history_too() {
    let (sandbox, log) = (Sandbox::new(), fixture("azure-front-door-timeout.jsonl"));
    sandbox
        .botlog(&["ingest", &log, "--store", "history"])
        .text();
    for source in [&[&*log][..], &["--store", "history"]] {
        let report = sandbox.botlog(source).report();
        assert_eq!(
            report["errors"]["by_bot"].row("bot", "Googlebot")["server_errors"],
            1
        );
        assert_eq!(report.bot("Googlebot")["status"]["0"], 1);
        for status in ["0", "5xx"] {
            let found = hits(&sandbox, &[source, &["--status", status]].concat());
            assert_eq!(found.column("status"), json!([0]), "{status}");
        }
        for command in [
            &["--full"][..],
            &["urls"],
            &["pages"],
            &["series", "--by", "status"],
        ] {
            let text = sandbox.botlog(command).args(source).text();
            assert!(!text.contains("1000"), "{command:?}: {text}");
        }
    }
}
