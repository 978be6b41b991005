//! `botlog compare`. The logs begin on Monday 2 March 2026, and the change is on the 12th.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::{Botlog, IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, log};

const AT: [&str; 2] = ["--at", "2026-03-12"];
const BEFORE: Range<i64> = 0..10;
const AFTER: Range<i64> = 10..15;

/// `per_day` lines on each of these days, spread over it. `line` is given a running number.
fn daily(days: Range<i64>, per_day: i64, line: impl Fn(i64) -> Line) -> String {
    let at = |n| {
        line(n)
            .at("2026-03-02T00:00:00Z")
            .later(n * 86_400 / per_day)
    };
    log((days.start * per_day..days.end * per_day).map(at))
}

/// Googlebot's 48 requests a day.
fn steady(days: Range<i64>) -> String {
    daily(days, 48, |n| Line::googlebot(format!("/blog/{}", n % 20)))
}

fn compare<'a>(sandbox: &'a Sandbox, parts: &[String], args: &[&str]) -> Botlog<'a> {
    sandbox.write("access.log", parts.concat());
    sandbox
        .botlog(&["compare", "access.log", "--ranges", "ranges"])
        .args(args)
}

#[track_caller]
fn compared(parts: &[String], args: &[&str]) -> Value {
    compare(&Sandbox::with_ranges(), parts, args).json()
}

#[test]
fn periods_of_unequal_length_are_compared_by_the_day() {
    let docs = |n| Line::gptbot(format!("/docs/{n}"));
    let result = compared(
        &[
            steady(0..15),
            daily(BEFORE, 20, docs),
            daily(AFTER, 60, docs),
        ],
        &AT,
    );
    assert_has(
        &result["before"],
        json!({"start": "2026-03-02T00:00:00Z", "days": 10.0, "requests": 680}),
    );
    assert_has(
        &result["after"],
        json!({"end": "2026-03-17T00:00:00Z", "days": 5.0, "requests": 540}),
    );
    assert_has(
        result.bot("Googlebot"),
        json!({"before": 480, "after": 240, "change_percent": 0, "trend": null}),
    );
    let tripled = json!({"before_per_day": 20.0, "after_per_day": 60.0, "change_percent": 200});
    assert_has(result.bot("GPTBot"), tripled.clone());
    assert_has(result["sections"].row("name", "/docs/"), tripled);
    assert_has(
        result["statuses"].row("name", "200"),
        json!({"before_per_day": 68.0, "after_per_day": 108.0}),
    );
}

#[test]
fn days_that_the_log_lacks_do_not_lower_the_rate() {
    let result = compared(&[steady(0..3), steady(7..15)], &AT);
    assert_eq!(result["before"]["days"], 6.0);
    assert_has(
        &result["before"]["gaps"][0],
        json!({"start": "2026-03-05T00:00:00Z", "end": "2026-03-09T00:00:00Z"}),
    );
    assert_eq!(result.bot("Googlebot")["change_percent"], 0);
}

#[test]
fn small_counts_give_no_percentage() {
    let result = compared(
        &[
            steady(0..15),
            daily(0..2, 1, |_| Line::gptbot("/")),
            daily(AFTER, 1, |_| Line::gptbot("/")),
        ],
        &AT,
    );
    assert_has(
        result.bot("GPTBot"),
        json!({"before": 2, "after": 5, "change_percent": null}),
    );
}

fn trap(days: Range<i64>) -> String {
    daily(days, 200, |n| {
        Line::gptbot(format!(
            "/shop?color={}&size={}&brand={}&sort={}",
            n % 7,
            n % 11,
            n % 13,
            n % 5
        ))
    })
}

fn impostors(days: Range<i64>) -> String {
    daily(days, 40, |_| Line::googlebot("/").address(IMPOSTOR))
}

#[test]
fn findings_are_new_continuing_or_resolved() {
    let outage = daily(12..13, 200, |n| {
        Line::googlebot(format!("/news/{n}")).status(500)
    });
    let parts = [steady(0..15), trap(BEFORE), impostors(0..15), outage];
    let result = compared(&parts, &AT);
    assert_has(
        result.finding("trap.facets"),
        json!({"state": "resolved", "before": 2000, "after": 0}),
    );
    assert_has(
        result.finding("spoofing"),
        json!({"state": "continuing", "before": 400, "after": 200}),
    );
    assert_has(
        result.findings("errors.")[0],
        json!({"state": "new", "before": 0, "after": 200}),
    );
    assert_has(
        &result["traps"][0],
        json!({"before_per_day": 200.0, "after_per_day": 0.0, "change_percent": -100}),
    );

    let sandbox = Sandbox::with_ranges();
    compare(&sandbox, &parts, &AT)
        .args(&["--fail-on", "low"])
        .run()
        .exits(1);
    compare(&sandbox, &parts[..2], &AT)
        .args(&["--fail-on", "low"])
        .run()
        .exits(0);
}

#[test]
fn a_fault_that_goes_on_is_not_resolved_by_a_short_period() {
    let result = compared(
        &[steady(0..11), trap(0..11)],
        &["--before", "..2026-03-11", "--after", "2026-03-12T22:00.."],
    );
    assert_eq!(result.finding("trap.facets")["state"], "continuing");
    assert_says(&result["notes"].to_string(), &["shorter than a day"]);
}

#[test]
fn a_migration_lists_the_redirects_still_to_mend() {
    let old = |n: i64| Line::googlebot(format!("/item/{}", n % 20));
    let now = |n: i64| old(n).status([404, 302, 410].get(n as usize % 20).copied().unwrap_or(301));
    let new = |n: i64| Line::googlebot(format!("/product/p-{}", n % 15));
    let lost = Line::browser("/item/0")
        .referrer("https://www.google.com/")
        .status(404)
        .at("2026-03-13T08:00:00Z");
    let parts = [
        steady(0..15),
        daily(BEFORE, 20, old),
        daily(AFTER, 20, now),
        daily(AFTER, 30, new),
        lost.times(1),
    ];
    let named = [&AT[..], &["--old", "/item/", "--new", "/product/"]].concat();
    for args in [&AT[..], &named] {
        let migration = compared(&parts, args)["migration"].take();
        assert_eq!(
            [&migration["old"]["urls"], &migration["new"]["urls"]],
            [20, 15]
        );
        assert_has(
            &migration["new"]["search_hits"],
            json!({"before": 0, "after_per_day": 30.0}),
        );
        assert_has(
            migration["answers"].row("answer", "permanent-redirect"),
            json!({"urls": 17, "requests": 85}),
        );
        assert_eq!(
            migration["to_mend"].column("url"),
            json!(["/item/0", "/item/1"])
        );
        assert_eq!(
            migration["to_mend"].column("answer"),
            json!(["not-found", "temporary-redirect"])
        );
    }
}

#[test]
fn a_redirect_to_https_beside_the_page_is_no_migration() {
    let hops = daily(0..15, 48, |n| {
        Line::bingbot(format!("/blog/{}", n % 20)).status(301)
    });
    assert_eq!(
        compared(&[steady(0..15), hops], &AT)["migration"],
        json!(null)
    );
}

#[test]
fn a_block_shows_attempts_served_and_refused() {
    let leaky = |n| Line::gptbot("/a").status(if n % 10 == 0 { 200 } else { 403 });
    let scraper = |status| {
        move |_| {
            Line::browser("/")
                .agent("curl/8")
                .address("198.18.0.7")
                .status(status)
        }
    };
    let parts = [
        steady(0..15),
        daily(BEFORE, 50, |_| Line::gptbot("/a")),
        daily(AFTER, 20, leaky),
        daily(AFTER, 3, |_| Line::gptbot("/robots.txt")),
        daily(BEFORE, 2, scraper(200)),
        daily(AFTER, 1, scraper(444)),
    ];
    let result = compared(
        &parts,
        &[&AT[..], &["--block-address", "198.18.0.0/24"]].concat(),
    );
    let figures = |name| {
        let block = result["blocks"].row("name", name);
        json!(
            ["attempts", "served", "refused"].map(|it| [&block[it]["before"], &block[it]["after"]])
        )
    };
    assert_eq!(figures("GPTBot"), json!([[500, 100], [500, 10], [0, 90]]));
    assert_eq!(figures("198.18.0.0/24"), json!([[20, 5], [20, 0], [0, 5]]));
}

#[test]
fn a_store_and_a_pipe_give_what_the_file_gives() {
    let (sandbox, parts) = (Sandbox::with_ranges(), [steady(0..15), trap(BEFORE)]);
    let figures = |result: Value| {
        json!(["before", "after", "bots", "statuses", "sections", "traps"].map(|it| &result[it]))
    };
    let expected = figures(compare(&sandbox, &parts, &AT).json());
    sandbox
        .botlog(&[
            "ingest",
            "access.log",
            "--store",
            "history",
            "--ranges",
            "ranges",
        ])
        .text();
    assert_eq!(
        figures(
            sandbox
                .botlog(&["compare", "--store", "history"])
                .args(&AT)
                .json()
        ),
        expected
    );
    let piped = sandbox
        .botlog(&["compare", "-", "--ranges", "ranges"])
        .stdin(parts.concat());
    assert_eq!(figures(piped.args(&AT).json()), expected);
}

#[test]
fn every_format_has_the_rates_and_keeps_a_url_as_text() {
    let odd = daily(0..15, 60, |n| Line::gptbot(format!("/<b>x/{n}")));
    let (sandbox, parts) = (Sandbox::with_ranges(), [steady(0..15), odd]);
    for format in ["text", "markdown", "html", "csv", "jsonl"] {
        let output = compare(&sandbox, &parts, &AT)
            .args(&["--format", format])
            .text();
        assert_says(&output, &["Googlebot", "48", "/blog/"]);
        assert!(format != "html" || !output.contains("<b>x"));
    }
}

#[test]
fn periods_that_cannot_be_compared_are_refused() {
    let (sandbox, parts) = (Sandbox::with_ranges(), [steady(0..15)]);
    for (args, cause) in [
        (
            &["--at", "2026-05-01"][..],
            "none of the later period; the log runs from 2 Mar 2026",
        ),
        (
            &[
                "--before",
                "2026-03-02..2026-03-10",
                "--after",
                "2026-03-08..",
            ],
            "overlap",
        ),
        (&["--before", "2026-03-02", "--after", "x..y"], "--after"),
        (&["--at", "2026-03-12", "--block", "GPTBoot"], "GPTBot"),
        (&["--at", "2026-03-16T23:45"], "none of the later period"),
        (&[], "--at"),
    ] {
        assert_says(&compare(&sandbox, &parts, args).error(), &[cause]);
    }
}

#[test]
fn a_fault_whose_requests_only_fall_is_not_resolved_and_one_that_was_there_is_not_new() {
    let missing = |days, per_day| {
        daily(days, per_day, |n| {
            Line::googlebot(format!("/old/{}", n % 40)).status(404)
        })
    };
    let state = |before, after| {
        let result = compared(
            &[
                steady(0..15),
                missing(BEFORE, before),
                missing(AFTER, after),
            ],
            &AT,
        );
        result.finding("errors.broken")["state"].clone()
    };
    assert_eq!(
        [state(4, 0), state(4, 1), state(0, 20)],
        ["resolved", "continuing", "new"]
    );
    let steady_impostor = [
        steady(0..15),
        daily(0..15, 1, |_| Line::googlebot("/").address(IMPOSTOR)),
    ];
    assert_eq!(
        compared(&steady_impostor, &AT).finding("spoofing")["state"],
        "continuing"
    );
}

#[test]
fn files_that_went_and_pages_that_come_and_go_are_no_migration() {
    let detour = Line::googlebot("/blog/3")
        .status(302)
        .at("2026-03-16T23:59:00Z")
        .times(1);
    let file = |status| move |_| Line::googlebot("/news/feed-2.pdf").status(status);
    let parts = [
        steady(0..15),
        detour,
        daily(BEFORE, 2, file(200)),
        daily(AFTER, 2, file(404)),
    ];
    assert_eq!(compared(&parts, &AT)["migration"], json!(null));
}

#[test]
fn refused_probes_under_a_bots_name_are_no_block() {
    let probes = daily(AFTER, 30, |_| {
        Line::browser("/.env").agent("curl/8").status(403)
    });
    let pages = daily(0..15, 2, |_| Line::browser("/").agent("curl/8"));
    assert_eq!(
        compared(&[steady(0..15), pages, probes], &AT)["blocks"],
        json!([])
    );
}

#[test]
fn new_urls_that_fail_are_to_mend_and_a_breakage_alone_is_no_migration() {
    let old = |status| move |n: i64| Line::googlebot(format!("/item/{}", n % 20)).status(status);
    let new = |n: i64| {
        Line::googlebot(format!("/product/p-{}", n % 20)).status(if n % 20 < 5 { 404 } else { 200 })
    };
    let moved = [
        steady(0..15),
        daily(BEFORE, 20, old(200)),
        daily(AFTER, 20, old(301)),
        daily(AFTER, 20, new),
    ];
    let migration = compared(&moved, &AT)["migration"].take();
    assert_has(&migration["new"], json!({"urls": 20, "failing": 5}));
    assert_eq!(migration["to_mend"].column("new"), json!(vec![true; 5]));
    let broken = compared(
        &[
            steady(0..15),
            daily(BEFORE, 20, old(200)),
            daily(AFTER, 20, old(404)),
        ],
        &AT,
    );
    assert_eq!(broken["migration"], json!(null));
    assert_eq!(broken.finding("errors.newly-broken")["state"], "new");
}

#[test]
fn a_redirected_visitor_counts_once() {
    let visit = |n: i64| {
        Line::browser("/new")
            .address(format!("198.18.{}.7", n % 250))
            .referrer("https://www.google.com/")
    };
    let redirects = daily(AFTER, 24, |n| visit(n).target("/old").status(301));
    let result = compared(&[steady(0..15), daily(0..15, 24, visit), redirects], &AT);
    assert_eq!(result["totals"].row("name", "visits")["change_percent"], 0);
    assert_eq!(
        result["statuses"].row("name", "301")["visits"]["after"],
        120
    );
}

#[test]
fn a_secret_that_is_taken_away_is_resolved_although_scanners_go_on() {
    let scanner = |target: String| Line::browser(target).address("203.0.113.66");
    let probes = daily(0..15, 20, |n| {
        scanner(format!("/{}.sql", char::from(b'a' + (n % 20) as u8))).status(404)
    });
    let secret = |days, status| {
        daily(days, 1, |_| {
            scanner("/.env".into()).status(status).bytes(400)
        })
    };
    let parts = [
        steady(0..20),
        probes,
        secret(BEFORE, 200),
        secret(AFTER, 404),
    ];
    let result = compared(&parts, &AT);
    assert_eq!(
        result["findings"].row("kind", "automated.scanner")["state"],
        "resolved"
    );
}
