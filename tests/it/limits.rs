//! Input past each limit gets a clear answer.

use crate::servers::http::{HttpServer, Reply};
use crate::support::{GOOGLEBOT, Line, Report, Sandbox, assert_says, gzip};

const MIB: usize = 1 << 20;

fn json_line() -> String {
    format!(
        r#"{{"time":"2026-03-02T10:00:00Z","url":"/","status":200,"user_agent":"{GOOGLEBOT}"}}"#
    )
}

/// A small gzip file with six MiB of one letter between two texts.
fn bomb(before: &str, after: &str) -> Vec<u8> {
    [gzip(before), gzip(vec![b'a'; MIB]).repeat(6), gzip(after)].concat()
}

#[test]
fn a_huge_line_is_rejected_alone_in_every_framing() {
    let (clf, json) = (Line::googlebot("/").times(1), json_line());
    let row = "2026-03-02T10:00:00Z,/,200,Googlebot\n";
    let cri = "2026-03-02T10:00:01Z stdout";
    for (before, after) in [
        (clf.clone(), format!("\n{clf}")),
        (format!("{json}\n{{\"url\":\""), format!("\"}}\n{json}\n")),
        (format!("[{json},{{\"url\":\""), format!("\"}},{json}]")),
        (
            format!("time,url,status,user_agent\n{row}\""),
            format!("\"\n{row}"),
        ),
        (
            format!("{cri} F {clf}{cri} P "),
            format!("\n{cri} F a\n{cri} F {clf}"),
        ),
    ] {
        let sandbox = Sandbox::new();
        let botlog = sandbox.analyse(bomb(&before, &after), &["--format", "json"]);
        let output = botlog.run().exits(0);
        let [requests, .., rejected] = output.report().line_counts();
        assert_eq!((requests, rejected), (2, 1), "{before}");
        assert_says(&output.stderr, &["limit of 1 MiB"]);
    }
}

#[test]
fn a_file_that_starts_with_a_huge_line_is_refused() {
    for start in ["", "{\"url\":\"", "[{\"url\":\"", "time,url,status\n\""] {
        let error = Sandbox::new().analyse(bomb(start, ""), &[]).error();
        assert_says(&error, &["access.log", "1 MiB"]);
    }
}

/// If each mark led to a search of the whole line, this would take hours.
#[test]
fn a_line_full_of_directives_or_open_quotes_is_read_once() {
    let good = "#Fields: date time cs-uri-stem sc-status\n2026-03-02 10:00:00 / 200\n";
    let (directives, quotes) = ("#Fields: Date:".repeat(70_000), "\"a ".repeat(300_000));
    let log = format!("{good}{quotes}\n{directives}\n{good}");
    assert_eq!(Sandbox::new().report(log, &[]).line_counts(), [2, 0, 3, 1]);
}

#[test]
fn deep_json_is_rejected() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(200_000), "]".repeat(200_000));
    let json = json_line();
    for log in [format!("{json}\n{deep}\n"), format!("[{json},{deep}]")] {
        let sandbox = Sandbox::new();
        let output = sandbox.analyse(log, &["--format", "json"]).run().exits(0);
        assert_eq!(output.report().line_counts(), [1, 0, 0, 1]);
        assert_says(&output.stderr, &["64 levels"]);
    }
    assert_says(&Sandbox::new().analyse(deep, &[]).error(), &["64 levels"]);
}

#[test]
fn the_first_and_last_times_and_the_largest_sizes_pass_through_every_command() {
    const LARGEST: u64 = (1 << 44) - 1;
    let sandbox = Sandbox::new();
    let lines = ["1970-01-01T00:00:00Z", "2106-02-07T06:28:14Z"].map(|time| {
        let line = Line::bingbot("/").at(time).status(500);
        line.bytes(LARGEST).millis(u32::MAX).times(50)
    });
    sandbox.write("access.log", lines.concat());
    sandbox
        .botlog(&["ingest", "access.log", "--store", "history"])
        .text();
    for zone in ["--tz=+14:00", "--tz=-12:00"] {
        let run = |args: &[&str]| sandbox.botlog(args).arg(zone);
        assert_eq!(
            run(&["--store", "history"]).report().bot("bingbot")["bytes"],
            100 * LARGEST
        );
        assert_eq!(run(&["hits", "access.log"]).text().lines().count(), 101);
        for format in ["text", "html"] {
            assert_says(
                &run(&["access.log", "--format", format]).text(),
                &["bingbot"],
            );
            run(&["weekly", "access.log", "--format", format]).text();
        }
    }
}

#[test]
fn an_entity_bomb_is_not_expanded() {
    let entity = |n: usize| format!("<!ENTITY e{} '{}'>", n + 1, format!("&e{n};").repeat(10));
    let entities = String::from_iter((0..12).map(entity));
    let sandbox = Sandbox::new();
    sandbox.write(
        "map.xml",
        format!("<!DOCTYPE urlset [<!ENTITY e0 'a'>{entities}]><urlset><url><loc>/&e12;</loc></url></urlset>"),
    );
    let botlog = sandbox.analyse(Line::googlebot("/").times(1), &["--sitemap", "map.xml"]);
    assert_says(&botlog.error(), &["&e12; is not one of XML's own"]);
}

#[test]
fn an_endless_download_stops_at_the_limit_for_its_kind() {
    let (sandbox, server) = (Sandbox::new(), HttpServer::start());
    let text = "User-agent: *\nDisallow: /a\n".repeat(1000);
    let url = server.reply("/endless", Reply::Endless(text.into()));

    let robots = sandbox.botlog(&["robots", &url, "--as", "Googlebot", "/a"]);
    let output = robots.run().exits(1);
    assert!(output.stdout.starts_with("disallowed"));
    assert_says(&output.stderr, &["500 KiB"]);

    let report = sandbox.analyse(Line::googlebot("/").times(1), &["--sitemap", &url]);
    assert_says(&report.error(), &[&url, "limit of 50 MB"]);

    let list = format!("gptbot={url}");
    let output = sandbox
        .botlog(&["update", "--list-url", &list])
        .run()
        .exits(1);
    assert_says(&output.stderr, &["limit of 10 MB"]);
}
