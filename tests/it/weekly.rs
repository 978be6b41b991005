//! One week against those before it.

use std::ops::Range;

use chrono::{Datelike, Utc};
use serde_json::{Value, json};

use crate::history::ingest;
use crate::support::{Line, Report, Sandbox, assert_has, assert_says, log};

const WEEK: i64 = 168;

/// `line` at half past each of these hours, counted from the Monday of 2026-W10.
fn hourly(hours: Range<i64>, line: impl Fn(i64) -> Line) -> String {
    log(hours.map(|hour| line(hour).at("2026-03-02T00:30:00Z").later(hour * 3600)))
}

fn steady(hours: Range<i64>) -> String {
    hourly(hours, |hour| Line::googlebot(format!("/page/{}", hour % 7)))
}

/// The report from the log alone, which must be the one from a store too.
#[track_caller]
fn weekly(text: &str, args: &[&str]) -> Value {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", text);
    let run = |store| {
        let botlog = sandbox.botlog(&["weekly", "access.log", "--ranges", "ranges"]);
        botlog.args(args).args(store).report()
    };
    let (alone, stored) = (run(&[]), run(&["--store", "store"]));
    for key in ["week", "bots", "budget"] {
        assert_eq!(alone[key], stored[key], "{key}");
    }
    for key in ["title", "state"] {
        assert_eq!(
            alone["findings"].column(key),
            stored["findings"].column(key)
        );
    }
    stored
}

#[test]
fn the_last_complete_week_is_compared_with_the_one_before_and_the_median() {
    let mut text = steady(0..6 * WEEK + 30);
    for (week, extra) in [(0, 168), (1, 10), (2, 20), (3, 100), (4, 32), (5, 132)] {
        text += &hourly(week * WEEK..week * WEEK + extra, |_| Line::googlebot("/"));
    }
    let report = weekly(&text, &[]);
    let expected = json!({"hits": 300, "previous_hits": 200, "median_hits": 194, "change_percent": 50, "median_change_percent": 55});
    assert_has(report.bot("Googlebot"), expected.clone());
    assert_has(&report["week"], expected);
    assert_has(
        &report["week"],
        json!({"name": "2026-W15", "compared_days": 7, "gaps": [], "changes": []}),
    );
    assert_eq!(
        weekly(&text, &["--week", "2026-W11"]).bot("Googlebot")["previous_hits"],
        336
    );
}

#[test]
fn weeks_are_cut_in_the_zone_with_daylight_saving() {
    let hours = (0..400).map(|hour| {
        Line::googlebot("/")
            .at("2026-10-11T12:30:00Z")
            .later(hour * 3600)
    });
    let report = weekly(&log(hours), &["--tz", "Europe/Berlin"]);
    let week = json!({"name": "2026-W43", "hits": 169, "previous_hits": 168, "gaps": [], "end": "2026-10-26T00:00:00+01:00"});
    assert_has(&report["week"], week);

    let edge = log([Line::googlebot("/").at("2026-03-01T19:30:00Z")]);
    for (zone, name) in [("UTC", "2026-W09"), ("Asia/Kolkata", "2026-W10")] {
        assert_eq!(weekly(&edge, &["--tz", zone])["week"]["name"], name);
    }
}

#[test]
fn bots_are_new_gone_surging_or_falling_with_the_cause() {
    let named = |name: &'static str, path: &'static str| move |_| Line::browser(path).agent(name);
    let text = steady(0..2 * WEEK)
        + &hourly(WEEK..2 * WEEK, |_| Line::googlebot("/news/today")).repeat(2)
        + &hourly(WEEK..WEEK + 20, |_| Line::gptbot("/docs/a"))
        + &hourly(0..30, named("SemrushBot/7", "/"))
        + &hourly(0..WEEK + 10, named("MJ12bot/1", "/blog/a"))
        + &hourly(WEEK - 2..WEEK + 8, named("DotBot/1", "/"));
    let report = weekly(&text, &[]);
    let expected = json!([
        {"bot": "Googlebot", "trend": "surging", "cause": "336 more hits under /news/"},
        {"bot": "MJ12bot", "trend": "falling", "cause": "158 fewer hits under /blog/"},
        {"bot": "SemrushBot", "trend": "gone", "cause": null},
        {"bot": "GPTBot", "trend": "new", "cause": "20 more hits under /docs/"},
    ]);
    assert_eq!(report["week"]["changes"], expected);
    assert_has(
        report.bot("SemrushBot"),
        json!({"hits": 0, "previous_hits": 30}),
    );
    assert_has(
        report.bot("DotBot"),
        json!({"hits": 8, "previous_hits": 2, "change_percent": null}),
    );
}

fn trapped(hours: Range<i64>) -> String {
    let session = |hour: i64, page: i64| {
        let id = fastrand::Rng::with_seed((hour * 9 + page) as u64).u128(..);
        Line::gptbot(format!("/shop/{page}?PHPSESSID={id:032x}"))
    };
    (0..4)
        .map(|page| hourly(hours.clone(), |hour| session(hour, page)))
        .collect()
}

#[test]
fn a_finding_is_new_then_continuing_then_resolved() {
    let text = steady(0..5 * WEEK) + &trapped(WEEK..3 * WEEK);
    let states = ["2026-W11", "2026-W12", "2026-W13", "2026-W14"].map(|week| {
        let report = weekly(&text, &["--week", week]);
        if week == "2026-W11" {
            let cause = report["week"]["changes"].row("bot", "GPTBot")["cause"].to_string();
            assert_says(&cause, &["672 more hits in the trap"]);
        }
        json!(
            report
                .findings("trap.")
                .first()
                .map(|finding| &finding["state"])
        )
    });
    assert_eq!(
        json!(states),
        json!(["new", "continuing", "resolved", null])
    );

    let sandbox = Sandbox::new();
    sandbox.write("access.log", text);
    let run = |week| {
        sandbox.botlog(&[
            "weekly",
            "access.log",
            "--store",
            "store",
            "--fail-on",
            "low",
            "--week",
            week,
        ])
    };
    assert_says(&run("2026-W13").text(), &["Resolved", "GPTBot is gone"]);
    let report = run("2026-W12")
        .args(&["--format", "json"])
        .run()
        .exits(1)
        .report();
    let command = shlex::split(report.findings("trap.")[0]["command"].as_str().unwrap()).unwrap();
    let command = Vec::from_iter(command[1..].iter().map(String::as_str));
    assert_eq!(sandbox.botlog(&command).text().lines().count(), 1 + 672);
}

#[test]
fn a_gap_is_no_drop_and_resolves_nothing() {
    let text = steady(0..WEEK + 24).repeat(3)
        + &steady(WEEK + 120..2 * WEEK).repeat(3)
        + &trapped(30..100);
    let report = weekly(&text, &[]);
    let gap =
        json!({"start": "2026-03-09T23:30:00Z", "end": "2026-03-14T00:30:00Z", "scope": null});
    assert_has(
        &report["week"],
        json!({"gaps": [gap], "compared_days": 3, "changes": [], "change_percent": 0}),
    );
    assert_says(&report.finding("log.gap")["title"].to_string(), &["4 days"]);
    assert!(report.findings("trap.").is_empty());

    let report = weekly(&(steady(0..WEEK) + &steady(2 * WEEK..3 * WEEK)), &[]);
    assert_has(
        report.bot("Googlebot"),
        json!({"previous_hits": null, "median_hits": 168}),
    );
    assert_eq!(report["week"]["changes"], json!([]));
}

#[test]
fn quiet_nights_are_no_gaps() {
    let days = (0..14).map(|day| steady(24 * day + 9..24 * day + 17));
    let report = weekly(&days.collect::<String>(), &[]);
    assert_has(
        &report["week"],
        json!({"name": "2026-W11", "gaps": [], "compared_days": 7}),
    );
}

#[test]
fn a_server_that_stops_logging_is_a_gap_of_that_server() {
    let sandbox = Sandbox::new();
    sandbox.write("one.log", steady(0..2 * WEEK));
    sandbox.write("two.log", hourly(0..WEEK + 5, |_| Line::gptbot("/")));
    ingest(&sandbox, &["one.log", "--source", "web1"]);
    ingest(&sandbox, &["two.log", "--source", "web2"]);
    let report = sandbox.botlog(&["weekly", "--store", "store"]).report();
    assert_eq!(report["week"]["gaps"].column("scope"), json!(["web2"]));
    assert_has(
        &report["week"],
        json!({"changes": [], "change_percent": null}),
    );
}

#[test]
fn data_that_has_stopped_arriving_is_a_finding() {
    let old = steady(0..2 * WEEK);
    assert_eq!(weekly(&old, &[]).finding("log.stale")["severity"], "high");
    assert!(
        weekly(&old, &["--week", "2026-W11"])
            .findings("log.")
            .is_empty()
    );

    let hours = (-3 * WEEK..2).map(|hour| Line::googlebot("/").recent().later(hour * 3600));
    let stray = Line::googlebot("/").at("2099-01-01T00:00:00Z");
    let report = weekly(&log(hours.chain([stray])), &[]);
    let last = (Utc::now() - chrono::TimeDelta::weeks(1)).iso_week();
    assert_eq!(
        report["week"]["name"],
        format!("{}-W{:02}", last.year(), last.week())
    );
    assert!(report.findings("log.").is_empty());
}

#[test]
fn a_bot_added_to_the_catalogue_is_not_new_traffic() {
    let sandbox = Sandbox::new();
    let browser = format!("{} Quill/1.0", crate::support::BROWSER);
    let week = |hours: Range<i64>| {
        let named = |agent: &str| hourly(hours.clone(), |_| Line::browser("/").agent(agent));
        steady(hours.clone()) + &named(&browser) + &named("ExampleFetch/1.0")
    };
    sandbox.write("access.log", week(0..WEEK));
    ingest(&sandbox, &["access.log"]);
    sandbox.write(
        "botlog.toml",
        "bots = [{ name = 'Quill' }, { name = 'Example', tokens = ['ExampleFetch'] }]",
    );
    sandbox.write("access.log", week(0..2 * WEEK));
    let report = sandbox
        .botlog(&["weekly", "access.log", "--store", "store"])
        .report();
    assert_has(
        report.bot("Example"),
        json!({"hits": 168, "previous_hits": 168}),
    );
    assert_eq!(
        report["week"]["changes"].column("trend"),
        json!(["newly-recognised"])
    );
    assert_has(&report["week"]["changes"][0], json!({"bot": "Quill"}));
}

#[test]
fn only_the_five_weeks_are_read_and_filters_do_not_thin_the_store() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "access.log",
        steady(0..6 * WEEK) + &hourly(0..6 * WEEK, |_| Line::gptbot("/")),
    );
    let output = sandbox
        .botlog(&[
            "weekly",
            "access.log",
            "--store",
            "store",
            "--bot",
            "GPTBot",
            "-o",
            "week.txt",
        ])
        .run();
    assert_eq!(
        (output.stdout.as_str(), output.stderr.lines().count()),
        ("", 1)
    );
    assert_says(&output.stderr, &["warning: No request has been logged for"]);
    assert_says(&sandbox.read("week.txt"), &["week 2026-W15"]);
    sandbox.write("store/hits/date=2026-03-08/00000.parquet", "not needed");
    let report = sandbox.botlog(&["weekly", "--store", "store"]).report();
    assert_has(
        report.bot("Googlebot"),
        json!({"hits": 168, "median_hits": 168}),
    );
}

#[test]
fn a_search_engine_that_leaves_and_a_bot_that_floods_need_attention() {
    let people = hourly(0..5 * WEEK, |_| Line::browser("/"));
    let flood = hourly(2 * WEEK..3 * WEEK, |_| Line::gptbot("/docs/a")).repeat(30);
    let text = people + &steady(0..2 * WEEK).repeat(3) + &steady(2 * WEEK..3 * WEEK) + &flood;
    let found = ["2026-W11", "2026-W12", "2026-W13", "2026-W14"].map(|week| {
        let report = weekly(&text, &["--week", week]);
        let findings = report["findings"].as_array().unwrap().iter();
        Vec::from_iter(findings.map(|it| json!([it["severity"], it["state"], it["title"]])))
    });
    let expected = json!([
        [],
        [
            [
                "medium",
                "new",
                "GPTBot surged to 5,040 hits, 97% of all bots'"
            ],
            ["medium", "new", "Googlebot crawled 67% less"]
        ],
        [["high", "new", "Googlebot has stopped coming"]],
        [["high", "continuing", "Googlebot has stopped coming"]],
    ]);
    assert_eq!(json!(found), expected);
}

#[test]
fn neither_a_quiet_site_nor_a_first_run_suggests_an_outage() {
    let times = (0..5 * WEEK)
        .step_by(7)
        .filter(|hour| !(700..730).contains(hour));
    let quiet: String = times.map(|hour| steady(hour..hour + 1)).collect();
    assert_eq!(
        weekly(&quiet, &["--week", "2026-W14"])["week"]["gaps"],
        json!([])
    );

    let first = weekly(&steady(24..WEEK + 5), &[]);
    assert_eq!(first.finding("log.gap")["severity"], "low");
    assert_says(
        &first.finding("log.gap")["title"].to_string(),
        &["starts on Tue 3 Mar"],
    );

    let sandbox = Sandbox::new();
    sandbox.write("access.log", quiet);
    let future = sandbox.botlog(&["weekly", "access.log", "--week", "2099-W01"]);
    assert_says(&future.error(), &["2099-W01 has not begun"]);
}

#[test]
fn a_stray_date_does_not_keep_a_bot_newly_recognised() {
    let sandbox = Sandbox::new();
    let stray = Line::googlebot("/").at("2099-01-01T00:00:00Z");
    sandbox.write("access.log", steady(0..WEEK) + &stray.times(1));
    ingest(&sandbox, &["access.log"]);
    sandbox.write("botlog.toml", "bots = [{ name = 'Quill' }]");
    let quill = hourly(3 * WEEK..4 * WEEK, |_| {
        Line::browser("/").agent("Quill/1.0")
    });
    sandbox.write("access.log", steady(WEEK..4 * WEEK) + &quill);
    let botlog = sandbox.botlog(&["weekly", "access.log", "--store", "store"]);
    let changes = &botlog.report()["week"]["changes"];
    assert_eq!(changes.row("bot", "Quill")["trend"], "new");
}
