//! What the join concludes, and what it must not.

use super::*;

const CRAWL: [&str; 2] = ["--crawl", "crawl.csv"];

fn urls(list: &Value) -> Value {
    list["first"].column("url")
}

#[test]
fn an_orphan_works_is_a_page_and_is_no_variant_of_a_linked_one() {
    let sandbox = with_crawl([
        "/,200,Indexable,,0,9",
        "/a,200,Indexable,,1,4",
        "/listed,200,Indexable,,,0",
    ]);
    let mut lines = Vec::from(
        [
            "/",
            "/a",
            "/old",
            "/listed",
            "/A/",
            "/a?ref=x",
            "/x.css",
            "/robots.txt",
        ]
        .map(Line::googlebot),
    );
    lines.extend([
        visit("/landing"),
        Line::googlebot("/gone").status(404),
        Line::googlebot("/moved").status(301),
        Line::googlebot("/removed"),
        Line::googlebot("/removed").later(60).status(410),
        Line::gptbot("/only-ai"),
    ]);
    let (lines, only) = (log(lines), [&CRAWL[..], &["--only", "orphans"]].concat());
    assert_eq!(
        rows(&sandbox, &lines, &only).column("url"),
        json!(["/landing", "/listed", "/old"])
    );
    let report = sandbox.report(&lines, &CRAWL);
    assert_has(
        &report["pages"]["orphans"],
        json!({"pages": 3, "search_hits": 2, "visits": 1}),
    );
    assert_has(
        report.finding("page.orphans"),
        json!({"hits": 2, "severity": "low"}),
    );
}

#[test]
fn a_crawl_that_is_cut_or_of_one_folder_makes_no_orphans_of_the_rest() {
    let lines = log((0..600)
        .map(|n| Line::googlebot(format!("/blog/{n}")))
        .chain([Line::googlebot("/shop/a")]));
    let crawl_of = |pages| with_crawl((0..pages).map(|n| format!("/blog/{n},200,Indexable,,1,1")));
    let cut = crawl_of(500).report(&lines, &CRAWL);
    assert_eq!(cut["pages"]["orphans"], json!(null));
    assert_says(&cut["notes"].to_string(), &["free version stops"]);
    assert_eq!(
        urls(&crawl_of(599).report(&lines, &CRAWL)["pages"]["orphans"]),
        json!(["/blog/599"])
    );
}

#[test]
fn frequency_is_given_by_depth_and_the_deep_pages_are_a_finding() {
    let sandbox = with_crawl(
        (0..60).map(|n| format!("/p/{n},200,Indexable,,{},1", if n < 30 { 1 } else { 5 })),
    );
    let fetch = |n: i64| Line::googlebot(format!("/p/{}", n % 33)).later(n * DAY / 6);
    let report = sandbox.report(log((0..66).map(fetch)), &CRAWL);
    let depths = &report["pages"]["by_depth"];
    assert_has(
        depths.row("name", "1"),
        json!({"pages": 30, "crawled": 30, "search_hits": 60}),
    );
    assert_has(
        depths.row("name", "5"),
        json!({"pages": 30, "crawled": 3, "search_hits": 6}),
    );
    assert_says(
        &report.finding("page.depth")["title"].to_string(),
        &["10% of the 30 pages", "100% of the others"],
    );
    assert_has(
        report.finding("page.uncrawled"),
        json!({"severity": "medium"}),
    );
}

#[test]
fn a_short_log_does_not_call_unfetched_pages_serious() {
    let sandbox = with_crawl((0..60).map(|n| format!("/p/{n},200,Indexable,,1,1")));
    let report = sandbox.report(
        log((0..20).map(|n| Line::googlebot(format!("/p/{n}")).later(n * 4000))),
        &CRAWL,
    );
    let finding = report.finding("page.uncrawled");
    assert_eq!(finding["severity"], "low");
    assert_says(&finding["evidence"].to_string(), &["too short"]);
}

#[test]
fn crawl_on_pages_that_cannot_be_indexed_is_split_by_the_reason() {
    let sandbox = with_crawl([
        "/a,200,Indexable,,1,1",
        "/tag,200,Non-Indexable,noindex,1,1",
        "/print,200,Non-Indexable,Canonicalised,1,1",
        "/old,301,Non-Indexable,Redirected,1,1",
        "/moved-since,301,Non-Indexable,Redirected,1,1",
    ]);
    let hits = [
        ("/a", 200, 60),
        ("/tag", 200, 15),
        ("/print", 200, 10),
        ("/old", 301, 5),
        ("/moved-since", 200, 10),
    ];
    let lines = hits.map(|(url, status, hits)| Line::googlebot(url).status(status).times(hits));
    let report = sandbox.report(lines.concat(), &CRAWL);
    assert_eq!(
        urls(&report["pages"]["non_indexable"]),
        json!(["/tag", "/print", "/old"])
    );
    let finding = report.finding("page.non-indexable");
    assert_says(
        &finding["title"].to_string(),
        &["30% of search crawlers' requests went to 3 pages"],
    );
    let command = shlex::split(finding["command"].as_str().unwrap()).unwrap();
    let evidence = sandbox.botlog(&Vec::from_iter(command[1..].iter().map(String::as_str)));
    assert_eq!(
        evidence.args(&["--format", "raw"]).text().lines().count(),
        30
    );
}

#[test]
fn a_page_with_clicks_fails_only_if_it_stays_broken() {
    let sandbox = Sandbox::with_ranges();
    let clicks = ["/gone", "/blip", "/mended", "/down", "/fine"]
        .map(|url| format!("https://example.com{url},40,900"));
    sandbox.write(
        "clicks.csv",
        format!("Top pages,Clicks,Impressions\n{}", log(clicks)),
    );
    let answers = [
        ("/gone", [200, 200, 404]),
        ("/blip", [200, 200, 503]),
        ("/mended", [404, 404, 200]),
        ("/down", [200, 500, 500]),
        ("/fine", [200; 3]),
    ];
    let lines = (0..3).flat_map(|at| {
        answers.map(|(url, all)| {
            Line::googlebot(url)
                .status(all[at])
                .later(2 * DAY * at as i64)
        })
    });
    let report = sandbox.report(log(lines), &["--search-console", "clicks.csv"]);
    assert_eq!(urls(&report["pages"]["failing"]), json!(["/down", "/gone"]));
    assert_has(
        report.finding("page.failing"),
        json!({"severity": "high", "title": "2 pages with 80 clicks from Google now fail for crawlers"}),
    );
}

#[test]
fn the_section_is_in_every_form_of_the_report_and_text_stays_text() {
    let sandbox = with_crawl([
        "/,200,Indexable,,0,1",
        "/<script>x</script>,200,Indexable,,4,1",
    ]);
    let lines = Line::googlebot("/").times(3);
    let shown = |format| {
        sandbox
            .analyse(&lines, &CRAWL)
            .args(&["--only", "pages", "--format", format])
            .text()
    };
    for format in ["text", "markdown", "html"] {
        assert_says(&shown(format), &["crawl.csv", "Depth"]);
    }
    let html = shown("html");
    assert!(
        html.contains("<svg") && !html.contains("<script>x"),
        "{html}"
    );
}

#[test]
fn a_filter_on_bots_does_not_make_pages_uncrawled() {
    let sandbox = with_crawl((0..10).map(|n| format!("/{n},200,Indexable,,1,1")));
    let fetches = |line: fn(String) -> Line, pages| log((0..pages).map(|n| line(format!("/{n}"))));
    let lines =
        fetches(Line::googlebot, 7) + &fetches(Line::bingbot, 10) + &fetches(Line::gptbot, 10);
    let only = |bot| sandbox.report(&lines, &["--crawl", "crawl.csv", "--bot", bot]);
    for bot in ["bingbot", "GPTBot"] {
        let report = only(bot);
        assert_has(
            &report["pages"],
            json!({"uncrawled": null, "missed_by_googlebot": null, "indexable": 10}),
        );
        assert_eq!(report.findings("page."), [&Value::Null; 0]);
    }
    assert_eq!(only("GPTBot")["pages"]["by_depth"], json!([]));
    assert_says(
        &only("Googlebot").finding("page.uncrawled")["title"].to_string(),
        &["Googlebot did not fetch 3 of 10"],
    );
    let flags = [
        "--crawl",
        "crawl.csv",
        "--bot",
        "bingbot",
        "--only",
        "uncrawled",
    ];
    assert_says(&pages(&sandbox, &lines, &flags).error(), &["drop --bot"]);
}

#[test]
fn a_share_of_the_clicks_is_of_all_of_them_whatever_the_url_filter() {
    let sandbox = Sandbox::with_ranges();
    sandbox.write(
        "clicks.csv",
        "Top pages,Clicks,Impressions\n/,9900,99000\n/tag/a,100,900\n",
    );
    let lines = log([Line::googlebot("/"), Line::googlebot("/tag/a").status(404)]);
    let report = sandbox.report(lines, &["--search-console", "clicks.csv", "--url", "/tag/"]);
    assert_eq!(report.finding("page.failing")["severity"], "medium");
    assert_says(
        &report.finding("page.failing")["evidence"].to_string(),
        &["That is 1% of"],
    );
}
