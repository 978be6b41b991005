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

#[test]
fn a_pattern_may_break_though_no_page_of_it_is_fetched_twice() {
    let once = |status: fn(i64) -> u16| {
        let pages = (0..200).map(|n| {
            Line::googlebot(format!("/shop/{n}"))
                .later(n * HOUR / 2)
                .status(status(n))
        });
        Site::of(crawl(4).chain(pages)).report()
    };
    let report = once(|n| if n < 120 { 200 } else { 404 });
    let finding = report.finding("errors.newly-broken");
    assert_has(
        finding,
        json!({"severity": "high", "hits": 80, "first": "2026-03-04T22:00:00Z"}),
    );
    assert_says(&text(finding), &["80 pages of a kind that worked"]);
    let always = once(|n| if n % 2 == 0 && n < 150 { 200 } else { 404 });
    assert!(always.findings("errors.newly-broken").is_empty());
}

#[test]
fn one_page_is_enough_if_it_is_fetched_often() {
    let page = |n| {
        Line::googlebot("/prices")
            .later(n * HOUR)
            .status(if n < 30 { 200 } else { 404 })
    };
    let report = Site::of(crawl(2).chain((0..48).map(page))).report();
    assert_has(
        report.finding("errors.newly-broken"),
        json!({"severity": "medium", "examples": ["/prices"]}),
    );
}

#[test]
fn a_few_removed_pages_that_are_hardly_asked_for_are_of_low_severity() {
    let report = Site::of(shop(
        7,
        |n, hour| if n % 8 == 7 && hour >= 144 { 404 } else { 200 },
    ))
    .report();
    assert_eq!(report.finding("errors.newly-broken")["severity"], "low");
}

#[test]
fn a_site_that_stays_down_is_one_finding() {
    let files = (0..400).map(|n| {
        Line::googlebot(format!("/img/{n}.png"))
            .later(6 * DAY + 600 * n)
            .status(500)
    });
    let lines = shop(9, |_, hour| if hour < 6 * 24 { 200 } else { 500 });
    assert_eq!(kinds(lines.chain(files)), json!(["errors.newly-broken"]));
}

#[test]
fn a_breakage_that_only_phones_meet_says_so() {
    let phone = "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)";
    let evidence = |agent: Option<&str>| {
        let product = |n: i64| {
            let line = Line::googlebot(format!("/shop/{}", n % 48)).later(n * HOUR / 2);
            let line = line.status(if n < 96 { 200 } else { 404 });
            agent.map_or(line.clone(), |it| line.agent(it))
        };
        text(
            Site::of(crawl(4).chain((0..192).map(product)))
                .report()
                .finding("errors.newly-broken"),
        )
    };
    assert_says(
        &evidence(Some(phone)),
        &[
            "404, above all on phones",
            "as a phone, and in 0% as a desktop",
            "Do not remove or redirect",
        ],
    );
    assert!(!evidence(None).contains("as a phone"));
}

#[test]
fn a_pattern_with_old_missing_pages_that_then_breaks_is_one_finding() {
    let gone = (0..300).map(|n| {
        let page = Line::googlebot(format!("/shop/gone-{}", n % 30));
        page.later(n * 9 * DAY / 300).status(404)
    });
    let lines = shop(9, |_, hour| if hour < 6 * 24 { 200 } else { 404 });
    assert_eq!(kinds(lines.chain(gone)), json!(["errors.newly-broken"]));
}
