//! Findings about errors, and the quiet that a healthy site deserves.

use serde_json::{Value, json};

use crate::support::{IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, log};

/// A day on which Googlebot fetches a page a minute; `change` may alter each request.
fn day(change: impl Fn(i64, Line) -> Line) -> String {
    let section = |minute: i64| ["product", "blog", "help"][minute as usize % 3];
    let line = |minute| {
        Line::googlebot(format!("/{}/page-{}", section(minute), minute % 90))
            .at("2026-03-02T00:00:00Z")
            .later(60 * minute)
    };
    log((0..1440).map(|minute| change(minute, line(minute))))
}

/// The report, once each finding's command has been seen to give as many rows as the finding counts.
fn diagnose(log: &str) -> Value {
    let sandbox = Sandbox::with_ranges();
    let report = sandbox.report(log, &[]);
    for finding in report["findings"].as_array().unwrap() {
        let words = shlex::split(finding["command"].as_str().unwrap()).unwrap();
        let words: Vec<_> = words[1..].iter().map(String::as_str).collect();
        let rows = Sandbox::botlog(&sandbox, &words).text().lines().count() - 1;
        assert_eq!(json!(rows), finding["hits"], "{finding}");
    }
    report
}

fn kinds(report: &Value) -> Value {
    report["findings"].column("kind")
}

#[test]
fn stray_errors_need_no_attention() {
    let stray = |minute, line: Line| match minute % 200 {
        7 => line.status(500),
        50 => line.status(404),
        90 => line.status(403),
        100..=110 => line.status(301),
        120..=190 => line.status(304),
        _ => line,
    };
    assert_eq!(kinds(&diagnose(&day(stray))), json!([]));
    assert_says(
        &Sandbox::with_ranges().analyse(day(stray), &[]).text(),
        &["Nothing needs attention"],
    );
}

#[test]
fn an_outage_is_one_incident_with_its_time_and_place() {
    let down = |minute| (120..=210).contains(&minute) && minute % 3 == 0;
    let robots = Line::googlebot("/robots.txt")
        .at("2026-03-02T02:30:00Z")
        .status(503);
    let report = diagnose(
        &(day(|minute, line| if down(minute) { line.status(503) } else { line })
            + &robots.times(1)),
    );
    assert_eq!(
        report["findings"].column("id"),
        json!(["errors.incident:20260302T0200Z"])
    );
    let incident = json!({"start": "2026-03-02T02:00:00Z", "end": "2026-03-02T03:30:00Z", "hits": 32, "pattern": "/product/*", "pattern_hits": 31});
    assert_has(&report["errors"]["incidents"][0], incident);
}

#[test]
fn steady_failures_are_one_finding_and_no_incident() {
    let report = diagnose(&day(|minute, line| {
        if minute % 17 == 0 {
            line.status(429)
        } else {
            line
        }
    }));
    assert_eq!(kinds(&report), json!(["errors.failing"]));
    assert_eq!(report["errors"]["incidents"], json!([]));
    assert_says(
        &report["findings"][0].to_string(),
        &["85 rate-limit answers"],
    );
}

#[test]
fn errors_to_impostors_and_training_bots_are_no_incident() {
    let limited = log((0..100).map(|n| Line::gptbot("/").later(n).status(429)));
    let refused = Line::googlebot("/")
        .address(IMPOSTOR)
        .status(403)
        .times(300);
    assert_eq!(
        kinds(&diagnose(&(day(|_, line| line) + &limited + &refused))),
        json!(["spoofing"])
    );
}

#[test]
fn a_blocked_verified_crawler_is_a_finding() {
    for status in [401, 403, 444] {
        let report = diagnose(&day(|minute, line| {
            if minute % 3 == 1 {
                line.status(status)
            } else {
                line
            }
        }));
        assert_has(
            report.finding("errors.blocked"),
            json!({"severity": "high", "hits": 480, "bots": ["Googlebot"]}),
        );
        assert_says(&report["findings"].to_string(), &["100% in /blog/"]);
    }
}

#[test]
fn broken_pages_rank_by_crawlers_and_visits_with_probes_apart() {
    let old = log((0..40).map(|n| Line::googlebot(format!("/old/{n}")).status(404)));
    let visited = Line::browser("/sale/boots?x=1")
        .referrer("https://www.google.de/")
        .status(404)
        .times(10);
    let probes = Line::googlebot("/.env").status(404).times(50)
        + &Line::browser("/x").agent("zgrab/0.x").status(404).times(70);
    let icons = Line::googlebot("/favicon.ico").status(404).times(60);
    let report = diagnose(&[day(|_, line| line), old, visited, probes, icons].concat());
    assert_eq!(
        report["errors"]["broken"].column("pattern"),
        json!(["/sale/*", "/old/*"])
    );
    assert_has(
        &report["errors"]["broken"][1],
        json!({"urls": 40, "hits": 40, "visits": 0}),
    );
    assert_eq!(report["errors"]["probes"], 120);
    assert_eq!(
        report["findings"].column("severity"),
        json!(["medium", "low"])
    );
}

#[test]
fn robots_txt_is_judged_per_host() {
    let fetches = |host, status| {
        log((0..4).map(|hour| {
            Line::googlebot("/robots.txt")
                .host(host)
                .later(3600 * hour)
                .status(status)
        }))
    };
    let hosts = [
        ("down.example", 503),
        ("closed.example", 403),
        ("none.example", 404),
        ("fine.example", 200),
    ];
    let report = diagnose(&hosts.map(|(host, status)| fetches(host, status)).concat());
    assert_eq!(
        report["findings"].column("id"),
        json!([
            "robots.unreachable@down.example",
            "robots.refused@closed.example"
        ])
    );
    assert_has(
        report["errors"]["robots_txt"].row("host", "none.example"),
        json!({"hits": 4, "last_status": 404}),
    );
}

#[test]
fn redirects_are_a_low_finding_on_a_small_site_and_none_on_a_retired_host() {
    let report = diagnose(&day(|minute, line| {
        if minute % 3 == 0 {
            line.status(301)
        } else {
            line
        }
    }));
    assert_has(
        report.finding("waste.redirects"),
        json!({"severity": "low", "hits": 480}),
    );
    assert_has(
        &report["errors"]["redirects"][0],
        json!({"requests": 1440, "section": "/product/"}),
    );
    assert_eq!(
        kinds(&diagnose(&day(|_, line| line.status(301)))),
        json!([])
    );
}

#[test]
fn a_slow_section_is_named() {
    let report = diagnose(&day(|minute, line| {
        line.millis(if minute % 3 == 2 { 2500 } else { 80 })
    }));
    assert_eq!(kinds(&report), json!(["errors.slow"]));
    assert_eq!(
        report["errors"]["slow"],
        json!([{"host": null, "section": "/help/", "hits": 480, "response_time": {"median_ms": 2500.0, "p95_ms": 2500.0}}])
    );
}

#[test]
fn fail_on_sets_the_exit_code_whatever_is_shown() {
    let slow = day(|_, line| line.millis(2500));
    for (severity, code) in [("high", 0), ("medium", 1), ("low", 1)] {
        Sandbox::with_ranges()
            .analyse(&slow, &["--fail-on", severity, "--only", "bots"])
            .run()
            .exits(code);
    }
}

#[test]
fn the_ledger_sets_fetches_against_visits() {
    let asked = Line::gptbot("/guide")
        .address("198.51.100.17")
        .agent("ChatGPT-User/1.0");
    let lines = [
        Line::gptbot("/a").times(27),
        Line::gptbot("/a").address(IMPOSTOR).times(5),
        asked.times(3),
        Line::browser("/guide")
            .referrer("https://chatgpt.com/")
            .status(301)
            .times(1),
        Line::browser("/guide/")
            .referrer("https://chatgpt.com/")
            .times(1),
        Line::browser("/guide/?utm_source=chatgpt.com").times(2),
        Line::browser("/logo.png")
            .referrer("https://chatgpt.com/")
            .times(9),
        Line::browser("/")
            .referrer("https://www.perplexity.ai/search")
            .times(4),
        Line::browser("/")
            .referrer("https://www.google.com/")
            .times(6),
    ];
    let report = diagnose(&lines.concat());
    assert_eq!(
        report["ai"].column("operator"),
        json!(["OpenAI", "Perplexity"])
    );
    let openai = json!({
        "training": 27, "search": 0, "user_triggered": 3, "bytes": 3000, "visits": 3, "crawl_to_refer": 10.0,
        "fetched_pages": [{"host": null, "url": "/guide", "hits": 3}],
        "landing_pages": [{"host": null, "url": "/guide/", "hits": 3}],
    });
    assert_has(&report["ai"][0], openai);
    assert_says(
        &Sandbox::with_ranges()
            .analyse(lines.concat(), &["--only", "ai"])
            .text(),
        &["not a citation"],
    );
}

#[test]
fn a_failing_robots_txt_does_not_hide_failing_pages() {
    for (period, kind) in [(20, "errors.incident"), (45, "errors.failing")] {
        let lines = (0..50 * period).map(|step| {
            let line = match step % period {
                0 => Line::googlebot(format!("/page/{step}")).status(500),
                7 | 14 => Line::googlebot("/robots.txt").status(503),
                _ => Line::googlebot(format!("/page/{step}")),
            };
            line.later(step * 600)
        });
        let report = Sandbox::with_ranges().analyse(log(lines), &[]).report();
        assert_eq!(report.finding("robots.unreachable")["hits"], 100);
        assert_eq!(report.finding(kind)["hits"], 150);
    }
}
