//! Logs whose layout changes, or whose lines lack a field, in a part of the file.

use serde_json::json;

use super::inferred::{TIME, lines};
use super::{hits_in, notes_on};
use crate::support::{GOOGLEBOT, Line, Report, Sandbox, assert_has, assert_says, log, report};

#[test]
fn a_new_field_that_the_old_layout_swallows_gets_a_warning() {
    let line = |at, sizes: String| {
        format!(
            "{TIME}|192.0.2.1|GET /{at} HTTP/1.1|200|{sizes}|https://example.com/from-{at}|{GOOGLEBOT}"
        )
    };
    let text = lines(|at, size| line(at, size.to_string())).repeat(20)
        + &lines(|at, size| line(at, format!("333|{size}")));
    assert_says(&notes_on(text, &[]), &["as if the layout had changed"]);
}

#[test]
fn a_log_that_changes_its_layout_is_read_whole() {
    let own =
        lines(|at, size| format!("{TIME}|192.0.2.1|GET /{at} HTTP/1.1|200|{size}|{GOOGLEBOT}"));
    for combined in [3, 40] {
        let text = Line::googlebot("/a").times(combined) + &own;
        assert_eq!(report(&text, &[]).bot("Googlebot")["hits"], combined + 8);
    }
}

#[test]
fn lines_that_were_cut_short_stay_rejected() {
    let whole = Line::browser("/a").to_string();
    for length in [whole.len() - 20, whole.find(" 200 ").unwrap()] {
        let text = log([&whole; 20]) + &log([&whole[..length]; 10]);
        assert_eq!(report(&text, &[]).line_counts(), [20, 0, 0, 10]);
    }
}

#[test]
fn a_layout_that_changes_after_the_sample_gets_a_warning() {
    let line = |headers: [&str; 2]| {
        lines(|at, size| {
            format!(
                "{TIME}|192.0.2.1|GET /{at} HTTP/1.1|200|{size}|{}",
                headers.join("|")
            )
        })
    };
    let before = line(["https://example.com/", GOOGLEBOT]).repeat(500);
    let after = line([GOOGLEBOT, "https://example.com/"]);
    let notes = notes_on(before.clone() + &after.repeat(50), &[]);
    assert_says(&notes, &["out of place, as line 4026 has"]);
    let few = notes_on(before.clone() + &after + &before, &[]);
    assert!(!few.contains("out of place"), "{few}");
}

fn record_with_keys(agent_key: &str, agent: &str, size_key: &str) -> String {
    let record = json!({"time": TIME, "ip": "192.0.2.1", "host": "web:8080", "url": "/", "status": 200, size_key: 5, agent_key: agent});
    format!("{record}\n")
}

#[test]
fn keys_that_are_renamed_in_a_part_of_the_file_get_a_warning() {
    let usual = record_with_keys("ua", GOOGLEBOT, "bytes");
    let renamed = record_with_keys("wer", GOOGLEBOT, "wieviel").repeat(300);
    for later_lines in [0, 1200] {
        let text = usual.repeat(1200) + &renamed + &usual.repeat(later_lines);
        assert_says(
            &Sandbox::new().analyse(text, &[]).run().stderr,
            &[
                "300 requests in lines 1201 to 1500 have no user agent",
                "300 requests in lines 1201 to 1500 have no response size",
            ],
        );
    }
}

#[test]
fn an_empty_user_agent_gets_no_note_and_a_key_left_out_now_and_then_no_warning() {
    let usual = record_with_keys("ua", GOOGLEBOT, "bytes").repeat(3);
    let notes = |odd: String| {
        let sandbox = Sandbox::new();
        let output = sandbox
            .analyse((odd + &usual).repeat(300), &["--json"])
            .run();
        assert!(
            !output.stderr.contains("In access.log"),
            "{}",
            output.stderr
        );
        output.stdout
    };
    let empty = notes(record_with_keys("ua", "-", "bytes"));
    assert!(!empty.contains("have no user agent"), "{empty}");
    let left_out = notes(record_with_keys("pid", "7", "bytes"));
    assert_says(
        &left_out,
        &["300 requests in lines 1 to 1197 have no user agent"],
    );
}

#[test]
fn common_lines_among_combined_ones_get_a_note() {
    let common = format!("192.0.2.1 - - [{TIME}] \"GET / HTTP/1.1\" 200 512");
    let combined = format!("{common} \"-\" \"{GOOGLEBOT}\"\n");
    let text = combined.repeat(300) + &format!("{common}\n").repeat(100);
    assert_says(
        &Sandbox::new().analyse(text, &["--json"]).run().stdout,
        &["100 requests in lines 301 to 400 have no user agent"],
    );
}

#[test]
fn a_user_agent_that_is_empty_from_some_line_on_gets_a_warning() {
    let record = |agent| record_with_keys("ua", agent, "bytes");
    let text = record(GOOGLEBOT).repeat(1200) + &record("").repeat(300);
    let warnings = Sandbox::new().analyse(text, &[]).run().stderr;
    assert_says(
        &warnings,
        &["the requests after line 1200 have no user agent"],
    );
}

fn with_quoted_fields(at: usize, size: u32, agent: &str) -> String {
    format!(
        r#"192.0.2.1 [{TIME}] GET "/{at}" 200 "https://example.com/" "{agent}" 10.0.0.9 "/index.php" - - {size} 0.087 0.087"#
    )
}

#[test]
fn further_fields_on_one_line_move_none_of_its_values() {
    let layouts: [fn(usize, u32) -> String; 4] = [
        |at, size| {
            format!(
                r#"[{TIME}] - 192.0.2.1 - 200 - GET - HTTP/2 - {size} - "{GOOGLEBOT}" - "/{at}""#
            )
        },
        |at, size| with_quoted_fields(at, size, GOOGLEBOT),
        |at, size| {
            format!(
                r#"[{TIME}] 192.0.2.1 "GET /{at} HTTP/1.1" 200 {size} MISS "{GOOGLEBOT}" "text/html""#
            )
        },
        |at, size| {
            format!(r#"{TIME} | 200 | {size:>9} | 192.0.2.1 | "{GOOGLEBOT}" | GET   "/{at}""#)
        },
    ];
    for line in layouts {
        let plain = hits_in(lines(line) + &line(9, 1243), &[]);
        assert_has(
            &plain[8],
            json!({"url": "/9", "user_agent": GOOGLEBOT, "bytes": 1243}),
        );
        for more in ["HIT", "HIT fra1", r#""a b""#] {
            let text = format!("{}{} {more}\n", lines(line), line(9, 1243));
            assert_eq!(hits_in(&text, &[]), plain, "{text}");
        }
    }
}

#[test]
fn further_fields_stretch_no_url_or_header() {
    type Layout = fn(usize, u32) -> String;
    let layouts: [(Layout, &str); 4] = [
        (
            |at, size| with_bars(at, size, "https://example.com/", GOOGLEBOT),
            "|",
        ),
        (|at, size| with_bars(at, size, "-", "GPTBot/1.2"), "|"),
        (
            |at, size| {
                format!(
                    r#"20260302100000 192.0.2.{at} example.com /{at} {size} 22 2 404 - 39 "{GOOGLEBOT}" "-" GET HTTPS miss"#
                )
            },
            " ",
        ),
        (
            |at, size| {
                format!(
                    r#"[{TIME}] "GET /{at} HTTP/1.1" "{GOOGLEBOT}" from 192.0.2.{at} - 200 {size}B in 2{at}.5ms"#
                )
            },
            " ",
        ),
    ];
    for (line, mark) in layouts {
        let before = lines(line).repeat(10);
        let plain = hits_in(before.clone() + &lines(line), &[]);
        assert_eq!(plain[87]["url"], "/7", "{before}");
        for more in ["HIT", &format!("HIT{mark}fra1"), r#""a b""#] {
            let after = lines(|at, size| format!("{}{mark}{more}", line(at, size)));
            assert_eq!(hits_in(before.clone() + &after, &[]), plain, "{after}");
        }
    }
}

fn with_bars(at: usize, size: u32, referrer: &str, agent: &str) -> String {
    format!(
        "{TIME}|192.0.2.1|GET /{at} HTTP/1.1|200|{size}|{referrer}|{agent}|https|DE|example.com"
    )
}

#[test]
fn a_header_that_holds_the_separator_is_not_taken_for_further_fields() {
    let before = lines(|at, size| with_bars(at, size, "https://example.com/", GOOGLEBOT));
    for (referrer, agent) in [
        ("https://example.com/?f=a|b", GOOGLEBOT),
        ("https://example.com/", "GPTBot/1.2|beta"),
    ] {
        let text = before.repeat(10) + &with_bars(9, 1243, referrer, agent);
        assert_has(
            &hits_in(text, &[])[80],
            json!({"referrer": referrer, "user_agent": agent, "host": "example.com"}),
        );
    }
}

#[test]
fn a_user_agent_with_quotes_of_its_own_is_not_taken_for_further_fields() {
    let before = lines(|at, size| with_quoted_fields(at, size, GOOGLEBOT));
    let agent = r#"GPTBot/1.2 "a b" c"#;
    assert_has(
        &hits_in(before + &with_quoted_fields(9, 1243, agent), &[])[8],
        json!({"user_agent": agent, "bytes": 1243}),
    );
}
