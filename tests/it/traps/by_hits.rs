//! Traps and waste that show in a page's hits: loops, aliases, downloads and catch-all pages.

use std::fmt::Write;

use serde_json::Value;

use super::site::{Site, traps_in};
use super::{SEEDS, kinds, text};
use crate::support::{Line, Sandbox};

const CRAWLER: &str = "Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)";
const SCANNER: &str = "python-requests/2.31.0";
const HOME: &str = "example.com";

/// A log with hosts, pauses and sizes of a test's choosing.
struct Log {
    site: Site,
    seed: u64,
    lines: String,
    clock: usize,
    agent: &'static str,
}

type Part = fn(&mut Log);

impl Log {
    fn with(seed: u64, parts: &[Part]) -> String {
        let mut log = Self {
            site: Site::new(seed),
            seed,
            lines: String::new(),
            clock: 0,
            agent: CRAWLER,
        };
        log.site.pages.push("/".into());
        log.each_page(|log, page| (0..2).for_each(|_| log.page(HOME, page, page)));
        parts.iter().for_each(|part| part(&mut log));
        log.lines
    }

    fn each_page(&mut self, visit: impl Fn(&mut Self, &str)) {
        self.site
            .pages
            .clone()
            .iter()
            .for_each(|page| visit(self, page));
    }

    fn hit(&mut self, pause: usize, host: &str, url: &str, status: u16, bytes: usize) {
        self.clock += pause;
        let time = chrono::DateTime::from_timestamp(1_772_409_600 + self.clock as i64, 0).unwrap();
        let (time, agent) = (time.format("%d/%b/%Y:%T %z"), self.agent);
        let client = format!("{host}:443 198.51.100.{}", self.site.number(1..=200));
        let request = format!(r#""GET {url} HTTP/1.1" {status} {bytes}"#);
        writeln!(
            self.lines,
            r#"{client} - - [{time}] {request} "-" "{agent}""#
        )
        .unwrap();
    }

    /// Sizes follow content, are random or are constant, by the seed.
    fn page(&mut self, host: &str, url: &str, content: &str) {
        let hash = content
            .bytes()
            .fold(7, |hash, byte| (hash * 131 + usize::from(byte)) % 60_013);
        let sizes = [
            8_000 + hash + self.site.number(0..=80),
            self.site.number(2_000..=90_000),
            5_120,
        ];
        self.hit(20, host, url, 200, sizes[self.seed as usize % 3]);
    }
}

/// Checks that `botlog hits` prints as many requests as each finding counts.
pub fn assert_selected(log: &str, findings: &[Value]) {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", log);
    for finding in findings {
        let args = [
            "hits",
            "access.log",
            "--finding",
            text(finding, "id"),
            "--format",
            "jsonl",
        ];
        let output = sandbox.botlog(&args).run().exits(0);
        assert_eq!(finding["hits"], output.stdout.lines().count(), "{finding}");
    }
}

fn assert_kinds(seeds: std::ops::Range<u64>, parts: &[Part], expected: &[&str]) {
    for seed in seeds {
        let findings = traps_in(&Log::with(seed, parts));
        assert_eq!(kinds(&findings), expected, "seed {seed}: {findings:#?}");
    }
}

fn redirect_cycle(log: &mut Log) {
    let cycle = log.site.words(2);
    for hop in 0..40 {
        let pause = if hop % 10 == 0 { 3_600 } else { 1 };
        log.hit(pause, HOME, &format!("/{}", cycle[hop % 2]), 302, 0);
    }
}

fn honest_redirects(log: &mut Log) {
    for _ in 0..30 {
        (0..3).for_each(|_| log.hit(1, HOME, "/moved", 301, 0));
        (0..5).for_each(|_| log.hit(1, HOME, "/cached", 304, 0));
        (0..5).for_each(|_| log.hit(1, HOME, "/folder", 301, 0));
        log.hit(1, HOME, "/folder/", 200, 9_000);
        log.hit(3_600, HOME, "/old", 301, 0);
    }
    (0..40).for_each(|_| log.hit(30, HOME, "/watched", 302, 0));
}

fn spellings(log: &mut Log) {
    log.each_page(|log, page| {
        for alias in [
            format!("{page}/"),
            format!("{page}/index.html"),
            page.to_uppercase(),
        ] {
            log.page(HOME, &alias, page);
        }
    });
}

fn www(log: &mut Log) {
    log.each_page(|log, page| log.page("www.example.com", page, page));
}

fn wildcard_hosts(log: &mut Log) {
    log.each_page(|log, page| {
        for label in log.site.words(2) {
            log.page(&format!("{label}.{HOME}"), page, page);
        }
    });
}

fn honest_variants(log: &mut Log) {
    log.each_page(|log, page| {
        log.page("fr.example.com", page, page);
        log.page("example.de", page, page);
        log.hit(20, HOME, &format!("{page}/"), 301, 0);
    });
    for tenant in log.site.words(40) {
        let host = format!("{tenant}.{HOME}");
        for url in [
            "/".into(),
            log.site.pages[0].clone(),
            format!("/{}", log.site.slug()),
        ] {
            log.page(&host, &url, &format!("{host}{url}"));
        }
    }
}

fn repeated_download(log: &mut Log) {
    let url = format!("/files/{}.zip", log.site.word());
    (0..30).for_each(|_| log.hit(600, HOME, &url, 200, 73_000_000));
}

/// Some of the downloads are broken off.
fn cache_busted_download(log: &mut Log) {
    for turn in 0..30 {
        let bytes = if turn % 5 == 0 {
            9_000_000
        } else {
            80_000_000 + turn
        };
        let url = format!("/app.apk?v={}", 1_772_409_600 + 600 * turn);
        log.hit(600, HOME, &url, 200, bytes);
    }
}

fn honest_downloads(log: &mut Log) {
    for turn in 0..30 {
        let (time, size) = (1_772_409_600 + turn, 80_000_000 + 900_000 * turn);
        log.hit(1, HOME, &format!("/latest.zip?v={time}"), 200, size);
        log.hit(1, HOME, &format!("/tool.zip?v=1.{turn}"), 200, 80_000_000);
        log.hit(1, HOME, &format!("/get.php?no={time}"), 200, 80_000_000);
        log.hit(600, HOME, "/talk.mp4", 206, 8_000_000);
        log.hit(1, HOME, "/feed.xml", 200, 8_000_000);
        log.hit(1, HOME, "/nightly.zip", [200, 304][turn % 2], 8_000_000);
        log.hit(1, HOME, &format!("/release-{turn}.zip"), 200, 8_000_000);
    }
}

fn answer_anything(log: &mut Log) {
    for _ in 0..150 {
        let url = format!("/{}", log.site.words(2).join("/"));
        let bytes = 3_300 + url.len();
        log.hit(20, HOME, &url, 200, bytes);
    }
    log.agent = SCANNER;
    for probe in ["/.env", "/wp-login.php", "/.git/config"] {
        log.hit(1, HOME, probe, 200, 3_318);
    }
    log.agent = CRAWLER;
}

#[test]
fn loops() {
    assert_kinds(0..1, &[redirect_cycle], &["trap.redirect-loop"]);
}

#[test]
fn aliases() {
    for part in [spellings, www, wildcard_hosts] {
        assert_kinds(SEEDS, &[part], &["waste.aliases"]);
    }
}

#[test]
fn downloads() {
    assert_kinds(0..1, &[repeated_download], &["waste.downloads"]);
}

#[test]
fn downloads_under_cache_busting_urls_are_counted_in_full() {
    let log = Log::with(0, &[cache_busted_download]);
    let findings = traps_in(&log);
    assert_eq!(kinds(&findings), ["waste.downloads"]);
    assert!(text(&findings[0], "title").ends_with(": 2.0 GB of /app.apk"));
    assert_eq!(findings[0]["severity"], "medium");
    assert_eq!(findings[0]["hits"], 30);
    assert_selected(&log, &findings);

    let browser = Line::browser("/app.apk?v=1772409601")
        .host(HOME)
        .bytes(80_000_000);
    let title = ": 6.0 GB of /app.apk went to crawlers and browsers";
    assert!(text(&traps_in(&(log + &browser.times(50)))[0], "title").ends_with(title));
}

#[test]
fn catch_all() {
    assert_kinds(SEEDS, &[answer_anything], &["trap.catch-all"]);
}

#[test]
fn an_app_shell_or_a_challenge_is_no_catch_all() {
    let shell: Part = |log| (0..3).for_each(|_| log.hit(20, HOME, "/", 200, 3_318));
    let challenge: Part = |log| log.each_page(|log, page| log.hit(20, HOME, page, 200, 3_318));
    assert_kinds(0..1, &[answer_anything, shell], &[]);
    assert_kinds(0..1, &[answer_anything, challenge], &[]);
}

#[test]
fn look_alikes_are_not_flagged() {
    assert_kinds(
        SEEDS,
        &[honest_redirects, honest_variants, honest_downloads],
        &[],
    );
}

#[test]
fn all_are_found_on_one_site_and_select_their_hits() {
    let parts: [Part; 8] = [
        redirect_cycle,
        honest_redirects,
        spellings,
        wildcard_hosts,
        honest_variants,
        repeated_download,
        honest_downloads,
        answer_anything,
    ];
    let log = Log::with(0, &parts);
    let findings = traps_in(&log);
    assert_eq!(
        kinds(&findings),
        [
            "trap.catch-all",
            "trap.redirect-loop",
            "waste.aliases",
            "waste.downloads"
        ]
    );
    assert_selected(&log, &findings);
    let reversed = String::from_iter(log.lines().rev().flat_map(|line| [line, "\n"]));
    assert_eq!(findings, traps_in(&reversed));
}
