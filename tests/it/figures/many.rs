//! Many hosts, sections or traps: nothing is lost without a word.

use serde_json::{Value, json};

use crate::support::{Line, Report, Sandbox, assert_says, log, report};

fn filters(n: usize) -> String {
    format!("color=c{}&size={}&brand=b{}", n % 5, n / 5 % 5, n / 25)
}

fn on_host(host: usize, url: String) -> Line {
    Line::googlebot(url).host(&format!("h{host}.example"))
}

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

#[test]
fn each_of_a_thousand_hosts_traps_is_found() {
    let trap = |host| (0..200).map(move |n| on_host(host, format!("/shoes{host}?{}", filters(n))));
    let report = report(&log((0..1000).flat_map(trap)), &[]);
    assert_eq!(report["traps"].column("hits"), json!(vec![200; 1000]));
    assert_eq!(report.findings("trap.facets").len(), 1000);
    assert!(!notes(&report).contains("sample"));
}

#[test]
fn a_small_hosts_trap_is_found_beside_a_large_host_whose_sample_gets_a_note() {
    let small = (0..60).map(|n| on_host(1, format!("/shoes?{}", filters(n))));
    let large = (0..180_000).map(|n| on_host(2, format!("/item?id={n}")));
    let report = report(&log(small.chain(large)), &[]);
    assert_eq!(
        report["traps"].column("id"),
        json!(["trap.facets@h1.example"])
    );
    assert_says(
        &notes(&report),
        &["Traps on h2.example were looked for in a sample of as few as one URL in 6,"],
    );
}

#[test]
fn a_trap_in_many_places_is_counted_in_full_or_gets_a_note() {
    let calendars = |count: usize| {
        let month = |n: usize| {
            let (calendar, year, month) = (n / 120, 2040 + n % 120 / 12, n % 12 + 1);
            Line::googlebot(format!("/room{calendar}/view?month={year}-{month:02}"))
        };
        report(&log((0..120 * count).map(month)), &[])
    };
    let hits = |report: &Value| -> u64 {
        let traps = report.findings("trap.calendar");
        traps.iter().map(|it| it["hits"].as_u64().unwrap()).sum()
    };
    let (twenty, thirty) = (calendars(20), calendars(30));
    assert_eq!([hits(&twenty), hits(&thirty)], [20 * 120, 24 * 120]);
    assert!(!notes(&twenty).contains("places"));
    assert_says(&notes(&thirty), &["suspected in more than 24 places"]);
}

#[test]
fn every_host_has_its_own_findings_of_missing_pages_and_a_cut_is_named() {
    let missing =
        |host, folder| (0..30).map(move |n| on_host(host, format!("/f{folder}/{n}")).status(404));
    let lines = (0..8).flat_map(|n| missing(n, 0).chain(missing(9, n)));
    // Googlebot finds most of what it asks for, or else the host would be one finding.
    let served = (0..300).map(|n| on_host(9, format!("/page/{n}")));
    let report = report(&log(lines.chain(served)), &[]);
    assert_eq!(report.findings("errors.broken").len(), 8 + 5);
    assert_says(
        &report["findings"].to_string(),
        &["leave out 3 more patterns"],
    );
}

#[test]
fn past_the_limit_on_patterns_the_busiest_stay_exact_on_any_number_of_threads() {
    let name = |n: u32| String::from_iter(format!("{n:05}").bytes().map(|it| char::from(it + 49)));
    let rare = (0..51_000).map(|n| Line::googlebot(format!("/{}/a", name(n))));
    let busy = (0..1_000).map(|n| Line::googlebot(format!("/old/{n}")).status(404));
    let sandbox = Sandbox::new();
    sandbox.write("access.log", log(rare.chain(busy)));
    let run = |threads| {
        let botlog = sandbox.botlog(&["access.log"]);
        botlog.env("RAYON_NUM_THREADS", threads).report()
    };
    let report = run("3");
    assert_eq!(report, run("1"));
    assert_says(&notes(&report), &["more than 50,000 sections"]);
    let finding = report.finding("errors.broken");
    assert_eq!(finding["hits"], 1_000);
    let id = finding["id"].as_str().unwrap();
    let listed = sandbox.botlog(&["hits", "access.log", "--format", "jsonl", "--finding", id]);
    assert_eq!(listed.text().lines().count(), 1_000);
}
