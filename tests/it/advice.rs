//! A trap's robots.txt lines in the report: replayed, and narrowed or withheld where they harm.

use serde_json::{Value, json};

use crate::history::ingest;
use crate::rules::{TRAP_URL, active, rules, trap};
use crate::support::{Line, Report, Sandbox, assert_has, assert_says, log};

/// Sizes that differ as those of real pages do.
fn crawl(urls: impl IntoIterator<Item = String>) -> String {
    let line = |(url, n): (String, u64)| {
        let size = 8_000 + n * 7_919 % 50_000;
        Line::gptbot(url).bytes(size).later(n as i64)
    };
    log(urls.into_iter().zip(0..).map(line))
}

/// A listing with every selection of four filters. `start` ends in `?` or `&`.
fn filtered(start: &str) -> Vec<String> {
    let url = |n: usize| {
        let keys = ["color", "size", "brand", "material"]
            .into_iter()
            .zip([1, 6, 36, 216]);
        let chosen = keys.filter(|(_, step)| !(n / step).is_multiple_of(6));
        let pairs = chosen.map(|(key, step)| format!("{key}={}{}", &key[..1], n / step % 6));
        let url = format!("{start}{}", Vec::from_iter(pairs).join("&"));
        url.trim_end_matches(['?', '&']).to_owned()
    };
    (0..1296).map(url).collect()
}

fn visit(url: &str) -> String {
    Line::browser(url)
        .referrer("https://www.google.com/")
        .times(1)
}

fn report(log: &str) -> Value {
    Sandbox::with_ranges().report(log, &[])
}

fn fix(report: &Value) -> &str {
    report.finding("trap.facets")["fix"].as_str().unwrap()
}

/// Those of `urls` that the lines of all findings close, once pasted into a robots.txt.
fn closed<'a>(report: &Value, urls: &[&'a str]) -> Vec<&'a str> {
    let fixes = report
        .findings("")
        .into_iter()
        .map(|it| it["fix"].as_str().unwrap());
    let lines = Vec::from_iter(fixes.flat_map(|fix| fix.lines().skip(1)));
    let sandbox = Sandbox::new();
    sandbox.write(
        "robots.txt",
        format!("User-agent: *\n{}\n", lines.join("\n")),
    );
    let args = ["robots", "robots.txt", "--as", "Googlebot"];
    let answers = sandbox.botlog(&args).args(urls).run().stdout;
    assert_eq!(answers.lines().count(), urls.len(), "{answers}");
    let answers = urls.iter().zip(answers.lines());
    answers
        .filter(|(_, it)| it.starts_with("disallowed"))
        .map(|(url, _)| *url)
        .collect()
}

#[test]
fn harmless_lines_are_kept_and_counted() {
    let report = report(&(crawl(filtered("/shop/tents?")) + &visit("/shop/tents")));
    assert_says(
        fix(&report),
        &[
            "block 1,295 crawled URLs, and no landing page",
            "Disallow: /*?color=",
        ],
    );
    let expected = json!({"urls": 1295, "narrowed": 0, "withheld": 0});
    assert_has(&report["traps"][0]["replay"], expected);
    assert_eq!(report["traps"][0]["disallow"].as_array().unwrap().len(), 8);
}

#[test]
fn keys_that_route_stay_open_whatever_they_are_called() {
    for [area, view, item] in [
        ["part", "page", "id"],
        ["route", "p", "product_id"],
        ["bolim", "sahifa", "tovarim"],
    ] {
        for script in ["/", "/index.php"] {
            let mut urls = vec![script.to_owned()];
            for listing in ["new", "sale", "all"] {
                urls.extend(filtered(&format!("{script}?{area}=shop&{view}={listing}&")));
            }
            let product = |n| format!("{script}?{area}=shop&{view}=detail&{item}={n}");
            urls.extend((100..400).map(product));
            let contact = format!("{script}?{area}=help&{view}=contact");
            let listing = format!("{script}?{area}=shop&{view}=sale");
            let junk = format!("{listing}&color=c1&size=s2&brand=b3");
            let report = report(&crawl(urls));
            let tried = [&*product(123), &contact, &listing, &junk];
            assert_eq!(closed(&report, &tried), [&junk], "{:#}", report["traps"]);
        }
    }
}

#[test]
fn filters_that_always_come_with_a_companion_key_are_still_blocked() {
    let listings = ('a'..='h').map(|it| format!("/category/{it}/"));
    let urls = listings.flat_map(|path| {
        let with_companions = |url: String| {
            let keys = ["color", "size", "brand", "material"].into_iter();
            keys.fold(url, |url, key| {
                url.replace(
                    &format!("{key}="),
                    &format!("query_type_{key}=or&filter_{key}="),
                )
            })
        };
        filtered(&format!("{path}?"))
            .into_iter()
            .step_by(5)
            .map(with_companions)
    });
    let tried = [
        "/category/a/",
        "/category/a/?query_type_size=or&filter_size=s1",
    ];
    assert_eq!(closed(&report(&crawl(urls)), &tried), tried[1..]);
}

#[test]
fn a_filter_that_chooses_products_elsewhere_is_blocked_only_where_it_filters() {
    let paints = (0..40).map(|n| format!("/paint.php?color=ral-{}", 1000 + n));
    let report = report(&crawl(filtered("/shop/tents?").into_iter().chain(paints)));
    let tried = ["/paint.php?color=ral-1007", "/shop/tents?color=c1&size=s1"];
    assert_eq!(closed(&report, &tried), tried[1..], "{}", fix(&report));
}

#[test]
fn pages_that_are_known_only_with_a_session_id_are_not_closed() {
    let id = |n: u64| {
        format!(
            "{:032x}",
            u128::from(n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
        )
    };
    let topics = crawl((0..400).map(|n| format!("/forum.php?t={}&PHPSESSID={}", n % 60, id(n))));
    let alone = report(&topics);
    assert_eq!(alone["traps"][0]["disallow"], json!([]));
    let said = "No robots.txt line is safe here: it would block pages with their own content.";
    assert_says(
        alone.finding("trap.session")["fix"].as_str().unwrap(),
        &[said],
    );
    let sandbox = Sandbox::with_ranges();
    for target in ["robots", "nginx"] {
        let file = rules(&sandbox, &topics, &["--for", target]).text();
        assert!(active(&file).is_empty(), "{file}");
    }
    let both = report(&(topics + &crawl((0..60).map(|n| format!("/forum.php?t={n}")))));
    assert_eq!(both["traps"][0]["replay"]["urls"], 400);
}

#[test]
fn a_landing_on_one_filter_narrows_its_line_to_a_second() {
    // No crawler fetched this page in the log.
    let landing = "/shop/tents?color=teal";
    let report = report(&(crawl(filtered("/shop/tents?")) + &visit(landing)));
    assert_says(
        fix(&report),
        &["To spare 1 search landing page, 1 line was narrowed."],
    );
    assert_eq!(closed(&report, &[landing, TRAP_URL]), [TRAP_URL]);
    assert_eq!(report["traps"][0]["replay"]["urls"], 1290);
}

#[test]
fn one_landing_is_spared_and_named_from_a_log_and_from_a_history() {
    let sandbox = Sandbox::with_ranges();
    let from_log = sandbox.report(trap(Line::gptbot) + &visit(TRAP_URL), &[]);
    assert_eq!(closed(&from_log, &[TRAP_URL]), [""; 0]);
    assert_says(fix(&from_log), &["1 search landing page", TRAP_URL]);
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    let stored = sandbox.botlog(&["--store", "store"]).report();
    assert_eq!(stored["traps"], from_log["traps"]);
}

#[test]
fn a_history_owns_up_to_the_landings_that_it_cannot_check() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "access.log",
        trap(Line::gptbot) + &visit("/shop/tents?color=teal"),
    );
    ingest(&sandbox, &["access.log"]);
    assert_says(
        fix(&sandbox.botlog(&["--store", "store"]).report()),
        &["1 landing page on these paths could not be checked"],
    );
}

#[test]
fn many_landings_are_counted() {
    let landed =
        (0..10).flat_map(|n| [1, 2].map(|m| format!("/shop/tents?color=c{n}&size=s{m}&brand=b1")));
    let visits = landed.zip(0..).map(|(url, n)| {
        let person = Line::browser(url)
            .address(format!("203.0.{n}.5"))
            .later(n * 600);
        person.referrer("https://www.google.com/")
    });
    let report = report(&(trap(Line::gptbot) + &log(visits)));
    let pages = ["/shop/tents?color=c4&size=s2&brand=b1"];
    assert_eq!(closed(&report, &pages), [""; 0], "{}", fix(&report));
    assert_says(fix(&report), &["20 search landing pages"]);
}

#[test]
fn a_landing_with_a_secret_is_spared_but_not_printed() {
    let secret = "9f8e7d6c5b4a39281706f5e4d3c2b1a0";
    let report = report(&(trap(Line::gptbot) + &visit(&format!("{TRAP_URL}&key={secret}"))));
    assert_says(fix(&report), &["1 search landing page"]);
    assert!(!report.to_string().contains(secret));
}

#[test]
fn a_tag_that_is_added_on_a_click_gets_no_line() {
    let pages = (0..200).flat_map(|n| [format!("/news/{n}"), format!("/news/{n}?gad_source=1")]);
    let report = report(&(crawl(pages) + &visit("/news/7?gad_source=5")));
    assert_eq!(report["traps"][0]["disallow"], json!([]));
}

#[test]
fn sitemap_entries_stay_open() {
    let listed = Vec::from_iter((0..30).map(|n| format!("/brands?brand=maker{n}")));
    let sandbox = Sandbox::with_ranges();
    sandbox.write(
        "sitemap.txt",
        log(listed.iter().map(|url| format!("https://example.com{url}"))),
    );
    let report = sandbox.report(
        crawl(filtered("/shop/tents?")),
        &["--sitemap", "sitemap.txt"],
    );
    assert_says(
        fix(&report),
        &[
            "To spare 30 sitemap pages (such as /brands?brand=maker0)",
            "Disallow: /shop/*?brand=",
        ],
    );
    let junk = "/shop/tents?brand=b1";
    assert_eq!(closed(&report, &[&listed[3], junk]), [junk]);
}

#[test]
fn a_key_that_is_used_in_more_places_than_can_be_judged_is_not_blocked_everywhere() {
    let letters = || 'a'..='z';
    let names = letters().flat_map(|a| letters().map(move |b| format!("{a}{b}")));
    let listings = names.flat_map(|name| ('a'..='d').map(move |c| format!("/list{name}{c}")));
    let listings = listings.flat_map(|path| [format!("{path}?brand=b1"), path]);
    let makers = letters().map(|a| format!("/manufacturer-page.php?brand=firm{a}"));
    let urls = filtered("/shop?").into_iter().chain(listings).chain(makers);
    let report = report(&crawl(urls));
    let urls = [
        "/manufacturer-page.php?brand=firmc",
        "/shop?color=c1&size=s1",
    ];
    assert_eq!(closed(&report, &urls), urls[1..]);
    assert_says(fix(&report), &["more kinds of page than could be checked"]);
}
