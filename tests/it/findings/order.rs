//! Every finding's dates, and the order of findings.

use super::*;
use crate::support::IMPOSTOR;

#[test]
fn a_finding_that_ended_weeks_ago_ranks_below_one_that_goes_on() {
    let outage = (0..200).map(|n| {
        Line::googlebot(format!("/a/{n}"))
            .later(DAY + 10 * n)
            .status(503)
    });
    let ranked = |days| {
        let missing =
            (0..4 * days).map(|n| Line::googlebot("/old").later(6 * HOUR * n).status(404));
        let report = Site::of(crawl(days).chain(outage.clone()).chain(missing)).report();
        ["kind", "ongoing"].map(|key| report["findings"].column(key))
    };
    assert_eq!(
        ranked(7),
        [
            json!(["errors.incident", "errors.broken"]),
            json!([false, true])
        ]
    );
    assert_eq!(
        ranked(30),
        [
            json!(["errors.broken", "errors.incident"]),
            json!([true, false])
        ]
    );
}

#[test]
fn impostors_are_dated_and_counted_by_the_reports_days() {
    let fakes = (0..30).map(|n| Line::gptbot("/").address(IMPOSTOR).later(n * HOUR));
    let site = Site::of(crawl(5).chain(fakes));
    let report = site
        .0
        .botlog(&["access.log", "--ranges", "ranges", "--tz", "Asia/Kolkata"])
        .report();
    let expected = json!({
        "first": "2026-03-02T15:30:00+05:30", "last": "2026-03-03T20:30:00+05:30", "ongoing": false,
        "days": {"2026-03-02": 9, "2026-03-03": 21},
    });
    assert_has(report.finding("spoofing"), expected);
}

#[test]
fn a_trap_that_was_joined_to_another_keeps_its_id() {
    let months = ["en", "fr"].into_iter().flat_map(|language| {
        (0..300).map(move |n| {
            let url = format!(
                "/{language}/events/?month={}-{:02}",
                2030 + n / 12,
                n % 12 + 1
            );
            Line::googlebot(url).bytes(15_000).later(100 * n)
        })
    });
    let site = Site::of(crawl(2).chain(months));
    let expected = json!({"hits": 600, "includes": ["trap.calendar:fr.events.month"]});
    assert_has(site.report().finding("trap.calendar"), expected);
    assert_eq!(site.listed("trap.calendar:fr.events.month"), 300);
}

#[test]
fn the_summary_has_words_for_the_case_at_hand() {
    let summary = |lines: Vec<Line>| {
        Site::of(lines)
            .0
            .botlog(&["access.log", "--ranges", "ranges"])
            .text()
    };
    let tab = (0..6_000).map(|n| Line::browser("/missing.png").status(404).later(n / 10));
    assert_says(
        &summary(crawl(2).chain(tab).collect()),
        &[
            "a visitor's browser was asking for one missing file",
            "6,048 requests, 1% from declared bots",
            "Of 48 other requests, 100% came from bots.",
        ],
    );
    let old = (0..120)
        .map(|n| Line::googlebot(format!("/{}/{n}", ["shop", "blog", "help"][n as usize % 3])));
    let old = old
        .zip(0..)
        .map(|(line, n)| line.status(404).later(1_400 * n));
    assert_says(
        &summary(crawl(2).chain(old).collect()),
        &["most of the pages that Google asks for have been missing."],
    );
    let probes =
        (0..12).map(|n| Line::browser(format!("/app{n}x{}/.env", "a".repeat(n))).status(404));
    let probes = [
        "/.git/config",
        "/phpinfo.php",
        "/shell.php",
        "/wso.php",
        "/c99.php",
        "/.aws/credentials",
        "/phpmyadmin/",
        "/wp-config.php.bak",
        "/.svn/entries",
        "/.htpasswd",
    ]
    .map(|it| Line::browser(it).status(404))
    .into_iter()
    .chain(probes);
    assert_says(
        &summary(
            crawl(2)
                .chain(probes)
                .chain([Line::browser("/.env").bytes(900)])
                .collect(),
        ),
        &["giving scanners a hidden file"],
    );
}

#[test]
fn slow_sections_are_rated_by_the_slowest() {
    let section = |name: &'static str, count, millis| {
        (0..count).map(move |n: i64| {
            Line::googlebot(format!("/{name}/{n}"))
                .later(60 * n)
                .millis(millis)
        })
    };
    let report = Site::of(section("blog", 60, 1100).chain(section("shop", 50, 15_000))).report();
    let slow = report.finding("errors.slow");
    assert_eq!(slow["severity"], "medium");
    assert_says(&text(slow), &["/shop/ and /blog/", "up to 15"]);
}

#[test]
fn muted_findings_do_not_use_up_the_places_of_their_kind() {
    let bots = [
        "GPTBot",
        "ClaudeBot",
        "Bytespider",
        "CCBot",
        "AhrefsBot",
        "SemrushBot",
        "MJ12bot",
    ];
    let hits = |(at, bot): (usize, &str)| {
        let line = Line::browser("/private/a")
            .agent(format!("{bot}/1.0"))
            .address("10.0.0.1");
        (0..90 - at as i64).map(move |n| line.clone().later(HOUR * n))
    };
    let site = Site::of(bots.into_iter().enumerate().flat_map(hits));
    site.0
        .write("robots.txt", "User-agent: *\nDisallow: /private/\n");
    let ids = || {
        let args = [
            "access.log",
            "--robots",
            "robots.txt",
            "--robots-date",
            "2026-01-01",
        ];
        let report = site.0.botlog(&args).report();
        Vec::from_iter(
            report
                .findings("robots.ignored")
                .iter()
                .map(|it| it["id"].clone()),
        )
    };
    let first = ids();
    assert_eq!(first.len(), 5);
    site.0
        .write("botlog.toml", format!("mute = {}\n", json!(first)));
    assert_eq!(ids().len(), 2);
}

#[test]
fn a_sitemaps_escapes_count_against_robots_txt_as_they_are_listed() {
    let site = Site::of(crawl(2));
    let pages = (0..30).map(|n| format!("https://example.com/a%2Cb{n}\n"));
    site.0.write("sitemap.txt", String::from_iter(pages));
    for (pattern, findings) in [("/*,", 0), ("/*%2C", 1)] {
        site.0.write(
            "robots.txt",
            format!("User-agent: *\nDisallow: {pattern}\n"),
        );
        let args = [
            "access.log",
            "--robots",
            "robots.txt",
            "--sitemap",
            "sitemap.txt",
        ];
        let report = site.0.botlog(&args).report();
        assert_eq!(
            report.findings("robots.blocks-search").len(),
            findings,
            "{pattern}"
        );
    }
}

#[test]
fn a_folder_of_pages_is_no_action_because_its_name_starts_like_one() {
    let traps = |size: fn(u64) -> u64| {
        let page = |n: u64| {
            Line::googlebot(format!("/buy-now-pay-later/shop-{n}"))
                .bytes(size(n))
                .later(200 * n as i64)
        };
        Site::of(crawl(3).chain((0..200).map(page)))
            .report()
            .findings("trap.actions")
            .len()
    };
    assert_eq!([traps(|_| 9000), traps(|n| 9000 + 211 * n)], [1, 0]);
}
