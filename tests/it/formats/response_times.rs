//! Response times whose field or unit has to be guessed.

use serde_json::json;

use super::inferred::{TIME, lines};
use super::{hits_in, notes_on};
use crate::support::{GOOGLEBOT, Line, Sandbox, assert_has, assert_says, log};

#[test]
fn a_guessed_response_time_can_be_changed_or_taken_away() {
    let text = lines(|at, size| {
        format!(
            "{TIME}\t192.0.2.1\tGET /{at} HTTP/1.1\t200\t{size}\t{GOOGLEBOT}\t{}",
            [30, 900, 41, 12][at % 4]
        )
    });
    assert_says(
        &notes_on(&text, &[]),
        &["field 7 was read as the response time in milliseconds"],
    );
    for (choice, millis) in [
        ("duration-us=7", json!(0.03)),
        ("duration-ms=-", json!(null)),
    ] {
        assert_eq!(
            hits_in(&text, &["--field", choice])[0]["response_ms"],
            millis
        );
    }
}

#[test]
fn a_lone_number_too_small_for_microseconds_is_milliseconds() {
    let response_time = |numbers: [u32; 8]| {
        let line = |at: usize, _| format!("{} {}", Line::googlebot("/"), numbers[at]);
        hits_in(lines(line), &[])[0]["response_ms"].as_f64()
    };
    assert_eq!(response_time([210, 1, 40, 90, 33, 700, 5, 61]), Some(210.0));
    assert_eq!(
        response_time([210, 95, 400, 900, 330, 7000, 150, 610]),
        Some(0.21)
    );
}

#[test]
fn the_first_of_two_response_times_is_read_and_a_longer_second_gets_a_note() {
    let line = |times: &str| {
        format!(r#"192.0.2.1 - - [{TIME}] "GET / HTTP/1.1" 200 512 "-" "{GOOGLEBOT}" {times}"#)
    };
    for (times, has_note) in [
        ("0.106 5.106", true),
        ("0.106 0.108", false),
        ("0.106 urt=5.106", false),
    ] {
        let text = log([&line(times); 8]);
        assert_has(
            &hits_in(text.clone(), &[])[0],
            json!({"response_ms": 106.0}),
        );
        let report = Sandbox::new().analyse(text, &[]).run().stdout;
        assert_eq!(
            report.contains("several response times"),
            has_note,
            "{report}"
        );
    }
}

#[test]
fn a_number_that_the_combined_format_passes_over_is_named_with_its_flag() {
    let text = lines(|at, size| {
        let took = [310, 45, 1200, 88, 19, 640, 2900, 73][at];
        format!(
            r#"192.0.2.1 - - {took} [{TIME}] "GET /{at} HTTP/1.1" 200 {size} "-" "{GOOGLEBOT}""#
        )
    });
    assert_says(&notes_on(&text, &[]), &["--field duration-ms=4"]);
    let chosen = hits_in(text, &["--field", "duration-ms=4"]);
    assert_eq!(chosen[0]["response_ms"], 310.0);
}

#[test]
fn a_request_time_in_large_whole_numbers_is_not_in_seconds() {
    let log_of = |factor: u64| {
        lines(|at, size| {
            json!({"time": "2026-03-02T10:00:00Z", "remote_addr": "192.0.2.1", "request": format!("GET /{at} HTTP/1.1"), "status": 200, "bytes": 512, "request_time": u64::from(size) * factor / 50_000, "user_agent": GOOGLEBOT}).to_string()
        })
    };
    assert_eq!(hits_in(log_of(50_000), &[])[0]["response_ms"], 9.1);
    assert_says(
        &notes_on(log_of(50_000), &[]),
        &["--field duration-us=request_time"],
    );
    assert_eq!(hits_in(log_of(1), &[])[4]["response_ms"], 1000.0);
}

#[test]
fn whole_response_times_are_read_or_named() {
    let log_of = |end: fn(usize) -> String| {
        lines(|at, size| {
            format!(
                r#"[{TIME}] 192.0.2.1 "GET /{at} HTTP/1.1" 200 {size} "-" "{GOOGLEBOT}" {}"#,
                end(at)
            )
        })
    };
    let short = log_of(|at| [3, 0, 1, 9, 0, 1, 0, 2][at].to_string());
    assert_eq!(hits_in(short, &[])[0]["response_ms"], 3.0);
    let twice = log_of(|at| format!("{0} {0}", [310, 45, 1200, 88, 19, 640, 2900, 73][at]));
    assert_says(&notes_on(twice, &[]), &["--field duration-ms=8"]);
}

#[test]
fn a_response_time_is_found_by_its_unit_or_beside_sizes_that_hardly_vary() {
    const TOOK: [u32; 8] = [107, 42, 18, 640, 73, 9, 310, 55];
    let uwsgi = lines(|at, size| {
        let took = TOOK[at];
        format!(
            "192.0.2.1 [{TIME}] GET /{at} => generated {size} bytes in {took} msecs (HTTP/1.1 200) 7 headers"
        )
    });
    let squid = lines(|at, _| {
        let took = TOOK[at];
        format!(
            "177244560{at}.123 {took} 192.0.2.1 TCP_MISS/503 299 GET http://example.com/{at} - HIER_NONE/-"
        )
    });
    for text in [uwsgi, squid] {
        assert_eq!(
            hits_in(&text, &["--all"])[0]["response_ms"],
            107.0,
            "{text}"
        );
    }
}
