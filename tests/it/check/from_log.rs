//! `check LOG --origin URL`: the pages that crawlers fetch, by weight.

use super::*;
use crate::support::{IMPOSTOR, Line, log};

#[track_caller]
fn check_log(server: &HttpServer, lines: &str, args: &[&str]) -> Value {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", lines);
    check(
        &sandbox,
        &[
            "access.log",
            "--ranges",
            "ranges",
            "--origin",
            &server.url(""),
        ],
    )
    .args(args)
    .json()
}

#[test]
fn findings_are_weighed_by_the_log_and_say_what_they_assume() {
    let server = HttpServer::start();
    server.reply("/", html(article("Home")));
    server.reply(
        "/tags",
        html(article("Tags") + "<meta name=robots content=noindex>"),
    );
    let apps = Vec::from_iter((0..400).map(|n| format!("/app/{n}")));
    apps.iter()
        .for_each(|url| _ = server.reply(url, html(SHELL)));
    let lines = Line::googlebot("/").times(69)
        + &Line::googlebot("/tags").times(31)
        + &log(apps.iter().map(Line::gptbot));
    let result = check_log(&server, &lines, &["--max-pages", "20"]);
    assert_has(
        &result["sample"],
        json!({"pages": 402, "hits": 500, "fetched_pages": 20, "made_up_status": 404}),
    );
    // The pages, robots.txt and a made-up URL.
    assert_eq!(server.requests(), 22);

    let (empty, hidden) = (
        result.finding("page.needs-browser"),
        result.finding("page.noindex"),
    );
    assert_has(
        empty,
        json!({"severity": "high", "title": "GPTBot fetched about 400 pages that are empty without JavaScript"}),
    );
    assert_says(
        &empty["evidence"].to_string(),
        &[
            "18 of the 20 pages checked",
            "agree gives about 400 pages",
            "assumes that GPTBot gets the same page",
        ],
    );
    assert_has(
        hidden,
        json!({"hits": 31, "title": "31% of Googlebot's hits go to noindex pages"}),
    );
}

#[test]
fn pages_of_one_pattern_that_differ_give_no_estimate() {
    let server = HttpServer::start();
    let urls = Vec::from_iter((0..60).map(|n| format!("/p/{n}")));
    urls.iter()
        .for_each(|url| _ = server.reply(url, html(article(url))));
    let busiest = &urls[..3];
    busiest
        .iter()
        .for_each(|url| _ = server.reply(url, html(SHELL)));
    let result = check_log(
        &server,
        &log(urls.iter().chain(busiest).map(Line::gptbot)),
        &["--max-pages", "20"],
    );
    assert_eq!(
        result.finding("page.needs-browser")["title"],
        "GPTBot fetched 3 pages that are empty without JavaScript"
    );
}

#[test]
fn the_log_chooses_no_host_no_action_and_no_probe() {
    let (server, other) = (HttpServer::start(), HttpServer::start());
    server.reply("/a", html(article("A")));
    let elsewhere = other.address();
    let unsafe_urls = [
        "/logout",
        "/p?add-to-cart=4",
        "/d?token=abc",
        "/.env",
        "/wp-login.php",
        "/r/9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c",
    ];
    let mut lines = Vec::from(unsafe_urls.map(Line::googlebot));
    lines.extend([
        Line::googlebot("/a"),
        Line::googlebot(format!("//{elsewhere}/b")),
        Line::googlebot("/form").post(),
        Line::googlebot("/of-an-impostor").address(IMPOSTOR),
        Line::browser("/of-a-person"),
    ]);
    let result = check_log(
        &server,
        &log(lines.into_iter().map(|it| it.host(&elsewhere.to_string()))),
        &[],
    );
    let mut asked = server.targets();
    asked.retain(|it| !it.ends_with("/b"));
    asked.sort();
    assert_eq!(asked, ["/a", "/botlog-check-no-such-page", "/robots.txt"]);
    assert_eq!(other.requests(), 0);
    assert!(result["sample"]["unsafe_pages"].as_u64() >= Some(3));
}

#[test]
fn a_suspected_loop_is_confirmed_cleared_or_left_open() {
    let lines = log((0..10).flat_map(|day| {
        (0..12).map(move |n| {
            Line::googlebot("/round")
                .status(302)
                .later(day * 86_400 + n / 3)
        })
    }));
    for (reply, verdict) in [
        (Reply::Redirect("/round".into()), "confirmed"),
        (Reply::Redirect("/end".into()), "cleared"),
        (Reply::Status(403), "could-not-check"),
    ] {
        let server = HttpServer::start();
        server.reply("/round", reply);
        server.reply("/end", html(article("End")));
        let suspicions = check_log(&server, &lines, &[])["suspicions"].take();
        assert_eq!(suspicions.column("verdict"), json!([verdict]));
        assert_says(
            &suspicions[0]["finding"].to_string(),
            &["trap.redirect-loop"],
        );
    }
}

#[test]
fn a_site_that_answers_any_url_has_its_copies_of_that_page_named() {
    let server = HttpServer::start();
    for url in ["/botlog-check-no-such-page", "/sold-out"] {
        server.reply(url, html(article("Browse the shop")));
    }
    server.reply("/a", html(article("A")));
    let result = check_log(&server, &log(["/a", "/sold-out"].map(Line::googlebot)), &[]);
    assert_has(
        result.finding("page.soft-404"),
        json!({"examples": [server.url("/sold-out")], "severity": "medium"}),
    );
}

#[test]
fn the_page_that_links_into_a_trap_is_named() {
    let server = HttpServer::start();
    server.reply(
        "/shop/tents",
        html(article("Tents") + "<a href='?color=red&size=m&brand=b1'>Red</a>"),
    );
    server.reply("/", html(article("Home") + "<a href=/shop/tents>Tents</a>"));
    let sample = std::fs::read_to_string(crate::support::repository("samples/access.log")).unwrap();
    let result = check_log(&server, &sample, &["--max-pages", "30"]);
    assert_eq!(
        result.finding("page.trap-links")["examples"],
        json!([server.url("/shop/tents")])
    );
}

#[test]
fn it_stops_when_the_server_keeps_answering_429() {
    let server = HttpServer::start();
    let urls = Vec::from_iter((0..10).map(|n| format!("/{n}")));
    urls.iter()
        .for_each(|url| _ = server.reply(url, Reply::Status(429)));
    let result = check_log(&server, &log(urls.iter().map(Line::googlebot)), &[]);
    assert_eq!(
        result["pages"].column("outcome"),
        json!(vec!["could-not-check"; 3])
    );
    assert_says(&result["notes"].to_string(), &["7 pages to go", "--delay"]);
    assert_eq!(result["findings"], json!([]));
}

#[test]
fn a_log_of_several_other_hosts_is_refused_before_any_request() {
    let (server, sandbox) = (HttpServer::start(), Sandbox::new());
    sandbox.write(
        "access.log",
        log(["a.example", "b.example"].map(|it| Line::bingbot("/").host(it))),
    );
    let error = check(&sandbox, &["access.log", "--origin", &server.url("")]).error();
    assert_says(&error, &["a.example and b.example", "--host"]);
    assert_eq!(server.requests(), 0);
}
