//! `botlog robots`, and the log against `--robots`.

use std::fs;

use serde_json::{Value, json};

use crate::servers::http::HttpServer;
use crate::support::{IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, log, shared};

const PRIVATE: &str = "User-agent: *\nDisallow: /private\n";

fn check(robots: impl AsRef<[u8]>, bot: &str, urls: &[&str]) -> crate::support::Output {
    let sandbox = Sandbox::new();
    sandbox.write("robots.txt", robots);
    sandbox
        .botlog(&["robots", "robots.txt", "--as", bot])
        .args(urls)
        .run()
}

fn report(robots: &str, log: &str, args: &[&str]) -> Value {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("robots.txt", robots);
    sandbox.report(log, &[&["--robots", "robots.txt"], args].concat())
}

#[test]
fn the_deciding_line_is_named() {
    let robots = "User-agent: Googlebot\r\nDisallow: /a # why\r\n\r\nUser-agent: *\r\nDisallow: /\r\n\
                  user-agent: googlebot/2.1\r\nAllow: /a/%7Eb\r\n";
    let output = check(
        robots,
        "Googlebot-Image",
        &["/a", "https://example.com/a/~b#c", "/b"],
    );
    assert_eq!(
        output.exits(1).stdout,
        "disallowed\t/a\tline 2: Disallow: /a (User-agent: Googlebot)\n\
         allowed\thttps://example.com/a/~b#c\tline 7: Allow: /a/%7Eb (User-agent: Googlebot)\n\
         allowed\t/b\tno rule matches (User-agent: Googlebot)\n"
    );
    check(robots, "AnyToken", &["/b"]).exits(1);
    check(robots, "AnyToken", &["/robots.txt"]).exits(0);
    check(robots, "AdsBot-Google", &["/b"]).exits(0);
    check(
        "User-agent: MJ12bot\nDisallow: /ツ",
        "MJ12bot",
        &["/%e3%83%84"],
    )
    .exits(1);
}

#[test]
fn hostile_files_are_decided_and_cut_at_the_limit() {
    let rules = (0..20_000).map(|n| format!("Disallow: /{}b{n}\n", "*a".repeat(20)));
    let robots = format!("User-agent: *\n{}Disallow: /\n", String::from_iter(rules));
    let output = check(robots, "Googlebot", &[&format!("/{}", "a".repeat(30_000))]).exits(0);
    assert_says(&output.stderr, &["first 500 KiB"]);
}

#[test]
fn what_is_no_robots_txt_is_refused() {
    for (content, cause) in [
        (&b"<!DOCTYPE html><html>"[..], "an HTML page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "a binary file"),
        (b"\xff\xfeU\0s\0", "UTF-16"),
        (b"Not Found", "no User-agent line"),
    ] {
        assert_says(
            &check(content, "x", &["/"]).exits(2).stderr,
            &["robots.txt", cause],
        );
    }
    check("# nothing\n", "x", &["/"]).exits(0);
    assert_says(&check("", "x", &["page"]).exits(2).stderr, &["not a URL"]);
}

#[test]
fn refusing_googlebot_is_never_the_advice() {
    let log = Line::googlebot("/private/a").times(3) + &Line::gptbot("/private/a").times(3);
    let report = report(PRIVATE, &log, &["--robots-date", "2026-01-01"]);
    for (bot, refuses) in [("Googlebot", false), ("GPTBot", true)] {
        let finding = report["findings"].row("id", &format!("robots.ignored:{bot}"));
        assert_eq!(finding["fix"].to_string().contains("403"), refuses, "{bot}");
    }
}

#[test]
fn only_a_bot_that_could_know_the_rule_is_accused() {
    let hit = Line::gptbot("/private/a");
    let log = log([
        hit.clone(),
        hit.clone().later(86_400),
        hit.clone().later(90_000),
        hit.clone().later(90_000).address(IMPOSTOR),
        hit.later(90_000)
            .agent("Mozilla/5.0 (compatible; ChatGPT-User/1.0)"),
        Line::gptbot("/public").later(90_000),
    ]);
    let dated = report(PRIVATE, &log, &["--robots-date", "2026-03-02"]);
    let expected = json!({"id": "robots.ignored:GPTBot", "hits": 2, "examples": ["/private/a"]});
    assert_has(dated.finding("robots.ignored"), expected);
    assert_has(
        &dated["robots"]["violations"][0],
        json!({"line": 2, "rule": "Disallow: /private"}),
    );
    assert_eq!(
        dated["robots"]["disallowed_today"].column("hits"),
        json!([1])
    );

    let new = report(PRIVATE, &log, &[]);
    assert!(new.findings("robots.").is_empty());
    assert_eq!(new["robots"]["disallowed_today"].column("hits"), json!([3]));
}

#[test]
fn a_downloaded_file_has_no_date() {
    let server = HttpServer::start();
    let url = server.serve("/robots.txt", PRIVATE);
    let log = Line::gptbot("/private").times(1);
    let text = Sandbox::new()
        .analyse(log, &["--robots", &url, "--full"])
        .text();
    assert_says(&text, &["Would be disallowed today", "date is unknown"]);
}

#[test]
fn the_file_applies_to_one_host() {
    let hit = |host| Line::gptbot("/private").host(host);
    let log = hit("a.example").times(2) + &hit("b.example").times(3);
    let report = report(PRIVATE, &log, &["--robots-date", "2026-01-01"]);
    assert_eq!(report.finding("robots.ignored")["hits"], 3);
    assert_says(&report["notes"].to_string(), &["applied to b.example only"]);
}

#[test]
fn blocking_search_is_a_finding_only_where_it_costs() {
    let visit = |path| Line::browser(path).referrer("https://www.google.com/");
    let log = visit("/blog/a").times(5) + &visit("/cart").times(1) + &Line::googlebot("/").times(1);
    let findings = |rule: &str| {
        let report = report(&format!("User-agent: *\nDisallow: {rule}\n"), &log, &[]);
        Vec::from_iter(report.findings("robots.blocks-search").into_iter().cloned())
    };
    assert!(findings("/cart").is_empty());
    for (rule, severity, says) in [
        ("/", "high", "the whole site"),
        ("/blog/", "medium", "5 visits"),
        ("/*.js$", "low", "JavaScript"),
    ] {
        let [finding] = &findings(rule)[..] else {
            panic!("{rule}")
        };
        assert_has(
            finding,
            json!({"severity": severity, "bots": ["Googlebot", "bingbot"]}),
        );
        assert_says(&finding["title"].to_string(), &[says]);
    }
}

#[test]
fn ai_bots_and_tokens_are_listed() {
    let robots = "User-agent: GPTBot\nUser-agent: Google-Extended\nDisallow: /\n\
                  User-agent: CCBot\nDisallow: /a\n";
    let report = report(
        robots,
        &Line::googlebot("/").times(1),
        &["--only", "robots"],
    );
    for (name, access) in [
        ("GPTBot", "disallowed"),
        ("Google-Extended", "disallowed"),
        ("CCBot", "partly"),
        ("ClaudeBot", "allowed"),
        ("Applebot-Extended", "allowed"),
    ] {
        assert_eq!(report["robots"]["ai"].row("name", name)["access"], access);
    }
}

fn warnings_of(robots: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("robots.txt", robots);
    let botlog = sandbox.botlog(&[
        "robots",
        "robots.txt",
        "--as",
        "Googlebot",
        "example.com/last",
    ]);
    botlog.run().exits(1).stderr
}

#[test]
fn a_line_of_robots_txt_that_cannot_work_is_named() {
    for (line, cause) in [
        ("Dissalloww: /a", "cannot parse"),
        ("keep out please", "cannot parse"),
        ("/a/", "cannot parse"),
        ("Disallow; /a", "cannot parse"),
        ("Sitemap https://example.com/s.xml", "cannot parse"),
        ("<b>Warning</b>: a.php", "cannot parse"),
        ("\u{feff}Disallow: /a", "invisible character"),
        ("\u{a0}Disallow: /a", "invisible character"),
        ("Disallow: admin/", "starts with / or *"),
        ("Disallow: https://example.com/a", "starts with / or *"),
        ("Disallow: /a, /b", "several paths"),
        ("Crawl-delay: 1 Disallow: /a", "one field"),
        ("User-agent: GPTBot Disallow: /", "one field"),
        ("User-agent: GPTBot, CCBot", "one name"),
        ("User-agent:", "names no crawler"),
    ] {
        let warnings = warnings_of(&format!(
            "User-agent: *\r\n\r\n{line}\r\nDisallow: /last\r\n"
        ));
        assert_says(&warnings, &["warning: robots.txt, line 3:", cause]);
        assert_eq!(warnings.lines().count(), 1);
    }
    let early = warnings_of("Disallow: /a\nAllow: /b\nUser-agent: *\nDisallow: /last");
    assert_says(&early, &["before any User-agent line", "on lines 1 and 2"]);
}

#[test]
fn what_robots_txt_files_commonly_hold_is_no_warning() {
    let robots = "\u{feff}# START BLOCK\nSitemap: https://example.com/s.xml\n\
        User-agent: Mozilla/5.0 (KHTML, like Gecko)\nUser-agent: Offline Explorer\nDisallow:\n\u{a0}\n\
        user-agent : * # all\n\tCrawl-Delay: 0.5\nRequest-rate: 1/5\nVisit-time: 0600-0845\n\
        Content-Signal: search=yes, ai-train=no\nClean-param: a&b /shop/\nHost: example.com\n\
        Noindex: /a\nACAP-crawler: *\nSchemamap: https://example.com/m.xml\nDisallow: */feed/\n\
        Disallow: /My Files/\nDisallow: /wiki/Special:Search\nDisallow /b\nDisallow:/last\n\u{1a}";
    assert_eq!(warnings_of(robots), "");
}

fn base64(text: &str) -> Vec<u8> {
    let alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digits = text.chars().filter_map(|c| alphabet.find(c));
    let bits: String = digits.map(|digit| format!("{digit:06b}")).collect();
    let byte = |n: usize| u8::from_str_radix(&bits[8 * n..][..8], 2).unwrap();
    (0..bits.len() / 8).map(byte).collect()
}

#[test]
#[ignore = "reads ../shared"]
fn googles_conformance_cases() {
    for line in fs::read_to_string(shared("robots/cases.jsonl"))
        .unwrap()
        .lines()
    {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| case[key].as_str().unwrap_or_default();
        let robots = [text("robots").into(), base64(text("robots_base64"))].concat();
        // Google compares a raw URL as given; the RFC encodes it first.
        let allowed = case["allowed"] == true || !text("url").is_ascii();
        let output = check(robots, text("agent"), &[text("url")]);
        assert_eq!(output.code, Some(i32::from(!allowed)), "{line}\n{output:?}");
    }
}
