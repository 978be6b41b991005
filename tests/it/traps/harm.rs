//! Who can be trapped, whom a finding names, how severe it is, and that one cause is one finding.

use serde_json::Value;

use super::by_hits::assert_selected;
use super::site::traps_in;
use super::{kinds, text};
use crate::support::{Line, assert_says, log};

const SEO_BOT: &str = "Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)";
const UNLISTED: &str = "Quillo/2.1 (+https://quillo.example)";
/// When the lines begin.
const START: usize = 1_772_445_600;
const DAY: usize = 86_400;

fn filtered(n: usize) -> String {
    let (color, size, brand) = (n % 20, n / 20 % 20, n / 400);
    format!("/shoes?color=c{color}&size={size}&brand=b{brand}")
}

/// `trapped` hits on filters and `others` on ordinary pages, spread over `days`.
fn crawl(bot: fn(String) -> Line, trapped: usize, others: usize, days: usize) -> Vec<Line> {
    let pages = (0..others).map(|n| format!("/post/{}", n % 50));
    let urls = (0..trapped).map(filtered).chain(pages).enumerate();
    let step = days * DAY / (trapped + others);
    Vec::from_iter(urls.map(|(n, url)| bot(url).later((n * step) as i64)))
}

fn seo_bot(url: String) -> Line {
    Line::browser(url).agent(SEO_BOT)
}

fn only_trap(lines: impl IntoIterator<Item = Line>) -> Value {
    let mut findings = traps_in(&log(lines));
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

fn polls(agent: &str, path: &str) -> Vec<Line> {
    let poll = |n| Line::browser(format!("{path}?t={}", START + n)).later(n as i64);
    Vec::from_iter((0..200).map(|n| poll(n).agent(agent)))
}

#[test]
fn a_client_that_follows_no_links_is_never_trapped() {
    let posts = polls(SEO_BOT, "/beacon").into_iter().map(Line::post);
    let monitor = (0..8).flat_map(|n| polls(UNLISTED, &format!("/page/{n}")));
    let app = (0..400).map(|n| Line::browser(format!("/api{}", filtered(n))).agent(UNLISTED));
    for lines in [
        polls("WordPress/6.8; https://example.com", "/tick.php"),
        polls(
            "Drupal/10.3 (+https://www.drupal.org/) GuzzleHttp/7",
            "/tick.php",
        ),
        polls(UNLISTED, "/tick.php"),
        posts.collect(),
        monitor.collect(),
        app.collect(),
    ] {
        assert_eq!(traps_in(&log(&lines)), [] as [Value; 0], "{}", lines[0]);
    }
}

#[test]
fn an_unlisted_bot_that_crawls_can_be_trapped() {
    let pages = Vec::from_iter((0..6).map(|n| format!("/post/{n}")));
    for urls in [vec!["/robots.txt".to_owned()], pages] {
        let crawled = urls.iter().map(|url| Line::browser(url).agent(UNLISTED));
        let finding = only_trap(crawled.chain(polls(UNLISTED, "/news")));
        assert_eq!(finding["kind"], "trap.timestamps");
    }
}

#[test]
fn the_title_names_googlebot_if_it_is_really_affected() {
    let busiest = crawl(seo_bot, 900, 0, 1);
    let finding = only_trap([busiest.clone(), crawl(Line::googlebot, 150, 850, 1)].concat());
    assert_eq!(
        finding["title"],
        "Googlebot is stuck in filter combinations: 150 URLs of /shoes, 15% of its hits"
    );
    assert_eq!(finding["severity"], "medium");
    assert_says(
        text(&finding, "evidence"),
        &[
            "1,050 such requests (55% of all)",
            ": MJ12bot 900 and Googlebot 150.",
        ],
    );

    let finding = only_trap([busiest, crawl(Line::googlebot, 12, 400, 1)].concat());
    assert_eq!(
        finding["title"],
        "MJ12bot is stuck in filter combinations: 900 URLs of /shoes, 900 hits"
    );
}

#[test]
fn severity_follows_the_harm_to_the_site() {
    let severity = |lines: Vec<Line>| only_trap(lines)["severity"].clone();
    assert_eq!(severity(crawl(Line::googlebot, 1_500, 1_500, 7)), "high");
    // The same share of a small site's crawl, over months.
    assert_eq!(severity(crawl(Line::googlebot, 400, 400, 90)), "low");
    // Any other bot matters by its load.
    assert_eq!(severity(crawl(seo_bot, 1_500, 0, 7)), "medium");
    assert_eq!(severity(crawl(seo_bot, 1_500, 0, 60)), "low");
    assert_eq!(severity(crawl(seo_bot, 10_000, 0, 7)), "high");
}

#[test]
fn an_unimportant_bots_small_part_of_the_load_is_not_raised() {
    let lines = [
        crawl(seo_bot, 120, 0, 1),
        crawl(Line::googlebot, 0, 8_000, 1),
    ];
    assert_eq!(traps_in(&log(lines.concat())), [] as [Value; 0]);
}

#[test]
fn requests_that_are_refused_are_no_part_of_a_trap() {
    let refused = crawl(Line::googlebot, 2_000, 0, 1).into_iter();
    let served = crawl(Line::googlebot, 200, 0, 1);
    let finding = only_trap(refused.map(|line| line.status(403)).chain(served));
    assert_eq!(finding["hits"], 200);
}

#[test]
fn one_parameter_under_several_paths_is_one_finding() {
    let months = |(path, years): (&'static str, usize)| {
        let url = move |n| format!("{path}?month={}-{:02}", 2030 + n / 12, n % 12 + 1);
        (0..12 * years).map(url).map(Line::googlebot)
    };
    let calendars = [
        ("/en/events", 10),
        ("/de/termine/alle", 20),
        ("/rooms/free", 15),
    ];
    let log = log(calendars.into_iter().flat_map(months));
    let findings = traps_in(&log);
    assert_eq!(kinds(&findings), ["trap.calendar"]);
    assert_eq!(findings[0]["id"], "trap.calendar:de.termine.alle.month");
    assert_eq!(findings[0]["hits"], 12 * 45);
    assert_selected(&log, &findings);
}

#[test]
fn one_parameter_of_two_kinds_is_one_finding() {
    let once = (0..150).map(|n| format!("/login?next=/post/{n}"));
    let nested = (2..20).map(|depth| "/login?next=".repeat(depth));
    let finding = only_trap(once.chain(nested).map(Line::googlebot));
    assert_eq!(finding["id"], "trap.nested-url");
    assert_eq!(finding["hits"], 168);
}

#[test]
fn a_small_trap_within_a_large_one_is_part_of_its_finding() {
    let searches = || (0..200).map(|n| format!("/search/word{n}"));
    let grown = |folder| (2..20).map(move |n| format!("/{folder}/a%{}20b", "25".repeat(n)));
    let finding = only_trap(searches().chain(grown("search")).map(Line::googlebot));
    assert_eq!(
        (text(&finding, "id"), &finding["hits"]),
        ("trap.search", &218.into())
    );
    assert_says(text(&finding, "evidence"), &["search results", "%2525"]);

    let apart = traps_in(&log(searches().chain(grown("tag")).map(Line::googlebot)));
    assert_eq!(kinds(&apart), ["trap.encoding", "trap.search"]);
}

#[test]
fn a_search_folder_is_disallowed_by_name_where_a_wildcard_would_block_scripts() {
    let search = |n: usize| format!("/{}/search/word{n}", ["north", "south"][n % 2]);
    let urls = (0..200).map(search).chain(["/static/search/box.js".into()]);
    let finding = only_trap(urls.map(Line::googlebot));
    assert!(
        text(&finding, "fix").ends_with(":\nDisallow: /north/search/\nDisallow: /south/search/"),
        "{finding}"
    );
}
