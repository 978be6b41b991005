//! The split of all requests, the groups of automated clients, and the findings about them.

mod findings;
mod weekly;

use serde_json::{Value, json};

use crate::support::{Line, Report, Sandbox, assert_has, assert_says, log, report};

const OLD_CHROME: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/65.0.3325.181 Safari/537.36";
const DAY: i64 = 86_400;

/// People from a search engine, a minute apart. Each loads a page, and all but every fifth its
/// style sheet.
fn visitors(count: i64) -> Vec<Line> {
    let visit = |n: i64| {
        let address = format!("198.18.{n}.7");
        let line = |url: String| Line::browser(url).address(&address).later(60 * n);
        let page = line(format!("/guide/{n}")).referrer("https://www.google.com/");
        let style = line("/site.css".into()).referrer("https://example.com/guide/");
        [page, style]
            .into_iter()
            .take(if n % 5 == 0 { 1 } else { 2 })
    };
    (1..=count).flat_map(visit).collect()
}

/// One request from each address, a second apart.
fn swarm(count: i64) -> Vec<Line> {
    let request = |n| {
        let address = format!("198.19.{}.{}", n % 250, 1 + n / 250);
        let line = Line::browser(format!("/product/{n}")).agent(OLD_CHROME);
        line.address(address).later(n)
    };
    (0..count).map(request).collect()
}

/// One client's probes, which all get 404.
fn probes(count: i64) -> Vec<Line> {
    let probe = |n: i64| {
        let name = String::from_iter([n / 26 % 26, n % 26].map(|it| (b'a' + it as u8) as char));
        let line = Line::browser(format!("/{name}.sql")).status(404);
        line.address("203.0.113.66").later(n / 10)
    };
    (0..count).map(probe).collect()
}

fn each(lines: Vec<Line>, change: impl Fn(Line) -> Line) -> Vec<Line> {
    lines.into_iter().map(change).collect()
}

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

/// 5 bot requests, 300 of a swarm, 12 of a scanner and 90 of people.
fn mixed_log() -> String {
    let bots = vec![Line::googlebot("/").bytes(1000).millis(100); 5];
    let swarm = each(swarm(300), |it| it.bytes(2000).millis(500));
    let others = each([probes(12), visitors(50)].concat(), |it| it.millis(10));
    log([bots, swarm, others].concat())
}

#[test]
fn requests_bytes_and_server_time_are_split_by_class() {
    let report = report(&mixed_log(), &[]);
    assert_eq!(
        report["traffic"],
        json!({
            "declared": {"requests": 5, "bytes": 5000, "server_seconds": 0.5},
            "automated": {"requests": 312, "bytes": 601_200, "server_seconds": 150.12},
            "people": {"requests": 90, "bytes": 9000, "server_seconds": 0.9},
            "unclassified": {"requests": 0, "bytes": 0, "server_seconds": null},
        })
    );
    assert_eq!(
        report["groups"].column("id"),
        json!(["swarm:chrome-65", "scanner"])
    );
}

#[test]
fn a_group_says_what_it_did_and_its_command_lists_its_requests() {
    let sandbox = Sandbox::new();
    let failed = each(swarm(300).split_off(240), |it| it.status(503));
    let report = sandbox.report(log([swarm(240), failed, visitors(50)].concat()), &[]);
    let group = &report["groups"][0];
    assert_has(
        group,
        json!({
            "kind": "swarm", "requests": 300, "bytes": 30_000, "clients": 300, "addresses": 300,
            "addresses_estimated": false, "status": {"200": 240, "503": 60}, "other_requests": 0,
            "first": "2026-03-02T10:00:00Z", "last": "2026-03-02T10:04:59Z",
            "peak": {"per_minute": 60, "at": "2026-03-02T10:00:00Z"},
            "browsers": [{"name": "Chrome 65", "clients": 300}],
            "fetched": [{"host": null, "pattern": "/product/*", "requests": 300, "status": 200}],
            "command": "botlog hits access.log --group swarm:chrome-65",
        }),
    );
    assert_says(
        group["evidence"].as_str().unwrap(),
        &[
            "At least 300 requests",
            "Chrome 65 (over two years old)",
            "80% of the site's visitors",
            "/product/*",
            "80% got 200 and 20% got 503",
        ],
    );
    let command = Vec::from_iter(group["command"].as_str().unwrap().split(' '));
    let listed = sandbox.botlog(&command[1..]).args(&["--format", "raw"]);
    assert_eq!(listed.text().lines().count(), 300);
}

#[test]
fn a_groups_patterns_are_cut_and_the_rest_is_counted() {
    let lines = probes(12).into_iter().enumerate();
    let lines = lines.map(|(n, line)| line.host(if n < 8 { "b.example" } else { "a.example" }));
    let group = &report(&log(lines), &[])["groups"][0];
    assert_has(
        group,
        json!({"hosts": ["b.example", "a.example"], "other_requests": 7}),
    );
    assert_eq!(
        group["fetched"].column("pattern"),
        json!(["/ai.sql", "/aj.sql", "/ak.sql", "/al.sql", "/aa.sql"])
    );
}

#[test]
fn only_traffic_shows_them_and_only_bots_does_not() {
    for (section, is_shown) in [("traffic", true), ("bots", false), ("findings", false)] {
        let report = report(&mixed_log(), &["--only", section]);
        let keys = ["traffic", "groups"].map(|key| report.get(key).is_some());
        assert_eq!(keys, [is_shown; 2], "{section}");
        let has_finding = !report.findings("automated.").is_empty();
        assert_eq!(has_finding, section != "bots", "{section}");
    }
}

#[test]
fn the_report_has_the_split_and_gives_scanning_one_line() {
    let sandbox = Sandbox::new();
    assert_says(
        &sandbox.analyse(mixed_log(), &[]).text(),
        &[
            "Declared bots Automated, at least People",
            "Requests 5 (1%) 312 (77%) 90 (22%)",
            "Bytes 5.0 kB (1%) 601 kB (98%) 9.0 kB (1%)",
            "Server time 500 ms (<1%)",
        ],
    );
    let text = sandbox.analyse(mixed_log(), &["--full"]).text();
    let scanning = Vec::from_iter(text.lines().filter(|line| line.contains("scann")));
    assert_eq!(
        scanning,
        [" - scanner: the scanning that every site gets, 12 requests (3%)."]
    );
    let markdown = sandbox.analyse(mixed_log(), &["--format", "markdown"]);
    assert_says(
        &markdown.text(),
        &[
            "| Requests | 5 (1%) | 312 (77%) | 90 (22%) |",
            "--group swarm:chrome-65",
        ],
    );
}

#[test]
fn the_page_charts_the_classes_without_any_bot_and_holds_no_address() {
    let stuck = (0..5000).map(|n| {
        Line::browser("/ip/192.0.2.200.png")
            .status(404)
            .later(n / 10)
    });
    let lines = visitors(50).into_iter().chain(stuck);
    let page = Sandbox::new()
        .analyse(log(lines), &["--format", "html"])
        .text();
    assert_says(
        &page,
        &[
            ", by class",
            "Automated, at least: 600 (",
            "People: 2 (",
            "/ip/[address].png",
        ],
    );
    for address in ["192.0.2.", "203.0.113.", "198.18."] {
        assert!(!page.contains(address), "{address}");
    }
}

#[test]
fn a_note_says_why_a_log_cannot_support_the_tests() {
    let note = |lines: &[Vec<Line>]| notes(&report(&log(lines.concat()), &[]));
    let mut no_assets = visitors(60);
    no_assets.retain(|line| !line.to_string().contains(".css"));
    assert_says(
        &note(&[no_assets, swarm(300)]),
        &[
            "no visitor who loads style sheets",
            "less is counted as automated",
        ],
    );
    assert_says(&note(&[visitors(4), swarm(300)]), &["only 4 visitors"]);
    let relayed = each(swarm(300), |it| it.address("173.245.48.1"));
    assert_says(
        &note(&[relayed]),
        &["100% of the requests that name no bot", "X-Forwarded-For"],
    );
    for lines in [[visitors(50), swarm(300)], [visitors(4), swarm(10)]] {
        assert!(!note(&lines).contains("people"));
    }
}
