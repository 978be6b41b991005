//! Which of a line's numbers is the size, on a small site that mostly answers scanners.

use serde_json::json;

use super::inferred::TIME;
use super::{hits_in, notes_on};
use crate::support::{BROWSER, Report, assert_says, log};

const LINES: usize = 120;

fn answer(at: usize) -> (u16, usize) {
    match at % 40 {
        7 => (200, 5000 + 37 * at),
        0..25 => (404, 196),
        _ => (301, 162),
    }
}

fn probes(numbers: &str) -> String {
    log((0..LINES).map(|at| {
        let (status, size) = answer(at);
        let numbers = (numbers.replace("SIZE", &size.to_string()))
            .replace("TOOK", &(at * 7919 % 900 + 3).to_string())
            .replace("PID", ["2201", "2207", "18311"][at * at % 7 % 3]);
        format!("{TIME}|81.{at}.0.7|GET /probe-{at} HTTP/1.1|{status}|{numbers}|-|{BROWSER}")
    }))
}

#[test]
fn the_size_is_the_number_that_all_pages_of_an_error_share() {
    let sizes = json!(Vec::from_iter((0..LINES).map(|at| answer(at).1)));
    for numbers in ["SIZE|TOOK", "TOOK|SIZE", "SIZE|PID", "PID|SIZE"] {
        let read = hits_in(probes(numbers), &["--all"]);
        assert_eq!(read.column("bytes"), sizes, "{numbers}");
    }
}

#[test]
fn a_lone_number_that_ignores_the_status_is_no_sure_size() {
    for numbers in ["PID", "TOOK"] {
        assert_says(&notes_on(probes(numbers), &[]), &["--field bytes="]);
    }
    let notes = notes_on(probes("SIZE"), &[]);
    assert!(!notes.contains("--field bytes="), "{notes}");
}

#[test]
fn a_size_that_all_errors_and_redirects_share_is_still_sure() {
    let text = log((0..LINES).map(|at| {
        let status = [200, 404, 200, 301, 200, 403, 200, 503][at % 8];
        let size = if status == 200 {
            15_000 + at * 7919 % 30_000
        } else {
            160
        };
        format!("{TIME}|81.{at}.0.7|GET /page-{at} HTTP/1.1|{status}|{size}|-|{BROWSER}")
    }));
    let notes = notes_on(text, &[]);
    assert!(!notes.contains("--field bytes="), "{notes}");
}
