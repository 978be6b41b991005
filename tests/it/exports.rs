//! `botlog hits` and `botlog urls`.

use polars::prelude::{ParquetReader, SerReader};
use serde_json::{Value, json};

use crate::support::{IMPOSTOR, Line, Sandbox, assert_has, assert_says, log};

fn sandbox() -> (Sandbox, Vec<Line>) {
    let lines = vec![
        Line::googlebot("/shop/a?color=red").millis(250),
        Line::browser("/").referrer("https://www.bing.com/"),
        Line::googlebot("/shop/a?color=red").later(60).status(503),
        Line::googlebot("/b").address(IMPOSTOR),
        Line::gptbot("/b").status(404),
    ];
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", log(&lines));
    (sandbox, lines)
}

fn records(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn each_filter_picks_its_raw_lines_in_order() {
    let (sandbox, lines) = sandbox();
    for (filter, expected) in [
        (&[][..], &[0, 2, 3, 4][..]),
        (&["--bot", "gptbot"], &[4]),
        (&["--verdict", "spoofed"], &[3]),
        (&["--address", "192.0.2.0/24"], &[0, 2]),
        (&["--status", "5xx,404"], &[2, 4]),
        (&["--url", "/*?color="], &[0, 2]),
        (&["--finding", "spoofing"], &[3]),
        (&["--visits"], &[1]),
    ] {
        let printed = sandbox
            .botlog(&[
                "hits",
                "access.log",
                "--ranges",
                "ranges",
                "--format",
                "raw",
            ])
            .args(filter)
            .text();
        assert_eq!(
            printed,
            log(expected.iter().map(|index| &lines[*index])),
            "{filter:?}"
        );
    }
}

#[test]
fn standard_input_can_be_read_twice() {
    let (sandbox, lines) = sandbox();
    let printed = sandbox
        .botlog(&["hits", "-", "--ranges", "ranges", "--format", "jsonl"])
        .stdin(log(&lines))
        .text();
    let first = json!({"time": "2026-03-02T10:00:00Z", "bot": "Googlebot", "verdict": "verified", "address": "192.0.2.1", "host": null, "url": "/shop/a?color=red", "status": 200, "response_ms": 250.0});
    assert_has(&records(&printed)[0], first);
}

#[test]
fn urls_has_a_row_per_bot_and_url_without_impostors() {
    let (sandbox, _) = sandbox();
    assert_eq!(
        sandbox
            .botlog(&["urls", "access.log", "--ranges", "ranges"])
            .text(),
        "bot,host,url,hits,verified,redirects,errors,bytes,first_crawl,last_crawl,last_status
GPTBot,,/b,1,1,0,1,100,2026-03-02T10:00:00Z,2026-03-02T10:00:00Z,404
Googlebot,,/shop/a?color=red,2,2,0,1,200,2026-03-02T10:00:00Z,2026-03-02T10:01:00Z,503
"
    );
}

#[test]
fn parquet_files_read_back() {
    let (sandbox, _) = sandbox();
    for (filter, statuses) in [("4xx,5xx", &[503, 404][..]), ("418", &[])] {
        sandbox
            .botlog(&[
                "hits",
                "access.log",
                "--status",
                filter,
                "-o",
                "hits.parquet",
            ])
            .text();
        let frame = ParquetReader::new(std::fs::File::open(sandbox.path("hits.parquet")).unwrap())
            .finish()
            .unwrap();
        assert_eq!(
            frame
                .column("status")
                .unwrap()
                .i64()
                .unwrap()
                .iter()
                .flatten()
                .collect::<Vec<_>>(),
            statuses
        );
        assert!(frame.column("time").unwrap().dtype().is_temporal());
    }
}

#[test]
fn log_text_is_no_formula_in_csv() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "access.log",
        Line::googlebot("/")
            .referrer(r"=cmd|\x1b[2J")
            .agent("@SUM(1) Googlebot/2.1")
            .times(1),
    );
    assert!(
        sandbox
            .botlog(&["hits", "access.log"])
            .text()
            .ends_with(",'=cmd|\\x1b[2J,'@SUM(1) Googlebot/2.1\n")
    );
}

#[test]
fn bad_arguments_name_the_cause() {
    let (sandbox, _) = sandbox();
    for (args, cause) in [
        (["--finding", "trap.facets"], "spoofing"),
        (["--url", "shop"], "must start with /"),
        (["--status", "five"], "5xx"),
        (["-o", "hits.xls"], "hits.xls"),
        (["-o", "access.log"], "will not be overwritten"),
    ] {
        assert_says(
            &sandbox
                .botlog(&["hits", "access.log", "--ranges", "ranges"])
                .args(&args)
                .error(),
            &[cause],
        );
    }
}
