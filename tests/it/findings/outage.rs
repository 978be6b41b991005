//! Outages that search crawlers hardly see.

use super::*;

/// A visitor every two minutes for a day. `status` is given the minute.
fn visitors(status: impl Fn(i64) -> u16) -> impl Iterator<Item = Line> {
    (0..720).map(move |n| {
        person(n, format!("/guides/{}", n % 9))
            .later(120 * n)
            .status(status(2 * n))
    })
}

#[test]
fn an_outage_is_found_from_people_alone() {
    let lines = visitors(|minute| {
        if (301..359).contains(&minute) {
            502
        } else {
            200
        }
    });
    let site = Site::of(crawl(1).chain(lines));
    let expected = json!({
        "id": "errors.incident:20260302T1502Z", "severity": "high", "hits": 29,
        "first": "2026-03-02T15:02:00Z", "last": "2026-03-02T15:58:00Z", "ongoing": false,
    });
    let report = site.report();
    assert_has(report.finding("errors.incident"), expected);
    assert_says(
        &text(report.finding("errors.incident")),
        &["The site was down for 56 min"],
    );

    site.0
        .botlog(&[
            "ingest",
            "access.log",
            "--store",
            "store",
            "--ranges",
            "ranges",
        ])
        .text();
    let stored = site.0.botlog(&["--store", "store"]).report();
    assert_eq!(
        stored["findings"].column("title"),
        report["findings"].column("title")
    );
}

#[test]
fn an_outage_in_which_crawlers_ask_mostly_for_robots_txt_is_one_finding() {
    let fail = |target: &str, n: i64| Line::googlebot(target).later(DAY + 120 * n).status(503);
    let robots_txt = (0..60).map(|n| fail("/robots.txt", n));
    let pages = (0..4).map(|n| fail(&format!("/guides/{n}"), 10 * n));
    let later = crawl(1).map(|line| line.later(2 * DAY));
    let report = Site::of(crawl(1).chain(robots_txt).chain(pages).chain(later)).report();
    assert_eq!(
        report["findings"].column("kind"),
        json!(["errors.incident"])
    );
    assert_has(
        &report["findings"][0],
        json!({"severity": "high", "hits": 64}),
    );
}

#[test]
fn one_persons_errors_a_throttled_bot_and_a_failing_api_are_no_outage() {
    let developer = (0..300).map(|n| {
        Line::browser(format!("/admin/{}", n % 7))
            .later(5 * n)
            .status(500)
    });
    let throttled = (0..3_000).map(|n| {
        Line::gptbot(format!("/guides/{}", n % 50))
            .later(HOUR + 2 * n)
            .status(503)
    });
    let api = (0..300).map(|n| person(n, "/api/cart").later(120 * n + 1).status(500));
    let lines = crawl(1)
        .chain(visitors(|_| 200))
        .chain(developer)
        .chain(throttled)
        .chain(api);
    assert_eq!(
        Site::of(lines).report().findings("errors."),
        [] as [&Value; 0]
    );
}

#[test]
fn a_site_that_people_can_use_is_not_down_however_much_crawlers_fail() {
    let bots = [
        Line::googlebot as fn(String) -> Line,
        Line::bingbot,
        Line::gptbot,
    ];
    let others = ["AhrefsBot/7.0", "YandexBot/3.0", "Applebot/0.1"];
    let failing = (0..6_000).map(|n: i64| {
        let line = bots[n as usize % 3](format!("/news/{n}"));
        let line = if n % 2 == 0 {
            line.agent(others[n as usize % 3])
        } else {
            line
        };
        line.later(14 * n).status(500)
    });
    let readers = (0..18).map(|n| person(n, "/guides/1").later(n * HOUR));
    let report = Site::of(failing.chain(readers)).report();
    let titles = report["findings"].column("title").to_string();
    assert!(
        titles.contains("server errors") && !titles.contains("was down"),
        "{titles}"
    );
}

#[test]
fn hours_without_any_request_do_not_split_an_outage() {
    let down =
        |start: i64| (0..30).map(move |n| person(n, "/guides/1").later(start + 60 * n).status(502));
    let later = crawl(1).map(|line| line.later(2 * DAY));
    let lines = crawl(1)
        .chain(down(DAY))
        .chain(down(DAY + 6 * HOUR))
        .chain(later);
    assert_eq!(
        Site::of(lines).report().finding("errors.incident")["hits"],
        60
    );
}

#[test]
fn half_a_day_without_a_page_is_an_outage_on_a_quiet_site() {
    let down = (0..11).map(|n| person(n, "/").later(DAY + n * HOUR).status(503));
    let later = crawl(1).map(|line| line.later(2 * DAY));
    let report = Site::of(crawl(1).chain(down).chain(later)).report();
    let expected = json!({"severity": "high", "hits": 11, "ongoing": false});
    assert_has(report.finding("errors.incident"), expected);
}

#[test]
fn a_site_that_stays_down_is_one_finding_that_says_so() {
    let status = |minute| {
        if minute < 1_000 || minute % 146 == 124 {
            200
        } else {
            500
        }
    };
    let pages = (0..280).map(|n| {
        let page = Line::gptbot(format!("/guides/{}", n % 40)).later(300 * n);
        page.status(if n < 200 { 200 } else { 500 })
    });
    let report = Site::of(visitors(status).chain(pages)).report();
    let [finding] = report.findings("errors.")[..] else {
        panic!("{:#}", report["findings"]);
    };
    assert_eq!(finding["ongoing"], true);
    assert_says(
        finding["title"].as_str().unwrap(),
        &["The site has been down for 7"],
    );
}

#[test]
fn an_outage_that_goes_on_is_reported_beside_larger_old_ones() {
    const MINUTES: i64 = 10 * 24 * 60;
    let line = |minute: i64| {
        let was_down = [2, 4, 6].contains(&(minute / 1440)) && minute % 1440 < 120;
        let status = if was_down || minute >= MINUTES - 50 {
            503
        } else {
            200
        };
        Line::googlebot(format!("/p/{}", minute % 500))
            .later(60 * minute)
            .status(status)
    };
    let report = Site::of((0..MINUTES).map(line)).report();
    let ongoing = report
        .findings("errors.incident")
        .into_iter()
        .find(|it| it["ongoing"] == true);
    assert_eq!(ongoing.unwrap()["hits"], 50);
}
