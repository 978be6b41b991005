//! `spam.injected`.

use super::*;

const WORDS: [&str; 6] = ["casino", "slot", "poker", "lottery", "river", "garden"];

/// A page every five minutes from the fifth day on.
fn from_day_five(target: impl Fn(i64) -> String) -> impl Iterator<Item = Line> {
    (0..900).map(move |n| {
        Line::googlebot(target(n))
            .bytes(50_000 + 13 * n as u64)
            .later(4 * DAY + 300 * n)
    })
}

fn keyword(n: i64) -> String {
    format!("/media/?k={}+{n}", WORDS[n as usize % 6])
}

fn sitemaps() -> impl Iterator<Item = Line> {
    (1..4).map(|n| Line::googlebot(format!("/goods/sitemap{n}.xml")).later(4 * DAY - 60))
}

#[test]
fn a_hack_is_the_only_finding_and_says_when_it_began() {
    let report = Site::of(crawl(8).chain(from_day_five(keyword))).report();
    assert_eq!(report["findings"].column("id"), json!(["spam.injected"]));
    let finding = &report["findings"][0];
    assert_has(
        finding,
        json!({"severity": "high", "first": "2026-03-06T10:00:00Z", "ongoing": true}),
    );
    assert_says(
        &text(finding),
        &[
            "900 spam URLs from 6 Mar 2026",
            "not cleaned up",
            "/media/?k=*",
        ],
    );
    assert_eq!(report["traps"], json!([]));
}

#[test]
fn a_clean_up_is_named_and_is_no_refusal_or_breakage() {
    for status in [403, 404, 410] {
        let spam = |n| format!("/{}-bonus-code-{n}.html", WORDS[n as usize % 6]);
        let removed = from_day_five(spam)
            .take(300)
            .map(|line| line.later(5 * DAY).status(status));
        let report = Site::of(crawl(12).chain(from_day_five(spam)).chain(removed)).report();
        assert_eq!(report["findings"].column("id"), json!(["spam.injected"]));
        assert_has(
            &report["findings"][0],
            json!({"last": "2026-03-09T12:55:00Z", "ongoing": false}),
        );
        assert_says(&text(&report["findings"][0]), &["cleaned up on 9 Mar 2026"]);
    }
}

#[test]
fn spam_without_telling_words_shows_by_its_sitemaps() {
    let in_one_folder: fn(i64) -> String = |n| format!("/goods/{}.html", 7_919 * n);
    let in_many: fn(i64) -> String = |n| {
        let folder = [n % 26, n / 26 % 5].map(|it| char::from(b'a' + it as u8));
        format!("/x{}/{}.html", String::from_iter(folder), 7_919 * n)
    };
    for target in [in_one_folder, in_many] {
        let report = Site::of(crawl(8).chain(from_day_five(target)).chain(sitemaps())).report();
        assert_says(
            &text(report.finding("spam.injected")),
            &["900 spam URLs", "/goods/sitemap1.xml"],
        );
    }
}

#[test]
fn spam_among_a_sites_own_pages_leaves_those_out() {
    let spam = |n| format!("/guides/{}-{n}", WORDS[n as usize % 4]);
    let report = Site::of(crawl(8).chain(from_day_five(spam))).report();
    assert_eq!(report.finding("spam.injected")["hits"], 900);
}

#[test]
fn spam_that_was_removed_before_the_log_is_of_low_severity() {
    let removed = from_day_five(keyword).map(|line| line.later(-4 * DAY).status(404));
    let report = Site::of(crawl(3).chain(removed)).report();
    assert_eq!(report["findings"].column("id"), json!(["spam.injected"]));
    assert_eq!(report["findings"][0]["severity"], "low");
}

#[test]
fn a_launch_a_spammed_search_box_and_a_gambling_site_are_not_hacked() {
    let product = |n| format!("/goods/{n}.html");
    let buyers = (0..20).map(|n| {
        person(n, product(n))
            .referrer("https://example.com/")
            .later(5 * DAY)
    });
    let games = |folder: &'static str| move |n| format!("/{folder}/{}-{n}", WORDS[n as usize % 6]);
    let old_games = from_day_five(games("games")).map(|line| line.later(-4 * DAY));
    let cases = [
        Vec::from_iter(from_day_five(product).chain(sitemaps()).chain(buyers)),
        Vec::from_iter(from_day_five(product)),
        Vec::from_iter(from_day_five(|n| keyword(n).replace("/media/?k", "/?s"))),
        Vec::from_iter(from_day_five(games("reviews")).chain(old_games)),
    ];
    for (case, lines) in cases.into_iter().enumerate() {
        let report = Site::of(crawl(8).chain(lines)).report();
        assert!(report.findings("spam.").is_empty(), "case {case}");
    }
}

#[test]
fn a_log_that_starts_in_the_middle_of_a_hack_shows_it_on_every_path() {
    let from_start = |target: fn(i64) -> String| from_day_five(target).map(|it| it.later(-4 * DAY));
    let elsewhere = from_start(|n| keyword(n).replace("/media/", "/team/media/"));
    let without_words = from_start(|n| format!("/clips/?k=river+garden+{n}")).take(60);
    let run_together = from_start(|n| format!("/video/?k={}{n}", WORDS[n as usize % 4]));
    let lines = crawl(3).chain(from_start(keyword)).chain(run_together);
    let report = Site::of(lines.chain(elsewhere).chain(without_words)).report();
    assert_eq!(report["findings"].column("id"), json!(["spam.injected"]));
    assert_says(
        &text(&report["findings"][0]),
        &["2,760 spam URLs that were there before 2 Mar 2026"],
    );
}

#[test]
fn spam_at_the_top_of_a_site_leaves_out_the_few_pages_that_were_there() {
    let own =
        (0..280).map(|n| Line::googlebot(["/about", "/contact"][n as usize % 2]).later(n * HOUR));
    let spam = |n| format!("/{}-bonus-{n}", WORDS[n as usize % 6]);
    let removed = from_day_five(spam)
        .take(300)
        .map(|it| it.later(5 * DAY).status(301));
    let report = Site::of(
        crawl(12)
            .chain(own)
            .chain(from_day_five(spam))
            .chain(removed),
    )
    .report();
    let finding = report.finding("spam.injected");
    assert_eq!(finding["hits"], 1_200);
    assert_says(
        &text(finding),
        &["900 spam URLs from 6 Mar 2026. It seems to have been cleaned up"],
    );
}

#[test]
fn a_section_that_nobody_has_read_yet_is_not_called_hacked_for_its_sitemap() {
    let findings = |target: fn(i64) -> String, visits: i64| {
        let sitemap = Line::googlebot("/sitemap-2.xml").later(4 * DAY);
        let diverted = (0..visits).map(|n| {
            person(n, target(n))
                .referrer(GOOGLE)
                .later(6 * DAY + n * HOUR)
                .status(302)
        });
        let report = Site::of(
            crawl(8)
                .chain(from_day_five(target))
                .chain([sitemap])
                .chain(diverted),
        )
        .report();
        report["findings"].column("severity")
    };
    assert_eq!(findings(|n| format!("/de/oak-table-{n}"), 0), json!([]));
    assert_eq!(findings(|n| format!("/item/{n}"), 0), json!(["medium"]));
    assert_eq!(findings(|n| format!("/item/{n}"), 20), json!(["high"]));
}

#[test]
fn no_rule_disallows_spam() {
    let words = ["casino", "slot", "poker", "lottery"];
    let spam = (0..900).map(|n| {
        let url = format!("/media/?k={}+{n}+best", words[n as usize % 4]);
        Line::googlebot(url).bytes(20_000).later(3 * DAY + 60 * n)
    });
    let site = Site::of(crawl(4).chain(spam));
    let run = |args: &[&str]| {
        site.0
            .botlog(&[args, &["access.log", "--ranges", "ranges"]].concat())
            .text()
    };
    let rules = run(&["rules", "--for", "robots"]);
    assert_says(&rules, &["No rule for spam.injected"]);
    assert!(!(rules + &run(&["--only", "traps"])).contains("Disallow:"));
}

#[test]
fn a_launch_with_one_sitemap_is_not_called_a_hack_and_hides_no_outage() {
    let city = |n: i64| {
        format!(
            "/stores?city=North+Haven+{}{}",
            char::from(b'a' + (n % 26) as u8),
            char::from(b'a' + (n / 26) as u8)
        )
    };
    let page = |n: i64| Line::googlebot(city(n));
    let launch = (0..600).map(|n| page(n).later(3 * DAY + 60 + 200 * n));
    let outage = (0..300).map(|n| page(n).later(5 * DAY + 10 * n).status(500));
    let after = (0..300).map(|n| page(n).later(6 * DAY + 10 * n));
    let sitemap = Line::googlebot("/sitemap-stores.xml").later(3 * DAY);
    let report = Site::of(
        crawl(7)
            .chain([sitemap])
            .chain(launch)
            .chain(outage)
            .chain(after),
    )
    .report();
    let spam = report.finding("spam.injected");
    assert_eq!(spam["severity"], "medium");
    assert_says(&text(spam), &["may be hacked"]);
    assert_eq!(report.finding("errors.incident")["severity"], "high");
}
