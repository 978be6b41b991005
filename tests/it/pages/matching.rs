//! An export that does not fit the log says why, and accuses nobody.

use super::*;

fn crawl_of(address: impl Fn(u32) -> String) -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    let rows = log((0..40).map(|n| address(n) + ",200"));
    sandbox.write("crawl.csv", format!("Address,Status Code\n{rows}"));
    sandbox
}

fn crawled(host: Option<&str>) -> String {
    let line = |n: i64| Line::googlebot(format!("/p/item-{n}")).later(n * DAY);
    log((0..40).map(|n| host.map_or(line(n), |host| line(n).host(host))))
}

/// Returns the notes.
#[track_caller]
fn mismatched(sandbox: &Sandbox, lines: &str) -> String {
    let report = sandbox.report(lines, &["--crawl", "crawl.csv"]);
    assert_eq!(report["pages"]["inputs"][0]["mismatched"], true);
    assert_eq!(report.findings("page."), [&Value::Null; 0]);
    report["notes"].to_string()
}

#[test]
fn the_scheme_and_www_make_no_difference() {
    for site in [
        "http://example.com",
        "https://www.example.com",
        "HTTPS://Example.com:443",
    ] {
        let sandbox = crawl_of(|n| format!("{site}/p/item-{n}"));
        for host in [None, Some("example.com")] {
            let report = sandbox.report(crawled(host), &["--crawl", "crawl.csv"]);
            assert_has(
                &report["pages"]["inputs"][0],
                json!({"urls": 40, "matched": 40, "mismatched": false}),
            );
        }
    }
}

#[test]
fn another_host_is_named_with_the_flag_that_joins_it() {
    let (sandbox, lines) = (
        crawl_of(|n| format!("https://staging.example.org/p/item-{n}")),
        crawled(Some("example.com")),
    );
    let alias = "staging.example.org=example.com";
    assert_says(
        &mismatched(&sandbox, &lines),
        &[
            "It is of staging.example.org, and the log of example.com",
            &format!("--host-alias {alias}"),
        ],
    );
    let report = sandbox.report(&lines, &["--crawl", "crawl.csv", "--host-alias", alias]);
    assert_eq!(report["pages"]["inputs"][0]["matched"], 40);
    let warned = pages(&sandbox, &lines, &["--crawl", "crawl.csv"])
        .run()
        .exits(0)
        .stderr;
    assert_says(&warned, &["warning", "No URL in crawl.csv matches"]);
}

#[test]
fn another_spelling_is_named_with_an_example() {
    for (pattern, cause) in [
        ("/p/item-N/", "a final slash"),
        ("/p/item-N?lang=en", "their queries"),
        ("/shop/item-N.html", "folders or extensions"),
    ] {
        let sandbox = crawl_of(|n| {
            format!(
                "https://example.com{}",
                pattern.replace('N', &n.to_string())
            )
        });
        assert_says(
            &mismatched(&sandbox, &crawled(None)),
            &["Only 0 of the 40 URLs", cause, &pattern.replace('N', "0")],
        );
    }
}

#[test]
fn another_sites_export_raises_nothing() {
    let sandbox = crawl_of(|n| format!("https://example.org/news/story-{n}"));
    assert_says(
        &mismatched(&sandbox, &crawled(None)),
        &["may be of another site"],
    );
}

#[test]
fn pages_on_a_host_that_the_log_lacks_are_not_called_uncrawled() {
    let sandbox = crawl_of(|n| match n {
        ..30 => format!("https://example.com/p/item-{n}"),
        _ => format!("https://blog.example.com/post-{n}"),
    });
    for host in [None, Some("example.com")] {
        let report = sandbox.report(crawled(host), &["--crawl", "crawl.csv"]);
        assert_has(
            &report["pages"]["inputs"][0],
            json!({"on_other_hosts": 10, "matched": 30}),
        );
        assert_eq!(report["pages"]["uncrawled"]["pages"], 0);
    }
}
