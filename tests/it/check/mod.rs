//! `botlog check`, on files and on servers on loopback.

mod from_log;
mod limits;

use serde_json::{Value, json};

use crate::servers::http::{HttpServer, Reply};
use crate::support::{Botlog, Report, Sandbox, assert_has, assert_says};

const HTML: &[&str] = &["Content-Type: text/html"];
const SHELL: &str = "<title>App</title><div id=root></div><script src=/app.js></script>";

fn article(title: &str) -> String {
    format!(
        "<title>{title}</title><h1>{title}</h1><p>{}",
        format!("This is all about {title}. ").repeat(10)
    )
}

fn html(body: impl Into<Vec<u8>>) -> Reply {
    Reply::Full(200, HTML, body.into())
}

fn check<'a>(sandbox: &'a Sandbox, args: &[&str]) -> Botlog<'a> {
    sandbox.botlog(&["check", "--delay", "0"]).args(args)
}

#[track_caller]
fn checked(args: &[&str]) -> Value {
    check(&Sandbox::new(), args).json()
}

#[track_caller]
fn saved(page: impl AsRef<[u8]>) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("page.html", page);
    check(
        &sandbox,
        &["page.html", "--base", "https://example.com/a/page"],
    )
    .json()
}

#[test]
fn everything_that_a_page_tells_a_crawler_is_read() {
    let page = r##"<!doctype html><html lang="de"><head><base href="/b/"><title> Zelte &amp; mehr </title>
        <meta name="Description" content="Alles für draußen"><meta name="bingbot" content="NOINDEX">
        <link rel="canonical" href="zelte"><link rel="alternate" hreflang="en" href="/en/tents">
        <link rel="alternate" type="application/rss+xml" href="feed.xml"><meta property="og:title" content="Zelte">
        <script type="application/ld+json">{"@graph": [{"@type": ["Product", "Thing"], "name": "Zelt"}]}</script>
        <style>p { color: red }</style></head><body><h1>Zelte</h1><template>never</template><noscript>nor</noscript>
        <table><tr><td>Preis<td>5</table><a href="c" rel="nofollow">Mehr</a> <a href="//other.example/">Fort</a>
        <a href="#top"></a><img src="x.png">"##;
    assert_has(
        &saved(page)["pages"][0],
        json!({
            "outcome": "read", "title": "Zelte & mehr", "description": "Alles für draußen", "language": "de",
            "headings": [{"level": 1, "text": "Zelte"}], "text": "Zelte\nPreis 5\nMehr Fort", "words": 5,
            "needs_browser": false, "noindex": false,
            "directives": [{"bot": "bingbot", "rule": "noindex", "source": "meta"}],
            "canonical": "https://example.com/b/zelte", "hreflang": [{"lang": "en", "url": "https://example.com/en/tents"}],
            "feeds": ["https://example.com/b/feed.xml"], "open_graph": {"title": "Zelte"}, "json_ld": ["Product", "Thing"],
            "links": 2, "internal_links": 1, "images": 1, "images_without_alt": 1,
        }),
    );
}

#[test]
fn a_page_needs_a_browser_only_with_a_script_and_little_text() {
    let needs = |chars: usize, rest: &str| {
        saved(format!("<p>{}</p>{rest}", "x".repeat(chars)))["pages"][0]["needs_browser"] == true
    };
    let (script, root, notice) = (
        "<script>run()</script>",
        "<div id=root></div>",
        "<noscript>Please enable JavaScript</noscript>",
    );
    for (limit, rest) in [
        (80, script.to_owned()),
        (600, format!("{script}{root}")),
        (1200, format!("{script}{notice}")),
    ] {
        assert_eq!(
            [needs(limit - 1, &rest), needs(limit, &rest)],
            [true, false],
            "{rest}"
        );
    }
    assert!(!needs(5, root) && !needs(5, "<script type=application/ld+json>{}</script>"));
}

#[test]
fn a_pages_encoding_is_taken_from_its_mark_its_header_or_its_meta_tag() {
    let utf16 = Vec::from_iter(
        "\u{feff}<title>Café</title>"
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for page in [
        &b"<meta charset=iso-8859-1><title>Caf\xe9</title>"[..],
        "<title>Café</title>".as_bytes(),
        &utf16,
    ] {
        assert_eq!(saved(page)["pages"][0]["title"], "Café");
    }
    let server = HttpServer::start();
    let url = server.reply(
        "/",
        Reply::Full(
            200,
            &["Content-Type: text/html; charset=koi8-r"],
            b"<title>\xe4\xc1</title>".into(),
        ),
    );
    assert_eq!(checked(&[&url])["pages"][0]["title"], "Да");
}

#[test]
fn redirects_headers_and_robots_txt_are_read_from_a_server() {
    let server = HttpServer::start();
    server.serve("/robots.txt", "User-agent: GPTBot\nDisallow: /new\n");
    let old = server.reply("/old", Reply::Redirect("/older".into()));
    server.reply("/older", Reply::Full(302, &["Location: new"], Vec::new()));
    let headers = &[
        "Content-Type: text/html",
        "X-Robots-Tag: googlebot: none",
        "Link: </main>; rel=\"canonical\"",
    ];
    let new = server.reply("/new", Reply::Full(200, headers, article("New").into()));
    let result = checked(&[&old]);
    let page = &result["pages"][0];
    assert_eq!(
        page["redirects"],
        json!([{"status": 301, "to": server.url("/older")}, {"status": 302, "to": new}])
    );
    assert_has(
        page,
        json!({"status": 200, "noindex": true, "nofollow": true, "canonical": server.url("/main")}),
    );
    assert_eq!(
        page["robots"]["GPTBot"],
        json!({"allowed": false, "rule": "line 2: Disallow: /new"})
    );
    assert_eq!(page["robots"]["Googlebot"]["allowed"], true);
    assert_says(
        result.finding("page.noindex")["evidence"].as_str().unwrap(),
        &["\"none\" in an X-Robots-Tag header for googlebot"],
    );
}

#[test]
fn a_folder_is_checked_under_its_base_and_can_fail_a_build() {
    let sandbox = Sandbox::new();
    sandbox.write("dist/index.html", article("Home"));
    sandbox.write("dist/app/index.html", SHELL);
    sandbox.write(
        "dist/private/a.html",
        article("A") + "<script type=application/ld+json>{,}</script>",
    );
    sandbox.write("dist/app.js", "run()");
    sandbox.write("robots.txt", "User-agent: *\nDisallow: /private/\n");
    let args = [
        "dist",
        "--base",
        "https://example.com/",
        "--robots",
        "robots.txt",
    ];
    let result = check(&sandbox, &args).json();
    assert_eq!(result["pages"].as_array().unwrap().len(), 3);
    assert_eq!(
        result.finding("page.needs-browser")["examples"],
        json!(["dist/app/index.html"])
    );
    assert_eq!(
        result.finding("page.disallowed")["examples"],
        json!(["dist/private/a.html"])
    );
    result.finding("page.json-ld");
    check(&sandbox, &args)
        .args(&["--fail-on", "medium"])
        .run()
        .exits(1);
    check(&sandbox, &["dist/index.html", "--fail-on", "low"])
        .run()
        .exits(0);
    let csv = check(&sandbox, &args).args(&["--format", "csv"]).text();
    assert_eq!(csv.lines().count(), 4, "{csv}");
}

#[test]
fn a_pages_text_stays_text() {
    let sandbox = Sandbox::new();
    let page =
        "<title>=1+1\u{1b}[31m</title><h1>\u{1b}]0;x\u{7}</h1><a href='/\u{1b}[2J'>\u{9b}1m</a>";
    let shown = |format| {
        check(&sandbox, &["-", "--full", "--format", format])
            .stdin(page)
            .text()
    };
    assert!(!shown("text").contains(['\u{1b}', '\u{7}', '\u{9b}']));
    assert_says(&shown("csv"), &["'=1+1"]);
}

#[test]
fn a_slip_is_an_error_that_says_what_to_type() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", crate::support::Line::googlebot("/").times(5));
    for (args, advice) in [
        (&["access.log"][..], "add --origin URL"),
        (&["example.com"], "start it with https://"),
        (&["missing.html"], "missing.html"),
        (&["ftp://127.0.0.1/"], "http:// or https://"),
        (
            &["access.log", "--origin", "http://127.0.0.1:1/shop"],
            "without a path",
        ),
    ] {
        assert_says(&check(&sandbox, args).error(), &[advice]);
    }
}

#[test]
fn a_build_whose_canonical_urls_lead_elsewhere_fails() {
    for (canonical, base, code) in [
        ("https://www.example.com/NAME", "https://example.com/", 0),
        (
            "https://example.com/NAME/",
            "https://staging.example.com/",
            0,
        ),
        ("https://example.com/", "https://example.com/", 1),
        (
            "https://staging.example.com/NAME",
            "https://example.com/",
            1,
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("dist/404.html", "<title>Page not found</title>");
        for name in ["a", "b", "c"] {
            let link = format!(
                "<link rel=canonical href='{}'>",
                canonical.replace("NAME", name)
            );
            sandbox.write(
                &format!("dist/{name}.html"),
                link + &article("How to fix 404 Not Found"),
            );
        }
        check(&sandbox, &["dist", "--base", base, "--fail-on", "medium"])
            .run()
            .exits(code);
    }
}

#[test]
fn the_list_of_many_pages_has_the_remarks_of_each() {
    let sandbox = Sandbox::new();
    (0..5).for_each(|n| _ = sandbox.write(&format!("dist/{n}.html"), article("Fine")));
    sandbox.write(
        "dist/late.html",
        article("Late") + "<link rel=canonical href=/x>",
    );
    sandbox.write(
        "dist/moved.html",
        "<meta http-equiv=refresh content='0; url=/new'>",
    );
    let remarks = [
        "late.html: Its canonical link is outside the head",
        "moved.html: refreshes to /new",
    ];
    assert_says(&check(&sandbox, &["dist"]).text(), &remarks);
}
