//! What `check` does not contact, and the pages that it cannot read.

use super::*;
use crate::support::gzip;

#[test]
fn each_bad_page_gets_its_cause_and_the_run_goes_on() {
    let server = HttpServer::start();
    let challenge = "<title>Just a moment...</title><script>window._cf_chl_opt={}</script>";
    let cases = [
        (Reply::Status(403), "could-not-check", "403"),
        (Reply::Status(429), "could-not-check", "429"),
        (html(challenge), "could-not-check", "bot challenge"),
        (
            Reply::Full(503, HTML, challenge.into()),
            "could-not-check",
            "bot challenge",
        ),
        (
            Reply::Full(202, &["x-amzn-waf-action: challenge"], Vec::new()),
            "could-not-check",
            "bot challenge",
        ),
        (
            Reply::Endless(b"<p>more text".repeat(1000)),
            "could-not-check",
            "too large",
        ),
        (
            Reply::EndlessGzip(gzip(vec![b'<'; 1 << 20])),
            "could-not-check",
            "too large",
        ),
        (Reply::Gzip(b"not gzip".into()), "could-not-check", "failed"),
        (
            html(format!(
                "<base href=/{}/>{}",
                "x".repeat(100_000),
                "<a href=a></a>".repeat(1000)
            )),
            "could-not-check",
            "its links",
        ),
        (html("<div>".repeat(50_000)), "could-not-check", "nested"),
        (
            Reply::Full(200, &["Content-Type: application/pdf"], b"%PDF".into()),
            "not-html",
            "application/pdf",
        ),
        (
            html(b"\x89PNG\r\n\x1a\n\0\0\0\0".as_slice()),
            "not-html",
            "binary",
        ),
    ];
    let mut urls = Vec::from_iter(
        (0..)
            .zip(&cases)
            .map(|(n, case)| server.reply(&format!("/{n}"), case.0.clone())),
    );
    urls.push(server.reply("/fine", html(article("Fine"))));
    let result = check(&Sandbox::new(), &["--timeout", "120"])
        .args(&Vec::from_iter(urls.iter().map(String::as_str)))
        .json();
    for (at, (_, outcome, cause)) in cases.iter().enumerate() {
        let page = &result["pages"][at];
        assert_has(page, json!({"outcome": outcome, "needs_browser": null}));
        assert_says(page["cause"].as_str().unwrap(), &[cause]);
    }
    assert_eq!(result["pages"][cases.len()]["title"], "Fine");
    // What was not seen is no fault of the site, but a page without end is more than Googlebot reads.
    assert_eq!(result["findings"].column("kind"), json!(["page.oversized"]));
}

#[test]
fn a_silent_server_times_out() {
    let server = HttpServer::start();
    let result = checked(&[&server.reply("/", Reply::Silence), "--timeout", "0.3"]);
    assert_says(&result["pages"][0]["cause"].to_string(), &["timed out"]);
    assert_eq!(server.targets(), ["/"]);
}

#[test]
fn a_redirect_to_another_server_or_to_an_action_is_reported_and_not_followed() {
    let (server, other) = (HttpServer::start(), HttpServer::start());
    let away = server.reply("/away", Reply::Redirect(other.serve("/", article("Other"))));
    let out = server.reply("/out", Reply::Redirect("/logout".into()));
    server.reply("/robots.txt", Reply::Redirect(other.url("/robots.txt")));
    let result = checked(&[&away, &out, &server.url("/cart?add-to-cart=5")]);
    assert_eq!(
        result["pages"].column("outcome"),
        json!([
            "redirect-not-followed",
            "redirect-not-followed",
            "not-fetched"
        ])
    );
    assert_eq!(result["pages"][0]["redirects"][0]["to"], other.url("/"));
    assert_eq!(server.targets(), ["/away", "/robots.txt", "/out"]);
    assert_eq!(other.requests(), 0);
}

#[test]
fn nothing_that_a_page_links_to_is_fetched() {
    let (server, other) = (HttpServer::start(), HttpServer::start());
    let there = other.url("/x");
    let page = format!(
        "<link rel=canonical href={there}><meta http-equiv=refresh content='0;url={there}'><img src=/a.png><script src={there}></script>"
    );
    checked(&[&server.reply("/", html(&*page))]);
    saved(&page);
    assert_eq!(
        (server.targets(), other.requests()),
        (vec!["/".into(), "/robots.txt".into()], 0)
    );
    assert_eq!(
        server.senders(),
        [concat!("GET botlog/", env!("CARGO_PKG_VERSION")); 2]
    );
}

#[test]
fn a_password_in_a_url_is_not_shown() {
    let server = HttpServer::start();
    server.reply("/a", Reply::Redirect("/b".into()));
    server.reply("/b", html(article("B") + "<a href=c>C</a>"));
    let result = checked(&[&server.url("/a").replace("://", "://me:hunter2@")]);
    assert_eq!(result["pages"][0]["title"], "B");
    assert!(!result.to_string().contains("hunter2"), "{result}");
}

#[test]
fn a_named_pages_redirect_gets_the_stricter_guard_unless_it_only_adds_a_slash() {
    let server = HttpServer::start();
    let doubtful = server.reply("/a", Reply::Redirect("/delete-post/4".into()));
    let slash = server.reply("/docs/install", Reply::Redirect("/docs/install/".into()));
    server.reply("/docs/install/", html(article("Install")));
    let result = checked(&[&doubtful, &slash]);
    assert_eq!(
        result["pages"].column("outcome"),
        json!(["redirect-not-followed", "read"])
    );
    assert_eq!(server.requests_for("/delete-post/4"), 0);
}
