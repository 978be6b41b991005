//! botlog's own files in the folder of logs.

use std::fs;

use serde_json::json;

use super::{content, requests};
use crate::history::ingest;
use crate::support::{Line, Report, Sandbox, assert_has, assert_says, gzip, log, repository, zip};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let sample = fs::read_to_string(repository("samples/access.log")).unwrap();
    let lines = String::from_iter(sample.split_inclusive('\n').take(1500));
    sandbox.write("logs/access.log", lines);
    sandbox.write("draft.txt", "User-agent: *\nDisallow: /shop/\n");
    sandbox
}

#[test]
fn every_kind_of_output_is_known_by_its_content() {
    let sandbox = sandbox();
    let (rows, plain) = (&["csv", "jsonl"][..], &["text", "json"][..]);
    let pages = &["text", "json", "markdown", "html"][..];
    for (command, formats, kind) in [
        (&["hits"][..], rows, "export of hits"),
        (&["hits", "--visits"], &["csv"], "export of hits"),
        (&["urls"], rows, "export of URLs"),
        (&["verify"], plain, "list of verdicts"),
        (&[], pages, "report"),
        (&[], &["prometheus"], "metrics"),
        (&["weekly", "--week", "2026-W40"], pages, "report"),
        (&["rules", "--for", "robots"], plain, "rules"),
        (&["rules", "--for", "nginx"], &["text"], "rules"),
        (
            &["rules", "--for", "nginx", "--block", "GPTBot,CCBot"],
            &["text"],
            "rules",
        ),
        (&["rules", "--for", "apache"], &["text"], "rules"),
        (&["rules", "--for", "caddy"], &["text"], "rules"),
        (&["rules", "--for", "nftables"], &["text"], "rules"),
        (&["rules", "--try", "draft.txt"], &["text"], "rules"),
        (&["ingest", "--store", "store"], &["json"], "summary"),
    ] {
        for format in formats {
            let botlog = sandbox.botlog(command);
            let saved = botlog.args(&["logs/access.log", "--format", format]).text();
            sandbox.write("logs/saved", &saved);
            sandbox.write("logs/saved.1", gzip(&saved));
            let report = sandbox.botlog(&["logs", "--only", "bots"]).report();
            assert_eq!(report.line_counts(), [1500, 0, 0, 0]);
            let notes = ["saved", "saved.1"].map(|it| format!("{it} (botlog's own {kind}"));
            assert_says(&report["notes"].to_string(), &[&notes[0], &notes[1]]);
        }
    }
}

#[test]
fn exports_change_no_report_export_or_history() {
    let sandbox = sandbox();
    let before = content(sandbox.botlog(&["logs"]).report());
    let hits = sandbox.botlog(&["hits", "logs"]).text();
    for name in [
        "hits.csv",
        "hits.jsonl",
        "hits.parquet",
        "hits.log",
        "hits.csv",
    ] {
        let botlog = sandbox.botlog(&["hits", "logs", "-o"]);
        botlog.arg(format!("logs/{name}")).text();
    }
    assert_eq!(sandbox.read("logs/hits.csv"), hits);
    // As a spreadsheet saves it.
    let saved = format!("\u{feff}{}", hits.replace(',', ";").replace('\n', "\r\n"));
    sandbox.write("logs/edited.csv", saved);

    let mut after = content(sandbox.botlog(&["logs"]).report());
    let notes = std::mem::replace(&mut after["notes"], before["notes"].clone());
    assert_eq!(after, before);
    let expected = ["hits.csv (botlog's own export", "hits.log is an extract"];
    assert_says(&notes.to_string(), &expected);
    assert_says(&sandbox.botlog(&["urls", "logs"]).run().stderr, &expected);
    assert_has(&ingest(&sandbox, &["logs"]), json!({"added": 1500}));
}

#[test]
fn an_export_that_is_named_is_read_with_a_warning_if_it_may_repeat_the_logs() {
    let sandbox = sandbox();
    sandbox
        .botlog(&["hits", "logs", "-o", "logs/hits.csv"])
        .text();
    sandbox.botlog(&["logs", "-o", "logs/report.html"]).text();
    let rows = sandbox.read("logs/hits.csv").lines().count() - 1;
    assert_eq!(requests(&sandbox, &["logs/hits.csv"]), rows);
    assert_eq!(sandbox.botlog(&["logs/hits.csv"]).run().stderr, "");
    assert_eq!(
        requests(&sandbox, &["./logs", "logs/hits.csv"]),
        1500 + rows
    );

    // What a shell makes of `logs/*`.
    let all = ["logs/access.log", "logs/hits.csv", "logs/report.html"];
    let output = sandbox.botlog(&all).run().exits(0);
    assert_says(&output.stderr, &["logs/hits.csv is botlog's own export"]);
    assert_says(&output.stdout, &["logs/report.html (botlog's own report)"]);
    assert_says(
        &sandbox.botlog(&["logs/report.html"]).error(),
        &["no access log", "botlog's own report"],
    );
}

#[test]
fn an_archive_that_holds_only_exports_is_read() {
    let (sandbox, log) = (Sandbox::new(), Line::googlebot("/").times(3));
    sandbox.write("access.log", &log);
    let export = sandbox.botlog(&["hits", "access.log"]).text();
    let (export, log) = (
        ("hits.csv", export.as_bytes()),
        ("access.log", log.as_bytes()),
    );
    for members in [&[export][..], &[export, log]] {
        sandbox.write("sent.zip", zip(members));
        assert_eq!(requests(&sandbox, &["sent.zip"]), 3);
    }
}

#[test]
fn a_user_agent_cannot_make_a_log_pass_for_botlogs_output() {
    let agent = "x 1 requests · 2 B · y";
    let record = json!({"time": "2026-03-02T10:00:00Z", "ip": "192.0.2.1", "url": "/", "status": 200, "ua": agent});
    for text in [
        Line::browser("/").agent(agent).times(3),
        format!("{record}\n").repeat(3),
    ] {
        assert_eq!(Sandbox::new().report(text, &[])["input"]["requests"], 3);
    }
}

#[test]
fn a_text_report_that_counts_undeclared_bots_is_known_too() {
    let sandbox = sandbox();
    let probes = (0..300).map(|n| Line::browser(format!("/{n}/.env")).status(404).later(n));
    sandbox.write("probes.log", log(probes));
    let saved = sandbox.botlog(&["probes.log"]).text();
    assert_says(&saved, &["declared or not"]);
    sandbox.write("logs/saved", saved);
    let report = sandbox.botlog(&["logs", "--only", "bots"]).report();
    assert_says(
        &report["notes"].to_string(),
        &["saved (botlog's own report"],
    );
}
