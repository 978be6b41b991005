//! `errors.broken`: one finding for each cause.

use super::*;

fn missing(target: String, n: i64) -> Line {
    Line::googlebot(target).later(500 * n).status(404)
}

#[test]
fn a_forged_search_referrer_is_no_visit() {
    let visits = |referrer: &'static str, target: &'static str| {
        let visit = move |n| {
            person(n, target)
                .referrer(referrer)
                .later(n * HOUR)
                .status(404)
        };
        kinds(crawl(1).chain((0..12).map(visit)))
    };
    for forged in [
        "www.google.com",
        "http://google.com/",
        "http://www.google.com.hk",
    ] {
        assert_eq!(visits(forged, "/old"), json!([]), "{forged}");
    }
    assert_eq!(visits(GOOGLE, "/wp-content/plugins/x/up.php"), json!([]));
    for real in [
        GOOGLE,
        "http://www.google.com/url?q=x",
        "android-app://com.google.android.googlequicksearchbox/",
    ] {
        assert_eq!(visits(real, "/old"), json!(["errors.broken"]), "{real}");
    }
}

#[test]
fn one_bad_link_under_many_prefixes_is_one_finding_with_its_page() {
    let towns = ('a'..='z').map(|letter| format!("/{letter}ville/"));
    let lines = towns.zip(0..).flat_map(|(town, n)| {
        let link = format!("{town}help/contact.html");
        let page = format!(
            "https://example.com{}?session=1",
            if n < 4 { "/aville/" } else { &town }
        );
        [
            missing(link.clone(), n),
            missing(link.clone(), n + 99),
            person(n, link).referrer(page).status(404),
        ]
    });
    let real = Line::googlebot("/help/contact.html");
    let report = Site::of(crawl(30).chain(lines).chain([real])).report();
    let finding = report.finding("errors.broken");
    assert_eq!(finding["hits"], 52);
    let phrases = [
        "One bad link under 26 prefixes",
        "exist under /.",
        "linked from https://example.com/aville/ and 22 other pages",
    ];
    assert_says(&text(finding), &phrases);
}

#[test]
fn a_link_that_ends_in_the_same_name_is_found_at_any_depth() {
    let link = |n: i64| {
        missing(
            format!(
                "/{}/undefined",
                ["a/b", "c", "d/e/f"][n as usize % 3].to_owned() + &n.to_string()
            ),
            n,
        )
    };
    let report = Site::of(crawl(9).chain((0..60).map(link))).report();
    assert_has(
        report.finding("errors.broken"),
        json!({"id": "errors.broken:_/undefined", "hits": 60}),
    );
}

fn old_shop() -> impl Iterator<Item = Line> {
    (0..30).flat_map(|n| [format!("/shop/{n}"), format!("/shop/{n}/{n}")].map(|it| missing(it, n)))
}

#[test]
fn the_patterns_of_one_folder_are_one_finding_and_their_ids_still_work() {
    let site = Site::of(crawl(9).chain(old_shop()));
    let parts = ["errors.broken:/shop/_", "errors.broken:/shop/_/_"];
    assert_has(
        site.report().finding("errors.broken"),
        json!({"hits": 60, "includes": parts}),
    );
    assert_eq!(site.listed(parts[1]), 30);
    for (muted, left) in [(&parts[..1], 1), (&parts[..], 0)] {
        site.0.write("botlog.toml", format!("mute = {muted:?}"));
        let report = site
            .0
            .botlog(&["access.log", "--config", "botlog.toml"])
            .report();
        assert_eq!(report.findings("errors.broken").len(), left);
    }
}

#[test]
fn a_site_where_most_of_googlebots_requests_are_missing_is_one_finding() {
    let others = (0..50).map(|n| {
        missing(
            format!("/{}/{n}", ["team", "recipes", "news"][n as usize % 3]),
            n,
        )
    });
    let report = Site::of(crawl(1).chain(old_shop()).chain(others)).report();
    let title = "Most of what Googlebot asks for is not found: 82% of its 134 requests";
    assert_has(
        report.finding("errors.broken"),
        json!({"severity": "high", "title": title, "hits": 110}),
    );
}

#[test]
fn a_site_without_robots_txt_or_a_favicon_is_not_missing() {
    let files =
        (0..200).map(|n| missing(["/robots.txt", "/favicon.ico"][n as usize % 2].into(), n));
    assert_eq!(kinds(crawl(1).chain(files)), json!([]));
}

#[test]
fn a_folder_that_really_has_the_name_is_no_part_of_a_bad_link() {
    let bad = (0..30).map(|n| {
        missing(
            format!("/town-{}x/help/contact", char::from(b'a' + n as u8 % 26)),
            n,
        )
    });
    let moved = (0..40).map(|n| missing(format!("/docs/help/{n}"), n));
    let report = Site::of(
        crawl(9)
            .chain(bad)
            .chain(moved)
            .chain([Line::googlebot("/docs/help/new")]),
    )
    .report();
    assert_eq!(report["findings"].column("hits"), json!([40, 30]));
}

#[test]
fn a_page_that_only_visitors_miss_has_their_times() {
    let visits = |target| {
        let visit = move |n| {
            person(n, target)
                .referrer(GOOGLE)
                .later(n * HOUR)
                .status(404)
        };
        Site::of(crawl(5).chain((0..12).map(visit))).report()
    };
    let expected =
        json!({"first": "2026-03-02T10:00:00Z", "last": "2026-03-02T21:00:00Z", "ongoing": false});
    assert_has(visits("/sale").finding("errors.broken"), expected);
    assert_eq!(visits("/?author=2")["findings"], json!([]));
}

#[test]
fn one_page_that_is_missing_in_every_language_is_no_bad_link() {
    let missing = (0..90).map(|n| {
        let language = ["en", "de", "fr"][n as usize % 3];
        Line::googlebot(format!("/{language}/pricing"))
            .later(n * HOUR)
            .status(404)
    });
    let report = Site::of(crawl(4).chain(missing)).report();
    assert!(
        !report["findings"].to_string().contains("bad link"),
        "{report:#}"
    );
}
