//! Logs that have passed through a terminal or a web page: colour codes and no-break spaces.

use serde_json::json;

use super::inferred::{TIME, lines};
use super::{hits_in, notes_on};
use crate::support::{GOOGLEBOT, Line, Report, Sandbox, assert_has, assert_says, log, report};

fn combined(at: usize, size: u32) -> String {
    format!(
        r#"192.0.2.{at} - - [{TIME}] "GET /shop/{at} HTTP/1.1" 200 {size} "-" "{GOOGLEBOT}" rt=0.250 host=example.com"#
    )
}

fn own(at: usize, size: u32) -> String {
    format!("{TIME}|192.0.2.{at}|GET /shop/{at} HTTP/1.1|200|{size}|{GOOGLEBOT}|example.com")
}

fn green(text: &str) -> String {
    format!("\x1b[32m{text}\x1b[0m")
}

#[test]
fn a_coloured_log_reads_as_the_plain_one() {
    let painters: [fn(String) -> String; 9] = [
        |line| green(&line),
        // grep
        |line| line.replace("/shop", "\x1b[01;31m\x1b[K/shop\x1b[m\x1b[K"),
        |line| line.replace("/shop/3", "\x1b[01;31m\x1b[K/shop/3\x1b[m\x1b[K"),
        |line| json!({"MESSAGE": green(&line).into_bytes()}).to_string(),
        |line| line.replace("200", "\x1b[38;5;46m200\x1b[39m"),
        |line| format!("\x1b[36mweb-1  | \x1b[0m{}", green(&line)),
        // `docker compose up` clears the row of its menu before each line.
        |line| format!("\x1b[2K\r\x1b[1A\x1b[36mweb-1  | \x1b[0m{line}"),
        |line| json!({"log": green(&line) + "\n", "stream": "stdout"}).to_string(),
        |line| json!({"MESSAGE": line.replace("/shop", &green("/shop"))}).to_string(),
    ];
    for line in [combined, own] {
        let plain = hits_in(lines(line), &[]);
        let last = json!({"address": "192.0.2.7", "host": "example.com", "url": "/shop/7"});
        assert_has(&plain[7], last);
        for paint in painters {
            let text = lines(|at, size| paint(line(at, size)));
            assert_eq!(hits_in(&text, &[]), plain, "{text}");
        }
    }
}

#[test]
fn one_coloured_line_is_read_however_late_it_comes() {
    let painters: [fn(String) -> String; 3] = [
        |line| green(&line),
        |line| line + "\x1b[0m",
        // Flask's server colours the request line of an error.
        |line| line.replace("GET /shop/9 HTTP/1.1", &green("GET /shop/9 HTTP/1.1")),
    ];
    let before = log((0..5000).map(|_| combined(1, 100)));
    for paint in painters {
        let text = format!("{before}{}\n", paint(combined(9, 100)));
        assert_has(
            &hits_in(text, &[])[5000],
            json!({"address": "192.0.2.9", "host": "example.com", "method": "GET", "url": "/shop/9"}),
        );
    }
}

#[test]
fn codes_move_no_line_of_a_log() {
    let text = format!(
        "\x1b[0m\n\r\n{}\r\n\x1b[31mno request\n{}\n\x1b[0m",
        green(&combined(1, 100)),
        combined(2, 100).replace("/shop", "/\x1b[2Ashop")
    );
    assert_eq!(
        hits_in(&text, &[]).column("url"),
        json!(["/shop/1", "/%1B[2Ashop/2"])
    );
    let rejections = &report(&text, &[])["input"]["rejections"];
    assert_eq!(rejections.column("line"), json!([4]));
}

#[test]
fn a_coloured_excerpt_beside_its_source_counts_once() {
    let sandbox = Sandbox::new();
    let all = lines(combined);
    sandbox.write("all.log", &all);
    let picked = all.lines().filter(|line| line.contains("/shop/3"));
    sandbox.write(
        "picked.log",
        log(picked.map(|it| it.replace("/shop/3", &green("/shop/3")))),
    );
    let report = sandbox.botlog(&["all.log", "picked.log"]).report();
    assert_eq!(report["input"]["requests"], 8);
}

#[test]
fn a_code_that_a_client_sent_and_the_server_escaped_stays_in_its_request() {
    let sent = Line::gptbot(r"/\x1B[31m").agent(r"\x1B[31mGPTBot/1.2");
    assert_has(
        &hits_in(log([sent]), &[])[0],
        json!({"url": "/%1B[31m", "user_agent": "\x1b[31mGPTBot/1.2"}),
    );
}

#[test]
fn a_collector_s_line_is_found_where_a_code_touches_its_only_status() {
    let line = format!(
        r#"INFO: 192.0.2.1:45678 - "GET /a HTTP/1.1" {}"#,
        green("200 OK")
    );
    let record = json!({"log": line, "stream": "stdout", "time": "2026-03-02T10:00:00Z"});
    assert_has(
        &hits_in(log([record]), &["--all"])[0],
        json!({"address": "192.0.2.1", "url": "/a", "status": 200}),
    );
}

#[test]
fn a_coloured_header_holds_for_all_the_rows_after_it() {
    let part = |fields: &str, row: &str| {
        let header = green(&format!(
            "#Fields: date time {fields} cs-uri-stem sc-status cs(User-Agent)"
        ));
        format!(
            "{header}\n{}",
            format!("2026-03-02 10:00:00 {row} / 200 GPTBot/1.2\n").repeat(10_000)
        )
    };
    let text = part("s-ip c-ip", "10.0.0.4 192.0.2.1") + &part("c-ip s-ip", "192.0.2.1 10.0.0.4");
    assert_eq!(
        hits_in(text, &[]).column("address"),
        json!(vec!["192.0.2.1"; 20_000])
    );
}

#[test]
fn a_coloured_log_is_described_without_its_codes() {
    let sandbox = Sandbox::new();
    sandbox.write("own.log", lines(|at, size| green(&own(at, size))));
    let text = sandbox.botlog(&["formats", "own.log"]).text();
    assert_says(
        &text,
        &["'{time}|{client}|{request}|{status}|{bytes}|{agent}|{host}'"],
    );
    assert!(!text.contains("[32m"), "{text}");
}

#[test]
fn no_break_spaces_are_spaces_unless_a_client_sent_them() {
    let record = |at: usize, _| {
        json!({"time": "2026-03-02T10:00:00Z", "request": format!("GET /{at} HTTP/1.1"), "status": 200, "ua": GOOGLEBOT}).to_string()
    };
    let paste = |line: String| line.replace(' ', "\u{a0}");
    for line in [combined, own, record] {
        let plain = lines(line) + &line(9, 100);
        for pasted in [paste(plain.clone()), lines(line) + &paste(line(9, 100))] {
            assert_eq!(hits_in(&pasted, &[]), hits_in(&plain, &[]), "{pasted}");
            assert_eq!(notes_on(&pasted, &[]), notes_on(&plain, &[]), "{pasted}");
        }
    }
    let sent = hits_in(log([Line::gptbot("/a\u{a0}b\u{a0}c")]), &[]);
    assert_eq!(sent[0]["url"], "/a%C2%A0b%C2%A0c");
}

#[test]
fn a_word_processor_s_dash_is_an_absent_value() {
    let with_bars = |at: usize, size| {
        let (size, referrer) = match at % 2 {
            0 => ("-".into(), "-"),
            _ => (format!("{size}"), "https://example.com/"),
        };
        format!(
            "192.0.2.{at} | {TIME} | GET /{at} HTTP/1.1 | 200 | {size} | {referrer} | {GOOGLEBOT}"
        )
    };
    let sizeless = lines(combined).replace(" 9100 ", " - ");
    for text in [lines(with_bars), sizeless] {
        for dash in [" – ", " — "] {
            let typed = text.replace(" - ", dash).replace(" - ", dash);
            assert_eq!(hits_in(&typed, &[]), hits_in(&text, &[]), "{typed}");
        }
    }
}
