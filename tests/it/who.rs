//! `botlog who`.

use serde_json::{Value, json};

use crate::support::{
    BROWSER, Botlog, IMPOSTOR, Line, Report, Sandbox, asn_database, assert_has, assert_says, log,
};
use crate::top::{SCANNER, scanner};

/// The lines follow one of a real Googlebot, which shows that the log is not a proxy's.
fn with_log(log: &str) -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", Line::googlebot("/").times(1) + log);
    sandbox
}

fn who<'a>(sandbox: &'a Sandbox, client: &str) -> Botlog<'a> {
    sandbox.botlog(&["who", client, "access.log", "--ranges", "ranges"])
}

#[test]
fn a_scanner_is_described_with_its_evidence_and_rules() {
    let later = Line::browser("/x").address(SCANNER).later(3600);
    let sandbox = with_log(&(scanner(SCANNER) + &later.referrer("https://r.example/").times(2)));
    sandbox.write("asn.mmdb", asn_database(&[(SCANNER, 64496, "Example")]));
    let run = || who(&sandbox, SCANNER).args(&["--asn", "asn.mmdb", "--top", "3"]);
    let profile = run().json();
    assert_has(
        &profile,
        json!({"key": SCANNER, "requests": 42, "bytes": 4200, "errors": 40, "log_requests": 43,
            "class": "automated", "owner": {"asn": 64496, "name": "Example"},
            "first": "2026-03-02T10:00:00Z", "last": "2026-03-02T11:00:00Z",
            "peak": {"minute": "2026-03-02T10:00:00Z", "requests": 40},
            "status": {"200": 2, "404": 40}}),
    );
    let group = &profile["groups"][0];
    assert_has(group, json!({"kind": "scanner", "requests": 42}));
    assert_eq!(
        profile["urls"]["rows"].column("key"),
        json!(["/x", "/app0/.env", "/app1/.env"])
    );
    assert_eq!(profile["urls"]["rows_omitted"], 38);
    assert_has(&profile["block"], json!({"withheld": null, "warnings": []}));
    assert_says(
        &run().text(),
        &[
            "198.51.100.77 · Example (AS64496) · 42 requests",
            group["evidence"].as_str().unwrap(),
            BROWSER,
            "Methods: GET (42). Statuses: 200 (2), 404 (40).",
            "https://r.example/ 2",
            "and 38 more URLs",
            r#"if ($remote_addr ~ "^(?:::ffff:)?198\.51\.100\.77$") { return 403; }"#,
            "-R '198.51.100.77'",
            "remote_ip 198.51.100.77",
            "ip saddr { 198.51.100.77, } drop",
        ],
    );

    let command = shlex::split(profile["command"].as_str().unwrap()).unwrap();
    let command = Vec::from_iter(command[1..].iter().map(String::as_str));
    assert_eq!(sandbox.botlog(&command).text().lines().count(), 1 + 42);
}

#[test]
fn claims_have_their_verdicts_and_evidence() {
    let lines = [Line::gptbot("/"), Line::gptbot("/").agent("curl/8.1")];
    let sandbox = with_log(&log(lines.map(|line| line.address(IMPOSTOR))));
    let profile = who(&sandbox, "[::ffff:203.0.113.9]:443").json();
    let claims = &profile["claims"]["rows"];
    assert_eq!(claims.column("bot"), json!(["GPTBot", "curl"]));
    assert_eq!(claims[0]["verdict"], "spoofed");
    let reason = claims[0]["reason"].as_str().unwrap();
    let text = who(&sandbox, IMPOSTOR).text();
    assert_says(
        &text,
        &["1 request as GPTBot, spoofed", reason, "return 403"],
    );
}

#[test]
fn a_network_is_blocked_whole_with_a_warning_of_its_people() {
    let sandbox = with_log(&(scanner("203.0.113.77") + &Line::browser("/").times(2)));
    let profile = who(&sandbox, "203.0.113.77/24").json();
    assert_has(&profile, json!({"key": "203.0.113.0/24", "addresses": 2}));
    assert_eq!(
        profile["busiest_addresses"]["rows"].column("requests"),
        json!([40, 2])
    );
    assert_says(
        &who(&sandbox, "203.0.113.0/24").text(),
        &[
            "Warning: People may be shut out too: 2 requests from here",
            "deny 203.0.113.0/24;",
        ],
    );
}

#[test]
fn no_rule_is_given_against_what_must_not_be_blocked() {
    let browsers = (0..6).map(|n| Line::browser("/a.css").agent(format!("{BROWSER}.{n}")));
    let masked = (1..20).map(|n| scanner(&format!("11.0.{n}.0"))).collect();
    let line = || Line::browser("/").address(IMPOSTOR);
    let relayed = Line::browser("/").address("10.0.0.1").forwarded(IMPOSTOR);
    let unchecked = line()
        .agent("Mozilla/5.0 (compatible; YandexBot/3.0)")
        .recent();
    for (lines, client, reason) in [
        (
            String::new(),
            "192.0.2.1",
            "a verified address of Googlebot",
        ),
        (
            scanner("192.0.2.99"),
            "192.0.2.0/24",
            "holds 192.0.2.1, a verified",
        ),
        (
            scanner("198.51.100.2"),
            "198.51.100.2",
            "operator lists as its own",
        ),
        (
            scanner(SCANNER),
            "198.51.100.0/24",
            "holds 198.51.100.0, an address that a real",
        ),
        (
            scanner("2001:db8:2::1"),
            "2001:db8::/32",
            "holds 2001:db8:1::",
        ),
        (unchecked.times(1), IMPOSTOR, "may be the real YandexBot's"),
        (
            scanner("127.0.0.1"),
            "127.0.0.1",
            "a private or loopback address",
        ),
        (
            scanner("104.16.0.9"),
            "104.16.0.9",
            "a Cloudflare edge address",
        ),
        (masked, "11.0.1.0", "a masked address"),
        (log(browsers), "203.0.113.5", "a probable proxy's address"),
        (
            relayed.times(1),
            IMPOSTOR,
            "known only from X-Forwarded-For",
        ),
        (
            line().forwarded("11.0.0.7").times(1),
            IMPOSTOR,
            "carried X-Forwarded-For",
        ),
        (scanner(SCANNER), "0.0.0.0/0", "wider than /16"),
    ] {
        let sandbox = with_log(&lines);
        let block = &who(&sandbox, client).json()["block"];
        assert_eq!(block["rules"], json!([]), "{reason}");
        assert_says(block["withheld"].as_str().unwrap(), &[reason]);
    }
}

#[test]
fn a_filter_cannot_hide_that_an_address_is_a_crawlers_or_has_other_requests() {
    let earlier = |line: Line| line.later(-86_400).times(1);
    let lines = earlier(Line::browser("/").address(SCANNER))
        + &earlier(Line::gptbot("/").address(IMPOSTOR))
        + &scanner(SCANNER)
        + &scanner(IMPOSTOR);
    let sandbox = with_log(&lines);
    let text = |client| {
        who(&sandbox, client)
            .args(&["--since", "2026-03-02"])
            .text()
    };
    assert_says(&text(SCANNER), &["The filters left out 1 request"]);
    assert_says(&text(IMPOSTOR), &["No rule is given", "GPTBot"]);
}

#[test]
fn an_address_that_is_not_in_the_log_gets_a_plain_answer() {
    let sandbox = with_log(&scanner(SCANNER));
    let text = who(&sandbox, IMPOSTOR).text();
    assert_says(
        &text,
        &["No request from 203.0.113.9 is among the 41 requests read."],
    );
    assert_has(
        &who(&sandbox, IMPOSTOR).json(),
        json!({"requests": 0, "class": null, "first": null, "block": null}),
    );
    let filtered = who(&sandbox, SCANNER).args(&["--bot", "Googlebot"]).text();
    assert_says(&filtered, &["passes the filters, which left out 40"]);
    for wrong in ["access.log", "203.0.113", "203.0.113.0/33"] {
        assert_says(&who(&sandbox, wrong).error(), &["give an IP address"]);
    }
}

#[test]
fn a_pipe_and_a_history_can_be_asked_too() {
    let sandbox = with_log(&Line::gptbot("/\x1b[2J").address(IMPOSTOR).times(3));
    let piped = sandbox.botlog(&["who", IMPOSTOR, "-", "--ranges", "ranges"]);
    let text = piped.stdin(sandbox.read("access.log")).text();
    assert_says(&text, &["/%1B[2J 3", "return 403"]);

    let ingest = ["ingest", "access.log", "--store", "s", "--ranges", "ranges"];
    sandbox.botlog(&ingest).text();
    let stored = sandbox.botlog(&["who", IMPOSTOR, "--store", "s"]).json();
    assert_has(&stored, json!({"requests": 3, "verdict": "spoofed"}));
    assert_eq!(stored["block"]["withheld"], Value::Null);
    let warnings = stored["block"]["warnings"].to_string();
    assert_says(&warnings, &["A history keeps no person's address"]);
}
