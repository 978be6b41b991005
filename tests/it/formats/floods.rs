//! Logs in a site's own layout whose first lines are too alike to show it.

use serde_json::json;

use super::inferred::TIME;
use super::{hits_in, notes_on, refusal};
use crate::support::{BROWSER, Report, Sandbox, assert_has, assert_says, log};

const VISITS: usize = 60;
const REFERRER: &str = "https://example.org/links";
const PIPES: &str = "SIZE|TIME|ADDRESS|AGENT|GET|URL|STATUS|FROM";

fn line(pattern: &str, at: usize, [address, status, referrer, agent]: [&str; 4]) -> String {
    let size = [9100, 250, 48_000, 1200, 77_000][at % 5] + at;
    (pattern.replace("TIME", TIME))
        .replace("EDGE", &format!("198.51.100.{}", at % 200))
        .replace("ADDRESS", address)
        .replace("URL", &format!("/{at}.php"))
        .replace("STATUS", status)
        .replace("SIZE", &size.to_string())
        .replace("FROM", referrer)
        .replace("AGENT", agent)
}

/// Each is in a network of its own.
fn visitor(at: usize) -> String {
    format!("81.{}.0.0", at % 250)
}

fn visits(pattern: &str) -> String {
    log((0..VISITS).map(|at| {
        let referrer = if at % 2 == 0 { REFERRER } else { "-" };
        line(pattern, at, [&visitor(at), "200", referrer, BROWSER])
    }))
}

fn scan(pattern: &str, lines: usize) -> String {
    log((0..lines).map(|at| line(pattern, at, ["203.0.113.9", "404", "-", "-"])))
}

/// Asserts that no line of `text` is lost, and that its last ones are the [`visits`].
#[track_caller]
fn assert_reads_visits(text: &str, flood: usize) {
    let hits = hits_in(text, &["--all"]);
    let first = text.lines().next().unwrap();
    assert_eq!(hits.as_array().unwrap().len(), flood + VISITS, "{first}");
    for at in 0..VISITS {
        let expected = json!({
            "url": format!("/{at}.php"),
            "status": 200,
            "user_agent": BROWSER,
            "referrer": (at % 2 == 0).then_some(REFERRER),
            "address": visitor(at),
        });
        assert_has(&hits[flood + at], expected);
    }
}

#[test]
fn headers_that_a_first_scanner_never_sends_are_read() {
    for pattern in [
        PIPES,
        "TIME; ADDRESS; GET; URL; STATUS; SIZE; HIT; FROM; AGENT; 0.025",
        "ADDRESS TIME GET URL HTTP/1.1 STATUS SIZE FROM AGENT HIT 0.025",
        "Mar  2 10:00:00 web1 app[12]: STATUS SIZE URL AGENT ADDRESS FROM TIME",
        r#"t=TIME ip=ADDRESS u=URL s=STATUS b=SIZE r=FROM a="AGENT""#,
        r#"{"time":"TIME","ip":"ADDRESS","url":"URL","status":STATUS,"von":"FROM","prog":"AGENT"}"#,
    ] {
        assert_reads_visits(&(scan(pattern, 1500) + &visits(pattern)), 1500);
    }
}

#[test]
fn a_link_in_a_floods_user_agents_does_not_pass_for_a_referrer() {
    let agents = [BROWSER, "MailProxy; https://example.net/help"];
    let flood = (0..1500).map(|at| line(PIPES, at, [&visitor(at), "200", "-", agents[at % 2]]));
    assert_reads_visits(&(log(flood) + &visits(PIPES)), 1500);
}

#[test]
fn a_floods_small_answers_cost_neither_the_referrers_nor_the_response_times() {
    let pattern = "TIME|ADDRESS|GET|URL|STATUS|SIZE|AGENT|FROM";
    let text = scan(&pattern.replace("SIZE", "299"), 1500) + &visits(pattern);
    let timed = |(at, line)| format!("{line}|{}", 1 + at * 7919 % 311);
    let text = log(text.lines().enumerate().map(timed));
    assert_reads_visits(&text, 1500);
    assert_says(&notes_on(&text, &[]), &["9 was read as the response time"]);
}

#[test]
fn a_flood_may_be_several_megabytes_long() {
    let pattern = &format!("{PIPES}|{}", "0f".repeat(100));
    assert_reads_visits(&(scan(pattern, 20_000) + &visits(pattern)), 20_000);
}

#[test]
fn a_flood_may_come_from_many_addresses() {
    let flood = log((0..1500).map(|at| line(PIPES, at, [&visitor(at), "404", "-", "-"])));
    assert_reads_visits(&(flood + &visits(PIPES)), 1500);
}

#[test]
fn a_few_browsers_in_a_flood_show_where_the_user_agent_is() {
    let pattern = "URL 0.803 TIME FROM SIZE ADDRESS STATUS AGENT GET HTTP/1.1";
    let lines = (0..900).map(|at| {
        let agent = if at % 400 == 17 { BROWSER } else { "-" };
        line(pattern, at, [&visitor(at), "404", "-", agent])
    });
    let hits = hits_in(log(lines), &["--all"]);
    assert_has(
        &hits[417],
        json!({"url": "/417.php", "user_agent": BROWSER}),
    );
}

#[test]
fn the_one_referrer_of_a_looping_browser_is_read() {
    let values = ["203.0.113.9", "404", "https://example.com/a", BROWSER];
    let text = log((0..1500).map(|at| line(PIPES, at, values))) + &visits(PIPES);
    assert_reads_visits(&text, 1500);
}

#[test]
fn a_table_keeps_its_header_and_its_anonymised_addresses() {
    let row = r#""TIME","ADDRESS","URL","STATUS","FROM","AGENT""#;
    let title = "Export\n\nwann,wer,was,erg,von,prog\n".to_owned();
    assert_reads_visits(&(title + &scan(row, 1500) + &visits(row)), 1500);
}

#[test]
fn an_added_field_is_known_for_the_chain_behind_a_cdn() {
    let pattern = r#"EDGE - - [02/Mar/2026:10:00:00 +0000] "GET URL HTTP/1.1" STATUS SIZE "FROM" "AGENT" HIT "x" ADDRESS"#;
    let text = scan(pattern, 1500) + &visits(pattern);
    let hits = hits_in(text, &["--all", "--trusted-proxy", "198.51.100.0/24"]);
    assert_has(&hits[0], json!({"address": "203.0.113.9"}));
    assert_has(&hits[1507], json!({"address": visitor(7)}));
}

#[test]
fn a_later_layout_does_not_replace_the_floods() {
    let text = scan(PIPES, 1500) + &visits(&format!("{PIPES}|-").replace("SIZE|", "SIZE|-|"));
    let hits = hits_in(text, &["--all"]);
    assert_has(&hits[1499], json!({"url": "/1499.php", "status": 404}));
}

#[test]
fn formats_shows_the_values_after_a_flood_and_a_pin_that_reads_them() {
    let sandbox = Sandbox::new();
    sandbox.write("own.log", scan(PIPES, 10_000) + &visits(PIPES));
    let found = &sandbox.botlog(&["formats", "own.log"]).json()["logs"][0];
    assert_has(
        found["fields"].row("role", "referrer"),
        json!({"values": [REFERRER]}),
    );
    let pattern = "{bytes}|{time}|{client}|{agent}|{method}|{path}|{status}|{referrer}";
    assert_eq!(found["flags"], json!(["--log-format", pattern]));
}

#[test]
fn a_few_requests_far_down_another_programs_log_do_not_make_it_an_access_log() {
    let work = "2026-03-02T10:00:00Z worker/3 took job 17 of the queue, and will report on it when it is done\n";
    assert_says(
        &refusal(work.repeat(50_000) + &visits(PIPES), &[]),
        &["access.log", "not"],
    );
}
