//! `--url`, which every report takes.

use serde_json::json;

use crate::support::{Line, Report, Sandbox, assert_has, assert_says, log};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    let hourly = |n: i64| {
        let urls = [
            format!("/blog/{}", n % 9),
            "/shop/a?color=red".into(),
            "/shop/a".into(),
        ];
        urls.map(|url| {
            Line::googlebot(url)
                .at("2026-03-02T00:00:00Z")
                .later(n * 3600)
        })
    };
    sandbox.write("access.log", log((0..24 * 8).flat_map(hourly)));
    sandbox.write("botlog.toml", "ranges = 'ranges'");
    sandbox
}

#[test]
fn a_report_counts_what_matches_and_accounts_for_the_rest() {
    let sandbox = sandbox();
    for (patterns, hits) in [
        (&["/blog/"][..], 192),
        (&["/shop/a$"], 192),
        (&["/*?color="], 192),
        (&["/blog/", "/shop/"], 576),
    ] {
        let flags = Vec::from_iter(patterns.iter().flat_map(|it| ["--url", it]));
        let report = sandbox.botlog(&["access.log"]).args(&flags).report();
        assert_eq!(report.line_counts(), [hits, 576 - hits, 0, 0]);
        assert_eq!(report.bot("Googlebot")["hits"], hits);
        assert_says(&report["notes"].to_string(), &[patterns[0]]);
    }
}

#[test]
fn every_command_takes_it_from_a_log_or_a_store() {
    let sandbox = sandbox();
    sandbox
        .botlog(&["ingest", "access.log", "--store", "history"])
        .text();
    for source in [&["access.log"][..], &["--store", "history"]] {
        for command in [
            &[][..],
            &["urls"],
            &["pages"],
            &["top", "--by", "url"],
            &["compare", "--at", "2026-03-06"],
        ] {
            let text = sandbox
                .botlog(command)
                .args(source)
                .args(&["--url", "/blog/"])
                .text();
            assert!(
                text.contains("/blog/") && !text.contains("/shop"),
                "{command:?}: {text}"
            );
        }
    }
    let weekly = [
        "weekly", "--store", "history", "--week", "2026-W10", "--url", "/blog/",
    ];
    assert_has(
        &sandbox.botlog(&weekly).report()["week"],
        json!({"hits": 168, "gaps": []}),
    );
}

#[test]
fn hours_without_a_match_are_no_gap_in_the_log() {
    let sandbox = sandbox();
    let rare = [0, 7].map(|day| Line::googlebot("/rare").later(day * 86_400).times(100));
    sandbox.write("more.log", rare.concat());
    let result = sandbox
        .botlog(&[
            "compare",
            "access.log",
            "more.log",
            "--at",
            "2026-03-06",
            "--url",
            "/rare",
        ])
        .json();
    assert_has(&result["before"], json!({"days": 4.0, "gaps": []}));
}

#[test]
fn the_sitemap_is_narrowed_too() {
    let sandbox = sandbox();
    sandbox.write(
        "sitemap.txt",
        "https://example.com/blog/1\nhttps://example.com/blog/x\nhttps://example.com/shop/a\n",
    );
    let report = sandbox
        .botlog(&["access.log", "--url", "/blog/", "--sitemap", "sitemap.txt"])
        .report();
    assert_eq!(
        report["coverage"]["uncrawled_pages"].column("url"),
        json!(["/blog/x"])
    );
}

#[test]
fn rules_are_not_made_from_a_part_of_the_site() {
    let error = sandbox()
        .botlog(&["rules", "--for", "nginx", "access.log", "--url", "/blog/"])
        .error();
    assert_says(&error, &["--url"]);
}

#[test]
fn a_pattern_that_matches_nothing_is_not_blamed_on_the_period() {
    let text = sandbox().botlog(&["access.log", "--url", "/Shop/"]).text();
    assert_says(&text, &["No request of this period passes the filters"]);
}
