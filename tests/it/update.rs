//! Downloading IP lists, from a server on loopback.

use serde_json::json;

use crate::servers::http::{HttpServer, Reply};
use crate::support::{IMPOSTOR, Line, Output, Sandbox, assert_says, ip_list, log, verdicts};

fn list() -> String {
    ip_list("2026-01-01", &["198.51.100.16/28"])
}

fn update(sandbox: &Sandbox, url: &str) -> Output {
    sandbox
        .botlog(&["update", "--list-url", &format!("chatgpt-user={url}")])
        .run()
}

/// One request from an address on the list, and one from elsewhere.
fn claims() -> String {
    let line = Line::gptbot("/").agent("ChatGPT-User/1.0");
    log(["198.51.100.17", IMPOSTOR].map(|address| line.clone().address(address)))
}

#[test]
fn a_downloaded_list_serves_later_offline_runs() {
    let (sandbox, server) = (Sandbox::new(), HttpServer::start());
    let check = || verdicts(&sandbox.report(claims(), &[]), "ChatGPT-User");
    assert_eq!(check(), json!({"unchecked": 2}));

    let moved = Reply::Redirect(server.serve("/new.json", list()));
    let output = update(&sandbox, &server.reply("/old.json", moved)).exits(0);
    assert_says(&output.stdout, &["chatgpt-user"]);
    assert_eq!(check(), json!({"verified": 1, "spoofed": 1}));
    assert_eq!(server.requests(), 2);
}

#[test]
fn a_bad_download_fails_and_keeps_the_good_list() {
    let (sandbox, server) = (Sandbox::new(), HttpServer::start());
    update(&sandbox, &server.serve("/list.json", list())).exits(0);
    for reply in [
        Reply::Body(Vec::new()),
        Reply::Body("<html>Please sign in</html>".into()),
        Reply::Body(ip_list("2026-02-01", &[]).into()),
        Reply::Body(ip_list("2026-02-01", &["0.0.0.0/0"]).into()),
        Reply::Status(503),
    ] {
        let output = update(&sandbox, &server.reply("/list.json", reply.clone()));
        assert_eq!(output.code, Some(1), "{reply:?}");
        assert_says(&output.stderr, &["chatgpt-user was not updated"]);
        let found = verdicts(&sandbox.report(claims(), &[]), "ChatGPT-User");
        assert_eq!(found, json!({"verified": 1, "spoofed": 1}), "{reply:?}");
    }
}

#[test]
fn a_report_downloads_a_list_that_is_named() {
    let server = HttpServer::start();
    let source = format!("chatgpt-user={}", server.serve("/list.json", list()));
    let report = Sandbox::new().report(claims(), &["--list-url", &source, "--verify-budget", "60"]);
    assert_eq!(
        verdicts(&report, "ChatGPT-User"),
        json!({"verified": 1, "spoofed": 1})
    );
}

#[test]
fn an_unknown_list_is_refused() {
    let server = HttpServer::start();
    let source = format!("quokka={}", server.serve("/list.json", list()));
    assert_says(
        &Sandbox::new()
            .botlog(&["update", "--list-url", &source])
            .error(),
        &["quokka"],
    );
    assert_eq!(server.requests(), 0);
}

#[test]
fn a_download_goes_through_the_proxy_for_its_scheme() {
    let (sandbox, proxy) = (Sandbox::new(), HttpServer::start());
    let botlog = sandbox.botlog(&["update", "--list-url", "gptbot=https://lists.example/a"]);
    let botlog = botlog
        .env("https_proxy", &proxy.url(""))
        .env("no_proxy", "other.example");
    botlog.env("ALL_PROXY", "socks5://127.0.0.1").run().exits(1);
    assert_eq!(proxy.requests_for("lists.example:443"), 1);
}
