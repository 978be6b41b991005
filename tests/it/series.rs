//! `botlog series`: any selection of requests, by day.

use serde_json::json;

use crate::support::{IMPOSTOR, Line, Report, Sandbox, log};

const DAY: i64 = 86_400;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    let lines = [
        Line::googlebot("/blog/a"),
        Line::googlebot("/blog/b")
            .status(404)
            .bytes(5)
            .at("2026-03-02T23:30:00Z"),
        Line::gptbot("/blog/a").later(DAY),
        Line::googlebot("/shop").later(DAY).status(503),
        Line::googlebot("/blog/a").address(IMPOSTOR).later(3 * DAY),
        Line::googlebot("/blog/a").status(301).later(3 * DAY),
    ];
    sandbox.write("access.log", log(lines));
    sandbox.write("botlog.toml", "ranges = 'ranges'");
    sandbox
}

#[test]
fn a_day_without_a_match_is_zero_and_a_day_that_the_log_lacks_is_empty() {
    let csv = sandbox()
        .botlog(&[
            "series",
            "access.log",
            "--bot",
            "Googlebot",
            "--url",
            "/blog/",
        ])
        .text();
    let without_hours = Vec::from_iter(csv.lines().map(|it| it.rsplit_once(',').unwrap().0));
    let expected = [
        "date,hits,served,redirects,client_errors,server_errors,bytes,spoofed",
        "2026-03-02,2,1,0,1,0,105,0",
        "2026-03-03,0,0,0,0,0,0,0",
        "2026-03-04,,,,,,,",
        "2026-03-05,1,0,1,0,0,100,1",
    ];
    assert_eq!(without_hours, expected);
}

#[test]
fn days_are_cut_in_the_zone() {
    let series = sandbox()
        .botlog(&["series", "access.log", "--tz", "+02:00"])
        .json();
    assert_eq!(series["rows"].column("hits"), json!([1, 3, null, 1]));
}

#[test]
fn the_series_of_each_key_add_up_to_the_whole() {
    let sandbox = sandbox();
    for args in [
        &["bot"][..],
        &["status"],
        &["section"],
        &["purpose"],
        &["host"],
        &["status", "--top", "1"],
    ] {
        let series = sandbox
            .botlog(&["series", "access.log", "--by"])
            .args(args)
            .json();
        let hits = series["rows"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|row| row["hits"].as_u64());
        assert_eq!(hits.sum::<u64>(), 5, "{args:?}");
    }
}
