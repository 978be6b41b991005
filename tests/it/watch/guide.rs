//! The commands of the guide "The server is slow", on the log of such a server.

use super::*;
use crate::support::{IMPOSTOR, repository};

/// Ten minutes up to now, with visitors, a flood, a crawler in a hurry and a swarm.
fn bad_hour() -> String {
    let old = "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 Chrome/65.0.3325.181 Safari/537.36";
    let mut lines = Vec::new();
    for n in 0..600 {
        let mut add = |line: Line| lines.push(line.recent().later(3_000 + n));
        for turn in 0..6 {
            let search = Line::browser(format!("/search?q={n}-{turn}")).address(IMPOSTOR);
            add(search
                .agent("python-requests/2.32")
                .status(if n < 590 { 200 } else { 403 }));
        }
        add(Line::gptbot(format!("/docs/{n}")));
        add(Line::browser(format!("/product/{n}"))
            .agent(old)
            .address(format!("198.19.{}.{}", n % 250, 1 + n / 250)));
        if n % 10 == 0 {
            let visitor = |url| Line::browser(url).address(format!("198.18.{}.7", n / 10));
            add(visitor("/").referrer("https://www.google.com/"));
            add(visitor("/site.css").referrer("https://example.com/"));
        }
    }
    log(lines)
}

#[test]
fn every_command_of_the_guide_gives_what_it_is_there_for() {
    let guide = std::fs::read_to_string(repository("docs/slow-server.md")).unwrap();
    let commands = Vec::from_iter(
        guide
            .lines()
            .filter_map(|line| line.strip_prefix("botlog "))
            .filter(|it| it.contains("access.log")),
    );
    let expected: [&[&str]; 9] = [
        &[
            "\"subject\":\"203.0.113.9\"",
            "\"subject\":\"swarm:chrome-65\"",
        ],
        &["203.0.113.9 3,600"],
        &["/search 3,600"],
        &["python-requests/2.32", "return 403"],
        &["{ return 403; } # 203.0.113.9"],
        &["http.user_agent", "hrome/65"],
        &["limit_req zone=", "Retry-After"],
        &["\"sort\":\"errors\"", "\"errors\":60"],
        &["python-requests", "declared"],
    ];
    assert_eq!(commands.len(), expected.len(), "{commands:#?}");
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", bad_hour());
    sandbox.write("botlog.toml", "ranges = 'ranges'");
    for (command, phrases) in commands.into_iter().zip(expected) {
        let command = command.replace("/var/log/nginx/", "");
        let args = Vec::from_iter(command.split(' ').take_while(|it| *it != ">"));
        let output = match args[..] {
            ["watch", ..] => Watcher::start(&sandbox, &args[1..]).stop().to_string(),
            _ => sandbox.botlog(&args).text(),
        };
        assert_says(&output, phrases);
    }
    assert_says(&sandbox.read("botlog-http.conf"), &["limit_req_zone"]);
}
