//! Logs whose layout changes, or whose lines lack a field, in a part of the file.

use serde_json::json;

use super::inferred::{TIME, lines};
use super::notes_on;
use crate::support::{GOOGLEBOT, Line, Report, Sandbox, assert_says, log, report};

#[test]
fn a_new_field_that_the_old_layout_swallows_gets_a_warning() {
    for target in ["GET /AT HTTP/1.1", "GET|/AT"] {
        let part = |added: &str| {
            lines(|at, size| {
                let target = target.replace("AT", &at.to_string());
                format!(
                    "{TIME}|192.0.2.1|{target}|200|{added}{size}|https://example.com/from-{at}|{GOOGLEBOT}"
                )
            })
        };
        for added in ["333|", "404|"] {
            let text = part("").repeat(20) + &part(added);
            assert_says(&notes_on(text, &[]), &["as if the layout had changed"]);
            // After the sample.
            let text = part("").repeat(600) + &part(added).repeat(100);
            assert_says(&notes_on(text, &[]), &["look out of place, as line"]);
        }
    }
}

#[test]
fn a_field_that_is_added_anywhere_gets_a_warning() {
    let usual = [
        TIME,
        "192.0.2.1",
        "/a",
        "200",
        "SIZE",
        "-",
        GOOGLEBOT,
        "0.25",
    ];
    for mark in ["\t", "|", ","] {
        let part =
            |fields: &[&str]| lines(|_, size| fields.join(mark).replace("SIZE", &size.to_string()));
        for (place, added) in [
            (2, "HIT"),
            (3, "HIT"),
            (4, "431"),
            (5, "HIT"),
            (6, "HIT"),
            (7, "0.5"),
        ] {
            let changed = [&usual[..place], &[added], &usual[place..]].concat();
            let notes = notes_on(part(&usual).repeat(500) + &part(&changed).repeat(30), &[]);
            assert!(
                notes.contains("after line 4000 have more fields")
                    || notes.contains("look out of place"),
                "{changed:?} with {mark:?}: {notes}"
            );
        }
    }
}

#[test]
fn a_field_that_an_unquoted_user_agent_takes_in_gets_a_warning() {
    for mark in [" ", "|"] {
        let part = |agent: &str| {
            lines(|_, size| format!("{TIME}|192.0.2.1|/a|200|{size}|-|{agent}").replace('|', mark))
        };
        let before = part(GOOGLEBOT).repeat(500);
        for agent in [
            "web1|AGENT",
            "AGENT|0.25",
            "AGENT|MISS",
            "AGENT|10.0.0.7",
            "-|MISS",
            r#"5|"AGENT""#,
        ] {
            let after = part(&agent.replace("AGENT", GOOGLEBOT)).repeat(50);
            assert_says(&notes_on(before.clone() + &after, &[]), &["out of place"]);
        }
        let apps = part(&format!("ShopApp/4.1 {GOOGLEBOT} Build/7")).repeat(50);
        let notes = notes_on(before + &apps, &[]);
        assert!(!notes.contains("out of place"), "{notes}");
    }
}

#[test]
fn urls_that_hold_the_separator_get_no_warning() {
    let part = |url| lines(|_, size| format!("{TIME}|192.0.2.1|{url}|200|{size}|{GOOGLEBOT}|0.25"));
    let (plain, odd) = (part("/a"), part("/a?f=b|c"));
    for text in [
        plain.repeat(500) + &odd.repeat(100) + &plain,
        plain.repeat(500) + &odd.repeat(20),
        (plain.clone() + &odd.repeat(3)).repeat(100) + &odd.repeat(30),
    ] {
        let notes = notes_on(text, &[]);
        assert!(!notes.contains("out of place"), "{notes}");
    }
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
