//! `--json`, `--quiet`, `--color` and ages.

use serde_json::{Value, json};

use super::{crawl, sandbox, words};
use crate::servers::http::HttpServer;
use crate::support::{Line, Sandbox, assert_has, assert_says, ip_list};

#[test]
fn json_is_short_for_a_commands_json_form_on_either_side_of_its_name() {
    let sandbox = sandbox();
    sandbox.write("robots.txt", "User-agent: *\nDisallow: /shop\n");
    sandbox
        .botlog(&words("ingest access.log --store store"))
        .text();
    for (line, format) in [
        ("access.log", "json"),
        ("top access.log", "json"),
        ("who 203.0.113.9 access.log", "json"),
        ("weekly access.log --week 2026-W10", "json"),
        ("verify access.log", "json"),
        ("rules access.log --for nginx", "json"),
        ("ingest access.log --store store", "json"),
        ("prune --keep 1d --dry-run --store store", "json"),
        ("robots robots.txt --as GPTBot /", "json"),
        ("bots", "json"),
        ("explain", "json"),
        ("hits access.log", "jsonl"),
        ("urls access.log", "jsonl"),
    ] {
        let run = |line: String| sandbox.botlog(&words(&line)).text();
        let long = run(format!("{line} --format {format}"));
        assert!(long.starts_with(['{', '[']), "{line}: {long}");
        assert_eq!(run(format!("{line} --json")), long, "{line}");
        assert_eq!(
            run(format!("-q --color always --json {line}")),
            long,
            "{line}"
        );
    }
    let both = sandbox.botlog(&words("top access.log --json --format csv"));
    assert_says(&both.error(), &["--json", "--format"]);
}

#[test]
fn the_small_commands_have_json_too() {
    let (sandbox, server) = (sandbox(), HttpServer::start());
    sandbox.write("robots.txt", "User-agent: *\nDisallow: /shop\n");
    let robots = sandbox.botlog(&words("robots robots.txt --as GPTBot /shop --json"));
    let rows: Value = serde_json::from_str(&robots.run().exits(1).stdout).unwrap();
    assert_has(&rows[0], json!({"url": "/shop", "allowed": false}));

    let identify = sandbox
        .botlog(&["bots", "--identify"])
        .stdin("GPTBot/1.2\n");
    assert_has(
        &identify.json(),
        json!({"bot": "GPTBot", "purpose": "ai-training"}),
    );

    let url = server.serve("/list", ip_list("2026-01-01", &["198.51.100.0/28"]));
    let update = || sandbox.botlog(&["update", "--list-url", &format!("gptbot={url}")]);
    assert_has(
        &update().json()[0],
        json!({"list": "gptbot", "prefixes": 1, "error": null}),
    );
    assert_eq!(update().arg("-q").text(), "");

    sandbox
        .botlog(&words("ingest access.log --store store"))
        .text();
    let pruned = sandbox
        .botlog(&words("prune --keep 1d --store store"))
        .json();
    assert_eq!(
        pruned,
        json!([{"store": "store", "days": ["2026-03-02"], "dry_run": false}])
    );
}

#[test]
fn quiet_hides_warnings_and_notes_but_changes_no_result() {
    let sandbox = sandbox();
    sandbox.write("access.log", crawl() + "junk\n");
    for (line, code) in [
        ("access.log --fail-on low", 1),
        ("top access.log --top 1 --format csv", 0),
        ("hits access.log", 0),
        ("verify 203.0.113.9 --as PerplexityBot", 3),
    ] {
        let loud = sandbox.botlog(&words(line)).run().exits(code);
        assert_ne!(loud.stderr, "", "{line}");
        for quiet in [format!("-q {line}"), format!("{line} --quiet")] {
            let output = sandbox.botlog(&words(&quiet)).run().exits(code);
            assert_eq!([&*output.stdout, &output.stderr], [&loud.stdout, ""]);
        }
    }
    let ingest = sandbox.botlog(&words("ingest access.log --store store -q"));
    let output = ingest.run().exits(0);
    assert_eq!(output.stdout, "");
    assert_says(&output.stderr, &["warning: access.log:304"]);
    assert_eq!(
        sandbox
            .botlog(&words("prune --keep 1d --store store -q"))
            .text(),
        ""
    );
}

#[cfg(unix)]
#[test]
fn quiet_never_hides_why_a_run_failed() {
    let sandbox = sandbox();
    let missing = sandbox.botlog(&["-q", "absent.log"]).error();
    assert_says(&missing, &["cannot read absent.log"]);

    sandbox.write("logs/access.log", crawl());
    std::os::unix::fs::symlink("loop.log", sandbox.path("logs/loop.log")).unwrap();
    let partial = sandbox.botlog(&["-q", "logs"]).run().exits(2);
    assert_says(&partial.stderr, &["cannot read logs/loop.log"]);

    let server = HttpServer::start();
    let list = format!("gptbot={}", server.serve("/list", "no list"));
    let update = sandbox.botlog(&["update", "-q", "--list-url", &list]);
    assert_says(&update.run().exits(1).stderr, &["gptbot was not updated"]);
}

#[test]
fn the_colour_flag_outweighs_the_environment() {
    let sandbox = sandbox();
    for line in ["access.log", "top access.log", "explain spoofing", "--help"] {
        let is_coloured = |flag: &str, variable| {
            let botlog = sandbox.botlog(&words(flag)).args(&words(line));
            let botlog = botlog.env("NO_COLOR", "").env(variable, "1");
            botlog.text().contains("\x1b[")
        };
        assert!(is_coloured("--color always", "NO_COLOR"), "{line}");
        assert!(!is_coloured("--color=never", "CLICOLOR_FORCE"), "{line}");
        assert!(is_coloured("--color auto", "CLICOLOR_FORCE"), "{line}");
        assert!(!is_coloured("", "NO_COLOR"), "{line}");
    }
}

#[test]
fn an_age_may_be_in_minutes() {
    let hour_ago = Line::googlebot("/").recent();
    let log = hour_ago.times(2) + &hour_ago.later(59 * 60).times(1);
    for (age, requests) in [("30m", 1), ("30min", 1), ("1800s", 1), ("90m", 3)] {
        let report = Sandbox::new().report(&log, &["--since", age]);
        assert_eq!(report["input"]["requests"], requests, "{age}");
    }
}

#[test]
fn prune_takes_no_minutes_for_months() {
    let sandbox = sandbox();
    sandbox
        .botlog(&words("ingest access.log --store store"))
        .text();
    let stored = sandbox.contents();
    for (age, advice) in [
        ("6m", "for 6 months, write 183d"),
        ("1M", "for 1 month, write 31d"),
        ("12months", "write 366d"),
        ("6min", "days or weeks"),
        ("30s", "days or weeks"),
        ("6", "days or weeks"),
    ] {
        let prune = sandbox.botlog(&["prune", "--keep", age, "--store", "store"]);
        assert_says(&prune.error(), &[advice]);
    }
    assert_eq!(sandbox.contents(), stored);
}
