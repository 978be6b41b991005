//! Several logs in a site's own layout, which is worked out for a few of them and tried on the rest.

use std::ops::Range;

use serde_json::{Value, json};

use super::hits;
use crate::support::{
    BROWSER, GOOGLEBOT, Report, Sandbox, assert_has, assert_says, gzip, log, tar,
};

const PIPES: &str = "TIME|ADDRESS|GET|URL|STATUS|FROM|AGENT|SIZE";
const USUAL_LINES: usize = 300;

fn size(at: usize) -> usize {
    [9100, 250, 48_000, 1200, 77_000][at % 5]
}

fn visitor(at: usize) -> String {
    format!("81.{}.0.7", at % 250)
}

fn lines(pattern: &str, day: usize, places: Range<usize>) -> String {
    log(places.map(|at| {
        let referrer = ["-", "https://example.org/links"][at % 2];
        (pattern.replace("TIME", &format!("2026-03-{day:02}T10:00:00Z")))
            .replace("ADDRESS", &visitor(at))
            .replace("EDGE", &format!("10.0.0.{}", at % 3))
            .replace("URL", &format!("/page-{}", at % 5))
            .replace("QUERY", &format!("id={at}&sort=a"))
            .replace("STATUS", "200")
            .replace("SIZE", &size(at).to_string())
            .replace("TOOK", &(at * 7919 % 900 + 3).to_string())
            .replace("FROM", referrer)
            .replace("AGENT", [BROWSER, GOOGLEBOT][at % 3 / 2])
    }))
}

/// Three usual days, and a shorter fourth.
fn days(pattern: &str, last_day: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for day in 1..=3 {
        let text = lines(pattern, day, 0..USUAL_LINES);
        sandbox.write(&format!("logs/{day}.log"), text);
    }
    sandbox.write("logs/4.log", last_day);
    sandbox
}

fn last_days_hits(sandbox: &Sandbox, args: &[&str]) -> Value {
    hits(
        sandbox,
        &[args, &["--all", "--since", "2026-03-04"]].concat(),
    )
}

#[test]
fn a_day_that_shows_too_little_is_read_as_the_others_are() {
    let quiet = log((0..6).map(|at| {
        let (address, status) = (visitor(at), [200, 404][at % 2]);
        format!("2026-03-04T10:00:00Z|{address}|GET|/{at}|{status}|-|-|31")
    }));
    let sandbox = days(PIPES, &quiet);
    assert_eq!(last_days_hits(&sandbox, &["logs/4.log"])[0]["bytes"], 0);

    let usual = sandbox.read("logs/1.log");
    let members = [("1.log", usual.as_bytes()), ("4.log", quiet.as_bytes())];
    sandbox.write("logs.tar.gz", gzip(tar(&members)));
    for args in [
        &["logs"][..],
        &["logs/4.log", "logs/2.log"],
        &["logs.tar.gz"],
    ] {
        assert_eq!(last_days_hits(&sandbox, args)[0]["bytes"], 31, "{args:?}");
    }
    let described = sandbox.botlog(&["formats", "logs"]).text();
    assert_eq!(described.matches("--log-format").count(), 1);
    assert_says(&described, &["|{agent}|{bytes}'"]);
}

#[test]
fn a_day_in_a_changed_layout_is_worked_out_by_itself() {
    let spaces = "ADDRESS TIME GET URL STATUS SIZE FROM AGENT";
    let keys =
        r#"{"at":"TIME","a":"ADDRESS","u":"URL","s":STATUS,"n":SIZE,"r":"FROM","p":"AGENT"}"#;
    let host =
        r#"ADDRESS - - [TIME] www.example.com "GET URL HTTP/1.1" STATUS SIZE "FROM" "AGENT""#;
    let with = |pattern: &str, end: &str| format!("{pattern}{end}");
    let with_unit = |zeros: &str| keys.replace("SIZE", &format!(r#"SIZE,"took":TOOK{zeros}"#));
    for (usual, changed) in [
        (with(PIPES, "|TOOK"), PIPES.replace("SIZE", "TOOK|SIZE")),
        (PIPES.into(), PIPES.replace("FROM|AGENT", "AGENT|FROM")),
        (PIPES.into(), with(PIPES, "|QUERY")),
        (with(PIPES, "|-"), with(PIPES, "|QUERY")),
        (with(PIPES, "|HIT"), with(PIPES, "|www.example.com")),
        (with(PIPES, "|www.example.com"), with(PIPES, "|HIT")),
        (
            with(PIPES, "|EDGE"),
            with(&PIPES.replace("ADDRESS", "EDGE"), "|ADDRESS"),
        ),
        (with(spaces, " HIT"), spaces.into()),
        (spaces.into(), with(spaces, " 0.025")),
        (spaces.into(), spaces.replace("URL", "URL EDGE")),
        (spaces.into(), spaces.replace("FROM", "f00d FROM")),
        (with(PIPES, "|URL"), with(PIPES, "|URL|f00d")),
        (PIPES.into(), PIPES.replace("AGENT", "AGENT|TOOK")),
        (keys.into(), keys.replace(r#""n""#, r#""z""#)),
        (keys.into(), keys.replace("SIZE", r#"TOOK,"z":SIZE"#)),
        (with(PIPES, "|0.025"), with(PIPES, "|3.01")),
        (with_unit(""), with_unit("000")),
        (host.into(), host.replace("STATUS", "TOOK STATUS")),
    ] {
        let sandbox = days(&usual, &lines(&changed, 4, 0..100));
        let read = last_days_hits(&sandbox, &["logs/1.log", "logs/2.log", "logs/4.log"]);
        let alone = last_days_hits(&sandbox, &["logs/4.log"]);
        (0..100).for_each(|at| assert_eq!(read[at], alone[at], "{changed}"));
        let expected = json!({"address": visitor(7), "bytes": size(7), "user_agent": BROWSER});
        assert_has(&read[7], expected);
    }
}

#[test]
fn a_rare_query_is_found_in_a_field_that_other_days_leave_empty() {
    let [blank, filled] = ["-", "QUERY"].map(|it| format!("{PIPES}|{it}"));
    let day = [(&blank, 0..101), (&filled, 101..102), (&blank, 102..250)];
    let day = String::from_iter(day.map(|(pattern, places)| lines(pattern, 4, places)));
    let read = last_days_hits(&days(&blank, &day), &["logs"]);
    assert_eq!(read[101]["url"], "/page-1?id=101&sort=a");
}

#[test]
fn a_rare_response_time_is_found_too() {
    let [blank, filled] =
        ["-", "0.025"].map(|it| format!("{PIPES}|{it}").replace("URL", "URL?a=1"));
    let day = [(&blank, 0..101), (&filled, 101..102), (&blank, 102..250)];
    let day = String::from_iter(day.map(|(pattern, places)| lines(pattern, 4, places)));
    let read = last_days_hits(&days(&blank, &day), &["logs"]);
    assert_eq!(read[101]["response_ms"], 25.0);
}

#[test]
fn a_chain_that_a_days_last_lines_gain_gets_its_warning() {
    let usual = "TIME ADDRESS GET URL STATUS SIZE \"FROM\" \"AGENT\"";
    let proxied = usual.replace("ADDRESS", "EDGE") + " \"ADDRESS\"";
    let day = lines(usual, 4, 0..240) + &lines(&proxied, 4, 240..250);
    let notes = days(usual, &day).botlog(&["logs"]).report()["notes"].to_string();
    assert_says(&notes, &["4.log", "may be the forwarding chain"]);
}

#[test]
fn each_logs_own_dates_show_their_order() {
    let dated = |date: &str| PIPES.replace("TIME", &format!("{date} 10:00:00"));
    let checks = dated("25/02/2026").replace("FROM|AGENT", "-|-");
    let day_first = lines(&checks, 0, 0..1500) + &lines(&dated("25/02/2026"), 0, 0..300);
    let sandbox = Sandbox::new();
    sandbox.write("logs/eu.log", day_first);
    sandbox.write("logs/us.log", lines(&dated("03/05/2026"), 0, 0..300));
    assert_says(
        &sandbox.botlog(&["logs"]).error(),
        &["us.log", "is ambiguous"],
    );
}

#[test]
fn the_day_of_a_change_is_read_whole() {
    let changed = "STATUS SIZE ADDRESS TIME GET URL \"FROM\" \"AGENT\"";
    let sandbox = days(
        PIPES,
        &(lines(PIPES, 4, 0..180) + &lines(changed, 4, 180..200)),
    );
    let report = sandbox.botlog(&["logs"]).report();
    let [requests, .., rejected] = report.line_counts();
    assert_eq!((requests as usize, rejected), (3 * USUAL_LINES + 200, 0));
    assert_says(&report["notes"].to_string(), &["4.log", "another layout"]);
}

#[test]
fn a_table_is_read_by_its_own_header() {
    let table =
        |header: &str, row: &str, day, count| format!("{header}\n{}", lines(row, day, 0..count));
    let sandbox = Sandbox::new();
    let row = "TIME,ADDRESS,URL,STATUS,SIZE,TOOK,\"AGENT\"";
    let usual = table(
        "time,ip,url,status,bytes,duration_ms,prog",
        row,
        1,
        USUAL_LINES,
    );
    sandbox.write("logs/1.csv", usual);
    sandbox.write(
        "logs/4.csv",
        table("time,ip,url,status,request_length,bytes,prog", row, 4, 50),
    );
    assert_eq!(last_days_hits(&sandbox, &["logs"])[0]["bytes"], 3);
}

#[test]
fn a_doubt_about_the_shared_layout_names_every_file() {
    let pattern = format!("{PIPES}|SIZE0");
    let sandbox = days(&pattern, &lines(&pattern, 4, 0..20));
    let notes = sandbox.botlog(&["logs"]).report()["notes"].to_string();
    assert_says(
        &notes,
        &["1.log", "and 2 more", "--field bytes=8 or --field bytes=9"],
    );
}

#[test]
fn a_known_log_among_many_others_is_found() {
    let combined =
        r#"ADDRESS - - [04/Mar/2026:10:00:00 +0000] "GET URL HTTP/1.1" STATUS SIZE "FROM" "AGENT""#;
    let report = days(PIPES, &lines(combined, 4, 0..9))
        .botlog(&["logs"])
        .report();
    assert_eq!(report["input"]["requests"], 9);
}

#[test]
fn a_day_that_ends_without_user_agents_gets_a_warning_unless_the_next_has_them_in_that_field() {
    let keys = r#"{"time":"TIME","ip":"ADDRESS","url":"URL","status":STATUS,"bytes":SIZE,"a":"AGENT","b":"-"}"#;
    for (usual, moved) in [
        (format!("{PIPES}|-"), PIPES.replace("AGENT", "-") + "|AGENT"),
        (
            keys.into(),
            keys.replace(r#""AGENT","b":"-""#, r#""-","b":"AGENT""#),
        ),
    ] {
        let flood = usual.replace("AGENT", "-");
        let sandbox = days(
            &usual,
            &(lines(&usual, 4, 0..300) + &lines(&flood, 4, 0..300)),
        );
        let warns = || {
            (sandbox.botlog(&["logs"]).run().stderr).contains("after line 300 have no user agent")
        };
        assert!(warns(), "{usual}");
        sandbox.write("logs/5.log", lines(&moved, 5, 0..300));
        assert!(warns(), "{moved}");
        sandbox.write("logs/5.log", lines(&usual, 5, 0..300));
        assert!(!warns(), "{usual}");
    }
}

#[test]
fn a_referrer_is_not_taken_for_the_url_on_a_day_when_they_end_alike() {
    let pattern = "TIME|ADDRESS|GET URL HTTP/1.1|STATUS|SIZE|FROM|AGENT";
    let (home, login) = ("https://example.net/", "https://example.org/login");
    for (url, referrer, logs) in [("/", home, "logs/4.log"), ("/login", login, "logs")] {
        let quiet = pattern.replace("URL", url).replace("FROM", referrer);
        let read = last_days_hits(&days(pattern, &lines(&quiet, 4, 0..2)), &[logs]);
        assert_has(
            &read[0],
            json!({"url": url, "referrer": referrer, "host": null}),
        );
    }
}

#[test]
fn a_flood_on_the_last_day_does_not_lead() {
    let pattern = "TIME|ADDRESS|GET URL HTTP/1.1|STATUS|SIZE|FROM|AGENT";
    let sandbox = Sandbox::new();
    for day in 1..=9 {
        sandbox.write(
            &format!("logs/0{day}.log"),
            lines(pattern, day, 0..USUAL_LINES),
        );
    }
    let flood = pattern.replace("STATUS|SIZE", "404|369");
    sandbox.write("logs/10.log", lines(&flood, 10, 0..3 * USUAL_LINES));
    let text = sandbox.botlog(&["logs"]).text();
    assert!(!text.contains("do not prove"), "{text}");
}
