//! `errors.newly-broken`.

use super::*;

/// Googlebot fetches each of 48 products once a day. `status` is given the product and the hour.
fn shop(days: i64, status: impl Fn(i64, i64) -> u16) -> impl Iterator<Item = Line> {
    let hit = move |n: i64| {
        let product = Line::googlebot(format!("/shop/{}", n % 48)).later(n * HOUR / 2);
        product.status(status(n % 48, n / 2))
    };
    crawl(days).chain((0..48 * days).map(hit))
}

#[test]
fn pages_that_broke_together_are_one_finding_with_the_time_it_began() {
    for (status, included) in [
        (404, "errors.broken:/shop/_"),
        (500, "errors.incident:20260308T1000Z"),
    ] {
        let site = Site::of(shop(9, |_, hour| if hour < 6 * 24 { 200 } else { status }));
        let report = site.report();
        assert_eq!(
            report["findings"].column("kind"),
            json!(["errors.newly-broken"])
        );
        let finding = &report["findings"][0];
        let expected = json!({
            "id": "errors.newly-broken:/shop/_", "severity": "high", "hits": 144,
            "first": "2026-03-08T10:00:00Z", "ongoing": true, "includes": [included],
        });
        assert_has(finding, expected);
        assert_says(
            &text(finding),
            &["48 pages that worked", "last worked on 8 Mar 2026 09:30"],
        );
        assert_eq!(site.listed(included), 144);
    }
}

#[test]
fn a_part_of_a_folder_may_break() {
    let report = Site::of(shop(
        9,
        |n, hour| if n % 6 == 0 && hour > 120 { 404 } else { 200 },
    ))
    .report();
    assert_has(
        report.finding("errors.newly-broken"),
        json!({"severity": "medium"}),
    );
}

#[test]
fn the_home_page_alone_is_enough() {
    let home = |n| {
        Line::googlebot("/")
            .later(n * HOUR)
            .status(if n < 40 { 200 } else { 404 })
    };
    let report = Site::of(crawl(2).chain((0..48).map(home))).report();
    assert_has(
        report.finding("errors.newly-broken"),
        json!({"severity": "high", "examples": ["/"]}),
    );
}

#[test]
fn pages_that_sell_out_one_by_one_were_mended_or_are_gone_on_purpose_are_no_breakage() {
    let cases: [fn(i64, i64) -> u16; 4] = [
        |n, hour| if hour > 15 * n + 24 { 404 } else { 200 },
        |_, hour| if (100..160).contains(&hour) { 404 } else { 200 },
        |_, hour| if (700..706).contains(&hour) { 503 } else { 200 },
        |_, hour| if hour > 500 { 410 } else { 200 },
    ];
    for status in cases {
        let report = Site::of(shop(30, status)).report();
        assert_eq!(report.findings("errors.newly-broken"), [] as [&Value; 0]);
    }
}

#[test]
fn turning_one_bot_away_breaks_nothing() {
    let blocked = (0..48).map(|n| {
        Line::gptbot(format!("/shop/{n}"))
            .later(3 * DAY + 60 * n)
            .status(404)
    });
    assert_eq!(kinds(shop(3, |_, _| 200).chain(blocked)), json!([]));
}

#[test]
fn the_weekly_report_knows_what_worked_in_the_week_before() {
    // The log starts on a Monday at 10:00.
    for (hour, state) in [(2 * 168 - 10, "new"), (2 * 168 - 60, "continuing")] {
        let site = Site::of(shop(22, |_, now| if now < hour { 200 } else { 404 }));
        let report = site
            .0
            .botlog(&[
                "weekly",
                "access.log",
                "--ranges",
                "ranges",
                "--week",
                "2026-W12",
            ])
            .report();
        assert_eq!(
            report["findings"].column("kind"),
            json!(["errors.newly-broken"])
        );
        let finding = &report["findings"][0];
        assert_eq!(finding["state"], state);
        let command = Vec::from_iter(finding["command"].as_str().unwrap().split(' ').skip(1));
        let listed = site.0.botlog(&command).args(&["--format", "jsonl"]).text();
        assert_eq!(finding["hits"], listed.lines().count());
    }
}
