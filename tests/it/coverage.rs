//! The log against `--sitemap`.

use serde_json::{Value, json};

use crate::servers::http::{HttpServer, Reply};
use crate::support::{IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, gzip, log};

const DAY: i64 = 86_400;

pub fn urlset(paths: &[&str]) -> String {
    let entry = |path| format!("<url><loc>https://example.com{path}</loc></url>");
    format!(
        "<urlset>{}</urlset>",
        String::from_iter(paths.iter().map(entry))
    )
}

pub fn index(urls: &[&str]) -> String {
    let entry = |url| format!("<sitemap><loc>{url}</loc></sitemap>");
    format!(
        "<sitemapindex>{}</sitemapindex>",
        String::from_iter(urls.iter().map(entry))
    )
}

fn report(sitemap: impl AsRef<[u8]>, log: &str) -> Value {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("sitemap", sitemap);
    sandbox.report(log, &["--sitemap", "sitemap"])
}

#[test]
fn pages_are_crawled_uncrawled_or_broken() {
    let log = log([
        Line::googlebot("/old"),
        Line::googlebot("/").status(301),
        Line::googlebot("/gone"),
        Line::googlebot("/gone").status(404).later(DAY),
        Line::googlebot("/moved").status(301).later(DAY),
        Line::googlebot("/outage").status(503).later(DAY),
        Line::googlebot("/new").address(IMPOSTOR),
        Line::gptbot("/new"),
        Line::googlebot("/").later(10 * DAY),
    ]);
    let report = report(
        urlset(&["/", "/old", "/new", "/gone", "/moved", "/outage"]),
        &log,
    );
    let coverage = &report["coverage"];
    assert_has(
        coverage,
        json!({"listed": 6, "crawled": 5, "uncrawled": 1, "broken": 3}),
    );
    assert_has(
        &coverage["stalest_pages"][0],
        json!({"url": "/old", "days_since_fetch": 10}),
    );
    assert_eq!(
        report.finding("coverage.uncrawled")["examples"],
        json!(["/new"])
    );
    assert_has(
        report.finding("coverage.broken"),
        json!({"hits": 2, "examples": ["/gone", "/moved"]}),
    );
}

#[test]
fn a_covered_site_is_quiet_and_a_short_log_is_modest() {
    let log = Line::googlebot("/").times(1);
    assert!(
        report(urlset(&["/"]), &log)
            .findings("coverage.")
            .is_empty()
    );
    let short = report(urlset(&["/", "/a", "/b"]), &log);
    assert_eq!(short.finding("coverage.uncrawled")["severity"], "low");
}

#[test]
fn unlisted_leaves_out_what_has_another_cause() {
    let lines = (0..30).flat_map(|n| {
        [
            Line::googlebot(format!("/tag/{n}")),
            Line::googlebot(format!("/?page={n}")),
            Line::googlebot(format!("/gone/{n}")).status(404),
            Line::googlebot(format!("/{n}.png")),
        ]
    });
    assert_eq!(
        report(urlset(&["/"]), &log(lines)).finding("coverage.unlisted")["hits"],
        30
    );
}

#[test]
fn every_form_lists_the_same_pages() {
    let log = log(["/caf%c3%a9", "/a%2Cb?x=1&y=2"].map(Line::googlebot));
    let [a, b] = [
        "https://example.com/café",
        "https://example.com/a,b?x=1&y=2",
    ];
    let xml = format!(
        "\u{feff}<?xml version='1.0'?><s:urlset><s:url><s:loc> <![CDATA[{a}]]> </s:loc>\
         <i:image><i:loc>https://example.com/i.png</i:loc></i:image></s:url>\
         <s:url><s:loc>{}</s:loc></s:url></s:urlset>",
        b.replace('&', "&amp;")
    );
    let tabs = format!("\u{feff}Address\tStatus\r\n{a}\t200\r\n{b}\t200\r\n");
    for form in [
        gzip(&xml),
        xml.into(),
        format!("{a}\n\n{b}\n{a}#top\n").into(),
        format!("Export\n\nTitle;URL\n\"x;y\";{a}\nz;{b}\n").into(),
        format!("URL,Clicks\n{a},1\n\"{b}\",2\n").into(),
        tabs.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_has(
            &report(form, &log)["coverage"],
            json!({"listed": 2, "crawled": 2}),
        );
    }
}

#[test]
fn hosts_are_kept_apart() {
    let log = log([
        Line::googlebot("/a").host("www.example.com"),
        Line::googlebot("/b").host("other.example"),
    ]);
    let report = report(
        "https://example.com/a\nhttps://example.com/b\nhttps://absent.example/c\n",
        &log,
    );
    assert_has(
        &report["coverage"],
        json!({"listed": 2, "crawled": 1, "hits": 1}),
    );
    assert_says(
        &report["notes"].to_string(),
        &["absent.example are left out"],
    );
}

#[test]
fn an_index_stays_in_its_folder_or_on_its_host() {
    let (sandbox, server, other) = (Sandbox::new(), HttpServer::start(), HttpServer::start());
    let run =
        |sitemap: &str| sandbox.analyse(Line::googlebot("/").times(1), &["--sitemap", sitemap]);
    let part = server.serve("/maps/part.xml.gz", gzip(urlset(&["/", "/a"])));
    sandbox.write("index.xml", index(&[&part]));
    assert_says(
        &run("index.xml").error(),
        &["index.xml", "not in the same folder"],
    );
    sandbox.write("part.xml.gz", gzip(urlset(&["/"])));
    assert_eq!(run("index.xml").report()["coverage"]["listed"], 1);
    assert_eq!(server.requests(), 0);

    let remote = server.serve("/index.xml", index(&[&part]));
    assert_eq!(run(&remote).report()["coverage"]["listed"], 2);
    assert_says(
        &run(&server.serve("/nested.xml", index(&[&remote]))).error(),
        &["nests only once"],
    );
    assert_says(
        &run(&other.serve("/index.xml", index(&[&part]))).error(),
        &["another host"],
    );
}

#[test]
fn an_index_may_move_but_its_parts_may_not_redirect_away() {
    let (sandbox, server, other) = (Sandbox::new(), HttpServer::start(), HttpServer::start());
    let run =
        |sitemap: &str| sandbox.analyse(Line::googlebot("/").times(1), &["--sitemap", sitemap]);
    let part = server.reply("/part.xml", Reply::Redirect("pages.xml".into()));
    server.serve("/pages.xml", urlset(&["/"]));
    let own = server.serve("/index.xml", index(&[&part]));
    let moved = other.reply("/index.xml", Reply::Redirect(own.clone()));
    assert_eq!(run(&moved).report()["coverage"]["listed"], 1);

    let elsewhere = other.serve("/pages.xml", urlset(&["/"]));
    server.reply("/part.xml", Reply::Redirect(elsewhere.clone()));
    assert_says(&run(&own).error(), &[&part, &elsewhere, "another host"]);
    server.serve("/index.xml", index(&[&elsewhere]));
    assert_says(&run(&own).error(), &[&elsewhere, "another host"]);
    assert_eq!(other.requests_for("/pages.xml"), 0);
}

#[test]
fn an_index_that_lists_itself_is_refused() {
    let (sandbox, server) = (Sandbox::new(), HttpServer::start());
    let url = server.url("/index.xml");
    server.serve("/index.xml", index(&[&url]));
    sandbox.write("index.xml", index(&[&url]));
    for name in ["index.xml", &url] {
        let botlog = sandbox.analyse(Line::googlebot("/").times(1), &["--sitemap", name]);
        assert_says(&botlog.error(), &[name, "nests only once"]);
    }
    assert_eq!(server.requests(), 2);
}

#[test]
fn a_bad_sitemap_is_refused_with_its_cause() {
    let entity = format!("<!DOCTYPE u [<!ENTITY a 'b'>]>{}", urlset(&["/&a;"]));
    for (content, cause) in [
        (Vec::new(), "empty"),
        ("<html><body>".into(), "an HTML page"),
        ("<rss></rss>".into(), "<rss>"),
        ("<urlset><url>".into(), "cut short"),
        ("<urlset>\n</url>".into(), "line 2"),
        ("<urlset/>".into(), "no URL"),
        ("a,b\n".into(), "no URL"),
        (format!("/a{}", ",".repeat(2 << 20)).into(), "1 MiB"),
        (
            format!("1,/a\n2,\"{}", "b\n".repeat(1 << 20)).into(),
            "1 MiB",
        ),
        (entity.into(), "&a;"),
        (gzip(urlset(&["/"]))[..20].into(), "gzip"),
        (gzip(vec![b' '; 1 << 20]).repeat(51), "50 MB"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("map.xml", content);
        let error = sandbox
            .analyse(Line::googlebot("/").times(1), &["--sitemap", "map.xml"])
            .error();
        assert_says(&error, &["map.xml", cause]);
    }
}

#[test]
fn days_that_the_log_lacks_are_not_days_without_a_crawl() {
    let pages = String::from_iter((0..40).map(|n| format!("https://example.com/{n}\n")));
    let report = report(
        pages,
        &log([Line::googlebot("/0"), Line::googlebot("/1").later(30 * DAY)]),
    );
    assert_eq!(report["coverage"]["days"], 2);
    assert_eq!(report.finding("coverage.uncrawled")["severity"], "low");
}

#[test]
fn with_bot_the_finding_speaks_only_of_the_named_crawlers() {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("sitemap", urlset(&["/a", "/b"]));
    let text = log([Line::googlebot("/a"), Line::bingbot("/b")]);
    let report = sandbox.report(text, &["--sitemap", "sitemap", "--bot", "Googlebot"]);
    let title = report.finding("coverage.uncrawled")["title"]
        .as_str()
        .unwrap();
    assert_says(title, &["No search crawler that --bot names"]);
}

#[test]
fn a_table_may_be_parted_by_pipes() {
    let report = report(
        "Address|Status\nhttps://example.com/a|200\nhttps://example.com/b|200\n",
        &Line::googlebot("/a").times(1),
    );
    assert_has(&report["coverage"], json!({"listed": 2, "crawled": 1}));
}
