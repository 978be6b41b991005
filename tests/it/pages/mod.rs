//! `botlog pages` and the report's Pages section.

mod exports;
mod findings;
mod matching;

use polars::prelude::{ParquetReader, SerReader};
use serde_json::{Value, json};

use crate::support::{Botlog, Line, Report, Sandbox, assert_has, assert_says, log};

const DAY: i64 = 86_400;
const GOOGLE: &str = "https://www.google.com/";

/// Writes `access.log` and prepares `botlog pages` on it.
fn pages<'a>(sandbox: &'a Sandbox, log: &str, args: &[&str]) -> Botlog<'a> {
    sandbox.write("access.log", log);
    sandbox
        .botlog(&["pages", "access.log", "--ranges", "ranges"])
        .args(args)
}

#[track_caller]
fn rows(sandbox: &Sandbox, log: &str, args: &[&str]) -> Value {
    pages(sandbox, log, args).args(&["--sort", "url"]).json()["rows"].take()
}

/// A sandbox with `crawl.csv`, whose rows are `path,status,indexability,reason,depth,inlinks`.
fn with_crawl(rows: impl IntoIterator<Item = impl AsRef<str>>) -> Sandbox {
    let header = "Address,Status Code,Indexability,Indexability Status,Crawl Depth,Inlinks\n";
    let rows = rows
        .into_iter()
        .map(|row| format!("https://example.com{}", row.as_ref()));
    let sandbox = Sandbox::with_ranges();
    sandbox.write("crawl.csv", header.to_owned() + &log(rows));
    sandbox
}

fn visit(url: &str) -> Line {
    Line::browser(url).referrer(GOOGLE)
}

#[test]
fn a_row_joins_the_log_with_all_three_lists() {
    let sandbox = with_crawl([
        "/,200,Indexable,,0,9",
        "/a,200,Indexable,,1,4",
        "/b,200,Non-Indexable,noindex,2,1",
    ]);
    sandbox.write(
        "clicks.csv",
        "Top pages,Clicks,Impressions\nhttps://example.com/a,7,\"1,200\"\n",
    );
    sandbox.write(
        "sitemap.txt",
        "https://example.com/a\nhttps://example.com/c\n",
    );
    let lines = [
        Line::googlebot("/"),
        Line::googlebot("/a"),
        Line::bingbot("/a").later(DAY).status(304),
        Line::gptbot("/a").later(DAY),
        // An impostor's request is no crawl.
        Line::googlebot("/b").address("203.0.113.9"),
        visit("/a?utm_source=x").later(2 * DAY + DAY / 2),
        Line::browser("/a").later(3 * DAY),
    ];
    let lists = [
        "--crawl",
        "crawl.csv",
        "--search-console",
        "clicks.csv",
        "--sitemap",
        "sitemap.txt",
    ];
    let rows = rows(&sandbox, &log(lines), &lists);
    assert_has(
        rows.row("url", "/a"),
        json!({
            "host": "example.com", "kind": "page", "googlebot_hits": 1, "search_hits": 2, "ai_hits": 1,
            "bot_hits": 3, "visits": 1, "first_crawl": "2026-03-02T10:00:00Z", "last_crawl": "2026-03-03T10:00:00Z",
            "last_status": 304, "first_visit": "2026-03-04T22:00:00Z", "days_to_visit": 2.5, "in_crawl": true,
            "in_sitemap": true, "orphan": false, "indexable": true, "depth": 1, "inlinks": 4, "clicks": 7,
            "impressions": 1200,
        }),
    );
    assert_has(
        rows.row("url", "/b"),
        json!({"search_hits": 0, "indexability": "noindex", "clicks": null}),
    );
    assert_has(
        rows.row("url", "/c"),
        json!({"in_crawl": false, "in_sitemap": true, "first_crawl": null}),
    );
}

#[test]
fn without_lists_their_columns_are_empty_and_not_false() {
    let rows = rows(
        &Sandbox::with_ranges(),
        &Line::googlebot("/a").times(2),
        &[],
    );
    assert_has(
        &rows[0],
        json!({"url": "/a", "search_hits": 2, "in_crawl": null, "in_sitemap": null, "orphan": null}),
    );
}

#[test]
fn a_url_matches_however_it_is_escaped() {
    let sandbox = with_crawl([
        "/café,200,,,1,1",
        "/a%20b,200,,,1,1",
        "/~x#top,200,,,1,1",
        "/q?a=1,200,,,1,1",
    ]);
    let lines = ["/caf%c3%a9", "/a%20b", "/%7Ex", "/q?a=1"].map(Line::googlebot);
    let rows = rows(&sandbox, &log(lines), &["--crawl", "crawl.csv"]);
    assert_eq!(rows.column("search_hits"), json!([1, 1, 1, 1]));
    assert_eq!(rows.column("in_crawl"), json!([true, true, true, true]));
}

#[test]
fn the_row_that_redirects_http_to_https_does_not_hide_the_page() {
    let sandbox = Sandbox::with_ranges();
    let crawl = "Address,Status Code,Crawl Depth,Redirect URL\n\
        http://example.com/a,301,0,https://example.com/a\nhttps://example.com/a,200,1,\nhttps://example.com/b,200,2,\n";
    sandbox.write("crawl.csv", crawl);
    let rows = rows(
        &sandbox,
        &Line::googlebot("/a").times(1),
        &["--crawl", "crawl.csv"],
    );
    assert_has(
        rows.row("url", "/a"),
        json!({"indexability": "indexable", "crawl_status": 200}),
    );
}

#[test]
fn every_format_has_the_same_rows() {
    let sandbox = with_crawl(["/a,200,Indexable,,1,4", "/b,200,Indexable,,1,4"]);
    let lines = log(["/a", "/a", "/=cmd"].map(Line::googlebot));
    for name in ["pages.csv", "pages.jsonl", "pages.parquet"] {
        pages(&sandbox, &lines, &["--crawl", "crawl.csv", "-o", name]).text();
    }
    let csv = sandbox.read("pages.csv");
    assert!(csv.starts_with("host,url,kind,googlebot_hits,"), "{csv}");
    assert_says(
        csv.lines().nth(1).unwrap(),
        &["example.com,/a,page,2,2,0,0,2,0,0,2026-03-02"],
    );
    assert_eq!(
        [
            csv.lines().count() - 1,
            sandbox.read("pages.jsonl").lines().count()
        ],
        [3, 3]
    );
    let parquet = std::fs::File::open(sandbox.path("pages.parquet")).unwrap();
    assert_eq!(
        ParquetReader::new(parquet).finish().unwrap().shape(),
        (3, 27)
    );
    let text = pages(&sandbox, &lines, &["--crawl", "crawl.csv", "--top", "1"]).text();
    assert_says(
        &text,
        &["2 2 0 0 1 200 indexable 2026-03-02 /a", "and 2 more URLs"],
    );
}

#[test]
fn a_store_gives_the_same_rows_as_its_log() {
    let sandbox = with_crawl(["/a,200,Indexable,,1,4", "/b,200,Indexable,,1,4"]);
    let lines = log([
        Line::googlebot("/a"),
        Line::gptbot("/c").later(DAY),
        visit("/a").later(2 * DAY),
    ]);
    let from_log = rows(&sandbox, &lines, &["--crawl", "crawl.csv"]);
    sandbox
        .botlog(&[
            "ingest",
            "access.log",
            "--store",
            "history",
            "--ranges",
            "ranges",
        ])
        .text();
    let stored = sandbox.botlog(&[
        "pages",
        "--store",
        "history",
        "--crawl",
        "crawl.csv",
        "--sort",
        "url",
    ]);
    assert_eq!(stored.json()["rows"], from_log);
}

#[test]
fn a_list_that_needs_an_export_says_which() {
    let (sandbox, line) = (Sandbox::with_ranges(), Line::googlebot("/").times(1));
    assert_says(
        &pages(&sandbox, &line, &["--only", "orphans"]).error(),
        &["needs --crawl"],
    );
    assert_says(
        &pages(&sandbox, &line, &["--only", "failing"]).error(),
        &["needs --search-console"],
    );
}

#[test]
fn the_configuration_names_the_exports_for_the_weekly_report() {
    let sandbox = with_crawl((0..10).map(|n| format!("/{n},200,Indexable,,1,1")));
    sandbox.write(
        "etc/botlog.toml",
        "crawl = '../crawl.csv'\nranges = '../ranges'\nstore = '../history'",
    );
    let lines = (-1..8).flat_map(|day| {
        (0..6).map(move |n| Line::googlebot(format!("/{n}")).later(day * DAY + n * 4 * 3600))
    });
    sandbox.write("access.log", log(lines));
    let weekly = [
        "weekly",
        "access.log",
        "--config",
        "etc/botlog.toml",
        "--week",
        "2026-W10",
    ];
    let report = sandbox.botlog(&weekly).report();
    assert_has(&report["pages"], json!({"days": 7, "indexable": 10}));
    assert_has(
        report.finding("page.uncrawled"),
        json!({"title": "No search crawler fetched 4 of 10 indexable pages in these 7 days"}),
    );
}

#[test]
fn a_crawl_of_one_folder_has_no_orphans_outside_it_whichever_row_comes_first() {
    let posts = (0..20).map(|n| format!("/blog/{n}"));
    let crawled = Vec::from_iter(posts.chain(["/blog".into()]));
    let sandbox = with_crawl(
        crawled
            .iter()
            .map(|path| format!("{path},200,Indexable,,1,4")),
    );
    let others = ["/shop/a", "/blogger", "/blog/lost"].map(String::from);
    let text = log(crawled.into_iter().chain(others).map(Line::googlebot));
    // The order of the joined rows differs from run to run.
    for _ in 0..6 {
        let orphans = rows(
            &sandbox,
            &text,
            &["--crawl", "crawl.csv", "--only", "orphans"],
        );
        assert_eq!(orphans.column("url"), json!(["/blog/lost"]));
    }
}
